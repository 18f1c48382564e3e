//! Tables with aligned columns.

use std::fmt;

use crate::step::counted;

/// A longer table keeps this many rows at its start, and as many at its end.
pub(super) const ROWS_AT_EACH_END: usize = 100;

#[derive(Clone, Debug, Default)]
pub(crate) struct Table {
    pub head: Vec<String>,
    /// A row with a single cell spans all columns.
    pub rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new<T: Into<String>>(head: impl IntoIterator<Item = T>) -> Self {
        Self { head: head.into_iter().map(Into::into).collect(), rows: Vec::new() }
    }

    pub fn row<T: ToString>(&mut self, cells: impl IntoIterator<Item = T>) {
        self.rows.push(cells.into_iter().map(|cell| cell.to_string()).collect());
    }

    /// Adds a row for each of `count` positions, but for those in the middle of a long table.
    pub fn shortened(mut self, count: usize, mut row: impl FnMut(usize) -> Vec<String>) -> Self {
        let hidden = Some(count.saturating_sub(2 * ROWS_AT_EACH_END)).filter(|hidden| *hidden > 1);
        let first = hidden.map_or(count, |_| ROWS_AT_EACH_END);
        self.rows.extend((0..first).map(&mut row));
        self.rows
            .extend(hidden.map(|hidden| vec![format!("... {}", counted(hidden, "more line"))]));
        self.rows.extend((first + hidden.unwrap_or(0)..count).map(row));
        self
    }

    pub fn without_empty_columns(mut self) -> Self {
        for column in (0..self.head.len()).rev() {
            if self.rows.iter().all(|row| row.len() == 1 || row[column].is_empty()) {
                self.head.remove(column);
                self.rows
                    .iter_mut()
                    .filter(|row| row.len() > 1)
                    .for_each(|row| drop(row.remove(column)));
            }
        }
        self
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = |cell: &String| anstream::adapter::strip_str(cell).to_string().chars().count();
        let lines = || [&self.head].into_iter().chain(&self.rows).filter(|row| !row.is_empty());
        let widest = |column: usize| {
            let cells = lines().filter(|row| row.len() > 1).filter_map(|row| row.get(column));
            cells.map(width).max().unwrap_or(0)
        };
        let widths: Vec<usize> =
            (0..lines().map(Vec::len).max().unwrap_or(0)).map(widest).collect();
        for row in lines() {
            let padded = |(cell, column): (&String, &usize)| {
                format!("  {cell}{}", " ".repeat(column.saturating_sub(width(cell))))
            };
            writeln!(f, "{}", row.iter().zip(&widths).map(padded).collect::<String>().trim_end())?;
        }
        Ok(())
    }
}
