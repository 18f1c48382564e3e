//! Ways to split the states into locations, each of which gets facts of its own.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::templates::{Shape, pairs};

use crate::reach::{Action, Role, System, Variable};
use crate::term::Op;
use crate::{Number, Sort, Term};

/// With more locations than this, facts that they all share are tried first.
const FEW_LOCATIONS: usize = 32;
/// How many times finer than the system's own locations a partition may be.
const MOST_SPLITS: usize = 600;
const MOST_SPLIT_VARIABLES: usize = 24;
const FEW_CELLS: usize = 16;
const MOST_PHASE_TESTS: usize = 12;
/// A comparison with more subterms than this tells no phases apart.
const LARGEST_PHASE_TEST: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Partition {
    /// By the control variables, and with the same facts everywhere if there are many locations.
    Coarse,
    /// By the control variables.
    Control,
    /// Also by single numbers with up to four values, and with richer facts.
    Flags,
    /// Also by such cells, and by the comparisons that choose between updates.
    Phases,
    /// By the order of variables that take the same values, as a ring's indices do.
    Pointers,
    /// Also by all other comparisons, and by the order of variables that meet.
    Orders,
    /// By variables with some dozens of values.
    Counters,
}

impl Partition {
    /// `None` if an earlier partition gives the same.
    pub fn shape(self, system: &System, samples: &[Vec<Number>]) -> Option<Shape> {
        let control = system.variables.iter().filter(|it| it.role == Role::Control);
        let cells = system.variables.iter().filter(|it| it.is_cell()).count();
        let mut keys =
            Keys { system, positions: system.positions(), samples, cells, terms: Vec::new() };
        keys.terms.extend(control.map(|it| it.term.clone()));
        let own = keys.spread(&keys.terms);
        let most = own + MOST_SPLITS.min(samples.len() / 2);
        // With an action for each edge, a location is cheap to check on its own.
        let shares = own > FEW_LOCATIONS && own > system.actions.len();
        let is_new = match self {
            Self::Coarse => true,
            Self::Control => shares,
            Self::Flags => {
                keys.cells = usize::MAX;
                keys.add(keys.small(4), most);
                true
            }
            _ if system.has_many_views() => false,
            Self::Pointers => {
                let is_bound = |it: &&Term| it.is_comparison() && *it.op() != Op::Eq;
                let choices = choices(system);
                let bounds = Term::subterms(&choices).into_iter().filter(is_bound).cloned();
                let mut tests = keys.tests(bounds.collect());
                tests.retain(|test| keys.spread(std::slice::from_ref(test)) > 1);
                let pointers = keys.tests(orders(system, |it| keys.extremes(it)));
                (1..=MOST_PHASE_TESTS / 2).contains(&pointers.len())
                    && keys.add(
                        pointers.into_iter().chain(tests).take(MOST_PHASE_TESTS).collect(),
                        most,
                    )
            }
            Self::Counters => keys.add(keys.small(64), most),
            Self::Phases | Self::Orders => {
                keys.add(keys.small(4), most);
                let (mut tests, most) = (keys.tests(choices(system)), most.max(FEW_LOCATIONS));
                let phases = tests.len();
                if self == Self::Orders {
                    let conditions = system.actions.iter().flat_map(Action::conditions);
                    tests.extend(
                        keys.tests(conditions.cloned().chain(orders(system, |_| ())).collect()),
                    );
                }
                let tests: Vec<Term> = tests.into_iter().take(MOST_PHASE_TESTS).collect();
                let is_finer = tests.len() > phases;
                keys.add(tests, most) && is_finer || self == Self::Phases
            }
        };
        let is_plain = matches!(self, Self::Coarse | Self::Control);
        is_new.then(|| Shape {
            keys: keys.terms,
            shared: self == Self::Coarse && shares,
            rich: matches!(self, Self::Flags | Self::Phases | Self::Orders),
            extremes: matches!(self, Self::Phases | Self::Orders),
            most_locations: if is_plain { usize::MAX } else { 8 * (own + MOST_SPLITS) },
        })
    }
}

struct Keys<'s> {
    system: &'s System,
    positions: FxHashMap<Term, usize>,
    samples: &'s [Vec<Number>],
    cells: usize,
    terms: Vec<Term>,
}

impl Keys<'_> {
    /// How many values the terms have together in the samples.
    fn spread(&self, terms: &[Term]) -> usize {
        let values = |state: &Vec<Number>| {
            let value = |term: &Term| term.evaluate(&|it| state[self.positions[it]].clone());
            terms.iter().map(value).collect::<Vec<_>>()
        };
        self.samples.iter().map(values).collect::<FxHashSet<_>>().len().max(1)
    }

    fn extremes(&self, variable: &Term) -> [Option<&Number>; 2] {
        let values = self.samples.iter().map(|state| &state[self.positions[variable]]);
        [values.clone().min(), values.max()]
    }

    /// Adds each key that keeps the partition small, and says whether there was one.
    fn add(&mut self, keys: Vec<Term>, most: usize) -> bool {
        let before = self.terms.len();
        for key in keys {
            self.terms.push(key);
            if self.spread(&self.terms) > most {
                self.terms.pop();
            }
        }
        self.terms.len() > before
    }

    /// Of many cells only some could become keys, which would not help.
    fn may_split(&self, variable: &Term) -> bool {
        let own = self.positions.get(variable).map(|at| &self.system.variables[*at]);
        own.is_some_and(|it| !variable.is_array() && (!it.is_cell() || self.cells <= FEW_CELLS))
    }

    /// The variables that have, or seem to have, at most this many values.
    fn small(&self, most: u64) -> Vec<Term> {
        let values = |variable: &Variable| {
            let seen = self.spread(std::slice::from_ref(&variable.term)) as u64;
            let seem_few = (!variable.is_cell() && seen > 1 && 4 * seen <= most).then_some(most);
            variable.values().filter(|values| *values <= most).or(seem_few)
        };
        let free = self.system.variables.iter().filter(|it| it.role != Role::Control);
        let free = free.filter(|it| it.term.sort() == Sort::Int && self.may_split(&it.term));
        let mut small: Vec<_> =
            free.filter_map(|it| Some(((it.is_cell(), values(it)?), it))).collect();
        small.sort_by_key(|it| it.0);
        small.into_iter().take(MOST_SPLIT_VARIABLES).map(|it| it.1.term.clone()).collect()
    }

    /// A key for each small comparison in the formulas that reads the state alone, and more than
    /// the keys. An equality is told apart from both sides of it.
    fn tests(&self, formulas: Vec<Term>) -> IndexSet<Term, FxBuildHasher> {
        let key = |atom: &Term| {
            let parts = Term::subterms([atom]);
            let mut variables = parts.iter().filter(|it| it.name().is_some());
            let suits = parts.len() <= LARGEST_PHASE_TEST
                && variables.clone().all(|it| self.may_split(it))
                && variables.any(|it| !self.terms.contains(it));
            let ([form, bound], [low, middle, high]) = (atom.args(), [0, 1, 2].map(Term::int))
            else {
                return None;
            };
            let is_remainder = *form.op() == Op::Mod;
            suits.then(|| match atom.op() {
                Op::Eq if !is_remainder => atom.ite(&middle, &form.lt(bound).ite(&low, &high)),
                _ => atom.ite(&middle, &low),
            })
        };
        Term::subterms(&formulas)
            .into_iter()
            .filter(|it| it.is_comparison())
            .filter_map(key)
            .collect()
    }
}

/// The conditions that choose between updates, or between actions that go on.
fn choices(system: &System) -> Vec<Term> {
    let going = || system.actions.iter().filter(|action| !action.proceeds.is_false());
    let updates = Term::subterms(going().flat_map(|action| &action.updates).map(|it| &it.1));
    let conditions = updates.into_iter().filter(|it| *it.op() == Op::Ite).map(|it| &it.args()[0]);
    conditions.chain(going().map(|action| &action.allowed)).cloned().collect()
}

/// For each two single numbers that meet and are of one kind, that they are equal.
fn orders<Kind: PartialEq>(system: &System, kind: impl Fn(&Term) -> Kind) -> Vec<Term> {
    let mut flows = system.flows();
    let wide = system.variables.iter().filter(|it| !it.is_cell() && !it.term.is_array());
    let wide = wide.filter(|it| it.role != Role::Control).take(MOST_SPLIT_VARIABLES);
    let classes: Vec<_> =
        wide.map(|it| ((flows.class_of(&it.term), kind(&it.term)), &it.term)).collect();
    pairs(&classes).filter(|(a, b)| a.0 == b.0).map(|(a, b)| a.1.equals(b.1)).collect()
}
