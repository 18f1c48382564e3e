//! Following a model with choices through what is seen of it.
//!
//! A choice that has not shown yet is a hidden value under constraints, and so is each instant that
//! is not known exactly. The [`Tracker`] keeps all that explains an observation. The planner runs
//! the same steps ahead with hidden arguments, and solves for those that lead to a goal.

mod answers;
mod arithmetic;
mod branch;
mod constraints;
mod frame;
mod linear;
mod messages;
mod planner;
mod possibility;
mod propagation;
mod random;
mod rehearsal;
mod rules;
mod search;
mod solver;
mod standstill;
mod steps;
mod stop;
mod tracker;
mod zone;

pub(crate) use answers::{Exchange, Rejection, thousandths};
pub(crate) use planner::{Detour, Planner};
pub(crate) use random::{RandomRun, Timed};
pub(crate) use rules::{Rules, Window};
pub(crate) use search::Plan;
pub(crate) use stop::Stop;
pub(crate) use tracker::{Member, Tracker};
