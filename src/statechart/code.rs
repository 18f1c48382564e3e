//! Building code that nobody wrote, and placing written code within it.

use crate::ids::Id;
use crate::model::{
    BinaryOp, Block, Expr, ExprKind, Field, LocalId, Milestone, Stmt, StmtKind, Type, VarId,
};
use crate::source::Span;

pub(super) fn number(value: i64) -> Expr {
    Expr::number(value.into(), Span::default())
}

pub(super) fn truth(value: bool) -> Expr {
    Expr::bool(value, Span::default())
}

pub(super) fn is(expr: &Expr, value: bool) -> bool {
    expr.as_const().is_some_and(|it| it.is_zero() != value)
}

/// A balanced tree without a place in the file, and without operands that change nothing.
fn joined(op: BinaryOp, operands: impl IntoIterator<Item = Expr>) -> Expr {
    let neutral = op == BinaryOp::And;
    let mut operands = Vec::from_iter(operands.into_iter().filter(|it| !is(it, neutral)));
    if operands.iter().any(|it| is(it, !neutral)) {
        return truth(!neutral);
    } else if operands.len() <= 1 {
        return operands.pop().unwrap_or(truth(neutral));
    }
    let right = operands.split_off(operands.len() / 2);
    Expr { span: Span::default(), ..Expr::binary(op, joined(op, operands), joined(op, right)) }
}

pub(super) fn all(operands: impl IntoIterator<Item = Expr>) -> Expr {
    joined(BinaryOp::And, operands)
}

pub(super) fn any(operands: impl IntoIterator<Item = Expr>) -> Expr {
    joined(BinaryOp::Or, operands)
}

pub(super) fn not(operand: &Expr) -> Expr {
    match operand.as_const() {
        Some(value) => truth(value.is_zero()),
        None => Expr { span: Span::default(), ..operand.clone().not() },
    }
}

pub(super) fn unwritten(kind: StmtKind) -> Stmt {
    Stmt::new(kind, Span::default())
}

pub(super) fn note(milestone: Milestone) -> Stmt {
    unwritten(StmtKind::Note(milestone))
}

pub(super) fn store(variable: VarId, value: Expr) -> Stmt {
    unwritten(StmtKind::Assign(variable, Vec::new(), value))
}

pub(super) fn branch(condition: Expr, then: Vec<Stmt>, otherwise: Vec<Stmt>) -> Vec<Stmt> {
    if is(&condition, true) {
        then
    } else if is(&condition, false) || then.is_empty() && otherwise.is_empty() {
        otherwise
    } else {
        vec![unwritten(StmtKind::If(condition, then, otherwise))]
    }
}

pub(super) fn when(condition: Expr, then: Vec<Stmt>) -> Vec<Stmt> {
    branch(condition, then, Vec::new())
}

/// Runs the case at the position that the value gives, counted from 1. It must give one.
pub(super) fn switch(value: &Expr, cases: Vec<Vec<Stmt>>) -> Vec<Stmt> {
    fn halves(value: &Expr, first: usize, mut cases: Vec<Vec<Stmt>>) -> Vec<Stmt> {
        if cases.len() <= 1 {
            return cases.pop().unwrap_or_default();
        }
        let later = cases.split_off(cases.len() / 2);
        let middle = first + cases.len();
        let is_earlier = value.is(BinaryOp::Lt, middle as i64);
        branch(is_earlier, halves(value, first, cases), halves(value, middle, later))
    }
    halves(value, 1, cases)
}

pub(super) fn local(into: &mut Block, name: &str, ty: Type) -> (LocalId, Expr) {
    let id = into.locals.push(Field::scalar(name, ty.clone()));
    (id, Expr::new(ExprKind::Local(id), ty, Span::default()))
}

/// The statements of a block, for use in another. The two share their first `shared` locals.
pub(super) fn placed(block: &Block, shared: usize, into: &mut Block) -> Vec<Stmt> {
    let first = into.locals.len();
    block.locals.iter().skip(shared).for_each(|it| _ = into.locals.push(it.clone()));
    let renumber = |id: &mut LocalId| {
        *id = id.index().checked_sub(shared).map_or(*id, |own| LocalId::new(first + own));
    };
    let mut statements = block.statements.clone();
    Stmt::rewrite(&mut statements, &mut |list| {
        for Stmt { kind, .. } in list {
            match kind {
                StmtKind::Let(id, _) => renumber(id),
                StmtKind::Choose(choose) => renumber(&mut choose.first),
                _ => {}
            }
        }
    });
    rewrite_exprs(&mut statements, &mut |expr| {
        if let ExprKind::Local(id) = &mut expr.kind {
            renumber(id);
        }
    });
    statements
}

/// Shows `change` every expression in the statements, innermost first.
pub(super) fn rewrite_exprs(statements: &mut Vec<Stmt>, change: &mut dyn FnMut(&mut Expr)) {
    Stmt::rewrite(statements, &mut |list| {
        list.iter_mut().flat_map(|it| it.kind.exprs_mut()).for_each(|it| it.rewrite(change));
    });
}

/// The positions of the conditions that a guard of an imported chart reads.
pub(super) fn conditions_in(guard: &Expr) -> impl Iterator<Item = usize> {
    let parts = guard.subexpressions().into_iter();
    parts.filter_map(|it| if let ExprKind::Local(id) = it.kind { Some(id.index()) } else { None })
}

/// Such a guard, in a block whose first locals are these conditions, which are in order.
pub(super) fn among(conditions: &[usize], mut guard: Expr) -> Expr {
    guard.rewrite(&mut |it| {
        if let ExprKind::Local(id) = &mut it.kind
            && let Ok(at) = conditions.binary_search(&id.index())
        {
            *id = LocalId::new(at);
        }
    });
    guard
}
