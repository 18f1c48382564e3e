//! Running the engines side by side, and deciding when to stop.

use std::time::{Duration, Instant};

use super::concrete::Program;
use super::findings::{Findings, Status};
use super::provers::prover::{Prover, Task};
use super::provers::{Backward, Ic3, Induction, KInduction, Spacer, Zones};
use super::refuter::Refuter;
use super::symbolic::Partition;
use super::{Method, Search, Side, Solution, System};

use crate::threads::spawn;

/// Each row is a thread, on which the provers take turns. One that runs out of time starts again in
/// the next round, with more of it.
const SCHEDULE: &[&[(&dyn Prover, Turn)]] = &[
    &[
        (&Induction(Partition::Coarse), Turn::AtOnce(4)),
        (&Induction(Partition::Control), Turn::AtOnce(2)),
        (&Induction(Partition::Flags), Turn::AtOnce(1)),
        (&Induction(Partition::Pointers), Turn::AtOnce(1)),
        (&Induction(Partition::Phases), Turn::AtOnce(1)),
        (&Induction(Partition::Orders), Turn::AtOnce(1)),
        (&Induction(Partition::Counters), Turn::AtOnce(1)),
        (&Zones, Turn::Later(1)),
        (&KInduction, Turn::Later(1)),
    ],
    &[(&KInduction, Turn::Trial), (&Spacer, Turn::Later(100))],
    &[(&Backward, Turn::Later(8)), (&Ic3, Turn::Later(2))],
];

/// How long induction has the provers' share of the cores to itself.
const HEAD_START: Duration = Duration::from_millis(400);
const HEAD_START_PER_TERM: Duration = Duration::from_micros(200);
/// A turn in the first round lasts this many head starts for each of its shares.
const HEAD_STARTS_IN_A_SHARE: u32 = 2;
const LARGE: u32 = 8_000;
const GROWTH: u32 = 4;
const LONGEST_EXTRA_GRACE: Duration = Duration::from_secs(3);
/// How long an unfolding that is sure to end keeps the slow provers waiting.
const UNFOLDING_HEAD_START: Duration = Duration::from_secs(3);
/// That of a network keeps them all waiting, since it uses all cores.
const NETWORK_HEAD_START: Duration = Duration::from_secs(15);

/// When a prover starts, once its thread is free, and how many shares of time it gets.
#[derive(Clone, Copy, PartialEq)]
enum Turn {
    AtOnce(u32),
    /// After the head starts of induction, and of an unfolding that is sure to end.
    Later(u32),
    /// Likewise, but once and for a short time, and only if induction gave an invariant.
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
            // A run of an abstraction may stand for none.
            if system.views.others.is_empty() {
                Refuter::new(system, program, search, findings).run();
            }
        });
        let schedule = if search.side == Side::Explicit { &[] } else { SCHEDULE };
        findings.update(|status| status.provers = schedule.len());
        if !schedule.is_empty() {
            findings.wait(&budget.within(head_start(system)), |s| {
                s.warmed_up || s.refuter_ended || s.open == 0
            });
            let patience = budget.within(NETWORK_HEAD_START.min(budget.remaining() / 3));
            findings.wait(&patience, |s| {
                !s.is_network
                    || s.refuter_ended
                    || s.open_required == 0
                    || s.solution.first_reached.is_some() && search.any
            });
        }
        for turns in schedule {
            spawn(scope, move || {
                let _end = Finally(|| findings.update(|status| status.provers -= 1));
                Row { system, program, search, findings, began }.run(turns);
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

fn head_start(system: &System) -> Duration {
    // The other provers' work grows faster with the size than induction's does.
    let terms = system.terms().len() as u32;
    HEAD_START + HEAD_START_PER_TERM * terms * (1 + terms / LARGE).min(4)
}

fn method(name: &'static str) -> Method {
    let turns = SCHEDULE.iter().copied().flatten();
    Method::Prover { rank: turns.take_while(|turn| turn.0.name() != name).count(), name }
}

/// One thread of provers.
struct Row<'a> {
    system: &'a System,
    program: Option<&'a Program>,
    search: &'a Search,
    findings: &'a Findings,
    began: Instant,
}

impl Row<'_> {
    fn run(&self, turns: &[(&dyn Prover, Turn)]) {
        let Self { system, program, search, findings, .. } = *self;
        let head_start = head_start(system);
        // For each prover that ended by itself, what it had to build on.
        let mut ended_at = vec![None; turns.len()];
        let (mut share, mut is_busy) = (HEAD_STARTS_IN_A_SHARE * head_start, true);
        while std::mem::take(&mut is_busy) {
            for ((prover, turn), ended_at) in turns.iter().zip(&mut ended_at) {
                let progress = || findings.look(|it| (it.shared, it.open_required > 0));
                let repeats = prover.builds_on_others() && *turn != Turn::Trial;
                if ended_at.is_some_and(|then| !repeats || then == progress()) {
                    continue;
                }
                let time = self.wait(*turn, head_start, share);
                if findings.lock().open == 0 || search.budget.is_spent() {
                    return;
                }
                let (before, name, budget) =
                    (progress(), prover.name(), search.budget.within(time));
                if !budget.is_spent() {
                    tracing::debug!("{name} gets {time:?}");
                    prover.prove(&Task::new(
                        system,
                        program,
                        search,
                        budget.clone(),
                        method(name),
                        findings,
                    ));
                    tracing::debug!("{name} ends");
                }
                *ended_at = (!budget.is_spent() || *turn == Turn::Trial).then_some(before);
                findings.update(|status| {
                    status.solution.unfinished.retain(|other| *other != name);
                    status.solution.unfinished.extend(ended_at.is_none().then_some(name));
                });
                is_busy = true;
            }
            share = share.saturating_mul(GROWTH);
        }
    }

    /// Waits for the turn, and gives its length.
    fn wait(&self, turn: Turn, head_start: Duration, share: Duration) -> Duration {
        let Self { search, findings, began, .. } = *self;
        let until = |time: Duration| search.budget.within(time.saturating_sub(began.elapsed()));
        if !matches!(turn, Turn::AtOnce(_)) {
            findings.wait(&until(head_start), |status| status.shared > 0);
            findings.wait(&until(HEAD_START / 2), |status| turn == Turn::Trial || status.open == 0);
            let longest = UNFOLDING_HEAD_START.min(search.budget.remaining() / 4);
            findings.wait(&until(longest), |status| !status.unfolding || status.refuter_ended);
        }
        match turn {
            Turn::AtOnce(shares) | Turn::Later(shares) => share.saturating_mul(shares),
            Turn::Trial if findings.lock().shared == 0 => Duration::ZERO,
            Turn::Trial if search.horizon < usize::MAX => 10 * HEAD_START,
            Turn::Trial => HEAD_START / 2,
        }
    }
}

/// Runs when it is dropped, so that a thread that panics leaves no other waiting.
struct Finally<F: Fn()>(F);

impl<F: Fn()> Drop for Finally<F> {
    fn drop(&mut self) {
        self.0();
    }
}
