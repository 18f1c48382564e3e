//! An implementation, with a record of all that it was asked and answered.

use super::Cost;
use crate::error::Result;
use crate::run::{Answer, Clock, Failure, Implementation, Schedule, Trouble};
use crate::step::{Message, Step, Stimulus};

/// How often a test starts again because it fell behind its schedule.
const MOST_REPEATS: usize = 8;

pub(super) struct Recorder<I> {
    implementation: I,
    /// The model's answer to a reset.
    start: Answer,
    clock: Clock,
    schedule: Schedule,
    /// `None` stands for a reset.
    pub log: Vec<(Option<Stimulus>, Answer)>,
    /// The first answer that the model did not expect.
    pub failure: Option<Failure>,
    /// The steps since the last reset, until there is a failure.
    passed: Vec<Step>,
    /// A step could not be sent in time, and none is sent any more.
    pub fell_behind: bool,
}

impl<I: Implementation> Recorder<I> {
    pub fn new(implementation: I, start: Vec<Message>, clock: Clock) -> Self {
        let (start, schedule) = (Answer::Outputs(Some(start)), clock.schedule());
        let (log, failure, passed, fell_behind) = Default::default();
        Self { implementation, start, clock, schedule, log, failure, passed, fell_behind }
    }

    /// The answer, or `None` if the run was interrupted or fell behind.
    pub fn reset(&mut self) -> Result<Option<Answer>> {
        if self.fell_behind {
            return Ok(None);
        }
        let answer = self.restart();
        self.passed.clear();
        let is_right = answer
            .as_ref()
            .is_ok_and(|answer| answer.satisfies(outputs_of(&self.start).as_deref()));
        self.record(None, answer, is_right)
    }

    /// `expected` is the model's answer, which matters only until the first failure.
    pub fn send(
        &mut self,
        stimulus: &Stimulus,
        expected: Option<Vec<Message>>,
    ) -> Result<Option<Answer>> {
        let mut answer = self.step(stimulus);
        let is_right = |answer: &Result<Answer, _>| {
            answer.as_ref().is_ok_and(|answer| answer.satisfies(expected.as_deref()))
        };
        // Without a tolerance every step is late, so the answers count while they are the model's.
        let exact = self.clock.tolerance.is_zero();
        let mut repeats = if exact { 0 } else { MOST_REPEATS };
        while answer.is_ok() && self.schedule.lag().is_some() && !(exact && is_right(&answer)) {
            if repeats == 0 {
                self.fell_behind = true;
                return Ok(None);
            }
            repeats -= 1;
            answer = self.repeat().and_then(|()| self.step(stimulus));
        }
        let is_right = is_right(&answer);
        self.passed.push(Step::new(stimulus.clone(), expected));
        self.record(Some(stimulus.clone()), answer, is_right)
    }

    /// It is an error if the adapter did not survive its last answer.
    pub fn finish(&mut self) -> Result<()> {
        match self.implementation.finish() {
            Err(trouble @ Trouble::Adapter(_)) if self.failure.is_none() => Err(trouble.into()),
            _ => Ok(()),
        }
    }

    fn restart(&mut self) -> Result<Answer, Trouble> {
        let answer = self.implementation.reset();
        self.schedule = self.clock.schedule();
        answer
    }

    fn step(&mut self, stimulus: &Stimulus) -> Result<Answer, Trouble> {
        let answer = self.implementation.step(stimulus);
        self.schedule.note(stimulus);
        answer
    }

    /// Sends the test so far again, this time with no search between its steps.
    fn repeat(&mut self) -> Result<(), Trouble> {
        let sent: Vec<Stimulus> = self.log.iter().rev().map_while(|it| it.0.clone()).collect();
        self.restart()?;
        sent.iter().rev().try_for_each(|stimulus| self.step(stimulus).map(drop))
    }

    fn record(
        &mut self,
        request: Option<Stimulus>,
        answer: Result<Answer, Trouble>,
        is_right: bool,
    ) -> Result<Option<Answer>> {
        let answer = match answer {
            Err(Trouble::Interrupted) => return Ok(None),
            answer => answer?,
        };
        if self.failure.is_none() && !is_right {
            let (start, steps) = (self.start.clone(), std::mem::take(&mut self.passed));
            self.failure = Some(Failure {
                allowed: None,
                words: Vec::new(),
                start,
                steps,
                actual: answer.clone(),
                lag: None,
            });
        }
        self.log.push((request, answer.clone()));
        Ok(Some(answer))
    }
}

impl Cost {
    /// `None` stands for a reset.
    pub(super) fn add(&mut self, request: Option<&Stimulus>) {
        match request {
            Some(Stimulus::Input(_) | Stimulus::Action(_)) => self.inputs += 1,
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
