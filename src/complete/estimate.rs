//! The size of a suite, before it is built. Sizes are floats, since they grow exponentially.

use super::state_cover::StateCover;
use crate::explore::mealy::{Mealy, State, Word};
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

impl Arrivals {
    /// The inputs and resets of tests that follow each path with each of some words.
    pub fn size(&self, words: usize, inputs: usize) -> f64 {
        if self.inputs.is_finite() {
            self.inputs * words.max(1) as f64 + self.paths * inputs as f64
        } else {
            f64::INFINITY
        }
    }

    pub fn size_with(&self, identifier: &[Word]) -> f64 {
        self.size(identifier.len(), identifier.iter().map(Vec::len).sum())
    }
}

/// The sum over all states, which is the size of a suite that joins no tests.
pub(super) fn total(
    arrivals: &IdVec<State, Arrivals>,
    size: impl Fn(State, &Arrivals) -> f64,
) -> f64 {
    arrivals.entries().map(|(state, arrivals)| size(state, arrivals)).sum()
}
