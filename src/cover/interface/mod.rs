//! Real-time interfaces: suites for every normal and abnormal class of each signal.
//!
//! The fields of the input automata give the goals and the words to try. A `search` with those
//! words finds a witness for most goals. The witnesses are then varied and lengthened into the
//! `candidates` among which the planner chooses.

mod automata;
mod candidates;
mod generator;
mod goals;
mod search;
mod suite;
mod symbolic;
mod tester;
mod words;

pub use goals::Deviation;
pub use suite::{InterfaceGoal, InterfaceGoalKind, InterfaceSuite, interface_suite};
