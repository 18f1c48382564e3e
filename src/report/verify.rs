//! The answers of `check`, `equiv` and `conforms`, for people.

use distinguo_solvers::with_deep_stack;

use super::sequence::{self, sequence};
use super::style::for_params;
use super::{Exhibit, Table, counted, first_few, headline, painted, trace_table};
use crate::error::Result;
use crate::interpreter::FaultKind;
use crate::model::Model;
use crate::query::Waiting;
use crate::query::{Cause, Counterexample, Engine, Evidence, Obstacle, UnprovedStep, Verdict};
use crate::step::{Params, Step, describe_params, listed};
use crate::verify::{Check, Comparison, Lemma, Warning};

/// Further warnings, and further properties that hold, are left to `--json`.
const MOST_SHOWN: usize = 20;
const MOST_FACTS: usize = 12;
const MOST_VALUES: usize = 60;

pub(super) fn check(model: &Model, answer: &Check) -> Result<String> {
    let more = model.in_general().progress().next().map_or("", |_| " and makes progress");
    let claim = format!("{} is free of faults{more}", model.name);
    let unreached = answer
        .properties
        .iter()
        .find(|it| it.verdict == Verdict::Violated && answer.counterexample.is_none());
    let text = match unreached {
        Some(property) => headline(
            Verdict::Violated,
            format!("no run of {} meets `{}`", model.name, property.name),
        ),
        None => {
            conclude(&[model], &claim, answer.verdict, (&answer.counterexample, &answer.evidence))?
        }
    };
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
    for Lemma { condition, verdict } in
        answer.lemmas.iter().filter(|it| it.verdict != Verdict::Holds)
    {
        let fate = if *verdict == Verdict::Violated { "is false" } else { "is not proved" };
        text += &format!("note: the lemma `{condition}` {fate}\n");
    }
    Ok(text)
}

pub(super) fn exhibits(
    models: &[Model],
    counterexample: Option<&Counterexample>,
) -> Result<Vec<Exhibit>> {
    Ok(match counterexample.filter(|it| !matches!(it.cause, Cause::Params { .. })) {
        Some(found) => {
            let Counterexample { params, steps, start_picks: picks, cycle, .. } = found.clone();
            vec![Exhibit::Trace {
                title: "Counterexample".into(),
                models: instances(found.among(models).iter(), found)?,
                params,
                picks,
                steps,
                cycle,
            }]
        }
        None => models.iter().cloned().map(Exhibit::Model).collect(),
    })
}

/// The verdict with what stands behind it.
fn conclude(
    models: &[&Model],
    claim: &str,
    verdict: Verdict,
    (counterexample, evidence): (&Option<Counterexample>, &Evidence),
) -> Result<String> {
    if let Some(counterexample) = counterexample {
        return show(
            &instances(models.iter().copied(), counterexample)?.iter().collect::<Vec<_>>(),
            counterexample,
        );
    } else if verdict == Verdict::Holds {
        let free = models
            .iter()
            .flat_map(|model| model.in_general().params())
            .any(|param| param.fixed.is_none());
        let scope = if free { ", for all allowed params" } else { "" };
        let methods = Some(evidence.methods.join(" and ")).filter(|it| !it.is_empty());
        let methods = methods.as_deref().unwrap_or("simplification");
        return Ok(headline(verdict, format!("{claim}{scope}\n  proved by {methods}")));
    }
    let mut text = headline(verdict, format!("it could not be decided whether {claim}"));
    text += &match evidence.depth {
        0 if models.iter().any(|model| model.general.is_some()) => {
            "  no violation was found\n".into()
        }
        0 => "  no violation was found, and no length of run is ruled out\n".into(),
        depth => format!("  no run of up to {} shows a violation\n", counted(depth, "step")),
    };
    if evidence.engine == Engine::Explicit {
        text += "  --engine explicit proves nothing about time or unbounded data\n";
    }
    if models.len() > 1 && models.iter().any(|model| model.has_choices()) {
        text += "  a proof has to guess each choice of the specification when it is made; one that is written\n  where it first shows is easier\n";
    }
    let remedy = if models.len() == 1 { "an invariant" } else { "a --lemma" };
    text.extend(evidence.obstacle.iter().map(|obstacle| describe_obstacle(obstacle, remedy)));
    if models.iter().any(|model| model.general.is_some()) {
        text += "  no proof for every size was found; --set tries one size\n";
    }
    Ok(text)
}

/// The models at the size of a counterexample.
fn instances<'m>(
    models: impl Iterator<Item = &'m Model>,
    found: &Counterexample,
) -> Result<Vec<Model>> {
    let is_run = !matches!(found.cause, Cause::Params { .. });
    let sized = |model: &Model| match is_run && model.is_resized_by(&found.params) {
        true => with_deep_stack(|| model.at_size(&found.params)),
        false => Ok(model.clone()),
    };
    models.map(sized).collect()
}

fn describe_obstacle(
    Obstacle { facts, step, timed_out, proved_with }: &Obstacle,
    remedy: &str,
) -> String {
    let mut text = String::new();
    if !timed_out.is_empty() {
        text += &format!("  a query timed out in: {}\n", listed(timed_out));
    } else if step.is_some() {
        text += "  no query timed out; the provers gave up\n";
    }
    let flags = |all: &Params| {
        Vec::from_iter(all.iter().map(|(name, value)| format!("--set {name}={value}"))).join(" ")
    };
    match &proved_with[..] {
        [] => {}
        [only] => text += &format!("  it is proved with {}\n", flags(only)),
        several => {
            let sizes = several.iter().map(|size| listed(size.values()).replace(", ", "/"));
            let names = listed(several[0].keys()).replace(", ", "/");
            text += &format!("  it is proved with --set for {names} = {}\n", listed(sizes));
        }
    }
    if !facts.is_empty() {
        text += "\nProved of each run, up to its first violation:\n";
        text.extend(facts.iter().take(MOST_FACTS).map(|fact| format!("  {fact}\n")));
        text.extend(
            (facts.len() > MOST_FACTS).then(|| "  ... and more, which --json lists\n".to_owned()),
        );
    }
    if let Some(UnprovedStep { from, stimulus, violation }) = step {
        let values = from.iter().take(MOST_VALUES).map(|(name, value)| format!("{name} = {value}"));
        let values = values.chain((from.len() > MOST_VALUES).then(|| "...".into()));
        text += &format!(
            "\nInduction fails here:\n  from  {}\n  step  {stimulus}, which {violation}\n",
            listed(values)
        );
        text += &format!("  If no run gets there, {remedy} can say why.\n");
    }
    text
}

fn show(models: &[&Model], counterexample: &Counterexample) -> Result<String> {
    let inputs = counted(counterexample.inputs(), "input");
    let Counterexample {
        steps,
        start_outputs,
        start_picks,
        params,
        shortest,
        cause,
        cycle,
        waiting,
        ..
    } = counterexample;
    let when = match (steps.is_empty(), shortest) {
        (true, _) => "at the start".into(),
        _ if steps.iter().all(|step| step.stimulus.time().is_some()) => {
            "after waiting alone".into()
        }
        _ if !steps.iter().any(Step::is_input) => "without any input".into(),
        (_, true) => format!("after {inputs}, and no fewer"),
        _ => format!("after {inputs}; fewer may do"),
    };
    let (title, ending) = match cause {
        Cause::Fault { model, file, line, message, kind, .. } => {
            let title = match kind {
                FaultKind::Deadlock => format!("{model} deadlocks {when}"),
                FaultKind::Response if cycle.is_some() => format!("{model} can fail to respond"),
                FaultKind::Response => format!("{model} can respond too late"),
                _ => format!("{model} is at fault {when}"),
            };
            (title, format!("  {file}:{line}: {message}\n{}", describe_waiting(waiting)))
        }
        Cause::Difference { other } => {
            let (first, second) = (&models[0].name, &models[1].name);
            let own = steps.last().map_or(start_outputs, |step| &step.outputs).as_deref();
            let mut answers = Table::default();
            answers.row([format!("{first}:"), models[0].describe_outputs(own)]);
            answers.row([format!("{second}:"), models[1].describe_outputs(other.as_deref())]);
            (format!("{first} and {second} differ {when}"), answers.to_string())
        }
        Cause::NotAllowed { model, allowed } => {
            let other = &models[usize::from(counterexample.side == Some(0))].name;
            let own = steps.last().map_or(start_outputs, |step| &step.outputs).as_deref();
            let mut answers = Table::default();
            answers
                .row([format!("{model}:"), counterexample.among(models)[0].describe_outputs(own)]);
            for (at, answer) in allowed.iter().enumerate() {
                answers.row([
                    if at == 0 { format!("{other} allows:") } else { "or:".into() },
                    answer.clone(),
                ]);
            }
            (format!("{other} does not allow what {model} does {when}"), answers.to_string())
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
    let table = match counterexample.among(models) {
        [model] if model.is_network() => {
            sequence::table(&sequence(model, params, start_picks, steps, *cycle)?)
        }
        models => trace_table(models, params, start_picks, steps, *cycle)?,
    };
    if !steps.is_empty() || models[0].is_network() && !table.rows.is_empty() {
        text += &format!("\n{table}\n");
    }
    Ok(text + &ending)
}

fn describe_waiting(waiting: &[Waiting]) -> String {
    let row = |at: usize| {
        let Waiting { machine, state, line, awaits, defers } = &waiting[at];
        let defers = if defers.is_empty() {
            String::new()
        } else {
            format!("; defers {}", first_few(defers))
        };
        let awaits = if awaits.is_empty() {
            "has no way out".into()
        } else {
            format!("waits for {}", first_few(awaits))
        };
        vec![
            format!("  {machine}"),
            format!("in {state}"),
            format!("line {line}"),
            awaits + &defers,
        ]
    };
    Table::default().shortened(waiting.len(), row).to_string()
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
    let reasons = answer
        .properties
        .iter()
        .filter_map(|it| Some(format!("note: {}: {}\n", it.name, it.reason.as_ref()?)));
    if table.rows.is_empty() {
        String::new()
    } else {
        format!("\n{table}{}", String::from_iter(reasons))
    }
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
