//! Replaying a witness in the interpreter.

use std::collections::BTreeMap;

use distinguo_solvers::{Budget, Number};
use schemars::JsonSchema;
use serde::Serialize;

use crate::encode::{Question, Relation, Run};
use crate::error::{Error, Result};
use crate::explore::Replay;
use crate::interpreter::{Choices, Configuration, Fault, FaultKind, Halt, Interpreter, Reaction};
use crate::model::Model;
use crate::step::{Choice, Message, Params, Step, Stimulus, is_silent};
use crate::track::Rules;

/// Steps that lead to a violation. The interpreter has replayed them.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Counterexample {
    /// The steps, with the first model's outputs. There are none if the start goes wrong. If a model
    /// has choices, they are a run of the one that [`Counterexample::cause`] blames.
    #[serde(rename = "trace")]
    pub steps: Vec<Step>,
    /// What the first model emits at the start; `None` if it leaves that unspecified.
    #[serde(skip_serializing_if = "is_silent")]
    pub start_outputs: Option<Vec<Message>>,
    /// Where outputs hold maps, as in the header of a suite.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) maps: BTreeMap<String, Vec<String>>,
    /// A model has choices, so other answers to these steps may be right too.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_choices: bool,
    /// What a model with choices chose at the start.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub start_choices: Vec<Choice>,
    #[serde(skip)]
    pub(crate) start_picks: Vec<Number>,
    /// Where models with choices are compared, the position of the one whose run this is.
    #[serde(skip)]
    pub(crate) side: Option<usize>,
    /// The value of each param.
    pub params: Params,
    /// It is proved that no counterexample has fewer inputs.
    pub shortest: bool,
    /// For a broken `response`: the position from which the steps repeat for ever. It is their number
    /// if nothing more happens.
    #[serde(rename = "loop", skip_serializing_if = "Option::is_none")]
    pub cycle: Option<usize>,
    /// For a deadlock: each machine that is not in a final state.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waiting: Vec<Waiting>,
    /// What goes wrong in the last step.
    #[serde(flatten)]
    pub cause: Cause,
}

/// A machine in a deadlock.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Waiting {
    /// The name of the machine, or of the part.
    pub machine: String,
    /// The state that it is in.
    pub state: String,
    /// The line of that state.
    pub line: usize,
    /// What would let it go on, in words.
    pub awaits: Vec<String>,
    /// The messages that it leaves in their channels, in words.
    pub defers: Vec<String>,
}

/// What goes wrong at the end of a counterexample.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub enum Cause {
    /// A model is at fault.
    #[serde(rename = "fault")]
    #[non_exhaustive]
    Fault {
        /// The name of the model.
        model: String,
        /// The name of the machine, which differs from the model's in a system.
        machine: String,
        /// The kind of fault.
        kind: FaultKind,
        /// The machine's file.
        file: String,
        /// The line of the invariant, statement, expression or transition at fault.
        line: usize,
        /// What happened, with the values involved.
        message: String,
    },
    /// The second model answers otherwise.
    #[serde(rename = "other_outputs", serialize_with = "Option::serialize")]
    #[schemars(with = "Option<Vec<Message>>")]
    #[non_exhaustive]
    Difference {
        /// The second model's outputs; `None` if it leaves the step unspecified.
        other: Option<Vec<Message>>,
    },
    /// One of two models, which have choices, does what the other does not allow.
    #[serde(rename = "not_allowed")]
    #[non_exhaustive]
    NotAllowed {
        /// The name of the model that does it.
        model: String,
        /// What the other allows in the last step, in words.
        allowed: Vec<String>,
    },
    /// One model allows these params, and the other does not.
    #[serde(rename = "disallowed")]
    #[non_exhaustive]
    Params {
        /// The name of the model that does not.
        model: String,
        /// Its file.
        file: String,
        /// The line of the param or the `where` clause.
        line: usize,
        /// What is not allowed.
        message: String,
    },
}

/// How a replayed run ends.
#[derive(Debug)]
pub(crate) enum Ending {
    /// The models are ready for more steps, in these configurations.
    Open(Vec<Configuration>),
    /// The first model leaves the last step unspecified, and that is no difference.
    Unspecified(Halt),
    Violation(Cause, Option<Box<Fault>>),
}

/// A run that the interpreter has replayed, up to the first step that ends it.
pub(crate) struct Trace {
    pub run: Run,
    /// Waits in which nothing is emitted are merged with the wait that follows.
    pub steps: Vec<Step>,
    pub start_outputs: Option<Vec<Message>>,
    start_choices: Choices,
    maps: BTreeMap<String, Vec<String>>,
    has_choices: bool,
    pub ending: Ending,
    /// The position among the steps of the run's cycle.
    cycle: Option<usize>,
}

impl Trace {
    pub fn new(question: &Question, run: Run) -> Result<Self> {
        let interpreters = question.models().map(|model| Interpreter::new(model, &run.params));
        let interpreters: Vec<Interpreter> = interpreters.collect::<Result<_>>()?;
        let script = |at: usize| run.scripts.get(at).cloned().unwrap_or_default();
        let start = |(side, interpreter)| match question.from.get(side) {
            Some(now) => (Replay::at(interpreter, Configuration::clone(now)), Reaction::default()),
            None => Replay::choosing(interpreter, script(0)),
        };
        let (mut sides, starts): (Vec<_>, Vec<_>) =
            interpreters.iter().enumerate().map(start).unzip();
        let conforms = question.second.is_some_and(|second| second.1 == Relation::Conforms);
        let (start_outputs, mut ending) =
            judge(&interpreters, conforms, |side| starts[side].clone())?;
        confirm_refusal(question, &run.params, &sides[0].now, &starts[0].choices)?;
        let mut cycle = None;
        let (mut steps, mut stimuli) = (Vec::<Step>::new(), (1..).zip(&run.stimuli));
        while let (None, Some((number, stimulus))) = (&ending, stimuli.next()) {
            let (outputs, mut choices) = (&mut None, Choices::default());
            let is_first_of_cycle = run.cycle == Some(number - 1);
            cycle = cycle.or(is_first_of_cycle.then_some(steps.len()));
            (*outputs, ending) = judge(&interpreters, conforms, |side| {
                let mut reaction = sides[side].take_choosing(stimulus, script(number));
                choices = std::mem::take(&mut reaction.choices);
                reaction
            })?;
            confirm_refusal(question, &run.params, &sides[0].now, &choices)?;
            let is_silent_wait = |step: &mut Step| {
                step.stimulus.time().is_some()
                    && is_silent(&step.outputs)
                    && step.picks.is_empty()
                    && !is_first_of_cycle
            };
            let stimulus = match stimulus {
                Stimulus::Wait(time)
                    if let Some(Step { stimulus: Stimulus::Wait(before), .. }) =
                        steps.pop_if(is_silent_wait) =>
                {
                    Stimulus::Wait(&before + time)
                }
                _ => stimulus.clone(),
            };
            steps.push(Step {
                choices: choices.made,
                picks: choices.picks,
                ..Step::new(stimulus, outputs.take())
            });
        }
        let open = || Ending::Open(sides.into_iter().map(|side| side.now).collect());
        Ok(Self {
            ending: ending.unwrap_or_else(open),
            cycle: cycle.or(run.cycle.map(|_| steps.len())),
            run,
            steps,
            start_outputs,
            start_choices: starts[0].choices.clone(),
            maps: question.first.maps(),
            has_choices: question.first.has_choices(),
        })
    }

    /// The same run, which ends in a fault that no single step shows.
    pub fn blaming(self, model: &Model, fault: Fault) -> Self {
        Self { ending: Ending::Violation(Cause::of(model, &fault), Some(fault.into())), ..self }
    }

    /// For a run that the engine says ends in a violation. The fault comes too, if it is one.
    pub fn confirm(self) -> Result<(Counterexample, Option<Box<Fault>>)> {
        let Self {
            run: Run { params, shortest, .. },
            steps,
            start_outputs,
            start_choices,
            maps,
            has_choices,
            ending,
            cycle,
        } = self;
        let Ending::Violation(cause, fault) = ending else {
            return Err(Error::Internal(
                "the interpreter does not confirm a counterexample".into(),
            ));
        };
        let (start_choices, start_picks) = (start_choices.made, start_choices.picks);
        Ok((
            Counterexample {
                steps,
                start_outputs,
                maps,
                has_choices,
                start_choices,
                start_picks,
                side: None,
                params,
                shortest,
                cycle,
                waiting: Vec::new(),
                cause,
            },
            fault,
        ))
    }
}

/// The first model's outputs in the start or a step, and how that ends the run if it does.
fn judge(
    interpreters: &[Interpreter],
    conforms: bool,
    mut react: impl FnMut(usize) -> Reaction,
) -> Result<(Option<Vec<Message>>, Option<Ending>)> {
    let reaction = react(0);
    let outputs = interpreters[0].outputs(&reaction);
    let mut ending = fault(&interpreters[0], reaction.halt.as_ref())?;
    if let Some(second) =
        interpreters.get(1).filter(|_| ending.is_none() && (outputs.is_some() || !conforms))
    {
        let reaction = react(1);
        let other = second.outputs(&reaction);
        let difference =
            (other != outputs).then_some(Ending::Violation(Cause::Difference { other }, None));
        ending = fault(second, reaction.halt.as_ref())?.or(difference);
    }
    Ok((outputs, ending.or(reaction.halt.map(Ending::Unspecified))))
}

/// The interpreter tries only the value that it is given, so it remains to show that none would do.
fn confirm_refusal(
    question: &Question,
    params: &Params,
    halted: &Configuration,
    choices: &Choices,
) -> Result<()> {
    let Some(refusal) = &choices.refusal else { return Ok(()) };
    if Rules::new(question.first, params, 0, &Budget::unlimited())?.has_no_value(halted, refusal) {
        return Ok(());
    }
    let (source, span) =
        (&question.first.components[refusal.component].source, refusal.choose.value.span);
    let (file, line) = (source.file(span), source.line(span));
    Err(Error::Undecided(format!(
        "{file}:{line}: it could not be decided whether this `choose` always has a value"
    )))
}

fn fault(interpreter: &Interpreter, halt: Option<&Halt>) -> Result<Option<Ending>> {
    match halt {
        Some(Halt::Fault(fault)) => {
            Ok(Some(Ending::Violation(Cause::of(interpreter.model, fault), Some(fault.clone()))))
        }
        Some(limit @ Halt::Limit(_)) => Err(interpreter.error(limit)),
        Some(Halt::Unspecified { .. }) | None => Ok(None),
    }
}

impl Cause {
    pub(crate) fn of(model: &Model, fault: &Fault) -> Self {
        let machine = &model.components[fault.component];
        Self::Fault {
            model: model.name.clone(),
            machine: machine.name.clone(),
            kind: fault.kind,
            file: machine.source.file(fault.span).into(),
            line: machine.source.line(fault.span),
            message: fault.message.clone(),
        }
    }
}

impl Counterexample {
    /// Those of the question's models that take the steps.
    pub(crate) fn among<'m, M>(&self, models: &'m [M]) -> &'m [M] {
        self.side.map_or(models, |side| &models[side..=side])
    }

    /// How many of the steps are inputs, as opposed to waits.
    pub fn inputs(&self) -> usize {
        self.steps.iter().filter(|step| step.is_input()).count()
    }
}
