//! The one way from an analysis to the proof engine.
//!
//! A [`Question`] names the models. A [`Query`] adds targets of any type, which events of a step
//! reach, or conditions that [`Query::retarget`] builds from them. Its [`Answers`] give a rechecked
//! proof, a [`Trace`] that the interpreter has replayed, or the reason that the search stopped.

mod answers;
mod concurrency;
mod fairness;
mod lasso;
mod narrowing;
mod neighbourhood;
mod obstacle;
mod options;
mod params;
mod promela;
mod runs;
mod sizes;
mod trace;

pub(crate) use answers::{Answer, Answers};
pub(crate) use concurrency::Reductions;
pub(crate) use fairness::{Liveness, Strength, doubt_of_fairness, respond};
pub(crate) use narrowing::{Narrowing, narrowing};
pub(crate) use neighbourhood::{Decision, Neighbourhood};
pub use obstacle::{Obstacle, UnprovedStep};
pub(crate) use options::{Effort, why_undecided};
pub use options::{Engine, Evidence, Options, Verdict};
pub(crate) use params::{are_allowed, pick_params, small_params};
pub(crate) use runs::{Ghost, Query, SymbolicStep};
pub(crate) use sizes::{sizes_from, smallest_sizes};
pub use trace::{Cause, Counterexample, Waiting};
pub(crate) use trace::{Ending, Trace};

pub(crate) use crate::encode::{ActionKind, Event, Question, Relation, Run, Side, Subsets};
