//! Turns a solution of the counting constraints into a run, by random walks that fire each rule
//! no more often than the solution does.

use distinguo_solvers::Budget;
use fastrand::Rng;
use rustc_hash::FxHashMap;

use super::schedule::Schedule;
use super::terms::{Action, Term, Terms};
use crate::model::program::{PhaseId, RuleId};
use crate::programs::run::ThreadId;
use crate::programs::saturation::Point;

/// An action, with the phase that it starts in if it is an operation.
pub(super) type Move = (Action, Option<PhaseId>);
pub(super) type FiringCounts = FxHashMap<Move, u64>;

pub(super) struct Walks<'w, 's> {
    pub terms: Terms<'s>,
    pub start: (RuleId, PhaseId),
    pub rng: &'w mut Rng,
    /// The work on terms at which it gives up.
    pub effort: u64,
}

impl Walks<'_, '_> {
    pub fn find(&mut self, end: Point, counts: &FiringCounts, budget: &Budget) -> Option<Schedule> {
        while self.terms.work < self.effort && !budget.is_spent() {
            self.terms.work += counts.len() as u64;
            if let Some(actions) = self.walk(end, counts.clone()) {
                return Schedule::follow(&mut self.terms, self.start, actions).map(|found| found.1);
            }
        }
        None
    }

    /// The more often a move is still due, the likelier it is taken.
    fn walk(&mut self, end: Point, mut due: FiringCounts) -> Option<Vec<(Action, Option<Term>)>> {
        let (view, (fork, mut phase), name) = (self.terms.view, self.start, ThreadId::default());
        let (mut term, mut actions) = (self.terms.forked(fork, [name; 2]), Vec::new());
        loop {
            let group = match term {
                Term::Atom(atom) => return (end == Point::At(atom, phase)).then_some(actions),
                Term::Group(group) => group,
            };
            let redexes = self.terms.redexes(group).filter(|_| self.terms.work < self.effort)?;
            let (mut chosen, mut total) = (None, 0u64);
            for (redex, &action) in
                redexes.iter().flat_map(|s| s.actions.iter().map(move |a| (s, a)))
            {
                let step = (action, action.operation(view).map(|_| phase));
                let weight = due.get(&step).copied().unwrap_or(0);
                total = total.saturating_add(weight);
                if weight > 0 && self.rng.u64(..total) < weight {
                    chosen = Some((redex, step));
                }
            }
            let (redex, step) = chosen?;
            due.entry(step).and_modify(|count| *count -= 1);
            term = self.terms.apply(group, redex, step.0, name);
            actions.push((step.0, Some(term)));
            match step.0.after(phase, view) {
                Some(after) => phase = after,
                None => return (end == Point::Forbidden).then_some(actions),
            }
        }
    }
}
