//! Probe statements, by which a copy of a model reports goals and steps to avoid. The interpreter
//! and the encoder both run them, so the two cannot disagree on what a goal is.

use crate::ids::{Id, ids};
use crate::interpreter::Reaction;
use crate::model::{Expr, Stmt, StmtKind, Transition};

ids! { GoalId }

/// What it means for a step that a probe holds in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mark {
    /// The step does not keep the tolerance.
    TooClose,
    Goal(GoalId),
}

impl Mark {
    pub fn of(number: usize) -> Self {
        number.checked_sub(1).map_or(Self::TooClose, |goal| Self::Goal(GoalId::new(goal)))
    }

    pub fn all_in(reaction: &Reaction) -> impl Iterator<Item = Self> {
        reaction.probed.iter().copied().map(Self::of)
    }

    pub fn goal(self) -> Option<GoalId> {
        if let Self::Goal(goal) = self { Some(goal) } else { None }
    }

    /// The statement that reports this mark where the condition holds.
    pub fn statement(self, condition: Expr) -> Stmt {
        let (number, span) = (self.goal().map_or(0, |goal| goal.index() + 1), condition.span);
        Stmt::new(StmtKind::Probe(number, condition), span)
    }

    /// Marks the steps in which the transition fires while the condition holds.
    pub fn put_on(self, transition: &mut Transition, condition: Expr) {
        transition.body.statements.insert(0, self.statement(condition));
    }
}
