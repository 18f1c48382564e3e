//! Prove, distinguish and test state machines with data and timeouts.

#[doc(hidden)]
pub mod cli;
mod complete;
mod cover;
mod draw;
mod encode;
mod error;
mod export;
mod files;
mod formats;
mod graph;
mod ids;
mod interface;
mod interpreter;
mod locate;
mod model;
mod mutation;
mod programs;
mod report;
mod run;
mod source;
mod step;
mod suite;
mod syntax;
mod units;
mod verify;

pub use complete::{CompleteOptions, CompleteSuite, Method, StateBound, complete_suite};
pub use cover::{CoverOptions, CoverSuite, Criterion, Fate, Goal, cover_suite};
pub use distinguo_solvers::{Budget, Number};
pub use error::{Diagnostic, Error, Result};
pub use interpreter::FaultKind;
pub use locate::{
    Ambiguity, Cost, Diagnosis, Explanation, Fault, LocateOptions, OffModel, Precision, locate,
};
pub use model::program::Program;
pub use model::{Model, Settings};
pub use mutation::Kind as MutationKind;
pub use programs::Conformance;
pub use run::{RunReport, run_suite};
pub use step::{Message, Params, Step, Stimulus, Value};
pub use verify::*;
