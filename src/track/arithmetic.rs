//! Operators on hidden values. What is not linear is taken value by value.

use distinguo_solvers::Number;

use super::frame::Frame;
use super::linear::Linear;
use super::stop::{Outcome, Stop};
use crate::interpreter::FaultKind;
use crate::model::{BinaryOp, BitOp, Expr};

impl Frame<'_, '_> {
    pub fn bits(&mut self, op: BitOp, width: u32, left: Linear, right: Linear) -> Outcome<Linear> {
        let is_shift = matches!(op, BitOp::Left | BitOp::Right);
        let (open, other) =
            if left.known().is_some() && !is_shift { (right, left) } else { (left, right) };
        let other = self.number(&other)?;
        let power = |by: &Number| BitOp::Left.apply(width, &Number::ONE, by);
        match (op, open.known()) {
            (_, Some(known)) => return Ok(op.apply(width, known, &other).into()),
            (BitOp::Left, _) => return Ok(open.times(&power(&other))),
            (BitOp::Right, _) => return self.branch.quotient(&open, &power(&other)),
            _ => {}
        }
        // The bits from some place up come or go where the mask changes.
        let (mut common, mut is_set) = (Linear::default(), false);
        for unit in (0..=i64::from(width)).map(|place| power(&place.into())) {
            if BitOp::And.apply(width, &other, &unit).is_zero() == is_set {
                let upper = self.branch.quotient(&open, &unit)?.times(&unit);
                (common, is_set) =
                    (if is_set { &common - &upper } else { &common + &upper }, !is_set);
            }
        }
        Ok(if op == BitOp::And {
            common
        } else {
            &open.plus(&other) - &common.times(&if op == BitOp::Or { 1 } else { 2 }.into())
        })
    }

    pub fn arithmetic(
        &mut self,
        op: BinaryOp,
        left: Linear,
        right: Linear,
        whole: &Expr,
    ) -> Outcome<Linear> {
        let by = match (op, left.known()) {
            (BinaryOp::Add, _) => return Ok(&left + &right),
            (BinaryOp::Sub, _) => return Ok(&left - &right),
            (BinaryOp::Mul, Some(factor)) => return Ok(right.times(factor)),
            _ => self.number(&right)?,
        };
        let (inverse, is_open) = (Number::ONE.checked_div(&by), left.known().is_none());
        match (op, inverse) {
            (BinaryOp::Mul, _) => Ok(left.times(&by)),
            (BinaryOp::Div, Some(inverse)) if whole.ty.is_real() => Ok(left.times(&inverse)),
            (BinaryOp::Div | BinaryOp::Rem, Some(inverse)) if is_open => {
                let multiple = self.branch.quotient(&left, &by.abs())?.times(&by.abs());
                Ok(if op == BinaryOp::Div { multiple.times(&inverse) } else { &left - &multiple })
            }
            (BinaryOp::Div | BinaryOp::Rem, None) => {
                Err(self.fault(FaultKind::Division, whole.span, "the divisor is zero"))
            }
            _ => op
                .apply(&self.number(&left)?, &by, &whole.ty)
                .map(Linear::from)
                .ok_or(Stop::Impossible),
        }
    }
}
