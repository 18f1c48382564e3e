//! A coverage suite, and what became of each goal.

use std::collections::BTreeSet;
use std::path::Path;

use distinguo_solvers::{Number, StopReason};
use serde_json::json;

use super::goals::Label;
use super::plan::{Plan, answered};
use super::{CoverOptions, Criterion, Faults};
use crate::error::Result;
use crate::formats::graphwalker::Origin;
use crate::interpreter::Interpreter;
use crate::model::{ComponentId, Model, TransitionId};
use crate::step::{Message, Params, Step, describe_params};
use crate::suite::{self, Header};

/// What became of a goal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Fate {
    /// A test of the suite reaches it, or kills the mutant.
    Covered,
    /// It is proved that no test can. A mutant is then equivalent on all that the model specifies.
    Infeasible,
    /// It can be reached on an exact clock, but no test was found that keeps the tolerance.
    Skipped,
    /// The budget ran out before a test or a proof was found, or the model may lack a start.
    Undecided,
}

/// One thing to cover.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Goal {
    /// What became of it.
    pub fate: Fate,
    /// The file of the transition, comparison or statement that it is about.
    pub file: String,
    /// The line in that file.
    pub line: usize,
    /// What it is, in words that may change between releases.
    pub description: String,
    #[serde(skip)]
    pub(crate) component: ComponentId,
    #[serde(skip)]
    pub(crate) transitions: Vec<TransitionId>,
}

/// Tests for the goals of a [`Criterion`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CoverSuite {
    model: String,
    criterion: Criterion,
    params: Params,
    tolerance: Number,
    reset_cost: u32,
    tests: Vec<Vec<Step>>,
    goals: Vec<Goal>,
    bound: Option<u64>,
    faults: Faults,
    stopped: Option<StopReason>,
    start_outputs: Vec<Message>,
}

/// How a guarantee ends: with the goals that are not covered, and the tolerance.
pub(crate) fn caveats(
    count: impl Fn(Fate) -> usize,
    impossible: &str,
    tolerance: &Number,
) -> String {
    let mut text = String::new();
    for (fate, words) in [
        (Fate::Infeasible, &*format!("proved {impossible}")),
        (Fate::Skipped, "skipped for the tolerance"),
        (Fate::Undecided, "undecided"),
    ] {
        match count(fate) {
            0 => {}
            1 => text += &format!("; 1 is {words}"),
            count => text += &format!("; {count} are {words}"),
        }
    }
    if !tolerance.is_zero() {
        text += &format!("; every step keeps {tolerance} away from each time bound and timeout");
    }
    text
}

impl CoverSuite {
    pub(super) fn new(
        model: &Model,
        params: Params,
        criterion: Criterion,
        options: &CoverOptions,
        labels: Vec<Label>,
        plan: Plan,
        faults: Faults,
    ) -> Result<Self> {
        let unstarted: BTreeSet<TransitionId> =
            Origin::of(model).iter().flat_map(Origin::beyond_missing_starts).collect();
        let goal = |(label, &(mut fate)): (Label, &Fate)| {
            let Label { component, transitions, span, mut description } = label;
            if fate == Fate::Infeasible && transitions.iter().any(|id| unstarted.contains(id)) {
                fate = Fate::Undecided;
                description += "; a start may be missing, which --start can name";
            }
            let source = &model.components[component].source;
            let (file, line) = (source.file(span).into(), source.line(span));
            Goal { fate, file, line, description, component, transitions }
        };
        let interpreter = Interpreter::new(model, &Params::new())?;
        Ok(Self {
            model: model.name().into(),
            criterion,
            params,
            tolerance: options.tolerance.clone(),
            reset_cost: options.reset_cost,
            tests: plan
                .tests
                .into_iter()
                .map(|test| answered(&interpreter, test))
                .collect::<Result<_>>()?,
            goals: labels.into_iter().zip(plan.fates.iter()).map(goal).collect(),
            // A goal stays open only if the budget, or the part of it for its search, runs out.
            stopped: (plan.fates.contains(&Fate::Undecided))
                .then(|| options.search.interrupt.stop_reason().unwrap_or(StopReason::Time)),
            bound: (!plan.optimal).then_some(plan.bound),
            faults: faults.or(plan.fault.as_deref(), model),
            start_outputs: interpreter.start_outputs()?,
        })
    }

    /// The steps of each test, with the model's outputs.
    pub fn tests(&self) -> &[Vec<Step>] {
        &self.tests
    }

    /// Every goal of the criterion.
    pub fn goals(&self) -> &[Goal] {
        &self.goals
    }

    /// How many goals have this fate.
    pub fn count(&self, fate: Fate) -> usize {
        self.goals.iter().filter(|goal| goal.fate == fate).count()
    }

    /// The values of the params for which the tests and the proofs hold.
    pub fn params(&self) -> &Params {
        &self.params
    }

    /// The inputs and waits of all tests.
    pub fn steps(&self) -> usize {
        self.tests.iter().map(Vec::len).sum()
    }

    /// The steps, plus the cost of a reset for each test.
    pub fn cost(&self) -> u64 {
        self.steps() as u64 + u64::from(self.reset_cost) * self.tests.len() as u64
    }

    /// No selection of the candidate tests costs less than this.
    pub fn bound(&self) -> u64 {
        self.bound.unwrap_or(self.cost())
    }

    /// Whether no selection of the candidate tests is cheaper. Other tests may be.
    pub fn is_optimal(&self) -> bool {
        self.bound.is_none()
    }

    /// A fault of the model, if one was found. No test runs into a fault.
    pub fn warning(&self) -> Option<&str> {
        self.faults.found.as_deref()
    }

    /// The budget that ran out, if that left goals undecided.
    pub fn stopped(&self) -> Option<StopReason> {
        self.stopped
    }

    pub(crate) fn faults(&self) -> &Faults {
        &self.faults
    }

    /// What the model emits at the start, which is the right answer to each reset.
    pub fn start_outputs(&self) -> &[Message] {
        &self.start_outputs
    }

    /// What passing the suite shows, in words.
    pub fn guarantee(&self) -> String {
        let (verb, goals, impossible) = match self.criterion {
            Criterion::Transitions => ("takes", "transitions", "infeasible"),
            Criterion::Boundaries => {
                ("reaches", "transitions and sides of boundaries", "infeasible")
            }
            Criterion::Pairs => ("takes", "transitions and pairs of transitions", "infeasible"),
            Criterion::Mutants => ("kills", "mutants", "equivalent"),
        };
        let (covered, all) = (self.count(Fate::Covered), self.goals.len());
        let mut text = format!("the suite {verb} {covered} of the {all} {goals} of {}", self.model);
        if !self.params.is_empty() {
            text += &format!(" with {}", describe_params(&self.params));
        }
        text + &caveats(|fate| self.count(fate), impossible, &self.tolerance)
    }

    /// The guarantee in numbers.
    pub(crate) fn figures(&self) -> serde_json::Map<String, serde_json::Value> {
        let counts = [
            ("tests", self.tests.len()),
            ("goals", self.goals.len()),
            ("covered", self.count(Fate::Covered)),
            ("infeasible", self.count(Fate::Infeasible)),
            ("skipped", self.count(Fate::Skipped)),
            ("undecided", self.count(Fate::Undecided)),
        ];
        let counts = counts.map(|(name, count)| (name.into(), json!(count)));
        [("cover".into(), json!(self.criterion))].into_iter().chain(counts).collect()
    }

    /// Writes the suite as JSON Lines, for `distinguo run`.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        let header = Header::new(&self.model, self.guarantee(), self.params.clone());
        self.save(path.as_ref(), header.with_tolerance(&self.tolerance))
    }

    pub(crate) fn save(&self, path: &Path, header: Header) -> Result<()> {
        let header = header.with_start_outputs(&self.start_outputs);
        suite::write(path, Header { details: self.figures(), ..header }, &self.tests)
    }
}
