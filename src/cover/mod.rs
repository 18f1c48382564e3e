//! Coverage suites: tests for every goal of a model with unbounded data and time, with a proof for
//! each goal that no test can reach.
//!
//! The `planner` decides the goals and selects the tests. Its candidates come from `chain` for
//! transitions, boundaries, pairs and mutants, and from `interface` for the classes of signals.

mod adaptive;
mod aims;
mod boundaries;
mod candidates;
mod chain;
mod criteria;
mod generator;
mod goals;
mod interface;
mod killing;
mod objective;
mod options;
mod paths;
mod places;
mod planner;
mod postman;
mod samples;
mod search;
mod space;
mod suite;
mod together;
mod trim;

pub(crate) use adaptive::{Goals, Prospect};
pub use aims::{Aim, aimed_suite};
pub use criteria::cover_suite;
pub use interface::{Deviation, InterfaceGoal, InterfaceGoalKind, InterfaceSuite, interface_suite};
pub use options::{CoverOptions, Criterion, InterfaceOptions, Selection};
pub use planner::Fate;
pub use suite::{CoverSuite, Goal};
