//! Quotients, and the conditions under which floating point is exact.
//!
//! A sum or a product is taken only where a float holds it exactly. A quotient may be rounded,
//! infinite or NaN, so it is never computed: it is kept as its dividend and divisor, and a
//! comparison multiplies them out.

use super::numbers::{Bounds, Ratio, either, exact, is_below, negated, times};
use super::term::{Term, TermKind, is_power_of_two};
use super::variables::{Kind, Variables};
use crate::error::Parsed;
use crate::model::BinaryOp::{self, And, Div, Eq, Ge, Gt, Le, Lt, Mul, Ne, Or, Rem};
use crate::model::Expr;
use crate::source::Span;

const MANTISSA: u32 = f64::MANTISSA_DIGITS;
/// A number with more binary digits after the point, such as 0.1, is no operand of a sum.
const MOST_DIGITS: f64 = 32.0;
/// Within these powers of two, a float neither overflows nor loses digits.
const LARGEST_EXPONENT: f64 = 1000.0;

impl Variables<'_> {
    /// Whether the term may be rounded or not finite.
    pub fn is_ratio(&self, term: &Term) -> bool {
        let by_zero = |divisor: &Term| divisor.literal().is_none_or(|value| value == 0.0);
        self.final_kind(term) == Kind::Quotient
            || matches!(&term.kind, TermKind::Binary(Rem, _, divisor) if by_zero(divisor))
    }

    pub fn ratio(&self, term: &Term) -> Parsed<Ratio> {
        let number = |value: i64| Expr::number(value.into(), term.span);
        Ok(match &term.kind {
            TermKind::Binary(Div, left, right) => Ratio(self.number(left)?, self.number(right)?),
            TermKind::Binary(Rem, _, right) if self.is_ratio(term) => {
                let by_zero = self.number(right)?.is(Eq, 0);
                let value = either(by_zero.clone(), number(0), self.number(term)?);
                Ratio(value, either(by_zero, number(0), number(1)))
            }
            TermKind::Variable(name) if let Some(ratio) = self.stored_ratio(name, term.span) => {
                ratio
            }
            TermKind::Provided(_, value) => self.ratio(value)?,
            TermKind::If(condition, then, otherwise) if self.is_ratio(term) => {
                let (test, a, b) =
                    (self.truth(condition)?, self.ratio(then)?, self.ratio(otherwise)?);
                Ratio(either(test.clone(), a.0, b.0), either(test, a.1, b.1))
            }
            _ => Ratio(self.number(term)?, number(1)),
        })
    }

    /// The ratio with a divisor of 0 or more.
    fn normalised_ratio(&self, term: &Term) -> Parsed<Ratio> {
        let Ratio(top, bottom) = self.ratio(term)?;
        if !self.bounds(term).negative || bottom.as_const().is_some_and(|it| !it.is_negative()) {
            return Ok(Ratio(top, bottom));
        }
        let flip = |value: &Expr| either(bottom.is(Lt, 0), negated(value.clone()), value.clone());
        Ok(Ratio(flip(&top), flip(&bottom)))
    }

    /// What comparing two ratios multiplies. Where that needs fewer bits than a float has, two that
    /// differ do so by more than rounding can hide.
    fn cross_bounds(&self, left: &Term, right: &Term) -> Bounds {
        let [left, right] = [left, right].map(|term| self.bounds(term));
        Bounds { size: left.size.max(1.0), ..left }
            .times(Bounds { size: right.size.max(1.0), ..right })
    }

    /// A comparison of which one side or both are ratios.
    pub fn compare(&self, op: BinaryOp, left: &Term, right: &Term, span: Span) -> Parsed<Expr> {
        if op == Ne {
            return Ok(self.compare(Eq, left, right, span)?.not());
        }
        if left.literal().is_some() {
            let mirrored =
                [(Lt, Gt), (Gt, Lt), (Le, Ge), (Ge, Le)].into_iter().find(|it| it.0 == op);
            return self.compare(mirrored.map_or(op, |it| it.1), right, left, span);
        }
        let (a, b) = (self.normalised_ratio(left)?, self.normalised_ratio(right)?);
        if let Some(value) =
            right.literal().filter(|_| !self.cross_bounds(left, right).fits(MANTISSA - 1))
        {
            // A quotient rounds to the literal if it lies between the midpoints to the literal's
            // neighbours. No quotient of two floats lies on such a midpoint.
            let beyond = |neighbour: f64, op| {
                let sum = exact(value).zip(exact(neighbour)).map(|(own, other)| &own + &other);
                let middle = sum.and_then(|sum| sum.checked_div(&2.into()));
                let middle = middle.ok_or_else(|| self.rounded(span))?;
                Ok(Expr::binary(op, a.0.clone(), times(&Expr::number(middle, span), &a.1)))
            };
            return match op {
                Lt | Ge => beyond(value.next_down(), if op == Lt { Lt } else { Gt }),
                Gt | Le => beyond(value.next_up(), if op == Gt { Gt } else { Lt }),
                _ => Ok(beyond(value.next_down(), Gt)?.and(beyond(value.next_up(), Lt)?)),
            };
        }
        // No divisor is negative, so multiplying out keeps the order, also against an infinity. Two
        // infinities would both give 0, and go by their signs. NaN compares as false.
        let mut holds = Expr::binary(op, times(&a.0, &b.1), times(&b.0, &a.1));
        if self.is_ratio(left) && self.is_ratio(right) {
            let infinite = a.1.is(Eq, 0).and(b.1.is(Eq, 0));
            holds = either(infinite, Expr::binary(op, a.sign(), b.sign()), holds);
        }
        Ok(a.is_number().and(b.is_number()).and(holds))
    }

    /// When the term's own operation gives what it does in JavaScript; `None` for always.
    pub fn exactness(&self, term: &Term) -> Parsed<Option<Expr>> {
        // Below 2^53, a quotient that is not whole never rounds to a whole number.
        if let TermKind::Floor(dividend, divisor) = &term.kind {
            let small = (!self.bounds(dividend).fits(MANTISSA))
                .then(|| self.number(dividend))
                .transpose()?;
            let by = divisor
                .literal()
                .is_none_or(|it| it == 0.0)
                .then(|| self.number(divisor))
                .transpose()?;
            let each = small
                .map(|it| is_below(&it, MANTISSA.into()))
                .into_iter()
                .chain(by.map(|it| it.is(Ne, 0)));
            return Ok(Expr::joined(And, each.collect()));
        }
        let TermKind::Binary(op, left, right) = &term.kind else { return Ok(None) };
        let within = |values: &[Expr], bounds: Bounds, bits: u32| {
            if bounds.digits > MOST_DIGITS {
                return Err(self.rounded(term.span));
            }
            let each = values.iter().map(|value| is_below(value, f64::from(bits) - bounds.digits));
            Ok(Expr::joined(And, each.collect()))
        };
        let (bounds, sides) = (self.bounds(term), [left, right]);
        let scale = sides.iter().filter_map(|side| side.literal()).find(|it| is_power_of_two(*it));
        match op {
            And | Or | Rem => Ok(None),
            Div if self.bounds(right).minus_zero => {
                let Ratio(top, bottom) = self.ratio(term)?;
                Ok(Some(Expr::binary(Or, bottom.is(Ne, 0), top.is(Eq, 0))))
            }
            Div => Ok(None),
            _ if op.is_comparison() => {
                let bounds = self.cross_bounds(left, right);
                if !sides.iter().any(|side| self.is_ratio(side))
                    || sides.iter().any(|side| side.literal().is_some())
                    || bounds.fits(MANTISSA - 1)
                {
                    return Ok(None);
                }
                let (a, b) = (self.ratio(left)?, self.ratio(right)?);
                within(&[times(&a.0, &b.1), times(&b.0, &a.1)], bounds, MANTISSA - 1)
            }
            _ if bounds.fits(MANTISSA) => Ok(None),
            Mul if let Some(scale) = scale.map(f64::abs) => {
                let value = self.number(term)?;
                let overflows = scale > 1.0 && bounds.size.log2() >= LARGEST_EXPONENT;
                let underflows = scale < 1.0 && bounds.digits >= LARGEST_EXPONENT;
                let tiny =
                    || Expr::binary(Or, value.is(Eq, 0), is_below(&value, -LARGEST_EXPONENT).not());
                Ok(overflows.then(|| is_below(&value, LARGEST_EXPONENT)).or(underflows.then(tiny)))
            }
            _ => within(&[self.number(term)?], bounds, MANTISSA),
        }
    }
}
