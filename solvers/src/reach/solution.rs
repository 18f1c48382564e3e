//! The result of a search.

use std::fmt;

use super::symbolic::Invariant;
use super::{TargetId, Witness};
use crate::{Script, Term};

/// How a target was shown to be unreachable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Method {
    /// Every state was visited.
    Unfolding,
    /// Bounded model checking went past the longest run.
    Unrolling,
    /// A prover's proof passed the recheck.
    Prover {
        /// Where the prover first appears in the portfolio's schedule, which orders the methods.
        rank: usize,
        /// What it is called.
        name: &'static str,
    },
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unfolding => "explicit unfolding",
            Self::Unrolling => "bounded model checking",
            Self::Prover { name, .. } => name,
        })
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
    /// If it was asked for, an inductive formula that excludes the required targets that are proved.
    pub model: Option<Term>,
    /// The provers whose last turn ran out of time.
    pub unfinished: Vec<&'static str>,
    /// The round in which a required target was first reached, or else the last.
    pub rounds: u32,
    /// The last invariant that a prover shared.
    pub(super) invariant: Option<Invariant>,
}
