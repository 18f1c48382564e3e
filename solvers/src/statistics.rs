//! Counters of the work done in this process, for comparing engines.

use std::sync::atomic::{AtomicU64, Ordering};

static QUERIES: AtomicU64 = AtomicU64::new(0);
static STATES: AtomicU64 = AtomicU64::new(0);

/// The work that all searches of this process have done so far.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Statistics {
    /// Queries put to Z3.
    pub queries: u64,
    /// States stored by explicit unfolding.
    pub states: u64,
}

impl Statistics {
    /// Reads the counters.
    pub fn so_far() -> Self {
        Self { queries: QUERIES.load(Ordering::Relaxed), states: STATES.load(Ordering::Relaxed) }
    }

    /// Adds to the count of states.
    pub fn count_states(states: usize) {
        STATES.fetch_add(states as u64, Ordering::Relaxed);
    }
}

pub(crate) fn count_query() {
    QUERIES.fetch_add(1, Ordering::Relaxed);
}
