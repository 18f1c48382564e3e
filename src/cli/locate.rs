//! The `locate` command, and `run` of a plan.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use distinguo_solvers::{Number, StopReason};

use super::{Context, Outcome};
use crate::error::{Error, Result};
use crate::formats;
use crate::locate::{Diagnosis, LocateOptions, OffModel, Plan, Precision, diagnose};
use crate::model::Model;
use crate::mutation::Kind;
use crate::report::Exhibit;
use crate::run::{Adapter, AdapterArgs, Suite};
use crate::step::{Params, Step, Stimulus};
use crate::units::{self, TimeUnit};
use crate::verify::pick_params;

/// The default on a real clock, unless a quarter of the model's shortest time is less.
const USUAL_TOLERANCE: Duration = Duration::from_millis(100);

/// Find the faulty component of an implementation, from its outer inputs and outputs alone
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  distinguo locate examples/turnstile.dgo -- python3 adapter.py
  distinguo locate examples/turnstile.dgo --from failed.json -- python3 adapter.py
  distinguo locate examples/turnstile.dgo -o plan.jsonl")]
pub(super) struct Args {
    /// FILE or FILE:Name
    system: String,
    /// Write the whole experiment as a plan for `run`, and list the faults that it cannot attribute
    #[arg(short, long, value_name = "PLAN", conflicts_with_all = ["command", "connect", "from", "no_confirm"])]
    pub output: Option<PathBuf>,
    /// Start with a test that failed: the --json result of `run`, or a suite
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// The kinds of fault to consider
    #[arg(long, value_name = "KINDS", value_delimiter = ',', default_value = "output,transfer")]
    faults: Vec<Kind>,
    /// How many faults the faulty component may have
    #[arg(long, value_name = "N", default_value = "1")]
    max_faults: NonZeroUsize,
    /// Only Machine, Machine.State, Machine.State.input or the transition on a line; may be repeated
    #[arg(long, value_name = "WHERE")]
    suspect: Vec<String>,
    /// What the implementation does where a fault leads it outside the model
    #[arg(long, value_enum, default_value_t)]
    off_model: OffModel,
    /// How far to narrow [default: fault, or component with -o]
    #[arg(long, value_enum)]
    stop_at: Option<Precision>,
    /// Do not test the diagnosis for a further fault
    #[arg(long)]
    no_confirm: bool,
    /// With --engine explicit: use l-equivalents, so that no test has more than L steps
    #[arg(long, value_name = "L")]
    depth: Option<NonZeroUsize>,
    /// Keep every step this far from each bound and deadline: model units, or a duration like 20ms [default: up to 100ms with --time-unit]
    #[arg(long, value_name = "D")]
    tolerance: Option<String>,
    #[command(flatten)]
    adapter: AdapterArgs,
}

pub(super) fn run(args: &Args, context: &Context) -> Result<Outcome> {
    let leads = args.from.as_deref().map(Suite::open).transpose()?;
    let given = &context.settings;
    let settings = leads.as_ref().map_or(given.clone(), |leads| leads.header.settings_under(given));
    let mut system = formats::load_together(std::slice::from_ref(&args.system), &settings)?;
    if let Some(leads) = &leads {
        let mut recorded = leads.header.params.clone();
        recorded.retain(|name, _| settings.get(name).is_none());
        system = system.with_params(&recorded);
        refuse_foreign(leads, &system)?;
    }
    let params = pick_params(&system, &context.options)?;
    let default = if args.output.is_some() { Precision::Component } else { Precision::Fault };
    let adapter = leads.as_ref().map(|leads| args.adapter.for_suite(&leads.header));
    let adapter = adapter.transpose()?.unwrap_or_else(|| args.adapter.clone());
    let unit = adapter.time_unit.as_ref();
    let options = LocateOptions {
        tolerance: tolerance(args, leads.as_ref(), unit, &system.with_params(&params))?,
        kinds: args.faults.clone(),
        max_faults: args.max_faults.get(),
        suspects: args.suspect.clone(),
        off_model: args.off_model,
        precision: args.stop_at.unwrap_or(default),
        confirm: !args.no_confirm,
        depth: args.depth.map(NonZeroUsize::get),
        search: context.options.clone(),
    };
    match &args.output {
        Some(path) => write_plan(path, args, (&system, &params), &options, context),
        None if !args.adapter.is_given() => Err(Error::Usage(
            "name an adapter, as `-- COMMAND...` or `--connect HOST:PORT`, or a plan to write, as `-o PLAN`".into(),
        )),
        None => {
            let implementation = (Adapter::new(&adapter, &params, context.budget()), adapter.time_unit);
            let leads = leads.as_ref().map(Suite::tests).transpose()?.into_iter().flatten();
            let _progress = context.progress("experimenting");
            Ok(conclude(diagnose(&system, &params, &options, leads, implementation)?))
        }
    }
}

/// That of the flag, or else of the suite. A real clock needs one, so it has a default.
fn tolerance(
    args: &Args,
    leads: Option<&Suite>,
    unit: Option<&TimeUnit>,
    system: &Model,
) -> Result<Number> {
    if let Some(given) = &args.tolerance {
        let refuse = |cause| Error::Usage(format!("--tolerance {given}: {cause}"));
        return units::in_model_units(given, unit).map_err(refuse);
    }
    let recorded = leads.and_then(|leads| leads.header.tolerance.clone()).map(|time| time.0);
    let usual = |unit: &TimeUnit| {
        let quarter = system.shortest_time()?.checked_div(&4.into())?;
        Some(quarter.min(unit.count(USUAL_TOLERANCE)))
    };
    Ok(recorded.or_else(|| usual(unit?)).unwrap_or_default())
}

/// It is an error if a test sends an input that the system does not declare.
fn refuse_foreign(leads: &Suite, system: &Model) -> Result<()> {
    let declared: BTreeSet<&str> = system.first().inputs.iter().map(|input| &*input.name).collect();
    for test in leads.tests()? {
        let foreign = |step: Step| match step.stimulus {
            Stimulus::Input(input) if !declared.contains(&*input.name) => Some(input.name),
            _ => None,
        };
        if let Some(input) = test?.steps.into_iter().find_map(foreign) {
            let (file, system) = (leads.path.display(), system.name());
            return Err(Error::Usage(format!(
                "{file} sends `{input}`, which is no input of {system}"
            )));
        }
    }
    Ok(())
}

fn write_plan(
    path: &std::path::Path,
    args: &Args,
    (system, params): (&Model, &Params),
    options: &LocateOptions,
    context: &Context,
) -> Result<Outcome> {
    let _progress = context.progress("planning");
    let (mut plan, certificate) = Plan::new(system, params, options)?;
    if context.budget().stop_reason() == Some(StopReason::Interrupt) && path.exists() {
        return Ok(Outcome::unfinished());
    }
    plan.header.derived_from(std::slice::from_ref(&args.system), &context.settings);
    plan.header.time_unit = args.adapter.time_unit.as_ref().map(ToString::to_string);
    plan.write(path)?;
    let outlook = plan.outlook();
    let text = format!("{}\nwrote {}\n", outlook.text(&plan), path.display());
    let mut outcome = Outcome::new(outlook.verdict(), text, outlook.json(&plan));
    outcome.set("file", path.display().to_string().into());
    if context.report.is_some() {
        outcome.exhibits = vec![Exhibit::Graph(plan.graph()), Exhibit::Model(system.clone())];
    }
    Ok(Outcome { certificate, ..outcome })
}

pub(super) fn run_plan(plan: &Plan, args: &AdapterArgs, context: &Context) -> Result<Outcome> {
    let args = args.for_suite(&plan.header)?;
    let _progress = context.progress("running");
    let adapter = Adapter::new(&args, &plan.header.params, context.budget());
    Ok(conclude(plan.execute(adapter, args.time_unit)?))
}

fn conclude(diagnosis: Diagnosis) -> Outcome {
    let outcome = Outcome::new(diagnosis.verdict, diagnosis.text(), diagnosis.json());
    let (exhibits, stopped) = (diagnosis.exhibits(), diagnosis.stopped);
    Outcome { exhibits, stopped, certificate: diagnosis.certificate, ..outcome }
}
