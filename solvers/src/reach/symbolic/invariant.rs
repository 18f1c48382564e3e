//! Invariants that say something of their own about each location.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::sums::{by_cases, by_changes};
use crate::reach::{Action, System, TargetId};
use crate::smt::LONG_SUM;

use crate::term::Op;
use crate::{Answer, Smt, Substitution, Term};

/// A larger choice of the next location is compared with every location instead.
const MOST_DESTINATIONS: u32 = 1024;
const MOST_LISTED: usize = 2_000;
const MANY_LOCATIONS: usize = 32;

/// The values of an invariant's keys.
pub(super) type Location = Vec<i64>;

#[derive(Clone, Debug, Default)]
pub(crate) struct Conjunction {
    facts: Vec<Term>,
    /// Equalities among the facts, solved for a variable.
    definitions: Vec<(Term, Term)>,
    /// For each variable, the facts that mention it.
    mentions: OnceLock<FxHashMap<Term, Vec<usize>>>,
    defined: OnceLock<Substitution>,
}

impl Conjunction {
    pub fn new(facts: Vec<Term>, definitions: Vec<(Term, Term)>) -> Self {
        Self { facts, definitions, mentions: OnceLock::new(), defined: OnceLock::new() }
    }

    pub fn and(mut self, facts: &[Term]) -> Self {
        self.facts.extend_from_slice(facts);
        Self::new(self.facts, self.definitions)
    }

    /// That the facts hold and some definition does not. A view substitutes the definitions, which
    /// is sound only if this has no solution.
    pub fn breaks_definitions(&self) -> Term {
        let stated: FxHashSet<&Term> = self.facts.iter().collect();
        let claims = self.definitions.iter().map(|(variable, value)| variable.equals(value));
        let broken = Term::all(claims.filter(|claim| !stated.contains(claim))).not();
        if broken.is_false() { broken } else { Term::all(self.facts.iter().cloned()).and(&broken) }
    }

    fn mentioning(&self, variable: &Term) -> &[usize] {
        let index = self.mentions.get_or_init(|| {
            let mut index: FxHashMap<Term, Vec<usize>> = FxHashMap::default();
            for (at, fact) in self.facts.iter().enumerate() {
                for variable in Term::variables([fact]) {
                    index.entry(variable.clone()).or_default().push(at);
                }
            }
            index
        });
        index.get(variable).map_or(&[], Vec::as_slice)
    }

    /// The facts that share a variable with the terms, directly or through other facts.
    fn connected<'t>(
        &'t self,
        terms: impl IntoIterator<Item = &'t Term>,
    ) -> impl Iterator<Item = &'t Term> {
        let (mut pending, mut found) = (Term::variables(terms), BTreeSet::new());
        while let Some(variable) = pending.pop() {
            for at in self.mentioning(variable).iter().filter(|at| found.insert(**at)) {
                pending.extend(Term::variables([&self.facts[*at]]));
            }
        }
        found.into_iter().map(|at| &self.facts[at])
    }
}

/// The keys have the values of one of the locations, and both its facts and the common ones hold.
#[derive(Clone, Debug)]
pub(crate) struct Invariant {
    /// Integer variables, or integer terms that tell phases apart.
    pub keys: Vec<Term>,
    /// These include the ranges of the variables.
    pub common: Conjunction,
    pub locations: BTreeMap<Location, Conjunction>,
}

/// The view from one location: what is known there, and terms simplified by that. The default
/// view knows nothing.
#[derive(Default)]
pub(super) struct View {
    /// The location's own facts.
    assumed: Vec<Term>,
    known: FxHashSet<Term>,
    /// The location's own definitions, and its keys.
    own: Vec<(Term, Term)>,
    /// The same, on top of the common definitions.
    defined: Substitution,
    /// Applies them, and remembers its results.
    simplify: Substitution,
    /// The common facts hold.
    within: bool,
}

impl View {
    /// Turns a term about the state after the action into one about the state before it. Also
    /// gives the variables that may change.
    pub fn after<'s>(
        &mut self,
        system: &'s System,
        action: &Action,
    ) -> (Substitution, Vec<&'s Term>) {
        let (mut after, mut changed) = (self.defined.clone(), Vec::new());
        for (at, value) in &action.updates {
            // Most updates of a large machine are for other states.
            let variable = &system.variables[*at].term;
            let key = value.selector().and_then(|key| self.own.iter().find(|own| own.0 == *key));
            let value =
                key.and_then(|key| key.1.as_number()?.to_i64()).map_or(value, |key| value.arm(key));
            if value != variable
                && let value = self.simplify.apply(value)
                && value != self.simplify.apply(variable)
            {
                after.insert(variable, &value);
                changed.push(variable);
            }
        }
        (after, changed)
    }
}

impl Invariant {
    /// The formula and the ranges, with no locations told apart.
    pub fn flat(system: &System, formula: Term) -> Self {
        let common = Conjunction::default().and(system.in_range().conjuncts()).and(&[formula]);
        Self { keys: Vec::new(), common, locations: [(Vec::new(), Conjunction::default())].into() }
    }

    /// Whether it speaks of the state alone, and defines only variables. An input would count as
    /// the same before and after a step, and so would a defined term whose variables change.
    pub(super) fn is_well_formed(&self, system: &System) -> bool {
        let (state, parts) = (system.positions(), self.locations.values().chain([&self.common]));
        let defined = parts.clone().flat_map(|part| &part.definitions).map(|pair| &pair.0);
        let mentioned = Term::variables(parts.flat_map(|part| &part.facts).chain(&self.keys));
        defined.chain(mentioned).all(|term| state.contains_key(term))
    }

    /// Whether it is a long list of clauses, with no locations told apart.
    pub(super) fn has_many_facts(&self) -> bool {
        const MANY: usize = 12;
        let is_clause = |fact: &&Term| matches!(fact.signed().0.op(), Op::And | Op::Or);
        self.locations.len() == 1 && self.common.facts.iter().filter(is_clause).count() >= MANY
    }

    /// Whether the ranges are among the common facts.
    pub(super) fn states_ranges(&self, system: &System) -> bool {
        let facts: FxHashSet<&Term> = self.common.facts.iter().collect();
        system.in_range().conjuncts().iter().all(|range| range.is_true() || facts.contains(range))
    }

    /// Its facts beyond the ranges and the hints: the common ones, and then each location's, with the
    /// values of its keys.
    pub fn facts(&self, system: &System) -> Vec<(Vec<Term>, Term)> {
        let stated = Term::all(system.hints.clone()).and(&system.in_range());
        let new = |own: &Conjunction, keys: Vec<(Term, Term)>| {
            let place: Vec<Term> = keys.iter().map(|(key, value)| key.equals(value)).collect();
            let stated = Substitution::from_iter(keys).apply(&stated);
            let stated: FxHashSet<&Term> = stated.all_conjuncts().into_iter().collect();
            let facts = own.facts.iter().flat_map(Term::all_conjuncts);
            let facts = facts.filter(|fact| !fact.is_true() && !stated.contains(fact));
            facts.map(|fact| (place.clone(), fact.clone())).collect::<Vec<_>>()
        };
        let located =
            self.locations.iter().flat_map(|(at, own)| new(own, self.keys_at(at).collect()));
        new(&self.common, Vec::new()).into_iter().chain(located).take(MOST_LISTED).collect()
    }

    pub fn formula(&self) -> Term {
        self.under(&mut Term::clone, &self.common.facts, &FxHashSet::default())
    }

    /// Each key with its value.
    pub(super) fn keys_at(&self, location: &Location) -> impl Iterator<Item = (Term, Term)> {
        self.keys.iter().cloned().zip(location.iter().copied().map(Term::int))
    }

    pub(super) fn view(&self, location: &Location) -> View {
        let own = &self.locations[location];
        // Only a variable can be defined: any other key may change with the variables in it.
        let (variables, phases): (Vec<_>, Vec<_>) =
            self.keys_at(location).partition(|key| key.0.name().is_some());
        let definitions: Vec<_> = variables.into_iter().chain(own.definitions.clone()).collect();
        let mut defined = self
            .common
            .defined
            .get_or_init(|| Substitution::shared(self.common.definitions.clone()))
            .clone();
        definitions.iter().for_each(|(variable, value)| defined.insert(variable, value));
        let mut simplify = defined.clone();
        let facts = phases.iter().map(|(key, value)| key.equals(value)).chain(own.facts.clone());
        let assumed: Vec<Term> = facts.map(|fact| simplify.apply(&fact)).collect();
        let known = assumed.iter().cloned().collect();
        View { assumed, known, own: definitions, defined, simplify, within: true }
    }

    /// The goal, with what is known in the view. Unless `whole` is set, common facts that have no
    /// bearing on it are left out, and a solution need not meet them. Fewer assumptions can only
    /// turn `unsat` into `sat`.
    pub(super) fn query(&self, view: &mut View, goal: Term, whole: bool) -> Term {
        let common: Vec<&Term> = match (view.within && !goal.is_false(), whole) {
            (false, _) => return goal,
            (_, true) => self.common.facts.iter().collect(),
            (_, false) => {
                let defined = view.own.iter().map(|definition| &definition.0);
                self.common.connected(view.assumed.iter().chain(defined).chain([&goal])).collect()
            }
        };
        let common: Vec<Term> = common.into_iter().map(|fact| view.simplify.apply(fact)).collect();
        Term::all(common.into_iter().chain(view.assumed.iter().cloned()).chain([goal]))
    }

    /// Whether some goal can hold in the view, by the brief query. Where many locations have the same
    /// facts, most of their goals come up again and again, so those are taken one by one.
    pub(super) fn allows(
        &self,
        view: &mut View,
        goals: impl IntoIterator<Item = Term>,
        smt: &mut Smt,
    ) -> Answer {
        if self.locations.len() < MANY_LOCATIONS || !view.assumed.is_empty() {
            return smt.check_with(&self.query(view, Term::any(goals), false));
        }
        smt.check_any(goals.into_iter().map(|goal| self.query(view, goal, false)).collect())
    }

    /// For each action, that it leads out of the invariant.
    pub(super) fn escapes(
        &self,
        system: &System,
        view: &mut View,
        actions: &[Action],
    ) -> Vec<Term> {
        actions.iter().map(|action| self.escape(system, view, action)).collect()
    }

    /// That the action leads out of the invariant.
    pub(super) fn escape(&self, system: &System, view: &mut View, action: &Action) -> Term {
        let taken = view.simplify.apply(&action.enabled().and(&action.proceeds));
        if taken.is_false() {
            return taken;
        }
        let (mut after, changed) = view.after(system, action);
        // A common fact that held before still holds if none of its variables changes.
        let touched: BTreeSet<usize> = match view.within {
            true => changed.iter().flat_map(|it| self.common.mentioning(it)).copied().collect(),
            false => (0..self.common.facts.len()).collect(),
        };
        let common: Vec<Term> =
            touched.into_iter().map(|at| self.common.facts[at].clone()).collect();
        let View { simplify, known, .. } = view;
        // The start has no state before it.
        let has_sums = system.variables.len() >= LONG_SUM && !std::ptr::eq(action, &system.start);
        let mut next = |fact: &Term| {
            if has_sums { by_changes(fact, simplify, &mut after) } else { after.apply(fact) }
        };
        taken.and(&self.under(&mut next, &common, known).not())
    }

    /// The locations' facts and some common ones after a substitution, without those known to hold.
    fn under(
        &self,
        substitution: &mut dyn FnMut(&Term) -> Term,
        common: &[Term],
        known: &FxHashSet<Term>,
    ) -> Term {
        let keys: Vec<Term> = self.keys.iter().map(&mut *substitution).collect();
        let mut holds = |facts: &[Term]| {
            let facts = facts.iter().map(&mut *substitution);
            Term::all(facts.filter(|fact| !known.contains(fact)))
        };
        holds(common).and(&self.select(&keys, &[], &mut |own| holds(&own.facts)))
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

/// A target, when an action is enabled, and when that action then reaches the target.
type Hit = (TargetId, Term, Term);

/// When each of some targets is reached, sorted so that a location sees only what concerns it.
pub(super) struct Hits {
    anywhere: Vec<Hit>,
    /// By the place of a key, and its value.
    located: FxHashMap<(usize, i64), Vec<Hit>>,
}

impl Hits {
    pub fn new(system: &System, keys: &[Term], targets: &FxHashSet<TargetId>) -> Self {
        let mut hits = Self { anywhere: Vec::new(), located: FxHashMap::default() };
        for action in &system.actions {
            let enabled = action.enabled();
            for (target, hit) in action.hits.iter().filter(|hit| targets.contains(&hit.0)) {
                let key = keys.iter().position(|key| Some(key) == hit.selector());
                match (key, hit.op()) {
                    (Some(key), Op::Case(values)) if hit.args()[1].is_false() => {
                        for (value, arm) in values.iter().zip(&hit.args()[2..]) {
                            let here = hits.located.entry((key, *value)).or_default();
                            here.push((*target, enabled.clone(), arm.clone()));
                        }
                    }
                    _ => hits.anywhere.push((
                        *target,
                        enabled.clone(),
                        by_cases(action, hit.clone()),
                    )),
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
