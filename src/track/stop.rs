//! The ways in which a branch can end before its step does.

use super::solver::Undecided;
use crate::interpreter::Fault;

#[derive(Clone, Debug)]
pub(crate) enum Stop {
    /// No run takes this branch.
    Impossible,
    Unspecified,
    Fault(Box<Fault>),
    /// What could not be followed.
    Limit(&'static str),
}

pub(super) type Outcome<T> = Result<T, Stop>;

impl From<Undecided> for Stop {
    fn from(_: Undecided) -> Self {
        Self::Limit("Z3 could not tell what the model's hidden values allow")
    }
}
