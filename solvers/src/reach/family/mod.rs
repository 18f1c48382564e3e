//! Systems whose arrays have any size, and proofs for all sizes at once.
//!
//! The proof is about an abstraction that follows the cells at a few arbitrary indices. A step also
//! reads cells at other indices, of which it knows only that the invariant holds of them too (view
//! abstraction; Abdulla, Haziza and Holík, 2013). Small instances supply the states that the provers
//! guess from.

mod cells;
mod elimination;
mod instances;
mod system;

use std::time::Duration;

use super::{Action, Outcome, Search, Solution, System, solve};
use crate::{Smt, Term};
use cells::Cells;
use elimination::Elimination;
use instances::Instances;
pub use system::Family;

const MOST_TRACKED: usize = 3;
const FIRST_TURN: Duration = Duration::from_secs(3);

impl Family {
    /// A solution whose one outcome is `Unreachable`, if no size has a run to any target.
    pub fn prove(&self, search: &Search) -> Option<Solution> {
        // An index can be followed only if there is one.
        let start = &self.system.start;
        let empty = [start.enabled(), self.at_start(&self.is_index(&Term::int(0))).not()];
        let cells = Cells::new(self, 0, false);
        let empty = Elimination::new(&cells, start).alone(&Term::all(empty));
        Smt::new(&search.budget).check_with(&empty).is_unsat().then_some(())?;

        let instances = self.sample(&search.budget);
        let nesting =
            self.system.hints.iter().map(nesting).max().unwrap_or(0).clamp(1, MOST_TRACKED);
        // Guessed counts are claims like the hints, so a wrong one stands in the way of a proof.
        let counts = instances.as_ref().map(Instances::counts).unwrap_or_default();
        let guesses = if counts.is_empty() { vec![&[][..]] } else { vec![&counts[..], &[]] };
        let tracked = [nesting.min(2), 3 - nesting.min(2), MOST_TRACKED];
        let mut turns: Vec<_> =
            tracked.iter().flat_map(|it| guesses.iter().map(move |own| (*it, *own))).collect();
        let mut time = FIRST_TURN;
        while !turns.is_empty() && !search.budget.is_spent() {
            for (tracked, guesses) in std::mem::take(&mut turns) {
                tracing::info!("following {tracked} indices through arrays of any size");
                let budget = search.budget.within(time);
                let system = self.abstraction(tracked, guesses, instances.as_ref());
                let mut solution =
                    solve(&system, &Search { budget: budget.clone(), ..search.clone() });
                if matches!(solution.outcomes[0], Outcome::Unreachable(_)) {
                    let claim = "Some array has a cell, whose index can be followed.";
                    solution
                        .certificate
                        .iter_mut()
                        .for_each(|it| it.obligation(claim, std::slice::from_ref(&empty)));
                    return Some(solution);
                }
                turns.extend(budget.is_spent().then_some((tracked, guesses)));
            }
            time = time.saturating_mul(4);
        }
        None
    }

    /// The system over the followed cells. Each way to fail is an action of its own, so that it
    /// needs few other indices.
    fn abstraction(
        &self,
        tracked: usize,
        guesses: &[Term],
        instances: Option<&Instances>,
    ) -> System {
        let (cells, system) = (Cells::new(self, tracked, false), &self.system);
        let (hints, never) =
            (Term::all(system.hints.iter().chain(guesses).cloned()), Term::bool(false));
        let breaks_hints =
            |action: &Action| action.proceeds.and(&cells.after(action, &hints).not());
        let start = &system.start;
        let fails = Term::any(start.hits.iter().map(|hit| hit.1.clone())).or(&breaks_hints(start));
        let start =
            Elimination::new(&cells, start).action(&Term::bool(true), &start.proceeds, &fails);
        let mut actions = Vec::new();
        for action in &system.actions {
            let failures =
                action.hits.iter().map(|hit| hit.1.clone()).chain([breaks_hints(action)]);
            let ways = failures.map(|fails| (never.clone(), fails));
            for (proceeds, fails) in ways.chain([(action.proceeds.clone(), never.clone())]) {
                if !proceeds.is_false() || !fails.is_false() {
                    actions
                        .push(Elimination::new(&cells, action).action(&hints, &proceeds, &fails));
                }
            }
        }
        let mut abstraction = cells.system(start, actions);
        abstraction.views.samples = instances.map(|it| it.project(&cells)).unwrap_or_default();
        abstraction
    }
}

/// How many quantifiers stand within each other.
fn nesting(term: &Term) -> usize {
    let mut depths = rustc_hash::FxHashMap::default();
    for part in Term::subterms([term]) {
        let below = part.args().iter().map(|arg| depths[arg]).max().unwrap_or(0);
        depths.insert(part, below + usize::from(part.is_binder()));
    }
    depths[term]
}
