//! Values for constants and params that come from outside the file.

use std::collections::BTreeMap;

use crate::step::Value;

/// Values that override a `const` or fix a `param`, like `--set NAME=VALUE`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settings(BTreeMap<String, String>);

impl Settings {
    /// No settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a setting. The value is a number, `true`, `false` or the name of an enum value.
    #[must_use]
    pub fn set(mut self, name: impl Into<String>, value: impl ToString) -> Self {
        self.0.insert(name.into(), value.to_string());
        self
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub(crate) fn get(&self, name: &str) -> Option<Value> {
        let text = self.0.get(name)?.trim();
        let digits = text.replace('_', "");
        let hexadecimal = || crate::Number::from_radix(digits.strip_prefix("0x")?, 16);
        Some(match (text.parse(), digits.parse().ok().or_else(hexadecimal)) {
            (Ok(truth), _) => Value::Bool(truth),
            (_, Some(number)) => Value::Number(number),
            _ => Value::Enum(text.into()),
        })
    }
}
