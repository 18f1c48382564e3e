//! The size of a suite, before it is built. Sizes are floats, since they grow exponentially.

use super::identifiers::Identifier;
use super::mealy::{Mealy, State};
use super::state_cover::StateCover;
use crate::ids::IdVec;

/// The longest paths that end in one state, of those that a complete suite must identify.
#[derive(Clone, Copy, Default)]
pub(super) struct Arrivals {
    pub paths: f64,
    /// Their inputs and resets together, with a test for each.
    pub inputs: f64,
}

pub(super) fn arrivals(
    mealy: &Mealy,
    cover: &StateCover,
    extra_states: usize,
) -> IdVec<State, Arrivals> {
    let mut now = mealy.per_state(Arrivals::default());
    for transition in cover.chords(mealy) {
        now[transition.target].paths += 1.0;
        now[transition.target].inputs += cover.depths[transition.source] as f64 + 2.0;
    }
    for _ in 0..extra_states {
        let mut next = mealy.per_state(Arrivals::default());
        for (state, Arrivals { paths, inputs }) in now.entries() {
            for (_, target) in mealy.successors(state) {
                next[target].paths += paths;
                next[target].inputs += inputs + paths;
            }
        }
        now = next;
        // Nothing more can be learnt once the paths have died out or are past counting.
        if !now.iter().map(|arrivals| arrivals.inputs).sum::<f64>().is_normal() {
            break;
        }
    }
    now
}

/// The inputs and resets of a suite that follows each path with an identifier, and joins no tests.
pub(super) fn size<'a>(
    arrivals: &IdVec<State, Arrivals>,
    identifier: impl Fn(State) -> &'a Identifier,
) -> f64 {
    let size = |(state, arrivals): (State, &Arrivals)| {
        let words = identifier(state);
        let inputs = words.iter().map(|word| arrivals.paths * word.len() as f64).sum::<f64>();
        arrivals.inputs * words.len().max(1) as f64 + inputs
    };
    arrivals.entries().map(size).sum()
}
