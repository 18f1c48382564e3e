//! Making a witness as short as can be shown.

use std::time::Duration;

use super::concrete::{Program, shrink};
use super::symbolic::with_small_values;
use super::{Outcome, Search, Side, System, TargetId, Witness, solve};
use crate::with_deep_stack;

const MOST_ATTEMPTS: usize = 40;

/// Takes out needless moves and makes the values small, by trial alone. Each result reaches the
/// same target as before.
pub fn tidy(system: &System, witnesses: &mut [(TargetId, Witness)]) {
    let compiled = (!witnesses.is_empty()).then(|| Program::compile(&system.reduced()));
    let Some(program) = compiled.flatten() else { return };
    for (target, witness) in witnesses {
        *witness = shrink(&program, *target, witness);
    }
}

/// A witness for any of the targets, marked `shortest` if none has fewer moves that count.
///
/// It asks the portfolio for a run with one move less until there is none. The longer the
/// witness, the less likely is an answer, and the less effort the question gets. It gets no more
/// than the search's rounds and grace.
pub fn shorten(
    system: &System,
    targets: &[TargetId],
    witness: &Witness,
    search: &Search,
) -> Witness {
    let system = system.aimed_at(targets).reduced();
    let program = Program::compile(&system);
    let tidied = |witness: &Witness| {
        program.as_ref().map_or(witness.clone(), |p| shrink(p, TargetId(0), witness))
    };
    let mut best = tidied(witness);
    best.shortest &= targets.len() == 1;
    for _ in 0..MOST_ATTEMPTS {
        let Some(limit) = best.cost(&system).checked_sub(1).filter(|_| !best.shortest) else {
            best.shortest = true;
            break;
        };
        let (rounds, grace) = match limit {
            0..32 => (13, 3_000),
            32..128 => (9, 300),
            _ => (3, 30),
        };
        let attempt = Search {
            rounds: search.rounds.min(rounds),
            grace: search.grace.min(Duration::from_millis(grace)),
            horizon: if system.counts_every_step() { limit } else { usize::MAX },
            optional: Vec::new(),
            certificate: false,
            ..search.clone()
        };
        // The bounded system has just the runs that cost less, so a proof there shows `best` shortest.
        tracing::info!("looking for a witness of at most {limit} steps");
        match solve(&system.bounded(limit), &attempt).outcomes.remove(0) {
            Outcome::Reached(shorter) => best = tidied(&shorter),
            Outcome::Unreachable(_) => best.shortest = true,
            Outcome::Unknown => break,
        }
    }
    // A thread of its own gives Z3 a fresh context, and so the same answers on every run.
    let lowered = (search.side != Side::Explicit)
        .then(|| with_deep_stack(|| with_small_values(&system, &best, &search.budget)));
    lowered.flatten().map_or(best, |lowered| tidied(&lowered))
}
