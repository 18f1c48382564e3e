//! Wrong variants of expressions.

use distinguo_solvers::Number;

use crate::model::form::progression;
use crate::model::{BinaryOp, Expr, ExprKind, Type};
use crate::source::{Source, Span};

/// A small change to an expression. It holds no copy of the expression, whatever the size of that.
#[derive(Clone, Debug)]
pub(super) enum Edit {
    Constant(bool),
    /// Of a comparison.
    Operator(BinaryOp),
    AddToRight(Number),
    Number(Number),
    Negate,
    /// Adds 1 or -1 to a value for a place of this type. Within a finite type it wraps around.
    Step(i64, Type),
    /// Moves a deadline.
    Delay(Number),
}

impl Edit {
    /// Changes the subexpression at this position in preorder.
    pub fn apply(&self, expr: &mut Expr, position: usize) {
        let mut pending = vec![expr];
        for _ in 0..position {
            let operands = pending.pop().into_iter().flat_map(Expr::operands_mut);
            pending.extend(operands.rev());
        }
        if let Some(part) = pending.pop() {
            let span = part.span;
            *part = self.of(std::mem::replace(part, Expr::bool(true, span)));
        }
    }

    fn of(&self, expr: Expr) -> Expr {
        let span = expr.span;
        let compared = |op, left, right| Expr { span, ..Expr::binary(op, left, right) };
        match (self, expr.kind) {
            (Self::Constant(value), _) => Expr::bool(*value, span),
            (Self::Operator(op), ExprKind::Binary(_, left, right)) => compared(*op, *left, *right),
            (Self::AddToRight(by), ExprKind::Binary(op, left, right)) => {
                compared(op, *left, right.plus(by))
            }
            (Self::Number(value), _) => Expr::number(value.clone(), span),
            (Self::Negate, kind) => Expr { kind, ..expr }.not(),
            (Self::Step(by, ty), kind) => stepped(Expr { kind, ..expr }, *by, ty),
            (Self::Delay(by), kind) => delayed(Expr { kind, ..expr }, by, &Expr::bool(true, span)),
            (_, kind) => Expr { kind, ..expr },
        }
    }
}

/// One fault of an expression.
pub(super) struct Variant {
    /// Of the subexpression at fault, in preorder.
    pub position: usize,
    pub edit: Edit,
    pub span: Span,
    pub description: String,
}

/// Every way to get one condition within the expression wrong. `tested` says that the expression
/// decides a branch, so that a plain truth value in it counts as a condition too.
pub(super) fn wrong_conditions(expr: &Expr, tested: bool, source: &Source) -> Vec<Variant> {
    let (mut variants, mut pending, mut position) = (Vec::new(), vec![(expr, tested)], 0);
    while let Some((expr, tested)) = pending.pop() {
        // Nobody wrote the conditions without a place, which built-in operations expand to.
        let faults = own_faults(expr, tested).into_iter().filter(|_| expr.span != Span::default());
        variants.extend(faults.map(|(edit, how)| Variant {
            position,
            edit,
            span: expr.span,
            description: format!("tests `{}` {how}", source.phrase(expr.span)),
        }));
        position += 1;
        for (at, operand) in expr.operands().into_iter().enumerate().rev() {
            let tested = match expr.kind {
                ExprKind::Not(_) => tested,
                ExprKind::If(..) => tested || at == 0,
                _ => expr.is_connective(),
            };
            pending.push((operand, tested));
        }
    }
    variants
}

fn own_faults(expr: &Expr, tested: bool) -> Vec<(Edit, String)> {
    let compound = matches!(expr.kind, ExprKind::Const(_) | ExprKind::Not(_) | ExprKind::If(..));
    let is_atom = tested && !compound && !expr.is_connective();
    let stuck = [true, false].map(|value| (Edit::Constant(value), format!("as always {value}")));
    let shifted = expr.as_numeric_comparison().into_iter().flat_map(wrong_comparisons);
    shifted.chain(stuck.into_iter().filter(|_| is_atom)).collect()
}

fn wrong_comparisons((op, left, right): (BinaryOp, &Expr, &Expr)) -> Vec<(Edit, String)> {
    use BinaryOp::{Eq, Ge, Gt, Le, Lt, Ne};
    // Between integers, the other strictness is one of the two shifts, unless they move in strides.
    let whole = left.ty.is_integer() && right.ty.is_integer();
    let stride = whole.then(|| progression(left).0.gcd(&progression(right).0).abs());
    let stride = stride.unwrap_or_default().max(Number::ONE);
    let shifted = |sign: i64| {
        let by = &stride * &sign.into();
        let how = format!("with {by} added to its right side");
        (Edit::AddToRight(by), how)
    };
    let replaced = |op: BinaryOp| (Edit::Operator(op), format!("with `{}`", op.symbol()));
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

/// Wrong values for a place of this type.
pub(super) fn wrong_values(ty: &Type) -> Vec<(Edit, &'static str)> {
    let step = |by| Edit::Step(by, ty.clone());
    match ty {
        _ if ty.bounds().is_some_and(|(low, high)| low == high) => Vec::new(),
        Type::Bool => vec![(Edit::Negate, "the opposite")],
        Type::Enum(_) => vec![(step(1), "the next value")],
        Type::Period => vec![(step(1), "1 more")],
        Type::Text => vec![(step(1), "another string")],
        _ => vec![(step(1), "1 more"), (step(-1), "1 less")],
    }
}

fn stepped(value: Expr, by: i64, ty: &Type) -> Expr {
    let (span, moved) = (value.span, value.clone().plus(&by.into()));
    if *ty == Type::Text {
        let [first, second] =
            [0, 1].map(|it| Expr::new(ExprKind::Const(it.into()), Type::Text, span));
        return Expr::binary(BinaryOp::Eq, value, first.clone()).choice(
            second,
            first,
            Type::Text,
            span,
        );
    }
    let Some((low, high)) = ty.bounds() else { return moved };
    let constant = |number: Number| Expr::new(ExprKind::Const(number), ty.clone(), span);
    let (end, start) = if by > 0 { (high, low) } else { (low, high) };
    let wraps = Expr::binary(BinaryOp::Eq, value, constant(end));
    wraps.choice(constant(start), moved, ty.clone(), span)
}

/// A deadline that is moved where `active` holds, though never below 1. `inf` stays.
pub(super) fn delayed(time: Expr, by: &Number, active: &Expr) -> Expr {
    let (span, ty) = (time.span, time.ty.clone());
    match time.kind {
        ExprKind::Infinity => time,
        ExprKind::If(condition, then, otherwise) => {
            condition.choice(delayed(*then, by, active), delayed(*otherwise, by, active), ty, span)
        }
        _ => {
            let moved = time.clone().plus(by);
            active.clone().and(moved.is(BinaryOp::Ge, 1)).choice(moved, time, ty, span)
        }
    }
}
