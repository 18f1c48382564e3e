//! The `locate` command, and `run` of a plan.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use distinguo_solvers::Budget;

use super::{Context, Outcome};
use crate::error::{Error, Result};
use crate::files::write_atomically;
use crate::formats;
use crate::locate::{Diagnosis, LocateOptions, OffModel, Plan, Precision, diagnose};
use crate::model::Model;
use crate::mutation::Kind;
use crate::report::Exhibit;
use crate::run::{Adapter, AdapterArgs, Suite};
use crate::step::{Params, Step, Stimulus};
use crate::verify::pick_params;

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
    #[command(flatten)]
    adapter: AdapterArgs,
}

pub(super) fn run(args: &Args, context: &Context) -> Result<Outcome> {
    let leads = args.from.as_deref().map(Suite::open).transpose()?;
    let mut settings = context.settings.clone();
    for (name, value) in leads.iter().flat_map(|leads| &leads.header.settings) {
        if context.settings.get(name).is_none() {
            settings = settings.set(name, value);
        }
    }
    let mut system = formats::load_together(std::slice::from_ref(&args.system), &settings)?;
    if let Some(leads) = &leads {
        let mut recorded = leads.header.params.clone();
        recorded.retain(|name, _| settings.get(name).is_none());
        system = system.with_params(&recorded);
        refuse_foreign(leads, &system)?;
    }
    let params = pick_params(&system, &context.options)?;
    let default = if args.output.is_some() { Precision::Component } else { Precision::Fault };
    let options = LocateOptions {
        kinds: args.faults.clone(),
        max_faults: args.max_faults.get(),
        suspects: args.suspect.clone(),
        off_model: args.off_model,
        precision: args.stop_at.unwrap_or(default),
        confirm: !args.no_confirm,
        depth: args.depth.map(NonZeroUsize::get),
        search: context.options.clone(),
    };
    context.catch_interrupts();
    match &args.output {
        Some(path) => write_plan(path, args, (&system, &params), &options, context),
        None if !args.adapter.is_given() => Err(Error::Usage(
            "name an adapter, as `-- COMMAND...` or `--connect HOST:PORT`, or a plan to write, as `-o PLAN`".into(),
        )),
        None => {
            let adapter = leads.as_ref().map(|leads| args.adapter.for_suite(&leads.header));
            let adapter = adapter.transpose()?.unwrap_or_else(|| args.adapter.clone());
            let adapter = Adapter::new(&adapter, &params, &budget(context));
            let leads = leads.as_ref().map(Suite::tests).transpose()?.into_iter().flatten();
            let _progress = context.progress("experimenting");
            conclude(&diagnose(&system, &params, &options, leads, adapter)?, context)
        }
    }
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
    if context.options.interrupt.is_cancelled() {
        return Ok(Outcome::interrupted());
    }
    plan.header.sources = vec![args.system.clone()];
    plan.header.time_unit = args.adapter.time_unit.as_ref().map(ToString::to_string);
    plan.write(path)?;
    let outlook = plan.outlook();
    let text = format!("{}\nwrote {}\n", outlook.text(&plan), path.display());
    let mut outcome = Outcome::new(outlook.verdict(), text, outlook.json(&plan));
    outcome.set("file", path.display().to_string().into());
    if context.report.is_some() {
        outcome.exhibits = vec![Exhibit::Graph(plan.graph()), Exhibit::Model(system.clone())];
    }
    certify(outcome, certificate.as_deref(), context)
}

pub(super) fn run_plan(plan: &Plan, adapter: &AdapterArgs, context: &Context) -> Result<Outcome> {
    context.catch_interrupts();
    let adapter = adapter.for_suite(&plan.header)?;
    let _progress = context.progress("running");
    conclude(&plan.execute(Adapter::new(&adapter, &plan.header.params, &budget(context)))?, context)
}

/// The implementation's time is limited only if the user asks for that.
fn budget(context: &Context) -> Budget {
    context.options.interrupt.within(context.timeout.unwrap_or(std::time::Duration::MAX))
}

fn conclude(diagnosis: &Diagnosis, context: &Context) -> Result<Outcome> {
    let mut outcome = Outcome::new(diagnosis.verdict, diagnosis.text(), diagnosis.json());
    if context.options.interrupt.is_cancelled() {
        outcome.text += "note: interrupted\n";
    }
    outcome.exhibits = diagnosis.exhibits();
    certify(outcome, diagnosis.certificate.as_deref(), context)
}

fn certify(mut outcome: Outcome, certificate: Option<&str>, context: &Context) -> Result<Outcome> {
    if let Some((path, certificate)) = context.certificate.as_ref().zip(certificate) {
        write_atomically(path, certificate)?;
        outcome.text += &format!("wrote the certificate to {}\n", path.display());
    }
    Ok(outcome)
}
