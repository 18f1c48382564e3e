//! What fault location finds.

use std::borrow::Borrow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::mutation::Kind;
use crate::query::Verdict;
use crate::run::{FailedTest, Failure};
use crate::step::{Params, Step};

/// One way in which a transition departs from the model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Fault {
    /// The kind of fault.
    pub kind: Kind,
    /// The transition, as `Machine.State.input`.
    pub transition: String,
    /// The machine's file.
    pub file: String,
    /// The line of the transition, statement or expression at fault.
    pub line: usize,
    /// What it does wrong, such as ``goes to `Idle` ``.
    pub description: String,
}

/// Faults of one component that together agree with every answer of the implementation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Explanation {
    /// The name of the machine.
    pub component: String,
    /// One fault, unless more were allowed.
    pub faults: Vec<Fault>,
}

/// Why several explanations remain. If no failure was seen, the model itself counts as one.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Ambiguity {
    /// At most one remains.
    None,
    /// It is proved that no experiment tells them apart.
    Equivalent,
    /// It is proved that they differ only after one of them has left the model.
    Unspecified,
    /// No test within the given depth tells them apart.
    Bounded,
    /// A search ended before it could tell them apart or prove that nothing does.
    Undecided,
    /// They are all in one component, and no more was asked for.
    Unexamined,
}

/// What an implementation was sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Cost {
    /// The inputs.
    pub inputs: usize,
    /// The waits.
    pub waits: usize,
    /// The resets, the first one included.
    pub resets: usize,
}

/// The answer of [`locate`](crate::locate).
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The name of the system.
    #[serde(skip)]
    pub system: String,
    /// `violated` if a failure was seen, and `holds` if every fault that a test is sure to show is
    /// ruled out.
    pub verdict: Verdict,
    /// The components that can explain the failure, in the system's order. There are none if no
    /// failure was seen, or if no hypothesis explains it.
    pub components: Vec<String>,
    /// The hypotheses that agree with all answers, the smaller ones first.
    pub explanations: Vec<Explanation>,
    /// Why more than one is left.
    pub ambiguity: Ambiguity,
    /// How many hypotheses there were at the start.
    pub hypotheses: usize,
    /// The value of each param.
    pub params: Params,
    /// What the diagnosis took.
    pub cost: Cost,
    /// What testing the diagnosis for further faults took besides.
    pub confirmation: Cost,
    /// If [`Options::certificate`](crate::Options::certificate) is set: the obligations of the
    /// symbolic method's proofs, as SMT-LIB whose every query is `unsat`.
    #[serde(skip)]
    pub certificate: Option<String>,
    /// The budget that ran out, if one did.
    #[serde(skip)]
    pub stopped: Option<distinguo_solvers::StopReason>,
    #[serde(flatten)]
    pub(super) replayable: Option<FailedTest>,
    #[serde(skip)]
    pub(crate) failure: Option<Failure>,
    /// The experiments ended because the implementation could not keep their schedule.
    #[serde(skip)]
    pub(crate) fell_behind: bool,
}

impl Diagnosis {
    pub(super) fn new(
        system: &str,
        failure: Option<Failure>,
        explanations: Vec<Explanation>,
        ambiguity: Ambiguity,
        order: &[String],
    ) -> Self {
        let verdict = match ambiguity {
            _ if failure.is_some() => Verdict::Violated,
            Ambiguity::None | Ambiguity::Equivalent | Ambiguity::Unspecified => Verdict::Holds,
            _ => Verdict::Unknown,
        };
        Self {
            system: system.into(),
            verdict,
            components: failure.as_ref().map_or(Vec::new(), |_| blamed(&explanations, order)),
            explanations,
            ambiguity,
            hypotheses: 0,
            params: Params::new(),
            cost: Cost::default(),
            confirmation: Cost::default(),
            certificate: None,
            stopped: None,
            replayable: failure.clone().map(FailedTest::from),
            failure,
            fell_behind: false,
        }
    }

    /// The test that failed first, up to its wrong answer, with the outputs that the model expects.
    pub fn failed_test(&self) -> Option<&[Step]> {
        self.failure.as_ref().map(|failure| failure.steps.as_slice())
    }
}

/// Those of the components that some explanation blames.
pub(super) fn blamed(
    explanations: &[impl Borrow<Explanation>],
    components: &[String],
) -> Vec<String> {
    let is_blamed =
        |name: &&String| explanations.iter().any(|one| one.borrow().component == **name);
    components.iter().filter(is_blamed).cloned().collect()
}
