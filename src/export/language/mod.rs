//! Models as text in the modelling language.

mod code;
mod scope;
mod transitions;

use code::{Printer, WIDTH, braced, indented};
pub(crate) use scope::{Enums, Scope};
use scope::{Locals, identifier};

use crate::error::Result;
use crate::model::names::Namespace;
use crate::model::{Field, Invariant, Machine, Model, Signature, StateId, Trigger, Type};
use crate::step::listed;
use crate::syntax::lexer::quoted;

/// A `.dgo` file whose last item is the model.
pub(crate) fn print(model: &Model) -> Result<String> {
    let enums = Enums::of(model);
    let declare = |(_, names): &(_, crate::model::Enum)| {
        format!("enum {} {{ {} }}\n", names.name, listed(&names.values))
    };
    let mut items: Vec<String> = enums.renamed.iter().map(declare).collect();
    let (mut taken, mut names) = (Namespace::default(), Vec::new());
    for machine in model.components.iter() {
        refuse_renamed_arguments(machine, &enums)?;
        let name = quoted(&taken.claim(&machine.name));
        let members = Scope::new(machine, &enums).members();
        items.push(format!("machine {name} {{\n{}}}\n", indented(&members)));
        names.push(name);
    }
    if names.len() > 1 {
        let name = quoted(&taken.claim(&model.name));
        items.push(format!("system {name} = {}\n", names.join(" -> ")));
    }
    Ok(items.join("\n"))
}

/// Enum values are sent by name, so with another name the copy would be another machine.
fn refuse_renamed_arguments(machine: &Machine, enums: &Enums) -> Result<()> {
    for Signature { name, fields, span, .. } in machine.inputs.iter().chain(machine.outputs.iter())
    {
        for field in fields {
            let Type::Enum(own) = &field.ty else { continue };
            let mut values = own.values.iter().zip(&enums.get(own).values);
            if let Some((value, _)) = values.find(|it| it.0 != it.1) {
                let cause = format!("the language cannot name `{value}`, an argument of `{name}`");
                let help = "give such edges different names, or pick one start with --start";
                return Err(machine.source.error(*span, cause).help(help).into());
            }
        }
    }
    Ok(())
}

impl Scope<'_> {
    /// The params, variables, timers, invariants and `init`, as they are declared.
    pub fn declarations(&self) -> Vec<String> {
        let (machine, printer) = (self.machine, self.plain());
        let params = machine.params.entries().map(|(id, param)| {
            let (name, ty) = (&self.params[id], self.ty(&param.ty, &[]));
            match (&param.fixed, &param.condition) {
                (Some(value), _) => {
                    format!("const {name} = {}", printer.constant(value, &param.ty))
                }
                (_, Some(allowed)) => format!("param {name}: {ty} where {}", printer.expr(allowed)),
                _ => format!("param {name}: {ty}"),
            }
        });
        let variables = machine.variables.entries().map(|(id, variable)| {
            let Field { ty, shape, .. } = &variable.field;
            let listed = if variable.initial.len() == 1 { &[] } else { shape.as_slice() };
            let initial = printer.nested(&variable.initial, listed);
            format!("var {}: {} = {initial}", self.variables[id], self.ty(ty, shape))
        });
        let timers = self.timers.iter().map(|timer| format!("timer {timer}"));
        let invariants = machine.invariants.iter().map(|invariant| self.invariant(invariant));
        let init = (!machine.init.statements.is_empty()).then(|| {
            let printer = Printer { scope: self, locals: self.locals(&machine.init, None) };
            braced("init", &printer.statements(&machine.init.statements))
        });
        params.chain(variables).chain(timers).chain(invariants).chain(init).collect()
    }

    pub fn invariant(&self, invariant: &Invariant) -> String {
        let condition = self.plain().expr(&invariant.condition);
        format!("invariant {}: {condition}", quoted(&invariant.name))
    }

    fn plain(&self) -> Printer<'_> {
        Printer { scope: self, locals: Locals::default() }
    }

    fn members(&self) -> Vec<String> {
        let machine = self.machine;
        let mut messages = self.signatures("input", &machine.inputs);
        messages.extend(self.signatures("output", &machine.outputs));
        let data = self.declarations();
        let states = machine.states.ids().map(|state| self.state(state)).collect();
        let sections: Vec<Vec<String>> =
            [messages, data, states].into_iter().filter(|section| !section.is_empty()).collect();
        sections.join(&String::new())
    }

    /// As many lines of declarations as the messages need.
    fn signatures(&self, keyword: &str, messages: &[Signature]) -> Vec<String> {
        let mut lines: Vec<String> = Vec::new();
        for message in messages {
            let mut labels = Namespace::reserving(&[""]);
            let mut field = |field: &Field| {
                let label = labels.claim(&identifier(&field.name));
                format!("{label}: {}", self.ty(&field.ty, &field.shape))
            };
            let mut text = quoted(&message.name);
            if !message.fields.is_empty() {
                text += &format!("({})", listed(message.fields.iter().map(&mut field)));
            }
            if message.periodic {
                text += " periodic";
            }
            match lines.last_mut().filter(|line| line.len() + text.len() <= WIDTH) {
                Some(line) => *line += &format!(", {text}"),
                None => lines.push(format!("{keyword} {text}")),
            }
        }
        lines
    }

    fn state(&self, id: StateId) -> String {
        let (machine, state) = (self.machine, &self.machine.states[id]);
        let mut transitions = state.transitions.clone();
        transitions.sort_unstable();
        let invariants = state.invariants.iter().map(|invariant| self.invariant(invariant));
        let transitions = transitions.iter().map(|t| self.transition(&machine.transitions[*t]));
        let mut members: Vec<String> = invariants.chain(transitions).collect();
        if let Some(deadline) = &state.deadline
            && machine.transitions_on(id, Trigger::After).is_empty()
        {
            members.push(format!("after {} if false", self.plain().time(deadline)));
        }
        let initial = if id == machine.initial { "initial " } else { "" };
        let body =
            if members.is_empty() { " ".into() } else { format!("\n{}", indented(&members)) };
        let last = if state.is_final { "final " } else { "" };
        format!("{initial}{last}state {} {{{body}}}", self.states[id])
    }
}
