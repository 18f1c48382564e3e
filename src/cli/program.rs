//! `check` and `convert` for programs and nets.

mod net;

use std::fmt::Display;

use distinguo_solvers::{Budget, Term};
use serde_json::{Value, json};

pub(super) use net::check_net;

use super::{Context, Outcome};
use crate::error::{Error, Result};
use crate::model::program::Program;
use crate::report::{Table, counted, painted};
use crate::verify::Verdict;

/// A longer table keeps this many rows at its start, and as many at its end.
const ROWS_AT_EACH_END: usize = 100;

pub(super) fn check(_program: &Program, _context: &Context) -> Result<Outcome> {
    Err(Error::Internal("not built yet".into()))
}

/// The program as `prs` text: its rewrite system, or that system's Combined Abstraction.
pub(super) fn convert(_program: &Program, _abstraction: bool) -> Result<String> {
    Err(Error::Internal("not built yet".into()))
}

fn answer(verdict: Verdict, headline: impl Display) -> Outcome {
    let text = format!("{}: {headline}\n", painted(verdict, verdict));
    Outcome::new(verdict, text, json!({ "verdict": verdict }))
}

fn set(outcome: &mut Outcome, field: &str, value: Value) {
    if let Some(json) = &mut outcome.json {
        json[field] = value;
    }
}

/// Why there is no verdict: the budget if that is spent, or else `otherwise`.
fn excuse<'t>(budget: &Budget, otherwise: &'t str) -> &'t str {
    match (budget.is_cancelled(), budget.is_spent()) {
        (true, _) => "interrupted",
        (_, true) => "the time ran out",
        _ => otherwise,
    }
}

/// Adds row `index` of `count`, unless it lies in the middle of a long table.
fn shortened(table: &mut Table, index: usize, count: usize, row: impl FnOnce() -> Vec<String>) {
    let hidden = count.saturating_sub(2 * ROWS_AT_EACH_END);
    if hidden < 2 || !(ROWS_AT_EACH_END..ROWS_AT_EACH_END + hidden).contains(&index) {
        table.row(row());
    } else if index == ROWS_AT_EACH_END {
        table.row([format!("... {}, which --json lists", counted(hidden, "more step"))]);
    }
}

fn certify(
    _outcome: &mut Outcome,
    _context: &Context,
    _obligations: impl FnOnce() -> Vec<(String, Vec<Term>)>,
) -> Result<()> {
    Ok(())
}
