//! Whether the model that tests are derived from is itself at fault.

use crate::error::Result;
use crate::interpreter::Fault;
use crate::model::Model;
use crate::verify::{Cause, Options, Verdict, check};

/// The search for faults gets one part in this many of the time.
const SHARE: u32 = 10;

/// No test runs into a fault, so a fault hides all that lies behind it.
#[derive(Clone, Debug)]
pub(crate) struct Faults {
    /// That of `check`.
    pub verdict: Verdict,
    /// The fault that was found, with its place.
    pub found: Option<String>,
}

impl Faults {
    pub fn of(model: &Model, options: &Options) -> Result<Self> {
        let timeout = options.budget().remaining() / SHARE;
        let options = Options { timeout, warnings: false, certificate: false, ..options.clone() };
        let answer = check(model, &options)?;
        Ok(match answer.counterexample.map(|found| found.cause) {
            Some(Cause::Fault { file, line, message, .. }) => Self::at(&file, line, &message),
            _ => Self { verdict: answer.verdict, found: None },
        })
    }

    /// Takes in a fault that a later stage has met.
    pub fn or(self, met: Option<&Fault>, model: &Model) -> Self {
        let Some(fault) = met.filter(|_| self.found.is_none()) else { return self };
        let source = &model.components[fault.component].source;
        Self::at(source.file(fault.span), source.line(fault.span), &fault.message)
    }

    fn at(file: &str, line: usize, fault: &str) -> Self {
        let found =
            format!("{file}:{line}: the model is faulty: {fault}; the tests avoid its faults");
        Self { verdict: Verdict::Violated, found: Some(found) }
    }
}
