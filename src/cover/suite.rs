//! A coverage suite, and what became of each goal.

use std::path::Path;

use distinguo_solvers::{Number, StopReason};
use schemars::JsonSchema;
use serde::Serialize;

use super::options::{CoverOptions, Criterion};
use super::planner::{Fate, Plan};
use crate::error::{Error, Result};
use crate::interpreter::FaultKind;
use crate::interpreter::Interpreter;
use crate::model::{ComponentId, Model, TransitionId};
use crate::query::{Cause, Options, Verdict, pick_params};
use crate::step::{Message, Params, Size, Step, describe_params};
use crate::suite::{self, Header, Provenance};
use crate::verify::check;

/// The search for faults of the model gets one part in this many of the time.
const SHARE_OF_CHECK: u32 = 10;

/// One thing to cover.
#[derive(Clone, Debug, Serialize, JsonSchema)]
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

/// Tests for the goals of a [`Criterion`], or with another kind of goal for an interface.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct CoverSuite<G = Goal> {
    /// `unknown` if goals are undecided, or if a fault of the model may hide some.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) verdict: Option<Verdict>,
    /// What passing the suite shows, in words.
    pub(crate) guarantee: String,
    #[serde(flatten)]
    pub(crate) figures: Figures,
    #[serde(flatten)]
    pub(crate) size: Size,
    /// The steps, plus the cost of a reset for each test.
    cost: u64,
    /// No selection of the candidate tests costs less.
    bound: u64,
    /// True only if no cheaper selection of the candidate tests exists.
    optimal: bool,
    /// The goals that are not covered.
    pub(crate) missed: Vec<G>,
    /// For an interface, its classes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) classes: Option<Vec<G>>,
    /// For an interface, a lower bound on the number of tests of any suite.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) fewest_tests: Option<usize>,
    /// The verdict of `check` on the model.
    pub(crate) free_of_faults: Verdict,
    /// The fault of the model that was found, if any.
    notes: Vec<String>,
    params: Params,
    #[serde(skip)]
    contents: Contents<G>,
}

#[derive(Clone, Debug)]
struct Contents<G> {
    header: Header,
    tests: Vec<Vec<Step>>,
    goals: Vec<G>,
    stopped: Option<StopReason>,
}

/// The guarantee in numbers, which a suite's header holds too.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Figures {
    /// The kind of goals.
    pub cover: String,
    /// All goals.
    goals: usize,
    #[serde(flatten)]
    counts: Counts,
    /// For an interface, how many abnormal inputs a test may have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) abnormal_inputs: Option<u16>,
    /// For an interface, the counts of its classes, boundaries and transitions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) by_kind: Option<std::collections::BTreeMap<&'static str, Counts>>,
}

/// How many goals have each fate.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub(super) struct Counts {
    pub covered: usize,
    infeasible: usize,
    skipped: usize,
    undecided: usize,
}

impl Counts {
    pub fn of(fates: impl Iterator<Item = Fate>) -> Self {
        let mut counts = [0; 4];
        fates.for_each(|fate| counts[fate as usize] += 1);
        let [covered, infeasible, skipped, undecided] = counts;
        Self { covered, infeasible, skipped, undecided }
    }
}

/// What a suite is derived from.
pub(super) struct Request {
    /// With every param fixed.
    pub model: Model,
    /// With one budget for all stages.
    pub options: CoverOptions,
    params: Params,
    /// No test runs into a fault, so a fault hides all that lies behind it.
    check: (Verdict, Option<Cause>),
}

impl Request {
    pub fn new(model: &Model, options: &CoverOptions) -> Result<Self> {
        if options.tolerance.is_negative() {
            return Err(Error::Usage("the tolerance is negative".into()));
        }
        let search = options.search.with_one_budget();
        let params = pick_params(model, &search)?;
        let (model, timeout) =
            (model.with_params(&params), search.budget().remaining() / SHARE_OF_CHECK);
        let answer = check(
            &model,
            &Options {
                timeout,
                warnings: false,
                explain: false,
                certificate: false,
                ..search.clone()
            },
        )?;
        // A diagram seldom marks all its ends, and nothing lies behind one.
        let counts = |kind: FaultKind| kind != FaultKind::Deadlock || !model.first().is_diagram;
        let verdict =
            answer.properties.iter().filter(|it| counts(it.kind)).map(|it| it.verdict).max();
        let cause = answer.counterexample.map(|found| found.cause);
        let check = match cause {
            Some(Cause::Fault { kind, .. }) if !counts(kind) => {
                (verdict.unwrap_or(Verdict::Holds), None)
            }
            cause => (answer.verdict, cause),
        };
        Ok(Self { model, options: CoverOptions { search, ..options.clone() }, params, check })
    }

    /// `claim` begins the guarantee. An interface has no criterion.
    pub fn suite<G: Clone>(
        &self,
        criterion: Option<Criterion>,
        mut claim: String,
        goals: Vec<G>,
        fate: fn(&G) -> Fate,
        plan: Plan,
    ) -> Result<CoverSuite<G>> {
        let Self { model, options, params, check: (checked, cause) } = self;
        let counts = Counts::of(goals.iter().map(fate));
        if !params.is_empty() {
            let joint = if criterion.is_some() { "with" } else { "and" };
            claim += &format!(" {joint} {}", describe_params(params));
        }
        let guarantee = claim + &caveats(counts, criterion, &options.tolerance);
        let cause = cause.clone().or(plan.fault.map(|fault| Cause::of(model, &fault)));
        let note = cause.and_then(|cause| match cause {
            Cause::Fault { file, line, message, .. } => Some(format!(
                "{file}:{line}: the model is faulty: {message}; the tests avoid its faults"
            )),
            _ => None,
        });
        let mut size = Size { tests: plan.tests.len(), ..Size::default() };
        plan.tests.iter().flatten().for_each(|step| size.add(step.stimulus.time()));
        let cost = size.steps as u64 + u64::from(options.reset_cost) * size.tests as u64;
        let carried = model.carried().filter(|_| model.has_choices());
        let start = if carried.is_some() {
            Vec::new()
        } else {
            Interpreter::new(model, params)?.start_outputs()?
        };
        let header = Header::new(model.name(), &guarantee, params.clone())
            .with_maps_of(model)
            .carrying(carried)
            .with_tolerance(&options.tolerance);
        // A goal stays open only if the budget, or the part of it for its search, runs out.
        let stopped = options.search.interrupt.stop_reason().unwrap_or(StopReason::Time);
        let stopped = plan.fates.contains(&Fate::Undecided).then_some(stopped);
        let cover = criterion.map_or("interface".into(), |it| format!("{it:?}").to_lowercase());
        Ok(CoverSuite {
            verdict: (counts.undecided > 0 || note.is_some()).then_some(Verdict::Unknown),
            guarantee,
            figures: Figures {
                cover,
                goals: goals.len(),
                counts,
                abnormal_inputs: None,
                by_kind: None,
            },
            size,
            cost,
            bound: if plan.optimal { cost } else { plan.bound },
            optimal: plan.optimal,
            missed: goals.iter().filter(|goal| fate(goal) != Fate::Covered).cloned().collect(),
            classes: None,
            fewest_tests: None,
            free_of_faults: if note.is_some() { Verdict::Violated } else { *checked },
            notes: note.into_iter().collect(),
            params: params.clone(),
            contents: Contents {
                header: header.with_start_outputs(&start),
                tests: plan.tests,
                goals,
                stopped,
            },
        })
    }
}

/// How a guarantee ends: with the goals that are not covered, and the tolerance.
fn caveats(counts: Counts, criterion: Option<Criterion>, tolerance: &Number) -> String {
    let (mut text, are_mutants) = (String::new(), criterion == Some(Criterion::Mutants));
    for (count, words) in [
        (counts.infeasible, if are_mutants { "proved equivalent" } else { "proved infeasible" }),
        (counts.skipped, "skipped for the tolerance"),
        (counts.undecided, "undecided"),
    ] {
        match count {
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

impl<G> CoverSuite<G> {
    /// The steps of each test, with the model's outputs.
    pub fn tests(&self) -> &[Vec<Step>] {
        &self.contents.tests
    }

    /// Every goal.
    pub fn goals(&self) -> &[G] {
        &self.contents.goals
    }

    /// How many goals have this fate.
    pub fn count(&self, fate: Fate) -> usize {
        let Counts { covered, infeasible, skipped, undecided } = self.figures.counts;
        [covered, infeasible, skipped, undecided][fate as usize]
    }

    /// The values of the params for which the tests and the proofs hold.
    pub fn params(&self) -> &Params {
        &self.params
    }

    /// The inputs and waits of all tests.
    pub fn steps(&self) -> usize {
        self.size.steps
    }

    /// The steps, plus the cost of a reset for each test.
    pub fn cost(&self) -> u64 {
        self.cost
    }

    /// No selection of the candidate tests costs less than this.
    pub fn bound(&self) -> u64 {
        self.bound
    }

    /// Whether no selection of the candidate tests is cheaper. Other tests may be.
    pub fn is_optimal(&self) -> bool {
        self.optimal
    }

    /// A fault of the model, if one was found. No test runs into a fault.
    pub fn warning(&self) -> Option<&str> {
        self.notes.first().map(String::as_str)
    }

    /// The budget that ran out, if that left goals undecided.
    pub fn stopped(&self) -> Option<StopReason> {
        self.contents.stopped
    }

    /// What the model emits at the start, which is the right answer to each reset.
    pub fn start_outputs(&self) -> &[Message] {
        &self.contents.header.start_outputs
    }

    /// What passing the suite shows, in words.
    pub fn guarantee(&self) -> String {
        self.guarantee.clone()
    }

    /// Writes the suite as JSON Lines, for `distinguo run`.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        self.save(path.as_ref(), &Provenance::default())
    }

    /// [`CoverSuite::write`], with a header that says where the suite comes from.
    pub fn save(&self, path: &Path, provenance: &Provenance) -> Result<()> {
        let header = self.contents.header.clone().with_provenance(provenance);
        suite::write(path, header.with_details(&self.figures), self.tests())
    }
}
