//! Reachability as Horn clauses, for Spacer.

use std::time::Duration;

use rustc_hash::FxHashSet;

use super::Proof;
use crate::reach::findings::Findings;
use crate::reach::{Action, Method, System, TargetId};
use crate::smt::{Horn, solve_horn, sort_name, universal};
use crate::{Budget, Term};

const PREDICATE: &str = "Reached";

/// An SMT-LIB script that is `sat` exactly if no target can be reached.
pub fn horn_clauses(system: &System) -> String {
    let (system, targets) = (system.reduced(), (0..system.targets).map(TargetId).collect());
    format!("(set-logic HORN)\n{}(check-sat)\n", clauses(&system, &system.in_range(), &targets))
}

/// `known` must hold in every reachable state.
fn clauses(system: &System, known: &Term, targets: &FxHashSet<TargetId>) -> String {
    let sorts: Vec<&str> =
        system.variables.iter().map(|variable| sort_name(variable.term.sort())).collect();
    let mut text = format!("(declare-fun {PREDICATE} ({}) Bool)\n", sorts.join(" "));
    let applied = |names: &[String]| match names {
        [] => PREDICATE.to_owned(),
        _ => format!("({PREDICATE} {})", names.join(" ")),
    };
    for (position, action) in system.all_actions().enumerate() {
        let (state, known) = if position == 0 {
            (Vec::new(), Term::bool(true))
        } else {
            (system.state(), known.clone())
        };
        let mut clause = |condition: Term, next: Option<Vec<Term>>| {
            let body = Term::all([known.clone(), action.enabled(), condition]);
            if body.is_false() {
                return;
            }
            let parts = [&[body], &state[..], next.as_deref().unwrap_or_default()].concat();
            let formula = universal(&parts, |names| {
                let (before, after) = names[1..].split_at(state.len());
                let premise = if position == 0 { "true".into() } else { applied(before) };
                let head = if next.is_some() { applied(after) } else { "false".into() };
                format!("(=> (and {premise} {}) {head})", names[0])
            });
            text.push_str(&format!("(assert {formula})\n"));
        };
        let (equalities, next) = successor(system, action);
        clause(action.proceeds.and(&equalities), Some(next));
        clause(action.hits_any(targets), None);
    }
    text
}

/// A variable for each value after the action, and the equalities that define them.
fn successor(system: &System, action: &Action) -> (Term, Vec<Term>) {
    let mut next = system.state();
    let equalities = Term::all(action.updates.iter().map(|(at, value)| {
        next[*at] =
            Term::var(&format!("{}'", next[*at].name().unwrap_or_default()), next[*at].sort());
        next[*at].equals(value)
    }));
    (equalities, next)
}

/// Tries the open targets together, and one by one if that fails, with ever more time.
pub(crate) fn spacer(system: &System, findings: &Findings, budget: &Budget) {
    let mut reachable = FxHashSet::default();
    let mut tried_together = FxHashSet::default();
    let mut time = Duration::from_secs(2);
    while !budget.is_spent() {
        let open = &findings.pressing_targets() - &reachable;
        let mut singles: Vec<TargetId> = open.iter().copied().collect();
        singles.sort_unstable();
        let together = (open.len() > 1 && open != tried_together).then(|| open.clone());
        let mut may_succeed = false;
        for targets in
            together.into_iter().chain(singles.into_iter().map(|one| [one].into_iter().collect()))
        {
            let targets: FxHashSet<TargetId> = &targets & &findings.open_targets();
            if targets.is_empty() || budget.is_spent() {
                continue;
            }
            let mut invariant = findings.invariant(system);
            let slice = budget.within(time);
            match solve_horn(
                &clauses(system, &invariant.formula(system), &targets),
                PREDICATE,
                &system.state(),
                &slice,
            ) {
                Horn::Solved(formula) => {
                    invariant.common = invariant.common.and(&[formula]);
                    may_succeed |= findings.prove(
                        system,
                        Method::Spacer,
                        &Proof { invariant: &invariant, depth: 0, targets },
                        budget,
                    );
                }
                Horn::Refuted if targets.len() == 1 => reachable.extend(targets),
                Horn::Refuted => tried_together = targets,
                Horn::Unknown => may_succeed |= slice.is_spent(),
            }
        }
        if !may_succeed && findings.pressing_targets().is_subset(&(&open | &reachable)) {
            return;
        }
        time = time.saturating_mul(4);
    }
}
