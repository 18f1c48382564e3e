//! Equivalence and conformance.

use std::collections::BTreeSet;

use distinguo_solvers::{Budget, with_deep_stack};
use schemars::JsonSchema;
use serde::Serialize;

use super::plain::{self, Plain};
use crate::error::Result;
use crate::model::{Model, Signature};
use crate::query::{
    Answer, Counterexample, Effort, Event, Evidence, Narrowing, Options, Query, Question, Relation,
    Trace, Verdict, are_allowed, narrowing,
};

/// The answer of [`equiv`] or [`conforms`].
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Comparison {
    /// Whether the relation holds.
    pub verdict: Verdict,
    /// For `violated`: steps on which the models differ, or on which one is at fault.
    #[serde(flatten)]
    pub counterexample: Option<Counterexample>,
    /// What stands behind any other verdict.
    #[serde(flatten)]
    pub evidence: Evidence,
    /// For the first model and the second, the inputs that it alone declares.
    pub own_inputs: [Vec<String>; 2],
    /// For the first model and the second, the outputs that it alone declares.
    pub own_outputs: [Vec<String>; 2],
}

/// Do the models allow the same params, and for all of them give the same outputs to every timed
/// input sequence and leave the same inputs unspecified?
///
/// ```
/// use distinguo::{Model, Options, Settings, Verdict};
///
/// let text = "
///     machine Up {
///         input tick  output ring
///         var count: int = 0
///         initial state Run { on tick if count % 3 == 2 { count += 1; emit ring }  on tick else { count += 1 } }
///     }
///     machine Down {
///         input tick  output ring
///         var left: 0..=9 = 2
///         initial state Run { on tick if left == 0 { left = 3; emit ring }  on tick else { left -= 1 } }
///     }";
/// let model = |name| Model::parse(text, Some(name), &Settings::new());
/// let answer = distinguo::equiv(&model("Up")?, &model("Down")?, &Options::default())?;
///
/// assert_eq!(answer.verdict, Verdict::Violated);
/// let counterexample = answer.counterexample.unwrap();
/// assert_eq!((counterexample.inputs(), counterexample.shortest), (6, true));
/// # Ok::<(), distinguo::Error>(())
/// ```
pub fn equiv(first: &Model, second: &Model, options: &Options) -> Result<Comparison> {
    with_deep_stack(|| compare(first, second, Relation::Equivalent, options))
}

/// Does the implementation allow all params that the specification does, and answer as that does
/// wherever it is specified?
pub fn conforms(
    specification: &Model,
    implementation: &Model,
    options: &Options,
) -> Result<Comparison> {
    with_deep_stack(|| compare(specification, implementation, Relation::Conforms, options))
}

fn compare(
    first: &Model,
    second: &Model,
    relation: Relation,
    options: &Options,
) -> Result<Comparison> {
    let (question, budget) = (Question::comparing(first, second, relation), options.budget());
    let answer = |verdict, counterexample, evidence: Evidence| Comparison {
        verdict,
        counterexample,
        evidence: evidence.behind(verdict, options, &budget),
        own_inputs: own_names(&first.first().inputs, &second.first().inputs),
        own_outputs: own_names(&first.last().outputs, &second.last().outputs),
    };
    let share = budget.within(budget.remaining() / 4);
    let is_whole = match narrowing(first, second, relation, &share)? {
        Narrowing::Found(found) => {
            return Ok(answer(Verdict::Violated, Some(*found), Evidence::default()));
        }
        Narrowing::None => true,
        Narrowing::Undecided => false,
    };
    let (verdict, trace, evidence) = match (Plain::of(first, options), Plain::of(second, options)) {
        (Some(first), Some(second)) => match plain::distinguish(&first, &second, relation, &budget)
        {
            Ok(Some(run)) => {
                (Verdict::Violated, Some(Trace::new(&question, run)?), Evidence::default())
            }
            Ok(None) => (Verdict::Holds, None, plain::evidence()),
            Err(depth) => (Verdict::Unknown, None, Evidence { depth, ..Evidence::default() }),
        },
        _ => search(&question, is_whole, options, &budget)?,
    };
    let counterexample = trace.map(Trace::confirm).transpose()?;
    Ok(answer(verdict, counterexample.map(|confirmed| confirmed.0), evidence))
}

/// The query whose one target is anything that makes a verdict `violated`.
pub(crate) fn violations(question: &Question, budget: &Budget) -> Option<Query<()>> {
    let watch = |event| matches!(event, Event::Fault { .. } | Event::Difference).then_some(());
    Query::new(question, [], budget, watch)
}

fn search(
    question: &Question,
    is_whole: bool,
    options: &Options,
    budget: &Budget,
) -> Result<(Verdict, Option<Trace>, Evidence)> {
    // A proof about no params at all, or about too few, would be no proof of the claim.
    let is_allowed = are_allowed(question, budget)? && is_whole;
    let Some(query) = violations(question, budget) else {
        return Ok((Verdict::Unknown, None, Evidence::default()));
    };
    let effort = Effort { certificate: options.certificate, ..options.effort(budget) };
    let answers = query.solve(&effort);
    let evidence = answers.evidence(|()| true);
    Ok(match answers.of(&()) {
        Answer::Reached => (Verdict::Violated, answers.shortest(&effort, |()| true)?, evidence),
        Answer::Unreachable if is_allowed => (Verdict::Holds, None, evidence),
        Answer::Unreachable => (Verdict::Unknown, None, Evidence::default()),
        Answer::Open(_) => (Verdict::Unknown, None, evidence),
    })
}

fn own_names(first: &[Signature], second: &[Signature]) -> [Vec<String>; 2] {
    let [first, second] =
        [first, second].map(|all| all.iter().map(|one| one.name.as_str()).collect::<BTreeSet<_>>());
    [&first - &second, &second - &first].map(|names| names.into_iter().map(String::from).collect())
}
