//! The ways in which a step can fail to complete.

use crate::model::{ComponentId, Hazard, StateId, Trigger};
use crate::source::Span;

/// The kinds of fault that a model can have.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, schemars::JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FaultKind {
    /// An invariant is false.
    Invariant,
    /// An assertion is false.
    Assertion,
    /// A value is outside its range, or a bit operator has a negative operand.
    Range,
    /// An index is out of bounds.
    Index,
    /// A divisor is zero.
    Division,
    /// Two transitions are enabled at one level.
    Overlap,
    /// A deadline is below 1, or its range is empty.
    Deadline,
    /// No value satisfies the condition of a `choose`.
    Choice,
    /// `none` is used as a value, or a key or an item that is not there is read or removed.
    Missing,
    /// A list or a map is overfilled.
    Capacity,
    /// A message is sent to a full channel that loses nothing.
    Overflow,
    /// A part leaves a message from another part, or from a channel, unspecified.
    Reception,
    /// The wires deliver more than 1,000 messages in one step, or a statechart does not come to rest.
    Cascade,
    /// Nothing more can happen, though some machine is not in a final state.
    Deadlock,
    /// No run reaches the condition of a `reachable`.
    Reachable,
    /// The goal of a `response` does not follow its premise, or not in time.
    Response,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Fault {
    pub component: ComponentId,
    pub kind: FaultKind,
    /// The invariant, statement or expression at fault; for an overlap, the later transition.
    pub span: Span,
    /// What happened, with the values involved.
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Halt {
    /// No transition is enabled. The trigger is `None` for a message that the component does not
    /// declare, or whose arguments are outside their types.
    Unspecified {
        component: ComponentId,
        state: StateId,
        trigger: Option<Trigger>,
    },
    Fault(Box<Fault>),
    /// The step is past a limit of the interpreter, which says nothing about the model.
    Limit(&'static str),
}

impl From<Hazard> for FaultKind {
    fn from(hazard: Hazard) -> Self {
        match hazard {
            Hazard::Item => Self::Index,
            Hazard::Key | Hazard::Absent | Hazard::None => Self::Missing,
            Hazard::Capacity | Hazard::Pending => Self::Capacity,
            Hazard::Overflow => Self::Overflow,
            Hazard::Overlap => Self::Overlap,
            Hazard::Restless => Self::Cascade,
            Hazard::Script => Self::Assertion,
            Hazard::Negative | Hazard::Range => Self::Range,
        }
    }
}
