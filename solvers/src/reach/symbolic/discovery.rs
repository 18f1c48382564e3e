//! Finding an inductive invariant.
//!
//! It starts as the strongest facts about simulated states. While Z3 finds a step that leads out of
//! it, it takes in that step's state and some that follow. This is Houdini's loop, over families of
//! candidates too large to list.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::facts::Facts;
use super::invariant::{Conjunction, Hits, Invariant, Location, View};
use super::templates::{Shape, Templates};
use crate::reach::concrete::{Walk, explore_from, to_fixed};
use crate::reach::{Action, System, TargetId};
use crate::{Answer, Number, Smt, Substitution, Term};

#[derive(Default)]
struct Local {
    facts: Option<Facts>,
    hints: Vec<Term>,
}

pub(crate) struct Discovery<'s> {
    system: &'s System,
    shape: &'s Shape,
    templates: Templates,
    shared: Option<Facts>,
    local: BTreeMap<Location, Local>,
    /// What was weakened since it was last written into `invariant`; `None` is the shared facts.
    weakened: BTreeSet<Option<Location>>,
    /// The locations from which a step may still lead out.
    unsettled: BTreeSet<Location>,
    invariant: Invariant,
    /// How many of Z3's states have been admitted.
    round: u32,
}

impl<'s> Discovery<'s> {
    /// `common` are facts that are known to hold everywhere, the ranges among them.
    pub fn new(
        system: &'s System,
        shape: &'s Shape,
        common: Conjunction,
        samples: &[Vec<Number>],
    ) -> Self {
        let mut discovery = Self {
            system,
            shape,
            templates: Templates::new(system, shape, samples),
            shared: None,
            local: BTreeMap::new(),
            weakened: BTreeSet::new(),
            unsettled: BTreeSet::new(),
            round: 0,
            invariant: Invariant { keys: shape.keys.clone(), common, locations: BTreeMap::new() },
        };
        samples.iter().for_each(|state| _ = discovery.admit(state));
        discovery
    }

    /// Weakens the invariant until it holds of the state, and says whether that changed it.
    fn admit(&mut self, state: &[Number]) -> bool {
        let (system, templates, round) = (self.system, &self.templates, self.round);
        let location = self.shape.keys.iter().map(|key| templates.value(key, state).to_i64());
        let Some(location) = location.collect::<Option<Location>>() else { return false };
        let mut changed = false;
        let known = self.local.entry(location.clone()).or_insert_with(|| {
            changed = true;
            let mut here = Substitution::from_iter(self.invariant.keys_at(&location));
            let hints = system.hints.iter().flat_map(|hint| here.apply(hint).conjuncts().to_vec());
            Local { facts: None, hints: hints.filter(|hint| !hint.is_true()).collect() }
        });
        let hints = known.hints.len();
        known.hints.retain(|hint| !templates.value(hint, state).is_zero());
        changed |= known.hints.len() < hints;
        let facts = if self.shape.shared { &mut self.shared } else { &mut known.facts };
        let weakened = facts.as_mut().is_none_or(|facts| facts.join(state, templates, round));
        facts.get_or_insert_with(|| Facts::of(state, templates, round));
        if weakened && self.shape.shared {
            self.weakened.insert(None);
        }
        if changed || weakened && !self.shape.shared {
            self.weakened.insert(Some(location));
        }
        changed || weakened
    }

    fn write_invariant(&mut self) {
        let written = |facts: &Option<Facts>| {
            facts.as_ref().map(|facts| facts.conjunction(&self.templates)).unwrap_or_default()
        };
        for place in std::mem::take(&mut self.weakened) {
            let Some(location) = place else {
                self.invariant.common =
                    written(&self.shared).and(self.system.in_range().conjuncts());
                // Each location was checked under the stronger facts, so that check is void.
                self.unsettled.extend(self.local.keys().cloned());
                continue;
            };
            let own = written(&self.local[&location].facts).and(&self.local[&location].hints);
            self.invariant.locations.insert(location.clone(), own);
            // Steps into a weaker location still end inside, so only its own are checked again.
            self.unsettled.insert(location);
        }
    }

    /// `None` if Z3 gave no answer, or there are too many locations.
    pub fn fixpoint(mut self, smt: &mut Smt, mut walk: Option<&mut Walk>) -> Option<Invariant> {
        let system = self.system;
        self.write_invariant();
        while self.follow(smt, View::default(), std::slice::from_ref(&system.start), &mut walk)? {}
        // Locations take turns, so that one that keeps changing does not hold up the others.
        let mut last = Location::new();
        loop {
            let next = self.unsettled.range(last..).next().or(self.unsettled.first());
            let Some(location) = next.cloned() else { return Some(self.invariant) };

            let view = self.invariant.view(&location);
            self.unsettled.remove(&location);
            if self.follow(smt, view, &system.actions, &mut walk)? {
                self.unsettled.insert(location.clone());
            }
            last = location;
        }
    }

    /// Admits a state that one of the actions leads to, if there is one outside the invariant.
    fn follow(
        &mut self,
        smt: &mut Smt,
        mut view: View,
        actions: &[Action],
        walk: &mut Option<&mut Walk>,
    ) -> Option<bool> {
        let escapes = self.invariant.escapes(self.system, &mut view, actions);
        let mut answer = self.invariant.allows(&mut view, escapes.clone(), smt);
        if matches!(answer, Answer::Sat(_)) {
            let [brief, whole] = [false, true]
                .map(|whole| self.invariant.query(&mut view, Term::any(escapes.clone()), whole));
            if whole != brief {
                answer = smt.check_with(&whole);
            }
        }
        let model = match answer {
            Answer::Sat(model) => model,
            Answer::Unsat => return Some(false),
            Answer::Unknown => return None,
        };
        let action = &actions[escapes.iter().position(|escape| smt.holds(&model, escape))?];
        let mut after = view.after(self.system, action).0;
        let next: Vec<Term> = self.system.state().iter().map(|it| after.apply(it)).collect();
        // The facts ask only which arrays are equal, so each counts as the first that it equals.
        let value = |term: &Term| match term.is_array() {
            true => next
                .iter()
                .position(|it| it.sort() == term.sort() && smt.holds(&model, &it.equals(term)))
                .map(|first| Number::from(first as i64)),
            false => smt.value(&model, term),
        };
        let state: Vec<Number> = next.iter().map(value).collect::<Option<_>>()?;
        self.round += 1;
        if !self.admit(&state) {
            return None;
        }
        if let Some(walk) = walk
            && let program = walk.runner.program
            && let Some(fixed) = to_fixed(&program.state, &state)
        {
            explore_from(walk, &fixed, |state| self.admit(&program.numbers(state)));
        }
        self.write_invariant();
        (self.local.len() <= self.shape.most_locations).then_some(true)
    }
}

/// Those of the targets that no step from within the invariant reaches.
pub(crate) fn excluded(
    system: &System,
    invariant: &Invariant,
    mut targets: FxHashSet<TargetId>,
    smt: &mut Smt,
) -> FxHashSet<TargetId> {
    let system = &*system.assuming(|| invariant.formula());
    let start = &system.start;
    let at_start = start.hits.iter().map(|(target, hit)| (*target, start.enabled().and(hit)));
    remove_reached(invariant, &mut View::default(), at_start.collect(), &mut targets, smt);
    let hits = Hits::new(system, &invariant.keys, &targets);
    for location in invariant.locations.keys() {
        if targets.is_empty() {
            break;
        }
        let mut view = invariant.view(location);
        let hits = hits.at(location, &mut view);
        remove_reached(invariant, &mut view, hits, &mut targets, smt);
    }
    targets
}

/// Removes each target whose condition may hold.
fn remove_reached(
    invariant: &Invariant,
    view: &mut View,
    mut hits: Vec<(TargetId, Term)>,
    targets: &mut FxHashSet<TargetId>,
    smt: &mut Smt,
) {
    loop {
        hits.retain(|hit| targets.contains(&hit.0));
        let reached: Vec<_> =
            match invariant.allows(view, hits.iter().map(|hit| hit.1.clone()), smt) {
                Answer::Unsat => return,
                Answer::Sat(model) => hits.iter().filter(|hit| smt.holds(&model, &hit.1)).collect(),
                Answer::Unknown => Vec::new(),
            };
        for (target, _) in if reached.is_empty() { hits.iter().collect() } else { reached } {
            targets.remove(target);
        }
    }
}
