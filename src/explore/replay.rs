//! Following one trace in the interpreter.

use distinguo_solvers::Number;

use crate::error::Result;
use crate::interpreter::{Configuration, Halt, Interpreter, Reaction, Script, repeating};
use crate::step::{Step, Stimulus};

#[derive(Clone)]
pub(crate) struct Replay<'i> {
    pub interpreter: &'i Interpreter<'i>,
    pub now: Configuration,
    /// After a halt the model takes no more steps, and each reaction repeats the halt.
    pub halt: Option<Halt>,
}

impl<'i> Replay<'i> {
    /// The model after its start, and what happened there.
    pub fn new(interpreter: &'i Interpreter) -> (Self, Reaction) {
        Self::choosing(interpreter, Script::new())
    }

    pub fn choosing(interpreter: &'i Interpreter, script: Script) -> (Self, Reaction) {
        let (now, start) = interpreter.initialise_choosing(script);
        (Self { interpreter, now, halt: start.halt.clone() }, start)
    }

    pub fn at(interpreter: &'i Interpreter, now: Configuration) -> Self {
        Self { interpreter, now, halt: None }
    }

    pub fn take(&mut self, stimulus: &Stimulus) -> Reaction {
        self.take_choosing(stimulus, Script::new())
    }

    /// Takes a step of a trace, with the choices that it records.
    pub fn repeat(&mut self, step: &Step) -> Reaction {
        self.take_choosing(&step.stimulus, repeating(&step.picks))
    }

    pub fn take_choosing(&mut self, stimulus: &Stimulus, script: Script) -> Reaction {
        if self.halt.is_some() {
            return Reaction { halt: self.halt.clone(), ..Reaction::default() };
        }
        let reaction = self.interpreter.step_choosing(&mut self.now, stimulus, script);
        self.halt.clone_from(&reaction.halt);
        reaction
    }

    /// Waits for the next timeout, if that comes within the time. Says how long it took.
    pub fn time_out(&mut self, within: &Number) -> Option<(Number, Reaction)> {
        let next = self.interpreter.next_timeout(&self.now);
        let next = next.filter(|next| next <= within && self.halt.is_none())?;
        Some((next.clone(), self.take(&Stimulus::Wait(next))))
    }

    /// A step of a test, with the model's outputs. A fault of the model is an error.
    pub fn step(&mut self, stimulus: Stimulus) -> Result<Step> {
        let reaction = self.take(&stimulus);
        match &reaction.halt {
            Some(halt @ (Halt::Fault(_) | Halt::Limit(_))) => Err(self.interpreter.error(halt)),
            _ => Ok(Step::new(stimulus, self.interpreter.outputs(&reaction))),
        }
    }
}
