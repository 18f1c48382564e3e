//! Values that may have parts, and their types.

use std::sync::Arc;

use crate::model::{DataType, Enum, Expr, ExprKind, Struct, Tree, Type, VarId};
use crate::source::Span;

/// A cell that is not in use may hold anything, but is never at fault unless the whole value is.
#[derive(Clone)]
pub(super) enum Operand {
    Scalar(Expr),
    /// An array variable with fewer indices than dimensions. It is expanded only when needed.
    Slice(VarId, Vec<Expr>),
    /// The same for a type that is not plain, by its first column.
    Stored(DataType, VarId, Vec<Expr>),
    /// It also serves as a list, and if it is empty as a map.
    Array(Vec<Operand>),
    /// An array that an enum indexes.
    Table(Arc<Enum>, Vec<Operand>),
    Struct(Arc<Struct>, Vec<Operand>),
    None,
    /// Whether it is there, and what it holds.
    Optional(Expr, Box<Operand>),
    /// The length, and as many items as there is room for.
    List(Expr, Vec<Operand>),
    /// The same, with keys and values.
    Map(Expr, Vec<Operand>, Vec<Operand>),
}

impl From<Tree<Expr>> for Operand {
    fn from(tree: Tree<Expr>) -> Self {
        let all = |parts: Vec<Tree<Expr>>| parts.into_iter().map(Self::from).collect();
        match tree {
            Tree::Scalar(cell) => Self::Scalar(cell),
            Tree::Array(rows, None) => Self::Array(all(rows)),
            Tree::Array(rows, Some(index)) => Self::Table(index, all(rows)),
            Tree::Struct(ty, fields) => Self::Struct(ty, all(fields)),
            Tree::Optional(there, item) => Self::Optional(there, Box::new((*item).into())),
            Tree::List(length, rows) => Self::List(length, all(rows)),
            Tree::Map(length, entries) => {
                let (keys, values) = entries.into_iter().unzip();
                Self::Map(length, all(keys), all(values))
            }
        }
    }
}

impl Operand {
    /// Groups the cells of a field into its shape.
    pub fn shaped(shape: &[usize], cells: impl Iterator<Item = Expr>) -> Self {
        Self::assembled(&DataType::array(Type::Int, shape), vec![cells.collect()])
    }

    /// The value that has these cells in its columns.
    pub fn assembled(ty: &DataType, columns: Vec<Vec<Expr>>) -> Self {
        let mut columns: Vec<_> = columns.into_iter().map(Vec::into_iter).collect();
        ty.tree(0, &mut |at| columns[at].next().expect("a column has all its cells")).into()
    }

    /// The variable that this is, or is a part of.
    pub fn variable(&self) -> Option<VarId> {
        match self {
            Self::Slice(variable, _)
            | Self::Stored(_, variable, _)
            | Self::Scalar(Expr { kind: ExprKind::Var(variable, _), .. }) => Some(*variable),
            _ => None,
        }
    }

    /// Its own cell, and the values directly within it. What is in a variable has neither.
    pub fn parts_mut(&mut self) -> (Option<&mut Expr>, Vec<&mut Self>) {
        match self {
            Self::Scalar(cell) => (Some(cell), Vec::new()),
            Self::Slice(..) | Self::Stored(..) | Self::None => (None, Vec::new()),
            Self::Array(rows) | Self::Table(_, rows) | Self::Struct(_, rows) => {
                (None, rows.iter_mut().collect())
            }
            Self::Optional(there, item) => (Some(there), vec![item]),
            Self::List(length, rows) => (Some(length), rows.iter_mut().collect()),
            Self::Map(length, keys, values) => {
                (Some(length), keys.iter_mut().chain(values).collect())
            }
        }
    }

    pub fn size(&self) -> usize {
        let all = |rows: &[Self]| rows.iter().map(Self::size).sum::<usize>();
        match self {
            Self::Scalar(expr) => size(expr),
            Self::Slice(_, indices) | Self::Stored(_, _, indices) => {
                1 + indices.iter().map(size).sum::<usize>()
            }
            Self::Array(rows) | Self::Table(_, rows) | Self::Struct(_, rows) => all(rows).max(1),
            Self::None => 1,
            Self::Optional(there, item) => size(there) + item.size(),
            Self::List(length, rows) => size(length) + all(rows),
            Self::Map(length, keys, values) => size(length) + all(keys) + all(values),
        }
    }

    /// Whether it is a single value, or an array of such whose rows are equally long.
    pub fn is_rectangular(&self) -> bool {
        fn lengths(value: &Operand) -> Option<Vec<usize>> {
            match value {
                Operand::Scalar(_) | Operand::Slice(..) => Some(Vec::new()),
                Operand::Array(rows) => {
                    let first = lengths(rows.first()?)?;
                    rows[1..]
                        .iter()
                        .all(|row| lengths(row).as_ref() == Some(&first))
                        .then(|| [vec![rows.len()], first].concat())
                }
                _ => None,
            }
        }
        lengths(self).is_some()
    }

    /// The length and the items of a list or an array.
    pub fn as_list(&self) -> Option<(Expr, &[Self])> {
        match self {
            Self::Array(rows) => {
                Some((Expr::number((rows.len() as i64).into(), Span::default()), rows))
            }
            Self::List(length, rows) => Some((length.clone(), rows)),
            _ => None,
        }
    }

    /// Whether it has as many levels as the type, as far as its form shows. Its cells may not fit.
    pub fn suits(&self, ty: &DataType) -> bool {
        fn levels(ty: &DataType) -> usize {
            match ty {
                DataType::Optional(item) => levels(item),
                DataType::Array(item, ..) | DataType::List(item, _) => 1 + levels(item),
                _ => 0,
            }
        }
        match (self, ty) {
            (Self::None, ty) => matches!(ty, DataType::Optional(_)),
            (Self::Optional(_, own), ty) => own.suits(ty),
            (_, DataType::Optional(item)) => self.suits(item),
            (Self::Stored(own, ..), ty) => levels(own) == levels(ty),
            (Self::Slice(..), ty) => levels(ty) > 0,
            (Self::Array(rows) | Self::Table(_, rows), DataType::Array(item, length, _)) => {
                rows.len() == *length && rows.iter().all(|row| row.suits(item))
            }
            (Self::Array(rows) | Self::List(_, rows), DataType::List(item, _)) => {
                rows.iter().all(|row| row.suits(item))
            }
            (Self::Array(rows), DataType::Map(..)) => rows.is_empty(),
            (Self::Scalar(_) | Self::Struct(..) | Self::Map(..), ty) => levels(ty) == 0,
            _ => false,
        }
    }

    /// Whether it suits the type, or the cells of such an array.
    pub fn fills(&self, ty: &DataType) -> bool {
        self.suits(ty) || matches!(ty, DataType::Array(item, ..) if self.fills(item))
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Scalar(cell) => describe(&cell.ty),
            Self::Slice(..) => "an array".into(),
            Self::Stored(ty, ..) => format!("a value of `{ty}`"),
            Self::Array(rows) if rows.is_empty() => "`[]`".into(),
            Self::Array(rows) => format!("an array of {}", rows.len()),
            Self::Table(index, _) => format!("an array over `{}`", index.name),
            Self::Struct(ty, _) => format!("a value of `{}`", ty.name),
            Self::None => "`none`".into(),
            Self::Optional(..) => "an optional value".into(),
            Self::List(..) => "a list".into(),
            Self::Map(..) => "a map".into(),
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
        Type::Text => "a string".into(),
        Type::Int | Type::Range(..) => "an integer".into(),
        Type::Real | Type::Period => "a real".into(),
        Type::Enum(names) => format!("a value of `{}`", names.name),
    }
}
