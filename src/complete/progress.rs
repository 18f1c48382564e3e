//! Work that a budget or a limit may cut short.

use distinguo_solvers::Budget;

use crate::error::Error;

/// Why a piece of work has no result.
#[derive(Debug)]
pub(crate) enum Halted {
    /// The budget ran out.
    Spent,
    /// The suite is past a limit. The estimate counts inputs, ticks and resets.
    TooLarge {
        estimate: f64,
    },
    Failed(Error),
}

impl From<Error> for Halted {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub(super) type Progress<T> = Result<T, Halted>;

pub(super) fn go_on(budget: &Budget) -> Progress<()> {
    if budget.is_spent() { Err(Halted::Spent) } else { Ok(()) }
}

/// `None` if the budget ran out.
pub(super) fn unless_spent<T>(progress: Progress<T>) -> Result<Option<T>, Error> {
    match progress {
        Ok(result) => Ok(Some(result)),
        Err(Halted::Spent) => Ok(None),
        Err(Halted::TooLarge { .. }) => Err(Error::Limit("the suite is too large".into())),
        Err(Halted::Failed(error)) => Err(error),
    }
}
