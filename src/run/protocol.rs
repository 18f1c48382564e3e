//! The lines that a runner and an adapter exchange.

use std::fmt;
use std::io::{BufRead, Read};

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::step::{Message, Params, Stimulus, Value, WireOutput, WireStimulus, describe_outputs};
use crate::units::TimeUnit;

const LONGEST_LINE: usize = 64 << 20;

pub(super) enum Request {
    Reset(Params),
    Step(Stimulus),
}

impl Request {
    pub fn reset_line(params: &Params, time_unit: Option<&TimeUnit>) -> String {
        let mut request = json!({ "reset": true });
        if !params.is_empty() {
            request["params"] = json!(params);
        }
        if let Some(unit) = time_unit {
            request["time_unit"] = unit.to_string().into();
            request["time_unit_seconds"] = Value::Number(unit.seconds()).into();
        }
        request.to_string()
    }

    pub fn step_line(stimulus: &Stimulus) -> String {
        json!(WireStimulus::from(stimulus.clone())).to_string()
    }

    pub fn parse(line: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Wire {
            #[serde(default)]
            reset: bool,
            params: Option<Params>,
            #[serde(flatten)]
            stimulus: WireStimulus,
        }
        let wire: Wire = serde_json::from_str(line).map_err(|cause| cause.to_string())?;
        match wire.reset {
            true => Ok(Self::Reset(wire.params.unwrap_or_default())),
            false => Ok(Self::Step(wire.stimulus.try_into()?)),
        }
    }
}

/// What the implementation did in a step.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "WireAnswer", try_from = "WireAnswer")]
pub(crate) enum Answer {
    /// `None` from a simulated model that leaves the step unspecified.
    Outputs(Option<Vec<Message>>),
    /// It crashed or hung up.
    Failed(String),
}

impl Answer {
    /// Whether a step with these expected outputs passes.
    pub fn satisfies(&self, expected: Option<&[Message]>) -> bool {
        match self {
            Self::Outputs(actual) => expected.is_none() || actual.as_deref() == expected,
            Self::Failed(_) => false,
        }
    }

    /// The error is what the adapter did, and completes "the adapter ...".
    pub(super) fn parse(line: &str) -> Result<Self, String> {
        let bad = |cause: String| {
            let shown: String = line.chars().take(200).collect();
            format!("sent a line that is no answer ({cause}): {shown}")
        };
        if !line.starts_with('{') {
            return Err(bad("logs belong on standard error".into()));
        }
        let wire: WireAnswer = serde_json::from_str(line).map_err(|e| bad(e.to_string()))?;
        match &wire.error {
            Some(why) => Err(format!("reported an error: {why}")),
            None => wire.try_into().map_err(|cause: &str| bad(cause.into())),
        }
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Outputs(outputs) => f.write_str(&describe_outputs(outputs.as_deref())),
            Self::Failed(why) => write!(f, "(failed: {})", why.trim().replace('\n', " ")),
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
struct WireAnswer {
    /// The outer `None` is a missing field, and the inner one `null`.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    outputs: Option<Option<Vec<WireOutput>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    failed: Option<String>,
    #[serde(skip_serializing)]
    error: Option<String>,
}

fn present<'de, T: Deserialize<'de>, D: serde::Deserializer<'de>>(
    field: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(field).map(Some)
}

impl From<Answer> for WireAnswer {
    fn from(answer: Answer) -> Self {
        match answer {
            Answer::Outputs(outputs) => {
                let outputs = outputs.map(|all| all.into_iter().map(Into::into).collect());
                Self { outputs: Some(outputs), ..Self::default() }
            }
            Answer::Failed(why) => Self { failed: Some(why), ..Self::default() },
        }
    }
}

impl TryFrom<WireAnswer> for Answer {
    type Error = &'static str;

    fn try_from(wire: WireAnswer) -> Result<Self, Self::Error> {
        match (wire.failed, wire.outputs) {
            (Some(why), _) => Ok(Self::Failed(why)),
            (None, Some(outputs)) => {
                Ok(Self::Outputs(outputs.map(|all| all.into_iter().map(Into::into).collect())))
            }
            (None, None) => Err("expected `outputs`, `failed` or `error`"),
        }
    }
}

/// The next line that is not blank, trimmed; `None` at the end of the stream.
pub(super) fn read_line(stream: &mut impl BufRead) -> std::io::Result<Option<String>> {
    loop {
        let mut line = String::new();
        match stream.take(LONGEST_LINE as u64 + 1).read_line(&mut line)? {
            0 => return Ok(None),
            1..=LONGEST_LINE => {}
            _ => {
                let message = format!("a line is longer than {} MiB", LONGEST_LINE >> 20);
                return Err(std::io::Error::new(std::io::ErrorKind::InvalidData, message));
            }
        }
        let text = line.trim_start_matches('\u{feff}').trim();
        if !text.is_empty() {
            return Ok(Some(text.into()));
        }
    }
}
