//! The lines that a runner and an adapter exchange.

use std::fmt;
use std::io::{BufRead, Read};

use distinguo_solvers::Number;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::step::{Message, Params, Stimulus, WireTime, admits, describe_outputs};
use crate::units::TimeUnit;

const LONGEST_LINE: usize = 64 << 20;

/// A line that an adapter reads.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum Request {
    /// Returns to the initial state.
    Reset {
        #[schemars(extend("const" = true))]
        reset: bool,
        #[serde(skip_serializing_if = "Params::is_empty")]
        params: Params,
        /// The real length of the model's time unit, such as `10ms`.
        #[serde(skip_serializing_if = "Option::is_none")]
        time_unit: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        time_unit_seconds: Option<WireTime>,
    },
    Step(Stimulus),
}

impl Request {
    pub fn reset(params: Params, unit: Option<&TimeUnit>) -> Self {
        let (time_unit, time_unit_seconds) =
            unit.map(|it| (it.to_string(), WireTime(it.seconds()))).unzip();
        Self::Reset { reset: true, params, time_unit, time_unit_seconds }
    }

    pub fn line(&self) -> String {
        serde_json::json!(self).to_string()
    }

    pub fn parse(line: &str) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Reset {
            #[serde(default)]
            reset: bool,
            params: Option<Params>,
        }
        match serde_json::from_str(line)? {
            Reset { reset: true, params } => Ok(Self::reset(params.unwrap_or_default(), None)),
            _ => serde_json::from_str(line).map(Self::Step),
        }
    }
}

/// What the implementation did in a step.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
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
            Self::Outputs(actual) => expected.is_none() || admits(expected, actual.as_deref()),
            Self::Failed(_) => false,
        }
    }

    /// With the time of each output that has one. The error is what the adapter did, and completes "the adapter ...".
    pub(super) fn parse(line: &str) -> Result<(Self, Vec<Option<Number>>), String> {
        let bad = |cause: String| {
            let shown: String = line.chars().take(200).collect();
            format!("sent a line that is no answer ({cause}): {shown}")
        };
        if !line.starts_with('{') {
            return Err(bad("logs belong on standard error".into()));
        }
        let wire: WireAnswer = serde_json::from_str(line).map_err(|e| bad(e.to_string()))?;
        let times =
            wire.outputs.iter().flatten().flatten().map(|it| Some(it.at.clone()?.0)).collect();
        match &wire.error {
            Some(why) => Err(format!("reported an error: {why}")),
            None => wire
                .try_into()
                .map(|answer| (answer, times))
                .map_err(|cause: &str| bad(cause.into())),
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

/// A line that an adapter writes.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(inline, extend("anyOf" = [{"required": ["outputs"]}, {"required": ["failed"]}, {"required": ["error"]}]))]
struct WireAnswer {
    /// What was emitted, in order; null where a simulated model leaves the step unspecified.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    outputs: Option<Option<Vec<TimedOutput>>>,
    /// The implementation crashed or hung up, which fails the test.
    #[serde(skip_serializing_if = "Option::is_none")]
    failed: Option<String>,
    /// The adapter has trouble of its own, which ends the run.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

/// An output in an answer.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(expecting = r#"an object like {"output": "name", "args": [1]}"#)]
pub(crate) struct TimedOutput {
    #[serde(flatten)]
    pub message: Message,
    /// When it came, counted from the start of the wait.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<WireTime>,
}

/// Tells `null` from a missing field.
pub(crate) fn present<'de, T: Deserialize<'de>, D: serde::Deserializer<'de>>(
    field: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(field).map(Some)
}

impl From<Answer> for WireAnswer {
    fn from(answer: Answer) -> Self {
        match answer {
            Answer::Outputs(outputs) => {
                let timeless = |all: Vec<Message>| {
                    all.into_iter().map(|message| TimedOutput { message, at: None }).collect()
                };
                Self { outputs: Some(outputs.map(timeless)), ..Self::default() }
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
                Ok(Self::Outputs(outputs.map(|all| all.into_iter().map(|it| it.message).collect())))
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
