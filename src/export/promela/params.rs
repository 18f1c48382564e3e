//! Choosing the params, once, before the first step.

use super::code::{choose, comment, declaration};
use super::messages::{Cell, kind};
use super::value::Value;
use super::{Translation, hull};
use crate::error::{Error, Result};
use crate::model::{Model, Param};

impl Translation<'_> {
    /// Returns statements that choose the values, and block unless every `where` allows them.
    pub fn choose_params(&mut self, models: &[&Model]) -> Result<Vec<String>> {
        let all: Vec<&Param> = models.iter().flat_map(|model| model.params()).collect();
        let (mut statements, mut shared) = (Vec::new(), Vec::<(&str, Cell, Value)>::new());
        for param in all.iter().filter(|param| param.fixed.is_none()) {
            if shared.iter().any(|(name, ..)| *name == param.name) {
                continue;
            }
            let types = all.iter().filter(|other| other.name == param.name).map(|other| &other.ty);
            if types.clone().any(|ty| kind(ty) != kind(&param.ty)) {
                return Err(Error::Usage(format!("no value fits each param `{}`", param.name)));
            }
            let mut cell = Cell::default();
            types.clone().for_each(|ty| cell.admit(ty));
            let (range, complete) = hull(types.map(|ty| cell.domain(ty, self.cuts)));
            if !complete {
                self.cut.push(format!("`{}`", param.name));
            }
            let place = format!("param{}", shared.len() + 1);
            let declared = declaration(&place, None, range);
            self.declarations.push(format!("{declared} {}", comment(&param.name)));
            statements.extend(choose(&place, range));
            shared.push((&param.name, cell, Value::new(place, range)));
        }
        let mut allowed = Vec::new();
        for component in self.sides.iter_mut().flat_map(|side| &mut side.components) {
            let (machine, ticks) = (component.machine, component.ticks);
            for param in machine.params.iter() {
                let chosen = shared.iter().find(|(name, ..)| *name == param.name);
                let chosen = chosen
                    .map(|(_, cell, sent)| cell.receive(sent, &param.ty, ticks, &mut allowed));
                let value = param.fixed.as_ref().map_or(chosen, |n| Value::constant(n, ticks));
                let message = "Promela cannot express the value of this param";
                component
                    .params
                    .push(value.ok_or_else(|| machine.source.error(param.span, message))?);
            }
            for condition in machine.params.iter().flat_map(|param| &param.condition) {
                let mut checks = Vec::new();
                allowed.push(component.value(condition, &mut checks)?.text);
                if !checks.is_empty() {
                    return Err(component.refuse(condition, "a `where` that may be undefined"));
                }
            }
        }
        if !allowed.is_empty() {
            statements.push(format!("end_where: ({})", allowed.join(" && ")));
        }
        Ok(statements)
    }
}
