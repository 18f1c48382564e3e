//! Runs: which thread fires which rule.

use crate::ids::{Id, ids};
use crate::model::program::{AtomId, RuleId, System};

ids! {
    /// Threads are numbered in the order of their start. The first is the main one.
    ThreadId,
}

/// The longest run that is written out and replayed.
pub(super) const MOST_FIRINGS: usize = 20_000_000;

#[derive(Clone, Copy, Debug)]
pub(super) struct Firing {
    pub thread: ThreadId,
    pub rule: RuleId,
    /// The thread that a fork starts, or the younger one of a join, which ends there.
    pub other: Option<ThreadId>,
    /// For a call: the callee at once becomes this atom, as it did earlier without any operation.
    pub again: Option<AtomId>,
}

pub(super) struct Run<'s> {
    system: &'s System,
    pub firings: Vec<Firing>,
    /// The operations of all protocols so far.
    pub operations: usize,
    started: usize,
}

impl<'s> Run<'s> {
    pub fn new(system: &'s System) -> Self {
        Self { system, firings: Vec::new(), operations: 0, started: 0 }
    }

    pub fn is_too_long(&self) -> bool {
        self.firings.len() > MOST_FIRINGS
    }

    pub fn fire(&mut self, thread: ThreadId, rule: RuleId) {
        self.operations += usize::from(self.system.rules[rule].shape.operation().is_some());
        self.firings.push(Firing { thread, rule, other: None, again: None });
    }

    pub fn call_again(&mut self, thread: ThreadId, rule: RuleId, outcome: AtomId) {
        self.firings.push(Firing { thread, rule, other: None, again: Some(outcome) });
    }

    pub fn fork(&mut self, thread: ThreadId, rule: RuleId) -> ThreadId {
        self.started += 1;
        let other = ThreadId::new(self.started);
        self.firings.push(Firing { thread, rule, other: Some(other), again: None });
        other
    }

    pub fn join(&mut self, one: ThreadId, other: ThreadId, rule: RuleId) {
        let (thread, other) = (one.min(other), Some(one.max(other)));
        self.firings.push(Firing { thread, rule, other, again: None });
    }
}
