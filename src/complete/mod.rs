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
mod minimise;
mod progress;
mod prune;
mod remaining;
mod request;
mod separation;
mod state_cover;
mod suite;
#[cfg(test)]
mod tests;
mod unfold;

pub(crate) use abstraction::Abstraction;
pub use confirm::{Confirmation, confirm};
pub use domain::{FaultDomain, StateBound};
pub use grid::Timing;
use progress::{Halted, Progress, go_on, unless_spent};
pub use request::Method;
pub use suite::{CompleteOptions, CompleteSuite, complete_suite};

use crate::explore::mealy::size;
