//! Random runs with inputs from guard boundaries. They find faults, and the states that they visit
//! rule out false invariants before Z3 is asked.

use super::Walk;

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
