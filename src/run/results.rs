//! What a run has found.

use std::collections::BTreeMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use super::tester::Tester;
use super::{Answer, Coverage, Failure, Finding, Record, Status};
use crate::error::Result;
use crate::query::Verdict;
use crate::step::{Message, Params, Step};
use crate::suite::{self, Header};

/// This many kinds of failure are shrunk and shown step by step.
pub(super) const MOST_DETAILED: usize = 5;

/// What became of each test of a suite. Its [`Display`](std::fmt::Display) is the command's text.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(into = "Summary")]
#[schemars(with = "Summary")]
#[non_exhaustive]
pub struct RunReport {
    /// That of the suite, with the time unit of this run.
    pub(crate) header: Header,
    /// The suite's guarantee, if one implementation has passed all its tests.
    pub(crate) guarantee: Option<String>,
    /// In the order of the suite.
    pub(crate) records: Vec<Record>,
    /// The chosen tests that have no record.
    pub(crate) not_run: Vec<usize>,
    /// Failures, then flaky tests, then failures behind schedule; short ones first.
    pub(crate) findings: Vec<Finding>,
    pub(crate) notes: Vec<String>,
    pub(crate) allow_flaky: bool,
    /// Where the model judged each answer.
    pub(crate) coverage: Option<Coverage>,
    /// False if the model could not be followed through some step.
    pub(crate) is_judged: bool,
}

impl RunReport {
    /// `Holds` if every test passed, `Violated` if one failed in time or was flaky, else `Unknown`.
    pub fn verdict(&self) -> Verdict {
        // A wrong answer behind schedule may be the right one for the time at which it was given.
        let (late, in_time): (Vec<_>, Vec<_>) =
            self.findings.iter().partition(|finding| finding.failure.lag.is_some());
        if in_time.iter().any(|finding| !(finding.flaky && self.allow_flaky)) {
            Verdict::Violated
        } else if late.is_empty() && self.is_complete() && self.is_judged {
            Verdict::Holds
        } else {
            Verdict::Unknown
        }
    }

    /// Each test in which the adapter gave no answer, with the reason.
    pub fn errors(&self) -> impl Iterator<Item = (usize, &str)> {
        self.records.iter().filter_map(|record| match &record.status {
            Status::Error(message) => Some((record.test, message.as_str())),
            _ => None,
        })
    }

    /// Whether every chosen test has a verdict.
    pub fn is_complete(&self) -> bool {
        self.not_run.is_empty() && self.errors().next().is_none()
    }

    /// For a model with choices, or one that was run without a suite: how many goals were seen to
    /// be reached, and of how many.
    pub fn covered(&self) -> Option<(usize, usize)> {
        self.coverage.as_ref().map(|it| (it.covered, it.goals))
    }

    pub(super) fn conclude(&mut self, tester: &Tester) {
        self.coverage = Some(tester.coverage()).filter(|it| it.goals > 0);
        self.notes.extend(tester.avoided.get().map(|fault| {
            format!("{fault}; the tests avoid that, and `check` shows the way there")
        }));
        if let Some(doubt) = tester.take_doubt() {
            self.is_judged = false;
            self.notes.push(format!("a step could not be judged: {doubt}"));
        }
    }

    /// The findings that are shown step by step.
    pub(crate) fn detailed(&self) -> &[Finding] {
        &self.findings[..self.findings.len().min(MOST_DETAILED)]
    }

    /// Writes one short test for each kind of failure as a suite, if there is any, and says so.
    pub fn save_failures(&self, path: &Path) -> Result<bool> {
        let guarantee = "the implementation does not repeat these earlier failures".into();
        let (requires, details) = Default::default();
        let header = Header { guarantee, requires, details, ..self.header.clone() }
            .carrying(self.header.carried.clone());
        let tests: Vec<_> = self.findings.iter().map(|it| it.failure.steps.clone()).collect();
        let write =
            || suite::write(path, header.with_start_outputs(&self.header.start_outputs), &tests);
        if tests.is_empty() { Ok(false) } else { write().map(|()| true) }
    }

    /// The tests that passed, failed, were flaky, met an adapter error, and did not run.
    pub(crate) fn counts(&self) -> [usize; 5] {
        let mut counts = [0, 0, 0, 0, self.not_run.len()];
        for record in &self.records {
            counts[match record.status {
                Status::Passed => 0,
                Status::Failed(_) => 1,
                Status::Flaky(_) => 2,
                Status::Error(_) => 3,
            }] += 1;
        }
        counts
    }

    /// The inputs and waits of the tests that ran.
    pub fn steps(&self) -> usize {
        self.records.iter().map(|record| record.steps).sum()
    }
}

/// What became of the tests of a suite.
#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
struct Summary {
    verdict: Verdict,
    /// The tests that were chosen, which the next counts divide up.
    tests: usize,
    /// The inputs and waits of those that ran.
    steps: usize,
    passed: usize,
    failed: usize,
    /// Tests that both passed and failed.
    flaky: usize,
    /// Tests in which the adapter had trouble of its own.
    errors: usize,
    not_run: usize,
    params: Params,
    /// What passing the suite shows; null unless this run has earned it.
    guarantee: Option<String>,
    /// One failure for each symptom.
    failures: Vec<Symptom>,
    adapter_errors: Vec<AdapterError>,
    /// What to keep in mind about the result.
    notes: Vec<String>,
    /// Where outputs hold maps, as in the header of a suite.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    maps: BTreeMap<String, Vec<String>>,
    #[serde(flatten)]
    coverage: Option<Coverage>,
    #[serde(flatten)]
    first: Option<FailedTest>,
}

#[derive(Serialize, JsonSchema)]
struct Symptom {
    /// The tests that show it.
    tests: Vec<usize>,
    flaky: bool,
    /// The test that the trace comes from.
    test: usize,
    /// The step at which that test failed.
    step: usize,
    shrunk: bool,
    trace: Vec<Step>,
    actual: Answer,
    /// What the model allows in its place, in words, if the model judged each answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    allowed: Option<Vec<String>>,
    /// The steps ran behind schedule, so this proves no fault.
    late: bool,
}

#[derive(Serialize, JsonSchema)]
struct AdapterError {
    test: usize,
    message: String,
}

/// The fields that let `run` take a saved result as a test.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct FailedTest {
    /// The steps up to the wrong answer, with the model's outputs.
    trace: Vec<Step>,
    /// The implementation's answer to the last of them.
    actual: Answer,
    /// If the model judged each answer: what it allows in its place, in words. The trace then has the
    /// implementation's outputs.
    #[serde(skip_serializing_if = "Option::is_none")]
    allowed: Option<Vec<String>>,
    /// Always false: shrinking proves nothing about shorter traces.
    shortest: bool,
    /// The right answer to a reset, if that is not empty.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    start_outputs: Vec<Message>,
}

impl From<Failure> for FailedTest {
    fn from(Failure { start, steps, actual, allowed, .. }: Failure) -> Self {
        let start_outputs = if let Answer::Outputs(Some(all)) = start { all } else { Vec::new() };
        Self { trace: steps, actual, allowed, shortest: false, start_outputs }
    }
}

impl From<RunReport> for Summary {
    fn from(run: RunReport) -> Self {
        let (verdict, counts @ [passed, failed, flaky, errors, not_run]) =
            (run.verdict(), run.counts());
        let symptom = |Finding { tests, flaky, origin: (test, step), failure, shrunk }| {
            let Failure { steps: trace, actual, lag, allowed, .. } = failure;
            Symptom {
                tests,
                flaky,
                test,
                step,
                shrunk,
                trace,
                actual,
                allowed,
                late: lag.is_some(),
            }
        };
        let first = run.findings.first().filter(|_| verdict == Verdict::Violated);
        Self {
            verdict,
            tests: counts.iter().sum(),
            steps: run.steps(),
            passed,
            failed,
            flaky,
            errors,
            not_run,
            first: first.map(|finding| finding.failure.clone().into()),
            adapter_errors: run
                .errors()
                .map(|(test, why)| AdapterError { test, message: why.into() })
                .collect(),
            failures: run.findings.into_iter().map(symptom).collect(),
            params: run.header.params,
            guarantee: run.guarantee,
            notes: run.notes,
            maps: run.header.maps,
            coverage: run.coverage,
        }
    }
}
