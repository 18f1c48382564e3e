//! What makes a verdict `violated`.

use distinguo_solvers::Budget;

use crate::query::{Event, Query, Question};

/// The query whose one target is any fault or difference.
pub(crate) fn violations(question: &Question, budget: &Budget) -> Option<Query<()>> {
    let watch = |event| matches!(event, Event::Fault { .. } | Event::Difference).then_some(());
    Query::new(question, [], budget, watch)
}
