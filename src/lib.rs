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

mod commands;
mod compatible;
mod complete;
mod cover;
mod draw;
mod editor;
mod encode;
mod error;
mod explore;
mod export;
mod files;
mod formats;
mod graph;
mod horn;
mod ids;
mod interpreter;
mod locate;
mod model;
mod monitor;
mod mutation;
mod nets;
mod programs;
mod query;
mod report;
mod run;
mod source;
mod statechart;
mod step;
mod suite;
mod syntax;
mod track;
mod units;
mod verify;

pub use commands::{
    ConvertOptions, Document, DrawOptions, EngineComparison, Format, Output, Script, Usage,
    compare_engines, convert, draw, walk,
};
pub use compatible::{Compatibility, Hazard, Rule, compatible};
pub use complete::{
    CompleteOptions, CompleteSuite, Confirmation, FaultDomain, Method, StateBound, Timing,
    complete_suite, confirm,
};
pub use cover::{
    Aim, CoverOptions, CoverSuite, Criterion, Deviation, Fate, Goal, InterfaceGoal,
    InterfaceGoalKind, InterfaceOptions, InterfaceSuite, Selection, aimed_suite, cover_suite,
    interface_suite,
};
pub use distinguo_solvers::{Budget, Number, StopReason};
pub use editor::language_server;
pub use error::{Diagnostic, Error, Result};
pub use files::{STANDARD_OUTPUT, discard_unfinished, write_atomically};
pub use formats::Subject;
pub use formats::graphwalker::WalkFormat;
pub use formats::smtlib::HornClauses;
pub use formats::spec::Net;
pub use horn::{Inference, Satisfiability};
pub use interpreter::FaultKind;
pub use locate::{
    Ambiguity, Cost, Diagnosis, Explanation, Fault, LocateOptions, OffModel, Outlook, Plan,
    Precision, default_tolerance, locate, locate_with_adapter, locate_with_start,
};
pub use model::program::Program;
pub use model::{Model, Settings};
pub use monitor::{MonitorOptions, Monitoring, monitor};
pub use mutation::Kind as MutationKind;
pub use nets::Safety;
pub use programs::Conformance;
pub use query::{
    Cause, Counterexample, Engine, Evidence, Obstacle, Options, UnprovedStep, Verdict, Waiting,
};
pub use report::{Envelope, Report, SchemaKind, schema};
pub use run::{
    AdapterOptions, AdaptiveOptions, Responder, RunOptions, RunReport, Simulator, Spawner,
    SuiteFile, run, run_model, run_suite, run_suite_with_start,
};
pub use step::{Choice, Message, Params, Step, Stimulus, Value};
pub use suite::Provenance;
pub use units::{TimeUnit, in_model_units};
pub use verify::{
    Check, Comparison, Lemma, Property, Warning, WarningKind, check, conforms, equiv,
};
