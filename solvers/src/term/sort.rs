//! The types of terms.

/// The type of a term.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Sort {
    /// True or false.
    Bool,
    /// Unbounded integers.
    Int,
    /// Exact rationals.
    Real,
    /// Total maps from the integers.
    Array(ArraySort),
}

const SCALARS: [Sort; 3] = [Sort::Bool, Sort::Int, Sort::Real];

/// What [`Sort::array`] builds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ArraySort {
    dimensions: u16,
    /// A position in [`SCALARS`].
    scalar: u8,
}

impl Sort {
    /// The sort of arrays whose cells have this one.
    #[must_use]
    pub fn array(self) -> Self {
        Self::Array(match self {
            Self::Array(inner) => ArraySort { dimensions: inner.dimensions + 1, ..inner },
            Self::Bool => ArraySort { dimensions: 1, scalar: 0 },
            Self::Int => ArraySort { dimensions: 1, scalar: 1 },
            Self::Real => ArraySort { dimensions: 1, scalar: 2 },
        })
    }

    /// The sort of the cells, if this is an array's.
    pub fn cell(self) -> Option<Self> {
        let Self::Array(ArraySort { dimensions, scalar }) = self else { return None };
        Some(match dimensions {
            1 => SCALARS[usize::from(scalar)],
            _ => Self::Array(ArraySort { dimensions: dimensions - 1, scalar }),
        })
    }
}
