//! Proof by an invariant from Spacer, Z3's solver for Horn clauses.

use std::collections::BTreeSet;
use std::time::Duration;

use rustc_hash::FxHashSet;

use super::prover::{Prover, Task};
use crate::reach::symbolic::Clauses;
use crate::smt::horn::Horn;

/// Tries the open targets together, and one by one if that fails, with ever more time.
pub(crate) struct Spacer;

impl Prover for Spacer {
    fn name(&self) -> &'static str {
        "Spacer"
    }

    fn prove(&self, task: &Task) {
        let Task { system, budget, .. } = task;
        if system.has_many_views() {
            return;
        }
        let (mut reachable, mut tried_together) = (FxHashSet::default(), FxHashSet::default());
        // Horn clauses have one target, and seldom gain from a fresh start.
        let mut time = if task.search.model { Duration::MAX } else { Duration::from_secs(2) };
        while !budget.is_spent() {
            let open = &task.pressing_targets() - &reachable;
            let together = (open.len() > 1 && open != tried_together).then(|| open.clone());
            let singles = BTreeSet::from_iter(&open).into_iter().map(|one| [*one]);
            let mut may_succeed = false;
            for targets in together.into_iter().chain(singles.map(FxHashSet::from_iter)) {
                let targets = &targets & &task.open_targets();
                if targets.is_empty() || budget.is_spent() {
                    continue;
                }
                let (invariant, slice) = (task.invariant(), budget.within(time));
                let known = invariant.formula();
                let answer = Clauses::new(&system.assuming(|| known.clone()), &targets)
                    .solve(&known, &slice);
                match answer {
                    Horn::Solved(formulas) => {
                        may_succeed |= task.submit_with(invariant, &formulas, targets)
                    }
                    Horn::Refuted if targets.len() == 1 => {
                        task.offer(|| Clauses::new(system, &targets).witness(&known, budget));
                        reachable.extend(targets);
                    }
                    Horn::Refuted => tried_together = targets,
                    Horn::Unknown => may_succeed |= slice.is_spent(),
                }
            }
            if !may_succeed && task.pressing_targets().is_subset(&(&open | &reachable)) {
                return;
            }
            time = time.saturating_mul(4);
        }
    }
}
