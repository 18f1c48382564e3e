//! Types, and the numbers that stand for their values.
//!
//! Inside the interpreter and the encoder every value is a number: `false` is 0, an enum value is
//! its position, and an array is its cells in row-major order.

use std::fmt;
use std::sync::Arc;

use distinguo_solvers::Number;

use super::text;
use crate::step::Value;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Enum {
    pub name: String,
    pub values: Vec<String>,
}

/// The type of a single value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Type {
    Bool,
    Int,
    Real,
    /// The integers from the first bound to the second, both included.
    Range(Number, Number),
    Enum(Arc<Enum>),
    /// The period of a periodic message: a real above 0.
    Period,
    /// A string, numbered by [`text`]. Nothing but equality means anything on those numbers.
    Text,
}

impl Type {
    pub fn is_integer(&self) -> bool {
        matches!(self, Self::Int | Self::Range(..))
    }

    pub fn is_real(&self) -> bool {
        matches!(self, Self::Real | Self::Period)
    }

    pub fn is_numeric(&self) -> bool {
        self.is_integer() || self.is_real()
    }

    /// The first and last number of a finite type.
    pub fn bounds(&self) -> Option<(Number, Number)> {
        match self {
            Self::Bool => Some((Number::ZERO, Number::ONE)),
            Self::Range(low, high) => Some((low.clone(), high.clone())),
            Self::Enum(names) => Some((Number::ZERO, (names.values.len() as i64 - 1).into())),
            Self::Int | Self::Real | Self::Period | Self::Text => None,
        }
    }

    /// How many values a finite type has, if that fits.
    pub fn values(&self) -> Option<usize> {
        let (low, high) = self.bounds()?;
        usize::try_from((&high - &low).to_i64()?).ok()?.checked_add(1)
    }

    /// The number of the type that is nearest to 0.
    pub fn blank(&self) -> Number {
        self.bounds().map_or(Number::ZERO, |(low, high)| Number::ZERO.clamp(low, high))
    }

    pub fn contains(&self, number: &Number) -> bool {
        match self {
            Self::Real => true,
            Self::Period => *number > Number::ZERO,
            _ => {
                number.is_integer()
                    && self.bounds().is_none_or(|(low, high)| low <= *number && *number <= high)
            }
        }
    }

    /// The value that a number stands for.
    pub fn value(&self, number: &Number) -> Value {
        let named = |names: &Enum| names.values.get(number.to_i64()? as usize).cloned();
        match self {
            Self::Bool => Value::Bool(!number.is_zero()),
            Self::Enum(names) => Value::Enum(named(names).unwrap_or_default()),
            Self::Text => Value::Text(text::string(number)),
            _ => Value::Number(number.clone()),
        }
    }

    /// The number that stands for a value; `None` if the value is outside the type.
    pub fn number(&self, value: &Value) -> Option<Number> {
        match (self, value) {
            (Self::Bool, Value::Bool(value)) => Some(i64::from(*value).into()),
            (Self::Enum(names), Value::Enum(name) | Value::Text(name)) => {
                names.values.iter().position(|other| other == name).map(|at| (at as i64).into())
            }
            (Self::Text, _) => value.as_text().map(|it| text::number(&it)),
            _ if self.is_numeric() => value.as_number().filter(|it| self.contains(it)),
            _ => None,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("bool"),
            Self::Int => f.write_str("int"),
            Self::Real => f.write_str("real"),
            Self::Range(low, high) => write!(f, "{low}..={high}"),
            Self::Enum(names) => f.write_str(&names.name),
            Self::Text => f.write_str("string"),
            Self::Period => f.write_str("the periods above 0"),
        }
    }
}
