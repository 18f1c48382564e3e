//! Complete test suites: unfold or abstract a model, minimise it, derive a suite and confirm it.

mod abstraction;
mod checker;
mod classic;
mod confirm;
mod convergent;
mod counting;
mod derive;
mod domain;
mod draft;
mod estimate;
mod grid;
mod identifiers;
mod mealy;
mod minimise;
mod prune;
mod remaining;
mod separation;
mod state_cover;
mod suite;
#[cfg(test)]
mod tests;
mod unfold;

pub(crate) use abstraction::Abstraction;
pub(crate) use confirm::{Confirmation, confirm};
pub use derive::Method;
use distinguo_solvers::Budget;
pub use domain::StateBound;
pub(crate) use grid::Timing;
use mealy::Word;
pub use suite::{CompleteOptions, CompleteSuite, complete_suite};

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

type Progress<T> = Result<T, Halted>;

fn go_on(budget: &Budget) -> Progress<()> {
    if budget.is_spent() { Err(Halted::Spent) } else { Ok(()) }
}

/// `None` if the budget ran out.
fn unless_spent<T>(progress: Progress<T>) -> Result<Option<T>, Error> {
    match progress {
        Ok(result) => Ok(Some(result)),
        Err(Halted::Spent) => Ok(None),
        Err(Halted::TooLarge { .. }) => Err(Error::Limit("the suite is too large".into())),
        Err(Halted::Failed(error)) => Err(error),
    }
}

/// Inputs, plus one reset for each test.
fn size(tests: &[Word]) -> usize {
    tests.iter().map(|test| test.len() + 1).sum()
}
