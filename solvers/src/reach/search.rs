//! The settings of a search.

use std::time::Duration;

use super::TargetId;
use crate::Budget;

/// Which engines take part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// All of them.
    Both,
    /// All but explicit unfolding.
    Symbolic,
    /// Explicit unfolding alone.
    Explicit,
}

/// How to search.
#[derive(Clone, Debug)]
pub struct Search {
    /// The engines to use.
    pub side: Side,
    /// When to give up.
    pub budget: Budget,
    /// Seeds the simulation.
    pub seed: u64,
    /// These targets are decided only if that is cheap. The others are required: the question.
    pub optional: Vec<TargetId>,
    /// Reaching any one required target answers the question.
    pub any: bool,
    /// Once the question is answered, what is still open gets this long, plus the time spent so far
    /// up to a few seconds.
    pub grace: Duration,
    /// The search for witnesses ends after this many rounds, whatever the time. Each round is twice
    /// the work of the one before, and round 10 takes about a second. The provers then get the grace.
    pub rounds: u32,
    /// Whether to collect the obligations of the proofs for required targets.
    pub certificate: bool,
    /// Whether only an inductive invariant counts as a proof.
    pub(crate) model: bool,
    /// No run has more steps than this.
    pub(super) horizon: usize,
}

impl Search {
    /// All engines on all targets, until the budget is spent.
    pub fn new(budget: &Budget) -> Self {
        Self {
            side: Side::Both,
            budget: budget.clone(),
            seed: 0,
            optional: Vec::new(),
            any: false,
            grace: Duration::from_millis(600),
            rounds: u32::MAX,
            certificate: false,
            model: false,
            horizon: usize::MAX,
        }
    }
}
