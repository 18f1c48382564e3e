//! The `locate` command.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use distinguo::{
    Error, LocateOptions, Model, MutationKind, OffModel, Plan, Precision, Provenance, Report,
    Result, StopReason, SuiteFile, default_tolerance, locate_with_adapter,
};

use super::presenter::{Extras, Presenter};
use super::run::{AdapterArgs, conclude};
use super::values::{choice, tolerance};

/// Find the faulty component of an implementation, from its outer inputs and outputs alone
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  distinguo locate examples/turnstile.dgo -- python3 adapter.py
  distinguo locate examples/turnstile.dgo --from failed.json -- python3 adapter.py
  distinguo locate examples/turnstile.dgo -o plan.jsonl")]
pub struct Args {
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
    #[arg(value_parser = choice::<MutationKind>())]
    faults: Vec<MutationKind>,
    /// How many faults the faulty component may have
    #[arg(long, value_name = "N", default_value = "1")]
    max_faults: NonZeroUsize,
    /// Only Machine, Machine.State, Machine.State.input or the transition on a line; may be repeated
    #[arg(long, value_name = "WHERE")]
    suspect: Vec<String>,
    /// What the implementation does where a fault leads it outside the model
    #[arg(long, value_parser = choice::<OffModel>(), default_value = "anything")]
    off_model: OffModel,
    /// How far to narrow [default: fault, or component with -o]
    #[arg(long, value_parser = choice::<Precision>())]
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

pub fn run(args: &Args, presenter: &Presenter) -> Result<()> {
    let (context, references) = (&presenter.context, std::slice::from_ref(&args.system));
    let leads = args.from.as_deref().map(SuiteFile::open).transpose()?;
    let system = leads.as_ref().map_or_else(
        || context.model(references),
        |it| it.load_model(references, &context.settings),
    )?;
    let unit = args.adapter.time_unit.clone().or_else(|| leads.as_ref()?.time_unit());
    let mut options = LocateOptions::default();
    options.tolerance = match &args.tolerance {
        Some(given) => tolerance(given, unit.as_ref())?,
        None => default_tolerance(&system, leads.as_ref(), unit.as_ref(), &context.options)?,
    };
    let usual = if args.output.is_some() { Precision::Component } else { Precision::Fault };
    (options.kinds, options.suspects) = (args.faults.clone(), args.suspect.clone());
    (options.max_faults, options.depth) =
        (args.max_faults.get(), args.depth.map(NonZeroUsize::get));
    (options.off_model, options.precision) = (args.off_model, args.stop_at.unwrap_or(usual));
    (options.confirm, options.search) = (!args.no_confirm, context.options.clone());
    if let Some(path) = &args.output {
        return plan(path, args, (&system, &options), presenter);
    } else if !args.adapter.is_given() {
        return Err(Error::Usage(
            "name an adapter, as `-- COMMAND...` or `--connect HOST:PORT`, or a plan to write, as `-o PLAN`".into(),
        ));
    }
    let locate =
        move || locate_with_adapter(&system, leads.as_ref(), &args.adapter.options(), &options);
    conclude(&context.during("experimenting", locate)?, presenter)
}

fn plan(
    path: &Path,
    args: &Args,
    (system, options): (&Model, &LocateOptions),
    presenter: &Presenter,
) -> Result<()> {
    let (context, mut provenance) = (&presenter.context, Provenance::default());
    let mut plan = context.during("planning", || Plan::new(system, options))?;
    if context.budget().stop_reason() == Some(StopReason::Interrupt) && path.exists() {
        return Err(Presenter::unfinished());
    }
    (provenance.sources, provenance.settings) =
        (vec![args.system.clone()], context.settings.clone());
    provenance.time_unit.clone_from(&args.adapter.time_unit);
    plan.save(path, &provenance)?;
    let (file, certificate) = (path.display().to_string(), plan.certificate.take());
    let extras = Extras {
        files: format!("wrote {file}\n"),
        file: Some(file),
        certificate,
        ..Extras::default()
    };
    presenter.finish(Report::Plan(system, &plan, &plan.outlook()), extras)
}
