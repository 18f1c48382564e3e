//! Complete suites: `tests` without `--cover`, and `confirm`.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::tests::Request;
use super::{Context, Exit, Outcome, abstraction};
use crate::complete::{self, CompleteOptions, CompleteSuite, Confirmation, Method, StateBound};
use crate::error::Result;
use crate::model::Model;
use crate::report::{Exhibit, Standing, counted, painted};
use crate::suite::SuiteReader;
use crate::verify::Verdict;

/// What a step of the estimate takes in the drafts and the checker, where tests join best. Usually
/// it is three times as much, but then the budget of memory ends the work.
const LEAST_BYTES_OF_A_STEP: u64 = 8;

#[derive(clap::Args)]
#[group(id = "complete", multiple = true)]
#[group(args = ["extra_states", "max_states", "method", "time_step", "max_bound", "max_size", "effort"])]
#[command(next_help_heading = "Complete suites")]
pub(super) struct Args {
    #[command(flatten)]
    states: States,
    /// How to derive the suite
    #[arg(long, value_enum, ignore_case = true, default_value_t, value_name = "NAME")]
    method: Method,
    #[command(flatten)]
    grid: abstraction::Args,
    /// Refuse a suite that is estimated at more inputs, ticks and resets than this [default: what the memory may hold]
    #[arg(long, value_name = "N")]
    max_size: Option<u64>,
    /// Search this many times as long for a smaller suite; 0 takes the first one
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0, value_parser = factor)]
    effort: f64,
}

#[derive(clap::Args)]
#[group(multiple = false)]
struct States {
    /// The implementation has at most K more states than the minimal specification [default: 0]
    #[arg(long, value_name = "K")]
    extra_states: Option<u32>,
    /// It has at most M states in all; if it is timed, its minimal abstraction has
    #[arg(long, value_name = "M")]
    max_states: Option<u32>,
}

impl States {
    fn bound(&self) -> Option<StateBound> {
        self.extra_states.map(StateBound::Extra).or(self.max_states.map(StateBound::Total))
    }
}

fn factor(text: &str) -> Result<f64, &'static str> {
    let factor = text.parse().ok().filter(|factor| (0.0..=1e6).contains(factor));
    factor.ok_or("expected a number from 0 to 1000000")
}

pub(super) fn derive(request: &Request, args: &Args, context: &Context) -> Result<Outcome> {
    let timing = args.grid.timing();
    let options = CompleteOptions {
        states: args.states.bound().unwrap_or(StateBound::Extra(0)),
        method: args.method,
        time_step: timing.time_step,
        max_bound: timing.max_bound,
        tolerance: request.tolerance.clone(),
        max_size: args.max_size.unwrap_or_else(|| context.memory.limit() / LEAST_BYTES_OF_A_STEP),
        effort: args.effort,
        seed: context.options.seed,
        budget: context.budget().clone(),
    };
    let progress = context.progress("deriving the suite");
    let Some(suite) = complete::complete_suite(&request.model, &options)? else {
        return Ok(stopped());
    };
    if let Some(path) = &request.output {
        progress.set_message("writing the suite");
        progress.set_length(suite.tests().len() as u64);
        let go_on = || {
            progress.inc(1);
            !options.budget.is_spent()
        };
        if !suite.save(path, request.header(suite.guarantee().into()), go_on)? {
            return Ok(stopped());
        }
    }
    let mut outcome = summary(&suite, request);
    if context.report.is_some() {
        let untaken = request.model.transitions().map(|it| (it, Standing::Skipped));
        outcome.exhibits.push(Exhibit::coverage(&request.model, suite.tests(), untaken)?);
    }
    Ok(outcome)
}

fn stopped() -> Outcome {
    Outcome::unknown("stopped before a suite was confirmed, so nothing is written")
}

fn summary(suite: &CompleteSuite, request: &Request) -> Outcome {
    let (tests, totals) = (suite.tests().len(), suite.totals());
    let mut json = json!({
        "tests": tests,
        "method": suite.method(),
        "guarantee": suite.guarantee(),
        "fault_domain": suite.domain(),
    });
    let subject = if totals.waiting.is_some() { "abstraction" } else { "specification" };
    let mut text = request.size(tests, (totals.steps, totals.inputs), totals.waiting, &mut json);
    let (method, states) = (suite.method(), counted(suite.states(), "state"));
    text += &format!("\nmethod: {method}, on a minimal {subject} with {states}\n");
    text.insert_str(
        0,
        &format!("{}: {}\n", painted("confirmed", Verdict::Holds), suite.guarantee()),
    );
    if let Some(path) = &request.output {
        text += &format!("wrote {}\n", path.display());
    }
    Outcome::new(Exit::Success, text, json)
}

/// Check that a saved suite is complete for a model
#[derive(clap::Args)]
#[command(after_help = "\
The fault domain is the one in the suite's header, unless flags give another.

Example:
  distinguo confirm server.dot suite.jsonl --extra-states 1")]
pub(super) struct ConfirmArgs {
    /// FILE or FILE:Name
    model: String,
    /// The suite, which any tool may have written
    suite: PathBuf,
    #[command(flatten)]
    states: States,
    #[command(flatten)]
    grid: abstraction::Args,
}

pub(super) fn confirm(args: &ConfirmArgs, context: &Context) -> Result<Outcome> {
    // A pipe can be read only once.
    let opened = args.suite.is_file().then(|| SuiteReader::open(&args.suite)).transpose()?;
    let file = |reference: &String| Path::new(reference).file_name().map(OsStr::to_owned);
    let model = match opened.filter(|it| it.0.sources.iter().map(file).eq([file(&args.model)])) {
        Some((header, _)) => Model::load(&args.model, &header.settings_under(&context.settings))?,
        None => context.model(&args.model)?,
    };
    let _progress = context.progress("checking the suite");
    let (bound, timing) = (args.states.bound(), args.grid.timing());
    let (verdict, word, reason) = match complete::confirm(
        &model,
        &args.suite,
        bound,
        timing,
        context.budget(),
    )? {
        Confirmation::Confirmed { guarantee, domain } => {
            let text = format!("{}: {guarantee}\n", painted("confirmed", Verdict::Holds));
            let json = json!({ "verdict": Verdict::Holds, "guarantee": guarantee, "fault_domain": domain });
            return Ok(Outcome::new(Verdict::Holds, text, json));
        }
        Confirmation::Wrong { reason } => (Verdict::Violated, "wrong", reason),
        Confirmation::Unconfirmed { reason } => (Verdict::Unknown, "unconfirmed", reason),
    };
    let text = format!("{}: {reason}\n", painted(word, verdict));
    Ok(Outcome::new(verdict, text, json!({ "verdict": verdict, "reason": reason })))
}
