//! Proof by an invariant from Spacer, Z3's solver for Horn clauses.

use std::collections::BTreeSet;
use std::time::Duration;

use rustc_hash::FxHashSet;

use super::prover::{Prover, Task};
use crate::reach::symbolic::{PREDICATE, Proof, clauses};
use crate::smt::{Horn, solve_horn};

/// Tries the open targets together, and one by one if that fails, with ever more time.
pub(crate) struct Spacer;

impl Prover for Spacer {
    fn name(&self) -> &'static str {
        "Spacer"
    }

    fn prove(&self, task: &Task) {
        let Task { system, budget, .. } = task;
        let (mut reachable, mut tried_together) = (FxHashSet::default(), FxHashSet::default());
        let mut time = Duration::from_secs(2);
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
                let (mut invariant, slice) = (task.invariant(), budget.within(time));
                let clauses = clauses(system, &invariant.formula(system), &targets);
                match solve_horn(&clauses, PREDICATE, &system.state(), &slice) {
                    Horn::Solved(formula) => {
                        invariant.common = invariant.common.and(&[formula]);
                        let proof = Proof { invariant: &invariant, depth: 0, targets };
                        may_succeed |= task.submit(&proof);
                    }
                    Horn::Refuted if targets.len() == 1 => reachable.extend(targets),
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
