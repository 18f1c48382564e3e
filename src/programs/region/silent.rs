//! What atoms can become when operations are ignored. Silent code is skipped in one step, by
//! such a summary.

use std::cell::RefCell;

use distinguo_solvers::Budget;

use crate::model::program::{AtomId, PhaseId};
use crate::programs::relations::{Obligation, Relations};
use crate::programs::run::{Run, ThreadId};
use crate::programs::saturation::{FactId, Invariant, Mode, Order, Point, Saturation};
use crate::programs::view::View;

/// The summaries are found on demand, and all protocols share them.
pub(in crate::programs) struct SilentCode<'s> {
    saturation: RefCell<Saturation<'s>>,
    unobserved: &'s View<'s>,
    budget: Budget,
}

impl<'s> SilentCode<'s> {
    /// `unobserved` must see no operation.
    pub fn new(unobserved: &'s View<'s>, budget: &Budget) -> Self {
        let saturation = Saturation::new(unobserved, Mode::Serial, Order::Cheapest).into();
        Self { saturation, unobserved, budget: budget.clone() }
    }

    /// The awaited atoms that `atom` can become, perhaps itself. They are all there if the joins
    /// nest or the atom never forks. `None` if the budget ran out.
    pub(super) fn of(&self, atom: AtomId) -> Option<Vec<(FactId, AtomId)>> {
        let mut saturation = self.saturation.borrow_mut();
        let context = saturation.enter(atom, PhaseId::default());
        let finished = saturation.finish(u64::MAX, &self.budget);
        let ends = saturation.outcomes(context).filter_map(|(fact, point)| match point {
            Point::At(to, _) => Some((fact, to)),
            _ => None,
        });
        finished.then(|| ends.collect())
    }

    /// That the summaries so far miss no end of their atoms.
    pub fn obligations(&self) -> Vec<Obligation> {
        Invariant::new(&self.saturation.borrow(), &Relations::of(self.unobserved)).closure()
    }

    pub(super) fn firings(&self, summary: FactId) -> u32 {
        self.saturation.borrow().facts[summary].cost.firings
    }

    pub(super) fn derive(&self, summary: FactId, thread: ThreadId, run: &mut Run) {
        self.saturation.borrow().derive(summary, thread, run, |_, _, _| {});
    }
}
