//! What `check` warns of: things that are no faults, but are seldom meant.

use std::collections::BTreeSet;

use distinguo_solvers::Budget;
use schemars::JsonSchema;
use serde::Serialize;

use super::plain::{self, Plain};
use crate::error::{Error, Result};
use crate::formats::graphwalker::Origin;
use crate::interpreter::{Halt, Interpreter};
use crate::model::{ComponentId, Model, StateId, Stmt, StmtKind, TransitionId, Trigger};
use crate::query::{Ending, Question, Run, Trace};
use crate::source::Span;
use crate::step::{Params, Step, Stimulus};

/// Warnings of one kind beyond this many are counted, but not listed.
pub(super) const MOST_LISTED: usize = 100;

/// The kinds of warning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WarningKind {
    /// An input, a message between components or a timeout can find no transition enabled.
    Unspecified,
    /// It is proved that a transition never fires.
    Dead,
    /// Two transitions can both be enabled, in a format where the first one wins.
    Overlap,
    /// A file in another format has several answers to one input, which are read as a choice.
    Choice,
}

/// Something that is no fault, but is seldom meant.
#[derive(Clone, Debug, Serialize, JsonSchema)]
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
    /// The transition that has the choice, or the first of those that do.
    Choice(ComponentId, TransitionId),
}

impl Concern {
    pub fn kind(self) -> WarningKind {
        match self {
            Self::Unspecified(..) => WarningKind::Unspecified,
            Self::Dead(..) => WarningKind::Dead,
            Self::Overlap(..) => WarningKind::Overlap,
            Self::Choice(..) => WarningKind::Choice,
        }
    }

    /// One for each transition, except those that may lack only a start.
    pub fn all_transitions(model: &Model) -> BTreeSet<Self> {
        let mut all = BTreeSet::new();
        for (id, machine) in model.components.entries() {
            all.extend(machine.transitions.iter().map(|it| Self::Dead(id, it.span)));
        }
        for id in Origin::of(model).iter().flat_map(|origin| origin.beyond_missing_starts()) {
            all.remove(&Self::Dead(ComponentId::default(), model.first().transitions[id].span));
        }
        all
    }

    /// In the language a choice is written out, but in another format it may be a slip.
    pub fn all_choices(model: &Model) -> Vec<Self> {
        let (machine, mut seen) = (model.first(), BTreeSet::new());
        let chooses = |statement: &Stmt| matches!(statement.kind, StmtKind::Choose(_));
        let own = machine.transitions.entries().filter(|(_, it)| {
            model.reading.is_none() && (it.may || it.body.statements.iter().any(chooses))
        });
        own.filter(|(_, it)| seen.insert((it.source, it.trigger)))
            .map(|(id, _)| Self::Choice(ComponentId::default(), id))
            .collect()
    }

    /// The warning, once the interpreter has confirmed its example.
    pub fn warning(self, model: &Model, example: Option<&Trace>) -> Result<Warning> {
        let (Self::Unspecified(component, ..)
        | Self::Dead(component, _)
        | Self::Overlap(component, _)
        | Self::Choice(component, _)) = self;
        let machine = &model.components[component];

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
                    example.is_some_and(
                        |it| matches!(&it.ending, Ending::Unspecified(found) if *found == halt),
                    ),
                    machine.states[state].span,
                    message,
                )
            }
            Self::Choice(_, id) => {
                let transition = &machine.transitions[id];
                let (name, place) =
                    (machine.trigger_name(transition.trigger), place(transition.source));
                let what = if transition.may {
                    "has several answers, which are"
                } else {
                    "gives a fresh value, which is"
                };
                (true, transition.span, format!("in {place}, `{name}` {what} read as a choice"))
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
                    example.map_or(Ok(false), |it| shows_overlap(model, &it.run, index))?,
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
            example: example.map(|it| it.steps.clone()).unwrap_or_default(),
            params: example.map(|it| it.run.params.clone()).unwrap_or_default(),
        })
    }
}

/// Only formats that hold a single machine settle overlaps.
fn shows_overlap(model: &Model, run: &Run, index: usize) -> Result<bool> {
    let (mut before, probe) = (run.clone(), &model.first().settled_overlaps[index]);
    let (last, component) = (before.stimuli.pop(), ComponentId::default());
    let Ending::Open(now) = Trace::new(&Question::about(model), before)?.ending else {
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
pub(super) fn of_plain(
    model: &Model,
    plain: &Plain,
    budget: &Budget,
) -> Result<Vec<(Concern, Option<Trace>)>> {
    let (machine, component, tree) = (plain.machine, ComponentId::default(), plain.tree());
    let (mut found, mut dead) = (Vec::new(), Concern::all_transitions(model));
    let is_graph = Origin::of(model).is_some();
    budget.count_states(tree.len());
    for (at, state) in tree.nodes().enumerate() {
        for input in machine.inputs.ids() {
            let trigger = Trigger::Input(input);
            match machine.levels(*state, trigger).into_iter().flatten().next() {
                Some(id) => {
                    _ = dead.remove(&Concern::Dead(component, machine.transitions[id].span))
                }
                None if is_graph => {}
                None => {
                    let names =
                        || tree.path(at, [input]).into_iter().map(|it| &*machine.inputs[it].name);
                    let example = (found.len() < MOST_LISTED)
                        .then(|| Trace::new(&Question::about(model), plain::run(names())));
                    found.push((
                        Concern::Unspecified(component, *state, Some(trigger)),
                        example.transpose()?,
                    ));
                }
            }
        }
    }
    Ok(found.into_iter().chain(dead.into_iter().map(|concern| (concern, None))).collect())
}
