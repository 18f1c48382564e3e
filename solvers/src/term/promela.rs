//! Terms as Promela expressions over 32-bit integers. A real is held as a number of ticks.

use rustc_hash::FxHashMap;

use super::{Op, Sort, Term};
use crate::Number;

/// A term that is needed again gets a place of its own, unless its text is shorter than this.
const LONGEST_REPEATED: usize = 24;
const LONGEST: usize = 400;

/// An expression that needs no more parentheses, and a number that its magnitude does not exceed.
pub type Printed = (String, i64);

/// Writes the terms of one step. It needs the macros `DIV` and `MOD`, and an array `step`.
pub struct PromelaPrinter {
    ticks: i64,
    known: FxHashMap<Term, Printed>,
    /// What must run before the expressions are read.
    pub statements: Vec<String>,
}

fn constant(value: Number) -> Option<Printed> {
    let value = i64::from(i32::try_from(value.to_i64()?).ok()?);
    Some((if value < 0 { format!("({value})") } else { value.to_string() }, value.abs()))
}

impl PromelaPrinter {
    /// It knows the variables, and has so many ticks in 1.
    pub fn new(ticks: i64, variables: impl IntoIterator<Item = (Term, Printed)>) -> Self {
        Self { ticks, known: variables.into_iter().collect(), statements: Vec::new() }
    }

    /// `None` if a number may not fit, or falls between two ticks.
    pub fn print(&mut self, roots: &[&Term]) -> Option<Vec<Printed>> {
        let (all, mut uses) =
            (Term::subterms(roots.iter().copied()), FxHashMap::<&Term, usize>::default());
        for term in all.iter().flat_map(|it| it.args()).chain(roots.iter().copied()) {
            *uses.entry(term).or_default() += 1;
        }
        for term in all {
            // A number that is only compared with may lie between two ticks.
            if !self.known.contains_key(term) && term.as_number().is_none() {
                let (text, most) = self.expression(term).filter(|it| it.1 <= i32::MAX.into())?;
                let is_kept = text.len() > if uses[term] > 1 { LONGEST_REPEATED } else { LONGEST };
                let text = if is_kept { self.keep(&text) } else { text };
                self.known.insert(term.clone(), (text, most));
            }
        }
        roots.iter().map(|root| self.get(root)).collect()
    }

    /// The place that holds the expression's value from now on.
    pub fn keep(&mut self, text: &str) -> String {
        let place = format!("step[{}]", self.statements.len());
        self.statements.push(format!("{place} = {text}"));
        place
    }

    fn unit(&self, term: &Term) -> Number {
        if term.sort() == Sort::Real { self.ticks.into() } else { Number::ONE }
    }

    fn get(&self, term: &Term) -> Option<Printed> {
        term.as_number().map_or_else(
            || self.known.get(term).cloned(),
            |value| constant(value * &self.unit(term)),
        )
    }

    fn times(&self, term: &Term, by: &Number) -> Option<Printed> {
        let ((text, most), by) = (self.get(term)?, by.to_i64()?);
        Some((
            if by == 1 { text } else { format!("({by} * {text})") },
            most.checked_mul(by.checked_abs()?)?,
        ))
    }

    fn expression(&mut self, term: &Term) -> Option<Printed> {
        let (args, unit) = (term.args(), self.unit(term));
        let (texts, sizes): (Vec<String>, Vec<i64>) = args
            .iter()
            .take(if term.is_comparison() { 1 } else { args.len() })
            .map(|arg| self.get(arg))
            .collect::<Option<_>>()?;

        let joined = |symbol: &str| Some((format!("({})", texts.join(symbol)), 1));
        let most = || sizes[1..].iter().copied().max().unwrap_or(0);
        let is_whole = |at: usize| args[at].sort() == Sort::Int;
        match term.op() {
            Op::Bool(value) => Some((value.to_string(), 1)),

            Op::Not => Some((format!("(!{})", texts[0]), 1)),
            Op::And => joined(" && "),
            Op::Or => joined(" || "),
            Op::Ite => Some((format!("({} -> {} : {})", texts[0], texts[1], texts[2]), most())),
            Op::Case(keys) => {
                let selector = if texts[0].len() > LONGEST_REPEATED {
                    self.keep(&texts[0])
                } else {
                    texts[0].clone()
                };
                let arm = |rest: String, (key, arm): (&i64, &String)| {
                    let rest = if rest.len() > LONGEST { self.keep(&rest) } else { rest };
                    format!("({selector} == {key} -> {arm} : {rest})")
                };
                Some((keys.iter().zip(&texts[2..]).rev().fold(texts[1].clone(), arm), most()))
            }
            Op::Sum(first, coefficients) => {
                let part = |(by, arg): (&Number, &Term)| {
                    self.times(arg, &(by * &unit).checked_div(&self.unit(arg))?)
                };
                let first = (!first.is_zero()).then(|| constant(first * &unit));
                let (parts, sizes): (Vec<_>, Vec<_>) =
                    coefficients.iter().zip(args).map(part).chain(first).collect::<Option<_>>()?;
                Some((
                    format!("({})", parts.join(" + ")),
                    sizes.into_iter().try_fold(0, i64::checked_add)?,
                ))
            }
            Op::Mul if is_whole(0) || is_whole(1) => {
                Some((joined(" * ")?.0, sizes[0].checked_mul(sizes[1])?))
            }
            op @ (Op::Div | Op::Mod) if term.sort() == Sort::Int => {
                let (name, [a, b]) = (
                    if *op == Op::Div { "DIV" } else { "MOD" },
                    [0, 1].map(|at| self.keep(&texts[at])),
                );
                Some((format!("({b} == 0 -> 0 : {name}({a}, {b}))"), sizes[0].max(sizes[1])))
            }
            Op::Floor => {
                Some((format!("DIV({}, {})", self.keep(&texts[0]), self.unit(&args[0])), sizes[0]))
            }
            op @ (Op::Eq | Op::Le | Op::Lt) => {
                let bound = args[1].as_number()? * &self.unit(&args[0]);
                let (left, right) = (
                    self.times(&args[0], &bound.denominator())?,
                    constant(&bound * &bound.denominator())?,
                );
                let symbol = if *op == Op::Eq {
                    "=="
                } else if *op == Op::Le {
                    "<="
                } else {
                    "<"
                };

                (left.1.max(right.1) <= i32::MAX.into())
                    .then(|| (format!("({} {symbol} {})", left.0, right.0), 1))
            }
            _ => None,
        }
    }
}
