//! Reading the values of flags.

use std::ops::RangeInclusive;
use std::time::Duration;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use distinguo::{Error, Number, TimeUnit, in_model_units};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

/// Reads one of the library's enums, whose schema has the name and the help of each variant.
pub fn choice<T: JsonSchema + DeserializeOwned + Clone + Send + Sync + 'static>()
-> impl TypedValueParser<Value = T> {
    choice_or([]).try_map(|chosen| chosen.ok_or("there is no such value"))
}

/// [`choice`] with more names, which give `None` unless the enum takes them as aliases.
pub fn choice_or<T: JsonSchema + DeserializeOwned + Clone + Send + Sync + 'static>(
    more: impl IntoIterator<Item = PossibleValue>,
) -> impl TypedValueParser<Value = Option<T>> {
    let schema = T::json_schema(&mut Default::default()).to_value();
    let value = |variant: &serde_json::Value| {
        let [name, help] =
            ["const", "description"].map(|it| variant[it].as_str().unwrap_or_default());
        PossibleValue::new(name.to_owned()).help(help.trim_end_matches('.').replace('\n', " "))
    };
    let values = schema["oneOf"].as_array().into_iter().flatten().map(value).chain(more);
    PossibleValuesParser::new(values)
        .map(|name| serde_json::from_value(name.to_lowercase().into()).ok())
}

pub fn setting(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.trim().into(), value.into()))
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or("expected a number of seconds, such as 30 or 0.5")
}

/// Reads seconds, or a duration such as `500ms`.
pub fn patience(text: &str) -> Result<Duration, &'static str> {
    let length: TimeUnit = text.parse().or_else(|_| format!("{text}s").parse())?;
    Ok(length.duration(&Number::ONE))
}

pub fn time(text: &str) -> Result<Number, &'static str> {
    let time = text.parse().ok().filter(|time| *time > Number::ZERO);
    time.ok_or("expected a number of time units above 0, such as 100 or 0.5")
}

pub fn factor(text: &str) -> Result<f64, &'static str> {
    let factor = text.parse().ok().filter(|factor| (0.0..=1e6).contains(factor));
    factor.ok_or("expected a number from 0 to 1000000")
}

pub fn range(text: &str) -> Result<(i16, i16), &'static str> {
    let bounds = |(low, high): (&str, &str)| Some((low.parse().ok()?, high.parse().ok()?));
    let bounds = text.split_once("..=").and_then(bounds).filter(|(low, high)| low <= high);
    bounds.ok_or("expected a range within -32768..=32767, such as 0..=9")
}

pub fn shard(text: &str) -> Result<(usize, usize), &'static str> {
    let parts = text.split_once('/').and_then(|(i, n)| Some((number(i)?, number(n)?)));
    parts.filter(|(i, n)| i <= n).ok_or("expected I/N with I from 1 to N, such as 2/4")
}

pub fn tests(text: &str) -> Result<RangeInclusive<usize>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let last = if last.is_empty() { Some(usize::MAX) } else { number(last) };
    let range = number(first).zip(last).map(|(first, last)| first..=last);
    range.filter(|range| !range.is_empty()).ok_or("expected tests such as 3, 7-9 or 40-")
}

fn number(text: &str) -> Option<usize> {
    text.trim().parse().ok().filter(|number| *number > 0)
}

/// The value of `--tolerance` in the model's unit.
pub fn tolerance(text: &str, unit: Option<&TimeUnit>) -> distinguo::Result<Number> {
    in_model_units(text, unit).map_err(|cause| Error::Usage(format!("--tolerance {text}: {cause}")))
}
