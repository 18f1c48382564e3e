//! Systems over arrays of any size.

use crate::reach::System;
use crate::{Sort, Term};

/// A system in which some variables stand for whole arrays, and terms may bind indices.
///
/// Such a variable's term is the array's cell at [`Family::index`] for each dimension, and its
/// updates give the new value of that cell. The hints must hold in every state, which is proved.
#[derive(Clone, Debug)]
pub struct Family {
    /// The steps.
    pub system: System,
    /// For each variable, the lengths of its dimensions: numbers, or terms over variables that no
    /// step changes. Empty for a single value.
    pub lengths: Vec<Vec<Term>>,
}

impl Family {
    /// The variable that stands for any index in a dimension.
    pub fn index(dimension: usize) -> Term {
        Term::var(&format!("#any{dimension}"), Sort::Int)
    }

    /// The variable for a binder. Each binder of a family must have a number of its own.
    pub fn bound(number: usize) -> Term {
        Term::var(&format!("#any.{number}"), Sort::Int)
    }

    pub(super) fn is_index_variable(term: &Term) -> bool {
        term.name().is_some_and(|name| name.starts_with("#any"))
    }

    pub(super) fn sizes(&self) -> impl Iterator<Item = &Term> {
        self.lengths.iter().flatten().filter(|length| length.as_number().is_none())
    }

    /// That the number is an index of some array of any size. Without such arrays, every number is.
    pub(super) fn is_index(&self, index: &Term) -> Term {
        let is_within = |length| index.ge(&Term::int(0)).and(&index.lt(length));
        if self.sizes().next().is_some() {
            Term::any(self.sizes().map(is_within))
        } else {
            Term::bool(true)
        }
    }

    pub(super) fn at_start(&self, term: &Term) -> Term {
        self.system.start.after(&self.system.variables).apply(term)
    }
}
