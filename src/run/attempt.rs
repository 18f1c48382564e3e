//! One test against one implementation, and the verdict that its attempts add up to.

use std::time::{Duration, Instant};

use distinguo_solvers::Number;
use serde::{Deserialize, Serialize};

use super::{Answer, Trouble};
use crate::step::{Step, Stimulus};
use crate::units::TimeUnit;

/// This many failures of one test are put down to a run that fell behind its schedule.
const MOST_EXCUSED: usize = 8;

/// What tests run against.
pub(crate) trait Implementation {
    /// Returns to the initial state. The answer is empty or `Failed`.
    fn reset(&mut self) -> Result<Answer, Trouble>;

    fn step(&mut self, stimulus: &Stimulus) -> Result<Answer, Trouble>;
}

/// How the time of a suite relates to real time.
#[derive(Clone, Debug, Default)]
pub(crate) struct Clock {
    /// `None` for a virtual clock.
    pub unit: Option<TimeUnit>,
    /// How far the steps keep from every bound and deadline, in the model's unit.
    pub tolerance: Number,
}

/// The first answer of a test that was not the expected one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Failure {
    /// The test up to and including that step; empty if the reset failed.
    pub steps: Vec<Step>,
    pub actual: Answer,
    /// How far the steps fell behind their schedule, if by more than the tolerance.
    pub lag: Option<Duration>,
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
}

/// Runs the steps once, from a reset up to the first wrong answer.
pub(super) fn attempt(
    implementation: &mut impl Implementation,
    steps: &[Step],
    clock: &Clock,
) -> Result<Option<Failure>, Trouble> {
    if let actual @ Answer::Failed(_) = implementation.reset()? {
        return Ok(Some(Failure { steps: Vec::new(), actual, lag: None }));
    }
    let watched = clock.unit.as_ref().filter(|_| !clock.tolerance.is_zero());
    let (start, mut due, mut lag) = (Instant::now(), Duration::ZERO, Duration::ZERO);
    for (at, step) in steps.iter().enumerate() {
        let actual = implementation.step(&step.stimulus)?;
        if let Some(unit) = watched {
            if let Stimulus::Wait(time) = &step.stimulus {
                due = due.saturating_add(unit.duration(time));
            }
            lag = lag.max(start.elapsed().saturating_sub(due));
        }
        if !actual.satisfies(step.outputs.as_deref()) {
            // No delay excuses a crash.
            let late = watched.is_some_and(|unit| lag > unit.duration(&clock.tolerance))
                && matches!(actual, Answer::Outputs(_));
            return Ok(Some(Failure {
                steps: steps[..=at].to_vec(),
                actual,
                lag: late.then_some(lag),
            }));
        }
    }
    Ok(None)
}

/// Attempts a test until it passes or has no retry left. `None` if the run was interrupted before
/// anything was learned.
pub(super) fn judge(
    implementation: &mut impl Implementation,
    test: usize,
    steps: &[Step],
    clock: &Clock,
    retries: usize,
) -> Option<Record> {
    let (start, mut excused, mut counted) = (Instant::now(), 0, 0);
    let mut seen: Option<Box<Failure>> = None;
    let status = loop {
        match attempt(implementation, steps, clock) {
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
    Some(Record { test, steps: steps.len(), status, time: start.elapsed(), excused })
}
