//! Checking the bit operators. A solver needs to know how many bits they work on.

use distinguo_solvers::Number;

use super::parts::count;
use super::scope::{Checked, Checker};
use crate::model::bits::power_of_two;
use crate::model::form::progression;
use crate::model::{BinaryOp, BitOp, Check, Expr, ExprKind, Hazard, Type};
use crate::source::Span;

const WIDEST: u32 = 4_096;

/// How many bits a number of 0 or more takes.
fn width(number: &Number) -> u64 {
    number.clone().max(Number::ZERO).bits() - 1
}

impl Checker<'_> {
    pub fn bits(&mut self, op: BitOp, left: Expr, right: Expr) -> Checked<Expr> {
        let span = left.span.to(right.span);
        let (left, right) = (self.natural(left, span)?, self.natural(right, span)?);
        let [own, other] = [&left, &right].map(|it| self.greatest(it));
        let needed = match op {
            BitOp::Left => other.map(|it| it.to_i64().map_or(u64::MAX, |it| it.max(0) as u64)),
            BitOp::Right => {
                let by = other.map(|it| it.to_i64().map_or(u64::MAX, |it| it.max(0) as u64));
                by.into_iter().chain(own.as_ref().map(width)).min()
            }
            _ => own.iter().chain(&other).map(width).min(),
        };
        let width = match needed {
            Some(needed) if needed <= WIDEST.into() => needed as u32,
            Some(_) => return self.fail(span, format!("this is past the limit of {WIDEST} bits")),
            // The ranges of the arguments are known only where a `def` or a `proc` is used.
            None if self.is_trial => 0,
            None => {
                let what = if op == BitOp::Left { "its right side" } else { "one side" };
                let error = self
                    .source
                    .error(span, format!("`{}` needs an upper bound on {what}", op.symbol()));
                return Err(self.report(error.help("give it a range type, or write `x & 255`")));
            }
        };
        let unit = power_of_two(width);
        let is_multiple = |it: &Expr| {
            let (stride, offset) = progression(it);
            [stride, offset]
                .iter()
                .all(|it| it.rem_euclid(&unit).is_some_and(|rest| rest.is_zero()))
        };
        match (op, left.as_const(), right.as_const()) {
            (BitOp::Left, _, Some(_)) => {
                self.binary(BinaryOp::Mul, left, Expr::number(unit, right.span))
            }
            (BitOp::Right, _, Some(_)) => {
                self.binary(BinaryOp::Div, left, Expr::number(unit, right.span))
            }
            (_, Some(a), Some(b)) => Ok(Expr::number(op.apply(width, a, b), span)),
            // The two have no bit in common, as in `kind << 4 | flags`.
            (BitOp::Or | BitOp::Xor, ..) if is_multiple(&left) || is_multiple(&right) => {
                self.binary(BinaryOp::Add, left, right)
            }
            _ => {
                Ok(Expr::new(ExprKind::Bits(op, width, left.into(), right.into()), Type::Int, span))
            }
        }
    }

    /// The operand, which is a fault if it is negative.
    fn natural(&mut self, operand: Expr, span: Span) -> Checked<Expr> {
        self.draft.uses_data = true;
        if self.is_natural(&operand) {
            return Ok(operand);
        }
        let condition = self.derived(BinaryOp::Ge, operand.clone(), count(0))?;
        self.guarded(operand, &Check { hazard: Hazard::Negative, condition, span })
    }

    /// Whether the form of an integer shows that it is 0 or more.
    pub fn is_natural(&self, expr: &Expr) -> bool {
        self.limits(expr).0
    }

    fn greatest(&self, expr: &Expr) -> Option<Number> {
        self.limits(expr).1
    }

    /// Whether an integer is sure to be 0 or more, and a number that it is sure not to exceed.
    pub fn limits(&self, expr: &Expr) -> (bool, Option<Number>) {
        let both = |a: Option<Number>, b: Option<Number>, join: fn(Number, Number) -> Number| {
            Some(join(a?, b?))
        };
        let any_of = |items: &[&Expr]| {
            let limits = items.iter().map(|item| self.limits(item));
            limits.reduce(|a, b| (a.0 && b.0, both(a.1, b.1, Number::max))).unwrap_or_default()
        };
        let declared = expr.ty.bounds().map(|(low, high)| (!low.is_negative(), Some(high)));
        match &expr.kind {
            ExprKind::Const(value) => (!value.is_negative(), Some(value.clone())),
            ExprKind::Var(..) | ExprKind::Param(_) => declared.unwrap_or_default(),
            ExprKind::Local(local) => {
                declared.or_else(|| self.draft.limits.get(local).cloned()).unwrap_or_default()
            }
            ExprKind::Expanded(value, check) => {
                let (is_natural, greatest) = declared.unwrap_or_else(|| self.limits(value));
                (
                    is_natural || check.as_ref().is_some_and(|it| it.hazard == Hazard::Negative),
                    greatest,
                )
            }
            ExprKind::If(_, then, otherwise) => any_of(&[then, otherwise]),
            ExprKind::Select(_, items) => any_of(&Vec::from_iter(items)),
            ExprKind::Binary(op, left, right) => {
                match (op, self.limits(left), self.limits(right)) {
                    (BinaryOp::Add, a, b) => (a.0 && b.0, both(a.1, b.1, |a, b| &a + &b)),
                    (BinaryOp::Sub, a, (true, most)) => {
                        let least = self.extent(left).map(|ends| ends.0);
                        (least.zip(most).is_some_and(|(least, most)| least >= most), a.1)
                    }
                    (BinaryOp::Mul, (true, a), (true, b)) => (true, both(a, b, |a, b| &a * &b)),
                    (BinaryOp::Div, (true, a), (true, _)) => (
                        true,
                        a.and_then(|a| a.div_euclid(right.as_const().unwrap_or(&Number::ONE))),
                    ),
                    (BinaryOp::Rem, _, (true, b)) => (true, b.map(|b| &b - &Number::ONE)),
                    (BinaryOp::Rem, ..) => (true, None),
                    _ => self
                        .extent(expr)
                        .map(|(low, high)| (!low.is_negative(), Some(high)))
                        .unwrap_or_default(),
                }
            }
            ExprKind::Bits(op, by, left, right) => {
                let (a, b) = (self.greatest(left), self.greatest(right));
                let all_ones =
                    |a: Number, b: Number| &power_of_two(width(&a.max(b)) as u32) - &Number::ONE;
                let greatest = match op {
                    BitOp::And => a.into_iter().chain(b).min(),
                    BitOp::Or | BitOp::Xor => both(a, b, all_ones),
                    BitOp::Left => a.map(|a| &a * &power_of_two(*by)),
                    BitOp::Right => a,
                };
                (true, greatest)
            }
            _ => (false, None),
        }
    }
}
