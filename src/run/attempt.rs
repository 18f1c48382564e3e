//! One test against one implementation, and the verdict that its attempts add up to.

use std::time::{Duration, Instant};

use distinguo_solvers::Number;
use serde::{Deserialize, Serialize};

use super::Implementation;
use super::{Answer, Clock, Trouble};
use crate::step::{Message, Step};

/// This many failures of one test are put down to a run that fell behind its schedule.
const MOST_EXCUSED: usize = 8;

/// What the answers of a test are judged by, beside its steps.
pub(super) struct Judge<'j> {
    /// The right answer to a reset.
    pub start: Vec<Message>,
    pub clock: Clock,
    pub explains: Explains<'j>,
}

/// Whether time can explain the answer to the last step, given how late each step was.
type Explains<'j> = &'j (dyn Fn(&[Step], Option<&[Message]>, &[Number]) -> bool + Sync);

/// The first answer of a test that was not the expected one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Failure {
    /// The right answer to the reset.
    pub start: Answer,
    /// The test up to and including that step; empty if the reset failed.
    pub steps: Vec<Step>,
    pub actual: Answer,
    /// How far the steps fell behind their schedule, if that is past the tolerance and can
    /// explain the answer.
    pub lag: Option<Duration>,
    /// Where the model judged each answer: what it allows, in words. `start` and the steps before
    /// the last then have the implementation's outputs.
    #[serde(default)]
    pub allowed: Option<Vec<String>>,
    /// There also the reset and each step, with the answer that came, in the model's words.
    #[serde(default)]
    pub words: Vec<[String; 2]>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Status {
    Passed,
    /// Every attempt failed.
    Failed(Box<Failure>),
    /// An attempt failed, and a later one passed.
    Flaky(Box<Failure>),
    /// The adapter gave no answer, so nothing is known about the implementation.
    Error(String),
}

/// What became of a test.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    /// The test's place in its suite, counted from 1.
    pub test: usize,
    pub steps: usize,
    pub status: Status,
    pub time: Duration,
    /// The attempts that failed behind schedule, and were not counted.
    pub excused: usize,
    /// What the caller named the build of the implementation.
    pub build: Option<String>,
}

/// Runs the steps once, from a reset up to the first wrong answer.
pub(super) fn attempt(
    implementation: &mut impl Implementation,
    steps: &[Step],
    judge: &Judge,
) -> Result<Option<Failure>, Trouble> {
    let start = Answer::Outputs(Some(judge.start.clone()));
    let actual = implementation.reset()?;
    if actual != start {
        return Ok(Some(Failure {
            start,
            steps: Vec::new(),
            actual,
            lag: None,
            allowed: None,
            words: Vec::new(),
        }));
    }
    let mut schedule = judge.clock.schedule();
    for (at, step) in steps.iter().enumerate() {
        let actual = implementation.step(&step.stimulus)?;
        schedule.note(&step.stimulus);
        if !actual.satisfies(step.outputs.as_deref()) {
            let steps = steps[..=at].to_vec();
            let lag = schedule.lag().filter(|_| match &actual {
                Answer::Outputs(got) => (judge.explains)(&steps, got.as_deref(), &schedule.lags()),
                // No delay excuses a crash.
                Answer::Failed(_) => false,
            });
            return Ok(Some(Failure {
                start,
                steps,
                actual,
                lag,
                allowed: None,
                words: Vec::new(),
            }));
        }
    }
    Ok(None)
}

/// Attempts a test until it passes or has no retry left. `None` if the run was interrupted before
/// anything was learned.
pub(super) fn examine(
    implementation: &mut impl Implementation,
    test: usize,
    steps: &[Step],
    judge: &Judge,
    retries: usize,
) -> Option<Record> {
    let (start, mut excused, mut counted) = (Instant::now(), 0, 0);
    let mut seen: Option<Box<Failure>> = None;
    let status = loop {
        match attempt(implementation, steps, judge) {
            Ok(None) => {
                let in_time = seen.filter(|failure| failure.lag.is_none());
                break in_time.map_or(Status::Passed, Status::Flaky);
            }
            Ok(Some(failure)) if failure.lag.is_some() && excused < MOST_EXCUSED => excused += 1,
            Ok(Some(failure)) => {
                let best = seen.filter(|earlier| earlier.lag.is_none()).unwrap_or(failure.into());
                if counted == retries {
                    break Status::Failed(best);
                }
                (seen, counted) = (Some(best), counted + 1);
            }
            Err(Trouble::Interrupted) => break Status::Failed(seen?),
            Err(Trouble::Adapter(message)) => break Status::Error(message),
        }
    };
    Some(Record { test, steps: steps.len(), status, time: start.elapsed(), excused, build: None })
}
