//! What the provers share that build an invariant from clauses. Each clause is the negation of a
//! cube: a list of literals about the state that no reachable state satisfies together.

mod learner;
mod permutation;
mod preimage;
mod samples;
mod steps;
mod vocabulary;

pub(super) use learner::Learner;
pub(super) use steps::{Goal, Reply, Step, Steps};
pub(super) use vocabulary::Cube;
