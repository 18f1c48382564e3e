//! Conformance of models with choices: is each observation of one an observation of the other?

use distinguo_solvers::{Budget, Number};

use super::violations::violations;
use super::{plain, unfolding, walks};
use crate::error::Result;
use crate::model::Model;
use crate::query::{
    Answer, Cause, Counterexample, Effort, Ending, Engine, Evidence, Options, Question, Relation,
    Subsets, Trace, Verdict, small_params,
};
use crate::step::{Message, Stimulus};
use crate::track::{Exchange, Rejection, Rules, Stop, Tracker, Window};

/// A spurious witness shows that more of the specification's choices must be followed.
const LEVELS: [Subsets; 4] = [
    Subsets { slots: 1, actions: 1, candidates: 256 },
    Subsets { slots: 2, actions: 1, candidates: 128 },
    Subsets { slots: 4, actions: 2, candidates: 64 },
    Subsets { slots: 8, actions: 2, candidates: 32 },
];
/// Unfolding gets one part in this many of the time, unless it is the only engine.
const SHARE_OF_UNFOLDING: u32 = 3;
const SHARE_OF_GLANCE: u32 = 30;
const SHARE_OF_WALKS: u32 = 60;

pub(super) struct Outcome {
    pub verdict: Verdict,
    pub counterexample: Option<Counterexample>,
    pub evidence: Evidence,
}

/// The models must allow the same params, as far as the relation asks.
pub(super) fn compare(question: &Question, options: &Options, budget: &Budget) -> Result<Outcome> {
    let models: Vec<&Model> = question.models().collect();
    // Each part has a specification, and an implementation unless it asks for faults.
    let parts: &[(usize, Option<usize>)] = match question.second {
        Some((_, Relation::Equivalent)) => &[(0, Some(1)), (1, Some(0))],
        _ => &[(0, None), (0, Some(1))],
    };
    let mut all =
        Outcome { verdict: Verdict::Holds, counterexample: None, evidence: Evidence::default() };
    let (mut certificates, mut depths) = (Vec::new(), Vec::new());
    for (done, &(first, second)) in parts.iter().enumerate() {
        let share = budget.within(budget.remaining() / (parts.len() - done) as u32);
        let effort = Effort { certificate: options.certificate, ..options.effort(&share) };
        let lemmas = if first == 0 { question.lemmas } else { &[] };
        let part = match second {
            Some(second) => conforms(
                &Question {
                    lemmas,
                    ..Question::comparing(models[first], models[second], Relation::Conforms)
                },
                &effort,
            )?,
            None => decide(&Question::about(models[first]), &effort, |trace| {
                Ok(Some(trace.confirm()?.0))
            })?,
        };
        if let Some(found) = part.counterexample {
            let found = Counterexample { side: second.or(Some(first)), has_choices: true, ..found };
            let earlier = all.counterexample.take().filter(|it| it.inputs() <= found.inputs());
            let shortest = earlier.as_ref().is_none_or(|it| it.shortest)
                && found.shortest
                && all.verdict != Verdict::Unknown;
            all.counterexample = Some(Counterexample { shortest, ..earlier.unwrap_or(found) });
        } else if let Some(found) = &mut all.counterexample {
            found.shortest &= part.verdict == Verdict::Holds;
        }
        all.verdict = all.verdict.max(part.verdict);
        depths.extend((part.verdict == Verdict::Unknown).then_some(part.evidence.depth));
        all.evidence.methods.extend(part.evidence.methods);
        certificates.push(part.evidence.certificate);
    }
    all.evidence.methods.sort();
    all.evidence.methods.dedup();
    all.evidence.depth = depths.into_iter().min().unwrap_or_default();
    all.evidence.certificate =
        certificates.into_iter().collect::<Option<Vec<_>>>().map(|it| it.join("(reset)\n"));
    Ok(all)
}

/// Unfolding never ends on an infinite pair, so both engines get a short turn before their long one.
fn conforms(question: &Question, effort: &Effort) -> Result<Outcome> {
    let part = |share: u32| effort.budget.within(effort.budget.remaining() / share);
    if effort.engine == Engine::Symbolic || effort.certificate {
        return prove(question, effort);
    }
    let glance = part(if effort.engine == Engine::Explicit { 1 } else { SHARE_OF_GLANCE });
    if let Some(outcome) = unfold(question, &glance, effort)? {
        return Ok(outcome);
    }
    if glance.is_spent() && !effort.budget.is_spent() {
        let outcome = prove(question, &Effort { budget: part(SHARE_OF_GLANCE), ..effort.clone() })?;
        if outcome.verdict == Verdict::Holds
            || outcome.counterexample.as_ref().is_some_and(|it| it.shortest)
        {
            return Ok(outcome);
        }
        if let Some(outcome) = unfold(question, &part(SHARE_OF_UNFOLDING), effort)? {
            return Ok(outcome);
        }
    }
    prove(question, effort)
}

/// `None` if the pair is too large for this share of the budget.
fn unfold(question: &Question, share: &Budget, effort: &Effort) -> Result<Option<Outcome>> {
    let Some((second, _)) = question.second else { return Ok(None) };
    let Ok(run) = unfolding::violation(question.first, second, share) else { return Ok(None) };
    let Some(run) = run else {
        let evidence = plain::evidence();
        return Ok(Some(Outcome { verdict: Verdict::Holds, counterexample: None, evidence }));
    };
    let found = confirm(question, Trace::new(&Question::about(second), run)?, &effort.budget)?;
    Ok(found.map(|found| Outcome {
        verdict: Verdict::Violated,
        counterexample: Some(found),
        evidence: Evidence::default(),
    }))
}

fn prove(question: &Question, effort: &Effort) -> Result<Outcome> {
    let levels = if question.first.has_choices() { &LEVELS[..] } else { &LEVELS[..1] };
    let mut outcome =
        Outcome { verdict: Verdict::Unknown, counterexample: None, evidence: Evidence::default() };
    for (level, subsets) in levels.iter().enumerate().take_while(|_| !effort.budget.is_spent()) {
        let depth = outcome.evidence.depth;
        outcome = decide(&Question { subsets: Some(*subsets), ..*question }, effort, |trace| {
            confirm(question, trace, &effort.budget)
        })?;
        outcome.evidence.depth = outcome.evidence.depth.max(depth);
        if level == 0
            && outcome.verdict == Verdict::Unknown
            && let found @ Some(_) = walk(question, effort)?
        {
            return Ok(Outcome { verdict: Verdict::Violated, counterexample: found, ..outcome });
        }
        if outcome.verdict != Verdict::Unknown {
            break;
        }
    }
    Ok(outcome)
}

fn walk(question: &Question, effort: &Effort) -> Result<Option<Counterexample>> {
    let budget = &effort.budget.within(effort.budget.remaining() / SHARE_OF_WALKS);
    let Some(((second, _), params)) = question.second.zip(small_params(question, budget)) else {
        return Ok(None);
    };
    let Some(run) = walks::violation([question.first, second], &params, effort.seed, budget)?
    else {
        return Ok(None);
    };
    confirm(question, Trace::new(&Question::about(second), run)?, &effort.budget)
}

/// `confirm` gives `None` for a witness that is spurious.
fn decide(
    question: &Question,
    effort: &Effort,
    confirm: impl Fn(Trace) -> Result<Option<Counterexample>>,
) -> Result<Outcome> {
    let Some(mut query) = violations(question, &effort.budget) else {
        return Ok(Outcome {
            verdict: Verdict::Unknown,
            counterexample: None,
            evidence: Evidence::default(),
        });
    };
    query.suggest_lemmas();
    let mut answers =
        query.retarget([()], |step| step.reach((), step.reaches(&()))).solve_any(effort, |()| true);
    let (mut counterexample, is_proved) = (None, answers.of(&()) == Answer::Unreachable);
    answers.tidy([()]);
    // Every violation is a witness, so the shortest witness is the shortest violation if it is one.
    if let Some(found) = answers.trace(&())?.map(&confirm).transpose()?.flatten() {
        let shortest = answers.shortest(effort, |()| true)?.map(&confirm).transpose()?.flatten();
        counterexample = shortest.or(Some(Counterexample { shortest: false, ..found }));
    }
    let verdict = match &counterexample {
        Some(_) => Verdict::Violated,
        None if is_proved => Verdict::Holds,
        None => Verdict::Unknown,
    };
    Ok(Outcome { verdict, counterexample, evidence: answers.evidence(|()| true) })
}

/// The trace is the implementation's. It counts if all that the specification may be in specify its
/// steps, and if it ends in a fault or none of them explains it.
fn confirm(
    question: &Question,
    mut trace: Trace,
    budget: &Budget,
) -> Result<Option<Counterexample>> {
    let rules = Rules::new(question.first, &trace.run.params, 0, budget)?;
    let is_fault = matches!(trace.ending, Ending::Violation(..));
    let (mut now, mut tracker) =
        (Number::ZERO, Tracker::start(&rules, &Window::default()).map_err(Rejection::from));
    let steps = trace.steps.iter().map(|step| (Some(&step.stimulus), &step.outputs));
    let mut taken = 0;
    for (stimulus, outputs) in [(None, &trace.start_outputs)].into_iter().chain(steps) {
        let Ok(before) = &tracker else { break };
        taken += 1;
        let outputs = outputs.as_deref().filter(|_| !is_fault || taken <= trace.steps.len());
        tracker = observe(before, stimulus, outputs, &now);
        now = stimulus.and_then(Stimulus::time).map_or(now.clone(), |time| &now + time);
    }
    let Err(Rejection::NotAllowed(allowed)) = tracker else { return Ok(None) };
    if !is_fault || taken <= trace.steps.len() {
        let model = question.models().last().map_or(String::new(), |model| model.name.clone());
        trace.steps.truncate(taken - 1);
        trace.ending = Ending::Violation(Cause::NotAllowed { model, allowed }, None);
    }
    Ok(Some(trace.confirm()?.0))
}

/// A step of a witness, whose outputs all come at its end. Without outputs, no answer is right.
fn observe<'r>(
    before: &Tracker<'r>,
    stimulus: Option<&Stimulus>,
    outputs: Option<&[Message]>,
    now: &Number,
) -> Result<Tracker<'r>, Rejection> {
    let none = [Exchange::no_answer()];
    let outputs = outputs.unwrap_or(&none);
    let times = vec![stimulus.and_then(Stimulus::time).cloned(); outputs.len()];
    match stimulus {
        Some(Stimulus::Input(input)) => {
            let after = before.input(input, &Window::at(now.clone()))?;
            if after.is_empty() {
                Err(Stop::Impossible.into())
            } else {
                after.exchange(&Exchange::exact(None, outputs, &[], now))
            }
        }
        _ => before.exchange(&Exchange::exact(stimulus, outputs, &times, now)),
    }
}
