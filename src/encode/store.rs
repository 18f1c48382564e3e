//! The symbolic values of one step, with branches that are joined again.

use std::collections::BTreeMap;

use distinguo_solvers::Term;
use distinguo_solvers::reach::{TargetId, Variable};
use rustc_hash::FxHashMap;

use crate::model::{ComponentId, OutputId};

/// Anything that a step can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Place {
    /// A variable of the transition system, by position.
    State(usize),
    /// The step has neither met a fault nor turned out unspecified.
    Alive,
    Unspecified,
    /// The step's choices are not among those that the model has.
    Blocked,
    /// The choice at this position in the pool is used up.
    Used(usize),
    Hit(TargetId),
    /// The timer at this position ran out, and its expiry has not fired yet.
    Due(usize),
    /// What a component has emitted at this position: 0 for nothing, which ends the list.
    Symbol(ComponentId, usize),
    /// Which of its letters the parcel with this number holds, counted from 1; 0 for none.
    Posted(usize),
    /// A cell of a message for another component. It means nothing where that was not emitted.
    Carried {
        sender: ComponentId,
        batch: usize,
        slot: usize,
        output: OutputId,
        cell: usize,
    },
    /// A cell of an output of the model. Reals have places of their own, so that integers stay integers.
    Cell {
        sender: ComponentId,
        slot: usize,
        cell: usize,
        real: bool,
    },
}

/// The places that a branch changed, with their new values.
pub(super) type Changes = BTreeMap<Place, Term>;

pub(super) struct Store<'v> {
    pub variables: &'v [Variable],
    values: FxHashMap<Place, Term>,
    /// The earlier value at each write, for undoing a branch.
    trail: Vec<(Place, Option<Term>)>,
}

impl<'v> Store<'v> {
    pub fn new(variables: &'v [Variable]) -> Self {
        Self { variables, values: FxHashMap::default(), trail: Vec::new() }
    }

    pub fn get(&self, place: Place) -> Term {
        self.values.get(&place).cloned().unwrap_or_else(|| match place {
            Place::State(at) => self.variables[at].term.clone(),
            Place::Alive => Term::bool(true),
            Place::Unspecified
            | Place::Blocked
            | Place::Used(_)
            | Place::Hit(_)
            | Place::Due(_) => Term::bool(false),
            Place::Symbol(..) | Place::Cell { .. } | Place::Posted(_) | Place::Carried { .. } => {
                Term::int(0)
            }
        })
    }

    fn is_void(&self, place: Place) -> bool {
        matches!(place, Place::Carried { .. }) && !self.values.contains_key(&place)
    }

    /// What a place holds where it does not get `value`. If that means nothing, `value` will do.
    fn beside(&self, place: Place, value: &Term) -> Term {
        if self.is_void(place) { value.clone() } else { self.get(place) }
    }

    pub fn set_where(&mut self, condition: &Term, place: Place, value: &Term) {
        self.set(place, condition.ite(value, &self.beside(place, value)));
    }

    pub fn set(&mut self, place: Place, value: Term) {
        let value = match place {
            Place::State(at) => value.widen(self.variables[at].term.sort()),
            _ => value,
        };
        if value != self.get(place) || self.is_void(place) {
            self.trail.push((place, self.values.insert(place, value)));
        }
    }

    /// Sets a flag where the condition holds.
    pub fn raise(&mut self, flag: Place, condition: &Term) {
        self.set(flag, self.get(flag).or(condition));
    }

    pub fn clear_hits(&mut self) {
        let hits = self.values.keys().filter(|place| matches!(place, Place::Hit(_)));
        hits.copied()
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|hit| self.set(hit, Term::bool(false)));
    }

    pub fn mark(&self) -> usize {
        self.trail.len()
    }

    /// Goes back to a mark, and returns what had changed since.
    pub fn undo(&mut self, mark: usize) -> Changes {
        let mut changes = Changes::new();
        for (place, earlier) in self.trail.drain(mark..).rev() {
            let later = match earlier {
                Some(earlier) => self.values.insert(place, earlier),
                None => self.values.remove(&place),
            };
            if let Some(later) = later {
                changes.entry(place).or_insert(later);
            }
        }
        changes
    }

    /// Applies each branch where its condition holds. While the step is alive, at most one does.
    pub fn join(&mut self, branches: Vec<(Term, Changes)>) {
        for (condition, changes) in branches.into_iter().rev() {
            for (place, value) in changes {
                self.set_where(&condition, place, &value);
            }
        }
    }

    /// Applies the first branch where the condition holds, and the second elsewhere.
    pub fn join_two(&mut self, condition: &Term, then: Changes, mut otherwise: Changes) {
        for (place, value) in then {
            let other = otherwise.remove(&place).unwrap_or_else(|| self.beside(place, &value));
            self.set(place, condition.ite(&value, &other));
        }
        self.join(vec![(condition.not(), otherwise)]);
    }

    /// Applies each branch where the selector has its key.
    pub fn join_cases(&mut self, selector: &Term, branches: Vec<(i64, Changes)>) {
        let mut arms: BTreeMap<Place, Vec<(i64, Term)>> = BTreeMap::new();
        for (key, changes) in branches {
            changes
                .into_iter()
                .for_each(|(place, value)| arms.entry(place).or_default().push((key, value)));
        }
        for (place, arms) in arms {
            let default = self.beside(place, &arms[0].1);
            self.set(place, selector.case(arms, &default));
        }
    }
}
