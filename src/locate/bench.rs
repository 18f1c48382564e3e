//! An implementation, with a record of all that it was asked and answered.

use super::Cost;
use crate::error::Result;
use crate::run::{Answer, Failure, Implementation, Trouble};
use crate::step::{Message, Step, Stimulus};

pub(super) struct Bench<I> {
    implementation: I,
    /// `None` stands for a reset.
    pub log: Vec<(Option<Stimulus>, Answer)>,
    /// The first answer that the model did not expect.
    pub failure: Option<Failure>,
    /// The steps since the last reset, until there is a failure.
    passed: Vec<Step>,
}

impl<I: Implementation> Bench<I> {
    pub fn new(implementation: I) -> Self {
        Self { implementation, log: Vec::new(), failure: None, passed: Vec::new() }
    }

    /// The answer, or `None` if the run was interrupted.
    pub fn reset(&mut self) -> Result<Option<Answer>> {
        let answer = self.implementation.reset();
        self.passed.clear();
        self.record(None, answer, Some(&[]))
    }

    /// `expected` is the model's answer, which matters only until the first failure.
    pub fn send(
        &mut self,
        stimulus: &Stimulus,
        expected: Option<Vec<Message>>,
    ) -> Result<Option<Answer>> {
        let answer = self.implementation.step(stimulus);
        self.passed.push(Step::new(stimulus.clone(), expected.clone()));
        self.record(Some(stimulus.clone()), answer, expected.as_deref())
    }

    fn record(
        &mut self,
        request: Option<Stimulus>,
        answer: Result<Answer, Trouble>,
        expected: Option<&[Message]>,
    ) -> Result<Option<Answer>> {
        let answer = match answer {
            Err(Trouble::Interrupted) => return Ok(None),
            answer => answer?,
        };
        if self.failure.is_none() && !answer.satisfies(expected) {
            let steps = std::mem::take(&mut self.passed);
            self.failure = Some(Failure { steps, actual: answer.clone(), lag: None });
        }
        self.log.push((request, answer.clone()));
        Ok(Some(answer))
    }
}

impl Cost {
    /// `None` stands for a reset.
    pub(super) fn add(&mut self, request: Option<&Stimulus>) {
        match request {
            Some(Stimulus::Input(_)) => self.inputs += 1,
            Some(Stimulus::Wait(_)) => self.waits += 1,
            None => self.resets += 1,
        }
    }

    pub(super) fn of(log: &[(Option<Stimulus>, Answer)]) -> Self {
        let mut cost = Self::default();
        log.iter().for_each(|(request, _)| cost.add(request.as_ref()));
        cost
    }
}

/// The outputs of an answer; `None` for a crash, and for a simulated model that has halted.
pub(super) fn outputs_of(answer: &Answer) -> Option<Vec<Message>> {
    match answer {
        Answer::Outputs(outputs) => outputs.clone(),
        Answer::Failed(_) => None,
    }
}
