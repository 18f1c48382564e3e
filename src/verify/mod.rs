//! The three questions about machines: `check`, `equiv` and `conforms`.

mod check;
mod compare;
mod counterexample;
mod narrowing;
mod options;
mod params;
mod plain;
#[cfg(test)]
mod tests;
mod warnings;

pub use check::{Check, Property, check};
pub use compare::{Comparison, conforms, equiv};
pub use counterexample::{Cause, Counterexample};
pub(crate) use counterexample::{Ending, replay};
use distinguo_solvers::Budget;
use distinguo_solvers::reach::{self, TargetId};
pub(crate) use narrowing::{Narrowing, narrowing};
pub use options::{Engine, Evidence, Options, Verdict};
pub(crate) use params::pick_params;
pub use warnings::{Warning, WarningKind};

use crate::encode::{Event, Question, Relation};
use crate::model::Model;

/// Horn clauses that are `sat` exactly if `check` holds of the model, or `equiv` of two that allow
/// the same params. `None` if the budget ran out.
pub(crate) fn horn_clauses(
    model: &Model,
    other: Option<&Model>,
    budget: &Budget,
) -> Option<String> {
    let second = other.map(|other| (other, Relation::Equivalent));
    let encoding = Question { second, ..Question::about(model) }.encode(budget, violation)?;
    Some(reach::horn_clauses(&encoding.system))
}

/// Watches for anything that makes a verdict `violated`.
fn violation(event: Event) -> Option<TargetId> {
    matches!(event, Event::Fault { .. } | Event::Difference).then_some(TargetId(0))
}
