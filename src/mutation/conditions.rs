//! Wrong variants of expressions.

use distinguo_solvers::Number;

use crate::model::form::progression;
use crate::model::{BinaryOp, Expr, ExprKind, Type};
use crate::source::{Source, Span};

/// An expression with one fault.
pub(super) struct Variant {
    pub expr: Expr,
    pub span: Span,
    pub description: String,
}

/// Every way to get one condition within the expression wrong. `tested` says that the expression
/// decides a branch, so that a plain truth value in it counts as a condition too.
pub(super) fn wrong_conditions(expr: &Expr, tested: bool, source: &Source) -> Vec<Variant> {
    let describe = |(wrong, how): (Expr, String)| Variant {
        expr: wrong,
        span: expr.span,
        description: format!("tests `{}` {how}", source.phrase(expr.span)),
    };
    let mut variants: Vec<Variant> = own_faults(expr, tested).into_iter().map(describe).collect();
    for (at, operand) in expr.operands().into_iter().enumerate() {
        let tested = match expr.kind {
            ExprKind::Not(_) => tested,
            ExprKind::If(..) => tested || at == 0,
            _ => expr.is_connective(),
        };
        for mut variant in wrong_conditions(operand, tested, source) {
            let mut whole = expr.clone();
            *whole.operands_mut()[at] = variant.expr;
            variant.expr = whole;
            variants.push(variant);
        }
    }
    variants
}

fn own_faults(expr: &Expr, tested: bool) -> Vec<(Expr, String)> {
    use BinaryOp::{Eq, Ge, Gt, Le, Lt, Ne};
    let stuck = |value: bool| (Expr::bool(value, expr.span), format!("as always {value}"));
    let Some((op, left, right)) = expr.as_numeric_comparison() else {
        let compound =
            matches!(expr.kind, ExprKind::Const(_) | ExprKind::Not(_) | ExprKind::If(..));
        let atom = tested && !compound && !expr.is_connective();
        return if atom { vec![stuck(true), stuck(false)] } else { Vec::new() };
    };
    let compared = |op, right| Expr { span: expr.span, ..Expr::binary(op, left.clone(), right) };
    // Between integers, the other strictness is one of the two shifts, unless they move in strides.
    let whole = left.ty.is_integer() && right.ty.is_integer();
    let stride = whole.then(|| progression(left).0.gcd(&progression(right).0).abs());
    let stride = stride.unwrap_or_default().max(Number::ONE);
    let shifted = |sign: i64| {
        let by = &stride * &sign.into();
        (compared(op, right.clone().plus(&by)), format!("with {by} added to its right side"))
    };
    let replaced = |op: BinaryOp| (compared(op, right.clone()), format!("with `{}`", op.symbol()));
    match op {
        Eq => vec![shifted(1), shifted(-1), replaced(Le), replaced(Ge)],
        Ne => vec![shifted(1), shifted(-1), replaced(Lt), replaced(Gt)],
        _ => {
            let (other, outward) = match op {
                Lt => (Le, -1),
                Le => (Lt, 1),
                Gt => (Ge, 1),
                _ => (Gt, -1),
            };
            let inward = (!whole || stride > Number::ONE).then(|| shifted(-outward));
            [replaced(other), shifted(outward)].into_iter().chain(inward).collect()
        }
    }
}

/// Wrong values for a place of this type. Within a finite type they wrap around.
pub(super) fn wrong_values(value: &Expr, ty: &Type) -> Vec<(Expr, &'static str)> {
    let constant =
        |number: &Number| Expr::new(ExprKind::Const(number.clone()), ty.clone(), value.span);
    let moved = |by: i64| {
        let moved = value.clone().plus(&by.into());
        let Some((low, high)) = ty.bounds() else { return moved };
        let (end, start) = if by > 0 { (high, low) } else { (low, high) };
        let wraps = Expr::binary(BinaryOp::Eq, value.clone(), constant(&end));
        let kind = ExprKind::If(wraps.into(), constant(&start).into(), moved.into());
        Expr::new(kind, ty.clone(), value.span)
    };
    match ty {
        _ if ty.bounds().is_some_and(|(low, high)| low == high) => Vec::new(),
        Type::Bool => vec![(value.clone().not(), "the opposite")],
        Type::Enum(_) => vec![(moved(1), "the next value")],
        Type::Period => vec![(moved(1), "1 more")],
        _ => vec![(moved(1), "1 more"), (moved(-1), "1 less")],
    }
}

/// A deadline that is moved where `active` holds, though never below 1. `inf` stays.
pub(super) fn delayed(time: Expr, by: &Number, active: &Expr) -> Expr {
    let (span, ty) = (time.span, time.ty.clone());
    let choice = |condition: Expr, then: Expr, otherwise: Expr| {
        Expr::new(ExprKind::If(condition.into(), then.into(), otherwise.into()), ty.clone(), span)
    };
    match time.kind {
        ExprKind::Infinity => time,
        ExprKind::If(condition, then, otherwise) => {
            choice(*condition, delayed(*then, by, active), delayed(*otherwise, by, active))
        }
        _ => {
            let moved = time.clone().plus(by);
            let allowed =
                Expr::binary(BinaryOp::Ge, moved.clone(), Expr::number(Number::ONE, span));
            choice(active.clone().and(allowed), moved, time)
        }
    }
}
