//! The declarations of messages, and the way from a message to its cells and back.

use distinguo_solvers::Number;

use super::field::{Field, Whole};
use super::types::Type;
use crate::source::Span;
use crate::step::{Message, listed};

/// The declaration of an input or an output.
#[derive(Clone, Debug)]
pub(crate) struct Signature {
    pub name: String,
    /// The columns of all [arguments](Self::arguments).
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

    pub fn arguments(&self) -> impl Iterator<Item = Whole<'_>> {
        Whole::all(&self.fields)
    }

    /// Whether an argument is more than a single value or an array of such.
    pub fn has_structure(&self) -> bool {
        self.fields.iter().any(|field| field.column.is_some())
    }

    /// Whether an argument has a structure, or is a string.
    pub fn has_data(&self) -> bool {
        self.fields.iter().any(|field| field.column.is_some() || field.ty == Type::Text)
    }

    /// Whether the two have arguments of the same types.
    pub fn is_like(&self, other: &Self) -> bool {
        self.periodic == other.periodic
            && self.cells().eq(other.cells())
            && self.arguments().map(|it| it.ty).eq(other.arguments().map(|it| it.ty))
    }

    /// The type of each cell that the message carries.
    pub fn cells(&self) -> impl Iterator<Item = &Type> {
        let fields = self.fields.iter();
        let cells = fields.flat_map(|field| std::iter::repeat_n(&field.ty, field.cells()));
        cells.chain(self.periodic.then_some(&Type::Period))
    }

    /// Cells that are not in use may hold anything.
    pub fn message(&self, mut cells: &[Number]) -> Message {
        let args = match self.is_flat() {
            true => self
                .cells()
                .zip(cells.split_off(..self.fields.len()).unwrap_or_default())
                .map(|(ty, cell)| ty.value(cell))
                .collect(),
            false => self.arguments().map(|argument| argument.value(&mut cells)).collect(),
        };
        Message { name: self.name.clone(), args, period: cells.first().cloned() }
    }

    /// The cells of a message of this name; `None` if its arguments do not fit. Equal messages
    /// have equal cells.
    pub fn accept(&self, message: &Message) -> Option<Vec<Number>> {
        let (mut cells, mut values) = (Vec::new(), message.args.iter());
        if self.is_flat() {
            for field in &self.fields {
                cells.push(field.ty.number(values.next()?)?);
            }
        } else {
            self.arguments().try_for_each(|argument| argument.write(values.next()?, &mut cells))?;
        }
        if values.next().is_some() || message.period.is_some() != self.periodic {
            return None;
        }
        if self.periodic {
            cells.push(message.period.clone().filter(|period| Type::Period.contains(period))?);
        }
        Some(cells)
    }

    /// The cells as [`Self::accept`] would give them; `None` if a map has a key twice.
    pub fn canonical(&self, cells: &[Number]) -> Option<Vec<Number>> {
        self.accept(&self.message(cells))
    }

    /// The message in words, with the names of its arguments if it has several.
    pub fn describe(&self, message: &Message) -> String {
        self.describe_from(2, message)
    }

    /// The same, if it has so many.
    pub fn describe_from(&self, fewest: usize, message: &Message) -> String {
        if message.args.len() < fewest || message.args.len() != self.arguments().count() {
            return message.to_string();
        }
        let args =
            self.arguments().zip(&message.args).map(|(it, arg)| format!("{}: {arg}", it.name));
        let period = message.period.as_ref().map(|period| format!(" every {period}"));
        format!("{}({}){}", message.name, listed(args), period.unwrap_or_default())
    }

    fn is_flat(&self) -> bool {
        self.fields.iter().all(|field| field.column.is_none() && field.shape.is_empty())
    }
}
