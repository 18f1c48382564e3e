//! Invariants that say something of their own about each location.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::reach::{Action, System, TargetId};
use crate::term::Op;
use crate::{Substitution, Term};

/// A larger choice of the next location is compared with every location instead.
const MOST_DESTINATIONS: u32 = 1024;

/// The values of an invariant's keys.
pub(super) type Location = Vec<i64>;

#[derive(Clone, Debug, Default)]
pub(super) struct Conjunction {
    pub facts: Vec<Term>,
    /// Equalities among the facts, solved for a variable.
    pub definitions: Vec<(Term, Term)>,
}

/// The keys have the values of one of the locations, and both its facts and the common ones hold.
#[derive(Clone, Debug)]
pub(crate) struct Invariant {
    /// Integer variables, by position.
    pub(super) keys: Vec<usize>,
    /// These include the ranges of the variables.
    pub(super) common: Conjunction,
    pub(super) locations: BTreeMap<Location, Conjunction>,
}

/// The view from a set of states: what is known there, and terms simplified by that.
#[derive(Default)]
pub(super) struct View {
    pub assumed: Vec<Term>,
    known: FxHashSet<Term>,
    definitions: Vec<(Term, Term)>,
    pub simplify: Substitution,
}

impl View {
    /// Turns a term about the state after the action into one about the state before it.
    pub fn after(&mut self, system: &System, action: &Action) -> Substitution {
        let updated = |(at, value): &(usize, Term)| {
            (system.variables[*at].term.clone(), self.simplify.apply(value))
        };
        self.definitions.iter().cloned().chain(action.updates.iter().map(updated)).collect()
    }
}

impl Invariant {
    /// The formula and the ranges, with no locations told apart.
    pub fn flat(system: &System, formula: Term) -> Self {
        let common =
            Conjunction { facts: vec![system.in_range(), formula], definitions: Vec::new() };
        Self { keys: Vec::new(), common, locations: [(Vec::new(), Conjunction::default())].into() }
    }

    pub fn formula(&self, system: &System) -> Term {
        self.under(system, &mut Substitution::default(), &FxHashSet::default())
    }

    pub(super) fn view(&self, system: &System, location: &Location) -> View {
        let own = &self.locations[location];
        let keys = self.keys.iter().zip(location);
        let mut definitions: Vec<_> = keys
            .map(|(at, value)| (system.variables[*at].term.clone(), Term::int(*value)))
            .collect();
        definitions.extend(self.common.definitions.iter().chain(&own.definitions).cloned());
        let mut view = View {
            simplify: definitions.iter().cloned().collect(),
            definitions,
            ..View::default()
        };
        for fact in self.common.facts.iter().chain(&own.facts) {
            let fact = view.simplify.apply(fact);
            if !fact.is_true() && view.known.insert(fact.clone()) {
                view.assumed.push(fact);
            }
        }
        view
    }

    /// That the action leads out of the invariant.
    pub(super) fn escape(&self, system: &System, view: &mut View, action: &Action) -> Term {
        let taken = view.simplify.apply(&action.enabled().and(&action.proceeds));
        if taken.is_false() {
            return taken;
        }
        taken.and(&self.under(system, &mut view.after(system, action), &view.known).not())
    }

    /// The invariant after a substitution, without the parts that are known to hold.
    fn under(
        &self,
        system: &System,
        substitution: &mut Substitution,
        known: &FxHashSet<Term>,
    ) -> Term {
        let keys: Vec<Term> =
            self.keys.iter().map(|at| substitution.apply(&system.variables[*at].term)).collect();
        let mut holds = |part: &Conjunction| {
            Term::all(
                part.facts
                    .iter()
                    .map(|fact| substitution.apply(fact))
                    .filter(|fact| !known.contains(fact)),
            )
        };
        holds(&self.common).and(&self.select(&keys, &[], &mut holds))
    }

    /// Branches on the keys that follow those in `chosen`.
    fn select(
        &self,
        keys: &[Term],
        chosen: &[i64],
        holds: &mut dyn FnMut(&Conjunction) -> Term,
    ) -> Term {
        let never = Term::bool(false);
        let Some(key) = keys.get(chosen.len()) else {
            return self.locations.get(chosen).map_or(never, holds);
        };
        let extended = |value: i64| [chosen, &[value]].concat();
        let first_from = |value: i64| {
            let location = self.locations.range(extended(value)..).next()?.0;
            location.starts_with(chosen).then(|| location[chosen.len()])
        };
        if key.is_choice(MOST_DESTINATIONS) {
            let mut arms = FxHashMap::default();
            return key.lift(&mut |leaf| {
                let value = leaf.as_number().and_then(|number| number.to_i64());
                let Some(value) = value.filter(|value| first_from(*value) == Some(*value)) else {
                    return never.clone();
                };
                arms.entry(value)
                    .or_insert_with(|| self.select(keys, &extended(value), holds))
                    .clone()
            });
        }
        let values =
            std::iter::successors(first_from(i64::MIN), |value| first_from(value.checked_add(1)?));
        key.case(values.map(|value| (value, self.select(keys, &extended(value), holds))), &never)
    }
}

/// When each of some targets is reached, sorted so that a location sees only what concerns it.
pub(super) struct Hits {
    anywhere: Vec<(TargetId, Term, Term)>,
    /// By the place of a key, and its value.
    located: FxHashMap<(usize, i64), Vec<(TargetId, Term, Term)>>,
}

impl Hits {
    pub fn new(system: &System, keys: &[usize], targets: &FxHashSet<TargetId>) -> Self {
        let mut hits = Self { anywhere: Vec::new(), located: FxHashMap::default() };
        for action in &system.actions {
            let enabled = action.enabled();
            for (target, hit) in action.hits.iter().filter(|hit| targets.contains(&hit.0)) {
                let key =
                    keys.iter().position(|at| Some(&system.variables[*at].term) == hit.selector());
                match (key, hit.op()) {
                    (Some(key), Op::Case(values)) if hit.args()[1].is_false() => {
                        for (value, arm) in values.iter().zip(&hit.args()[2..]) {
                            hits.located.entry((key, *value)).or_default().push((
                                *target,
                                enabled.clone(),
                                arm.clone(),
                            ));
                        }
                    }
                    _ => hits.anywhere.push((*target, enabled.clone(), hit.clone())),
                }
            }
        }
        hits
    }

    pub fn at(&self, location: &[i64], view: &mut View) -> Vec<(TargetId, Term)> {
        let located =
            location.iter().enumerate().filter_map(|(key, value)| self.located.get(&(key, *value)));
        let all = self.anywhere.iter().chain(located.flatten());
        let hits = all.map(|(target, enabled, hit)| {
            (*target, view.simplify.apply(enabled).and(&view.simplify.apply(hit)))
        });
        hits.filter(|hit| !hit.1.is_false()).collect()
    }
}
