//! The value of a term, given the values of its variables.

use super::{Op, Sort, Term};
use crate::Number;

impl Term {
    /// A formula is 1 where it is true and 0 elsewhere. Shared subterms are evaluated each time
    /// that they are met, so this is for small terms.
    pub(crate) fn evaluate(&self, variable: &impl Fn(&Term) -> Number) -> Number {
        let value = |at: usize| self.args()[at].evaluate(variable);
        let holds = |term: &Term| !term.evaluate(variable).is_zero();
        let truth = match self.op() {
            Op::Number(number) => return number.clone(),
            Op::Var(_) => return variable(self),
            Op::Ite => return value(if holds(&self.args()[0]) { 1 } else { 2 }),
            Op::Case(_) => {
                let arm = value(0).to_i64().map_or(&self.args()[1], |key| self.arm(key));
                return arm.evaluate(variable);
            }
            Op::Sum(constant, coefficients) => {
                let parts = coefficients.iter().enumerate();
                return parts.fold(constant.clone(), |sum, (at, by)| &sum + &(by * &value(at)));
            }
            Op::Mul => return &value(0) * &value(1),
            Op::Div if self.sort() == Sort::Int => {
                return value(0).div_euclid(&value(1)).unwrap_or_default();
            }
            Op::Div => return value(0).checked_div(&value(1)).unwrap_or_default(),
            Op::Mod => return value(0).rem_euclid(&value(1)).unwrap_or_default(),
            Op::Floor => return value(0).floor(),
            Op::Bool(truth) => *truth,
            Op::Not => value(0).is_zero(),
            Op::And => self.args().iter().all(holds),
            Op::Or => self.args().iter().any(holds),
            Op::Eq => value(0) == value(1),
            Op::Le => value(0) <= value(1),
            Op::Lt => value(0) < value(1),
        };
        i64::from(truth).into()
    }
}
