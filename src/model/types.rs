//! Types, and the numbers that stand for their values.
//!
//! Inside the interpreter and the encoder every value is a number: `false` is 0, an enum value is
//! its position, and an array is its cells in row-major order.

use std::fmt;
use std::sync::Arc;

use distinguo_solvers::Number;

use crate::source::Span;
use crate::step::{Message, Value};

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
            Self::Int | Self::Real | Self::Period => None,
        }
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
            _ => Value::Number(number.clone()),
        }
    }

    /// The number that stands for a value; `None` if the value is outside the type.
    pub fn number(&self, value: &Value) -> Option<Number> {
        match (self, value) {
            (Self::Bool, Value::Bool(value)) => Some(i64::from(*value).into()),
            (Self::Enum(names), Value::Enum(name)) => {
                names.values.iter().position(|other| other == name).map(|at| (at as i64).into())
            }
            (_, Value::Number(number)) if self.is_numeric() && self.contains(number) => {
                Some(number.clone())
            }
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
            Self::Period => f.write_str("the periods above 0"),
        }
    }
}

/// A named value or array: a variable, or an argument in a signature.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Field {
    pub name: String,
    /// The type of each cell.
    pub ty: Type,
    /// The lengths of an array, outermost first; empty for a single value.
    pub shape: Vec<usize>,
}

impl Field {
    pub fn scalar(name: impl Into<String>, ty: Type) -> Self {
        Self { name: name.into(), ty, shape: Vec::new() }
    }

    pub fn cells(&self) -> usize {
        self.shape.iter().product()
    }

    /// The name of one cell, such as `buffer[3]`.
    pub fn cell_name(&self, mut cell: usize) -> String {
        let mut indices = String::new();
        for length in self.shape.iter().rev() {
            indices = format!("[{}]{indices}", cell % length);
            cell /= length;
        }
        format!("{}{indices}", self.name)
    }

    pub fn value(&self, cells: &[Number]) -> Value {
        let mut values: Vec<Value> = cells.iter().map(|cell| self.ty.value(cell)).collect();
        for length in self.shape.iter().rev() {
            values = values.chunks(*length).map(|row| Value::Array(row.to_vec())).collect();
        }
        values.remove(0)
    }

    fn flatten(&self, value: &Value, depth: usize, cells: &mut Vec<Number>) -> Option<()> {
        match (self.shape.get(depth), value) {
            (None, _) => self.ty.number(value).map(|number| cells.push(number)),
            (Some(length), Value::Array(row)) if row.len() == *length => {
                row.iter().try_for_each(|value| self.flatten(value, depth + 1, cells))
            }
            _ => None,
        }
    }
}

/// The declaration of an input or an output.
#[derive(Clone, Debug)]
pub(crate) struct Signature {
    pub name: String,
    pub fields: Vec<Field>,
    /// A periodic message carries its period as one more cell, after those of its fields.
    pub periodic: bool,
    pub span: Span,
}

impl Signature {
    /// A message without arguments.
    pub fn plain(name: impl Into<String>, span: Span) -> Self {
        Self { name: name.into(), fields: Vec::new(), periodic: false, span }
    }

    /// The type of each cell that the message carries.
    pub fn cells(&self) -> impl Iterator<Item = &Type> {
        let fields = self.fields.iter();
        let cells = fields.flat_map(|field| std::iter::repeat_n(&field.ty, field.cells()));
        cells.chain(self.periodic.then_some(&Type::Period))
    }

    pub fn message(&self, mut cells: &[Number]) -> Message {
        let mut take = |field: &Field| field.value(cells.split_off(..field.cells()).unwrap_or(&[]));
        let args = self.fields.iter().map(&mut take).collect();
        Message { name: self.name.clone(), args, period: cells.first().cloned() }
    }

    /// The cells of a message of this name; `None` if its arguments do not fit.
    pub fn accept(&self, message: &Message) -> Option<Vec<Number>> {
        let period = message.period.as_ref().filter(|period| Type::Period.contains(period));
        if message.args.len() != self.fields.len() || message.period.is_some() != self.periodic {
            return None;
        }
        let mut cells = Vec::new();
        for (field, value) in self.fields.iter().zip(&message.args) {
            field.flatten(value, 0, &mut cells)?;
        }
        if self.periodic {
            cells.push(period?.clone());
        }
        Some(cells)
    }
}
