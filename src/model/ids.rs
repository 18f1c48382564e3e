//! The indices of what a model is made of.

use crate::ids::ids;

ids! {
    /// A machine's place in its system.
    ComponentId,
    StateId,
    InputId,
    OutputId, ActionId,
    VarId,
    ParamId,
    TimerId,
    TransitionId,
    LocalId,
    /// A queue of messages that wait for their receivers within a step.
    QueueId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Sink {
    /// An input of a part, for which the message queues, or of a channel, which takes it at once.
    Input(ComponentId, InputId),
    /// An output of a system.
    Output(ComponentId, OutputId),
}

impl Sink {
    pub fn component(self) -> ComponentId {
        let (Self::Input(of, _) | Self::Output(of, _)) = self;
        of
    }
}
