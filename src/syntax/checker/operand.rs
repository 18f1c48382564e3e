//! Values that may be arrays, and their types.

use crate::model::{Expr, ExprKind, Type, VarId};

#[derive(Clone)]
pub(super) enum Operand {
    Scalar(Expr),
    /// An array variable with fewer indices than dimensions. It is expanded only when needed.
    Slice(VarId, Vec<Expr>),
    List(Vec<Operand>),
}

impl Operand {
    /// Groups the cells of a field into its shape.
    pub fn shaped(shape: &[usize], cells: impl Iterator<Item = Expr>) -> Self {
        let mut operands: Vec<Self> = cells.map(Self::Scalar).collect();
        for length in shape.iter().rev() {
            operands = operands.chunks(*length).map(|row| Self::List(row.to_vec())).collect();
        }
        operands.remove(0)
    }

    /// The variable that this is, or is a part of.
    pub fn variable(&self) -> Option<VarId> {
        match self {
            Self::Slice(variable, _)
            | Self::Scalar(Expr { kind: ExprKind::Var(variable, _), .. }) => Some(*variable),
            _ => None,
        }
    }

    pub fn size(&self) -> usize {
        match self {
            Self::Scalar(expr) => size(expr),
            Self::Slice(_, indices) => 1 + indices.iter().map(size).sum::<usize>(),
            Self::List(rows) => rows.iter().map(Self::size).sum(),
        }
    }
}

pub(super) fn size(expr: &Expr) -> usize {
    1 + expr.operands().into_iter().map(size).sum::<usize>()
}

/// The type of a value that may come from either.
pub(super) fn common_type(a: &Type, b: &Type) -> Option<Type> {
    match (a.is_numeric() && b.is_numeric(), a.is_real() || b.is_real()) {
        (true, true) => Some(Type::Real),
        (true, false) => Some(Type::Int),
        _ => (a == b).then(|| a.clone()),
    }
}

pub(super) fn describe(ty: &Type) -> String {
    match ty {
        Type::Bool => "a bool".into(),
        Type::Int | Type::Range(..) => "an integer".into(),
        Type::Real | Type::Period => "a real".into(),
        Type::Enum(names) => format!("a value of `{}`", names.name),
    }
}
