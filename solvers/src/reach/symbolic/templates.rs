//! The facts that are worth trying for a system, read off its comparisons.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::reach::{Action, Role, System, Variable};
use crate::smt::LONG_SUM;
use crate::term::{Linear, Op};
use crate::{Number, Sort, Term};

/// With more dimensions than this, only equalities between two variables are looked for.
const MOST_DIMENSIONS: usize = 48;
const MOST_SHARED_DIMENSIONS: usize = 4_000;
/// Cells are dimensions too where the system adds them up, if there are at most this many.
const MOST_SUMMED_CELLS: usize = 256;
/// Array cells count as single numbers in a system with at most this many variables.
const FEW_VARIABLES: usize = 12;
const FEW_CONSTANTS: usize = 6;
const MOST_FORMS: usize = 400;

/// What kind of invariant to look for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    pub keys: Vec<Term>,
    /// All locations share one set of facts.
    pub shared: bool,
    /// Adds remainders, products, strides and more bounds, which make queries slower.
    pub rich: bool,
    /// Tries the least and the greatest value that each form has had at a location.
    pub extremes: bool,
    pub most_locations: usize,
}

/// A form's possible upper bounds, ascending. `false` marks a strict one.
pub(super) struct Thresholds {
    pub form: Term,
    pub bounds: Vec<(Number, bool)>,
}

pub(super) struct Templates {
    pub positions: FxHashMap<Term, usize>,
    /// The variables that are no keys, single numbers before array cells.
    pub variables: Vec<Term>,
    /// The terms among which linear equalities are looked for.
    pub dimensions: Vec<Term>,
    pub thresholds: Vec<Thresholds>,
    pub extremes: bool,
    /// Integer variables that may move in fixed strides, or be congruent.
    pub strided: Vec<Term>,
    pub moduli: Vec<i64>,
    ranges: FxHashMap<Term, (Number, Number)>,
    pub predicates: Vec<Term>,
}

/// Linear forms in the order of their discovery, each with the numbers that it is compared with.
#[derive(Default)]
struct Forms(IndexMap<Term, BTreeSet<Number>, FxBuildHasher>);

impl Forms {
    /// Notes that it matters where `term` crosses 0.
    fn add(&mut self, term: &Term) {
        let atom = term.widen(Sort::Real).le(&Term::int(0));
        let atom = atom.signed().0;
        if let ([form, bound], Op::Le | Op::Lt) = (atom.args(), atom.op()) {
            self.0.entry(form.clone()).or_default().extend(bound.as_number().cloned());
        }
    }
}

impl Templates {
    pub fn new(system: &System, shape: &Shape, samples: &[Vec<Number>]) -> Self {
        let (vocabulary, positions) = (Vocabulary::new(system, shape), system.positions());
        let (forms, constants) = vocabulary.forms();
        let thresholds = forms.0.iter().flat_map(|(form, own)| {
            let range = positions.get(form).and_then(|at| system.variables[*at].range.as_ref());
            let value =
                |state: &Vec<Number>| form.evaluate(&|variable| state[positions[variable]].clone());
            let seen: Vec<Number> = samples.iter().filter(|_| shape.rich).map(value).collect();
            let extremes = seen.iter().min().into_iter().chain(seen.iter().max());
            thresholds(form, &own.iter().chain(extremes).cloned().collect(), &constants, range)
        });
        let is_plain_equality =
            |atom: &&Term| *atom.op() == Op::Eq && vocabulary.is_plain(&atom.args()[0]);
        let equalities =
            vocabulary.terms.iter().copied().filter(|_| shape.rich).filter(is_plain_equality);
        let disequalities = equalities.map(Term::not).take(MOST_FORMS);
        Self {
            thresholds: thresholds.collect(),
            variables: vocabulary
                .scalars
                .iter()
                .chain(&vocabulary.cells)
                .copied()
                .chain(system.variables.iter().filter(|v| v.term.is_array()))
                .map(|v| v.term.clone())
                .collect(),
            dimensions: vocabulary.dimensions(),
            extremes: shape.extremes,
            ranges: vocabulary
                .integers()
                .filter(|_| shape.rich)
                .filter_map(|v| Some((v.term.clone(), v.range.clone()?)))
                .collect(),
            moduli: vocabulary.moduli().into_iter().filter_map(Number::to_i64).collect(),
            strided: vocabulary.integers().filter(|_| shape.rich).map(|v| v.term.clone()).collect(),
            predicates: disequalities.chain(vocabulary.whole_differences()).collect(),
            positions,
        }
    }

    /// The value of each dimension.
    pub fn point(&self, state: &[Number]) -> Vec<Number> {
        self.dimensions.iter().map(|term| self.value(term, state)).collect()
    }

    /// Whether a strided variable lies from 0 up to the number, which is left out.
    pub fn is_below(&self, variable: &Term, end: &Number) -> bool {
        self.ranges.get(variable).is_some_and(|(low, high)| !low.is_negative() && high < end)
    }

    pub fn integers(&self, state: &[Number]) -> Vec<Number> {
        self.strided.iter().map(|term| self.value(term, state)).collect()
    }

    pub fn value(&self, term: &Term, state: &[Number]) -> Number {
        term.evaluate(&|variable| state[self.positions[variable]].clone())
    }
}

/// A system's terms, and its variables that are no keys.
struct Vocabulary<'s> {
    system: &'s System,
    shape: &'s Shape,
    terms: Vec<&'s Term>,
    scalars: Vec<&'s Variable>,
    is_scalar: FxHashSet<&'s Term>,
    cells: Vec<&'s Variable>,
    /// Up to this many variables, all pairs are compared.
    few: usize,
}

impl<'s> Vocabulary<'s> {
    fn new(system: &'s System, shape: &'s Shape) -> Self {
        let free =
            system.variables.iter().filter(|v| !shape.keys.contains(&v.term) && !v.term.is_array());
        let few = if shape.rich { 2 * FEW_VARIABLES } else { FEW_VARIABLES };
        let (small, is_flag) = (free.clone().count() <= few, |v: &Variable| {
            v.is_cell() && v.values().is_some_and(|it| it <= FEW_CONSTANTS as u64)
        });
        // Of many flags or enum values, only their numbers are worth a look.
        let flags = free.clone().filter(|v| is_flag(v)).count();
        let (scalars, cells): (Vec<_>, _) =
            free.partition(|v| !v.is_cell() || small && (flags < LONG_SUM || !is_flag(v)));
        let terms =
            Term::subterms(system.all_actions().flat_map(Action::terms).chain(&system.hints));
        let is_scalar = scalars.iter().map(|variable| &variable.term).collect();
        Self { system, shape, terms, scalars, is_scalar, cells, few }
    }

    /// Whether the term is linear in the scalars.
    fn is_plain(&self, term: &Term) -> bool {
        Linear::of(term).parts.iter().all(|part| self.is_scalar.contains(&part.1))
    }

    fn integers(&self) -> impl Iterator<Item = &'s Variable> {
        self.scalars.iter().copied().filter(|variable| variable.term.sort() == Sort::Int)
    }

    /// That two clocks are a whole number apart, as timers are that only restart each other.
    fn whole_differences(&self) -> Vec<Term> {
        let clocks: Vec<_> = self.scalars.iter().filter(|v| v.role == Role::Clock).collect();
        if !self.shape.rich || clocks.len() > FEW_VARIABLES {
            return Vec::new();
        }
        let differences = pairs(&clocks).map(|(first, second)| &first.term - &second.term);
        differences.map(|apart| apart.floor().equals(&apart)).collect()
    }

    /// The forms to bound, and the constants to try for all of them.
    fn forms(&self) -> (Forms, BTreeSet<Number>) {
        let (system, mut forms, mut constants) = (self.system, Forms::default(), BTreeSet::new());
        self.scalars.iter().for_each(|variable| forms.add(&variable.term));
        let all = system.inputs().chain(&system.variables);
        let ranges: FxHashMap<_, _> =
            all.filter_map(|v| Some((&v.term, v.range.as_ref()?))).collect();
        let mut increments: Vec<(&Term, Number)> = Vec::new();
        for (variable, value) in system.updates().filter(|update| self.is_scalar.contains(update.0))
        {
            alternatives(value, &mut FxHashSet::default(), &mut |value| {
                constants.extend(value.as_number().map(Number::abs));
                if self.is_plain(value) {
                    forms.add(&(variable - value));
                    let increment =
                        (value - variable).as_number().cloned().filter(|by| !by.is_zero());
                    increments.extend(increment.map(|by| (variable, by)).filter(|new| {
                        self.shape.rich && increments.len() < self.few && !increments.contains(new)
                    }));
                }
                for end in ranges.get(value).into_iter().flat_map(|(low, high)| [low, high]) {
                    forms.add(&(variable - &Term::constant(end)));
                }
            });
        }
        for atom in self.terms.iter().filter(|term| term.is_comparison()) {
            let (mut parts, bound) = (Linear::of(&atom.args()[0]).parts, &atom.args()[1]);
            parts.retain(|part| self.is_scalar.contains(&part.1));
            if !parts.is_empty() {
                constants.extend(bound.as_number().map(Number::abs));
                forms.add(&(&Term::sum(parts) - bound));
            }
        }
        forms.0.truncate(MOST_FORMS.max(self.scalars.len()));
        // What stays the same in a step that makes two of the increments.
        for ((x, dx), (y, dy)) in pairs(&increments).filter(|(a, b)| a.0 != b.0) {
            forms.add(&Term::sum([(dy.clone(), (*x).clone()), (-dx, (*y).clone())]));
        }
        for steps in self.scalars.iter().filter(|variable| variable.role == Role::Steps) {
            for form in forms.0.clone().keys().take(MOST_FORMS / 4) {
                forms.add(&(form - &steps.term));
                forms.add(&(form + &steps.term));
            }
        }
        if self.scalars.len() <= self.few {
            pairs(&self.scalars).for_each(|(a, b)| forms.add(&(&a.term - &b.term)));
        }
        if constants.len() > if self.shape.rich { 4 * FEW_CONSTANTS } else { FEW_CONSTANTS } {
            constants.clear();
        }
        (forms, constants)
    }

    fn dimensions(&self) -> Vec<Term> {
        let mut dimensions: Vec<Term> = self.scalars.iter().map(|v| v.term.clone()).collect();
        // Shared facts grow one step at a time, which keeps their equalities sparse.
        let most = if self.shape.shared { MOST_SHARED_DIMENSIONS } else { MOST_DIMENSIONS };
        if dimensions.len() > most {
            return Vec::new();
        }
        if !self.shape.rich {
            return dimensions;
        }
        let is_opaque = |term: &&Term| match (term.op(), term.args()) {
            (Op::Mod | Op::Div, [value, by]) => self.is_plain(value) && by.as_number().is_some(),
            (Op::Mul, factors) => factors.iter().all(|factor| self.is_plain(factor)),
            _ => false,
        };
        // The congruences say all that a remainder by one of their moduli could.
        let moduli = self.moduli();
        let is_covered = |term: &&Term| {
            *term.op() == Op::Mod && moduli.iter().any(|by| term.args()[1].as_number() == Some(by))
        };
        for extra in self
            .terms
            .iter()
            .copied()
            .filter(|it| is_opaque(it) && !is_covered(it))
            .cloned()
            .chain(self.products())
            .chain(self.totals())
        {
            if dimensions.len() < MOST_DIMENSIONS && !dimensions.contains(&extra) {
                dimensions.push(extra);
            }
        }
        if self.cells.len() <= MOST_SUMMED_CELLS
            && self.terms.iter().any(|term| self.adds_cells(term))
        {
            dimensions.extend(self.cells.iter().map(|cell| cell.term.clone()));
        }
        dimensions
    }

    fn moduli(&self) -> Vec<&'s Number> {
        let is_wanted = self.shape.rich && self.scalars.len() <= self.few;
        let remainders = self.terms.iter().filter(|term| is_wanted && *term.op() == Op::Mod);
        let moduli = remainders.filter_map(|term| term.args()[1].as_number());
        BTreeSet::from_iter(moduli.filter(|by| **by > Number::ONE)).into_iter().take(2).collect()
    }

    /// Each scalar times each variable that never changes, and is a factor or a divisor.
    fn products(&self) -> Vec<Term> {
        let factors = self.terms.iter().flat_map(|term| match term.op() {
            Op::Mul => term.args(),
            Op::Div => &term.args()[1..],
            _ => &[],
        });
        let changing = self.system.actions.iter().flat_map(|action| &action.updates);
        let changing: FxHashSet<&Term> =
            changing.map(|it| &self.system.variables[it.0].term).collect();
        let mut params = Term::variables(factors);
        params.retain(|it| self.is_scalar.contains(it) && !changing.contains(it));
        let products = params.iter().enumerate().flat_map(|(at, param)| {
            let done = &params[..=at];
            let others = self.scalars.iter().filter(move |other| !done.contains(&&other.term));
            others.map(move |other| *param * &other.term)
        });
        products.collect()
    }

    /// For each array, the sum of its cells, or how many of them have each of a few values.
    fn totals(&self) -> Vec<Term> {
        let arrays = self.system.variables.chunk_by(|a, b| a.role == b.role);
        let totals =
            arrays.filter(|cells| cells.len() > 1 && cells[0].is_cell()).flat_map(|cells| {
                let total = |of: &dyn Fn(&Term) -> Term| {
                    Term::sum(cells.iter().map(|cell| (Number::ONE, of(&cell.term))))
                };
                let count = |value| {
                    total(&|it| it.equals(&Term::int(value)).ite(&Term::int(1), &Term::int(0)))
                };
                let counted = cells[0]
                    .few_values()
                    .filter(|it| (3..=FEW_CONSTANTS).contains(&it.clone().count()));
                counted.map_or_else(
                    || vec![total(&Term::clone)],
                    |values| values.skip(1).map(count).collect(),
                )
            });
        totals.collect()
    }

    fn adds_cells(&self, term: &Term) -> bool {
        let may_be_cell = |part: &&Term| {
            let mut found = false;
            alternatives(part, &mut FxHashSet::default(), &mut |value| {
                found |= self.cells.iter().any(|cell| cell.term == *value);
            });
            found
        };
        matches!(term.op(), Op::Sum(..)) && term.args().iter().filter(may_be_cell).count() > 2
    }
}

/// Each item with each earlier one.
pub(crate) fn pairs<T>(items: &[T]) -> impl Iterator<Item = (&T, &T)> {
    (0..items.len()).flat_map(move |at| items[..at].iter().map(move |other| (&items[at], other)))
}

/// Shows `visit` each value that a term chooses among.
pub(crate) fn alternatives<'t>(
    value: &'t Term,
    seen: &mut FxHashSet<&'t Term>,
    visit: &mut dyn FnMut(&Term),
) {
    match value.op() {
        _ if !seen.insert(value) => {}
        Op::Ite | Op::Case(_) => {
            value.args()[1..].iter().for_each(|arm| alternatives(arm, seen, visit))
        }
        _ => visit(value),
    }
}

/// The upper bounds of a form and of its negation, short of those that its range gives.
fn thresholds(
    form: &Term,
    own: &BTreeSet<Number>,
    constants: &BTreeSet<Number>,
    range: Option<&(Number, Number)>,
) -> [Thresholds; 2] {
    let general = constants.iter().flat_map(|constant| [constant.clone(), -constant]);
    let marks: Vec<Number> = own.iter().cloned().chain(general).chain([Number::ZERO]).collect();
    [false, true].map(|negated| {
        let end = range.map(|(low, high)| if negated { -low } else { high.clone() });
        let around = |mark: &Number| {
            let mark = if negated { -mark } else { mark.clone() };
            match form.sort() {
                Sort::Real => vec![(mark.clone(), false), (mark, true)],
                _ => [-1, 0, 1].map(|offset| (&mark.floor() + &offset.into(), true)).into(),
            }
        };
        let bounds = marks
            .iter()
            .flat_map(around)
            .filter(|bound| end.as_ref().is_none_or(|end| bound.0 < *end));
        let bounds = BTreeSet::from_iter(bounds).into_iter().collect();
        Thresholds { form: if negated { -form } else { form.clone() }, bounds }
    })
}
