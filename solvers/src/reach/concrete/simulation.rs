//! Random runs with inputs from guard boundaries. They find faults, and the states that they visit
//! rule out false invariants before Z3 is asked.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::Walk;
use crate::Number;

const MOST_SAMPLED_NUMBERS: usize = 2_000_000;

/// Walks until the walk's work is spent, or `visit`, which sees each state, says to stop.
pub(crate) fn simulate(walk: &mut Walk, mut visit: impl FnMut(&[i64]) -> bool) {
    let longest_stall = 60 + 4 * walk.runner.program.inputs.len();
    while walk.may_go_on() {
        // Most runs are short, for short witnesses. Each longer class gets about the same work.
        let steps = 16usize << (2 * (walk.rng.u32(..).trailing_zeros() / 2).min(7));
        let (mut moved, mut stalled) = (walk.restart(), 0);
        while (moved || walk.len() > 0)
            && walk.len() < steps
            && stalled < longest_stall
            && walk.may_go_on()
        {
            if moved && !visit(walk.runner.state()) {
                return;
            }
            moved = walk.random_step();
            stalled = if moved { 0 } else { stalled + 1 };
        }
    }
}

/// Distinct states of random runs: `thousands` of them, and more for a larger system.
pub(crate) fn sample(walk: &mut Walk, thousands: usize) -> Vec<Vec<Number>> {
    const WORK_PER_REGISTER: u64 = 400;
    let program = walk.runner.program;
    let most = thousands * 1000 + program.size() / 4;
    let most = most.min(MOST_SAMPLED_NUMBERS / program.state.len().max(1));
    let mut samples = IndexSet::<Vec<i64>, FxBuildHasher>::default();
    let work = 100_000 + WORK_PER_REGISTER * program.size() as u64;
    walk.until = walk.runner.work + thousands as u64 * work;
    simulate(walk, |state| {
        if !samples.contains(state) {
            samples.insert(state.to_vec());
        }
        samples.len() < most
    });
    samples.iter().map(|state| program.numbers(state)).collect()
}

/// Shows `visit` states that can follow `state`, for as long as it says that some are news to it.
/// The walk's targets must all be closed, as `state` need not be reachable.
pub(crate) fn explore_from(walk: &mut Walk, state: &[i64], mut visit: impl FnMut(&[i64]) -> bool) {
    const TRIES_WITHOUT_NEWS: usize = 24;
    const MOST_TRIES: usize = 2_000;
    walk.restart();
    walk.runner.state_mut().copy_from_slice(state);
    let (mut tries, mut last) = (0, TRIES_WITHOUT_NEWS);
    while tries < last.min(MOST_TRIES) {
        tries += 1;
        if walk.random_step() && visit(walk.runner.state()) {
            last = tries + TRIES_WITHOUT_NEWS;
        }
    }
}
