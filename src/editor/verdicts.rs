//! `check` on each model of a file, as marks in its text.

use super::buffer::{Buffer, Mark, Severity};
use crate::error::Result;
use crate::model::Settings;
use crate::query::{Cause, Options, Verdict};
use crate::report::Report;
use crate::source::Span;
use crate::step::Params;
use crate::syntax::symbols::Kind;
use crate::syntax::{self, Chosen};
use crate::verify::{WarningKind, check};

impl Buffer {
    /// The models share the time-out. One that is a part of another is checked there, since alone it
    /// may get inputs that it never does. `show` gets the marks of each in turn.
    pub fn verify(&self, options: &Options, mut show: impl FnMut(Vec<Mark>)) {
        let Ok(file) = syntax::parse(&self.source) else { return };
        let parts = Vec::from_iter(
            self.symbols.definitions.values().chain(self.symbols.chains.values().flatten()),
        );
        let models = self
            .symbols
            .all
            .entries()
            .filter(|it| it.1.kind == Kind::Model && !parts.contains(&&it.0));
        let (models, budget) = (Vec::from_iter(models.map(|it| &it.1.name)), options.budget());
        for (done, name) in models.iter().enumerate().take_while(|_| !budget.is_cancelled()) {
            let options = Options {
                timeout: budget.remaining() / (models.len() - done) as u32,
                ..options.clone()
            };
            let marks = self.marks(&file, (&name.text, name.span), &options);
            show(marks.unwrap_or_else(|error| {
                vec![self.mark(name.span, Severity::Error, error.to_string())]
            }));
        }
    }

    fn marks(
        &self,
        file: &syntax::File,
        (name, span): (&str, Span),
        options: &Options,
    ) -> Result<Vec<Mark>> {
        let model = match file.choose(Some(name))? {
            Chosen::Program(item) if item.is_protocol() => return Ok(Vec::new()),
            Chosen::Program(item) => {
                let program = file.check_program(item)?;
                return Ok(vec![
                    self.verdict(span, Report::Program(&program, &program.check(options)?))?,
                ]);
            }
            Chosen::Model(name) => {
                file.check_model(name, &Settings::new())?.sized(&Params::new())?
            }
        };
        let answer = check(&model, options)?;
        let at_fault = answer.counterexample.as_ref().and_then(|it| match it.cause {
            Cause::Fault { line, .. } => Some(line),
            _ => None,
        });
        let mut marks =
            vec![self.verdict(
                at_fault.map_or(span, |it| self.line(it)),
                Report::Check(&model, &answer),
            )?];
        for property in answer
            .properties
            .iter()
            .filter(|it| it.verdict != Verdict::Holds && it.line != at_fault)
        {
            let message = format!("{}: {} of {name}", property.verdict, property.name);
            marks.extend(
                property
                    .line
                    .map(|it| self.mark(self.line(it), severity(property.verdict), message)),
            );
        }
        for warning in answer.warnings {
            let severity = if warning.kind == WarningKind::Unspecified {
                Severity::Information
            } else {
                Severity::Warning
            };
            marks.push(self.mark(self.line(warning.line), severity, warning.message));
        }
        Ok(marks)
    }

    fn verdict(&self, span: Span, report: Report) -> Result<Mark> {
        let text = anstream::adapter::strip_str(&report.text("")?).to_string();
        // Warnings have marks of their own.
        let text = text.split("\nwarning: ").next().unwrap_or(&text).trim_end();
        Ok(self.mark(span, severity(report.verdict()), text.into()))
    }
}

fn severity(verdict: Verdict) -> Severity {
    match verdict {
        Verdict::Holds => Severity::Hint,
        Verdict::Unknown => Severity::Warning,
        Verdict::Violated => Severity::Error,
    }
}
