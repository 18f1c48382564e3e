//! Is a model free of faults?

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use distinguo_solvers::{Budget, with_deep_stack};
use schemars::JsonSchema;
use serde::Serialize;

use super::plain::{self, Plain};
use super::warnings::{self, Concern, MOST_LISTED, Warning, WarningKind};
use super::{settings, sizes};
use crate::error::{Error, Result};
use crate::formats::graphwalker::Origin;
use crate::interpreter::{Fault, FaultKind};
use crate::model::{ComponentId, Invariant, Model};
use crate::query::{
    Answer, Answers, Counterexample, Effort, Engine, Event, Evidence, Options, Query, Question,
    Run, Side, Trace, Verdict, are_allowed,
};
use crate::source::Span;

/// After a violation, the other properties get this long, plus the time spent so far.
const TIME_FOR_THE_REST: Duration = Duration::from_secs(2);

/// One part in this many of the time is kept for proofs that do without an undecided invariant.
const KEPT_BACK: u32 = 20;

/// The answer of [`check`].
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Check {
    /// The worst verdict of any property.
    pub verdict: Verdict,
    /// Each invariant and assertion, and each other kind of fault that the model has room for.
    pub properties: Vec<Property>,
    /// For `violated`: steps that lead to a fault.
    #[serde(flatten)]
    pub counterexample: Option<Counterexample>,
    /// What stands behind any other verdict.
    #[serde(flatten)]
    pub evidence: Evidence,
    /// At most 100 of each kind.
    pub warnings: Vec<Warning>,
    /// How many more warnings there are.
    pub unlisted_warnings: usize,
    /// For how many transitions, and inputs in a state, it stayed open whether a warning is due.
    pub undecided_warnings: usize,
}

/// One thing that must not go wrong.
///
/// A run goes on past a broken invariant, so invariants do not hide each other. It ends with any
/// other fault.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Property {
    /// The kind of fault that would break it.
    pub kind: FaultKind,
    /// Such as `invariant never_overdrawn`, or `values stay in range`.
    pub name: String,
    /// The line of an invariant or an assertion. For other kinds, that of a fault that was found.
    pub line: Option<usize>,
    /// Whether it holds.
    pub verdict: Verdict,
}

/// Invariants and assertions are told apart by their place. Other faults go by their kind.
type Claim = (FaultKind, Option<(ComponentId, Span)>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Target {
    Fault(Claim),
    Warning(Concern),
}

impl Target {
    fn is_fault(&self) -> bool {
        matches!(self, Self::Fault(_))
    }
}

fn claim(kind: FaultKind, component: ComponentId, span: Span) -> Claim {
    (kind, matches!(kind, FaultKind::Invariant | FaultKind::Assertion).then_some((component, span)))
}

/// Is the model free of faults, for every timed input sequence and all allowed values of its params?
///
/// ```
/// use distinguo::{Model, Options, Settings, Verdict};
///
/// let text = "
///     machine Tank {
///         param capacity: int where capacity >= 1
///         input fill(litres: 1..=50)
///         var level: int = 0
///         initial state Open { on fill(l) if level + l <= capacity { level += l }  otherwise { } }
///         invariant no_spill: level <= capacity
///     }";
/// let answer = distinguo::check(&Model::parse(text, None, &Settings::new())?, &Options::default())?;
/// assert_eq!(answer.verdict, Verdict::Holds);
/// # Ok::<(), distinguo::Error>(())
/// ```
pub fn check(model: &Model, options: &Options) -> Result<Check> {
    match &model.general {
        Some(general) => with_deep_stack(|| {
            sizes::decide(&Question::about(general), true, options, |it, options| {
                check_one_size(&it[0], options)
            })
        }),
        None => check_one_size(model, options),
    }
}

impl sizes::Instance for Check {
    fn verdict(&self) -> Verdict {
        self.verdict
    }

    fn in_general(mut self, verdict: Verdict, evidence: Evidence) -> Self {
        self.properties.iter_mut().for_each(|property| property.verdict = verdict);
        // A transition that is dead at one size may fire at another.
        self.warnings.retain(|warning| warning.kind != WarningKind::Dead);
        Self { verdict, evidence, unlisted_warnings: 0, undecided_warnings: 0, ..self }
    }

    fn at_fault(mut self) -> Self {
        self.properties.iter_mut().for_each(|it| it.verdict = it.verdict.max(Verdict::Unknown));
        self
    }
}

fn check_one_size(model: &Model, options: &Options) -> Result<Check> {
    let mut answer = Check {
        verdict: Verdict::Holds,
        properties: Vec::new(),
        counterexample: None,
        evidence: Evidence::default(),
        warnings: Vec::new(),
        unlisted_warnings: 0,
        undecided_warnings: 0,
    };
    with_deep_stack(|| match Plain::of(model, options) {
        Some(plain) => {
            answer.evidence = plain::evidence().behind(Verdict::Holds, options, &options.interrupt);
            let found =
                options.warnings.then(|| warnings::of_plain(model, &plain, &options.interrupt));
            answer.warn(model, found.transpose()?.unwrap_or_default())
        }
        None => answer.decide(model, options),
    })?;
    Ok(answer)
}

impl Check {
    fn decide(&mut self, model: &Model, options: &Options) -> Result<()> {
        let (began, budget) = (Instant::now(), options.budget());
        let is_allowed = are_allowed(&Question::about(model), &budget)?;
        let explaining = settings::time_to_explain(options, &budget);
        let kept =
            invariants(model).next().map_or(Duration::ZERO, |_| budget.remaining() / KEPT_BACK)
                + explaining;
        let searching = budget.within(budget.remaining().saturating_sub(kept));
        let Some(mut answers) = search(model, options, &searching) else {
            self.verdict = Verdict::Unknown;
            self.evidence = Evidence::default().behind(self.verdict, options, &searching);
            return Ok(());
        };
        let mut properties: BTreeMap<Claim, Property> =
            invariants(model).map(|(claim, _)| (claim, property(model, claim))).collect();
        let mut broken = judge(model, &answers, &mut properties)?;
        if let Some(trace) = answers.shortest(&options.effort(&budget), Target::is_fault)? {
            broken |= self.refute(model, trace, &mut properties)?;
        }
        self.undecided_warnings =
            answers.all().filter(|(it, answer)| !it.is_fault() && answer.is_open()).count();
        let choices = Concern::all_choices(model)
            .into_iter()
            .filter(|_| options.warnings)
            .map(|it| (it, None));
        self.warn(model, concerns_that_apply(&mut answers)?.into_iter().chain(choices).collect())?;
        let rest = budget.remaining().saturating_sub(if self.counterexample.is_none() {
            explaining
        } else {
            Duration::ZERO
        });
        let rest = budget.within(rest.min(TIME_FOR_THE_REST + began.elapsed()));
        let late = reconsider(model, &mut properties, broken, options, &rest)?;
        if let Some(run) = late.filter(|_| self.counterexample.is_none()) {
            let trace = Trace::new(&Question::about(model), Run { shortest: false, ..run })?;
            self.refute(model, trace, &mut properties)?;
        }
        for property in properties.values_mut().filter(|_| !is_allowed) {
            property.verdict = property.verdict.max(Verdict::Unknown);
        }
        self.properties = properties.into_values().collect();
        let at_best = if is_allowed { Verdict::Holds } else { Verdict::Unknown };
        self.verdict =
            self.properties.iter().map(|property| property.verdict).fold(at_best, Ord::max);
        self.evidence =
            answers.evidence(Target::is_fault).behind(self.verdict, options, &searching);
        if self.verdict == Verdict::Unknown && options.explain && options.engine != Engine::Explicit
        {
            let violation = |target: &Target| match target {
                Target::Fault(claim) => format!("breaks {}", described(&property(model, *claim))),
                Target::Warning(_) => String::new(),
            };
            let budget = budget.within(explaining);
            let mut obstacle =
                answers.obstacle(&budget.within(explaining / 2), Target::is_fault, violation);
            let verdict = |models: &[Model], options: &Options| {
                Ok(check_one_size(&models[0], options)?.verdict)
            };
            obstacle.proved_with.extend(settings::helpful(
                &Question::about(model),
                options,
                &budget,
                verdict,
            ));
            self.evidence.obstacle = Some(obstacle);
        }
        Ok(())
    }

    /// Makes the trace the counterexample, and says whether it breaks an invariant.
    fn refute(
        &mut self,
        model: &Model,
        trace: Trace,
        properties: &mut BTreeMap<Claim, Property>,
    ) -> Result<bool> {
        let (counterexample, fault) = trace.confirm()?;
        self.counterexample = Some(counterexample);
        Ok(fault.is_some_and(|fault| blame(model, &fault, properties)))
    }

    /// The concerns come sorted by kind.
    fn warn(&mut self, model: &Model, found: Vec<(Concern, Option<Trace>)>) -> Result<()> {
        for kind in found.chunk_by(|a, b| a.0.kind() == b.0.kind()) {
            self.unlisted_warnings += kind.len().saturating_sub(MOST_LISTED);
            for (concern, example) in kind.iter().take(MOST_LISTED) {
                self.warnings.push(concern.warning(model, example.as_ref())?);
            }
        }
        Ok(())
    }
}

/// One search for all faults, and for what deserves a warning. `None` if the budget ran out before
/// it could begin.
fn search(model: &Model, options: &Options, budget: &Budget) -> Option<Answers<Target>> {
    let (first, origin) = (ComponentId::default(), Origin::of(model));
    let dead = if options.warnings { Concern::all_transitions(model) } else { BTreeSet::new() };
    let overlaps = model.first().settled_overlaps.iter();
    let probes: Vec<_> = overlaps.map(|probe| (Side::First, first, probe.clone())).collect();
    let question = Question { probes: &probes, ..Question::about(model) };
    let query =
        Query::new(&question, dead.iter().copied().map(Target::Warning), budget, |event| {
            let concern = match event {
                Event::Fault { component, kind, span, .. } => {
                    return Some(Target::Fault(claim(kind, component, span)));
                }
                // In a GraphWalker model an input is an edge, which is meant to leave one vertex only.
                Event::Unspecified { .. } if origin.is_some() => return None,
                Event::Unspecified { component, state, trigger, .. } => {
                    Concern::Unspecified(component, state, trigger)
                }
                Event::Fired { component, transition, .. } => {
                    let span = model.components[component].transitions[transition].span;
                    *dead.get(&Concern::Dead(component, span))?
                }
                Event::Probe(index) => Concern::Overlap(first, index),
                Event::Marked(_) | Event::Difference => return None,
            };
            options.warnings.then_some(Target::Warning(concern))
        })?;
    let effort = Effort { certificate: options.certificate, ..options.effort(budget) };
    Some(query.solve_any(&effort, Target::is_fault))
}

/// Gives each property that is not yet violated its verdict, and says whether an invariant newly is.
fn judge(
    model: &Model,
    answers: &Answers<Target>,
    properties: &mut BTreeMap<Claim, Property>,
) -> Result<bool> {
    let mut broken = false;
    for (target, answer) in answers.all() {
        let Target::Fault(asked) = *target else { continue };
        let verdict =
            &mut properties.entry(asked).or_insert_with(|| property(model, asked)).verdict;
        if *verdict == Verdict::Violated {
            continue;
        }
        *verdict = if answer == Answer::Unreachable { Verdict::Holds } else { Verdict::Unknown };
        if let Some(trace) = answers.trace(target)? {
            let fault =
                trace.confirm()?.1.filter(|it| claim(it.kind, it.component, it.span) == asked);
            let fault = fault
                .ok_or_else(|| Error::Internal("the interpreter meets another fault".into()))?;
            broken |= blame(model, &fault, properties);
        }
    }
    Ok(broken)
}

/// In order. Those that will be listed come with their example.
fn concerns_that_apply(answers: &mut Answers<Target>) -> Result<Vec<(Concern, Option<Trace>)>> {
    // In a faulty model, a transition may be out of reach only because of the fault.
    let is_faultless =
        answers.all().all(|(it, answer)| !it.is_fault() || answer == Answer::Unreachable);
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

fn invariants(model: &Model) -> impl Iterator<Item = (Claim, &Invariant)> {
    model.components.entries().flat_map(|(id, machine)| {
        let all =
            machine.states.iter().flat_map(|state| &state.invariants).chain(&machine.invariants);
        all.map(move |invariant| (claim(FaultKind::Invariant, id, invariant.span), invariant))
    })
}

/// A property that holds unless a search says otherwise: the encoder reports no fault that is
/// plainly impossible.
fn property(model: &Model, claim @ (kind, place): Claim) -> Property {
    let name = match kind {
        FaultKind::Invariant => {
            let name = invariants(model)
                .find(|other| other.0 == claim)
                .map_or("", |(_, invariant)| &invariant.name);
            &format!("invariant {name}")
        }
        FaultKind::Assertion => "assertion",
        FaultKind::Range => "values stay in range",
        FaultKind::Index => "indices stay in bounds",
        FaultKind::Division => "no division by zero",
        FaultKind::Overlap => "no guards overlap",
        FaultKind::Deadline => "no deadline is below 1",
        FaultKind::Choice => "each `choose` has a value",
        FaultKind::Missing => "nothing that is missing is used",
        FaultKind::Capacity => "lists and maps have room",
    };
    let line = place.map(|(component, span)| model.components[component].source.line(span));
    Property { kind, name: name.into(), line, verdict: Verdict::Holds }
}

fn described(Property { name, line, .. }: &Property) -> String {
    line.map_or_else(|| format!("\"{name}\""), |line| format!("the {name} on line {line}"))
}

/// Marks the fault's property as violated, and says whether it is an invariant.
fn blame(model: &Model, fault: &Fault, properties: &mut BTreeMap<Claim, Property>) -> bool {
    let claim = claim(fault.kind, fault.component, fault.span);
    let line = Some(model.components[fault.component].source.line(fault.span));
    properties
        .insert(claim, Property { line, verdict: Verdict::Violated, ..property(model, claim) });
    fault.kind == FaultKind::Invariant
}

/// A search ends each run at a broken invariant, so its proofs assume all invariants. This searches
/// again without those that are broken, and then without those that stay undecided. It gives the
/// first faulty run that it meets.
fn reconsider(
    model: &Model,
    properties: &mut BTreeMap<Claim, Property>,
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
        let may_change = |property: &Property| property.verdict < doubtful;
        if dropped.len() == before || !properties.values().any(may_change) {
            return Ok(found);
        }
        let lenient = without(model, &dropped);
        let Some(answers) = search(&lenient, &options, budget) else {
            for property in properties.values_mut() {
                property.verdict = property.verdict.max(Verdict::Unknown);
            }
            return Ok(found);
        };
        broken = judge(&lenient, &answers, properties)?;
        if let (None, Some(first)) = (&found, answers.first_reached()) {
            found = answers.trace(first)?.map(|trace| trace.run);
        }
    }
}

fn without(model: &Model, invariants: &BTreeSet<Claim>) -> Model {
    let mut model = model.clone();
    for id in model.components.ids() {
        let machine = &mut model.components[id];
        let stands = |invariant: &Invariant| {
            !invariants.contains(&claim(FaultKind::Invariant, id, invariant.span))
        };
        machine.invariants.retain(stands);
        machine.states.iter_mut().for_each(|state| state.invariants.retain(stands));
    }
    model
}
