//! Running the engines side by side, and deciding when to stop.

use std::time::{Duration, Instant};

use super::concrete::Program;
use super::findings::{Findings, Status};
use super::provers::prover::{Prover, Task};
use super::provers::{induction, k_induction, spacer};
use super::refuter::Refuter;
use super::{Method, Search, Side, Solution, System};
use crate::Budget;
use crate::threads::spawn;

/// Each row is a thread, on which the provers take their turns in order.
const SCHEDULE: &[&[(&dyn Prover, Turn)]] = &[
    &[(&induction::Induction, Turn::AtOnce), (&k_induction::KInduction, Turn::AfterUnfolding)],
    &[(&k_induction::KInduction, Turn::Trial), (&spacer::Spacer, Turn::AfterUnfolding)],
];

/// How long induction has the provers' share of the cores to itself.
const HEAD_START: Duration = Duration::from_millis(400);
const HEAD_START_PER_TERM: Duration = Duration::from_micros(200);
const LONGEST_EXTRA_GRACE: Duration = Duration::from_secs(3);
/// How long an unfolding that is sure to end keeps the slow provers waiting.
const UNFOLDING_HEAD_START: Duration = Duration::from_secs(5);

/// When a prover starts, once its thread is free.
#[derive(Clone, Copy, PartialEq)]
enum Turn {
    AtOnce,
    /// After the head start of an unfolding that is sure to end.
    AfterUnfolding,
    /// Likewise, but for a short time, and only if induction's head start gives an invariant.
    Trial,
}

/// Decides each target, as far as the budget allows.
pub fn solve(system: &System, search: &Search) -> Solution {
    let (began, system) = (Instant::now(), &system.reduced());
    let program = Program::compile(system);
    let search = &Search { budget: search.budget.child(), ..search.clone() };
    let (program, budget) = (program.as_ref(), &search.budget);
    let findings = Findings::new(system, search);
    let (variables, targets) = (system.variables.len(), system.targets);
    tracing::debug!("searching {variables} variables for {targets} targets");
    std::thread::scope(|scope| {
        let (findings, _cancel) = (&findings, Finally(|| budget.cancel()));
        spawn(scope, move || {
            let _end = Finally(|| findings.update(|status| status.refuter_ended = true));
            Refuter::new(system, program, search, findings).run();
        });
        let schedule = if search.side == Side::Explicit { &[] } else { SCHEDULE };
        findings.update(|status| status.provers = schedule.len());
        if !schedule.is_empty() {
            findings.wait(budget, |s| s.warmed_up || s.refuter_ended || s.open == 0);
        }
        for turns in schedule {
            spawn(scope, move || {
                let _end = Finally(|| findings.update(|status| status.provers -= 1));
                for (prover, turn) in *turns {
                    if let Some(own) = turn.wait(system, search, findings, began) {
                        let (horizon, method) = (search.horizon, method(prover.name()));
                        prover.prove(&Task::new(system, program, horizon, own, method, findings));
                    }
                }
            });
        }
        let ended = |s: &Status| s.open == 0 || s.refuter_ended && s.provers == 0;
        let answered =
            |s: &Status| s.open_required == 0 || search.any && s.solution.first_reached.is_some();
        let out_of_rounds = |s: &Status| s.refuter_ended && search.rounds < u32::MAX;
        findings.wait(budget, |status| ended(status) || answered(status) || out_of_rounds(status));
        let grace = search.grace + began.elapsed().min(LONGEST_EXTRA_GRACE);
        findings.wait(&budget.within(grace), ended);
        findings.update(|_| budget.cancel());
    });
    findings.into_solution()
}

fn method(name: &'static str) -> Method {
    let turns = SCHEDULE.iter().copied().flatten();
    Method::Prover { rank: turns.take_while(|turn| turn.0.name() != name).count(), name }
}

impl Turn {
    /// Waits for the turn, and gives its budget. `None` if the turn is left out.
    fn wait(
        self,
        system: &System,
        search: &Search,
        findings: &Findings,
        began: Instant,
    ) -> Option<Budget> {
        let (budget, mut time) = (&search.budget, Duration::MAX);
        if self == Self::Trial {
            let head_start = HEAD_START + HEAD_START_PER_TERM * system.terms().len() as u32;
            findings.wait(&budget.within(head_start), |s| s.invariant.is_some()).then_some(())?;
            time = if search.horizon < usize::MAX { 10 * HEAD_START } else { HEAD_START / 2 };
        }
        if self != Self::AtOnce {
            let longest = UNFOLDING_HEAD_START.min(budget.remaining() / 4);
            let left = budget.within(longest.saturating_sub(began.elapsed()));
            findings.wait(&left, |status| !status.unfolding || status.refuter_ended);
        }
        (findings.lock().open > 0 && !budget.is_spent()).then(|| budget.within(time))
    }
}

/// Runs when it is dropped, so that a thread that panics leaves no other waiting.
struct Finally<F: Fn()>(F);

impl<F: Fn()> Drop for Finally<F> {
    fn drop(&mut self) {
        self.0();
    }
}
