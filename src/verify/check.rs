//! Is a model free of faults?

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use distinguo_solvers::reach::{
    Method, Outcome, Solution, TargetId, Witness, shorten, solve, tidy,
};
use distinguo_solvers::{Budget, with_deep_stack};

use super::params::are_allowed;
use super::plain::Plain;
use super::warnings::{self, Concern, MOST_LISTED};
use super::{Counterexample, Evidence, Options, Verdict, Warning};
use crate::encode::{Encoding, Event, Question, Run, Side};
use crate::error::{Error, Result};
use crate::formats::graphwalker::Origin;
use crate::interpreter::{Fault, FaultKind};
use crate::model::{ComponentId, Invariant, Model};
use crate::source::Span;

/// After a violation, the other properties get this long, plus the time spent so far.
const TIME_FOR_THE_REST: Duration = Duration::from_secs(2);

/// One part in this many of the time is kept for proofs that do without an undecided invariant.
const KEPT_BACK: u32 = 20;

/// The answer of [`check`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Check {
    /// The worst verdict of any property.
    pub verdict: Verdict,
    /// Each invariant and assertion, and each other kind of fault that the model has room for.
    pub properties: Vec<Property>,
    /// For `violated`: steps that lead to a fault.
    pub counterexample: Option<Counterexample>,
    /// What stands behind any other verdict.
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
#[derive(Clone, Debug, serde::Serialize)]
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
            answer.evidence.methods.push(Method::Unfolding.to_string());
            answer.warn(
                model,
                if options.warnings { warnings::of_plain(model, &plain) } else { Vec::new() },
            )
        }
        None => answer.decide(model, options),
    })?;
    Ok(answer)
}

impl Check {
    fn decide(&mut self, model: &Model, options: &Options) -> Result<()> {
        let (began, budget) = (Instant::now(), options.budget());
        let is_allowed = are_allowed(&Question::about(model), &budget)?;
        let kept = if invariants(model).next().is_some() {
            options.timeout / KEPT_BACK
        } else {
            Duration::ZERO
        };
        let searching = budget.within(budget.remaining().saturating_sub(kept));
        let Some(pass) = Pass::new(model, options, &searching) else {
            (self.verdict, self.evidence.stopped) = (Verdict::Unknown, searching.stop_reason());
            return Ok(());
        };
        let faults = || pass.claims.values().map(|target| &pass.solution.outcomes[target.0]);
        self.evidence = Evidence::of(&pass.solution, faults());
        let mut properties: BTreeMap<Claim, Property> =
            invariants(model).map(|(claim, _)| (claim, property(model, claim))).collect();
        let mut broken = pass.judge(model, &mut properties)?;
        if let Some(witness) = pass.first_witness() {
            let targets: Vec<TargetId> = pass.claims.values().copied().collect();
            let witness =
                shorten(&pass.encoding.system, &targets, witness, &options.search(&budget));
            broken |= self.refute(model, &pass.encoding.decode(&witness), &mut properties)?;
        }
        self.undecided_warnings = pass
            .concerns
            .values()
            .filter(|target| matches!(pass.solution.outcomes[target.0], Outcome::Unknown))
            .count();
        self.warn(model, pass.concerns_that_apply())?;

        let rest = budget.within(TIME_FOR_THE_REST + began.elapsed());
        let late = reconsider(model, &mut properties, broken, options, &rest)?;
        if let Some(run) = late.filter(|_| self.counterexample.is_none()) {
            self.refute(model, &Run { shortest: false, ..run }, &mut properties)?;
        }
        for property in properties.values_mut().filter(|_| !is_allowed) {
            property.verdict = property.verdict.max(Verdict::Unknown);
        }
        self.properties = properties.into_values().collect();
        let at_best = if is_allowed { Verdict::Holds } else { Verdict::Unknown };
        self.verdict =
            self.properties.iter().map(|property| property.verdict).fold(at_best, Ord::max);
        self.evidence.stopped =
            searching.stop_reason().filter(|_| self.verdict == Verdict::Unknown);
        Ok(())
    }

    /// Makes the run the counterexample, and says whether it breaks an invariant.
    fn refute(
        &mut self,
        model: &Model,
        run: &Run,
        properties: &mut BTreeMap<Claim, Property>,
    ) -> Result<bool> {
        let (counterexample, fault) = Counterexample::confirm(&Question::about(model), run)?;
        self.counterexample = Some(counterexample);
        Ok(fault.is_some_and(|fault| blame(model, &fault, properties)))
    }

    /// The concerns come sorted by kind.
    fn warn(&mut self, model: &Model, found: Vec<(Concern, Option<Run>)>) -> Result<()> {
        for kind in found.chunk_by(|a, b| a.0.kind() == b.0.kind()) {
            self.unlisted_warnings += kind.len().saturating_sub(MOST_LISTED);
            for (concern, example) in kind.iter().take(MOST_LISTED) {
                self.warnings.push(concern.warning(model, example.as_ref())?);
            }
        }
        Ok(())
    }
}

/// One search for all faults, and for what deserves a warning.
struct Pass {
    claims: BTreeMap<Claim, TargetId>,
    concerns: BTreeMap<Concern, TargetId>,
    encoding: Encoding,
    solution: Solution,
}

impl Pass {
    /// `None` if the budget ran out before the search could begin.
    fn new(model: &Model, options: &Options, budget: &Budget) -> Option<Self> {
        let (mut claims, mut concerns) = (BTreeMap::new(), BTreeMap::new());
        let (first, origin) = (ComponentId::default(), Origin::of(model));
        if options.warnings {
            let all = Concern::all_transitions(model, origin.as_ref());
            concerns.extend(all.into_iter().zip((0..).map(TargetId)));
        }
        // In a GraphWalker model an input is an edge, which is meant to leave one vertex only.
        let is_graph = origin.is_some();
        let probes: Vec<_> = model
            .first()
            .settled_overlaps
            .iter()
            .map(|probe| (Side::First, first, probe.clone()))
            .collect();
        let mut encoding =
            Question { probes: &probes, ..Question::about(model) }.encode(budget, |event| {
                let next = TargetId(claims.len() + concerns.len());
                let concern = match event {
                    Event::Fault { component, kind, span, .. } => {
                        return Some(*claims.entry(claim(kind, component, span)).or_insert(next));
                    }
                    Event::Unspecified { .. } if is_graph => return None,
                    Event::Unspecified { component, state, trigger, .. } => {
                        Concern::Unspecified(component, state, trigger)
                    }
                    Event::Fired { component, transition, .. } => {
                        let span = model.components[component].transitions[transition].span;
                        return concerns.get(&Concern::Dead(component, span)).copied();
                    }
                    Event::Probe(index) => Concern::Overlap(first, index),
                    Event::Difference => return None,
                };
                options.warnings.then(|| *concerns.entry(concern).or_insert(next))
            })?;
        encoding.system.targets = claims.len() + concerns.len();
        let mut search = options.search(budget);
        (search.any, search.certificate) = (true, options.certificate);
        let required: BTreeSet<&TargetId> = claims.values().collect();
        let targets = (0..encoding.system.targets).map(TargetId);
        search.optional = targets.filter(|target| !required.contains(target)).collect();
        Some(Self { solution: solve(&encoding.system, &search), claims, concerns, encoding })
    }

    fn first_witness(&self) -> Option<&Witness> {
        match &self.solution.outcomes[self.solution.first_reached?.0] {
            Outcome::Reached(witness) => Some(witness),
            _ => None,
        }
    }

    /// Gives each property that is not yet violated its verdict, and says whether an invariant
    /// newly is.
    fn judge(&self, model: &Model, properties: &mut BTreeMap<Claim, Property>) -> Result<bool> {
        let mut broken = false;
        for (claim, target) in &self.claims {
            let verdict =
                &mut properties.entry(*claim).or_insert_with(|| property(model, *claim)).verdict;
            match &self.solution.outcomes[target.0] {
                _ if *verdict == Verdict::Violated => {}
                Outcome::Unreachable(_) => *verdict = Verdict::Holds,
                Outcome::Unknown => *verdict = Verdict::Unknown,
                Outcome::Reached(witness) => {
                    let (_, fault) = Counterexample::confirm(
                        &Question::about(model),
                        &self.encoding.decode(witness),
                    )?;
                    let fault = fault.filter(|fault| {
                        self::claim(fault.kind, fault.component, fault.span) == *claim
                    });
                    let fault = fault.ok_or_else(|| {
                        Error::Internal("the interpreter meets another fault".into())
                    })?;
                    broken |= blame(model, &fault, properties);
                }
            }
        }
        Ok(broken)
    }

    fn concerns_that_apply(&self) -> Vec<(Concern, Option<Run>)> {
        let (mut found, mut examples) = (Vec::new(), Vec::<(TargetId, Witness)>::new());
        let mut listed = BTreeMap::new();
        let is_excluded =
            |target: &TargetId| matches!(self.solution.outcomes[target.0], Outcome::Unreachable(_));
        let is_faultless = self.claims.values().all(is_excluded);
        for (concern, target) in &self.concerns {
            match (concern, &self.solution.outcomes[target.0]) {
                // In a faulty model, a transition may be out of reach only because of the fault.
                (Concern::Dead(..), Outcome::Unreachable(_)) if is_faultless => {
                    found.push((*concern, None))
                }
                (Concern::Unspecified(..) | Concern::Overlap(..), Outcome::Reached(witness)) => {
                    let count: &mut usize = listed.entry(concern.kind()).or_default();
                    *count += 1;
                    found.push((*concern, (*count <= MOST_LISTED).then_some(examples.len())));
                    examples.extend((*count <= MOST_LISTED).then(|| (*target, witness.clone())));
                }
                _ => {}
            }
        }
        tidy(&self.encoding.system, &mut examples);
        found
            .into_iter()
            .map(|(concern, example)| {
                (concern, example.map(|at| self.encoding.decode(&examples[at].1)))
            })
            .collect()
    }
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
    };
    let line = place.map(|(component, span)| model.components[component].source.line(span));
    Property { kind, name: name.into(), line, verdict: Verdict::Holds }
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
        let Some(pass) = Pass::new(&lenient, &options, budget) else {
            for property in properties.values_mut() {
                property.verdict = property.verdict.max(Verdict::Unknown);
            }
            return Ok(found);
        };
        broken = pass.judge(&lenient, properties)?;
        found = found.or_else(|| Some(pass.encoding.decode(pass.first_witness()?)));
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
