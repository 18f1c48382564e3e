//! The `protocol`, `program` and `prs` items.

use super::cursor::{Cursor, Name, Parsed};
use crate::error::{Error, Result};
use crate::model::program::Program;
use crate::source::Source;

pub(crate) const KEYWORDS: [&str; 3] = ["protocol", "program", "prs"];

#[derive(Debug)]
pub(crate) struct Item {
    pub name: Name,
}

impl Item {
    /// A protocol can be named, for drawing, but is not what a file stands for by default.
    pub fn is_protocol(&self) -> bool {
        false
    }
}

/// Parses one item. The cursor is at one of the [`KEYWORDS`].
pub(crate) fn item(cursor: &mut Cursor) -> Parsed<Item> {
    Err(cursor.unexpected("nothing"))
}

/// Checks the names of all items, and returns the chosen one.
pub(crate) fn check(_source: &Source, _items: &[&Item], _chosen: &Item) -> Result<Program> {
    Err(Error::Internal("not built yet".into()))
}
