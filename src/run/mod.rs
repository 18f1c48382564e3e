//! Driving an implementation through an adapter, and acting as one.

mod adapter;
mod attempt;
mod clock;
mod embedded;
mod findings;
mod implementation;
mod journal;
mod lateness;
mod link;
mod options;
mod oracle;
mod process;
mod protocol;
mod results;
mod runner;
mod shrink;
mod simulator;
mod source;

pub(crate) use adapter::Adapter;
pub(crate) use attempt::{Failure, Record, Status};
pub(crate) use clock::{Clock, Schedule};
pub(crate) use embedded::Embedded;
pub use embedded::{run_suite, run_suite_with_start};
pub(crate) use findings::Finding;
pub(crate) use implementation::{Implementation, Trouble};
pub use options::{AdapterOptions, RunOptions, Spawner};
pub(crate) use protocol::{Answer, Request};
pub(crate) use results::FailedTest;
pub use results::RunReport;
use runner::Runner;
pub use runner::run;
pub use simulator::Simulator;
pub use source::SuiteFile;
