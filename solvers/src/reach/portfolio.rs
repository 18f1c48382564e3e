//! Running the engines side by side, and deciding when to stop.

use std::time::{Duration, Instant};

use super::concrete::Program;
use super::findings::{Findings, Status};
use super::refuter::Refuter;
use super::symbolic::{induction, k_induction, spacer};
use super::{Search, Side, Solution, System};
use crate::threads::spawn;

/// How long induction has the provers' share of the cores to itself.
const HEAD_START: Duration = Duration::from_millis(400);
const HEAD_START_PER_TERM: Duration = Duration::from_micros(200);
const LONGEST_EXTRA_GRACE: Duration = Duration::from_secs(3);
/// How long an unfolding that is sure to end keeps the slow provers waiting.
const UNFOLDING_HEAD_START: Duration = Duration::from_secs(5);

/// Decides each target, as far as the budget allows.
pub fn solve(system: &System, search: &Search) -> Solution {
    let (began, system) = (Instant::now(), &system.reduced());
    let program = Program::compile(system);
    let (program, budget) = (program.as_ref(), &search.budget.child());
    let findings = Findings::new(system, search);
    tracing::debug!(
        "searching {} variables for {} targets",
        system.variables.len(),
        system.targets
    );
    std::thread::scope(|scope| {
        let (findings, _cancel) = (&findings, Finally(|| budget.cancel()));
        let ended = |s: &Status| s.open == 0 || s.refuter_ended && s.provers == 0;
        findings
            .update(|status| status.provers = if search.side == Side::Explicit { 0 } else { 2 });
        spawn(scope, move || {
            let _end = Finally(|| findings.update(|status| status.refuter_ended = true));
            Refuter::new(system, program, search, findings, budget).run();
        });
        if search.side != Side::Explicit {
            findings.wait(budget, |status| {
                status.warmed_up || status.refuter_ended || status.open == 0
            });
            let after_unfolding = move || {
                let longest = UNFOLDING_HEAD_START
                    .min(budget.remaining() / 4)
                    .saturating_sub(began.elapsed());
                findings.wait(&budget.within(longest), |status| {
                    !status.unfolding || status.refuter_ended
                });
                !budget.is_spent()
            };
            let lane = move || Finally(move || findings.update(|status| status.provers -= 1));
            spawn(scope, move || {
                let _end = lane();
                if findings.open_targets().is_empty() {
                    return;
                }
                induction(system, program, findings, budget);
                if after_unfolding() {
                    k_induction(system, search.horizon, findings, budget);
                }
            });
            spawn(scope, move || {
                let _end = lane();
                let head_start = HEAD_START + HEAD_START_PER_TERM * system.size() as u32;
                let discovered =
                    findings.wait(&budget.within(head_start), |status| status.invariant.is_some());
                if discovered && after_unfolding() {
                    let first_try =
                        if search.horizon < usize::MAX { 10 * HEAD_START } else { HEAD_START / 2 };
                    k_induction(system, search.horizon, findings, &budget.within(first_try));
                }
                if after_unfolding() {
                    spacer(system, findings, budget);
                }
            });
        }
        let answered =
            |s: &Status| s.open_required == 0 || search.any && s.solution.first_reached.is_some();
        let out_of_rounds = |s: &Status| s.refuter_ended && search.rounds < u32::MAX;
        findings.wait(budget, |status| ended(status) || answered(status) || out_of_rounds(status));
        findings
            .wait(&budget.within(search.grace + began.elapsed().min(LONGEST_EXTRA_GRACE)), ended);
        findings.update(|_| budget.cancel());
    });
    findings.into_solution()
}

/// Runs when it is dropped, so that a thread that panics leaves no other waiting.
struct Finally<F: Fn()>(F);

impl<F: Fn()> Drop for Finally<F> {
    fn drop(&mut self) {
        self.0();
    }
}
