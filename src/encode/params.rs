//! Params: variables that the start chooses, shared by name.

use distinguo_solvers::Term;
use distinguo_solvers::reach::{Role, Variable};

use super::layout::variable;
use super::values::{constant, convert};
use crate::model::{Model, Param, Type};
use crate::step::Params;

/// A param without a value, with the type of its first declaration.
#[derive(Clone)]
pub(super) struct FreeParam {
    pub name: String,
    pub ty: Type,
}

impl FreeParam {
    pub fn variable(&self) -> Variable {
        variable(&format!("param.{}", self.name), &self.ty, Role::Scalar)
    }

    pub fn input(&self) -> Variable {
        variable(&format!("chosen.{}", self.name), &self.ty, Role::Scalar)
    }
}

/// The params that are free, and the values of those that some model fixes.
pub(super) fn gather<'m>(models: impl Iterator<Item = &'m Model>) -> (Vec<FreeParam>, Params) {
    let all: Vec<&Param> = models.flat_map(Model::params).collect();
    let value = |param: &&Param| Some((param.name.clone(), param.ty.value(param.fixed.as_ref()?)));
    let (fixed, mut free): (Params, Vec<FreeParam>) =
        (all.iter().filter_map(value).collect(), Vec::new());
    for param in all {
        if !fixed.contains_key(&param.name) && free.iter().all(|known| known.name != param.name) {
            free.push(FreeParam { name: param.name.clone(), ty: param.ty.clone() });
        }
    }
    (free, fixed)
}

/// The value of a param as its machine declares it, and the condition that it is within that type.
pub(super) fn value(param: &Param, free: &[FreeParam], fixed: &Params) -> (Term, Term) {
    let own = param.fixed.clone().or_else(|| param.ty.number(fixed.get(&param.name)?));
    match (own, free.iter().find(|free| free.name == param.name)) {
        (Some(own), _) => (constant(&own), Term::bool(true)),
        (None, Some(free)) => convert(&free.variable().term, &free.ty, &param.ty),
        (None, None) => (Term::int(0), Term::bool(false)),
    }
}
