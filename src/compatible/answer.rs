//! What `compatible` finds.

use schemars::JsonSchema;
use serde::Serialize;

use crate::query::Verdict;
use crate::step::{Params, Step};

/// The answer of [`compatible`](crate::compatible).
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(into = "WireCompatibility")]
#[schemars(with = "WireCompatibility")]
#[non_exhaustive]
pub struct Compatibility {
    /// `holds` if some environment keeps every step from failing, however much time passes.
    pub verdict: Verdict,
    /// The value that was picked for each param. The answer holds for these only.
    pub params: Params,
    /// For `holds`, steps after which the environment can wait, or repeat some of them, for ever.
    /// For `violated`, the steps of an environment that only waits, up to the one that fails.
    pub steps: Vec<Step>,
    /// For `violated`, what goes wrong in the last step.
    pub failure: Option<String>,
    /// For `holds`, what the environment must take care of.
    pub rules: Vec<Rule>,
    /// For how many inputs in a state it stayed open whether a rule is due.
    pub undecided_rules: usize,
}

/// What the environment must mind about one input in one state.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Rule {
    /// Each machine with its state; only the first, if it is the one that refuses the input.
    pub states: Vec<(String, String)>,
    /// The input's name.
    pub input: String,
    /// What the input can lead to there.
    pub hazard: Hazard,
    /// It is proved that the input has this hazard with all arguments, data and times.
    pub always: bool,
    /// What goes wrong in the last step of the example.
    pub failure: String,
    /// Steps that send the input in that state, and then wait until a step fails.
    pub example: Vec<Step>,
}

/// How an input can lead to a step that fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Hazard {
    /// The step itself fails: withhold the input.
    Refused,
    /// A later step fails, whatever the environment does next: withhold the input.
    Doomed,
    /// A timeout fails unless the environment sends more inputs in time.
    Urgent,
}

#[derive(Serialize, JsonSchema)]
struct WireCompatibility {
    verdict: Verdict,
    params: Params,
    #[serde(flatten)]
    grounds: Option<Grounds>,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum Grounds {
    /// The rules, and steps after which the environment can go on for ever.
    Compatible { rules: Vec<Rule>, undecided_rules: usize, environment: Vec<Step> },
    /// The run of an environment that only waits, and what goes wrong in its last step.
    Incompatible { trace: Vec<Step>, failure: String, shortest: bool },
}

impl From<Compatibility> for WireCompatibility {
    fn from(answer: Compatibility) -> Self {
        let Compatibility { verdict, params, steps, failure, rules, undecided_rules } = answer;
        let grounds = match failure {
            Some(failure) => Grounds::Incompatible { trace: steps, failure, shortest: true },
            None => Grounds::Compatible { rules, undecided_rules, environment: steps },
        };
        Self { verdict, params, grounds: (verdict != Verdict::Unknown).then_some(grounds) }
    }
}
