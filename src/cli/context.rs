//! What every command is given, and what it gives back.

use std::path::{Path, PathBuf};
use std::time::Duration;

use distinguo_solvers::{Budget, StopReason};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tracing::level_filters::LevelFilter;

use super::memory::{self, Memory};
use crate::error::{Error, Result};
use crate::files::{exit_discarding, write_atomically};
use crate::formats::{self, Subject};
use crate::model::{Model, Settings};
use crate::report::{Exhibit, painted};
use crate::step::Step;
use crate::verify::{Engine, Options, Verdict};

#[derive(clap::Args)]
#[command(next_help_heading = "Common options")]
pub(super) struct Common {
    /// Print the result as one JSON object
    #[arg(long, global = true)]
    json: bool,
    /// Fix a param or override a const; may be repeated
    #[arg(long, global = true, value_name = "NAME=VALUE", value_parser = setting)]
    set: Vec<(String, String)>,
    /// The initial state of a DOT file, or a start element of a GraphWalker model; may be repeated
    #[arg(long, global = true, value_name = "NAME")]
    start: Vec<String>,
    /// Give up after this long [default: 60 for a proof]
    #[arg(long, global = true, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Give up before taking this much memory, such as 2G [default: most of what is free]
    #[arg(long, global = true, value_name = "SIZE", value_parser = memory::size)]
    memory: Option<u64>,
    /// The methods to use
    #[arg(long, global = true, value_enum, default_value_t)]
    engine: Engine,
    /// Write the proof obligations of `holds` as SMT-LIB
    #[arg(long, global = true, value_name = "FILE")]
    certificate: Option<PathBuf>,
    /// Write a self-contained HTML page
    #[arg(long, global = true, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Seed for every random choice
    #[arg(long, global = true, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Log progress to standard error; twice for more
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    verbose: u8,
}

fn setting(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.trim().into(), value.into()))
}

pub(super) fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or("expected a number of seconds, such as 30 or 0.5")
}

pub(super) struct Context {
    pub json: bool,
    pub settings: Settings,
    /// Its `interrupt` is the budget of the whole command: it ends with the time, the memory or a signal.
    pub options: Options,
    /// Of the whole command.
    timeout: Option<Duration>,
    pub memory: Memory,
    pub certificate: Option<PathBuf>,
    pub report: Option<PathBuf>,
    verbose: bool,
}

impl Context {
    /// `usual` is the time that the command gets without `--timeout`.
    pub fn new(common: Common, usual: Option<Duration>) -> Self {
        let Common {
            json,
            set,
            start,
            timeout,
            memory,
            engine,
            certificate,
            report,
            seed,
            verbose,
        } = common;
        if verbose > 0 {
            let level = if verbose == 1 { LevelFilter::INFO } else { LevelFilter::DEBUG };
            let logger = tracing_subscriber::fmt().with_max_level(level).with_target(false);
            logger
                .with_timer(tracing_subscriber::fmt::time::uptime())
                .with_writer(std::io::stderr)
                .log_internal_errors(false)
                .init();
        }
        let defaults = Options::default();
        let options = Options {
            engine,
            seed,
            timeout: timeout.unwrap_or(defaults.timeout),
            certificate: certificate.is_some(),
            interrupt: Budget::new(timeout.or(usual).unwrap_or(Duration::MAX)),
            ..defaults
        };
        let settings = set.into_iter().fold(Settings::new(), |all, (name, to)| all.set(name, to));
        let (settings, memory) =
            (start.into_iter().fold(settings, Settings::start), Memory::new(memory));
        Self {
            json,
            settings,
            options,
            timeout: timeout.or(usual),
            memory,
            certificate,
            report,
            verbose: verbose > 0,
        }
    }

    /// From now on Ctrl-C and SIGTERM cancel the budget, so that the command can say what it has
    /// and clean up. A second signal ends the process.
    pub fn catch_interrupts(&self) {
        let interrupt: Budget = self.options.interrupt.clone();
        let handler = move || {
            if interrupt.is_cancelled() {
                exit_discarding(130);
            }
            interrupt.cancel();
        };
        if let Err(cause) = ctrlc::set_handler(handler) {
            tracing::debug!("signals are not caught anew: {cause}");
        }
    }

    /// The budget of the whole command.
    pub fn budget(&self) -> &Budget {
        &self.options.interrupt
    }

    /// Which budget ran out: its name in JSON, and in words.
    pub fn describe(&self, reason: StopReason) -> (&'static str, String) {
        match reason {
            StopReason::Time => {
                let seconds = self.timeout.unwrap_or(self.options.timeout).as_secs_f64();
                ("time", format!("the time ran out, at a --timeout of {seconds} s"))
            }
            StopReason::Memory => ("memory", self.memory.describe()),
            _ => ("signal", "interrupted".into()),
        }
    }

    /// Loads what a `MODEL` argument names, of any kind.
    pub fn subject(&self, reference: &str) -> Result<Subject> {
        formats::load_all([reference], &self.settings).map(|[subject]| subject)
    }

    /// Loads a `MODEL` argument that must be a machine or a system.
    pub fn model(&self, reference: &str) -> Result<Model> {
        self.subject(reference)?.into_model()
    }

    /// A spinner on a terminal's standard error, which vanishes when dropped. `set_length` and
    /// `inc` fill its bar.
    pub fn progress(&self, message: impl Into<String>) -> ProgressBar {
        if self.verbose {
            return ProgressBar::hidden();
        }
        let bar = |state: &indicatif::ProgressState, out: &mut dyn std::fmt::Write| {
            let filled = (state.fraction() * 30.0) as usize;
            if state.len().is_some() {
                let _ = write!(out, "[{:30}]", "=".repeat(filled));
            }
        };
        let style = ProgressStyle::with_template("{spinner} {msg} {done} {elapsed}")
            .map_or_else(|_| ProgressStyle::default_spinner(), |style| style.with_key("done", bar));
        let progress = ProgressBar::no_length().with_style(style).with_message(message.into());
        if !progress.is_hidden() {
            progress.enable_steady_tick(Duration::from_millis(200));
        }
        progress.with_finish(ProgressFinish::AndClear)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exit {
    Success = 0,
    Violated = 1,
    BadInput = 2,
    Unknown = 3,
}

impl From<Verdict> for Exit {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Holds => Self::Success,
            Verdict::Violated => Self::Violated,
            Verdict::Unknown => Self::Unknown,
        }
    }
}

pub(super) struct Outcome {
    pub exit: Exit,
    /// For people. It may hold colour, and ends with a line break.
    pub text: String,
    /// Printed instead of the text under `--json`.
    pub json: Option<serde_json::Value>,
    /// The `trace` field of the JSON, kept apart because it can have millions of steps.
    pub trace: Option<Vec<Step>>,
    /// Needed only under `--report`.
    pub exhibits: Vec<Exhibit>,
    /// What ended a part of the budget that the work had to keep to, if the whole is not yet spent.
    pub stopped: Option<StopReason>,
    /// For `--certificate`, if the proof has one.
    pub certificate: Option<String>,
    /// What went wrong beside the result. It is printed after that, and makes the exit code 2.
    pub errors: Vec<Error>,
    /// A journal to delete once every output is written.
    pub journal: Option<PathBuf>,
}

impl Outcome {
    pub fn new(exit: impl Into<Exit>, text: String, json: serde_json::Value) -> Self {
        Self { exit: exit.into(), json: Some(json), ..Self::plain(text) }
    }

    pub fn unknown(reason: &str) -> Self {
        let text = format!("{}: {reason}\n", painted("unknown", Verdict::Unknown));
        let json = serde_json::json!({ "verdict": Verdict::Unknown, "reason": reason });
        Self::new(Exit::Unknown, text, json)
    }

    pub fn unfinished() -> Self {
        Self::unknown("stopped before there was a result, so nothing is written")
    }

    /// Says that a file was written, or keeps the reason that it was not. The result stands either way.
    pub fn wrote(&mut self, path: &Path, written: Result<()>) {
        match written {
            Ok(()) => self.text += &format!("wrote {}\n", path.display()),
            Err(error) => self.errors.push(error),
        }
    }

    pub fn write(&mut self, path: &Path, contents: Result<String>) {
        self.wrote(path, contents.and_then(|contents| write_atomically(path, &contents)));
    }

    /// A success that prints the same with and without `--json`.
    pub fn plain(text: impl Into<String>) -> Self {
        Self {
            exit: Exit::Success,
            text: text.into(),
            json: None,
            trace: None,
            exhibits: Vec::new(),
            stopped: None,
            certificate: None,
            errors: Vec::new(),
            journal: None,
        }
    }

    /// Adds a field to the JSON.
    pub fn set(&mut self, field: &str, value: serde_json::Value) {
        if let Some(json) = &mut self.json {
            json[field] = value;
        }
    }
}
