//! Failures that look alike, each kind with its shortest example.

use std::collections::BTreeMap;

use distinguo_solvers::Budget;

use super::shrink::{Referee, Shrinker, name};
use super::{Answer, Failure, Implementation, Record, Status};
use crate::step::Message;

#[derive(Clone, Debug)]
pub(crate) struct Finding {
    /// The tests that went wrong in this way, in order.
    pub tests: Vec<usize>,
    pub flaky: bool,
    /// The test that `failure` comes from, and the step at which it failed.
    pub origin: (usize, usize),
    pub failure: Failure,
    pub shrunk: bool,
}

/// Failures are alike if they agree on the names of the input and of both sides' outputs.
pub(super) fn group(records: &[Record]) -> Vec<Finding> {
    let names = |outputs: &Option<Vec<Message>>| -> Option<Vec<String>> {
        outputs.as_ref().map(|all| all.iter().map(|output| output.name.clone()).collect())
    };
    let mut kinds: BTreeMap<_, Vec<(usize, &Failure)>> = BTreeMap::new();
    for Record { test, status, .. } in records {
        let (Status::Failed(failure) | Status::Flaky(failure)) = status else { continue };
        let expected = failure.steps.last().map(|step| (name(step), names(&step.outputs)));
        let actual = match &failure.actual {
            Answer::Outputs(outputs) => Some(names(outputs)),
            Answer::Failed(_) => None,
        };
        let flaky = matches!(status, Status::Flaky(_));
        kinds
            .entry((flaky, expected, actual, failure.lag.is_some()))
            .or_default()
            .push((*test, failure));
    }
    let finding = |((flaky, ..), all): ((bool, _, _, _), Vec<(usize, &Failure)>)| {
        let &(test, failure) = all.iter().min_by_key(|(_, f)| f.steps.len())?;
        let (tests, origin) =
            (all.iter().map(|(test, _)| *test).collect(), (test, failure.steps.len()));
        Some(Finding { tests, flaky, origin, failure: failure.clone(), shrunk: false })
    };
    let mut findings: Vec<Finding> = kinds.into_iter().filter_map(finding).collect();
    arrange(&mut findings);
    findings
}

/// Sorts the findings, and joins those that have shrunk to the same test.
pub(super) fn arrange(findings: &mut Vec<Finding>) {
    let stimuli =
        |failure: &Failure| Vec::from_iter(failure.steps.iter().map(|s| s.stimulus.clone()));
    findings.sort_by_cached_key(|f| {
        (f.failure.lag.is_some(), f.flaky, f.failure.steps.len(), stimuli(&f.failure))
    });
    findings.dedup_by(|later, first| {
        let same = (later.flaky, &later.failure) == (first.flaky, &first.failure);
        if same {
            first.tests.append(&mut later.tests);
            first.tests.sort_unstable();
        }
        same
    });
}

impl Finding {
    /// The error says why the failure was left as it is.
    pub(super) fn shrink(
        &mut self,
        implementation: &mut impl Implementation,
        referee: &Referee,
        budget: Budget,
    ) -> Result<(), String> {
        let (test, steps) = (self.origin.0, &self.failure.steps);
        if let Referee::Suite(oracle, _) = referee
            && oracle.replay(steps).is_none()
        {
            return Err(format!("the model disagrees with test {test}. Has either changed?"));
        }
        if let Referee::Suite(..) = referee
            && let Ok(None) = referee.attempt(implementation, steps)
        {
            return Err(format!("test {test} passes by itself. Does a reset clear all state?"));
        }
        let best = Shrinker::new(implementation, referee, budget, self.failure.clone()).shrink();
        self.shrunk = best.steps != *steps;
        self.failure = best;
        Ok(())
    }
}
