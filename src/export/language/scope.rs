//! What everything in a machine is called in `.dgo` text.

use std::sync::Arc;

use crate::ids::IdVec;
use crate::model::names::{Namespace, underscored};
use crate::model::{
    Block, Enum, LocalId, Machine, Model, ParamId, Signature, StateId, TimerId, Type, VarId,
};
use crate::syntax::lexer::{is_identifier, quoted};

const RESERVED_VALUES: [&str; 7] = ["", "_", "if", "else", "true", "false", "inf"];
const RESERVED_TYPES: [&str; 5] = ["", "if", "bool", "int", "real"];

/// The name, changed as little as it takes to be an identifier.
pub(super) fn identifier(name: &str) -> String {
    if is_identifier(name) {
        return name.into();
    }
    underscored(name, |c| c.is_ascii_alphanumeric() || is_identifier(c.encode_utf8(&mut [0; 4])))
}

/// The enums of a model, which all its machines share.
pub(crate) struct Enums {
    /// Each enum, with the same enum as it is printed.
    pub(super) renamed: Vec<(Arc<Enum>, Enum)>,
    values: Namespace,
}

impl Enums {
    pub fn of(model: &Model) -> Self {
        let mut types = Namespace::reserving(&RESERVED_TYPES);
        let mut values = Namespace::reserving(&RESERVED_VALUES);
        let mut rename = |original: Arc<Enum>| {
            let name = types.claim(&identifier(&original.name));
            let values = original.values.iter().map(|value| values.claim(&identifier(value)));
            let renamed = Enum { name, values: values.collect() };
            (original, renamed)
        };
        let renamed = crate::export::enums([model]).into_iter().map(&mut rename).collect();
        Self { renamed, values }
    }

    pub(super) fn get<'a>(&'a self, original: &'a Enum) -> &'a Enum {
        let found = self.renamed.iter().find(|(other, _)| **other == *original);
        found.map_or(original, |(_, renamed)| renamed)
    }
}

/// Prints the parts of one machine.
pub(crate) struct Scope<'m> {
    pub(super) machine: &'m Machine,
    pub(super) enums: &'m Enums,
    pub(super) params: IdVec<ParamId, String>,
    pub(super) variables: IdVec<VarId, String>,
    pub(super) timers: IdVec<TimerId, String>,
    pub(super) states: IdVec<StateId, String>,
    values: Namespace,
}

/// The names of a block's locals. A cell of an array argument is named with its indices.
#[derive(Default)]
pub(super) struct Locals {
    pub names: IdVec<LocalId, String>,
    pub types: IdVec<LocalId, Type>,
    /// One name for each argument of the input.
    pub binders: Vec<String>,
}

impl<'m> Scope<'m> {
    pub fn new(machine: &'m Machine, enums: &'m Enums) -> Self {
        let (mut values, mut states) = (enums.values.clone(), Namespace::default());
        let mut claim = |name: &String| values.claim(&identifier(name));
        Self {
            machine,
            enums,
            params: machine.params.iter().map(|param| claim(&param.name)).collect(),
            variables: machine.variables.iter().map(|var| claim(&var.field.name)).collect(),
            timers: machine.timers.iter().map(claim).collect(),
            states: machine.states.iter().map(|state| quoted(&states.claim(&state.name))).collect(),
            values,
        }
    }

    pub(super) fn ty(&self, cell: &Type, shape: &[usize]) -> String {
        let cell = match cell {
            Type::Enum(names) => self.enums.get(names).name.clone(),
            _ => cell.to_string(),
        };
        shape.iter().rev().fold(cell, |inner, length| format!("[{inner}; {length}]"))
    }

    pub(super) fn locals(&self, block: &Block, input: Option<&Signature>) -> Locals {
        let mut locals = Locals::default();
        if block.locals.is_empty() {
            return locals;
        }
        let mut values = self.values.clone();
        for field in input.iter().flat_map(|input| &input.fields) {
            let written = block.locals.get(locals.names.len()).map_or("_", |local| &local.name);
            let written = written.split('[').next().filter(|name| !["", "_"].contains(name));
            let mut binder = field.clone();
            binder.name = values.claim(&identifier(written.unwrap_or(&field.name)));
            for cell in 0..field.cells() {
                locals.names.push(binder.cell_name(cell));
            }
            locals.binders.push(binder.name);
        }
        for local in block.locals.iter().skip(locals.names.len()) {
            locals.names.push(values.claim(&identifier(&local.name)));
        }
        locals.types = block.locals.iter().map(|local| local.ty.clone()).collect();
        locals
    }
}
