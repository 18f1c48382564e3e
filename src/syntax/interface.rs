//! The `interface` item.

use super::cursor::{Cursor, Name, Parsed};

#[derive(Debug)]
pub(crate) struct Item {
    pub name: Name,
}

/// Parses one item. The cursor is at `interface`.
pub(crate) fn item(cursor: &mut Cursor) -> Parsed<Item> {
    Err(cursor.unexpected("nothing"))
}
