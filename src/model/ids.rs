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
