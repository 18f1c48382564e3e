//! The value of a term, given the values of its variables. A formula is 1 where it is true and 0
//! elsewhere. Arrays and binders have no value here, and count as 0.

use rustc_hash::FxHashMap;

use super::{Op, Sort, Term};
use crate::Number;

/// Values of variables, and of the terms that were asked for so far. Other variables are 0.
#[derive(Clone, Default)]
pub(crate) struct Valuation(FxHashMap<Term, Number>);

impl FromIterator<(Term, Number)> for Valuation {
    fn from_iter<I: IntoIterator<Item = (Term, Number)>>(values: I) -> Self {
        Self(values.into_iter().collect())
    }
}

impl Valuation {
    pub fn value(&mut self, term: &Term) -> Number {
        if let Some(known) = self.0.get(term) {
            return known.clone();
        }
        let value = term.operate(&mut |arg| self.value(arg));
        self.0.insert(term.clone(), value.clone());
        value
    }

    pub fn holds(&mut self, formula: &Term) -> bool {
        !self.value(formula).is_zero()
    }
}

impl Term {
    /// Shared subterms are evaluated each time that they are met, so this is for small terms.
    pub(crate) fn evaluate(&self, variable: &impl Fn(&Term) -> Number) -> Number {
        match self.op() {
            Op::Var(_) => variable(self),
            _ => self.operate(&mut |arg| arg.evaluate(variable)),
        }
    }

    /// The value, given a way to those of the arguments.
    fn operate(&self, of: &mut impl FnMut(&Term) -> Number) -> Number {
        let args = self.args();
        let truth = match self.op() {
            Op::Number(number) => return number.clone(),
            Op::Ite => {
                let is_false = of(&args[0]).is_zero();
                return of(&args[1 + usize::from(is_false)]);
            }
            Op::Case(_) => {
                let arm = of(&args[0]).to_i64().map_or(&args[1], |key| self.arm(key));
                return of(arm);
            }
            Op::Sum(constant, coefficients) => {
                let parts = coefficients.iter().zip(args);
                return parts.fold(constant.clone(), |sum, (by, arg)| &sum + &(by * &of(arg)));
            }
            Op::Mul => return &of(&args[0]) * &of(&args[1]),
            Op::Div if self.sort() == Sort::Int => {
                return of(&args[0]).div_euclid(&of(&args[1])).unwrap_or_default();
            }
            Op::Div => return of(&args[0]).checked_div(&of(&args[1])).unwrap_or_default(),
            Op::Mod => return of(&args[0]).rem_euclid(&of(&args[1])).unwrap_or_default(),
            Op::Floor => return of(&args[0]).floor(),
            Op::Bool(truth) => *truth,
            Op::Not => of(&args[0]).is_zero(),
            Op::And => args.iter().all(|arg| !of(arg).is_zero()),
            Op::Or => args.iter().any(|arg| !of(arg).is_zero()),
            Op::Eq => of(&args[0]) == of(&args[1]),
            Op::Le => of(&args[0]) <= of(&args[1]),
            Op::Lt => of(&args[0]) < of(&args[1]),
            Op::Var(_) | Op::Select | Op::Store | Op::Fill | Op::Same | Op::All | Op::Total => {
                false
            }
        };
        i64::from(truth).into()
    }
}
