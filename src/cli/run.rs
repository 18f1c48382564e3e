//! The `run` command.

use std::path::{Path, PathBuf};

use super::{Context, Exit, Outcome};
use crate::error::{Error, Result};
use crate::files::write_atomically;
use crate::formats;
use crate::locate::Plan;
use crate::model::Model;
use crate::report::junit;
use crate::run::{Adapter, AdapterArgs, RunOptions, RunReport, Runner, Suite};
use crate::suite::{self, Header};

/// Run a suite against an implementation
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  distinguo run suite.jsonl -- python3 adapter.py
  distinguo run suite.jsonl --jobs 4 --junit results.xml --connect 127.0.0.1:7000
  distinguo run suite.jsonl -- distinguo simulate examples/turnstile.dgo")]
pub(super) struct Args {
    /// A suite, a plan of `locate`, or the --json result of check, equiv, conforms or run that holds a trace
    suite: PathBuf,
    #[command(flatten)]
    options: RunOptions,
    /// The model that failures are shrunk with [default: the one in the suite's header]
    #[arg(long, value_name = "MODEL")]
    model: Vec<String>,
    /// Write the verdicts as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Write one short test for each kind of failure, as a suite
    #[arg(long, value_name = "SUITE")]
    pub save: Option<PathBuf>,
    #[command(flatten)]
    adapter: AdapterArgs,
}

pub(super) fn run(args: &Args, context: &Context) -> Result<Outcome> {
    if let Some(plan) = Plan::open(&args.suite)? {
        if args.junit.is_some() || args.save.is_some() || !args.model.is_empty() {
            return Err(Error::Usage("--junit, --save and --model do not apply to a plan".into()));
        }
        return super::locate::run_plan(&plan, &args.adapter, context);
    }
    let suite = Suite::open(&args.suite)?;
    let adapter = args.adapter.for_suite(&suite.header)?;
    context.catch_interrupts();
    let interrupt = &context.options.interrupt;
    let budget = context.timeout.map_or_else(|| interrupt.clone(), |time| interrupt.within(time));
    let bar = context.progress("running");
    let runner = Runner {
        suite: &suite,
        options: &args.options,
        time_unit: adapter.time_unit.clone(),
        model: model(args, &suite.header, context)?,
        identity: adapter.describe(),
        budget: budget.clone(),
        progress: &|done, total| {
            bar.set_length(total as u64);
            bar.set_position(done as u64);
        },
    };
    let report =
        runner.run(|job| Adapter::new(&adapter, &suite.header.params, &budget).for_job(job))?;
    bar.finish_and_clear();

    let mut outcome = Outcome::new(report.verdict(), report.text(), report.json());
    for (test, message) in report.errors() {
        super::complain(&Error::Adapter(format!("in test {test}, {message}")));
        outcome.exit = Exit::BadInput;
    }
    if let Some(path) = &args.junit {
        write_atomically(path, &junit::render(&report)?)?;
    }
    if let Some(path) = args.save.as_ref().filter(|_| !report.findings.is_empty()) {
        let time_unit = adapter.time_unit.as_ref().map(ToString::to_string);
        save(path, &report, Header { time_unit, ..suite.header.clone() })?;
        outcome.text += &format!("wrote {}\n", path.display());
    }
    if context.report.is_some() {
        outcome.exhibits = report.exhibits();
    }
    Ok(outcome)
}

fn model(args: &Args, header: &Header, context: &Context) -> Result<Option<Model>> {
    if args.model.is_empty() {
        let fixed = |name| format!("--set {name}: a suite keeps the values that `tests` was given");
        return context.settings.names().next().map_or(Ok(None), |n| Err(Error::Usage(fixed(n))));
    }
    let recorded = header.settings.iter().filter(|(name, _)| context.settings.get(name).is_none());
    let settings = recorded.fold(context.settings.clone(), |all, (name, to)| all.set(name, to));
    formats::load_together(&args.model, &settings).map(Some)
}

fn save(path: &Path, report: &RunReport, mut header: Header) -> Result<()> {
    header.guarantee = "the implementation does not repeat these earlier failures".into();
    header.details.clear();
    header.requires.clear();
    let tests = report.findings.iter().map(|finding| finding.failure.steps.clone());
    suite::write(path, header, &tests.collect::<Vec<_>>())
}
