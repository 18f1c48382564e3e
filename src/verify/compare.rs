//! Equivalence and conformance.

use std::collections::BTreeSet;

use distinguo_solvers::{Budget, with_deep_stack};
use schemars::JsonSchema;
use serde::Serialize;

use super::plain::{self, Plain};
use super::violations::violations;
use super::{observations, settings, sizes};
use crate::error::Result;
use crate::model::{Model, Signature};
use crate::query::{
    Answer, Counterexample, Effort, Engine, Evidence, Narrowing, Options, Question, Relation,
    Trace, Verdict, are_allowed, narrowing,
};
use crate::syntax;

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
    /// What became of each of [`Options::lemmas`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lemmas: Vec<Lemma>,
}

/// A condition that was suggested as an invariant of two models.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Lemma {
    /// As it was given.
    pub condition: String,
    /// Whether it holds for as long as the models answer alike.
    pub verdict: Verdict,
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
    if first.general.is_none() && second.general.is_none() {
        return compare_one_size(first, second, relation, options);
    }
    let options = &options.with_one_budget();
    let [first, second] =
        [first, second].map(|it| Model { name: it.name.clone(), ..it.in_general().clone() });
    let is_whole =
        match narrowing(&first, &second, relation, &options.interrupt.within(options.timeout / 4))?
        {
            Narrowing::Found(found) => {
                let evidence =
                    Evidence::default().behind(Verdict::Violated, options, &options.interrupt);
                return Ok(Comparison::new(
                    [&first, &second],
                    Verdict::Violated,
                    Some(*found),
                    evidence,
                ));
            }
            narrowing => matches!(narrowing, Narrowing::None),
        };
    sizes::decide(
        &Question::comparing(&first, &second, relation),
        is_whole,
        options,
        |models, options| compare_one_size(&models[0], &models[1], relation, options),
    )
}

impl Comparison {
    fn new(
        [first, second]: [&Model; 2],
        verdict: Verdict,
        counterexample: Option<Counterexample>,
        evidence: Evidence,
    ) -> Self {
        let own_inputs = own_names(&first.first().inputs, &second.first().inputs);
        let own_outputs = own_names(&first.last().outputs, &second.last().outputs);
        Self { verdict, counterexample, evidence, own_inputs, own_outputs, lemmas: Vec::new() }
    }
}

impl sizes::Instance for Comparison {
    fn verdict(&self) -> Verdict {
        self.verdict
    }

    fn in_general(mut self, verdict: Verdict, evidence: Evidence) -> Self {
        self.lemmas
            .iter_mut()
            .for_each(|lemma| lemma.verdict = lemma.verdict.max(Verdict::Unknown));
        Self { verdict, evidence, ..self }
    }
}

fn compare_one_size(
    first: &Model,
    second: &Model,
    relation: Relation,
    options: &Options,
) -> Result<Comparison> {
    let lemmas = options.lemmas.iter().map(|text| syntax::lemma(text, [first, second]));
    let (lemmas, budget) = (lemmas.collect::<Result<Vec<_>>>()?, options.budget());
    let question = Question { lemmas: &lemmas, ..Question::comparing(first, second, relation) };
    let answer = |verdict, counterexample, evidence: Evidence| {
        Comparison::new(
            [first, second],
            verdict,
            counterexample,
            evidence.behind(verdict, options, &budget),
        )
    };
    let share = budget.within(budget.remaining() / 4);
    let is_whole = match narrowing(first, second, relation, &share)? {
        Narrowing::Found(found) => {
            return Ok(answer(Verdict::Violated, Some(*found), Evidence::default()));
        }
        Narrowing::None => true,
        Narrowing::Undecided => false,
    };
    if question.models().any(Model::has_choices) {
        let is_allowed = are_allowed(&question, &budget)? && is_whole;
        let found = observations::compare(&question, options, &budget)?;
        let verdict = if is_allowed { found.verdict } else { found.verdict.max(Verdict::Unknown) };
        return Ok(answer(verdict, found.counterexample, found.evidence));
    }
    let (verdict, trace, evidence) = match (Plain::of(first, options), Plain::of(second, options)) {
        (Some(first), Some(second)) if lemmas.is_empty() => {
            match plain::distinguish(&first, &second, relation, &budget) {
                Ok(Some(run)) => {
                    (Verdict::Violated, Some(Trace::new(&question, run)?), Evidence::default())
                }
                Ok(None) => (Verdict::Holds, None, plain::evidence()),
                Err(depth) => (Verdict::Unknown, None, Evidence { depth, ..Evidence::default() }),
            }
        }
        _ => return search(&question, is_whole, options, &budget),
    };
    let counterexample = trace.map(Trace::confirm).transpose()?;
    Ok(answer(verdict, counterexample.map(|confirmed| confirmed.0), evidence))
}

/// The violation is the target `None`, and each lemma's failure is one that is decided if that is cheap.
fn search(
    question: &Question,
    is_whole: bool,
    options: &Options,
    budget: &Budget,
) -> Result<Comparison> {
    // A proof about no params at all, or about too few, would be no proof of the claim.
    let is_allowed = are_allowed(question, budget)? && is_whole;
    let explaining = settings::time_to_explain(options, budget);
    let searching = budget.within(budget.remaining().saturating_sub(explaining));
    let models: Vec<&Model> = question.models().collect();
    let answer = |verdict, counterexample, evidence: Evidence| {
        Comparison::new(
            [models[0], models[1]],
            verdict,
            counterexample,
            evidence.behind(verdict, options, &searching),
        )
    };
    let Some(mut query) = violations(question, &searching) else {
        return Ok(answer(Verdict::Unknown, None, Evidence::default()));
    };
    let lemmas = query.suggest_lemmas();
    let query = query.retarget([None], |step| {
        step.reach(None, step.reaches(&()));
        for (at, lemma) in lemmas.iter().enumerate() {
            step.reach(Some(at), step.completes().and(&step.after(lemma).not()));
        }
    });
    let effort = Effort { certificate: options.certificate, ..options.effort(&searching) };
    let answers = query.solve_any(&effort, Option::is_none);
    let evidence = answers.evidence(Option::is_none);
    let mut comparison = match answers.of(&None) {
        Answer::Reached => {
            let trace = answers.shortest(&options.effort(budget), Option::is_none)?;
            answer(
                Verdict::Violated,
                trace.map(Trace::confirm).transpose()?.map(|it| it.0),
                evidence,
            )
        }
        Answer::Unreachable if is_allowed => answer(Verdict::Holds, None, evidence),
        Answer::Unreachable => answer(Verdict::Unknown, None, Evidence::default()),
        Answer::Open(_) => answer(Verdict::Unknown, None, evidence),
    };
    if let Some((_, relation)) = question.second.filter(|_| answers.of(&None).is_open())
        && options.explain
        && options.engine != Engine::Explicit
    {
        let (budget, violation) =
            (budget.within(explaining), |_: &_| "makes them differ, or is a fault".into());
        let mut obstacle =
            answers.obstacle(&budget.within(explaining / 2), Option::is_none, violation);
        obstacle.proved_with.extend(settings::helpful(
            question,
            options,
            &budget,
            |models, options| {
                Ok(compare_one_size(&models[0], &models[1], relation, options)?.verdict)
            },
        ));
        comparison.evidence.obstacle = Some(obstacle);
    }
    let lemma = |(at, condition): (usize, &String)| Lemma {
        condition: condition.clone(),
        verdict: match answers.of(&Some(at)) {
            Answer::Reached => Verdict::Violated,
            Answer::Unreachable => Verdict::Holds,
            Answer::Open(_) => Verdict::Unknown,
        },
    };
    Ok(Comparison { lemmas: options.lemmas.iter().enumerate().map(lemma).collect(), ..comparison })
}

fn own_names(first: &[Signature], second: &[Signature]) -> [Vec<String>; 2] {
    let [first, second] =
        [first, second].map(|all| all.iter().map(|one| one.name.as_str()).collect::<BTreeSet<_>>());
    [&first - &second, &second - &first].map(|names| names.into_iter().map(String::from).collect())
}
