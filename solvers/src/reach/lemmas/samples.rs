//! Reachable states, and the cheapest cube that none of them is in.
//!
//! Literals are evaluated on all states at once, in floating point. A rounding error can only
//! spoil a guess.

use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::term::Op;
use crate::{Number, Sort, Term};

const TOLERANCE: f64 = 1e-9;
/// The search for a cheaper cube ends after this many choices.
const MOST_NODES: usize = 600;
/// The search branches on the best of this many states.
const STATES_COMPARED: usize = 12;

/// The words of a set of states that are not 0, with their positions.
type Sparse = Vec<(usize, u64)>;

pub(super) struct Samples {
    states: IndexSet<Vec<Number>, FxBuildHasher>,
    positions: FxHashMap<Term, usize>,
    columns: Vec<Vec<f64>>,
    /// For each literal, how many states it was evaluated on, and those of which it holds.
    truths: FxHashMap<Term, (usize, Vec<u64>)>,
}

impl Samples {
    pub fn new(positions: FxHashMap<Term, usize>) -> Self {
        let (columns, states, truths) =
            (vec![Vec::new(); positions.len()], Default::default(), Default::default());
        Self { states, positions, columns, truths }
    }

    pub fn len(&self) -> usize {
        self.states.len()
    }

    pub fn add(&mut self, state: Vec<Number>) -> bool {
        let (at, is_new) = self.states.insert_full(state);
        let values = self.columns.iter_mut().zip(&self.states[at]).filter(|_| is_new);
        values.for_each(|(column, value)| column.push(value.to_f64()));
        is_new
    }

    /// A state in the cube, among those from `first` on or shortly before.
    pub fn find(&mut self, cube: &[Term], first: usize) -> Option<&Vec<Number>> {
        cube.iter().for_each(|literal| self.evaluate(literal));
        let sets: Vec<&[u64]> = cube.iter().map(|literal| &*self.truths[literal].1).collect();
        let words = self.all().skip(first / 64);
        let mut words = words.map(|(at, all)| (at, sets.iter().fold(all, |it, set| it & set[at])));
        let (at, word) = words.find(|word| word.1 != 0)?;
        self.states.get_index(64 * at + word.trailing_zeros() as usize)
    }

    fn all(&self) -> impl Iterator<Item = (usize, u64)> + use<> {
        let states = self.len();
        (0..states.div_ceil(64))
            .map(move |at| (at, u64::MAX >> (64 * at + 64).saturating_sub(states)))
    }

    /// Some of the literals that no state satisfies together, at a low cost below `limit`. This is
    /// a weighted set cover, by branch and bound.
    pub fn separate(&mut self, priced: &[(Term, u32)], limit: u32) -> Option<(u32, Vec<Term>)> {
        if self.find(&Vec::from_iter(priced.iter().map(|it| it.0.clone())), 0).is_some() {
            return None;
        }
        let mut search = Cover {
            sets: priced.iter().map(|(literal, cost)| (&*self.truths[literal].1, *cost)).collect(),
            cheapest: priced.iter().map(|it| it.1).min().unwrap_or(0),
            chosen: Vec::new(),
            best: (limit, None),
            nodes: 0,
        };
        search.branch(&self.all().collect(), 0, (0..priced.len()).collect());
        let (cost, chosen) = search.best;
        Some((cost, chosen?.into_iter().map(|at| priced[at].0.clone()).collect()))
    }

    fn evaluate(&mut self, literal: &Term) {
        let done = self.truths.get(literal).map(|known| known.0);
        if done == Some(self.len()) {
            return;
        }
        let first = done.unwrap_or(0);
        let column = self.column(literal, first, &mut FxHashMap::default());
        let (done, words) = self.truths.entry(literal.clone()).or_default();
        *done = self.states.len();
        words.resize(done.div_ceil(64), 0);
        for (at, value) in (first..).zip(column.iter()) {
            words[at / 64] |= u64::from(*value != 0.0) << (at % 64);
        }
    }

    /// The values of a term in the states from `first` on.
    fn column(
        &self,
        term: &Term,
        first: usize,
        known: &mut FxHashMap<Term, Rc<[f64]>>,
    ) -> Rc<[f64]> {
        if let Some(column) = known.get(term) {
            return column.clone();
        }
        let args: Vec<_> = term.args().iter().map(|arg| self.column(arg, first, known)).collect();
        let (rows, truth) = (0..self.len() - first, |holds: bool| f64::from(u8::from(holds)));
        let binary = |operation: &dyn Fn(f64, f64) -> f64| {
            args[0].iter().zip(args[1].iter()).map(|(a, b)| operation(*a, *b)).collect()
        };
        let column: Rc<[f64]> = match term.op() {
            Op::Var(_) => self.columns[self.positions[term]][first..].into(),
            Op::Number(value) => vec![value.to_f64(); rows.len()].into(),
            Op::Not => args[0].iter().map(|value| 1.0 - value).collect(),
            Op::And => rows.map(|at| truth(args.iter().all(|arg| arg[at] != 0.0))).collect(),
            Op::Or => rows.map(|at| truth(args.iter().any(|arg| arg[at] != 0.0))).collect(),
            Op::Ite => rows.map(|at| args[if args[0][at] != 0.0 { 1 } else { 2 }][at]).collect(),
            Op::Case(keys) => {
                let arm = |key: f64| keys.binary_search(&(key as i64)).map_or(1, |found| found + 2);
                rows.map(|at| args[arm(args[0][at])][at]).collect()
            }
            Op::Sum(constant, coefficients) => {
                let mut sums = vec![constant.to_f64(); rows.len()];
                for (by, arg) in coefficients.iter().map(Number::to_f64).zip(&args) {
                    sums.iter_mut().zip(arg.iter()).for_each(|(sum, value)| *sum += by * value);
                }
                sums.into()
            }
            Op::Mul => binary(&|a, b| a * b),
            Op::Div if term.sort() == Sort::Int => binary(&f64::div_euclid),
            Op::Div => binary(&|a, b| a / b),
            Op::Mod => binary(&f64::rem_euclid),
            Op::Floor => args[0].iter().map(|value| (value + TOLERANCE).floor()).collect(),
            Op::Eq => binary(&|a, b| truth((a - b).abs() < TOLERANCE)),
            Op::Le => binary(&|a, b| truth(a - b < TOLERANCE)),
            Op::Lt => binary(&|a, b| truth(b - a >= TOLERANCE)),
            _ => vec![truth(term.is_true()); rows.len()].into(),
        };
        known.insert(term.clone(), column.clone());
        column
    }
}

struct Cover<'s> {
    /// For each literal, the states of which it holds, and its cost.
    sets: Vec<(&'s [u64], u32)>,
    cheapest: u32,
    chosen: Vec<usize>,
    best: (u32, Option<Vec<usize>>),
    nodes: usize,
}

impl Cover<'_> {
    /// `inside` are the states that the chosen literals leave. Some free literal must exclude each.
    fn branch(&mut self, inside: &Sparse, cost: u32, mut free: Vec<usize>) {
        if inside.is_empty() {
            self.best = (cost, Some(self.chosen.clone()));
            return;
        }
        self.nodes += 1;
        free.retain(|at| cost + self.sets[*at].1 < self.best.0);
        let excluding = |(at, word): &(usize, u64)| {
            let state = word & word.wrapping_neg();
            free.iter().copied().filter(|it| self.sets[*it].0[*at] & state == 0).collect::<Vec<_>>()
        };
        let states = inside.iter().step_by(inside.len().div_ceil(STATES_COMPARED));
        let mut choices = states.map(excluding).min_by_key(Vec::len).unwrap_or_default();
        choices.sort_by_cached_key(|it| {
            let (set, cost) = self.sets[*it];
            let left: u32 = inside.iter().map(|(at, word)| (word & set[*at]).count_ones()).sum();
            (u64::from(left) * u64::from(cost * cost), cost)
        });
        for choice in choices {
            let (set, cost) = (self.sets[choice].0, cost + self.sets[choice].1);
            let left = inside.iter().map(|(at, word)| (*at, word & set[*at]));
            let left: Sparse = left.filter(|word| word.1 != 0).collect();
            free.retain(|other| *other != choice);
            let least = if left.is_empty() { cost } else { cost + self.cheapest };
            if least < self.best.0 && (left.is_empty() || self.nodes < MOST_NODES) {
                self.chosen.push(choice);
                self.branch(&left, cost, free.clone());
                self.chosen.pop();
            }
        }
    }
}
