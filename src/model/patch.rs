//! A variant of a model, as its difference from the model.

use super::{ComponentId, Expr, StateId, Stmt, Transition, TransitionId, Trigger};

/// What one machine does otherwise. The interpreter lays it over the model, which it never copies.
#[derive(Clone, Debug, Default)]
pub(crate) struct Patch {
    pub component: ComponentId,
    pub transitions: Vec<(TransitionId, Transition)>,
    /// Where one of these is enabled, the others of its level are not tried.
    pub winners: Vec<TransitionId>,
    pub deadlines: Vec<(StateId, Expr)>,
    /// Probe statements that run beside those of the state.
    pub probes: Vec<((StateId, Trigger), Vec<Stmt>)>,
}

impl Patch {
    pub fn transition(&self, id: TransitionId) -> Option<&Transition> {
        self.transitions.iter().rfind(|entry| entry.0 == id).map(|entry| &entry.1)
    }

    pub fn deadline(&self, state: StateId) -> Option<&Expr> {
        self.deadlines.iter().rfind(|entry| entry.0 == state).map(|entry| &entry.1)
    }
}
