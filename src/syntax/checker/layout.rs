//! Types as columns, with the lengths and ranges that depend on sizes.

use crate::model::{DataType, Expr, Field};
use crate::source::Span;

/// A column whose lengths and range may depend on sizes that are open.
pub(super) struct Shape {
    pub field: Field,
    pub lengths: Vec<Expr>,
    /// The ends of the cells' range, unless the field's type has them.
    pub range: Option<[Expr; 2]>,
}

impl Shape {
    pub fn is_open(&self) -> bool {
        self.lengths.iter().any(|length| length.as_const().is_none())
    }
}

/// A type whose lengths and ranges may depend on sizes that are open.
#[derive(Clone)]
pub(super) struct Layout {
    pub ty: DataType,
    /// For each column, the lengths of its dimensions.
    pub lengths: Vec<Vec<Expr>>,
    /// For each column, the ends of its range, unless its type has them.
    pub ranges: Vec<Option<[Expr; 2]>>,
}

impl Layout {
    pub fn fixed(ty: DataType) -> Self {
        let length = |length: &usize| Expr::number((*length as i64).into(), Span::default());
        let columns = Field::columns("", &ty);
        let lengths = columns.iter().map(|it| it.shape.iter().map(length).collect()).collect();
        Self { ty, lengths, ranges: vec![None; columns.len()] }
    }

    pub fn shapes(&self, name: &str) -> Vec<Shape> {
        let sizes = self.lengths.iter().cloned().zip(self.ranges.iter().cloned());
        let columns = Field::columns(name, &self.ty).into_iter().zip(sizes);
        columns.map(|(field, (lengths, range))| Shape { field, lengths, range }).collect()
    }

    /// A length that is not a constant, if it has one.
    pub fn open_length(&self) -> Option<&Expr> {
        self.lengths.iter().flatten().find(|length| length.as_const().is_none())
    }

    /// The columns of the parts, in an array if there is a length, after those of `ty` itself.
    pub fn of(ty: DataType, parts: Vec<Self>, length: Option<&Expr>) -> Self {
        let own = usize::from(!matches!(ty, DataType::Array(..) | DataType::Struct(_)));
        let mut whole = Self { ty, lengths: vec![Vec::new(); own], ranges: vec![None; own] };
        for part in parts {
            let within = |inner: Vec<Expr>| length.cloned().into_iter().chain(inner).collect();
            whole.lengths.extend(part.lengths.into_iter().map(within));
            whole.ranges.extend(part.ranges);
        }
        whole
    }
}
