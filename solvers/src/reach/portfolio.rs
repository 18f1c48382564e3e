//! Running the engines side by side, and deciding when to stop.

use std::time::{Duration, Instant};

use super::board::{Board, Findings};
use super::concrete::Program;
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
    let board = Board::new(system, search);
    tracing::debug!(
        "searching {} variables for {} targets",
        system.variables.len(),
        system.targets
    );
    std::thread::scope(|scope| {
        let (board, _cancel) = (&board, Finally(|| budget.cancel()));
        let ended = |f: &Findings| f.open == 0 || f.refuter_ended && f.provers == 0;
        board.update(|findings| {
            findings.provers = if search.side == Side::Explicit { 0 } else { 2 }
        });
        spawn(scope, move || {
            let _end = Finally(|| board.update(|findings| findings.refuter_ended = true));
            Refuter::new(system, program, search, board, budget).run();
        });
        if search.side != Side::Explicit {
            board.wait(budget, |findings| {
                findings.warmed_up || findings.refuter_ended || findings.open == 0
            });
            let after_unfolding = move || {
                let longest = UNFOLDING_HEAD_START
                    .min(budget.remaining() / 4)
                    .saturating_sub(began.elapsed());
                board.wait(&budget.within(longest), |findings| {
                    !findings.unfolding || findings.refuter_ended
                });
                !budget.is_spent()
            };
            let lane = move || Finally(move || board.update(|findings| findings.provers -= 1));
            spawn(scope, move || {
                let _end = lane();
                if board.open_targets().is_empty() {
                    return;
                }
                induction(system, program, board, budget);
                if after_unfolding() {
                    k_induction(system, search.horizon, board, budget);
                }
            });
            spawn(scope, move || {
                let _end = lane();
                let head_start = HEAD_START + HEAD_START_PER_TERM * system.size() as u32;
                let discovered =
                    board.wait(&budget.within(head_start), |findings| findings.invariant.is_some());
                if discovered && after_unfolding() {
                    let first_try =
                        if search.horizon < usize::MAX { 10 * HEAD_START } else { HEAD_START / 2 };
                    k_induction(system, search.horizon, board, &budget.within(first_try));
                }
                if after_unfolding() {
                    spacer(system, board, budget);
                }
            });
        }
        let answered =
            |f: &Findings| f.open_required == 0 || search.any && f.solution.first_reached.is_some();
        let out_of_rounds = |f: &Findings| f.refuter_ended && search.rounds < u32::MAX;
        board.wait(budget, |findings| {
            ended(findings) || answered(findings) || out_of_rounds(findings)
        });
        board.wait(&budget.within(search.grace + began.elapsed().min(LONGEST_EXTRA_GRACE)), ended);
        board.update(|_| budget.cancel());
    });
    board.into_solution()
}

/// Runs when it is dropped, so that a thread that panics leaves no other waiting.
struct Finally<F: Fn()>(F);

impl<F: Fn()> Drop for Finally<F> {
    fn drop(&mut self) {
        self.0();
    }
}
