//! Name and type checks, which turn the items of a file into a [`Model`].

mod arrays;
mod expressions;
mod interfaces;
mod machines;
mod operand;
mod scope;
mod statements;
mod systems;
mod transitions;

use std::sync::Arc;

use interfaces::Ends;
use operand::Operand;
use rustc_hash::FxHashMap;
use scope::{Binding, Checker};
use systems::Chains;

use super::cursor::Name;
use super::item::Item;
use crate::error::{Error, Result};
use crate::model::interface::Interface;
use crate::model::{Enum, Expr, ExprKind, Machine, Model, Settings, Type};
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
    checker.finish()?;
    let chain = chains.remove(name).into_iter().flatten();
    let components = chain.filter_map(|part| machines.remove(part)).collect();
    let mut model = Model { name: name.into(), components, interface };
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
    /// Declares all names before it evaluates any, so that the order of items does not matter.
    fn declare_items(&mut self, items: &'f [Item]) {
        let mut models: FxHashMap<&str, &Name> = FxHashMap::default();
        for item in items {
            let model = match item {
                Item::Machine(name, _) | Item::System(name, _) => Some(name),
                Item::Program(item) if !item.is_protocol() => Some(&item.name),
                _ => None,
            };
            if let Some((name, earlier)) = model.and_then(|n| Some((n, models.insert(&n.text, n)?)))
            {
                self.report_twice(name, earlier.span);
            }
            match item {
                Item::Const(name, value) => self.declare(name, Binding::Pending(name, value)),
                Item::Def(def) => self.declare(&def.name, Binding::Def(def)),
                Item::Enum(name, values) => self.declare_enum(name, values),
                _ => {}
            }
        }
        for item in items {
            match item {
                Item::Const(name, _) => drop(self.named(name)),
                Item::Def(def) => drop(self.check_def(def)),
                _ => {}
            }
        }
    }

    fn declare_enum(&mut self, name: &'f Name, values: &'f [Name]) {
        if values.is_empty() {
            self.report(self.source.error(name.span, "an enum needs at least one value"));
        }
        let names = values.iter().map(|value| value.text.clone()).collect();
        let ty = Type::Enum(Arc::new(Enum { name: name.text.clone(), values: names }));
        for (position, value) in (0..).zip(values) {
            let constant = Expr::new(ExprKind::Const(position.into()), ty.clone(), value.span);
            self.declare(value, Binding::Value(Operand::Scalar(constant)));
        }
        if self.types.insert(&name.text, ty).is_some() {
            self.report(self.source.error(name.span, format!("`{}` is a type already", name.text)));
        }
    }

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
