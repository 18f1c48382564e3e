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
mod provers;
mod refuter;
mod search;
mod shorten;
mod solution;
mod symbolic;
mod system;

pub use portfolio::solve;
pub use search::{Search, Side};
pub use shorten::{shorten, tidy};
pub use solution::{Method, Outcome, Solution};
pub use symbolic::horn_clauses;
pub use system::{Action, MOST_MOVES, Move, Role, System, TargetId, Variable, Witness};
