//! The result of a run as JUnit XML, which CI servers display.

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestRerun, TestSuite};

use crate::error::{Error, Result};
use crate::run::{Failure, Record, RunReport, Status};

impl RunReport {
    /// The verdicts as JUnit XML.
    pub fn junit(&self) -> Result<String> {
        render(self)
    }
}

fn render(run: &RunReport) -> Result<String> {
    let case = |test: usize, status| {
        let mut case = TestCase::new(format!("test {test}"), status);
        case.set_classname(legal(&run.header.model));
        case
    };
    let mut suite = TestSuite::new(legal(&run.header.model));
    suite.set_time(run.records.iter().map(|record| record.time).sum());
    for record in &run.records {
        let mut case = case(record.test, status(run, record));
        case.set_time(record.time);
        suite.add_test_case(case);
    }
    suite.add_test_cases(run.not_run.iter().map(|test| case(*test, TestCaseStatus::skipped())));
    let mut report = Report::new("distinguo");
    report.add_test_suite(suite);
    report.to_string().map_err(|cause| Error::Internal(cause.to_string()))
}

fn status(run: &RunReport, record: &Record) -> TestCaseStatus {
    let describe = |failure: &Failure| {
        let mut findings = run.detailed().iter().filter(|finding| finding.shrunk);
        let shrunk = findings.find(|finding| finding.origin.0 == record.test);
        let shrunk = shrunk.map(|finding| format!("{}\n{}\n", finding.title(), finding.failure));
        (legal(&failure.headline()), legal(&format!("{}{failure}", shrunk.unwrap_or_default())))
    };
    let (kind, ty, (message, description)) = match &record.status {
        Status::Passed => return TestCaseStatus::success(),
        Status::Flaky(failure) if run.allow_flaky => {
            let (message, description) = describe(failure);
            let mut rerun = TestRerun::new(NonSuccessKind::Failure);
            rerun.set_type("flaky").set_message(message).set_description(description);
            return TestCaseStatus::Success { flaky_runs: vec![rerun] };
        }
        Status::Flaky(failure) => (NonSuccessKind::Failure, "flaky", describe(failure)),
        Status::Failed(failure) if failure.lag.is_some() => {
            (NonSuccessKind::Failure, "late", describe(failure))
        }
        Status::Failed(failure) => (NonSuccessKind::Failure, "failed", describe(failure)),
        Status::Error(message) => {
            let headline = message.lines().next().unwrap_or_default();
            (NonSuccessKind::Error, "adapter error", (legal(headline), legal(message)))
        }
    };
    let mut status = TestCaseStatus::non_success(kind);
    status.set_type(ty).set_message(message).set_description(description);
    status
}

/// The library drops colours and control characters, but not these two, which XML also forbids.
fn legal(text: &str) -> String {
    text.replace(['\u{fffe}', '\u{ffff}'], "")
}
