//! The one question behind most analyses: can this transition system reach a target?
//!
//! [`solve`] runs a portfolio. One thread looks for witnesses, by explicit unfolding, simulation,
//! loop acceleration and bounded model checking. Others look for proofs, by induction over
//! discovered invariants, backward reachability, IC3, zones, k-induction and Spacer. A proof counts only after a fresh solver has
//! rechecked it.

mod concrete;
mod concurrency;
mod explicit;
mod family;
mod findings;
mod flows;
mod lemmas;
mod liveness;
mod obstacle;
mod portfolio;
mod provers;
mod refuter;
mod search;
mod shorten;
mod solution;
mod symbolic;
mod system;
mod variants;

pub use concurrency::{Concurrency, Copies, Queue};
pub use family::Family;
pub use liveness::{Fairness, Liveness, Response, respond};
pub use obstacle::Obstacle;
pub use portfolio::solve;
pub use search::{Search, Side};
pub use shorten::{shorten, tidy};
pub use solution::{Method, Outcome, Solution};
pub use symbolic::horn_clauses;
pub use system::{Action, MOST_MOVES, Move, Role, System, TargetId, Variable, Witness};
pub use variants::Variants;
