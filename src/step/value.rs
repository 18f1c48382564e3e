//! Values as users and adapters see them.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use distinguo_solvers::Number;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

/// An argument of a message, or the value of a variable.
///
/// JSON does not tell a string from the name of an enum value, so the two are equal if their text
/// is, and both are read as [`Value::Enum`]. A map is read as the list of its pairs. The order of a
/// struct's fields, or of a map's entries, plays no part.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "Json", try_from = "Json")]
#[non_exhaustive]
pub enum Value {
    /// `true` or `false`.
    Bool(bool),
    /// An integer or a rational.
    Number(Number),
    /// The name of an enum value.
    Enum(String),
    /// The cells of an array, or the items of a list.
    Array(Vec<Value>),
    /// A string.
    Text(String),
    /// An optional value that is not there.
    None,
    /// The fields of a struct, with their names.
    Struct(Vec<(String, Value)>),
    /// The keys of a map, with their values.
    Map(Vec<(Value, Value)>),
}

/// What is compared of a value.
#[derive(PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Gist<'v> {
    Bool(bool),
    Number(&'v Number),
    Name(&'v str),
    Array(&'v [Value]),
    None,
    Struct(Vec<&'v (String, Value)>),
    Map(Vec<&'v (Value, Value)>),
}

impl Value {
    fn gist(&self) -> Gist<'_> {
        fn sorted<T: Ord>(items: &[T]) -> Vec<&T> {
            let mut sorted = Vec::from_iter(items);
            sorted.sort();
            sorted
        }
        match self {
            Self::Bool(value) => Gist::Bool(*value),
            Self::Number(number) => Gist::Number(number),
            Self::Enum(text) | Self::Text(text) => Gist::Name(text),
            Self::Array(items) => Gist::Array(items),
            Self::None => Gist::None,
            Self::Struct(fields) => Gist::Struct(sorted(fields)),
            Self::Map(entries) => Gist::Map(sorted(entries)),
        }
    }

    /// The string, if that is what its JSON is.
    pub(crate) fn as_text(&self) -> Option<Cow<'_, str>> {
        match self {
            Self::Enum(text) | Self::Text(text) => Some(text.into()),
            Self::Number(number) if number.decimal().is_none() => Some(number.to_string().into()),
            _ => None,
        }
    }

    /// The number, which JSON may have given as a fraction in any terms, such as `"2/4"`.
    pub(crate) fn as_number(&self) -> Option<Number> {
        match self {
            Self::Number(number) => Some(number.clone()),
            Self::Enum(text) if text.contains('/') => text.parse().ok(),
            _ => None,
        }
    }

    /// The entries of a map, or of a list of pairs.
    pub(crate) fn entries(&self) -> Option<Vec<(&Self, &Self)>> {
        fn pair(item: &Value) -> Option<(&Value, &Value)> {
            let Value::Array(pair) = item else { return None };
            if let [key, value] = &pair[..] { Some((key, value)) } else { None }
        }
        match self {
            Self::Map(entries) => Some(entries.iter().map(|(key, value)| (key, value)).collect()),
            Self::Array(items) => items.iter().map(pair).collect(),
            _ => None,
        }
    }

    /// Takes the lists of pairs at the end of a path as maps. Each step is a field, a position, or `*`
    /// for all positions.
    pub(crate) fn mark_maps(&mut self, path: &[&str]) {
        match (&mut *self, path) {
            (_, []) => {
                let pair = |(key, value): (&Self, &Self)| (key.clone(), value.clone());
                if let Some(entries) = self.entries() {
                    *self = Self::Map(entries.into_iter().map(pair).collect());
                }
            }
            (Self::Array(items), [step, rest @ ..]) => {
                let meant = items
                    .iter_mut()
                    .enumerate()
                    .filter(|it| *step == "*" || step.parse() == Ok(it.0));
                meant.for_each(|it| it.1.mark_maps(rest));
            }
            (Self::Struct(fields), [step, rest @ ..]) => {
                fields.iter_mut().filter(|it| it.0 == *step).for_each(|it| it.1.mark_maps(rest))
            }
            _ => {}
        }
    }

    /// Whether what was read from JSON, which knows no types, is this value.
    pub(crate) fn admits(&self, read: &Self) -> bool {
        match (self, read) {
            (Self::Number(number), Self::Enum(_)) => read.as_number().as_ref() == Some(number),
            (Self::Array(own), Self::Array(other)) => {
                own.len() == other.len() && own.iter().zip(other).all(|(a, b)| a.admits(b))
            }
            (Self::Struct(own), Self::Struct(other)) => {
                let is_there = |a: &(_, Self)| other.iter().any(|b| a.0 == b.0 && a.1.admits(&b.1));
                own.len() == other.len() && own.iter().all(is_there)
            }
            (Self::Map(own), _) => read.entries().is_some_and(|other| {
                let is_there =
                    |a: &(Self, Self)| other.iter().any(|b| a.0.admits(b.0) && a.1.admits(b.1));
                own.len() == other.len() && own.iter().all(is_there)
            }),
            _ => self == read || self.as_text().is_some_and(|text| read.as_text() == Some(text)),
        }
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.gist() == other.gist()
    }
}

impl Eq for Value {}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Value {
    fn cmp(&self, other: &Self) -> Ordering {
        self.gist().cmp(&other.gist())
    }
}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.gist().hash(state);
    }
}

impl From<Value> for Json {
    fn from(value: Value) -> Self {
        match value {
            Value::Bool(value) => value.into(),
            Value::Number(number) => {
                let text = number.to_string();
                text.parse().map_or(Self::String(text), Self::Number)
            }
            Value::Enum(text) | Value::Text(text) => text.into(),
            Value::Array(cells) => cells.into(),
            Value::None => Self::Null,
            Value::Struct(fields) => fields.into_iter().collect(),
            Value::Map(entries) => {
                entries.into_iter().map(|(key, value)| vec![key, value]).collect()
            }
        }
    }
}

/// Reading loses nothing: the value is written as the same JSON again.
impl TryFrom<Json> for Value {
    type Error = String;

    fn try_from(json: Json) -> Result<Self, String> {
        match json {
            Json::Null => Ok(Self::None),
            Json::Bool(value) => Ok(Self::Bool(value)),
            Json::Number(number) => {
                number.as_str().parse().map(Self::Number).map_err(|cause| format!("{cause}"))
            }
            Json::String(text) => {
                let name = Self::Enum(text);
                let fraction = name.as_number().map(Self::Number);
                Ok(fraction.filter(|it| it.as_text() == name.as_text()).unwrap_or(name))
            }
            Json::Array(cells) => {
                cells.into_iter().map(Self::try_from).collect::<Result<_, _>>().map(Self::Array)
            }
            Json::Object(fields) => {
                let field = |(name, value)| Ok((name, Self::try_from(value)?));
                fields.into_iter().map(field).collect::<Result<_, _>>().map(Self::Struct)
            }
        }
    }
}

impl JsonSchema for Value {
    fn schema_name() -> Cow<'static, str> {
        "Value".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "A Boolean, a number, a string, an enum value, a fraction such as \"-1/3\", an array or a list, a struct as an object, a map as a list of pairs, or null for none.",
            "type": ["boolean", "number", "string", "array", "object", "null"],
            "items": generator.subschema_for::<Self>(),
            "additionalProperties": generator.subschema_for::<Self>(),
        })
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |items: &mut dyn Iterator<Item = String>| Vec::from_iter(items).join(", ");
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Number(number) => number.fmt(f),
            // Otherwise an adapter's `"1"` would look like the 1 that was expected.
            Self::Enum(name)
                if name.is_empty()
                    || name.parse::<Number>().is_ok()
                    || name.parse::<bool>().is_ok() =>
            {
                write!(f, "{name:?}")
            }
            Self::Enum(name) => name.fmt(f),
            Self::Text(text) => write!(f, "{text:?}"),
            Self::None => f.write_str("none"),
            Self::Array(cells) => write!(f, "[{}]", list(&mut cells.iter().map(Self::to_string))),
            Self::Struct(fields) => {
                let mut fields = fields.iter().map(|(name, value)| format!("{name}: {value}"));
                write!(f, "{{{}}}", list(&mut fields))
            }
            Self::Map(entries) => {
                let mut entries = entries.iter().map(|(key, value)| format!("{key}: {value}"));
                write!(f, "[{}]", list(&mut entries))
            }
        }
    }
}
