//! Breadth-first unfolding of the states.
//!
//! Threads expand slices of the queue against a table that they only read, and the new states are
//! then added in the order of the queue. The result is the same with any number of threads.
//!
//! Running out of states is a proof that gets no recheck. So whatever leaves a step out (a sampled
//! input, a number that does not fit, the budget) must clear `exact`.

mod cache;
mod copies;
mod dives;
mod graph;
mod interleaving;
mod reductions;
mod store;
mod stubborn;
mod successors;
mod symmetry;
mod tracer;
mod unfolding;
mod witnesses;

pub(super) use graph::{Edge, Graph};
pub(super) use unfolding::{Aim, Unfolding};
