//! What the form of an expression says about its value.

use distinguo_solvers::Number;

use super::{BinaryOp, Expr, ExprKind, Machine};

/// A condition, itself free of faults, under which the expression has none. `None` if it never has.
pub(crate) fn defined(expr: &Expr, machine: &Machine) -> Option<Expr> {
    let (operands, of) = (expr.operands(), |operand: &Expr| defined(operand, machine));
    let within = |(index, length): (&Expr, &usize)| {
        index.is(BinaryOp::Ge, 0).and(index.is(BinaryOp::Lt, *length as i64))
    };
    let unless = |skipped: Expr, arm: &Expr| Some(Expr::binary(BinaryOp::Or, skipped, of(arm)?));
    let (eager, more): (&[&Expr], Vec<Option<Expr>>) = match &expr.kind {
        ExprKind::Binary(BinaryOp::And, a, b) => (&operands[..1], vec![unless(a.clone().not(), b)]),
        ExprKind::Binary(BinaryOp::Or, a, b) => (&operands[..1], vec![unless(*a.clone(), b)]),
        ExprKind::If(test, a, b) => {
            (&operands[..1], vec![unless(test.clone().not(), a), unless(*test.clone(), b)])
        }
        ExprKind::Select(index, items) => {
            let item = |(at, item)| unless(index.is(BinaryOp::Ne, at as i64), item);
            let bounds = Some(within((index, &items.len())));
            (&operands[..1], items.iter().enumerate().map(item).chain([bounds]).collect())
        }
        ExprKind::Expanded(value, Some(check)) => {
            (&operands[..1], vec![Some(check.condition.clone()), of(value)])
        }
        ExprKind::Var(variable, indices) => {
            let shape = &machine.variables[*variable].field.shape;
            (&operands, indices.iter().zip(shape).map(within).map(Some).collect())
        }
        ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, _, by) => {
            (&operands, vec![Some(by.is(BinaryOp::Ne, 0))])
        }
        _ => (&operands, Vec::new()),
    };
    let conditions = eager.iter().map(|operand| of(operand)).chain(more).flatten();
    Expr::joined(BinaryOp::And, conditions.collect())
}

/// A stride and an offset: each value of an integer expression is the offset plus a multiple of
/// the stride.
pub(crate) fn progression(expr: &Expr) -> (Number, Number) {
    match &expr.kind {
        ExprKind::Const(value) => (Number::ZERO, value.clone()),
        ExprKind::Expanded(value, _) => progression(value),
        ExprKind::Neg(operand) => {
            let (stride, offset) = progression(operand);
            (stride, -&offset)
        }
        ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul), left, right) => {
            let ((a, x), (b, y)) = (progression(left), progression(right));
            match op {
                BinaryOp::Add => (a.gcd(&b), &x + &y),
                BinaryOp::Sub => (a.gcd(&b), &x - &y),
                _ => ((&a * &b).gcd(&(&a * &y)).gcd(&(&b * &x)), &x * &y),
            }
        }
        _ => (Number::ONE, Number::ZERO),
    }
}
