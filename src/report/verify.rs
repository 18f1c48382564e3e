//! The answers of `check`, `equiv` and `conforms`, for people.

use super::style::for_params;
use super::{Exhibit, Table, counted, first_few, headline, painted, trace_table};
use crate::error::Result;
use crate::model::Model;
use crate::query::{Cause, Counterexample, Engine, Evidence, Verdict};
use crate::step::{Step, describe_outputs, describe_params, listed};
use crate::verify::{Check, Comparison, Warning};

/// Further warnings, and further properties that hold, are left to `--json`.
const MOST_SHOWN: usize = 20;

pub(super) fn check(model: &Model, answer: &Check) -> Result<String> {
    let claim = format!("{} is free of faults", model.name);
    let text =
        conclude(&[model], &claim, answer.verdict, (&answer.counterexample, &answer.evidence))?;
    Ok(text + &describe_properties(answer) + &describe_warnings(answer))
}

pub(super) fn comparison(models: [&Model; 2], claim: &str, answer: &Comparison) -> Result<String> {
    let mut text =
        conclude(&models, claim, answer.verdict, (&answer.counterexample, &answer.evidence))?;
    for (kind, own) in [("inputs", &answer.own_inputs), ("outputs", &answer.own_outputs)] {
        for (model, names) in models.iter().zip(own).filter(|(_, names)| !names.is_empty()) {
            text += &format!("note: only {} declares the {kind} {}\n", model.name, listed(names));
        }
    }
    Ok(text)
}

pub(super) fn exhibits(models: &[Model], counterexample: Option<&Counterexample>) -> Vec<Exhibit> {
    match counterexample.filter(|it| !matches!(it.cause, Cause::Params { .. })).cloned() {
        Some(Counterexample { params, steps, .. }) => {
            vec![Exhibit::Trace {
                title: "Counterexample".into(),
                models: models.into(),
                params,
                steps,
            }]
        }
        None => models.iter().cloned().map(Exhibit::Model).collect(),
    }
}

/// The verdict with what stands behind it.
fn conclude(
    models: &[&Model],
    claim: &str,
    verdict: Verdict,
    (counterexample, evidence): (&Option<Counterexample>, &Evidence),
) -> Result<String> {
    if let Some(counterexample) = counterexample {
        return show(models, counterexample);
    } else if verdict == Verdict::Holds {
        let free =
            models.iter().flat_map(|model| model.params()).any(|param| param.fixed.is_none());
        let scope = if free { ", for all allowed params" } else { "" };
        let methods = Some(evidence.methods.join(" and ")).filter(|it| !it.is_empty());
        let methods = methods.as_deref().unwrap_or("simplification");
        return Ok(headline(verdict, format!("{claim}{scope}\n  proved by {methods}")));
    }
    let mut text = headline(verdict, format!("it could not be decided whether {claim}"));
    text += &match evidence.depth {
        0 => "  no violation was found, and no length of run is ruled out\n".into(),
        depth => format!("  no run of up to {} shows a violation\n", counted(depth, "step")),
    };
    if evidence.engine == Engine::Explicit {
        text += "  --engine explicit proves nothing about time or unbounded data\n";
    }
    Ok(text)
}

fn show(models: &[&Model], counterexample: &Counterexample) -> Result<String> {
    let inputs = counted(counterexample.inputs(), "input");
    let Counterexample { steps, start_outputs, params, shortest, cause } = counterexample;
    let when = match (steps.is_empty(), shortest) {
        (true, _) => "at the start".into(),
        _ if !steps.iter().any(Step::is_input) => "after waiting alone".into(),
        (_, true) => format!("after {inputs}, and no fewer"),
        _ => format!("after {inputs}; fewer may do"),
    };
    let (title, ending) = match cause {
        Cause::Fault { model, file, line, message, .. } => {
            (format!("{model} is at fault {when}"), format!("  {file}:{line}: {message}\n"))
        }
        Cause::Difference { other } => {
            let (first, second) = (&models[0].name, &models[1].name);
            let own = steps.last().map_or(start_outputs, |step| &step.outputs).as_deref();
            let mut answers = Table::default();
            answers.row([format!("{first}:"), describe_outputs(own)]);
            answers.row([format!("{second}:"), describe_outputs(other.as_deref())]);
            (format!("{first} and {second} differ {when}"), answers.to_string())
        }
        Cause::Params { model, file, line, message } => {
            let other = models.iter().find(|other| other.name != *model).map_or("", |it| &it.name);
            (
                format!("{model} does not allow params that {other} does"),
                format!("  {file}:{line}: {message}\n"),
            )
        }
    };
    let mut text = headline(Verdict::Violated, title) + &for_params("  with", params);
    if !steps.is_empty() {
        text += &format!("\n{}\n", trace_table(models, params, steps)?);
    }
    Ok(text + &ending)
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
