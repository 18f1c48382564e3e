//! The one question behind most analyses: can this transition system reach a target?
//!
//! [`solve`] runs a portfolio. One thread looks for witnesses, by explicit unfolding, simulation,
//! loop acceleration and bounded model checking. Others look for proofs, by induction over
//! discovered invariants, k-induction and Spacer. A proof counts only after a fresh solver has
//! rechecked it.

mod concrete;
mod explicit;
mod findings;
mod portfolio;
mod refuter;
mod shorten;
mod symbolic;
mod system;

use std::fmt;
use std::time::Duration;

pub use portfolio::solve;
pub use shorten::{shorten, tidy};
pub use symbolic::horn_clauses;
pub use system::{Action, Move, Role, System, TargetId, Variable, Witness};

use crate::{Budget, Script};

/// The most moves that a witness can have.
pub const MOST_MOVES: usize = 2_000_000;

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
    /// No run has more steps than this.
    horizon: usize,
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
            horizon: usize::MAX,
        }
    }
}

/// How a target was shown to be unreachable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Method {
    /// Every state was visited.
    Unfolding,
    /// Bounded model checking went past the longest run.
    Unrolling,
    /// A discovered invariant excludes it.
    Induction,
    /// k-induction within a discovered invariant.
    KInduction,
    /// An invariant from Spacer excludes it.
    Spacer,
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names =
            ["explicit unfolding", "bounded model checking", "induction", "k-induction", "Spacer"];
        f.write_str(names[*self as usize])
    }
}

/// What is known of one target.
#[derive(Clone, Debug)]
pub enum Outcome {
    /// This run reaches it.
    Reached(Witness),
    /// No run reaches it.
    Unreachable(Method),
    /// The search ended first.
    Unknown,
}

/// What a search found.
#[derive(Debug)]
pub struct Solution {
    /// By target.
    pub outcomes: Vec<Outcome>,
    /// The required target that was reached first, which is the same on every run.
    pub first_reached: Option<TargetId>,
    /// No run of at most this many steps reaches a target that is still unknown.
    pub depth: usize,
    /// How many states were unfolded.
    pub states: usize,
    /// The obligations, if they were asked for and no proof lists too many states.
    pub certificate: Option<Script>,
}
