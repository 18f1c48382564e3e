//! The section that steps through a trace on the diagrams.

use std::collections::BTreeMap;

use distinguo_solvers::Number;
use indexmap::IndexSet;
use serde_json::json;

use super::frames::{Frame, Frames};
use super::section::{LONGEST_CELL, MOST_ROWS, Row, Section, clipped, label, picture, steps_shown};
use crate::draw::{Diagram, Focus};
use crate::error::Result;
use crate::ids::Id;
use crate::interpreter::Interpreter;
use crate::model::{ComponentId, Model, TransitionId};
use crate::report::sequence::sequence;
use crate::step::{Params, Step, Stimulus, describe_params};

/// Of a network, the diagrams of so many parts are shown: those that act last.
const MOST_PARTS: usize = 6;

pub(super) fn section(
    title: &str,
    models: &[Model],
    params: &Params,
    picks: &[Number],
    steps: &[Step],
    cycle: Option<usize>,
) -> Result<Section> {
    let (skipped, shown) = steps.split_at(steps.len().saturating_sub(MOST_ROWS));
    let mut section = Section { title: title.into(), ..Section::default() };
    section
        .notes
        .extend((!params.is_empty()).then(|| format!("With {}.", describe_params(params))));
    section.notes.extend(steps_shown(skipped.len(), shown.len(), steps.len()));

    section.notes.extend(cycle.map(|first| match steps.len() - first {
        0 => "After the last step nothing more happens.".into(),
        1 => "The last step repeats for ever.".into(),
        _ => format!("Steps {} to {} repeat for ever.", first + 1, steps.len()),
    }));
    if let Some(model) = models.iter().find(|model| model.is_network()) {
        let sequence = sequence(model, params, picks, steps, cycle)?;
        section.sequence = Some(sequence.svg(sequence.rows.len().saturating_sub(MOST_ROWS))?);
    }

    let (mut films, mut sides) = (Vec::new(), Vec::new());
    for model in models {
        let interpreter = Interpreter::new(model, params)?;
        let mut replay = Frames::new(&interpreter, picks);
        skipped.iter().for_each(|step| replay.skip(step));
        let mut frames = vec![replay.start()];
        frames.extend(shown.iter().map(|step| replay.step(step)));
        let mut acting = IndexSet::<usize>::from_iter(
            frames.iter().rev().flat_map(|it| &it.fired).map(|it| it.0),
        );
        acting.truncate(MOST_PARTS);
        let diagrams = Diagram::of_model(model, |of| {
            model.original(of) == of && acting.is_empty()
                || !model.is_network()
                || acting.contains(&of.index())
        });
        section.pictures.push(picture(model, &diagrams, |component| focus(&frames, component))?);
        let labels = labels(model, &diagrams, &frames);
        sides.push(json!({
            "name": model.name, "variables": replay.names(), "labels": labels, "frames": frames,
        }));
        films.push(frames);
    }

    let timed = steps.iter().any(|step| step.stimulus.time().is_some());
    let times = times(steps).split_off(skipped.len());
    let columns = ["step"].into_iter().chain(timed.then_some("time")).chain(["input"]);
    let names = models.iter().map(|model| model.name.as_str());
    section.head = columns.chain(names).map(String::from).collect();
    for (at, time) in times.iter().enumerate() {
        let step = at.checked_sub(1).map(|index| &shown[index]);
        let frames: Vec<&Frame> = films.iter().map(|frames| &frames[at]).collect();
        section.rows.push(row(models, skipped.len() + at, timed.then_some(time), step, &frames));
    }
    let inputs = shown.iter().map(|step| {
        step.stimulus.time().is_none().then(|| models[0].describe_stimulus(&step.stimulus))
    });
    let inputs: Vec<_> = inputs.map(|input| input.map(|it| clipped(it, LONGEST_CELL))).collect();
    let times: Option<Vec<f64>> = timed.then(|| times.iter().map(Number::to_f64).collect());
    let data = json!({ "first": skipped.len(), "inputs": inputs, "times": times, "sides": sides });
    Ok(Section { trace: Some(data.to_string()), ..section })
}

/// The time at the start and after each step.
fn times(steps: &[Step]) -> Vec<Number> {
    let mut times = vec![Number::ZERO];
    for (index, step) in steps.iter().enumerate() {
        times.push(match &step.stimulus {
            Stimulus::Wait(time) => &times[index] + time,
            _ => times[index].clone(),
        });
    }
    times
}

/// The end of a trace matters most, so it comes first.
fn focus(frames: &[Frame], component: ComponentId) -> Focus {
    let fired = frames.iter().rev().flat_map(|frame| frame.fired.iter().rev());
    Focus {
        nodes: frames
            .iter()
            .rev()
            .flat_map(|frame| &frame.states)
            .filter(|it| it.0 == component.index())
            .map(|it| it.1)
            .collect(),
        edges: fired.filter(|(of, _)| *of == component.index()).map(|(_, id)| *id).collect(),
        size: None,
    }
}

/// The line and text of each transition that fires, by `component,transition`.
fn labels(model: &Model, diagrams: &[Diagram], frames: &[Frame]) -> BTreeMap<String, String> {
    let labelled = |&(component, id): &(usize, usize)| {
        let machine = model.components[ComponentId::new(component)].written();
        let line = machine.source.line(machine.transitions[TransitionId::new(id)].span);
        let label = label(diagrams, ComponentId::new(component), TransitionId::new(id));
        let text = format!("line {line}: {}", if label.is_empty() { &machine.name } else { label });
        (format!("{component},{id}"), clipped(text, LONGEST_CELL))
    };
    frames.iter().flat_map(|frame| &frame.fired).map(labelled).collect()
}

fn row(
    models: &[Model],
    number: usize,
    time: Option<&Number>,
    step: Option<&Step>,
    frames: &[&Frame],
) -> Row {
    let mut cells = vec![number.to_string()];
    cells.extend(time.map(Number::to_string));
    cells.push(step.map_or("(start)".into(), |step| models[0].describe_stimulus(&step.stimulus)));
    let speaks = step.is_some() || frames.iter().any(|frame| frame.outputs != Some(Vec::new()));
    let outputs = |(frame, model): (&&Frame, &Model)| {
        speaks.then(|| model.describe_outputs(frame.outputs.as_deref()))
    };
    cells.extend(frames.iter().zip(models).map(outputs).map(Option::unwrap_or_default));
    let wrong = |frame: &&Frame| frame.halt.is_some() || frame.outputs != frames[0].outputs;
    Row::new(cells, frames.iter().any(wrong))
}
