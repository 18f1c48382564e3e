//! Runs: which thread fires which rule.

use crate::ids::{Id, ids};
use crate::model::program::RuleId;

ids! {
    /// Threads are numbered in the order of their start. The first is the main one.
    ThreadId,
}

/// The longest run that is written out and replayed.
pub(super) const MOST_FIRINGS: u32 = 20_000_000;

#[derive(Clone, Copy, Debug)]
pub(super) struct Firing {
    pub thread: ThreadId,
    pub rule: RuleId,
    /// The thread that a fork starts, or the younger one of a join, which ends there.
    pub other: Option<ThreadId>,
}

#[derive(Debug, Default)]
pub(super) struct Run {
    pub firings: Vec<Firing>,
    started: usize,
}

impl Run {
    pub fn fire(&mut self, thread: ThreadId, rule: RuleId) {
        self.firings.push(Firing { thread, rule, other: None });
    }

    pub fn fork(&mut self, thread: ThreadId, rule: RuleId) -> ThreadId {
        self.started += 1;
        let other = ThreadId::new(self.started);
        self.firings.push(Firing { thread, rule, other: Some(other) });
        other
    }

    pub fn join(&mut self, one: ThreadId, other: ThreadId, rule: RuleId) {
        self.firings.push(Firing { thread: one.min(other), rule, other: Some(one.max(other)) });
    }
}
