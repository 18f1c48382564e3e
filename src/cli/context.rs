//! What every command is given, and what it gives back.

use std::path::PathBuf;
use std::time::Duration;

use distinguo_solvers::Budget;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tracing::level_filters::LevelFilter;

use crate::error::Result;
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
    /// Give up after this long [default: 60 for a proof]
    #[arg(long, global = true, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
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
    /// Its `interrupt` is cancelled by Ctrl-C once [`Context::catch_interrupts`] was called.
    pub options: Options,
    /// `--timeout` as given, for commands that have no limit by default.
    pub timeout: Option<Duration>,
    pub certificate: Option<PathBuf>,
    pub report: Option<PathBuf>,
    verbose: bool,
}

impl Context {
    pub fn new(common: Common) -> Self {
        let Common { json, set, timeout, engine, certificate, report, seed, verbose } = common;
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
            ..defaults
        };
        let settings = set.into_iter().fold(Settings::new(), |all, (name, to)| all.set(name, to));
        Self { json, settings, options, timeout, certificate, report, verbose: verbose > 0 }
    }

    /// From now on Ctrl-C and SIGTERM cancel the budget, so that the command can say what it has
    /// and clean up. A second signal ends the process.
    pub fn catch_interrupts(&self) {
        let interrupt: Budget = self.options.interrupt.clone();
        let handler = move || {
            if interrupt.is_cancelled() {
                std::process::exit(130);
            }
            interrupt.cancel();
        };
        if let Err(cause) = ctrlc::set_handler(handler) {
            tracing::debug!("signals are not caught anew: {cause}");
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
}

impl Outcome {
    pub fn new(exit: impl Into<Exit>, text: String, json: serde_json::Value) -> Self {
        Self { exit: exit.into(), text, json: Some(json), trace: None, exhibits: Vec::new() }
    }

    pub fn unknown(reason: &str) -> Self {
        let text = format!("{}: {reason}\n", painted("unknown", Verdict::Unknown));
        let json = serde_json::json!({ "verdict": Verdict::Unknown, "reason": reason });
        Self::new(Exit::Unknown, text, json)
    }

    pub fn interrupted() -> Self {
        Self::unknown("interrupted, so nothing is written")
    }

    /// A success that prints the same with and without `--json`.
    pub fn plain(text: impl Into<String>) -> Self {
        Self {
            exit: Exit::Success,
            text: text.into(),
            json: None,
            trace: None,
            exhibits: Vec::new(),
        }
    }

    /// Adds a field to the JSON.
    pub fn set(&mut self, field: &str, value: serde_json::Value) {
        if let Some(json) = &mut self.json {
            json[field] = value;
        }
    }
}
