//! Equivalence and conformance.

use std::collections::BTreeSet;

use distinguo_solvers::reach::{Method, Outcome, TargetId, shorten, solve};
use distinguo_solvers::{Budget, with_deep_stack};

use super::params::are_allowed;
use super::plain::{self, Plain};
use super::{Counterexample, Evidence, Narrowing, Options, Verdict, narrowing, violation};
use crate::encode::{Question, Relation, Run};
use crate::error::Result;
use crate::model::{Model, Signature};

/// The answer of [`equiv`] or [`conforms`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comparison {
    /// Whether the relation holds.
    pub verdict: Verdict,
    /// For `violated`: steps on which the models differ, or on which one is at fault.
    pub counterexample: Option<Counterexample>,
    /// What stands behind any other verdict.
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
    let answer = |verdict, counterexample, evidence| Comparison {
        verdict,
        counterexample,
        evidence: Evidence {
            stopped: budget.stop_reason().filter(|_| verdict == Verdict::Unknown),
            ..evidence
        },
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
    let (verdict, run, evidence) = match (Plain::of(first, options), Plain::of(second, options)) {
        (Some(first), Some(second)) => match plain::distinguish(&first, &second, relation, &budget)
        {
            Ok(Some(run)) => (Verdict::Violated, Some(run), Evidence::default()),
            Ok(None) => (
                Verdict::Holds,
                None,
                Evidence { methods: vec![Method::Unfolding.to_string()], ..Evidence::default() },
            ),
            Err(depth) => (Verdict::Unknown, None, Evidence { depth, ..Evidence::default() }),
        },
        _ => search(&question, is_whole, options, &budget)?,
    };
    let counterexample = run.map(|run| Counterexample::confirm(&question, &run)).transpose()?;
    Ok(answer(verdict, counterexample.map(|confirmed| confirmed.0), evidence))
}

fn search(
    question: &Question,
    is_whole: bool,
    options: &Options,
    budget: &Budget,
) -> Result<(Verdict, Option<Run>, Evidence)> {
    let is_allowed = are_allowed(question, budget)? && is_whole;
    let Some(encoding) = question.encode(budget, violation) else {
        return Ok((Verdict::Unknown, None, Evidence::default()));
    };
    let mut search = options.search(budget);
    search.certificate = options.certificate;
    let solution = solve(&encoding.system, &search);
    let evidence = Evidence::of(&solution, solution.outcomes.iter());
    Ok(match &solution.outcomes[0] {
        Outcome::Reached(witness) => {
            let witness = shorten(&encoding.system, &[TargetId(0)], witness, &search);
            (Verdict::Violated, Some(encoding.decode(&witness)), evidence)
        }
        Outcome::Unreachable(_) if is_allowed => (Verdict::Holds, None, evidence),
        Outcome::Unreachable(_) => (Verdict::Unknown, None, Evidence::default()),
        Outcome::Unknown => (Verdict::Unknown, None, evidence),
    })
}

fn own_names(first: &[Signature], second: &[Signature]) -> [Vec<String>; 2] {
    let [first, second] =
        [first, second].map(|all| all.iter().map(|one| one.name.as_str()).collect::<BTreeSet<_>>());
    [&first - &second, &second - &first].map(|names| names.into_iter().map(String::from).collect())
}
