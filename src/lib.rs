//! Prove, distinguish and test state machines with data and timeouts.
//!
//! Load a [`Model`] from a file or from text, and put a question to it: [`check`], [`equiv`] or
//! [`conforms`]. Each answer has a [`Verdict`], and a violation comes with a [`Counterexample`] that
//! the interpreter has replayed. [`Options`] choose the engines and the time-out.
//!
//! ```
//! use distinguo::{Model, Options, Settings, Verdict};
//!
//! let small = Settings::new().set("SIZE", 4);
//! let sender = Model::load("examples/window.dgo:Sender", &small)?;
//! let greedy = Model::load("examples/window.dgo:GreedySender", &small)?;
//!
//! assert_eq!(distinguo::check(&sender, &Options::default())?.verdict, Verdict::Holds);
//! let answer = distinguo::equiv(&sender, &greedy, &Options::default())?;
//! assert_eq!(answer.counterexample.map(|found| found.inputs()), Some(5));
//! # Ok::<(), distinguo::Error>(())
//! ```

#![warn(missing_docs)]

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
pub use distinguo_solvers::{Budget, Number, StopReason};
pub use error::{Diagnostic, Error, Result};
pub use interface::{
    Compatibility, Deviation, Hazard, InterfaceGoal, InterfaceGoalKind, InterfaceOptions,
    InterfaceSuite, Rule, Selection, compatible, interface_suite,
};
pub use interpreter::FaultKind;
pub use locate::{
    Ambiguity, Cost, Diagnosis, Explanation, Fault, LocateOptions, OffModel, Precision, locate,
    locate_with_start,
};
pub use model::program::Program;
pub use model::{Model, Settings};
pub use mutation::Kind as MutationKind;
pub use programs::Conformance;
pub use run::{RunReport, run_suite, run_suite_with_start};
pub use step::{Message, Params, Step, Stimulus, Value};
pub use verify::*;
