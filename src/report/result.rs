//! The answer of any command, in each of its forms.

use distinguo_solvers::{StopReason, with_deep_stack};
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Exhibit, Table, compatible, headline, horn, monitor, page, painted, program, suites, verify,
};
use crate::commands::{Document, EngineComparison, Usage};
use crate::compatible::Compatibility;
use crate::complete::{CompleteSuite, Confirmation};
use crate::cover::{CoverSuite, InterfaceSuite};
use crate::error::Result;
use crate::formats::smtlib::HornClauses;
use crate::formats::spec::Net;
use crate::horn::Satisfiability;
use crate::locate::{Diagnosis, Outlook, Plan};
use crate::model::Model;
use crate::model::program::Program;
use crate::monitor::Monitoring;
use crate::nets::Safety;
use crate::programs::Conformance;
use crate::query::Verdict;
use crate::run::RunReport;
use crate::units::TimeUnit;
use crate::verify::{Check, Comparison};

/// A command's answer, with what it is about.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Report<'r> {
    /// From [`check`](crate::check).
    Check(&'r Model, &'r Check),
    /// From [`equiv`](crate::equiv).
    Equiv(&'r [Model; 2], &'r Comparison),
    /// From [`conforms`](crate::conforms).
    Conforms(&'r [Model; 2], &'r Comparison),
    /// From [`Program::check`].
    Program(&'r Program, &'r Conformance),
    /// From [`Net::check`].
    Net(&'r Net, &'r Safety),
    /// From [`HornClauses::check`].
    Horn(&'r HornClauses, &'r Satisfiability),
    /// From [`compatible`](crate::compatible).
    Compatible(&'r Model, &'r Compatibility),
    /// From [`compare_engines`](crate::compare_engines).
    Engines(&'r EngineComparison),
    /// From [`complete_suite`](crate::complete_suite), with the real length of the time unit.
    Complete(&'r Model, &'r CompleteSuite, Option<&'r TimeUnit>),
    /// From [`cover_suite`](crate::cover_suite), and whether to list every goal that is missed.
    Cover(&'r Model, &'r CoverSuite, Option<&'r TimeUnit>, bool),
    /// The same from [`interface_suite`](crate::interface_suite).
    Interface(&'r Model, &'r InterfaceSuite, Option<&'r TimeUnit>, bool),
    /// From [`confirm`](crate::confirm).
    Confirm(&'r Confirmation),
    /// From [`run`](crate::run).
    Run(&'r RunReport),
    /// From [`monitor`](crate::monitor).
    Monitor(&'r Model, &'r Monitoring),
    /// From [`locate`](crate::locate) or [`Plan::run`].
    Diagnosis(&'r Diagnosis),
    /// From [`Plan::new`] and [`Plan::outlook`].
    Plan(&'r Model, &'r Plan, &'r Outlook),
    /// From [`convert`](crate::convert) or [`draw`](crate::draw).
    Document(&'r Document),
    /// The work stopped before it had a result, for this reason.
    Unknown(&'r str),
}

/// The answer of one command.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum Answer<'r> {
    Check(&'r Check),
    Comparison(&'r Comparison),
    Program(&'r Conformance),
    Net(&'r Safety),
    Horn(&'r Satisfiability),
    Compatible(&'r Compatibility),
    Engines(&'r EngineComparison),
    Complete(&'r CompleteSuite),
    Cover(&'r CoverSuite),
    Interface(&'r InterfaceSuite),
    Confirm(&'r Confirmation),
    Run(&'r RunReport),
    Monitor(&'r Monitoring),
    Diagnosis(&'r Diagnosis),
    Plan(&'r Outlook),
    Document(&'r Document),
    /// The work stopped before it had a result.
    Unknown {
        verdict: Verdict,
        reason: &'r str,
    },
}

/// What `--json` prints: an answer, and what the caller knows besides.
#[derive(Serialize, JsonSchema)]
pub struct Envelope<'r> {
    #[serde(flatten)]
    answer: Answer<'r>,
    /// Which budget ran out, or that a signal came.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("enum" = ["time", "memory", "signal"]))]
    stopped: Option<&'static str>,
    /// From `check`, `equiv` and `conforms` on machines.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub statistics: Option<Usage>,
    /// The file that `draw`, `convert` or `locate` wrote.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
}

impl<'r> Report<'r> {
    /// `holds` for any success.
    pub fn verdict(self) -> Verdict {
        self.split().0
    }

    /// The answer for JSON, with the budget that ran out if one did.
    pub fn envelope(self, stopped: Option<StopReason>) -> Envelope<'r> {
        let stopped = stopped.map(|reason| match reason {
            StopReason::Time => "time",
            StopReason::Memory => "memory",
            _ => "signal",
        });
        Envelope { answer: self.split().1, stopped, statistics: None, file: None }
    }

    fn split(self) -> (Verdict, Answer<'r>) {
        match self {
            Self::Check(_, it) => (it.verdict, Answer::Check(it)),
            Self::Equiv(_, it) | Self::Conforms(_, it) => (it.verdict, Answer::Comparison(it)),
            Self::Program(_, it) => (it.verdict, Answer::Program(it)),
            Self::Net(_, it) => (it.verdict, Answer::Net(it)),
            Self::Horn(_, it) => (it.verdict, Answer::Horn(it)),
            Self::Compatible(_, it) => (it.verdict, Answer::Compatible(it)),
            Self::Engines(it) => (it.verdict, Answer::Engines(it)),
            Self::Complete(_, it, _) => (Verdict::Holds, Answer::Complete(it)),
            Self::Cover(_, it, ..) => (it.verdict.unwrap_or(Verdict::Holds), Answer::Cover(it)),
            Self::Interface(_, it, ..) => {
                (it.verdict.unwrap_or(Verdict::Holds), Answer::Interface(it))
            }
            Self::Confirm(it) => (suites::confirmation(it).0, Answer::Confirm(it)),
            Self::Run(it) => (it.verdict(), Answer::Run(it)),
            Self::Monitor(_, it) => (it.verdict, Answer::Monitor(it)),
            Self::Diagnosis(it) => (it.verdict, Answer::Diagnosis(it)),
            Self::Plan(.., it) => (it.verdict, Answer::Plan(it)),
            Self::Document(it) => (Verdict::Holds, Answer::Document(it)),
            Self::Unknown(reason) => {
                (Verdict::Unknown, Answer::Unknown { verdict: Verdict::Unknown, reason })
            }
        }
    }

    /// For people, with ANSI colour. `files` are the caller's lines about what it wrote.
    pub fn text(self, files: &str) -> Result<String> {
        let text = match self {
            Self::Check(model, answer) => verify::check(model, answer)?,
            Self::Equiv([a, b], answer) => verify::comparison(
                [a, b],
                &format!("{} and {} are equivalent", a.name, b.name),
                answer,
            )?,
            Self::Conforms([a, b], answer) => {
                verify::comparison([a, b], &format!("{} conforms to {}", b.name, a.name), answer)?
            }
            Self::Program(subject, answer) => program::conformance(subject, answer)?,
            Self::Net(net, answer) => program::safety(net, answer),
            Self::Horn(_, answer) => horn::text(answer),
            Self::Compatible(model, answer) => compatible::text(model, answer)?,
            Self::Engines(answer) => engines(answer),
            Self::Complete(_, suite, unit) => return Ok(suites::complete(suite, unit, files)),
            Self::Cover(_, suite, unit, all) => {
                return Ok(suites::cover(suite, (unit, all), files));
            }
            Self::Interface(_, suite, unit, all) => {
                return Ok(suites::interface(suite, (unit, all), files));
            }
            Self::Confirm(answer) => suites::confirmation(answer).1,
            Self::Run(report) => report.text(),
            Self::Monitor(model, answer) => monitor::text(model.name(), answer),
            Self::Diagnosis(diagnosis) => diagnosis.text(),
            Self::Plan(system, _, outlook) => outlook.text(system.name()),
            Self::Document(it) => {
                return Ok(it
                    .notes
                    .iter()
                    .fold(files.into(), |text, note| format!("{text}note: {note}\n")));
            }
            Self::Unknown(reason) => headline(Verdict::Unknown, reason),
        };
        Ok(text + files)
    }

    /// A page that needs no other file. It shows the command line, the text, and what fits the answer.
    pub fn html(self, command_line: &str, text: &str) -> Result<String> {
        let text = anstream::adapter::strip_str(text).to_string();
        with_deep_stack(|| page::render(command_line, &text, &self.exhibits()?))
    }

    fn exhibits(self) -> Result<Vec<Exhibit>> {
        Ok(match self {
            Self::Check(model, it) => {
                verify::exhibits(std::slice::from_ref(model), it.counterexample.as_ref())?
            }
            Self::Equiv(models, it) | Self::Conforms(models, it) => {
                verify::exhibits(models, it.counterexample.as_ref())?
            }
            Self::Program(subject, answer) => program::exhibits(subject, answer)?,
            Self::Net(net, answer) => {
                Vec::from_iter(program::firings(net, answer).map(|it| it.titled("Firings")))
            }
            Self::Horn(_, answer) => {
                Vec::from_iter(horn::derivation(answer).map(|it| it.titled("Derivation")))
            }
            Self::Compatible(model, answer) => compatible::exhibits(model, answer),
            Self::Complete(model, suite, _) => {
                let untaken = model.machines().flat_map(|(of, machine)| {
                    machine
                        .written()
                        .transitions
                        .ids()
                        .map(move |id| ((of, id), super::Standing::Skipped))
                });
                vec![Exhibit::coverage(model, suite.params(), suite.tests(), untaken)?]
            }
            Self::Cover(model, suite, ..) => suites::cover_exhibits(model, suite)?,
            Self::Interface(model, suite, ..) => suites::interface_exhibits(model, suite),
            Self::Run(report) => report.exhibits(),
            Self::Monitor(model, _) => vec![Exhibit::Model(model.clone())],
            Self::Diagnosis(diagnosis) => diagnosis.exhibits(),
            Self::Plan(system, plan, _) => {
                vec![Exhibit::Graph(plan.graph()), Exhibit::Model(system.clone())]
            }
            Self::Document(it) => it
                .models
                .iter()
                .cloned()
                .map(Exhibit::Model)
                .chain(it.graphs.iter().cloned().map(Exhibit::Graph))
                .collect(),
            Self::Engines(_) | Self::Confirm(_) | Self::Unknown(_) => Vec::new(),
        })
    }
}

fn engines(answer: &EngineComparison) -> String {
    let mut table = Table::new(["engine", "verdict", "seconds", "MB", "states", "queries"]);
    for it in &answer.engines {
        let used =
            it.usage.map_or([None; 3], |it| [it.megabytes, Some(it.states), Some(it.queries)]);
        let cells =
            [it.engine.to_string(), painted(it.verdict, it.verdict), format!("{:.3}", it.seconds)];
        table.row(
            cells
                .into_iter()
                .chain(used.map(|count| count.map_or("-".into(), |it| it.to_string()))),
        );
    }
    format!("{}\n\n{table}", painted(answer.verdict, answer.verdict))
}
