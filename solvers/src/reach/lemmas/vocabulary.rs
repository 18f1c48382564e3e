//! The literals that a cube may be made of, and what each costs.
//!
//! Those that the system itself suggests are cheap. One that a preimage brings costs more, and the
//! more so the further it is from them, as `x == y + 5` is after five steps back from `x == y`.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::reach::System;

use crate::reach::symbolic::pairs;
use crate::term::{Linear, Op, Valuation};
use crate::{Number, Term};

const VALUE: u32 = 10;
const RELATION: u32 = 11;
const NEW_FORM: u32 = 14;
const MOST_FOR_DISTANCE: u32 = 20;
/// With more variables in play than this, only the comparisons that the system makes are offered.
const MOST_PAIRED: usize = 24;
const MOST_RESOLVENTS: usize = 30;
const MOST_CONSTANTS: usize = 8;
const LARGEST_ATOM: usize = 24;

/// Literals in a fixed order, with at most one for each variable that has few values.
pub(crate) type Cube = Vec<Term>;

/// A variable with few values, and a bit for each of them.
pub(super) type Among = (usize, u64);

pub(super) struct Vocabulary<'s> {
    system: &'s System,
    pub positions: FxHashMap<Term, usize>,
    /// For each variable, a number that those share which it meets, and whether order matters.
    classes: Vec<(usize, bool)>,
    /// The system's comparisons that read the state alone, with their variables.
    atoms: Vec<(Term, Vec<usize>)>,
    /// The numbers that the system compares each form with.
    thresholds: FxHashMap<Term, BTreeSet<Number>>,
    sets: FxHashMap<Term, Option<Among>>,
}

impl<'s> Vocabulary<'s> {
    pub fn new(system: &'s System) -> Self {
        let mut flows = system.flows();
        let [computed, ordered] = flows.computed_and_ordered();
        let classes = system.variables.iter().map(|variable| flows.class_of(&variable.term));
        let classes = classes.map(|it| (it, ordered.contains(&it) || computed.contains(&it)));
        let (positions, classes) = (system.positions(), classes.collect::<Vec<_>>());
        let (atoms, thresholds, sets) = Default::default();
        let mut vocabulary = Self { system, positions, classes, atoms, thresholds, sets };
        for atom in system.terms().into_iter().filter(|term| term.is_comparison()) {
            let parts = Term::subterms([atom]);
            let is_plain =
                parts.len() <= LARGEST_ATOM && parts.iter().all(|it| it.selector().is_none());
            if let Some(variables) = vocabulary.variables([atom]).filter(|_| is_plain) {
                let thresholds = vocabulary.thresholds.entry(atom.args()[0].clone()).or_default();
                thresholds.extend(atom.args()[1].as_number().cloned());
                vocabulary.atoms.push((atom.clone(), variables));
            }
        }
        let mut constants = FxHashMap::default();
        for (variable, (class, _)) in system.variables.iter().zip(&vocabulary.classes) {
            let own = constants
                .entry(*class)
                .or_insert_with(|| BTreeSet::from_iter(flows.constants(*class)));
            let own = own.iter().take(MOST_CONSTANTS).map(|constant| (*constant).clone());
            vocabulary.thresholds.entry(variable.term.clone()).or_default().extend(own);
        }
        vocabulary
    }

    /// The positions of the variables in the terms, if all belong to the state.
    pub fn variables<'t>(&self, terms: impl IntoIterator<Item = &'t Term>) -> Option<Vec<usize>> {
        Term::variables(terms).into_iter().map(|it| self.positions.get(it).copied()).collect()
    }

    pub fn values(&self, at: usize) -> Option<RangeInclusive<i64>> {
        self.system.variables[at].few_values()
    }

    /// The values that a literal allows, if it is about one variable that has few.
    pub fn among(&mut self, literal: &Term) -> Option<Among> {
        if let Some(known) = self.sets.get(literal) {
            return *known;
        }
        let set = self.variables([literal]).filter(|all| all.len() == 1).and_then(|all| {
            let variable = &self.system.variables[all[0]].term;
            let holds = |value: i64| {
                Valuation::from_iter([(variable.clone(), value.into())]).holds(literal)
            };
            let bits =
                self.values(all[0])?.enumerate().map(|(bit, it)| u64::from(holds(it)) << bit);
            Some((all[0], bits.sum()))
        });
        *self.sets.entry(literal.clone()).or_insert(set)
    }

    pub fn literal(&self, (at, bits): Among) -> Term {
        let values = self.values(at).into_iter().flatten().enumerate();
        let (inside, outside): (Vec<_>, Vec<_>) = values.partition(|it| bits >> it.0 & 1 == 1);
        let is_among = |values: &[(usize, i64)]| {
            Term::any(
                values.iter().map(|it| self.system.variables[at].term.equals(&Term::int(it.1))),
            )
        };
        if inside.len() <= outside.len() { is_among(&inside) } else { is_among(&outside).not() }
    }

    pub fn cube(&mut self, literals: impl IntoIterator<Item = Term>) -> Cube {
        let (mut sets, mut cube) = (BTreeMap::new(), Vec::new());
        for literal in literals {
            match self.among(&literal) {
                Some((at, bits)) => *sets.entry(at).or_insert(bits) &= bits,
                None => cube.push(literal),
            }
        }
        cube.extend(sets.into_iter().map(|set| self.literal(set)));
        cube.retain(|literal| !literal.is_true());
        cube.sort_by_key(Term::fingerprint);
        cube.dedup();
        cube
    }

    /// The cube's own literals, and others that hold of the state and read only these variables.
    pub fn offer(
        &mut self,
        cube: &[Term],
        variables: &[usize],
        state: &mut Valuation,
    ) -> Vec<(Term, u32)> {
        let mut offered = IndexMap::<Term, u32, FxBuildHasher>::default();
        let term = |at: &usize| &self.system.variables[*at].term;
        let mut as_it_is = |atom: Term| if state.holds(&atom) { atom } else { atom.not() };
        let mut literals = Vec::new();
        for at in variables {
            let constants = self.values(*at).map_or_else(
                || self.thresholds[term(at)].iter().map(Term::constant).collect(),
                |values| values.map(Term::int).collect::<Vec<_>>(),
            );
            for constant in constants {
                let same = as_it_is(term(at).equals(&constant));
                let is_wide = self.values(*at).is_none();
                literals.extend(is_wide.then(|| as_it_is(term(at).le(&constant))));
                literals.extend(is_wide.then(|| as_it_is(term(at).lt(&constant))));
                literals.extend(same.signed().1.then_some(same));
            }
        }
        let paired = if variables.len() <= MOST_PAIRED { variables } else { &[] };
        for (a, b) in pairs(paired).filter(|(a, b)| self.classes[**a] == self.classes[**b]) {
            let same = as_it_is(term(a).equals(term(b)));
            if self.classes[*a].1 && !same.signed().1 {
                let is_below = as_it_is(term(a).lt(term(b))) == term(a).lt(term(b));
                literals.push(if is_below { term(a).lt(term(b)) } else { term(b).lt(term(a)) });
            } else {
                literals.push(same);
            }
        }
        let own = self.atoms.iter().filter(|atom| atom.1.iter().all(|at| variables.contains(at)));
        literals.extend(own.map(|atom| as_it_is(atom.0.clone())));
        for literal in literals.into_iter().chain(cube.iter().cloned()).chain(resolvents(cube)) {
            let (literal, cost) = match self.among(&literal) {
                Some(set) => (self.literal(set), VALUE),
                None => (literal.clone(), self.cost(&literal)),
            };
            offered.entry(literal).or_insert(cost);
        }
        offered.into_iter().filter(|it| !it.0.is_true()).collect()
    }

    fn cost(&self, literal: &Term) -> u32 {
        let [form, bound] = literal.signed().0.args() else { return NEW_FORM };
        let (known, zero) = (self.thresholds.get(form), Number::ZERO);
        let thresholds = known.into_iter().flatten().chain([&zero]);
        let distance =
            thresholds.filter_map(|it| (it - bound.as_number()?).abs().ceil().to_i64()).min();
        // Between integers, `x < y` is written `x - y <= -1`.
        let slack = i64::from(*literal.signed().0.op() == Op::Le);
        let distance =
            distance.map_or(i64::MAX, |it| it - slack).clamp(0, MOST_FOR_DISTANCE.into());
        let is_simple = known.is_some() || Linear::of(form).parts.len() <= 2;
        let base = if is_simple { RELATION } else { NEW_FORM };
        base + (4 * distance as u32).min(MOST_FOR_DISTANCE)
    }

    /// Literals that this one implies, the weakest first.
    pub fn weaker(&mut self, literal: &Term) -> Vec<Term> {
        if let Some((at, bits)) = self.among(literal) {
            let more = (0..self.values(at).map_or(0, Iterator::count)).map(|bit| bits | 1 << bit);
            return more
                .filter(|more| *more != bits)
                .map(|more| self.literal((at, more)))
                .collect();
        }
        let (atom, positive) = literal.signed();
        let (true, [form, bound]) = (atom.is_comparison(), atom.args()) else { return Vec::new() };
        let is_ordered = |at: &usize| self.classes[*at].1;
        if !self.variables([atom]).is_some_and(|all| all.iter().any(is_ordered)) {
            return Vec::new();
        } else if *atom.op() == Op::Eq {
            return if positive { vec![form.le(bound), form.ge(bound)] } else { Vec::new() };
        }
        let zero = Number::ZERO;
        let mut marks =
            BTreeSet::from_iter(self.thresholds.get(form).into_iter().flatten().chain([&zero]));
        marks.retain(|mark| {
            bound.as_number().is_some_and(|own| *mark == own || (*mark > own) == positive)
        });
        let atoms =
            marks.into_iter().map(Term::constant).flat_map(|it| [form.lt(&it), form.le(&it)]);
        let level = |atom: &Term| {
            (atom.args().get(1).and_then(Term::as_number).cloned(), *atom.op() == Op::Le)
        };
        let mut weaker: Vec<Term> =
            atoms.filter(|it| it != atom && (level(it) > level(atom)) == positive).collect();
        if positive {
            weaker.reverse();
        }
        let weaker = weaker.into_iter().map(|atom| if positive { atom } else { atom.not() });
        // Of `x < y` there may be no more to it than `x != y`.
        let unequal = form.equals(&Term::int(0));
        let excludes_zero = literal.with(form, &Term::int(0)).is_false();
        weaker.chain(excludes_zero.then(|| unequal.not())).collect()
    }
}

/// What follows from two comparisons when a term that they share cancels out.
fn resolvents(cube: &[Term]) -> Vec<Term> {
    // Each as a difference that is 0, at most 0, or below 0.
    let sides = cube.iter().filter_map(|literal| {
        let (atom, positive) = literal.signed();
        let difference = atom.is_comparison().then(|| &atom.args()[0] - &atom.args()[1])?;
        match (atom.op(), positive) {
            (op, true) => Some((difference, op.clone())),
            (Op::Le, _) if difference.sort() == crate::Sort::Int => {
                Some((&Term::int(1) - &difference, Op::Le))
            }
            (Op::Le, _) => Some((-&difference, Op::Lt)),
            (Op::Lt, _) => Some((-&difference, Op::Le)),
            _ => None,
        }
    });
    let sides: Vec<_> = sides.map(|(it, op)| (Linear::of(&it).parts, it, op)).collect();
    let resolved = pairs(&sides).filter(|(a, b)| a.0.len() + b.0.len() > 2).filter_map(|(a, b)| {
        let (a, b) = if a.2 == Op::Eq { (b, a) } else { (a, b) };
        let shared = a.0.iter().find_map(|x| Some((&x.0, &b.0.iter().find(|y| x.1 == y.1)?.0)))?;
        let factor = -&shared.0.checked_div(shared.1)?;
        let sum = Term::sum([(Number::ONE, a.1.clone()), (factor.clone(), b.1.clone())]);
        let op = if b.2 == Op::Lt { Op::Lt } else { a.2.clone() };
        (b.2 == Op::Eq || !factor.is_negative()).then(|| sum.compare(op, &Term::int(0)))
    });
    resolved.take(MOST_RESOLVENTS).collect()
}
