//! A failed test as a stand-in for the implementation, whose waits take no time.

use super::{Answer, Failure, Implementation, Trouble};
use crate::step::{Step, Stimulus};

/// Gives each of some steps of a failure the answer that it got there.
pub(super) struct Recording<'r> {
    failure: &'r Failure,
    rest: std::slice::Iter<'r, Step>,
}

impl<'r> Recording<'r> {
    /// The last of the steps gets the wrong answer.
    pub fn new(failure: &'r Failure, steps: &'r [Step]) -> Self {
        Self { failure, rest: steps.iter() }
    }
}

impl Implementation for Recording<'_> {
    fn reset(&mut self) -> Result<Answer, Trouble> {
        Ok(self.failure.start.clone())
    }

    /// It passes over the inputs that the tester leaves out as unspecified.
    fn step(&mut self, stimulus: &Stimulus) -> Result<Answer, Trouble> {
        let step = self.rest.find(|step| step.stimulus == *stimulus);
        let step = step.ok_or_else(|| Trouble::Adapter("this step was not recorded".into()))?;
        Ok(match self.rest.len() {
            0 => self.failure.actual.clone(),
            _ => Answer::Outputs(step.outputs.clone()),
        })
    }
}
