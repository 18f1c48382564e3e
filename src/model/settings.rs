//! Values for constants and params, and starts, that come from outside the file.

use std::collections::BTreeMap;

use distinguo_solvers::Number;

use crate::step::Value;

/// Values that override a `const` or fix a `param`, like `--set NAME=VALUE`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    values: BTreeMap<String, String>,
    starts: Vec<String>,
}

impl Settings {
    /// No settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a setting. The value is a number, `true`, `false`, the name of an enum value,
    /// or the text of a string.
    #[must_use]
    pub fn set(mut self, name: impl Into<String>, value: impl ToString) -> Self {
        self.values.insert(name.into(), value.to_string());
        self
    }

    /// Names the initial state of a DOT file or a start element of a GraphWalker model, like
    /// `--start NAME`. The latter may have several.
    #[must_use]
    pub fn start(mut self, name: impl Into<String>) -> Self {
        self.starts.push(name.into());
        self
    }

    pub(crate) fn starts(&self) -> &[String] {
        &self.starts
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.values.keys().map(String::as_str)
    }

    /// The value as it was given, which is how a string takes it.
    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str)
    }

    pub(crate) fn get(&self, name: &str) -> Option<Value> {
        let text = self.values.get(name)?.trim();
        let digits = text.replace('_', "");
        let hexadecimal = || Number::from_radix(digits.strip_prefix("0x")?, 16);
        Some(match (text.parse(), digits.parse().ok().or_else(hexadecimal)) {
            (Ok(truth), _) => Value::Bool(truth),
            (_, Some(number)) => Value::Number(number),
            _ => Value::Enum(text.into()),
        })
    }
}
