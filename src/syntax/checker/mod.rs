//! Name and type checks, which turn the items of a file into a [`Model`].

mod arrays;
mod assignments;
mod bits;
mod calls;
mod choices;
mod collections;
mod columns;
mod entries;
mod expressions;
mod interfaces;
mod items;
mod layout;
mod lemmas;
mod machines;
mod operand;
mod parts;
mod procs;
mod rounds;
mod scope;
mod sizes;
mod statements;
mod systems;
mod timers;
mod transitions;
mod types;
mod wholes;

use std::sync::Arc;

use interfaces::Ends;
pub(super) use lemmas::lemma;

use rustc_hash::FxHashMap;
use scope::Checker;
use systems::Chains;

use super::item::Item;
use crate::error::{Error, Result};
use crate::model::interface::Interface;
use crate::model::{Machine, Model, Settings};
use crate::source::Source;

/// Checks every item, so that one run reports all mistakes, and returns the model called `name`.
pub(super) fn check(
    source: &Source,
    items: &[Item],
    name: &str,
    settings: &Settings,
) -> Result<Model> {
    let mut checker = Checker::new(source, settings);
    checker.declare_items(items);
    let mut machines = FxHashMap::default();
    for item in items {
        if let Item::Machine(name, members) = item {
            machines.insert(name.text.as_str(), checker.machine(name, members));
        }
    }
    let mut chains = checker.chains(items);
    let interface = checker.interfaces(items, &machines, &chains).remove(name).map(Arc::new);
    for wording in machines.values_mut().flat_map(|machine| &mut machine.wording) {
        wording.settings = checker.settled_constants.clone();
    }
    checker.finish()?;
    let chain = chains.remove(name).into_iter().flatten();
    let components = chain.filter_map(|part| machines.remove(part)).collect();
    let mut model = Model {
        name: name.into(),
        components,
        interface,
        reading: Some((name.into(), settings.clone())),
        general: None,
    };
    fix_params(&mut model, settings)?;
    Ok(model)
}

fn fix_params(model: &mut Model, settings: &Settings) -> Result<()> {
    for param in model.components.iter_mut().flat_map(|machine| machine.params.iter_mut()) {
        if let Some(value) = settings.get(&param.name) {
            let (name, ty) = (&param.name, &param.ty);
            let outside =
                || Error::Usage(format!("--set {name}={value}: the param's type is {ty}"));
            param.fixed = Some(ty.number(&value).ok_or_else(outside)?);
        }
    }
    Ok(())
}

impl<'f> Checker<'f> {
    /// Each interface, by the name of its model.
    fn interfaces(
        &mut self,
        items: &'f [Item],
        machines: &FxHashMap<&str, Machine>,
        chains: &Chains<'f>,
    ) -> FxHashMap<&'f str, Interface> {
        let ends = |(name, chain): (&&'f str, &Vec<&'f str>)| {
            let (first, last) = (machines.get(chain.first()?)?, machines.get(chain.last()?)?);
            Some((*name, Ends { first, last }))
        };
        let models: FxHashMap<&str, Ends> = chains.iter().filter_map(ends).collect();
        let (mut interfaces, mut spans) = (FxHashMap::default(), FxHashMap::default());
        for item in items {
            let Item::Interface(item @ super::interface::Item { name, .. }) = item else {
                continue;
            };
            if let Some(earlier) = spans.insert(&name.text, name.span) {
                self.report_twice(name, earlier);
            }
            match models.get(&*name.text) {
                Some(ends) => _ = interfaces.insert(&*name.text, self.interface(item, *ends)),
                None => _ = self.unknown::<()>("machine or system", name, models.keys().copied()),
            }
        }
        interfaces
    }
}
