//! The question whether one condition leads to another on every fair run.

use crate::Term;
use crate::reach::{Move, TargetId};

/// That on every fair run, whenever `premise` holds, `goal` holds then or later.
///
/// A run may stop anywhere, and then stays in its last state for ever.
#[derive(Clone, Debug)]
pub struct Response {
    /// A formula over the state.
    pub premise: Term,
    /// A formula over the state.
    pub goal: Term,
    /// The steps during which the goal holds for a moment.
    pub served: TargetId,
    /// The steps during which the premise holds for a moment, with no goal after it.
    pub raised: TargetId,
    /// What every fair run does.
    pub fairness: Vec<Fairness>,
    /// Clocks, each with a formula under which its value no longer matters.
    pub stale: Vec<(Term, Term)>,
}

/// A Streett pair: a run that demands it without end meets it without end.
#[derive(Clone, Debug)]
pub struct Fairness {
    /// The steps that demand it. Without any, every run does.
    pub demands: Option<TargetId>,
    /// The steps that meet it.
    pub meets: TargetId,
    /// The states that meet it.
    pub or_where: Term,
}

/// What is known of a [`Response`].
#[derive(Debug)]
pub enum Liveness {
    /// With the name of the method, and the proof's obligations if they were asked for.
    Holds(String, Option<String>),
    /// A fair run that breaks it, and the position from which its moves repeat for ever.
    Lasso(Vec<Move>, usize),
    /// The search ended first.
    Unknown,
}
