//! The search for faults, and for what deserves a warning.

use std::collections::BTreeSet;

use distinguo_solvers::Budget;

use super::deadlock;
use super::properties::{Claim, DEADLOCK, Properties, blame, claim, invariants, property, without};
use super::violations::violations;
use super::warnings::{Concern, MOST_LISTED};
use crate::error::{Error, Result};
use crate::ids::IdVec;
use crate::interpreter::FaultKind;
use crate::model::Milestone;
use crate::model::{BinaryOp, ComponentId, Expr, ExprKind, Model};
use crate::query::{
    Answer, Answers, Effort, Ending, Event, Options, Query, Question, Reductions, Run, Side, Trace,
    Verdict,
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Target {
    Fault(Claim),
    Warning(Concern),
}

impl Target {
    pub fn is_fault(&self) -> bool {
        matches!(self, Self::Fault(_))
    }
}

/// The query whose one target is any fault of a model, deadlock included.
pub(crate) fn faults(model: &Model, budget: &Budget) -> Option<Query<()>> {
    let question = Question { deadlock: model.forbids_deadlock(), ..Question::about(model) };
    let mut query = violations(&question, budget)?;
    query.observe((), query.deadlock(), false);
    Some(query)
}

/// The invariants of systems that are looked at between steps, where no step has to read them.
/// Without time, each cascade is a step, so that misses nothing.
pub(super) fn observed(model: &Model) -> Vec<(Claim, (ComponentId, Expr))> {
    let may_fault = |part: &&Expr| match &part.kind {
        ExprKind::Peer(of, variable, indices) => {
            let shape = &model.components[*of].variables[*variable].field.shape;
            let is_within = |(at, length): (&Expr, &usize)| {
                at.as_const()
                    .and_then(|it| it.to_i64())
                    .is_some_and(|it| (0..*length as i64).contains(&it))
            };
            !indices.iter().zip(shape).all(is_within)
        }
        ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, _, by) => {
            by.as_const().is_none_or(|it| it.is_zero())
        }
        kind => matches!(kind, ExprKind::Select(..) | ExprKind::Expanded(_, Some(_))),
    };
    let own = invariants(model)
        .filter_map(|(claim, it)| Some((claim, (claim.1?.0, it.condition.clone()))));
    let is_observed = |(of, condition): &(ComponentId, Expr)| {
        model.components[*of].is_system()
            && !model.is_timed()
            && !condition.subexpressions().iter().any(may_fault)
    };
    own.filter(|it| is_observed(&it.1)).collect()
}

/// One search for all faults and warnings. `None` if the budget ran out before it could begin.
pub(super) fn search(model: &Model, options: &Options, budget: &Budget) -> Option<Answers<Target>> {
    let (first, is_diagram) = (ComponentId::default(), model.first().is_diagram);
    let dead = if options.warnings { Concern::all_transitions(model) } else { BTreeSet::new() };
    let overlaps = model.first().settled_overlaps.iter();
    let probes: Vec<_> = overlaps.map(|probe| (Side::First, first, probe.clone())).collect();
    let (claims, conditions): (Vec<Claim>, Vec<_>) = observed(model).into_iter().unzip();
    let (lenient, is_fault) =
        (without(model, &claims.iter().copied().collect()), model.forbids_deadlock());
    let deadlock = is_fault || options.warnings && !is_diagram;
    let question = Question {
        probes: &probes,
        conditions: &conditions,
        deadlock,
        ..Question::about(&lenient)
    };
    let originals =
        IdVec::<ComponentId, _>::from_iter(model.components.ids().map(|of| model.original(of)));
    let mut query =
        Query::new(&question, dead.iter().copied().map(Target::Warning), budget, |event| {
            let concern = match event {
                Event::Fault { component, kind, span, .. } => {
                    return Some(Target::Fault(claim(model, kind, component, span)));
                }
                Event::Unspecified { .. } if is_diagram => return None,
                Event::Unspecified { component, state, trigger, .. } => {
                    Concern::Unspecified(originals[component], state, trigger)
                }
                Event::Fired { component, .. }
                    if model.components[component].nested().is_some() =>
                {
                    return None;
                }
                Event::Noted(of, it @ (Milestone::Shadows(_) | Milestone::Preempts(_))) => {
                    Concern::Conflict(of, it)
                }
                Event::Fired { component, transition, .. }
                | Event::Noted(component, Milestone::Takes(transition)) => {
                    let span = model.components[component].written().transitions[transition].span;
                    *dead.get(&Concern::Dead(originals[component], span))?
                }
                Event::Probe(index) => Concern::Overlap(first, index),
                Event::Marked(_) | Event::Noted(..) | Event::Difference => return None,
            };
            options.warnings.then_some(Target::Warning(concern))
        })?;
    for (claim, holds) in claims.into_iter().zip(query.conditions().to_vec()) {
        query.observe(Target::Fault(claim), holds.not(), false);
        query.suggest(holds);
    }
    let target =
        if is_fault { Target::Fault(DEADLOCK) } else { Target::Warning(Concern::Deadlock) };
    let observer = deadlock.then(|| query.observe(target, query.deadlock(), !is_fault)).flatten();
    query.reduce(options, Reductions::Watching, observer);
    let effort = Effort { certificate: options.certificate, ..options.effort(budget) };
    Some(query.solve_any(&effort, Target::is_fault))
}

/// The run up to its first fault. `None` if it has none, which the encoder allows for in a deadlock
/// and in a long cascade.
pub(super) fn faulty(model: &Model, run: Run, budget: &Budget) -> Result<Option<Trace>> {
    let trace = Trace::new(&Question::about(model), run)?;
    Ok(match &trace.ending {
        Ending::Violation(..) => Some(trace),
        _ if !model.forbids_deadlock() => return trace.confirm().map(|_| None),
        _ => deadlock::fault(model, &trace, budget)?.map(|fault| trace.blaming(model, fault)),
    })
}

/// Gives each property that is not yet violated its verdict, and says whether an invariant newly is.
pub(super) fn judge(
    model: &Model,
    answers: &Answers<Target>,
    properties: &mut Properties,
    budget: &Budget,
) -> Result<bool> {
    let (mut broken, observed) = (false, observed(model));
    for (target, answer) in answers.all() {
        let Target::Fault(asked) = *target else { continue };
        let verdict =
            &mut properties.entry(asked).or_insert_with(|| property(model, asked)).verdict;
        if *verdict == Verdict::Violated {
            continue;
        }
        *verdict = if answer == Answer::Unreachable { Verdict::Holds } else { Verdict::Unknown };
        let Some(run) = answers.run(target) else { continue };
        let others = observed.iter().map(|it| it.0).filter(|other| *other != asked).collect();
        let fault = faulty(&without(model, &others), run, budget)?
            .map(Trace::confirm)
            .transpose()?
            .and_then(|it| it.1);
        match fault.filter(|it| claim(model, it.kind, it.component, it.span) == asked) {
            Some(fault) => broken |= blame(model, &fault, properties),
            None if matches!(asked.0, FaultKind::Deadlock | FaultKind::Cascade) => {}
            None => return Err(Error::Internal("the interpreter meets another fault".into())),
        }
    }
    Ok(broken)
}

/// In order. Those that will be listed come with their example.
pub(super) fn concerns_that_apply(
    answers: &mut Answers<Target>,
) -> Result<Vec<(Concern, Option<Trace>)>> {
    // In a faulty model, a transition may be out of reach only because of the fault.
    let is_faultless = answers.all().all(|(it, answer)| {
        !it.is_fault() || *it == Target::Fault(DEADLOCK) || answer == Answer::Unreachable
    });
    let applying = |(target, answer): (&Target, Answer)| match *target {
        Target::Warning(dead @ Concern::Dead(..)) => {
            (is_faultless && answer == Answer::Unreachable).then_some(dead)
        }
        Target::Warning(concern) => (answer == Answer::Reached).then_some(concern),
        Target::Fault(_) => None,
    };
    let mut found: Vec<Concern> = answers.all().filter_map(applying).collect();
    found.sort();
    let kinds = found.chunk_by(|a, b| a.kind() == b.kind());
    let listed: BTreeSet<Concern> =
        kinds.flat_map(|kind| kind.iter().take(MOST_LISTED)).copied().collect();
    answers.tidy(listed.iter().copied().map(Target::Warning));
    let example =
        |concern| listed.get(&concern).map_or(Ok(None), |it| answers.trace(&Target::Warning(*it)));
    found.iter().map(|concern| Ok((*concern, example(*concern)?))).collect()
}

/// A search ends each run at a broken invariant, so its proofs assume all invariants. This searches
/// again without those that are broken, and then without those that stay undecided. It gives the
/// first faulty run that it meets.
pub(super) fn reconsider(
    model: &Model,
    properties: &mut Properties,
    mut broken: bool,
    options: &Options,
    budget: &Budget,
) -> Result<Option<Run>> {
    let options = Options { warnings: false, certificate: false, ..options.clone() };
    let (mut dropped, mut found) = (BTreeSet::new(), None);
    loop {
        let doubtful = if broken { Verdict::Violated } else { Verdict::Unknown };
        let claims = invariants(model).map(|(claim, _)| claim);
        let before = dropped.len();
        dropped.extend(claims.filter(|claim| properties[claim].verdict == doubtful));
        if dropped.len() == before || properties.values().all(|it| it.verdict >= doubtful) {
            return Ok(found);
        }
        let lenient = without(model, &dropped);
        let Some(answers) = search(&lenient, &options, budget) else {
            properties.values_mut().for_each(|it| it.verdict = it.verdict.max(Verdict::Unknown));
            return Ok(found);
        };
        broken = judge(&lenient, &answers, properties, budget)?;
        found = found.or_else(|| answers.run(answers.first_reached()?));
    }
}
