//! The ways in which a step can fail to complete.

use crate::model::{ComponentId, StateId, Trigger};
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
    /// A value is stored or emitted outside its range.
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
