//! A suite as steps that a person can follow, and as Gherkin.

use std::path::Path;

use super::document::Document;
use super::outputs::sealed;
use crate::error::{Error, Result};
use crate::files::{STANDARD_OUTPUT, extension};
use crate::model::Model;
use crate::step::{Message, Step, Stimulus, describe_outputs, describe_params};
use crate::suite::{Header, SuiteReader};

/// How a suite is written for people.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Script {
    /// Numbered steps.
    Steps,
    /// A feature with one scenario for each test.
    Gherkin,
}

impl Script {
    /// What a file's extension stands for: `.feature`, or `.txt`. Standard output gets steps.
    pub fn of(path: &Path) -> Option<Self> {
        match extension(path).as_str() {
            "feature" => Some(Self::Gherkin),
            other => (other == "txt" || path == STANDARD_OUTPUT).then_some(Self::Steps),
        }
    }

    /// Writes the tests of a saved suite. With its model, arguments get their names.
    pub fn write(self, suite: &Path, model: Option<&Model>) -> Result<Document> {
        let (header, tests) = SuiteReader::open(suite)?;
        if header.requires.iter().any(|it| it == "plan") {
            return Err(Error::Usage("a plan has no fixed steps; `draw` shows it".into()));
        } else if self == Self::Gherkin && header.carried.is_some() {
            return Err(Error::Usage("this model has choices, so a scenario could fail a correct implementation; use `run`".into()));
        }
        let (writer, params) = (Writer { header: &header, model }, describe_params(&header.params));
        let mut text = match self {
            Self::Gherkin => {
                format!("# {}\nFeature: {}\n", one_line(&header.guarantee), one_line(&header.model))
            }
            Self::Steps if header.carried.is_some() => {
                "The model has choices, so other answers may be right too.\n".into()
            }
            Self::Steps => String::new(),
        };
        for (number, test) in (1..).zip(tests) {
            let lines = match self {
                Self::Steps => writer.steps(number, &test?.steps, &params),
                Self::Gherkin => writer.scenario(number, &test?.steps, &params),
            };
            text.extend(
                lines.iter().flat_map(|line| ["\n".into(), one_line(line)]).chain(["\n".into()]),
            );
        }
        let text = if self == Self::Gherkin { sealed(text, "feature") } else { text };
        Ok(Document::new(text, Vec::new(), Vec::new(), Vec::new()))
    }
}

fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// As Cucumber's `{string}` reads it.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

struct Writer<'w> {
    header: &'w Header,
    model: Option<&'w Model>,
}

impl Writer<'_> {
    fn input(&self, stimulus: &Stimulus) -> String {
        self.model.map_or_else(|| stimulus.to_string(), |it| it.describe_stimulus(stimulus))
    }

    fn outputs(&self, outputs: &[Message]) -> String {
        self.model.map_or_else(
            || describe_outputs(Some(outputs)),
            |it| it.describe_outputs(Some(outputs)),
        )
    }

    fn unit(&self) -> String {
        self.header.time_unit.as_ref().map_or("time units".into(), |it| format!("times {it}"))
    }

    fn steps(&self, number: usize, steps: &[Step], params: &str) -> Vec<String> {
        let expect = |outputs: Option<&[Message]>| match outputs {
            None => " Any answer will do.".into(),
            Some([]) => " Expect no output.".into(),
            Some(outputs) => format!(" Expect {}.", self.outputs(outputs)),
        };
        let (start, with) = (
            &self.header.start_outputs,
            if params.is_empty() { String::new() } else { format!(", with {params}") },
        );
        let first = format!(
            "Start afresh{with}.{}",
            if start.is_empty() { String::new() } else { expect(Some(start)) }
        );
        let each = steps.iter().map(|step| match step.stimulus.time() {
            Some(time) => {
                format!("Wait {time} {}.{}", self.unit(), expect(step.outputs.as_deref()))
            }
            None => {
                format!("Send {}.{}", self.input(&step.stimulus), expect(step.outputs.as_deref()))
            }
        });
        let numbered =
            (0..).zip([first].into_iter().chain(each)).map(|(at, line)| format!("  {at}. {line}"));
        [format!("Test {number}")].into_iter().chain(numbered).collect()
    }

    fn scenario(&self, number: usize, steps: &[Step], params: &str) -> Vec<String> {
        let then = |outputs: &[Message]| match outputs {
            [] => "    Then there is no output".into(),
            outputs => format!("    Then the output is {}", quoted(&self.outputs(outputs))),
        };
        let mut lines = vec![
            format!("  Scenario: Test {number}"),
            format!("    Given a fresh {}", quoted(&self.header.model)),
        ];
        lines.extend(
            (!params.is_empty()).then(|| format!("    And its params are {}", quoted(params))),
        );
        lines.extend(Some(&self.header.start_outputs[..]).filter(|it| !it.is_empty()).map(then));
        for step in steps {
            lines.push(match step.stimulus.time() {
                Some(time) => format!("    When {time} {} pass", self.unit()),
                None => format!("    When {} is sent", quoted(&self.input(&step.stimulus))),
            });
            lines.extend(step.outputs.as_deref().map(then));
        }
        lines
    }
}
