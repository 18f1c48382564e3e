//! The `run` command.

use std::path::{Path, PathBuf};

use super::{Context, Outcome};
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
    pub options: RunOptions,
    /// The model that shrinks failures and judges late ones [default: the one in the suite's header]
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
        let own = [
            ("--junit", args.junit.is_some()),
            ("--save", args.save.is_some()),
            ("--model", !args.model.is_empty()),
        ];
        let own = own.into_iter().find(|flag| flag.1).map(|flag| flag.0);
        if let Some(flag) = own.or(args.options.any_flag()) {
            return Err(Error::Usage(format!(
                "{flag} does not apply to a plan, which is one experiment"
            )));
        }
        return super::locate::run_plan(&plan, &args.adapter, context);
    }
    let suite = Suite::open(&args.suite)?;
    let adapter = args.adapter.for_suite(&suite.header)?;
    let budget = context.budget();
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
        runner.run(|job| Adapter::new(&adapter, &suite.header.params, budget).for_job(job))?;
    bar.finish_and_clear();

    let mut outcome = Outcome::new(report.verdict(), report.text(), report.json());
    let errors =
        report.errors().map(|(test, why)| Error::Adapter(format!("in test {test}, {why}")));
    outcome.errors.extend(errors);
    outcome.journal = args.options.resume.clone().filter(|_| report.is_complete());
    if let Some(path) = &args.junit {
        let written = junit::render(&report).and_then(|xml| write_atomically(path, &xml));
        outcome.errors.extend(written.err());
    }
    if let Some(path) = args.save.as_ref().filter(|_| !report.findings.is_empty()) {
        let mut header = suite.header.clone();
        header.time_unit = adapter.time_unit.as_ref().map(ToString::to_string);
        outcome.wrote(path, save(path, &report, header));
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
    formats::load_together(&args.model, &header.settings_under(&context.settings)).map(Some)
}

fn save(path: &Path, report: &RunReport, mut header: Header) -> Result<()> {
    header.guarantee = "the implementation does not repeat these earlier failures".into();
    header.details.clear();
    header.requires.clear();
    let header = header.clone().with_start_outputs(&header.start_outputs());
    let tests = report.findings.iter().map(|finding| finding.failure.steps.clone());
    suite::write(path, header, &tests.collect::<Vec<_>>())
}
