//! Arrays with integer indices.

use super::{Op, Sort, Term};

impl Term {
    /// `false`, 0, or an array full of such.
    pub fn zero(sort: Sort) -> Self {
        match (sort, sort.cell()) {
            (_, Some(cell)) => Self::zero(cell).fill(),
            (Sort::Bool, _) => Self::bool(false),
            _ => Self::int(0).widen(sort),
        }
    }

    /// The array with this value in every cell.
    #[must_use]
    pub fn fill(&self) -> Self {
        Self::intern(Op::Fill, vec![self.clone()], self.sort().array())
    }

    /// The cell of this array at an index.
    #[must_use]
    pub fn select(&self, index: &Self) -> Self {
        match (self.op(), self.args()) {
            (Op::Fill, [value]) => value.clone(),
            (Op::Store, [_, at, value]) if at == index => value.clone(),
            (Op::Store, [before, at, _]) if at.equals(index).is_false() => before.select(index),
            _ => {
                let sort = self.sort().cell().expect("only an array has cells");
                Self::intern(Op::Select, vec![self.clone(), index.clone()], sort)
            }
        }
    }

    /// This array with another value at an index.
    #[must_use]
    pub fn store(&self, index: &Self, value: &Self) -> Self {
        let value = value.widen(self.sort().cell().expect("only an array has cells"));
        Self::intern(Op::Store, vec![self.clone(), index.clone(), value], self.sort())
    }

    pub(crate) fn is_array(&self) -> bool {
        matches!(self.sort(), Sort::Array(_))
    }

    /// For `a[i][j]`, the array `a` and the indices. Any other term has no indices.
    pub(crate) fn access(&self) -> (&Term, Vec<&Term>) {
        let (Op::Select, [row, index]) = (self.op(), self.args()) else {
            return (self, Vec::new());
        };
        let (array, mut indices) = row.access();
        indices.push(index);
        (array, indices)
    }
}
