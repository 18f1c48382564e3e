//! Fault location: which component of a system is faulty, judged by outer inputs and outputs alone.
//!
//! The `hypotheses` are sets of faults within one component. The interpreter keeps those that agree
//! with every answer. The `strategy` picks the next experiment: a cheap one from `lookahead`, or one
//! from the `symbolic` or `explicit` method, which also prove that none is left. It drives a `live`
//! implementation, or is followed through all possible answers to make a `plan`.

mod alphabet;
mod block;
mod diagnosis;
mod entry;
mod explicit;
mod hypotheses;
mod live;
mod lookahead;
mod options;
mod plan;
mod recorder;
mod relations;
mod strategy;
mod suspects;
mod symbolic;
#[cfg(test)]
mod tests;
mod unfolding;

pub use diagnosis::{Ambiguity, Cost, Diagnosis, Explanation, Fault};
pub use entry::{default_tolerance, locate, locate_with_adapter, locate_with_start};
pub use options::{LocateOptions, OffModel, Precision};
pub(crate) use plan::{Group, PlanKind, WireNode};
pub use plan::{Outlook, Plan};
