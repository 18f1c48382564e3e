//! Driving an implementation through an adapter, and acting as one.

mod adapter;
mod attempt;
mod clock;
mod embedded;
mod findings;
mod journal;
mod lateness;
mod link;
mod oracle;
#[cfg(target_os = "linux")]
mod orphans;
#[cfg(not(target_os = "linux"))]
mod orphans {
    pub fn spawn(command: &mut std::process::Command) -> std::io::Result<std::process::Child> {
        command.spawn()
    }

    pub fn release(_: &std::process::Child) {}
}
mod process;
mod protocol;
mod runner;
mod selection;
mod shrink;
mod simulator;
mod source;

pub(crate) use adapter::{Adapter, AdapterArgs, Trouble};
pub(crate) use attempt::{Failure, Implementation, Record, Status};
pub(crate) use clock::{Clock, Schedule};
pub(crate) use embedded::Embedded;
pub use embedded::{run_suite, run_suite_with_start};
pub(crate) use findings::Finding;
pub(crate) use protocol::Answer;
pub use runner::RunReport;
pub(crate) use runner::{RunOptions, Runner};
pub(crate) use simulator::Simulator;
pub(crate) use source::Suite;
