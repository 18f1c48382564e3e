//! The components of a model that is being put together, and the names that lead to them.

use std::rc::Rc;

use indexmap::IndexMap;

use crate::ids::IdVec;
use crate::model::wiring::Array;
use crate::model::{ComponentId, Machine, QueueId};

/// The model that is being put together.
#[derive(Default)]
pub(super) struct Assembly {
    pub components: IdVec<ComponentId, Machine>,
    pub queues: IdVec<QueueId, ComponentId>,
    pub arrays: Vec<Array>,
}

/// A machine, a system or a channel, as others see it.
pub(super) struct Node<'f> {
    /// The component that takes its inputs, and the one that gives its outputs.
    pub entry: ComponentId,
    pub exit: ComponentId,
    pub members: Members<'f>,
}

/// A part or a channel, or an array of such.
#[derive(Clone)]
pub(super) struct Member<'f> {
    pub copies: Vec<Rc<Node<'f>>>,
    /// The first index, if it is an array.
    pub first: Option<i64>,
    pub is_channel: bool,
}

pub(super) type Members<'f> = IndexMap<&'f str, Member<'f>>;
