//! Deadlines and cancellation.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// How long a search may go on. Clones share one cancellation, and a spent budget stays spent.
#[derive(Clone, Debug, Default)]
pub struct Budget(Arc<Limits>);

#[derive(Debug, Default)]
struct Limits {
    deadline: Option<Instant>,
    cancelled: AtomicBool,
    parent: Option<Budget>,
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
        Self(Arc::new(Limits { deadline, cancelled: false.into(), parent: Some(self.clone()) }))
    }

    /// A part of this budget that can be cancelled alone.
    #[must_use]
    pub fn child(&self) -> Self {
        self.within(Duration::MAX)
    }

    /// Ends the budget and its parts now. Any thread may call this.
    pub fn cancel(&self) {
        self.0.cancelled.store(true, Ordering::Relaxed);
    }

    /// Whether this budget, or one that it is part of, was cancelled.
    pub fn is_cancelled(&self) -> bool {
        self.0.cancelled.load(Ordering::Relaxed)
            || self.0.parent.as_ref().is_some_and(Self::is_cancelled)
    }

    /// Whether the search must stop.
    pub fn is_spent(&self) -> bool {
        self.is_cancelled() || self.0.deadline.is_some_and(|end| Instant::now() >= end)
    }

    /// The time left; `Duration::MAX` without a deadline.
    pub fn remaining(&self) -> Duration {
        match self.0.deadline {
            _ if self.is_cancelled() => Duration::ZERO,
            Some(end) => end.saturating_duration_since(Instant::now()),
            None => Duration::MAX,
        }
    }
}
