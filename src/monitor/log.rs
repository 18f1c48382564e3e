//! The lines of a log.

use std::borrow::Cow;

use chrono::{DateTime, FixedOffset};
use distinguo_solvers::Number;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::run::{TimedOutput, present};
use crate::step::{Message, Stimulus, Value, WireTime};
use crate::units::TimeUnit;

/// A first time from here on is taken to count from 1970, not from the start of the run.
const UNIX_TIMES: i64 = 1_000_000_000;

#[derive(Deserialize)]
#[serde(expecting = r#"an object like {"time": 1.5, "input": "name", "args": [1]}"#)]
struct Wire<'l> {
    #[serde(borrow)]
    time: Option<&'l RawValue>,
    input: Option<String>,
    output: Option<String>,
    args: Option<Vec<Value>>,
    period: Option<WireTime>,
    wait: Option<WireTime>,
    #[serde(default, deserialize_with = "present")]
    outputs: Option<Option<Vec<TimedOutput>>>,
    #[serde(default)]
    reset: bool,
    #[serde(default)]
    silence: bool,
    failed: Option<String>,
}

pub(super) enum Entry {
    /// With what was emitted at the start, if the line says.
    Reset(Option<Vec<TimedOutput>>),
    Input(Message),
    Output(Message),
    /// Nothing has happened up to this time.
    Silence,
    /// The implementation crashed or hung up.
    Failed,
    /// The outputs are `None` where the step is unspecified.
    Step(Stimulus, Option<Vec<TimedOutput>>),
}

/// Reads lines, and puts their times into the model's unit.
pub(super) struct Reader<'r> {
    pub unit: Option<&'r TimeUnit>,
    /// A model without time has no use for times, in whatever form.
    pub is_timed: bool,
    pub origin: Option<Origin>,
}

/// What the instant 0 stands for.
pub(super) enum Origin {
    /// The time 0, at which the first run starts.
    Start,
    /// About the time of the first line.
    Unix(Number),
    Date(DateTime<FixedOffset>),
}

impl Reader<'_> {
    pub fn entry(&mut self, line: &str) -> Result<(Entry, Option<Number>), String> {
        let Wire { time, input, output, args, period, wait, outputs, reset, silence, failed } =
            serde_json::from_str(line).map_err(cause)?;
        let message =
            |name| Message { name, args: args.unwrap_or_default(), period: period.map(|it| it.0) };
        let entry = match (reset, input, output, wait, outputs) {
            _ if failed.is_some() => Entry::Failed,
            (true, None, None, None, outputs) => Entry::Reset(outputs.flatten()),
            (false, Some(name), None, None, None) => Entry::Input(message(name)),
            (false, None, Some(name), None, None) => Entry::Output(message(name)),
            (false, Some(name), None, None, Some(outputs)) => {
                Entry::Step(Stimulus::Input(message(name)), outputs)
            }
            (false, None, None, Some(time), Some(outputs)) => {
                Entry::Step(Stimulus::Wait(time.0), outputs)
            }
            (false, None, None, Some(_), None) => return Err("a wait needs its `outputs`".into()),
            (false, None, None, None, None) if silence => Entry::Silence,
            _ => {
                return Err(
                    "expected exactly one of `input`, `output`, `wait`, `silence` and `reset`"
                        .into(),
                );
            }
        };
        Ok((
            entry,
            time.filter(|_| self.is_timed).map(|time| self.instant(time.get())).transpose()?,
        ))
    }

    fn instant(&mut self, json: &str) -> Result<Number, String> {
        let text = json.trim_matches('"');
        let mixed = || "the log has times both as numbers and as text".to_owned();
        if let Ok(time) = text.parse::<Number>() {
            let first = || {
                if time >= UNIX_TIMES.into() { Origin::Unix(time.floor()) } else { Origin::Start }
            };
            return match self.origin.get_or_insert_with(first) {
                Origin::Start if time.is_negative() => Err(format!("the time {time} is below 0")),
                Origin::Start => Ok(time),
                Origin::Unix(origin) => Ok(&time - origin),
                Origin::Date(_) => Err(mixed()),
            };
        }
        let date = DateTime::parse_from_rfc3339(text).map_err(|_| {
            format!("expected a time such as 12.5 or \"2030-01-31T12:00:00.25Z\", not {json}")
        })?;
        let unit = self.unit.ok_or("a time that is written as a date needs --time-unit")?;
        let Origin::Date(origin) = self.origin.get_or_insert(Origin::Date(date)) else {
            return Err(mixed());
        };
        let since = date - *origin;
        let units = unit.count(since.abs().to_std().unwrap_or_default());
        Ok(if date < *origin { -&units } else { units })
    }
}

fn fields(line: &str) -> Result<FxHashMap<Cow<'_, str>, &RawValue>, String> {
    serde_json::from_str(line).map_err(cause)
}

/// The value of a field as JSON, but text without its quotes.
pub(super) fn field<'l>(line: &'l str, name: &str) -> Result<Option<&'l str>, String> {
    Ok(fields(line)?.get(name).map(|value| value.get().trim_matches('"')))
}

fn cause(error: serde_json::Error) -> String {
    format!(
        "this is not an event or a step: {}",
        error
            .to_string()
            .replace(" at line 1 column", " at column")
            .replace("map, expected a sequence", "an object, where a list belongs")
    )
}
