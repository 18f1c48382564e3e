//! How to reach an implementation, and how to run a suite against it.

use std::ffi::OsString;
use std::io;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::Arc;
use std::time::Duration;

use distinguo_solvers::Budget;

use super::Status;
use crate::error::{Error, Result};
use crate::model::Model;
use crate::suite::Header;
use crate::units::TimeUnit;

/// How to reach an implementation. Start from the default, and set `command`, `connect` or `responder`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct AdapterOptions {
    /// The adapter to start, with its arguments.
    pub command: Vec<OsString>,
    /// The address of an adapter that listens, as `HOST:PORT`.
    pub connect: Option<String>,
    /// An adapter within this process.
    pub responder: Option<Responder>,
    /// How long it may take to answer, beyond the length of a wait; 10 seconds by default.
    pub step_timeout: Duration,
    /// The real length of the model's time unit; by default that of the suite or plan.
    pub time_unit: Option<TimeUnit>,
    /// How processes are started.
    pub spawner: Spawner,
}

/// A function from each line that an adapter reads to the line that it writes, or to `None` if it has ended.
#[derive(Clone)]
pub struct Responder(pub Arc<dyn Fn(String) -> Option<String> + Send + Sync>);

impl std::fmt::Debug for Responder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Responder")
    }
}

/// Hooks for a program that adopts the daemons that adapters leave behind. The library itself ends
/// only the processes that it can trace to an adapter, and waits only for its own children.
#[derive(Clone, Copy, Debug)]
pub struct Spawner {
    /// Starts a child.
    pub spawn: fn(&mut Command) -> io::Result<Child>,
    /// Is told of each such child that has been waited for.
    pub release: fn(&Child),
}

impl Default for AdapterOptions {
    fn default() -> Self {
        let (command, connect, responder, time_unit) = Default::default();
        let spawner = Spawner { spawn: Command::spawn, release: |_| {} };
        Self {
            command,
            connect,
            responder,
            step_timeout: Duration::from_secs(10),
            time_unit,
            spawner,
        }
    }
}

impl AdapterOptions {
    /// These options with the header's time unit as the default. They must name an adapter.
    pub(crate) fn under(&self, header: Option<&Header>) -> Result<Self> {
        if self.connect.is_none() && self.command.is_empty() && self.responder.is_none() {
            return Err(Error::Usage(
                "name an adapter: `-- COMMAND...` or `--connect HOST:PORT`".into(),
            ));
        }
        let recorded = header.and_then(|it| it.time_unit.as_deref()).map(str::parse).transpose();
        let recorded =
            recorded.map_err(|why| Error::Usage(format!("the suite's time unit: {why}")));
        Ok(Self { time_unit: self.time_unit.clone().or(recorded?), ..self.clone() })
    }

    /// The address or the command, for people.
    pub(super) fn describe(&self) -> String {
        let command = || self.command.join(" ".as_ref()).to_string_lossy().into_owned();
        self.connect.clone().unwrap_or_else(command)
    }
}

/// How a suite is run. Start from the default and set the fields that differ.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RunOptions {
    /// How many adapters run side by side; 1 by default.
    pub jobs: usize,
    /// `(i, n)` runs every n-th test, starting with test i. Tests are counted from 1.
    pub shard: Option<(usize, usize)>,
    /// If there are any, only these tests run.
    pub only: Vec<RangeInclusive<usize>>,
    /// How often a failed test is repeated; twice by default. One that then passes is flaky.
    pub retries: usize,
    /// Whether flaky tests count as passed in the verdict.
    pub allow_flaky: bool,
    /// Whether to start no more tests after one has failed.
    pub fail_fast: bool,
    /// Whether to go on with the next test after an adapter error.
    pub keep_going: bool,
    /// A journal of verdicts, whose tests are skipped. Delete it once the run is complete.
    pub resume: Option<PathBuf>,
    /// Names the implementation's build. Only that build's verdicts are resumed.
    pub build: Option<String>,
    /// The time for shrinking failures; 30 seconds by default. With `None` they stay as they are.
    pub shrink_time: Option<Duration>,
    /// The model that shrinks failures and judges late ones; by default the one in the header.
    pub model: Option<Model>,
    /// Unlimited by default.
    pub budget: Budget,
}

impl Default for RunOptions {
    fn default() -> Self {
        let (shard, only, allow_flaky, fail_fast, keep_going, resume, build, model, budget) =
            Default::default();
        let shrink_time = Some(Duration::from_secs(30));
        Self {
            jobs: 1,
            shard,
            only,
            retries: 2,
            allow_flaky,
            fail_fast,
            keep_going,
            resume,
            build,
            shrink_time,
            model,
            budget,
        }
    }
}

impl RunOptions {
    /// Whether no more tests start after one has ended like this.
    pub(super) fn ends_after(&self, status: &Status) -> bool {
        match status {
            Status::Passed => false,
            Status::Flaky(_) => self.fail_fast && !self.allow_flaky,
            Status::Failed(_) => self.fail_fast,
            Status::Error(_) => !self.keep_going,
        }
    }

    /// The numbers of the chosen tests, in order.
    pub(super) fn chosen(&self, count: usize) -> Result<Vec<usize>> {
        if let Some(missing) = self.only.iter().map(|range| *range.start()).find(|at| *at > count) {
            return Err(Error::Usage(format!("--only {missing}: the last test is number {count}")));
        }
        let (first, stride) = self.shard.unwrap_or((1, 1));
        let listed = |test: &usize| self.only.iter().any(|range| range.contains(test));
        let shard = (first.max(1)..=count).step_by(stride.max(1));
        let chosen: Vec<_> = shard.filter(|test| self.only.is_empty() || listed(test)).collect();
        if chosen.is_empty() {
            return Err(Error::Usage(format!("--shard leaves none of the {count} tests to run")));
        }
        Ok(chosen)
    }
}
