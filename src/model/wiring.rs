//! How the components of a system are joined.
//!
//! A network is flat. Each `system { }` is a component that holds its messages, params and
//! properties, and has no transitions. Its parts and its channels follow it.

use std::ops::Range;
use std::sync::Arc;

use super::channel::Channel;
pub(crate) use super::ids::Sink;
use super::{ComponentId, Expr, InputId, OutputId, QueueId, VarId};
use crate::ids::IdVec;
use crate::source::Span;

/// How many messages the wires of a model may deliver in one step.
pub(crate) const MOST_MESSAGES: usize = 1_000;

/// A component's place in its model.
#[derive(Clone, Debug, Default)]
pub(crate) struct Placement {
    pub role: Role,
    /// The machine or the system that it is a copy of, if it is a part.
    pub definition: Option<String>,
    pub onward: Onward,
    /// The components whose timeouts fire before its own, since they come later in a chain.
    pub yields_to: Vec<Range<usize>>,
    /// The variables that its system reads.
    pub watched: Vec<VarId>,
}

#[derive(Clone, Debug, Default)]
pub(crate) enum Role {
    #[default]
    Machine,
    /// With the wires that start at each of its inputs.
    System(Arc<IdVec<InputId, Vec<Wire>>>),
    Channel(Arc<Channel>),
}

/// Where a component's outputs go.
#[derive(Clone, Debug, Default)]
pub(crate) enum Onward {
    /// They are the model's.
    #[default]
    Outside,
    /// Each is the input of the same name of the next component in a chain.
    Next {
        to: ComponentId,
        queue: QueueId,
        /// Set if the chain is a part of a network. A message that is unspecified is then a fault, if
        /// the one that caused it would have been.
        blame: Option<Span>,
    },
    Wires(Arc<IdVec<OutputId, Vec<Wire>>>),
}

/// An array of parts or channels.
#[derive(Clone, Debug)]
pub(crate) struct Array {
    /// The index of the first copy.
    pub first: i64,
    /// The components of each copy.
    pub copies: Vec<Range<usize>>,
}

/// Its expressions have the cells of the message as their locals.
#[derive(Clone, Debug)]
pub(crate) struct Wire {
    /// The system that has the wire.
    pub system: ComponentId,
    pub queue: QueueId,
    pub guard: Expr,
    /// The position of the end that gets the message.
    pub selector: Expr,
    pub ends: Vec<End>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) struct End {
    pub sink: Sink,
    /// One for each cell of the sink's message.
    pub args: Vec<Expr>,
}

impl Wire {
    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        self.ends
            .iter_mut()
            .flat_map(|end| &mut end.args)
            .chain([&mut self.guard, &mut self.selector])
    }
}
