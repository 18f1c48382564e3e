//! `check`, `equiv` and `conforms`.

use serde_json::json;

use super::{Context, Outcome, program};
use crate::error::Result;
use crate::formats::{self, Subject};
use crate::model::Model;
use crate::report::{Exhibit, Table, counted, first_few, painted, trace_table};
use crate::step::{Message, WireOutput, describe_outputs, describe_params, listed};
use crate::verify::{
    self, Cause, Check, Comparison, Counterexample, Engine, Evidence, Options, Verdict, Warning,
};

/// Further warnings, and further properties that hold, are left to `--json`.
const MOST_SHOWN: usize = 20;

/// Prove a machine free of faults, a program within its protocols, or a net safe
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  distinguo check examples/wallet.dgo:Wallet
  distinguo check examples/programs/finally_closes.dgo")]
pub(super) struct CheckArgs {
    /// FILE or FILE:Name; several GraphWalker files are loaded together
    #[arg(required = true)]
    model: Vec<String>,
    /// Do not look for unspecified inputs, dead transitions and overlaps that are no faults
    #[arg(long)]
    no_warnings: bool,
}

/// Prove that two machines answer alike, or show the shortest inputs on which they differ
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  distinguo equiv examples/window.dgo:Sender examples/window.dgo:CountingSender"
)]
pub(super) struct EquivArgs {
    /// FILE or FILE:Name
    a: String,
    /// FILE or FILE:Name, in any format
    b: String,
}

/// Prove that a machine answers as its specification does, wherever that is specified
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  distinguo conforms examples/retransmit.dgo:Client examples/retransmit.dgo:RestartingClient"
)]
pub(super) struct ConformsArgs {
    /// The specification, as FILE or FILE:Name
    spec: String,
    /// The implementation, in any format
    #[arg(value_name = "IMPL")]
    implementation: String,
}

pub(super) fn check(args: &CheckArgs, context: &Context) -> Result<Outcome> {
    let subject = match args.model.as_slice() {
        [only] => context.subject(only)?,
        several => Subject::Machine(formats::load_together(several, &context.settings)?),
    };
    let model = match subject {
        Subject::Program(subject) => return program::check(&subject, context),
        Subject::Net(net) => return program::check_net(&net, context),
        Subject::Machine(model) => model,
    };
    let progress = context.progress(format!("checking {}", model.name));
    let answer =
        verify::check(&model, &Options { warnings: !args.no_warnings, ..context.options.clone() })?;
    drop(progress);
    let (properties, warnings) = (describe_properties(&answer), describe_warnings(&answer));
    let Check { verdict, counterexample, evidence, .. } = answer;
    let claim = format!("{} is free of faults", model.name);
    let mut outcome = conclude(&[&model], &claim, verdict, counterexample, &evidence, context)?;
    outcome.text += &(properties + &warnings);
    outcome.set("properties", json!(answer.properties));
    outcome.set("warnings", answer.warnings.iter().map(warning_json).collect());
    outcome.set("unlisted_warnings", answer.unlisted_warnings.into());
    outcome.set("undecided_warnings", answer.undecided_warnings.into());
    Ok(outcome)
}

pub(super) fn equiv(args: &EquivArgs, context: &Context) -> Result<Outcome> {
    compare(
        [&args.a, &args.b],
        verify::equiv,
        |a, b| format!("{a} and {b} are equivalent"),
        context,
    )
}

pub(super) fn conforms(args: &ConformsArgs, context: &Context) -> Result<Outcome> {
    compare(
        [&args.spec, &args.implementation],
        verify::conforms,
        |a, b| format!("{b} conforms to {a}"),
        context,
    )
}

fn compare(
    references: [&str; 2],
    question: fn(&Model, &Model, &Options) -> Result<Comparison>,
    claim: fn(&str, &str) -> String,
    context: &Context,
) -> Result<Outcome> {
    let [first, second] =
        formats::load_all(references, &context.settings)?.map(Subject::into_model);
    let (mut first, mut second) = (first?, second?);
    if first.name == second.name {
        first.name += " (first)";
        second.name += " (second)";
    }
    let progress = context.progress(format!("comparing {} and {}", first.name, second.name));
    let Comparison { verdict, counterexample, evidence, own_inputs, own_outputs } =
        question(&first, &second, &context.options)?;
    drop(progress);
    let claim = claim(&first.name, &second.name);
    let mut outcome =
        conclude(&[&first, &second], &claim, verdict, counterexample, &evidence, context)?;
    for (kind, own) in [("inputs", own_inputs), ("outputs", own_outputs)] {
        for (model, names) in
            [&first, &second].iter().zip(&own).filter(|(_, names)| !names.is_empty())
        {
            outcome.text +=
                &format!("note: only {} declares the {kind} {}\n", model.name, listed(names));
        }
        outcome.set(&format!("own_{kind}"), json!(own));
    }
    // The process is about to end, and freeing large models takes longer than comparing them.
    std::mem::forget((first, second));
    Ok(outcome)
}

/// The verdict with what stands behind it.
fn conclude(
    models: &[&Model],
    claim: &str,
    verdict: Verdict,
    counterexample: Option<Counterexample>,
    evidence: &Evidence,
    context: &Context,
) -> Result<Outcome> {
    let mut outcome = Outcome::new(
        verdict,
        format!("{}: ", painted(verdict, verdict)),
        json!({ "verdict": verdict }),
    );
    if let Some(counterexample) = counterexample {
        show(models, counterexample, &mut outcome, context)?;
    } else if verdict == Verdict::Holds {
        let free =
            models.iter().flat_map(|model| model.params()).any(|param| param.fixed.is_none());
        outcome.text += &format!("{claim}{}\n", if free { ", for all allowed params" } else { "" });
        outcome.text += &match evidence.methods.as_slice() {
            [] => "  proved by simplification\n".into(),
            methods => format!("  proved by {}\n", methods.join(" and ")),
        };
        super::program::certify(&mut outcome, evidence.certificate.clone(), context);
        outcome.set("methods", json!(evidence.methods));
    } else {
        outcome.text += &format!("it could not be decided whether {claim}\n");
        outcome.stopped = evidence.stopped;
        outcome.text += &match evidence.depth {
            0 => "  no violation was found, and no length of run is ruled out\n".into(),
            depth => format!("  no run of up to {} shows a violation\n", counted(depth, "step")),
        };
        if context.options.engine == Engine::Explicit {
            outcome.text += "  --engine explicit proves nothing about time or unbounded data\n";
        }
        outcome.set("depth", evidence.depth.into());
    }
    if context.report.is_some() && outcome.exhibits.is_empty() {
        outcome.exhibits.extend(models.iter().map(|model| Exhibit::Model((*model).clone())));
    }
    outcome.set("statistics", super::engines::statistics(context.budget()));
    Ok(outcome)
}

fn show(
    models: &[&Model],
    counterexample: Counterexample,
    outcome: &mut Outcome,
    context: &Context,
) -> Result<()> {
    let inputs = counted(counterexample.inputs(), "input");
    let Counterexample { steps, start_outputs, params, shortest, cause } = counterexample;
    let when = match (steps.is_empty(), shortest) {
        (true, _) => "at the start".into(),
        _ if !steps.iter().any(crate::Step::is_input) => "after waiting alone".into(),
        (_, true) => format!("after {inputs}, and no fewer"),
        _ => format!("after {inputs}; fewer may do"),
    };
    let (title, ending) = match &cause {
        Cause::Fault { model, machine, kind, file, line, message } => {
            let fault = json!({ "model": model, "machine": machine, "kind": kind, "file": file, "line": line, "message": message });
            outcome.set("fault", fault);
            (format!("{model} is at fault {when}"), format!("  {file}:{line}: {message}\n"))
        }
        Cause::Difference { other } => {
            let (first, second) = (&models[0].name, &models[1].name);
            let own = steps.last().map_or(&start_outputs, |step| &step.outputs).as_deref();
            let mut answers = Table::default();
            answers.row([format!("{first}:"), describe_outputs(own)]);
            answers.row([format!("{second}:"), describe_outputs(other.as_deref())]);
            outcome.set("other_outputs", outputs_json(other.clone()));
            (format!("{first} and {second} differ {when}"), answers.to_string())
        }
        Cause::Params { model, file, line, message } => {
            outcome.set(
                "disallowed",
                json!({ "model": model, "file": file, "line": line, "message": message }),
            );
            let other = models.iter().find(|other| other.name != *model).map_or("", |it| &it.name);
            (
                format!("{model} does not allow params that {other} does"),
                format!("  {file}:{line}: {message}\n"),
            )
        }
    };
    outcome.text += &format!("{title}\n");
    if !params.is_empty() {
        outcome.text += &format!("  with {}\n", describe_params(&params));
    }
    if !steps.is_empty() && (!context.json || context.report.is_some()) {
        outcome.text += &format!("\n{}\n", trace_table(models, &params, &steps)?);
    }
    outcome.text += &ending;
    outcome.set("shortest", shortest.into());
    outcome.set("params", json!(params));
    if start_outputs != Some(Vec::new()) {
        outcome.set("start_outputs", outputs_json(start_outputs));
    }
    if context.report.is_some() && !matches!(cause, Cause::Params { .. }) {
        let models = models.iter().map(|model| (*model).clone()).collect();
        outcome.exhibits.push(Exhibit::Trace {
            title: "Counterexample".into(),
            models,
            params,
            steps: steps.clone(),
        });
    }
    outcome.trace = Some(steps);
    Ok(())
}

fn outputs_json(outputs: Option<Vec<Message>>) -> serde_json::Value {
    json!(outputs.map(|all| all.into_iter().map(WireOutput::from).collect::<Vec<_>>()))
}

fn describe_properties(answer: &Check) -> String {
    let (mut table, mut holding) = (Table::default(), 0);
    for property in &answer.properties {
        holding += usize::from(property.verdict == Verdict::Holds);
        if property.verdict != Verdict::Holds || holding <= MOST_SHOWN {
            let line = property.line.map(|line| format!("line {line}")).unwrap_or_default();
            table.row([painted(property.verdict, property.verdict), property.name.clone(), line]);
        }
    }
    if holding > MOST_SHOWN {
        table.row([format!("... and {} more that hold", holding - MOST_SHOWN)]);
    }
    if table.rows.is_empty() { String::new() } else { format!("\n{table}") }
}

fn describe_warnings(answer: &Check) -> String {
    let mut text = String::new();
    for Warning { message, file, line, example, params, .. } in
        answer.warnings.iter().take(MOST_SHOWN)
    {
        text += &format!("{}: {file}:{line}: {message}\n", painted("warning", Verdict::Unknown));
        if let Some((last, before)) = example.split_last() {
            let after = if before.is_empty() {
                String::new()
            } else {
                format!(" after {}", first_few(before.iter().map(|step| &step.stimulus)))
            };
            let with = if params.is_empty() {
                String::new()
            } else {
                format!(", with {}", describe_params(params))
            };
            text += &format!("  for example {}{after}{with}\n", last.stimulus);
        }
    }
    let more = answer.warnings.len().saturating_sub(MOST_SHOWN) + answer.unlisted_warnings;
    if more > 0 {
        text += &format!("... and {}\n", counted(more, "more warning"));
    }
    if answer.undecided_warnings > 0 && answer.verdict == Verdict::Holds {
        let open = counted(answer.undecided_warnings, "possible warning");
        text += &format!(
            "note: {open} stayed undecided; `tests --cover transitions` looks for longer\n"
        );
    }
    if text.is_empty() { text } else { format!("\n{text}") }
}

fn warning_json(warning: &Warning) -> serde_json::Value {
    let Warning { kind, message, file, line, example, params } = warning;
    json!({ "kind": kind, "message": message, "file": file, "line": line, "example": example, "params": params })
}
