//! What atoms can become when operations are ignored. Silent code is skipped in one *leap*.

use distinguo_solvers::Budget;

use crate::model::program::{AtomId, PhaseId};
use crate::programs::relations::{Obligation, Relations};
use crate::programs::run::{Run, ThreadId};
use crate::programs::saturation::{FactId, Invariant, Mode, Order, Point, Saturation};
use crate::programs::view::View;

pub(in crate::programs) struct Leaps<'s> {
    saturation: Saturation<'s>,
    blind: &'s View<'s>,
    budget: Budget,
}

impl<'s> Leaps<'s> {
    /// `blind` must see no operation.
    pub fn new(blind: &'s View<'s>, budget: &Budget) -> Self {
        Self {
            saturation: Saturation::new(blind, Mode::Serial, Order::Cheapest),
            blind,
            budget: budget.clone(),
        }
    }

    /// The awaited atoms that `atom` can become, perhaps itself. They are all there if the joins
    /// nest or the atom never forks. `None` if the budget ran out.
    pub(super) fn of(&mut self, atom: AtomId) -> Option<Vec<(FactId, AtomId)>> {
        let context = self.saturation.enter(atom, PhaseId::default());
        let finished = self.saturation.finish(u64::MAX, &self.budget);
        let ends = self.saturation.outcomes(context).filter_map(|(fact, point)| match point {
            Point::At(to, _) => Some((fact, to)),
            _ => None,
        });
        finished.then(|| ends.collect())
    }

    /// That the leaps so far miss no end of their atoms.
    pub fn obligations(&self) -> Vec<Obligation> {
        Invariant::new(&self.saturation, &Relations::of(self.blind)).closure()
    }

    pub(super) fn firings(&self, leap: FactId) -> u32 {
        self.saturation.facts[leap].cost.firings
    }

    pub(super) fn derive(&self, leap: FactId, thread: ThreadId, run: &mut Run) {
        self.saturation.derive(leap, thread, run, |_, _, _| {});
    }
}
