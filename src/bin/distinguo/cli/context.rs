//! What every command is given.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use distinguo::{Budget, Engine, Model, Options, Result, Settings, StopReason, Subject};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tracing::level_filters::LevelFilter;

use super::memory::{self, Memory};
use super::values::{choice, seconds, setting};

#[derive(clap::Args)]
#[command(next_help_heading = "Common options")]
pub struct Common {
    /// Print the result as one JSON object
    #[arg(long, global = true)]
    pub json: bool,
    /// Fix a param or override a const; may be repeated
    #[arg(long, global = true, value_name = "NAME=VALUE", value_parser = setting)]
    pub set: Vec<(String, String)>,
    /// The initial state of a DOT file, or a start element of a GraphWalker model; may be repeated
    #[arg(long, global = true, value_name = "NAME")]
    pub start: Vec<String>,
    /// Give up after this long [default: 60 for a proof]
    #[arg(long, global = true, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Give up before taking this much memory, such as 2G [default: most of what is free]
    #[arg(long, global = true, value_name = "SIZE", value_parser = memory::size)]
    memory: Option<u64>,
    /// The methods to use
    #[arg(long, global = true, value_parser = choice::<Engine>(), default_value = "auto")]
    engine: Engine,
    /// Write the proof obligations of `holds` as SMT-LIB
    #[arg(long, global = true, value_name = "FILE")]
    pub certificate: Option<PathBuf>,
    /// Write a self-contained HTML page
    #[arg(long, global = true, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    /// Seed for every random choice
    #[arg(long, global = true, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Log progress to standard error; twice for more
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    verbose: u8,
}

pub struct Context {
    pub common: Common,
    pub settings: Settings,
    /// Its `interrupt` is the budget of the whole command: it ends with the time, the memory or a signal.
    pub options: Options,
    /// Of the whole command.
    pub timeout: Duration,
    /// A command that starts this program anew.
    pub program: Vec<OsString>,
    pub memory: Memory,
}

impl Context {
    /// `usual` is the time that the command gets without `--timeout`.
    pub fn new(common: Common, usual: Option<Duration>, program: Vec<OsString>) -> Self {
        let Common { verbose, timeout, engine, seed, .. } = common;
        if verbose > 0 {
            let level = if verbose == 1 { LevelFilter::INFO } else { LevelFilter::DEBUG };
            let logger = tracing_subscriber::fmt().with_max_level(level).with_target(false);
            logger
                .with_timer(tracing_subscriber::fmt::time::uptime())
                .with_writer(std::io::stderr)
                .log_internal_errors(false)
                .init();
        }
        let mut options = Options::default();
        (options.engine, options.seed, options.certificate) =
            (engine, seed, common.certificate.is_some());
        options.timeout = timeout.unwrap_or(options.timeout);
        options.interrupt = Budget::new(timeout.or(usual).unwrap_or(Duration::MAX));
        let settings = common.set.iter().fold(Settings::new(), |all, (name, to)| all.set(name, to));
        let (settings, memory) =
            (common.start.iter().fold(settings, Settings::start), Memory::new(common.memory));
        Self {
            timeout: timeout.or(usual).unwrap_or(options.timeout),
            common,
            settings,
            options,
            program,
            memory,
        }
    }

    /// The budget of the whole command.
    pub fn budget(&self) -> &Budget {
        &self.options.interrupt
    }

    /// Which budget ran out, in words.
    pub fn describe(&self, reason: StopReason) -> String {
        match reason {
            StopReason::Time => {
                format!("{reason}, at a --timeout of {} s", self.timeout.as_secs_f64())
            }
            StopReason::Memory => format!("{reason}, {}", self.memory.describe()),
            _ => reason.to_string(),
        }
    }

    /// Loads `MODEL` arguments that must name a machine or a system.
    pub fn model(&self, references: &[String]) -> Result<Model> {
        Subject::load(references, &self.settings)?.into_model()
    }

    /// Shows a spinner while the work lasts.
    pub fn during<T>(&self, message: &str, work: impl FnOnce() -> T) -> T {
        let _progress = self.progress(message);
        work()
    }

    /// A spinner on a terminal's standard error, which vanishes when dropped. `set_length` and
    /// `inc` fill its bar.
    pub fn progress(&self, message: impl Into<String>) -> ProgressBar {
        if self.common.verbose > 0 {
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
