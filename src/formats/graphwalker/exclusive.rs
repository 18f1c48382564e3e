//! A quick proof that two guards never hold together, so that their edges can share an input.

use distinguo_solvers::Number;

use crate::model::{BinaryOp, Expr, ExprKind, Type};

const MOST_CASES: usize = 4096;

/// True only if no values satisfy both guards. What is compared is taken to vary freely, which can
/// only add cases.
pub(super) fn are_exclusive(first: &Expr, second: &Expr) -> bool {
    let mut subjects = Vec::new();
    let formulas = [first, second].map(|guard| Formula::of(guard, &mut subjects));
    // A subject with n bounds has 2n + 1 regions: on each bound, between two, and at either end.
    let regions: Vec<usize> = subjects.iter().map(|subject| 2 * subject.bounds.len() + 1).collect();
    let cases = regions.iter().try_fold(1_usize, |cases, own| cases.checked_mul(*own));
    let satisfies_both = |mut case: usize| {
        let digit = |base: &usize| (case % base, case /= base).0;
        let chosen: Vec<usize> = regions.iter().map(digit).collect();
        formulas.iter().all(|formula| formula.holds(&subjects, &chosen))
    };
    cases.is_some_and(|cases| cases <= MOST_CASES && !(0..cases).any(satisfies_both))
}

/// An expression, or the difference of two, with the sorted constants that it is compared with.
struct Subject<'a> {
    left: &'a Expr,
    right: Option<&'a Expr>,
    bounds: Vec<Number>,
}

enum Formula {
    Constant(bool),
    Not(Box<Formula>),
    All([Box<Formula>; 2]),
    Any([Box<Formula>; 2]),
    Compare(usize, BinaryOp, Number),
}

impl Formula {
    fn of<'a>(expr: &'a Expr, subjects: &mut Vec<Subject<'a>>) -> Self {
        let mut inner = |operand| Box::new(Self::of(operand, subjects));
        let (left, op, right) = match &expr.kind {
            ExprKind::Const(value) => return Self::Constant(!value.is_zero()),
            ExprKind::Not(operand) => return Self::Not(inner(operand)),
            ExprKind::Binary(BinaryOp::And, a, b) => return Self::All([inner(a), inner(b)]),
            ExprKind::Binary(BinaryOp::Or, a, b) => return Self::Any([inner(a), inner(b)]),
            ExprKind::Binary(op, left, right) => (&**left, *op, Some(&**right)),
            _ => (expr, BinaryOp::Ne, None),
        };
        let bound = right.and_then(Expr::as_const).cloned().unwrap_or_default();
        let right = right.filter(|right| right.as_const().is_none());
        // A Boolean has no value between `false` and `true`, so it gets 0 as its only bound.
        let (op, bound) = match op {
            BinaryOp::Eq if left.ty == Type::Bool && !bound.is_zero() => (BinaryOp::Ne, 0.into()),
            BinaryOp::Ne if left.ty == Type::Bool && !bound.is_zero() => (BinaryOp::Eq, 0.into()),
            _ => (op, bound),
        };
        let is_same = |known: &Subject| {
            let same_right = known.right.zip(right).map(|(a, b)| a.same_as(b));
            known.left.same_as(left) && same_right.unwrap_or(known.right.or(right).is_none())
        };
        let index = subjects.iter().position(is_same).unwrap_or_else(|| {
            subjects.push(Subject { left, right, bounds: Vec::new() });
            subjects.len() - 1
        });
        if let Err(at) = subjects[index].bounds.binary_search(&bound) {
            subjects[index].bounds.insert(at, bound.clone());
        }
        Self::Compare(index, op, bound)
    }

    fn holds(&self, subjects: &[Subject], regions: &[usize]) -> bool {
        match self {
            Self::Constant(value) => *value,
            Self::Not(operand) => !operand.holds(subjects, regions),
            Self::All(both) => both.iter().all(|operand| operand.holds(subjects, regions)),
            Self::Any(both) => both.iter().any(|operand| operand.holds(subjects, regions)),
            Self::Compare(subject, op, bound) => {
                let on_bound = 2 * subjects[*subject].bounds.partition_point(|b| b < bound) + 1;
                let [region, on_bound] = [regions[*subject], on_bound].map(|n| (n as i64).into());
                op.apply(&region, &on_bound, &Type::Bool) == Some(Number::ONE)
            }
        }
    }
}
