//! Variables and arguments as columns of cells, and as the whole values that users see.

use std::borrow::Cow;
use std::sync::Arc;

use distinguo_solvers::Number;

use super::data::{DataType, Tree};
use super::types::{Enum, Type};
use crate::step::Value;

/// A named value or array: a variable, an argument in a signature, or a column of either.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Field {
    /// That of a column is an expression, with `[]` for each index, such as `jobs[].owner`.
    pub name: String,
    /// The type of each cell.
    pub ty: Type,
    /// The lengths of an array, outermost first; empty for a single value.
    pub shape: Vec<usize>,
    pub column: Option<Arc<Column>>,
}

/// What a column is a part of. The columns of one value stand side by side.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Column {
    /// The name and the type of the whole value.
    pub name: String,
    pub ty: DataType,
    /// It holds a length, or whether an optional value is there.
    pub is_structure: bool,
    /// For each dimension, the enum that indexes it.
    indices: Vec<Option<Arc<Enum>>>,
}

impl Field {
    pub fn scalar(name: impl Into<String>, ty: Type) -> Self {
        Self::array(name, ty, Vec::new())
    }

    pub fn array(name: impl Into<String>, ty: Type, shape: Vec<usize>) -> Self {
        Self { name: name.into(), ty, shape, column: None }
    }

    /// The columns of a value. One of a plain type is a single field.
    pub fn columns(name: &str, ty: &DataType) -> Vec<Self> {
        let (mut columns, is_plain) = (Vec::new(), ty.is_plain());
        each_column(ty, name, &[], &mut |path, cell, dimensions, is_structure| {
            let (shape, indices) = dimensions.iter().cloned().unzip();
            let column = Column { name: name.into(), ty: ty.clone(), is_structure, indices };
            columns.push(match is_plain {
                true => Self::array(name, cell, shape),
                false => Self { name: path, ty: cell, shape, column: Some(column.into()) },
            });
        });
        columns
    }

    pub fn cells(&self) -> usize {
        self.shape.iter().product()
    }

    /// The name of the variable or the argument that this is, or is a column of.
    pub fn whole_name(&self) -> &str {
        self.column.as_ref().map_or(&self.name, |column| &column.name)
    }

    /// The name of one cell, such as `buffer[3]` or `jobs[0].owner`.
    pub fn cell_name(&self, mut cell: usize) -> String {
        let mut name = self.name.clone();
        for (dimension, length) in self.shape.iter().enumerate().rev() {
            let named = self.column.as_ref().and_then(|it| it.indices[dimension].as_ref());
            let at = cell % length;
            let index = named.map_or(at.to_string(), |names| names.values[at].clone());
            match name.rfind("[]").filter(|_| self.column.is_some()) {
                Some(hole) => name.insert_str(hole + 1, &index),
                None => name.insert_str(self.name.len(), &format!("[{index}]")),
            }
            cell /= length;
        }
        name
    }
}

type Dimension = (usize, Option<Arc<Enum>>);

/// Takes a column's name, type and dimensions, and whether it is [structure](Column::is_structure).
type AddColumn<'a> = dyn FnMut(String, Type, &[Dimension], bool) + 'a;

fn each_column(ty: &DataType, path: &str, outer: &[Dimension], add: &mut AddColumn) {
    let within = |length: &usize, index: Option<_>| [outer, &[(*length, index)]].concat();
    if let DataType::List(_, capacity) | DataType::Map(.., capacity) = ty {
        let lengths = Type::Range(Number::ZERO, (*capacity as i64).into());
        add(format!("len({path})"), lengths, outer, true);
    }
    match ty {
        DataType::Scalar(cell) => add(path.into(), cell.clone(), outer, false),
        DataType::Array(item, length, index) => {
            each_column(item, &format!("{path}[]"), &within(length, index.clone()), add);
        }
        DataType::Struct(it) => {
            for (name, ty) in &it.fields {
                each_column(ty, &format!("{path}.{name}"), outer, add);
            }
        }
        DataType::Optional(item) => {
            add(format!("({path} != none)"), Type::Bool, outer, true);
            each_column(item, path, outer, add);
        }
        DataType::List(item, capacity) => {
            each_column(item, &format!("{path}[]"), &within(capacity, None), add);
        }
        DataType::Map(key, value, capacity) => {
            each_column(key, &format!("keys({path})[]"), &within(capacity, None), add);
            each_column(value, &format!("values({path})[]"), &within(capacity, None), add);
        }
    }
}

/// A variable or an argument as it was declared. Its cells are those of its columns, in order.
pub(crate) struct Whole<'f> {
    pub name: &'f str,
    /// Gives the structure. The types of the cells are those of the columns, which a variant of a
    /// model may have widened.
    pub ty: Cow<'f, DataType>,
    pub columns: Vec<&'f Field>,
}

impl<'f> Whole<'f> {
    pub fn all(fields: impl IntoIterator<Item = &'f Field>) -> impl Iterator<Item = Self> {
        let mut fields = fields.into_iter();
        std::iter::from_fn(move || {
            let first = fields.next()?;
            let ty = match &first.column {
                Some(column) => Cow::Borrowed(&column.ty),
                None => Cow::Owned(DataType::array(first.ty.clone(), &first.shape)),
            };
            let columns = [first].into_iter().chain(fields.by_ref().take(ty.width() - 1)).collect();
            Some(Self { name: first.whole_name(), ty, columns })
        })
    }

    pub fn cells(&self) -> usize {
        self.columns.iter().map(|column| column.cells()).sum()
    }

    /// The value's structure, with the position and the type of each cell.
    pub fn tree(&self) -> Tree<(usize, &'f Type)> {
        let start =
            |next: &mut usize, it: &&Field| Some(std::mem::replace(next, *next + it.cells()));
        let mut next: Vec<usize> = self.columns.iter().scan(0, start).collect();
        self.ty.tree(0, &mut |column| {
            next[column] += 1;
            (next[column] - 1, &self.columns[column].ty)
        })
    }

    /// Takes its cells from the front.
    pub fn value(&self, cells: &mut &[Number]) -> Value {
        read(&self.tree(), cells.split_off(..self.cells()).unwrap_or_default())
    }

    /// Appends the cells of a value, with a map's entries in the order of their keys. `None` if the
    /// value is outside the type.
    pub fn write(&self, value: &Value, cells: &mut Vec<Number>) -> Option<()> {
        let start = cells.len();
        for column in &self.columns {
            cells.extend(std::iter::repeat_n(column.ty.blank(), column.cells()));
        }
        write(&self.tree(), value, &mut cells[start..])
    }
}

fn read(tree: &Tree<(usize, &Type)>, cells: &[Number]) -> Value {
    let length = |at: &usize| cells[*at].to_i64().map_or(0, |it| it.max(0) as usize);
    let part = |part| read(part, cells);
    match tree {
        Tree::Scalar((at, ty)) => ty.value(&cells[*at]),
        Tree::Array(items, _) => Value::Array(items.iter().map(part).collect()),
        Tree::Struct(it, fields) => {
            let names = it.fields.iter().map(|field| field.0.clone());
            Value::Struct(names.zip(fields.iter().map(part)).collect())
        }
        Tree::Optional((at, _), _) if cells[*at].is_zero() => Value::None,
        Tree::Optional(_, item) => part(item),
        Tree::List((at, _), items) => {
            Value::Array(items.iter().take(length(at)).map(part).collect())
        }
        Tree::Map((at, _), entries) => {
            let entries = entries.iter().take(length(at)).map(|it| (part(&it.0), part(&it.1)));
            let mut entries: Vec<_> = entries.collect();
            entries.sort();
            Value::Map(entries)
        }
    }
}

fn write(tree: &Tree<(usize, &Type)>, value: &Value, cells: &mut [Number]) -> Option<()> {
    let each = |trees: &[Tree<_>], values: &[Value], cells: &mut [Number]| {
        trees.iter().zip(values).try_for_each(|(tree, value)| write(tree, value, cells))
    };
    match (tree, value) {
        (Tree::Scalar((at, ty)), _) => cells[*at] = ty.number(value)?,
        (Tree::Array(items, _), Value::Array(values)) if values.len() == items.len() => {
            each(items, values, cells)?;
        }
        (Tree::Struct(it, fields), Value::Struct(values)) if values.len() == fields.len() => {
            for ((name, _), field) in it.fields.iter().zip(fields) {
                write(field, &values.iter().find(|value| value.0 == *name)?.1, cells)?;
            }
        }
        (Tree::Optional(..), Value::None) => {}
        (Tree::Optional((at, _), item), _) => {
            cells[*at] = Number::ONE;
            write(item, value, cells)?;
        }
        (Tree::List((at, _), items), Value::Array(values)) if values.len() <= items.len() => {
            cells[*at] = (values.len() as i64).into();
            each(items, values, cells)?;
        }
        (Tree::Map((at, _), places), _) => {
            // Keys are compared as the map holds them, since `"1/2"` and `0.5` may be one key.
            let (first, mut entries) = (&places[0].0, Vec::new());
            for (key, value) in value.entries().filter(|it| it.len() <= places.len())? {
                let mut scratch = cells.to_vec();
                write(first, key, &mut scratch)?;
                entries.push((read(first, &scratch), value));
            }
            entries.sort();
            entries.windows(2).all(|pair| pair[0].0 != pair[1].0).then_some(())?;
            cells[*at] = (entries.len() as i64).into();
            for (place, (key, value)) in places.iter().zip(entries) {
                write(&place.0, &key, cells)?;
                write(&place.1, value, cells)?;
            }
        }
        _ => return None,
    }
    Some(())
}
