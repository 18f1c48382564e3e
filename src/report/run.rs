//! The result of a run, for people.

use std::fmt;

use super::style::for_params;
use super::{Exhibit, Table, counted, painted};
use crate::query::Verdict;
use crate::run::{Answer, Failure, Finding, RunReport};
use crate::step::{describe_outputs, listed};

/// A longer failure is shown by its first and last steps.
const SHOWN_STEPS: (usize, usize) = (5, 25);
const MOST_LISTED: usize = 8;

impl Failure {
    /// `get: expected value(1), got nil`.
    pub(crate) fn headline(&self) -> String {
        let Some(step) = self.steps.last() else {
            return format!("reset: expected {}, got {}", self.start, self.actual);
        };
        let expected = describe_outputs(step.outputs.as_deref());
        format!("{}: expected {expected}, got {}", step.stimulus, self.actual)
    }

    /// The steps beside their answers, for the page.
    pub(super) fn exhibit(&self, title: String) -> Exhibit {
        if self.steps.is_empty() {
            let mut table = Table::new(["input", "expected", "actual"]);
            table.row(["reset".into(), self.start.to_string(), self.actual.to_string()]);
            return Exhibit::Table { title, table };
        }
        Exhibit::Comparison { title, expected: self.steps.clone(), actual: self.answers() }
    }

    /// What the implementation said in each step.
    fn answers(&self) -> Vec<Answer> {
        let earlier = &self.steps[..self.steps.len().saturating_sub(1)];
        let earlier = earlier.iter().map(|step| Answer::Outputs(step.outputs.clone()));
        earlier.chain([self.actual.clone()]).collect()
    }
}

/// Expected beside actual, step by step.
impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut table, last) = (Table::new(["", "step", "expected", "actual"]), self.steps.len());
        let wrong = painted(&self.actual, Verdict::Violated);
        let hidden = SHOWN_STEPS.0 + 1..(last + 1).saturating_sub(SHOWN_STEPS.1);
        for (number, step) in (1..).zip(&self.steps) {
            if !hidden.contains(&number) {
                let expected = describe_outputs(step.outputs.as_deref());
                let actual = if number == last { wrong.clone() } else { expected.clone() };
                table.row([number.to_string(), step.stimulus.to_string(), expected, actual]);
            } else if number == hidden.start {
                table.row([format!("... {}", counted(hidden.len(), "step"))]);
            }
        }
        if self.steps.is_empty() {
            table.row(["0", "reset", &self.start.to_string(), &wrong]);
        }
        write!(f, "{table}")?;
        self.lag.iter().try_for_each(|lag| {
            writeln!(f, "  this proves no fault: the steps ran {lag:.0?} late, past the tolerance")
        })
    }
}

impl Finding {
    pub(crate) fn title(&self) -> String {
        let (test, step) = self.origin;
        let mut title = match self.flaky {
            true => format!("test {test} is flaky: it failed at step {step}, and then passed"),
            false => format!("test {test} fails at step {step}"),
        };
        if self.shrunk {
            title += &format!("; shrunk to {}", counted(self.failure.steps.len(), "step"));
        }
        let others = self.tests.iter().filter(|other| **other != test);
        match self.tests.len() - 1 {
            0 => title,
            count @ ..=MOST_LISTED => format!("{title} ({count} more like it: {})", listed(others)),
            count => format!("{title} ({count} more like it)"),
        }
    }
}

impl RunReport {
    /// With colour.
    pub(crate) fn text(&self) -> String {
        let (verdict, counts) = (self.verdict(), self.counts());
        let total = counts.iter().sum::<usize>();
        let word = match verdict {
            Verdict::Holds => "passed",
            Verdict::Violated => "failed",
            Verdict::Unknown => "unknown",
        };
        let mut text = format!(
            "{}: {} of {}",
            painted(word, verdict),
            counted(total, "test"),
            self.header.model
        );
        if counts[0] == total {
            text += &format!(", {}\n", counted(self.steps(), "step"));
            text.extend(self.guarantee.iter().map(|promise| format!("guarantee: {promise}\n")));
        } else {
            let failed = if verdict == Verdict::Unknown { "failed, but late" } else { "failed" };
            let labels = ["passed", failed, "flaky", "with an adapter error", "not run"];
            let parts = counts.iter().zip(labels).filter(|(count, _)| **count > 0);
            text += &format!(": {}\n", listed(parts.map(|(n, label)| format!("{n} {label}"))));
        }
        text += &for_params("for", &self.header.params);
        for finding in self.detailed() {
            text += &format!("\n{}\n{}", finding.title(), finding.failure);
        }
        let rest = &self.findings[self.detailed().len()..];
        if !rest.is_empty() {
            let count =
                counted(rest.iter().map(|finding| finding.tests.len()).sum::<usize>(), "test");
            text += &format!("\nnot shown: {count} with other symptoms, listed by --json\n");
        }
        if !self.findings.is_empty() && !self.notes.is_empty() {
            text.push('\n');
        }
        text.extend(self.notes.iter().map(|note| format!("note: {note}\n")));
        text
    }

    pub(crate) fn exhibits(&self) -> Vec<Exhibit> {
        let comparison = |finding: &Finding| finding.failure.exhibit(finding.title());
        let mut table = Table::new(["test", "error"]);
        self.errors().for_each(|(test, message)| table.row([&test.to_string(), message]));
        let errors = (!table.rows.is_empty()).then(|| table.titled("Adapter errors"));
        errors.into_iter().chain(self.findings.iter().map(comparison)).collect()
    }
}

impl fmt::Display for RunReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        anstream::adapter::strip_str(&self.text()).fmt(f)
    }
}
