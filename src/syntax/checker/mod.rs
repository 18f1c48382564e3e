//! Name and type checks, which turn the items of a file into a [`Model`].

mod arrays;
mod assembly;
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
mod networks;
mod nodes;
mod operand;
mod parts;
mod peers;
mod procs;
mod progress;
mod rounds;
mod scope;
mod sizes;
mod statements;

mod states;
mod timers;
mod transitions;
mod types;
mod wholes;
mod wires;

use std::sync::Arc;

use nodes::Assembly;

use interfaces::Ends;
pub(super) use lemmas::lemma;

use rustc_hash::FxHashMap;
use scope::Checker;

use super::item::Item;
use crate::error::Result;
use crate::model::interface::Interface;
use crate::model::{Model, Settings};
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
    let library = checker.library(items);
    let mut models = FxHashMap::default();
    for item in library.items.values() {
        if let Item::Machine(own, _) | Item::System(own, _) | Item::Network(own, _) = item {
            models.insert(&*own.text, checker.assemble(&library, own).unwrap_or_default());
        }
    }
    let interface = checker.interfaces(items, &models).remove(name).map(Arc::new);
    let Assembly { mut components, queues, arrays } = models.remove(name).unwrap_or_default();
    for wording in components.iter_mut().flat_map(|machine| &mut machine.wording) {
        wording.settings = checker.settled_constants.clone();
    }
    checker.finish()?;
    let mut model = Model {
        name: name.into(),
        components,
        queues,
        arrays,
        interface,
        reading: Some((name.into(), settings.clone())),
        general: None,
    };
    model.fix_params(settings)?;
    Ok(model)
}

impl<'f> Checker<'f> {
    /// Each interface, by the name of its model.
    fn interfaces(
        &mut self,
        items: &'f [Item],
        assemblies: &FxHashMap<&'f str, Assembly>,
    ) -> FxHashMap<&'f str, Interface> {
        let models = assemblies.iter().filter_map(|(name, Assembly { components, .. })| {
            let (first, last) = (components.first()?, components.iter().find(|it| it.is_last())?);
            Some((*name, Ends { first, last }))
        });
        let models: FxHashMap<&str, Ends> = models.collect();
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
