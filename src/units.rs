//! Real time, and the model's time unit.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use distinguo_solvers::Number;

/// Each suffix with its length in nanoseconds. `s` follows the suffixes that end with it.
const SUFFIXES: [(&str, i64); 7] = [
    ("ns", 1),
    ("us", 1_000),
    ("µs", 1_000),
    ("ms", 1_000_000),
    ("s", 1_000_000_000),
    ("min", 60_000_000_000),
    ("h", 3_600_000_000_000),
];

/// The real length of one unit of a model's time.
#[derive(Clone, Debug)]
pub struct TimeUnit {
    text: String,
    nanoseconds: Number,
}

impl TimeUnit {
    /// How long this many units take.
    pub fn duration(&self, units: &Number) -> Duration {
        let nanoseconds = (units * &self.nanoseconds).ceil().to_i64();
        nanoseconds.map_or(Duration::MAX, |count| Duration::from_nanos(count.unsigned_abs()))
    }

    /// How many units this is.
    pub(crate) fn count(&self, duration: Duration) -> Number {
        let nanoseconds = Number::from(i64::try_from(duration.as_nanos()).unwrap_or(i64::MAX));
        nanoseconds.checked_div(&self.nanoseconds).unwrap_or_default()
    }

    pub(crate) fn seconds(&self) -> Number {
        self.nanoseconds.checked_div(&1_000_000_000.into()).unwrap_or_default()
    }
}

impl FromStr for TimeUnit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let nanoseconds = nanoseconds(text).filter(|length| *length > Number::ZERO);
        let nanoseconds = nanoseconds.ok_or("expected a duration such as 10ms, 1s or 2min")?;
        Ok(Self { text: text.replace(' ', ""), nanoseconds })
    }
}

impl fmt::Display for TimeUnit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

fn nanoseconds(text: &str) -> Option<Number> {
    SUFFIXES.iter().find_map(|(suffix, length)| {
        let count: Number = text.trim().strip_suffix(suffix)?.trim().parse().ok()?;
        Some(&count * &Number::from(*length))
    })
}

/// Reads a number of model units, or a duration such as `20ms` where the unit is known.
pub fn in_model_units(text: &str, unit: Option<&TimeUnit>) -> Result<Number, &'static str> {
    let units = match (nanoseconds(text), unit) {
        (Some(_), None) => return Err("a duration needs --time-unit"),
        (Some(length), Some(unit)) => length.checked_div(&unit.nanoseconds),
        (None, _) => text.parse().ok(),
    };
    units.filter(|units| !units.is_negative()).ok_or("expected a time such as 0.5 or 20ms")
}
