//! What `check` warns of: things that are no faults, but are seldom meant.

use std::collections::BTreeSet;
use std::time::Duration;

use distinguo_solvers::Budget;
use schemars::JsonSchema;
use serde::Serialize;

use super::deadlock;
use super::plain::{self, Plain};
use super::structure::{Flaw, flaws};
use crate::error::{Error, Result};
use crate::explore::Replay;
use crate::formats::graphwalker::Origin;
use crate::interpreter::Fault;
use crate::interpreter::{Halt, Interpreter};
use crate::model::Milestone;
use crate::model::OutputId;
use crate::model::wiring::Onward;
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
    /// Two transitions can both be enabled, in a format that settles this by a rule.
    Overlap,
    /// A file in another format has several answers to one input, which are read as a choice.
    Choice,
    /// Nothing more can happen, in a model in which that is no fault.
    Deadlock,
    /// No final state can be reached from a state.
    Trap,
    /// It is proved that the premise of a `response` never holds.
    Vacuous,
    /// A part's output has no wire.
    Unwired,
    /// No run enters a state of a diagram.
    Unreachable,
    /// No arrow leaves a state of a diagram, though it is not final.
    DeadEnd,
    /// The reader of a file had to assume something.
    Assumed,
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
    Deadlock,
    State(Flaw, ComponentId, StateId),
    /// A transition of a statechart loses to another.
    Conflict(ComponentId, Milestone),
    /// Whether it is about a conflict, and its position among the remarks.
    Remark(bool, usize),
    Vacuous(ComponentId, Span),
    Unwired(ComponentId, OutputId),
}

impl Concern {
    pub fn kind(self) -> WarningKind {
        match self {
            Self::Unspecified(..) => WarningKind::Unspecified,
            Self::Dead(..) => WarningKind::Dead,
            Self::Overlap(..) | Self::Conflict(..) | Self::Remark(true, _) => WarningKind::Overlap,
            Self::Remark(false, _) => WarningKind::Assumed,
            Self::Choice(..) => WarningKind::Choice,
            Self::Deadlock => WarningKind::Deadlock,
            Self::State(Flaw::Trap, ..) => WarningKind::Trap,
            Self::State(Flaw::DeadEnd, ..) => WarningKind::DeadEnd,
            Self::State(Flaw::Unreachable, ..) => WarningKind::Unreachable,
            Self::Vacuous(..) => WarningKind::Vacuous,
            Self::Unwired(..) => WarningKind::Unwired,
        }
    }

    /// One for each transition, except those that may lack only a start.
    pub fn all_transitions(model: &Model) -> BTreeSet<Self> {
        let mut all = BTreeSet::new();
        for (id, machine) in model.machines().map(|it| (model.original(it.0), it.1)) {
            all.extend(machine.written().transitions.iter().map(|it| Self::Dead(id, it.span)));
        }
        for id in Origin::of(model).iter().flat_map(|origin| origin.beyond_missing_starts()) {
            all.remove(&Self::Dead(ComponentId::default(), model.first().transitions[id].span));
        }
        all
    }

    /// Those that the text of the model shows, given the transitions that are `found` to be dead.
    pub fn all_apparent(model: &Model, found: &BTreeSet<Self>) -> Vec<Self> {
        let (mut all, mut seen) = (Self::all_choices(model), BTreeSet::new());
        for (of, machine) in model.components.entries() {
            if let Onward::Wires(wires) = &machine.placement.onward {
                let loose = wires
                    .ids()
                    .filter(|it| wires[*it].is_empty() && seen.insert((machine.family(), *it)));
                all.extend(loose.map(|output| Self::Unwired(of, output)));
            }
            // Test code may start where no walk of the file does.
            let is_whole =
                machine.origin.as_ref().is_none_or(|it| it.beyond_missing_starts().is_empty());
            let has_ends =
                machine.has_final_state() || machine.is_diagram || machine.chart.is_some();
            if machine.is_written() && has_ends && is_whole && model.original(of) == of {
                let flaws = flaws(machine, |span| found.contains(&Self::Dead(of, span)));
                all.extend(flaws.into_iter().map(|(flaw, state)| Self::State(flaw, of, state)));
            }
        }
        all.extend(
            model
                .first()
                .remarks
                .iter()
                .enumerate()
                .map(|(at, it)| Self::Remark(it.is_conflict, at)),
        );
        all
    }

    /// In the language a choice is written out, but in another format it may be a slip.
    fn all_choices(model: &Model) -> Vec<Self> {
        let (machine, mut seen) = (model.first().written(), BTreeSet::new());
        let chooses = |statement: &Stmt| matches!(statement.kind, StmtKind::Choose(_));
        let own = machine.transitions.entries().filter(|(_, it)| {
            model.reading.is_none() && (it.may || it.body.statements.iter().any(chooses))
        });
        own.filter(|(id, it)| {
            seen.insert((it.source, it.trigger, model.first().caption(*id).map(|it| &it.event)))
        })
        .map(|(id, _)| Self::Choice(ComponentId::default(), id))
        .collect()
    }

    /// The warning, once the interpreter has confirmed its example. What looked like a deadlock may be none.
    pub fn warning(self, model: &Model, example: Option<&Trace>) -> Result<Option<Warning>> {
        let stuck = example
            .filter(|_| self == Self::Deadlock)
            .map(|it| deadlock::fault(model, it, &Budget::new(Duration::ZERO)));
        let stuck = stuck.transpose()?.flatten();
        let component = match (self, example.map(|it| &it.ending)) {
            // The example may show it of any copy.
            (
                Self::Unspecified(..),
                Some(Ending::Unspecified(Halt::Unspecified { component, .. })),
            ) => *component,
            (
                Self::Unspecified(of, ..)
                | Self::Dead(of, _)
                | Self::Overlap(of, _)
                | Self::Choice(of, _),
                _,
            ) => of,
            (Self::Remark(..), _) => ComponentId::default(),
            (
                Self::State(_, of, _)
                | Self::Conflict(of, _)
                | Self::Vacuous(of, _)
                | Self::Unwired(of, _),
                _,
            ) => of,
            (Self::Deadlock, _) => stuck.as_ref().map(|it| it.component).unwrap_or_default(),
        };
        let (whole, machine) =
            (&model.components[component], model.components[component].written());
        let place = |state: StateId| match model.components.len() {
            1 => format!("state {}", machine.states[state].name),
            _ => format!("state {} of {}", machine.states[state].name, machine.name),
        };
        let (confirmed, span, message) = match self {
            Self::Deadlock => {
                let (Some(Fault { span, .. }), Some(Ending::Open(ends))) =
                    (stuck, example.map(|it| &it.ending))
                else {
                    return Ok(None);
                };
                (
                    true,
                    span,
                    format!(
                        "nothing more can happen in {}",
                        place(
                            whole.innermost(ends[0][component].state, &ends[0][component].cells)[0]
                        )
                    ),
                )
            }
            Self::State(flaw, _, state) => {
                let message = match flaw {
                    Flaw::Unreachable => format!("{} is never reached", place(state)),
                    Flaw::DeadEnd => format!(
                        "{} is a dead end: it is not final, and no arrow leaves it",
                        place(state)
                    ),
                    Flaw::Trap => format!("no final state can be reached from {}", place(state)),
                };
                (true, machine.states[state].span, message)
            }
            Self::Remark(_, at) => {
                (true, machine.remarks[at].span, machine.remarks[at].text.clone())
            }
            Self::Conflict(_, milestone @ (Milestone::Shadows(id) | Milestone::Preempts(id))) => {
                let rival = if milestone == Milestone::Shadows(id) {
                    "an earlier one"
                } else {
                    "one in another region"
                };
                let message =
                    format!("this transition can be enabled together with {rival}, which wins");
                (
                    example.map_or(Ok(false), |it| passes(model, it, milestone))?,
                    machine.transitions[id].span,
                    message,
                )
            }
            Self::Conflict(..) => return Ok(None),
            Self::Vacuous(_, span) => {
                (true, span, "the premise of this response never holds".into())
            }
            Self::Unwired(_, output) => {
                let output = &machine.outputs[output];
                (
                    true,
                    output.span,
                    format!("`{}` of {} has no wire, so it is dropped", output.name, machine.name),
                )
            }
            Self::Unspecified(_, state, trigger) => {
                let halt = Halt::Unspecified { component, state, trigger };
                let message = match trigger.map(|trigger| whole.trigger_name(trigger)) {
                    Some(name) if machine.is_system() => {
                        format!("`{name}` can match no wire of {}", machine.name)
                    }
                    Some(name) if whole.nested().is_some() => {
                        format!("`{name}` can be unspecified in {}", machine.name)
                    }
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
                let name = whole.caption(id).map_or_else(
                    || machine.trigger_name(transition.trigger),
                    |it| it.event.clone(),
                );
                let (name, place) = (
                    if name.is_empty() {
                        machine.states[transition.source].name.clone()
                    } else {
                        name
                    },
                    place(transition.source),
                );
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
        Ok(Some(Warning {
            kind: self.kind(),
            message,
            file: machine.source.file(span).into(),
            line: machine.source.line(span),
            example: example.map(|it| it.steps.clone()).unwrap_or_default(),
            params: example.map(|it| it.run.params.clone()).unwrap_or_default(),
        }))
    }
}

fn passes(model: &Model, trace: &Trace, milestone: Milestone) -> Result<bool> {
    let interpreter = Interpreter::new(model, &trace.run.params)?;
    let (mut replay, start) =
        Replay::choosing(&interpreter, trace.run.scripts.first().cloned().unwrap_or_default());
    let mut reactions =
        [start].into_iter().chain(trace.steps.iter().map(|step| replay.repeat(step)));
    Ok(reactions.any(|it| it.noted.iter().any(|it| it.1 == milestone)))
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
    let is_graph = machine.is_diagram;
    budget.count_states(tree.len());
    let is_stuck = |state: &StateId| {
        machine.inputs.ids().all(|it| {
            machine.levels(*state, Trigger::Input(it)).into_iter().flatten().next().is_none()
        })
    };
    let stuck = tree.nodes().position(is_stuck).filter(|_| !is_graph).map(|at| {
        let names = tree.path(at, []).into_iter().map(|it| &*machine.inputs[it].name);
        Trace::new(&Question::about(model), plain::run(names))
            .map(|it| (Concern::Deadlock, Some(it)))
    });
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
    Ok(found
        .into_iter()
        .chain(dead.into_iter().map(|concern| (concern, None)))
        .chain(stuck.transpose()?)
        .collect())
}
