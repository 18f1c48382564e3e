//! Properties that say what must be able to happen, or must happen in the end.

use super::{ActionId, BinaryOp, ComponentId, Expr, Machine, Model, StateId, Trigger};
use crate::ids::Id;
use crate::source::Span;

#[derive(Clone, Debug)]
pub(crate) struct Progress {
    pub name: String,
    pub demand: Demand,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) enum Demand {
    Reachable(Expr),
    /// `within` reads only params.
    Response {
        premise: Expr,
        goal: Expr,
        within: Option<Expr>,
    },
}

impl Demand {
    pub fn exprs(&self) -> Vec<&Expr> {
        match self {
            Self::Reachable(condition) => vec![condition],
            Self::Response { premise, goal, within } => {
                [premise, goal].into_iter().chain(within).collect()
            }
        }
    }

    pub fn exprs_mut(&mut self) -> Vec<&mut Expr> {
        match self {
            Self::Reachable(condition) => vec![condition],
            Self::Response { premise, goal, within } => {
                [premise, goal].into_iter().chain(within).collect()
            }
        }
    }
}

impl Machine {
    /// That a transition of the action which is not marked `may` is enabled, if it has any.
    pub fn forced(&self, action: ActionId) -> Option<Expr> {
        let own =
            self.transitions.iter().filter(|it| it.trigger == Trigger::Action(action) && !it.may);
        let is_in = |state: StateId| Expr::state(None).is(BinaryOp::Eq, state.index() as i64);
        Expr::joined(BinaryOp::Or, own.map(|it| is_in(it.source).and(it.enabled())).collect())
    }

    pub fn has_final_state(&self) -> bool {
        self.states.iter().any(|state| state.is_final)
    }
}

impl Model {
    pub(crate) fn progress(&self) -> impl Iterator<Item = (ComponentId, &Progress)> {
        let all = self.components.entries();
        all.flat_map(|(of, machine)| machine.progress.iter().map(move |it| (of, it)))
    }

    /// Whether a deadlock is a fault. Elsewhere it deserves a warning.
    pub(crate) fn forbids_deadlock(&self) -> bool {
        let says_so =
            |it: &Machine| it.is_system() || it.has_final_state() || !it.actions.is_empty();
        self.components.iter().any(says_so)
    }
}
