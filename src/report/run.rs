//! The result of a run, for people.

use std::fmt;

use super::style::for_params;
use super::{Exhibit, Table, counted, painted};
use crate::query::Verdict;
use crate::run::{Answer, Coverage, Failure, Finding, Missed, RunReport};
use crate::step::{describe_outputs, listed};

/// A longer failure is shown by its first and last steps.
const SHOWN_STEPS: (usize, usize) = (5, 25);
const MOST_LISTED: usize = 8;

impl Failure {
    /// `get: expected value(1), got nil`.
    pub(crate) fn headline(&self) -> String {
        let step = self.steps.last().map_or("reset".into(), |step| step.stimulus.to_string());
        format!("{step}: expected {}, got {}", self.expected(), self.got())
    }

    /// The right answer to the last step, or all that are allowed.
    fn expected(&self) -> String {
        match (&self.allowed, self.steps.last()) {
            (Some(allowed), _) if allowed.is_empty() => "an answer".into(),
            (Some(allowed), _) => allowed.join(" or "),
            (None, Some(step)) => describe_outputs(step.outputs.as_deref()),
            (None, None) => self.start.to_string(),
        }
    }

    fn got(&self) -> String {
        self.words.last().map_or_else(|| self.actual.to_string(), |[_, answer]| answer.clone())
    }

    /// Each step with its answer, and under the last one what is allowed.
    fn judged(&self, wrong: String) -> Table {
        let mut table = Table::new(["", "step", "answer"]);
        let is_silent = !self.steps.is_empty() && self.start == Answer::Outputs(Some(Vec::new()));
        for (number, [step, answer]) in self.words.iter().enumerate().skip(is_silent.into()) {
            table.row([&number.to_string(), step, answer]);
        }
        let hidden = SHOWN_STEPS.0..table.rows.len().saturating_sub(SHOWN_STEPS.1);
        if hidden.len() > 1 {
            table
                .rows
                .splice(hidden.clone(), [vec![format!("... {}", counted(hidden.len(), "step"))]]);
        }
        table.rows.last_mut().into_iter().for_each(|last| last[2].clone_from(&wrong));
        for (at, allowed) in self.allowed.iter().flatten().enumerate() {
            table.row(["", if at == 0 { "allowed:" } else { "or:" }, allowed]);
        }
        table
    }

    /// The steps beside their answers, for the page.
    pub(super) fn exhibit(&self, title: String) -> Exhibit {
        if self.allowed.is_some() {
            return Exhibit::Table { title, table: self.judged(self.got()) };
        }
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
        if self.allowed.is_some() {
            return write!(f, "{}", self.judged(painted(self.got(), Verdict::Violated)));
        }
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

impl Missed {
    fn words(self) -> &'static str {
        [
            "not reached",
            "never chosen by the implementation",
            "not seen in the answers",
            "proved infeasible",
        ][self as usize]
    }
}

impl Coverage {
    fn text(&self, lists: bool) -> String {
        let counts = self
            .missed
            .chunk_by(|a, b| a.fate == b.fate)
            .map(|it| format!("; {} {}", it.len(), it[0].fate.words()));
        let text = format!(
            "goals: {} of {} covered{}\n",
            self.covered,
            self.goals,
            counts.collect::<String>()
        );
        let open = self.missed.iter().filter(|it| it.fate != Missed::Infeasible).count();
        let mut table = self.table(open.min(MOST_LISTED));
        table.head.clear();
        table.rows.extend(
            (open > MOST_LISTED)
                .then(|| vec![format!("... and {} more, which --json lists", open - MOST_LISTED)]),
        );
        if lists && open > 0 { format!("{text}{table}") } else { text }
    }

    fn table(&self, most: usize) -> Table {
        let mut table = Table::new(["fate", "line", "goal"]);
        for goal in self.missed.iter().take(most) {
            let fate =
                ["not reached", "never chosen", "not seen", "infeasible"][goal.fate as usize];
            table.row([fate.into(), format!("line {}", goal.line), goal.description.clone()]);
        }
        table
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
        text.extend(self.coverage.iter().map(|coverage| coverage.text(self.findings.is_empty())));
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
        let missed = self
            .coverage
            .iter()
            .filter(|it| !it.missed.is_empty())
            .map(|it| it.table(usize::MAX).titled("Goals that were not seen"));
        errors.into_iter().chain(self.findings.iter().map(comparison)).chain(missed).collect()
    }
}

impl fmt::Display for RunReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        anstream::adapter::strip_str(&self.text()).fmt(f)
    }
}
