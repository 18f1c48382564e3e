//! Deadlines, cancellation, why a search stopped, and the work that it did.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

/// How long a search may go on. Clones share one cancellation, and a spent budget stays spent.
#[derive(Clone, Debug, Default)]
pub struct Budget(Arc<Limits>);

/// What ended a [`Budget`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StopReason {
    /// Its deadline passed.
    Time,
    /// Whoever watches the memory stopped it.
    Memory,
    /// It was cancelled, as by Ctrl-C.
    Interrupt,
}

/// The work done under a [`Budget`], its clones and all its parts.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Statistics {
    /// Queries put to Z3.
    pub queries: u64,
    /// States stored by explicit unfolding.
    pub states: u64,
}

#[derive(Debug, Default)]
struct Counters {
    queries: AtomicU64,
    states: AtomicU64,
}

impl fmt::Display for StopReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["the time ran out", "the memory ran out", "interrupted"][*self as usize])
    }
}

#[derive(Debug, Default)]
struct Limits {
    deadline: Option<Instant>,
    stopped: OnceLock<StopReason>,
    parent: Option<Budget>,
    counters: Arc<Counters>,
}

impl Budget {
    /// A budget that ends only when it is cancelled.
    pub fn unlimited() -> Self {
        Self::default()
    }

    /// A budget that ends after `time`.
    pub fn new(time: Duration) -> Self {
        Self::unlimited().within(time)
    }

    /// A part of this budget that ends after `time` at the latest, and can be cancelled alone.
    #[must_use]
    pub fn within(&self, time: Duration) -> Self {
        let own = Instant::now().checked_add(time);
        let deadline = own.into_iter().chain(self.0.deadline).min();
        let (parent, counters) = (Some(self.clone()), self.0.counters.clone());
        Self(Arc::new(Limits { deadline, stopped: OnceLock::new(), parent, counters }))
    }

    /// A part of this budget that can be cancelled alone.
    #[must_use]
    pub fn child(&self) -> Self {
        self.within(Duration::MAX)
    }

    /// Ends the budget and its parts now. Any thread may call this.
    pub fn cancel(&self) {
        self.stop(StopReason::Interrupt);
    }

    /// [`Budget::cancel`], for a reason of the caller's. The first reason stands.
    pub fn stop(&self, reason: StopReason) {
        self.0.stopped.get_or_init(|| reason);
    }

    /// Whether this budget, or one that it is part of, was cancelled or stopped.
    pub fn is_cancelled(&self) -> bool {
        self.stopped().is_some()
    }

    fn stopped(&self) -> Option<StopReason> {
        self.0.parent.as_ref().and_then(Self::stopped).or(self.0.stopped.get().copied())
    }

    /// Whether the search must stop.
    pub fn is_spent(&self) -> bool {
        self.stop_reason().is_some()
    }

    /// Why the search must stop, if it must.
    pub fn stop_reason(&self) -> Option<StopReason> {
        let is_over = || self.0.deadline.is_some_and(|end| Instant::now() >= end);
        self.stopped().or_else(|| is_over().then_some(StopReason::Time))
    }

    /// The time left; `Duration::MAX` without a deadline.
    pub fn remaining(&self) -> Duration {
        match self.0.deadline {
            _ if self.is_cancelled() => Duration::ZERO,
            Some(end) => end.saturating_duration_since(Instant::now()),
            None => Duration::MAX,
        }
    }

    /// The work so far. A part reports the same as the whole.
    pub fn statistics(&self) -> Statistics {
        let Counters { queries, states } = &*self.0.counters;
        let [queries, states] = [queries, states].map(|count| count.load(Ordering::Relaxed));
        Statistics { queries, states }
    }

    /// Adds to the count of states.
    pub fn count_states(&self, states: usize) {
        self.0.counters.states.fetch_add(states as u64, Ordering::Relaxed);
    }

    pub(crate) fn count_query(&self) {
        self.0.counters.queries.fetch_add(1, Ordering::Relaxed);
    }
}
