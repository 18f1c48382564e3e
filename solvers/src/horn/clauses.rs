//! Linear Horn clauses.

use crate::{Sort, Term};

/// A predicate, by its position, with an argument of the right sort for each parameter.
#[derive(Clone, Debug)]
pub struct Application {
    /// A position in [`Clauses::predicates`].
    pub predicate: usize,
    /// The arguments.
    pub args: Vec<Term>,
}

/// For all values of its variables, the premise and the constraint imply the head.
#[derive(Clone, Debug)]
pub struct Clause {
    /// `None` stands for `true`.
    pub premise: Option<Application>,
    /// A formula without predicates.
    pub constraint: Term,
    /// `None` stands for `false`.
    pub head: Option<Application>,
}

/// Clauses whose variables have no `#` in their names.
#[derive(Clone, Debug, Default)]
pub struct Clauses {
    /// The sorts of each predicate's parameters.
    pub predicates: Vec<Vec<Sort>>,
    /// The clauses.
    pub clauses: Vec<Clause>,
}

/// The engine's answer does not fit the clauses, which is a bug.
#[derive(Debug, thiserror::Error)]
#[error("the {0} that was found does not fit the clauses")]
pub struct Mismatch(pub(super) &'static str);

impl Clause {
    pub(super) fn variables(&self) -> Vec<Term> {
        let args = self.premise.iter().chain(&self.head).flat_map(|it| &it.args);
        Term::variables(args.chain([&self.constraint])).into_iter().cloned().collect()
    }
}

impl Clauses {
    /// The variables in which a model speaks of a predicate's arguments.
    pub fn parameters(&self, predicate: usize) -> Vec<Term> {
        let sorts = self.predicates[predicate].iter().enumerate();
        sorts.map(|(at, sort)| Term::var(&format!("x{at}"), *sort)).collect()
    }
}
