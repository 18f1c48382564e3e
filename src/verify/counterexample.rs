//! Replaying a witness in the interpreter.

use crate::encode::{Question, Relation, Run};
use crate::error::{Error, Result};
use crate::interpreter::{Configuration, Fault, FaultKind, Halt, Interpreter, Reaction};
use crate::model::Model;
use crate::step::{Message, Params, Step, Stimulus};

/// Steps that lead to a violation. The interpreter has replayed them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Counterexample {
    /// The steps, with the first model's outputs. There are none if the start goes wrong.
    pub steps: Vec<Step>,
    /// What the first model emits at the start; `None` if it leaves that unspecified.
    pub start_outputs: Option<Vec<Message>>,
    /// The value of each param.
    pub params: Params,
    /// It is proved that no counterexample has fewer inputs.
    pub shortest: bool,
    /// What goes wrong in the last step.
    pub cause: Cause,
}

/// What goes wrong at the end of a counterexample.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// A model is at fault.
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
    #[non_exhaustive]
    Difference {
        /// The second model's outputs; `None` if it leaves the step unspecified.
        other: Option<Vec<Message>>,
    },
    /// One model allows these params, and the other does not.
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

/// The steps of a run, up to the first that ends it. Waits in which nothing is emitted are merged
/// with the wait that follows.
pub(crate) fn replay(question: &Question, run: &Run) -> Result<(Vec<Step>, Ending)> {
    let interpreters = question.models().map(|model| Interpreter::new(model, &run.params));
    let interpreters: Vec<Interpreter> = interpreters.collect::<Result<_>>()?;
    let (mut configurations, mut steps) = (question.from.to_vec(), Vec::<Step>::new());
    let conforms = question.second.is_some_and(|second| second.1 == Relation::Conforms);
    if configurations.is_empty() {
        let reactions: Vec<Reaction>;
        (configurations, reactions) = interpreters.iter().map(Interpreter::initialise).unzip();
        if let (_, Some(ending)) = judge(&interpreters, conforms, |side| reactions[side].clone())? {
            return Ok((steps, ending));
        }
    }
    for stimulus in &run.stimuli {
        let take = |side: usize| interpreters[side].step(&mut configurations[side], stimulus);
        let (outputs, ending) = judge(&interpreters, conforms, take)?;
        let is_silent_wait =
            |step: &mut Step| !step.is_input() && step.outputs.as_deref() == Some(&[]);
        let stimulus = match stimulus {
            Stimulus::Wait(time)
                if let Some(Step { stimulus: Stimulus::Wait(before), .. }) =
                    steps.pop_if(is_silent_wait) =>
            {
                Stimulus::Wait(&before + time)
            }
            _ => stimulus.clone(),
        };
        steps.push(Step::new(stimulus, outputs));
        if let Some(ending) = ending {
            return Ok((steps, ending));
        }
    }
    Ok((steps, Ending::Open(configurations)))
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

fn fault(interpreter: &Interpreter, halt: Option<&Halt>) -> Result<Option<Ending>> {
    match halt {
        Some(Halt::Fault(fault)) => {
            Ok(Some(Ending::Violation(cause(interpreter.model, fault), Some(fault.clone()))))
        }
        Some(limit @ Halt::Limit(_)) => Err(interpreter.error(limit)),
        Some(Halt::Unspecified { .. }) | None => Ok(None),
    }
}

fn cause(model: &Model, fault: &Fault) -> Cause {
    let machine = &model.components[fault.component];
    Cause::Fault {
        model: model.name.clone(),
        machine: machine.name.clone(),
        kind: fault.kind,
        file: machine.source.file(fault.span).into(),
        line: machine.source.line(fault.span),
        message: fault.message.clone(),
    }
}

impl Counterexample {
    /// Replays a run that the engine says ends in a violation, and gives the fault if it is one.
    pub(super) fn confirm(question: &Question, run: &Run) -> Result<(Self, Option<Box<Fault>>)> {
        match replay(question, run)? {
            (steps, Ending::Violation(cause, fault)) => {
                let first = Interpreter::new(question.first, &run.params)?;
                let start_outputs = first.outputs(&first.initialise().1);
                let (params, shortest) = (run.params.clone(), run.shortest);
                Ok((Self { steps, start_outputs, params, shortest, cause }, fault))
            }
            _ => Err(Error::Internal("the interpreter does not confirm a counterexample".into())),
        }
    }

    /// How many of the steps are inputs, as opposed to waits.
    pub fn inputs(&self) -> usize {
        self.steps.iter().filter(|step| step.is_input()).count()
    }
}
