//! The names that a file declares outside its machines.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::operand::Operand;
use super::scope::{Binding, Checker, TypeName};
use crate::model::{Enum, Expr, ExprKind, Type};
use crate::syntax::cursor::Name;
use crate::syntax::item::Item;

impl<'f> Checker<'f> {
    /// Declares all names before it evaluates any, so that the order of items does not matter.
    pub fn declare_items(&mut self, items: &'f [Item]) {
        let mut models: FxHashMap<&str, &Name> = FxHashMap::default();
        for item in items {
            let model = match item {
                Item::Machine(name, _) | Item::System(name, _) | Item::Network(name, _) => {
                    Some(name)
                }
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
                Item::Type(it) => self.declare_type(&it.name, TypeName::Declared(it, false)),
                Item::Enum(name, values) => self.declare_enum(name, values),
                _ => {}
            }
        }
        for item in items {
            match item {
                Item::Const(name, _) => drop(self.named(name)),
                Item::Def(def) => drop(self.check_def(def)),
                Item::Type(it) => drop(self.named_layout(&it.name)),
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
        self.declare_type(name, TypeName::Scalar(ty));
    }
}
