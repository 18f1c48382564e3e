//! `check` and `convert` for programs and nets.

mod net;
mod trace;

use std::fmt::Display;

use distinguo_solvers::{Budget, Script, StopReason, Term};
use serde_json::json;

pub(super) use net::check_net;

use super::{Context, Outcome};
use crate::error::{Error, Result};
use crate::model::program::{Program, System};
use crate::report::{Exhibit, Table, counted, painted};
use crate::step::listed;
use crate::verify::Verdict;

/// A longer table keeps this many rows at its start, and as many at its end.
const ROWS_AT_EACH_END: usize = 100;

pub(super) fn check(program: &Program, context: &Context) -> Result<Outcome> {
    let (system, budget) = (program.system()?, context.options.budget());
    let progress = context.progress(format!("checking {}", program.name));
    let found = program.check(&context.options)?;
    drop(progress);
    let mut outcome = match &found.counterexample {
        Some(run) => {
            let mut outcome = trace::Trace { program, system, run }.outcome();
            if context.json {
                outcome.set("calls", found.calls.into());
            }
            outcome
        }
        None => {
            let reason = excuse(&budget, "the searches reached their limits on size");
            let mut outcome = match found.verdict {
                Verdict::Holds => answer(Verdict::Holds, promise(program, system)),
                _ => answer(Verdict::Unknown, reason),
            };
            outcome.text.extend(found.doubts.iter().map(|doubt| format!("  open    {doubt}\n")));
            outcome.text.extend(found.proofs.iter().map(|proof| format!("  proved  {proof}\n")));
            outcome.set("proofs", found.proofs.into());
            if found.verdict == Verdict::Holds {
                certify(&mut outcome, found.obligations.map(script), context);
            } else {
                outcome.set("reason", reason.into());
                outcome.set("open", found.doubts.into());
            }
            outcome
        }
    };
    outcome.exhibits.extend(program.graphs().into_iter().map(Exhibit::Graph));
    Ok(outcome)
}

fn promise(program: &Program, system: &System) -> String {
    let obeyed = match &*program.protocols {
        [] => "has no protocol to obey".into(),
        all => format!("obeys {}", listed(all.iter().map(|protocol| &protocol.name))),
    };
    let endings = match (system.compiled, system.may_fail()) {
        (true, _) => ", and no exception leaves main",
        (false, true) => ", and reaches no error term",
        (false, false) => "",
    };
    format!("{} {obeyed}{endings}", program.name)
}

/// The program as `prs` text: its rewrite system, or that system's Combined Abstraction.
pub(super) fn convert(program: &Program, abstraction: bool) -> Result<String> {
    crate::programs::to_prs(program, abstraction)
}

fn answer(verdict: Verdict, headline: impl Display) -> Outcome {
    let text = format!("{}: {headline}\n", painted(verdict, verdict));
    Outcome::new(verdict, text, json!({ "verdict": verdict }))
}

/// Why there is no verdict: the budget if that is spent, or else `otherwise`.
fn excuse<'t>(budget: &Budget, otherwise: &'t str) -> &'t str {
    match budget.stop_reason() {
        None => otherwise,
        Some(StopReason::Time) => "the time ran out",
        Some(StopReason::Memory) => "the memory ran out",
        Some(_) => "interrupted",
    }
}

/// Adds row `index` of `count`, unless it lies in the middle of a long table.
fn shortened(table: &mut Table, index: usize, count: usize, row: impl FnOnce() -> Vec<String>) {
    let hidden = count.saturating_sub(2 * ROWS_AT_EACH_END);
    if hidden < 2 || !(ROWS_AT_EACH_END..ROWS_AT_EACH_END + hidden).contains(&index) {
        table.row(row());
    } else if index == ROWS_AT_EACH_END {
        table.row([format!("... {}", counted(hidden, "more line"))]);
    }
}

/// Hands on the certificate of `holds`, if `--certificate` asks for one.
pub(super) fn certify(outcome: &mut Outcome, certificate: Option<String>, context: &Context) {
    if context.certificate.is_some() && certificate.is_none() {
        let message = "the verdict is `holds`, but the proof lists too many states for a certificate; try --engine symbolic";
        outcome.errors.push(Error::Limit(message.into()));
    }
    outcome.certificate = certificate;
}

fn script(obligations: Vec<(String, Vec<Term>)>) -> String {
    let mut script = Script::new();
    obligations.iter().for_each(|(claim, formulas)| script.obligation(claim, formulas));
    script.to_string()
}
