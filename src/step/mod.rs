//! Steps: the one shape of counterexamples, suites and adapter messages.

mod value;

use std::collections::BTreeMap;
use std::fmt;

use distinguo_solvers::Number;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use value::Value;

/// The value of each `param`, by name.
pub type Params = BTreeMap<String, Value>;

/// An input or an output with its arguments.
#[derive(
    Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(into = "WireOutput", from = "WireOutput")]
#[non_exhaustive]
pub struct Message {
    /// The name of the input or output.
    pub name: String,
    /// The arguments, in the order of the declaration.
    pub args: Vec<Value>,
    /// The period, if the message is periodic.
    pub period: Option<Number>,
}

impl Message {
    /// A message that is not periodic.
    pub fn new(name: impl Into<String>, args: Vec<Value>) -> Self {
        Self { name: name.into(), args, period: None }
    }
}

/// What the environment does in a step.
#[derive(
    Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(into = "WireStimulus", try_from = "WireStimulus")]
#[non_exhaustive]
pub enum Stimulus {
    /// It sends an input.
    Input(Message),
    /// It lets this much time pass.
    Wait(Number),
    /// The model takes an action of its own. This occurs only in the traces of proofs.
    Action(Message),
}

/// What a model chose in a step.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Choice {
    /// The line of the choice. For `may`, that of the transition that was taken.
    pub line: usize,
    /// The name after `choose`, or else `either`, `may` or `deadline`.
    pub name: String,
    /// The value. The arms of `either`, and the `may` transitions of a level, count from 1.
    pub value: Value,
}

impl Stimulus {
    /// The length of a wait.
    pub(crate) fn time(&self) -> Option<&Number> {
        if let Self::Wait(time) = self { Some(time) } else { None }
    }
}

/// An input or a wait, with what was emitted during it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Step {
    /// The input or the wait.
    #[serde(flatten)]
    pub stimulus: Stimulus,
    /// `None` where the model leaves the step unspecified.
    // Named explicitly so that a missing field is an error and only `null` means unspecified.
    #[serde(deserialize_with = "Option::deserialize")]
    pub outputs: Option<Vec<Message>>,
    /// The class of an interface that the step covers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub class: Option<String>,
    /// What the model chose, in order. The order that `unordered` gave is that of the outputs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub choices: Vec<Choice>,
    /// The numbers behind all its choices, with which the interpreter repeats them.
    #[serde(skip)]
    pub(crate) picks: Vec<Number>,
}

impl Step {
    /// A step that covers no class of an interface.
    pub fn new(stimulus: Stimulus, outputs: Option<Vec<Message>>) -> Self {
        Self { stimulus, outputs, class: None, choices: Vec::new(), picks: Vec::new() }
    }

    /// Whether the step is an input, as opposed to a wait.
    pub fn is_input(&self) -> bool {
        matches!(self.stimulus, Stimulus::Input(_))
    }
}

/// A length of time in the model's unit. With no finite decimal form it is a string such as "1/3".
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Time", extend("type" = ["number", "string"], "minimum" = 0, "pattern" = "^[0-9]+/[0-9]+$"))]
#[serde(into = "Value", try_from = "Value")]
pub(crate) struct WireTime(pub Number);

impl From<WireTime> for Value {
    fn from(time: WireTime) -> Self {
        Self::Number(time.0)
    }
}

impl TryFrom<Value> for WireTime {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let time = value.as_number().filter(|time| !time.is_negative());
        time.map(Self).ok_or_else(|| format!("expected a time of 0 or more, not {value}"))
    }
}

/// An output with its arguments.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
#[serde(expecting = r#"an object like {"output": "name", "args": [1]}"#)]
struct WireOutput {
    output: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    args: Vec<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    period: Option<WireTime>,
}

impl From<Message> for WireOutput {
    fn from(message: Message) -> Self {
        Self { output: message.name, args: message.args, period: message.period.map(WireTime) }
    }
}

impl From<WireOutput> for Message {
    fn from(wire: WireOutput) -> Self {
        Self { name: wire.output, args: wire.args, period: wire.period.map(|time| time.0) }
    }
}

/// An input or a wait.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(inline, extend("oneOf" = [{"required": ["input"]}, {"required": ["wait"]}, {"required": ["action"]}]))]
struct WireStimulus {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    input: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    action: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    args: Vec<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    period: Option<WireTime>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    wait: Option<WireTime>,
}

impl From<Stimulus> for WireStimulus {
    fn from(stimulus: Stimulus) -> Self {
        match stimulus {
            Stimulus::Input(Message { name, args, period }) => {
                Self { input: Some(name), args, period: period.map(WireTime), ..Self::default() }
            }
            Stimulus::Action(Message { name, args, .. }) => {
                Self { action: Some(name), args, ..Self::default() }
            }
            Stimulus::Wait(time) => Self { wait: Some(WireTime(time)), ..Self::default() },
        }
    }
}

impl TryFrom<WireStimulus> for Stimulus {
    type Error = &'static str;

    fn try_from(wire: WireStimulus) -> Result<Self, Self::Error> {
        let (args, period) = (wire.args, wire.period.map(|time| time.0));
        match (wire.input, wire.wait, wire.action) {
            (None, None, Some(name)) => Ok(Self::Action(Message { name, args, period })),
            (Some(name), None, None) => Ok(Self::Input(Message { name, args, period })),
            (None, Some(time), None) => Ok(Self::Wait(time.0)),
            _ => Err("a step needs exactly one of `input` and `wait`"),
        }
    }
}

/// The size of a suite.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub(crate) struct Size {
    /// The tests in the suite.
    pub tests: usize,
    /// Its inputs and waits.
    pub steps: usize,
    /// Its inputs.
    pub inputs: usize,
    /// The sum of its waits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiting_time: Option<WireTime>,
}

impl Size {
    /// Counts a wait of this length, or with `None` an input.
    pub fn add(&mut self, wait: Option<&Number>) {
        self.steps += 1;
        match (wait, &mut self.waiting_time) {
            (None, _) => self.inputs += 1,
            (Some(time), Some(WireTime(sum))) => *sum = &*sum + time,
            (Some(time), none) => *none = Some(WireTime(time.clone())),
        }
    }
}

/// Whether a step is specified, and emits nothing.
pub(crate) fn is_silent(outputs: &Option<Vec<Message>>) -> bool {
    outputs.as_ref().is_some_and(Vec::is_empty)
}

/// The items with commas between them.
pub(crate) fn listed<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// `1 input` or `20,000 inputs`.
pub(crate) fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{} {noun}{}", indicatif::HumanCount(count), if count == 1 { "" } else { "s" })
}

/// `limit = 1, tries = 2`.
pub(crate) fn describe_params(params: &Params) -> String {
    listed(params.iter().map(|(name, value)| format!("{name} = {value}")))
}

/// Whether outputs that were read from JSON are those expected. See [`Value::admits`].
pub(crate) fn admits(expected: Option<&[Message]>, read: Option<&[Message]>) -> bool {
    let same = |(a, b): (&Message, &Message)| {
        (&a.name, &a.period, a.args.len()) == (&b.name, &b.period, b.args.len())
            && a.args.iter().zip(&b.args).all(|(a, b)| a.admits(b))
    };
    match (expected, read) {
        (Some(a), Some(b)) => a.len() == b.len() && a.iter().zip(b).all(same),
        (a, b) => a == b,
    }
}

/// A step's outputs in words.
pub(crate) fn describe_outputs(outputs: Option<&[Message]>) -> String {
    match outputs {
        None => "(unspecified)".into(),
        Some([]) => "(nothing)".into(),
        Some(outputs) => listed(outputs),
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        if !self.args.is_empty() {
            write!(f, "({})", listed(&self.args))?;
        }
        self.period.iter().try_for_each(|period| write!(f, " every {period}"))
    }
}

impl fmt::Display for Stimulus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Input(message) => message.fmt(f),
            Self::Wait(time) => write!(f, "wait {time}"),
            Self::Action(message) => write!(f, "action {message}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_round_trip_without_floats() {
        for line in [
            r#"{"input":"put","args":[123456789012345678901234567890,"1/3","Pin",[true]],"outputs":[{"output":"packet","args":[0.1]}]}"#,
            r#"{"wait":499.5,"outputs":[]}"#,
            r#"{"input":"ping","period":4,"outputs":null}"#,
        ] {
            let step: Step = serde_json::from_str(line).unwrap();
            assert_eq!(serde_json::to_string(&step).unwrap(), line);
        }
    }

    #[test]
    fn text_does_not_look_like_a_number() {
        let values: Vec<Value> = serde_json::from_str(r#"[1, "1", "true", "Pin"]"#).unwrap();
        assert_eq!(listed(values), r#"1, "1", "true", Pin"#);
    }

    #[test]
    fn incomplete_steps_are_refused() {
        for line in [r#"{"input":"a"}"#, r#"{"outputs":[]}"#, r#"{"wait":-1,"outputs":[]}"#] {
            assert!(serde_json::from_str::<Step>(line).is_err(), "{line}");
        }
    }
}
