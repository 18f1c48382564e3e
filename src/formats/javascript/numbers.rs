//! JavaScript's floating point in exact arithmetic.

use distinguo_solvers::Number;

use crate::model::BinaryOp::{Gt, Lt, Mul, Ne, Or, Rem};
use crate::model::{Expr, ExprKind, Type};

/// The value of a float; `None` unless it is finite.
pub(super) fn exact(value: f64) -> Option<Number> {
    let (mut scaled, mut scale) = (Some(value).filter(|it| it.is_finite())?, Number::ONE);
    while scaled.fract() != 0.0 {
        (scaled, scale) = (scaled * 2.0, &scale + &scale);
    }
    format!("{scaled:.0}").parse::<Number>().ok()?.checked_div(&scale)
}

pub(super) fn either(condition: Expr, then: Expr, otherwise: Expr) -> Expr {
    let ty = if otherwise.ty.is_real() { Type::Real } else { then.ty.clone() };
    let span = then.span;
    condition.choice(then, otherwise, ty, span)
}

pub(super) fn negated(value: Expr) -> Expr {
    let (ty, span) = (value.ty.clone(), value.span);
    Expr::new(ExprKind::Neg(value.into()), ty, span)
}

pub(super) fn times(left: &Expr, right: &Expr) -> Expr {
    match right.as_const() {
        Some(&Number::ONE) => left.clone(),
        _ => Expr::binary(Mul, left.clone(), right.clone()),
    }
}

/// That the value is less than 2 to this power away from 0.
pub(super) fn is_below(value: &Expr, exponent: f64) -> Expr {
    let limit = exact(exponent.exp2()).unwrap_or_default();
    value.is(Gt, -&limit).and(value.is(Lt, limit))
}

/// JavaScript's remainder takes the sign of the dividend.
pub(super) fn remainder(left: Expr, right: Expr) -> Expr {
    let mirrored = negated(Expr::binary(Rem, negated(left.clone()), right.clone()));
    either(left.is(Lt, 0), mirrored, Expr::binary(Rem, left, right))
}

/// The quotient of two integers, rounded down. Euclidean division does that for a divisor above 0.
pub(super) fn floor(left: Expr, right: Expr) -> Expr {
    let divide = |left, right| Expr::binary(crate::model::BinaryOp::Div, left, right);
    match right.as_const() {
        Some(divisor) if !divisor.is_negative() => divide(left, right),
        _ => either(
            right.is(Lt, 0),
            divide(negated(left.clone()), negated(right.clone())),
            divide(left, right),
        ),
    }
}

/// A number as a dividend and a divisor. Both are 0 in NaN.
pub(crate) struct Ratio(pub Expr, pub Expr);

impl Ratio {
    pub fn is_number(&self) -> Expr {
        match self.1.as_const() {
            Some(divisor) if !divisor.is_zero() => Expr::bool(true, self.0.span),
            _ => Expr::binary(Or, self.0.is(Ne, 0), self.1.is(Ne, 0)),
        }
    }

    pub fn sign(&self) -> Expr {
        let number = |value: i64| Expr::number(value.into(), self.0.span);
        either(self.0.is(Lt, 0), number(-1), number(1))
    }
}

/// Of a quotient, they cover both its dividend and its divisor.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Bounds {
    pub size: f64,
    /// The binary digits after the point.
    pub digits: f64,
    pub negative: bool,
    /// It may be -0, which only a division tells from 0.
    pub minus_zero: bool,
}

impl Bounds {
    pub fn of(value: f64) -> Self {
        let mut doubled = std::iter::successors(Some(value), |value| Some(value * 2.0));
        let digits = doubled.position(|value| !value.is_finite() || value.fract() == 0.0);
        Self {
            size: value.abs(),
            digits: digits.unwrap_or_default() as f64,
            negative: value < 0.0,
            minus_zero: value == 0.0 && value.is_sign_negative(),
        }
    }

    pub fn or(self, other: Self) -> Self {
        Self {
            size: self.size.max(other.size),
            digits: self.digits.max(other.digits),
            negative: self.negative | other.negative,
            minus_zero: self.minus_zero | other.minus_zero,
        }
    }

    pub fn times(self, other: Self) -> Self {
        let signed = self.negative | other.negative | self.minus_zero | other.minus_zero;
        // `max` turns the NaN of 0 times infinity into 0.
        let size = (self.size * other.size).max(0.0);
        Self { size, digits: self.digits + other.digits, minus_zero: signed, ..self.or(other) }
    }

    /// Whether every such number has fewer significant bits than this.
    pub fn fits(self, bits: u32) -> bool {
        self.size * self.digits.exp2() < f64::from(bits).exp2()
    }
}
