//! Sums and comparisons in a normal form, so that `a + (b - a)` is `b` and `x < y` is the
//! negation of `y <= x`.

use std::ops::{Add, Mul, Neg, Sub};

use super::logic::MOST_LIFTED_LEAVES;
use super::{Op, Sort, Term};
use crate::Number;

/// How many subterms a remainder looks at, to drop those within it.
const MOST_UNWRAPPED: usize = 32;

/// A constant plus multiples of terms that are not themselves sums.
#[derive(Clone, Debug, Default)]
pub(crate) struct Linear {
    pub constant: Number,
    pub parts: Vec<(Number, Term)>,
}

impl Linear {
    pub fn of(term: &Term) -> Self {
        let mut linear = Self::default();
        linear.add(&Number::ONE, term);
        linear
    }

    fn add(&mut self, factor: &Number, term: &Term) {
        match term.op() {
            Op::Number(value) => self.constant = &self.constant + &(factor * value),
            Op::Sum(constant, coefficients) => {
                self.constant = &self.constant + &(factor * constant);
                let scaled = coefficients.iter().map(|coefficient| factor * coefficient);
                self.parts.extend(scaled.zip(term.args().iter().cloned()));
            }
            _ => self.parts.push((factor.clone(), term.clone())),
        }
    }

    fn normalise(&mut self) {
        self.parts.sort_by_key(|part| part.1.0.hash);
        self.parts.dedup_by(|later, earlier| {
            let same = later.1 == earlier.1;
            if same {
                earlier.0 = &earlier.0 + &later.0;
            }
            same
        });
        self.parts.retain(|part| !part.0.is_zero());
    }

    fn into_term(mut self, sort: Sort) -> Term {
        self.normalise();
        match self.parts.as_slice() {
            [] => Term::number(self.constant, sort),
            [(Number::ONE, term)] if self.constant.is_zero() && term.sort() == sort => term.clone(),
            _ => {
                let (coefficients, args): (Vec<_>, _) = self.parts.into_iter().unzip();
                Term::intern(Op::Sum(self.constant, coefficients.into()), args, sort)
            }
        }
    }
}

impl Term {
    /// The sum of the terms, each times its coefficient.
    pub fn sum(parts: impl IntoIterator<Item = (Number, Term)>) -> Self {
        let (mut linear, mut sort) = (Linear::default(), Sort::Int);
        for (factor, term) in parts {
            sort = sort.max(if factor.is_integer() { term.sort() } else { Sort::Real });
            linear.add(&factor, &term);
        }
        linear.into_term(sort)
    }

    /// This term as a real if `sort` is real, and otherwise as it is.
    #[must_use]
    pub fn widen(&self, sort: Sort) -> Self {
        if self.sort() >= sort { self.clone() } else { Linear::of(self).into_term(sort) }
    }

    /// The largest integer that is not above this term.
    #[must_use]
    pub fn floor(&self) -> Self {
        let linear = Linear::of(self);
        let whole = |part: &(Number, Term)| part.0.is_integer() && part.1.sort() == Sort::Int;
        if linear.parts.iter().all(whole) {
            Linear { constant: linear.constant.floor(), ..linear }.into_term(Sort::Int)
        } else {
            Self::intern(Op::Floor, vec![self.clone()], Sort::Int)
        }
    }

    /// The quotient: Euclidean between integers, and otherwise exact.
    #[must_use]
    pub fn div(&self, divisor: &Self) -> Self {
        let sort = self.sort().max(divisor.sort());
        match (self.as_number(), divisor.as_number()) {
            (_, Some(by)) if sort == Sort::Real || by.is_zero() || by.abs() == Number::ONE => {
                let inverse = Number::ONE.checked_div(by).unwrap_or_default();
                Self::sum([(inverse, self.widen(sort))])
            }
            (Some(value), Some(by)) => Self::number(value.div_euclid(by).unwrap_or_default(), sort),
            _ => Self::intern(Op::Div, vec![self.widen(sort), divisor.widen(sort)], sort),
        }
    }

    /// The Euclidean remainder of two integers.
    #[must_use]
    pub fn modulo(&self, divisor: &Self) -> Self {
        match (self.as_number(), divisor.as_number()) {
            (_, Some(by)) if by.abs() <= Number::ONE => Self::int(0),
            (Some(value), Some(by)) => {
                Self::number(value.rem_euclid(by).unwrap_or_default(), Sort::Int)
            }
            (None, Some(by)) => match self.congruent(by, &mut { MOST_UNWRAPPED }) {
                plain if plain.as_number().is_some() => plain.modulo(divisor),
                plain => Self::intern(Op::Mod, vec![plain, divisor.clone()], Sort::Int),
            },
            _ => Self::intern(Op::Mod, vec![self.clone(), divisor.clone()], Sort::Int),
        }
    }

    /// A term with the same remainder, and without remainders of its own near its root.
    fn congruent(&self, modulus: &Number, room: &mut usize) -> Self {
        let is_multiple = |by: &Term| {
            by.as_number().is_some_and(|by| !by.is_zero() && by.gcd(modulus) == modulus.abs())
        };
        *room = room.saturating_sub(1);
        match (self.op(), self.args()) {
            _ if *room == 0 => self.clone(),
            (Op::Mod, [value, by]) if is_multiple(by) => value.congruent(modulus, room),
            (Op::Sum(..) | Op::Ite, _) => self.map_args(|arg| match arg.sort() {
                Sort::Int => arg.congruent(modulus, room),
                _ => arg.clone(),
            }),
            _ => self.clone(),
        }
    }

    /// Equality of two formulas, two numeric terms or two arrays.
    #[must_use]
    pub fn equals(&self, other: &Self) -> Self {
        match self.sort() {
            _ if self == other => Self::bool(true),
            Sort::Bool => self.ite(other, &other.not()),
            Sort::Array(_) => {
                let mut sides = vec![self.clone(), other.clone()];
                sides.sort_by_key(Self::fingerprint);
                Self::intern(Op::Same, sides, Sort::Bool)
            }
            _ => self.compare(Op::Eq, other),
        }
    }

    /// `self <= other`.
    #[must_use]
    pub fn le(&self, other: &Self) -> Self {
        self.compare(Op::Le, other)
    }

    /// `self < other`.
    #[must_use]
    pub fn lt(&self, other: &Self) -> Self {
        self.compare(Op::Lt, other)
    }

    /// `self >= other`.
    #[must_use]
    pub fn ge(&self, other: &Self) -> Self {
        other.le(self)
    }

    /// `self > other`.
    #[must_use]
    pub fn gt(&self, other: &Self) -> Self {
        other.lt(self)
    }

    /// Scales the difference to coprime integer coefficients, of which the first is positive.
    pub(crate) fn compare(&self, op: Op, other: &Self) -> Self {
        let mut left = Linear::of(self);
        left.add(&Number::from(-1), other);
        left.normalise();
        let constant = std::mem::take(&mut left.constant);
        let Some(negated) = left.parts.first().map(|part| part.0.is_negative()) else {
            return Self::bool(match op {
                Op::Eq => constant.is_zero(),
                Op::Le => constant <= Number::ZERO,
                _ => constant.is_negative(),
            });
        };
        let unit = left.parts.iter().fold(Number::ZERO, |unit, part| unit.gcd(&part.0));
        let unit = if negated { -&unit } else { unit };
        let scaled = |value: &Number| value.checked_div(&unit).unwrap_or_default();
        left.parts.iter_mut().for_each(|part| part.0 = scaled(&part.0));
        let sort = left.parts.iter().map(|part| part.1.sort()).fold(Sort::Int, Sort::max);
        let (left, bound) = (left.into_term(sort), -&scaled(&constant));
        // Dividing by a negative unit turns `<=` into `>=`, which is the negation of `<`.
        match (op, negated) {
            (Op::Le, true) => left.bounded(Op::Lt, bound).not(),
            (Op::Lt, true) => left.bounded(Op::Le, bound).not(),
            (op, _) => left.bounded(op, bound),
        }
    }

    fn bounded(&self, op: Op, bound: Number) -> Self {
        // No integer lies between a bound and its rounding, and a sum has sort `Int` only if its
        // coefficients and its arguments are whole.
        let (op, bound) = match (self.sort(), op) {
            (Sort::Int, Op::Eq) if !bound.is_integer() => return Self::bool(false),
            (Sort::Int, Op::Le) => (Op::Le, bound.floor()),
            (Sort::Int, Op::Lt) => (Op::Le, &bound.ceil() - &Number::ONE),
            (_, op) => (op, bound),
        };
        let bound = Self::number(bound, self.sort());
        if self.is_choice(MOST_LIFTED_LEAVES) {
            return self.lift(&mut |leaf| leaf.compare(op.clone(), &bound));
        }
        Self::intern(op, vec![self.clone(), bound], Sort::Bool)
    }
}

impl Add for &Term {
    type Output = Term;
    fn add(self, other: Self) -> Term {
        Term::sum([(Number::ONE, self.clone()), (Number::ONE, other.clone())])
    }
}

impl Sub for &Term {
    type Output = Term;
    fn sub(self, other: Self) -> Term {
        Term::sum([(Number::ONE, self.clone()), (Number::from(-1), other.clone())])
    }
}

impl Neg for &Term {
    type Output = Term;
    fn neg(self) -> Term {
        Term::sum([(Number::from(-1), self.clone())])
    }
}

impl Mul for &Term {
    type Output = Term;
    fn mul(self, other: Self) -> Term {
        let sort = self.sort().max(other.sort());
        match (self.as_number(), other.as_number()) {
            (Some(factor), _) => Term::sum([(factor.clone(), other.widen(sort))]),
            (_, Some(factor)) => Term::sum([(factor.clone(), self.widen(sort))]),
            _ => Term::intern(Op::Mul, vec![self.widen(sort), other.widen(sort)], sort),
        }
    }
}
