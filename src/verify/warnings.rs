//! What `check` warns of: things that are no faults, but are seldom meant.

use std::collections::BTreeSet;

use super::plain::Plain;
use super::{Ending, replay};
use crate::encode::{Question, Run};
use crate::error::{Error, Result};
use crate::formats::graphwalker::Origin;
use crate::interpreter::{Halt, Interpreter};
use crate::model::{ComponentId, Model, StateId, Trigger};
use crate::source::Span;
use crate::step::{Params, Step, Stimulus};

/// Warnings of one kind beyond this many are counted, but not listed.
pub(super) const MOST_LISTED: usize = 100;

/// The kinds of warning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WarningKind {
    /// An input, a message between components or a timeout can find no transition enabled.
    Unspecified,
    /// It is proved that a transition never fires.
    Dead,
    /// Two transitions can both be enabled, in a format where the first one wins.
    Overlap,
}

/// Something that is no fault, but is seldom meant.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Warning {
    /// The kind of warning.
    pub kind: WarningKind,
    /// What was found.
    pub message: String,
    /// The machine's file.
    pub file: String,
    /// The line of the state or transition.
    pub line: usize,
    /// Steps that show it. A dead transition has a proof instead.
    pub example: Vec<Step>,
    /// The value of each param in the example.
    pub params: Params,
}

/// What a warning would be about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Concern {
    Unspecified(ComponentId, StateId, Option<Trigger>),
    /// All copies of the transition written here.
    Dead(ComponentId, Span),
    /// By its position in the machine's `settled_overlaps`.
    Overlap(ComponentId, usize),
}

impl Concern {
    pub fn kind(self) -> WarningKind {
        match self {
            Self::Unspecified(..) => WarningKind::Unspecified,
            Self::Dead(..) => WarningKind::Dead,
            Self::Overlap(..) => WarningKind::Overlap,
        }
    }

    /// One for each transition, except those that may lack only a start.
    pub fn all_transitions(model: &Model, origin: Option<&Origin>) -> BTreeSet<Self> {
        let mut all = BTreeSet::new();
        for (id, machine) in model.components.entries() {
            all.extend(machine.transitions.iter().map(|it| Self::Dead(id, it.span)));
        }
        for id in origin.into_iter().flat_map(Origin::beyond_missing_starts) {
            all.remove(&Self::Dead(ComponentId::default(), model.first().transitions[id].span));
        }
        all
    }

    /// The warning, once the interpreter has confirmed its example.
    pub fn warning(self, model: &Model, example: Option<&Run>) -> Result<Warning> {
        let (Self::Unspecified(component, ..)
        | Self::Dead(component, _)
        | Self::Overlap(component, _)) = self;
        let machine = &model.components[component];
        let (steps, ending) =
            example.map(|run| replay(&Question::about(model), run)).transpose()?.unzip();
        let place = |state: StateId| match model.components.len() {
            1 => format!("state {}", machine.states[state].name),
            _ => format!("state {} of {}", machine.states[state].name, machine.name),
        };
        let (confirmed, span, message) = match self {
            Self::Unspecified(_, state, trigger) => {
                let halt = Halt::Unspecified { component, state, trigger };
                let message = match trigger.map(|trigger| machine.trigger_name(trigger)) {
                    Some(name) => format!("`{name}` can be unspecified in {}", place(state)),
                    None => format!(
                        "{} can get a message that it does not declare, or with other types",
                        place(state)
                    ),
                };
                (
                    matches!(ending, Some(Ending::Unspecified(found)) if found == halt),
                    machine.states[state].span,
                    message,
                )
            }
            Self::Dead(_, span) => (true, span, "this transition never fires".into()),
            Self::Overlap(_, index) => {
                let probe = &machine.settled_overlaps[index];
                let name = machine.trigger_name(probe.trigger);
                let message = format!(
                    "in {}, an earlier transition on `{name}` can be enabled too, and wins",
                    place(probe.state)
                );
                (
                    example.map_or(Ok(false), |run| shows_overlap(model, run, index))?,
                    probe.span,
                    message,
                )
            }
        };
        if !confirmed {
            return Err(Error::Internal(format!(
                "the interpreter does not confirm that {message}"
            )));
        }
        Ok(Warning {
            kind: self.kind(),
            message,
            file: machine.source.file(span).into(),
            line: machine.source.line(span),
            example: steps.unwrap_or_default(),
            params: example.map(|run| run.params.clone()).unwrap_or_default(),
        })
    }
}

/// Only formats that hold a single machine settle overlaps.
fn shows_overlap(model: &Model, run: &Run, index: usize) -> Result<bool> {
    let (mut before, probe) = (run.clone(), &model.first().settled_overlaps[index]);
    let (last, component) = (before.stimuli.pop(), ComponentId::default());
    let (_, Ending::Open(now)) = replay(&Question::about(model), &before)? else {
        return Ok(false);
    };
    let (Trigger::Input(input), Some(Stimulus::Input(message))) = (probe.trigger, last) else {
        return Ok(false);
    };
    let Some(cells) = model.first().inputs[input].accept(&message) else { return Ok(false) };
    let value = Interpreter::new(model, &run.params)?.evaluate(
        &now[0],
        component,
        &probe.condition,
        &cells,
    );
    Ok(now[0][component].state == probe.state && value.is_some_and(|value| !value.is_zero()))
}

/// The concerns that apply to a plain machine. Those that will be listed come with their example.
pub(super) fn of_plain(model: &Model, plain: &Plain) -> Vec<(Concern, Option<Run>)> {
    let (machine, component, tree) = (plain.machine, ComponentId::default(), plain.tree());
    let origin = Origin::of(model);
    let (mut found, mut dead) = (Vec::new(), Concern::all_transitions(model, origin.as_ref()));
    for (position, state) in (0..).map_while(|position| Some((position, tree.node(position)?))) {
        for (input, signature) in machine.inputs.entries() {
            match plain.transition(state, input) {
                Some(id) => {
                    _ = dead.remove(&Concern::Dead(component, machine.transitions[id].span))
                }
                None if origin.is_some() => {}
                None => {
                    let example =
                        (found.len() < MOST_LISTED).then(|| tree.run(position, &signature.name));
                    found.push((
                        Concern::Unspecified(component, state, Some(Trigger::Input(input))),
                        example,
                    ));
                }
            }
        }
    }
    found.into_iter().chain(dead.into_iter().map(|concern| (concern, None))).collect()
}
