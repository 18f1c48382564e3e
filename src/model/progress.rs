//! Properties that say what must be able to happen, or must happen in the end.

use super::Expr;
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
