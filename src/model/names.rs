//! Handing out names that do not clash.

use rustc_hash::FxHashMap;

#[derive(Clone, Debug, Default)]
pub(crate) struct Namespace {
    /// For each name in use, the last suffix that was tried to vary it.
    taken: FxHashMap<String, usize>,
}

impl Namespace {
    pub fn reserving(names: &[&str]) -> Self {
        Self { taken: names.iter().map(|name| ((*name).to_owned(), 1)).collect() }
    }

    /// Takes the name, or else the first free one of `name_2`, `name_3` and so on.
    pub fn claim(&mut self, wanted: &str) -> String {
        let (mut name, mut suffix) = (wanted.to_owned(), self.taken.get(wanted).map_or(1, |n| *n));
        while self.taken.contains_key(&name) {
            suffix += 1;
            name = format!("{wanted}_{suffix}");
        }
        self.taken.insert(name.clone(), 1);
        self.taken.insert(wanted.to_owned(), suffix);
        name
    }
}

/// The name with `_` for each character that is not allowed, and before a leading digit.
pub(crate) fn underscored(name: &str, allowed: impl Fn(char) -> bool) -> String {
    let start = if name.starts_with(|c: char| c.is_ascii_digit()) { "_" } else { "" };
    start.chars().chain(name.chars().map(|c| if allowed(c) { c } else { '_' })).collect()
}
