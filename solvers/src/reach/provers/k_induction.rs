//! k-induction within an invariant.

use rustc_hash::FxHashSet;

use super::prover::{Prover, Task};
use crate::reach::TargetId;
use crate::reach::symbolic::{Proof, Unrolling};
use crate::{Answer, Smt, Term};

const GREATEST_DEPTH: usize = 200;

/// Where runs have a horizon, only that k is tried, at which the step is trivial.
pub(crate) struct KInduction;

impl Prover for KInduction {
    fn name(&self) -> &'static str {
        "k-induction"
    }

    fn prove(&self, task: &Task) {
        let Task { system, search, budget, .. } = task;
        if search.model || system.has_many_views() {
            return;
        }
        let (invariant, horizon) = (&task.invariant(), search.horizon);
        let formula = invariant.formula();
        let system = &*system.assuming(|| formula.clone());
        let mut base = (Unrolling::from_start(system), system.solver(budget));
        let mut step = (Unrolling::from_anywhere(system), system.solver(budget));
        let mut unreached = task.pressing_targets();
        [&mut base, &mut step].into_iter().for_each(|(unrolling, smt)| unrolling.restrict(smt));
        step.1.assert(&step.0.now(&formula));
        keep_unreached(&mut base, &mut unreached, |_, _| Term::bool(true));
        for depth in 1..=GREATEST_DEPTH {
            unreached = &unreached & &task.open_targets();
            if unreached.is_empty() || budget.is_spent() {
                return;
            }
            for (unrolling, smt) in [&mut base, &mut step] {
                unrolling.deepen(smt);
                smt.assert(&unrolling.now(&formula));
            }
            keep_unreached(&mut base, &mut unreached, |_, _| Term::bool(true));
            if horizon <= GREATEST_DEPTH && depth < horizon {
                continue;
            }
            tracing::debug!("k-induction tries k = {depth}");
            let mut targets = unreached.clone();
            keep_unreached(&mut step, &mut targets, Unrolling::not_earlier);
            task.submit(&Proof { invariant, depth, targets });
        }
    }
}

/// Removes targets until the last step reaches none of the rest, under an assumption about those.
fn keep_unreached<'s>(
    (unrolling, smt): &mut (Unrolling<'s>, Smt),
    targets: &mut FxHashSet<TargetId>,
    assumption: impl Fn(&mut Unrolling<'s>, &FxHashSet<TargetId>) -> Term,
) {
    while !targets.is_empty() {
        let reached =
            match smt.check_with(&assumption(unrolling, targets).and(&unrolling.hit(targets))) {
                Answer::Unsat => return,
                Answer::Sat(model) => unrolling.reached(targets, smt, &model),
                Answer::Unknown => Vec::new(),
            };
        targets.retain(|target| !reached.is_empty() && !reached.contains(target));
    }
}
