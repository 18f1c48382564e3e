//! `--start`, for imported models.

use crate::error::{Error, Result};
use crate::model::Settings;

/// The names that were given, as one file sees them.
pub(super) struct Starts<'s> {
    pub names: &'s [String],
    /// Whether they replace a start that the file marks. Of two files, each keeps its own: the user
    /// who completes one does not mean to change the other.
    overrides: bool,
    /// Those that the file has.
    pub taken: Vec<String>,
}

impl<'s> Starts<'s> {
    pub fn new(settings: &'s Settings, overrides: bool) -> Self {
        Self { names: settings.starts(), overrides, taken: Vec::new() }
    }

    /// What the names stand for in a file.
    pub fn among<T>(&mut self, is_marked: bool, find: impl Fn(&str) -> Option<T>) -> Vec<T> {
        let mut found = Vec::new();
        for name in self.names.iter().filter(|_| self.overrides || !is_marked) {
            if let Some(start) = find(name).filter(|_| !self.taken.contains(name)) {
                found.push(start);
                self.taken.push(name.clone());
            }
        }
        found
    }

    pub fn refuse_unused(files: &[Self]) -> Result<()> {
        let mut names = files.iter().flat_map(|file| file.names);
        let Some(name) = names.find(|name| files.iter().all(|file| !file.taken.contains(name)))
        else {
            return Ok(());
        };
        Err(Error::Usage(format!(
            "--start {name}: no diagram or GraphWalker model has a state or element of that name"
        )))
    }
}
