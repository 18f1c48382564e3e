//! Structs, lists, maps and optional values, and the columns of cells that hold them.
//!
//! A column is an array of single values. An array of structs has one column for each field, a list
//! has its length and then the columns of an array, and a map has its length, its keys in no
//! particular order, and its values. An optional value starts with whether it is there. Cells that
//! are not in use are blank.

use std::fmt;
use std::sync::Arc;

use super::types::{Enum, Type};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum DataType {
    Scalar(Type),
    /// With an enum, its values are the indices.
    Array(Arc<DataType>, usize, Option<Arc<Enum>>),
    Struct(Arc<Struct>),
    Optional(Arc<DataType>),
    /// The number is the capacity.
    List(Arc<DataType>, usize),
    Map(Arc<DataType>, Arc<DataType>, usize),
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Struct {
    pub name: String,
    pub fields: Vec<(String, DataType)>,
}

/// A value with its parts told apart. `C` is a cell: a number, a term or an expression.
#[derive(Clone, Debug)]
pub(crate) enum Tree<C> {
    Scalar(C),
    Array(Vec<Tree<C>>, Option<Arc<Enum>>),
    Struct(Arc<Struct>, Vec<Tree<C>>),
    Optional(C, Box<Tree<C>>),
    /// The length, and as many items as there is room for.
    List(C, Vec<Tree<C>>),
    Map(C, Vec<(Tree<C>, Tree<C>)>),
}

impl DataType {
    pub fn array(cell: Type, shape: &[usize]) -> Self {
        let wrap = |item: Self, length: &usize| Self::Array(item.into(), *length, None);
        shape.iter().rev().fold(Self::Scalar(cell), wrap)
    }

    /// Whether it is a single value, or an array of such that numbers index.
    pub fn is_plain(&self) -> bool {
        match self {
            Self::Scalar(_) => true,
            Self::Array(item, _, None) => item.is_plain(),
            _ => false,
        }
    }

    /// The types directly within it.
    pub fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Scalar(_) => Vec::new(),
            Self::Array(item, ..) | Self::Optional(item) | Self::List(item, _) => vec![item],
            Self::Struct(it) => it.fields.iter().map(|field| &field.1).collect(),
            Self::Map(key, value, _) => vec![key, value],
        }
    }

    /// How many times it holds its parts.
    pub fn room(&self) -> usize {
        match self {
            Self::Array(_, room, _) | Self::List(_, room) | Self::Map(.., room) => *room,
            _ => 1,
        }
    }

    /// The number of its columns.
    pub fn width(&self) -> usize {
        let own = !matches!(self, Self::Array(..) | Self::Struct(_));
        usize::from(own) + self.parts().into_iter().map(Self::width).sum::<usize>()
    }

    pub fn cells(&self) -> usize {
        let own = !matches!(self, Self::Array(..) | Self::Struct(_));
        usize::from(own) + self.room() * self.parts().into_iter().map(Self::cells).sum::<usize>()
    }

    pub fn depth(&self) -> usize {
        self.parts().into_iter().map(|part| part.depth() + 1).max().unwrap_or(0)
    }

    /// Builds a value, given the next cell of each column. The type's own start at `column`.
    pub fn tree<C>(&self, column: usize, next: &mut dyn FnMut(usize) -> C) -> Tree<C> {
        match self {
            Self::Scalar(_) => Tree::Scalar(next(column)),
            Self::Array(item, length, index) => {
                Tree::Array((0..*length).map(|_| item.tree(column, next)).collect(), index.clone())
            }
            Self::Struct(it) => {
                let fields = it.columns().map(|(at, ty)| ty.tree(column + at, next));
                Tree::Struct(it.clone(), fields.collect())
            }
            Self::Optional(item) => {
                Tree::Optional(next(column), item.tree(column + 1, next).into())
            }
            Self::List(item, capacity) => Tree::List(
                next(column),
                (0..*capacity).map(|_| item.tree(column + 1, next)).collect(),
            ),
            Self::Map(key, value, capacity) => {
                let (length, values) = (next(column), column + 1 + key.width());
                let entry = |_| (key.tree(column + 1, next), value.tree(values, next));
                Tree::Map(length, (0..*capacity).map(entry).collect())
            }
        }
    }
}

impl Struct {
    /// The type of each field, with the position of its first column.
    pub fn columns(&self) -> impl Iterator<Item = (usize, &DataType)> {
        let field = |next: &mut usize, ty: &DataType| std::mem::replace(next, *next + ty.width());
        self.fields.iter().scan(0, move |next, (_, ty)| Some((field(next, ty), ty)))
    }
}

impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(ty) => ty.fmt(f),
            Self::Array(item, _, Some(index)) => write!(f, "[{item}; {}]", index.name),
            Self::Array(item, length, None) => write!(f, "[{item}; {length}]"),
            Self::Struct(it) => f.write_str(&it.name),
            Self::Optional(item) => write!(f, "{item}?"),
            Self::List(item, capacity) => write!(f, "list<{item}, {capacity}>"),
            Self::Map(key, value, capacity) => write!(f, "map<{key}, {value}, {capacity}>"),
        }
    }
}
