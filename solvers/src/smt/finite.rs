//! Integers with few values, as Booleans. Z3 then decides such a formula without its arithmetic.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::term::Op;
use crate::{Number, Sort, Term};

/// A term with more values than this stays a number.
pub(crate) const MOST_VALUES: usize = 32;

/// So does a sum of this many terms.
pub(crate) const LONG_SUM: usize = 8;

/// Each value of a term, with the condition that it has it. Exactly one of the conditions holds.
type Table = Rc<[(i64, Term)]>;

#[derive(Default)]
pub(super) struct Finite {
    ranges: FxHashMap<Term, RangeInclusive<i64>>,
    encoded: FxHashMap<Term, Term>,
    tables: FxHashMap<Term, Option<Table>>,
}

impl Finite {
    pub fn has_met(&self, variable: &Term) -> bool {
        self.tables.contains_key(variable)
    }

    /// The variable must not have been encoded yet.
    pub fn restrict(&mut self, variable: &Term, range: RangeInclusive<i64>) {
        self.ranges.entry(variable.clone()).or_insert(range);
    }

    /// An equal term, in which Booleans stand for the restricted variables.
    pub fn encode(&mut self, term: &Term) -> Term {
        if self.ranges.is_empty() {
            return term.clone();
        } else if let Some(known) = self.encoded.get(term) {
            return known.clone();
        }
        let special = match term.op() {
            Op::Var(_) => self.table(term).map(|table| choose(&table, Term::int)),
            Op::Case(_) => self.table(&term.args()[0]).map(|table| self.case(term, &table)),
            _ if term.is_comparison() => self.comparison(term),
            _ => None,
        };
        let encoded = special.unwrap_or_else(|| term.map_args(|arg| self.encode(arg)));
        self.encoded.insert(term.clone(), encoded.clone());
        encoded
    }

    fn case(&mut self, term: &Term, selector: &Table) -> Term {
        let default = &term.args()[1];
        let rest = self.encode(default);
        let arms = selector.iter().filter(|row| term.arm(row.0) != default);
        let arms: Vec<_> = arms.map(|(key, when)| (when, self.encode(term.arm(*key)))).collect();
        match rest.is_false() {
            true => Term::any(arms.iter().map(|(when, arm)| when.and(arm))),
            false => arms.iter().rfold(rest, |rest, (when, arm)| when.ite(arm, &rest)),
        }
    }

    fn comparison(&mut self, atom: &Term) -> Option<Term> {
        let (form, bound) = (&atom.args()[0], atom.args()[1].as_number()?.to_i64()?);
        let holds = |value: i128| match atom.op() {
            Op::Eq => value == bound.into(),
            Op::Le => value <= bound.into(),
            _ => value < bound.into(),
        };
        // The last part of a sum stays apart, since the whole may have too many values.
        let (rest, by, last) = match (form.op(), form.args().last()) {
            (Op::Sum(_, coefficients), Some(last)) if form.sort() == Sort::Int => {
                let by = coefficients.last()?;
                (form - &(last * &Term::constant(by)), by.to_i64()?, last)
            }
            _ => (Term::int(0), 1, form),
        };
        let (last, rest) = (self.table(last)?, self.table(&rest)?);
        Some(Term::any(rest.iter().map(|(offset, when)| {
            let fits = |value: i64| holds(i128::from(*offset) + i128::from(by) * i128::from(value));
            let (inside, outside): (Vec<_>, Vec<_>) = last.iter().partition(|row| fits(row.0));
            let any = |rows: &[&(i64, Term)]| Term::any(rows.iter().map(|row| row.1.clone()));
            when.and(&if inside.len() <= outside.len() {
                any(&inside)
            } else {
                any(&outside).not()
            })
        })))
    }

    fn table(&mut self, term: &Term) -> Option<Table> {
        if term.sort() != Sort::Int {
            return None;
        } else if let Some(known) = self.tables.get(term) {
            return known.clone();
        }
        let table = self.rows(term).and_then(merged);
        self.tables.insert(term.clone(), table.clone());
        table
    }

    /// Like a table, but a value may be listed several times.
    fn rows(&mut self, term: &Term) -> Option<Vec<(i64, Term)>> {
        let args = term.args();
        let under = |when: &Term, table: &Table| {
            table.iter().map(|(value, own)| (*value, when.and(own))).collect::<Vec<_>>()
        };
        match term.op() {
            Op::Number(value) => Some(vec![(value.to_i64()?, Term::bool(true))]),
            // The value is that of the first flag that is set, so the flags need no constraint.
            Op::Var(name) => {
                let (range, mut none) = (self.ranges.get(term)?.clone(), Term::bool(true));
                let row = |value: i64| {
                    let flag = match value == *range.end() {
                        true => Term::bool(true),
                        false => Term::var(&format!("{name}#is{value}"), Sort::Bool),
                    };
                    let first = none.and(&flag);
                    none = none.and(&flag.not());
                    (value, first)
                };
                Some(range.clone().map(row).collect())
            }
            Op::Ite => {
                let (then, otherwise) = (self.table(&args[1])?, self.table(&args[2])?);
                let when = self.encode(&args[0]);
                Some([under(&when, &then), under(&when.not(), &otherwise)].concat())
            }
            Op::Case(_) => {
                let (selector, mut rows, mut others) =
                    (self.table(&args[0])?, Vec::new(), Vec::new());
                for (key, when) in selector.iter().filter(|row| *term.arm(row.0) != args[1]) {
                    rows.extend(under(when, &self.table(term.arm(*key))?));
                    others.push(when.not());
                }
                rows.extend(under(&Term::all(others), &self.table(&args[1])?));
                Some(rows)
            }
            Op::Sum(constant, coefficients) if args.len() < LONG_SUM => {
                let tables: Vec<Table> =
                    args.iter().map(|it| self.table(it)).collect::<Option<_>>()?;
                let mut sum = self.table(&Term::constant(constant))?;
                for (by, table) in coefficients.iter().map(Number::to_i64).zip(tables) {
                    sum = merged(paired(&sum, &table, |a, b| a.checked_add(b.checked_mul(by?)?))?)?;
                }
                Some(sum.to_vec())
            }
            Op::Mul | Op::Div | Op::Mod => {
                let operation = match term.op() {
                    Op::Mul => i64::checked_mul,
                    Op::Div => i64::checked_div_euclid,
                    _ => i64::checked_rem_euclid,
                };
                paired(&self.table(&args[0])?, &self.table(&args[1])?, operation)
            }
            _ => None,
        }
    }
}

fn paired(
    left: &Table,
    right: &Table,
    operation: impl Fn(i64, i64) -> Option<i64>,
) -> Option<Vec<(i64, Term)>> {
    let pairs = left.iter().flat_map(|a| right.iter().map(move |b| (a, b)));
    pairs.map(|(a, b)| Some((operation(a.0, b.0)?, a.1.and(&b.1)))).collect()
}

fn merged(rows: Vec<(i64, Term)>) -> Option<Table> {
    let mut values = BTreeMap::<i64, Vec<Term>>::new();
    for (value, when) in rows.into_iter().filter(|row| !row.1.is_false()) {
        values.entry(value).or_default().push(when);
    }
    let fits = values.len() <= MOST_VALUES;
    fits.then(|| values.into_iter().map(|(value, whens)| (value, Term::any(whens))).collect())
}

fn choose(table: &Table, arm: impl Fn(i64) -> Term) -> Term {
    let arms = table.iter().rev().map(|(value, when)| (when, arm(*value)));
    let chosen = arms.reduce(|rest, (when, arm)| (when, when.ite(&arm, &rest.1)));
    chosen.expect("a term has some value").1
}
