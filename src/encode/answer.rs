//! What one model does in a symbolic step.

use std::collections::BTreeMap;

use distinguo_solvers::Term;

use super::executor::{Executor, Pool};
use super::store::{Changes, Place};
use crate::ids::Id;

pub(super) struct Answer {
    pub alive: Term,
    pub unspecified: Term,
    /// That the choices are not the model's.
    pub blocked: Term,
    pub pool: Pool,
    /// By position in the list of outputs: the symbol, or a cell. What is missing is 0.
    outputs: BTreeMap<(usize, Option<usize>), Term>,
    pub changes: Changes,
}

impl Answer {
    pub fn of(executor: &mut Executor) -> Self {
        let (alive, unspecified) =
            (executor.store.get(Place::Alive), executor.store.get(Place::Unspecified));
        let (blocked, pool) =
            (executor.store.get(Place::Blocked), std::mem::take(&mut executor.pool));
        let (changes, mut outputs) = (executor.store.undo(0), BTreeMap::<_, Term>::new());
        for (place, value) in &changes {
            let (sender, position) = match *place {
                Place::Symbol(sender, slot) => (sender, (slot, None)),
                Place::Cell { sender, slot, cell, .. } => (sender, (slot, Some(cell))),
                _ => continue,
            };
            if executor.instances[sender.index()].machine.is_last() {
                // Of a cell's integer and real place, one at most is in use.
                outputs
                    .entry(position)
                    .and_modify(|other| *other = &*other + value)
                    .or_insert(value.clone());
            }
        }
        Self { alive, unspecified, blocked, pool, outputs, changes }
    }

    pub fn has_outputs_of(&self, other: &Self) -> Term {
        let value = |answer: &Self, position| {
            answer.outputs.get(position).cloned().unwrap_or_else(|| Term::int(0))
        };
        let positions = self
            .outputs
            .keys()
            .chain(other.outputs.keys().filter(|position| !self.outputs.contains_key(position)));
        Term::all(positions.map(|position| value(self, position).equals(&value(other, position))))
    }
}
