//! Reachability as Horn clauses, for Spacer.

use rustc_hash::FxHashSet;

use crate::Term;
use crate::reach::{Action, System, TargetId};
use crate::smt::{sort_name, universal};

pub(crate) const PREDICATE: &str = "Reached";

/// An SMT-LIB script that is `sat` exactly if no target can be reached.
pub fn horn_clauses(system: &System) -> String {
    let (system, targets) = (system.reduced(), (0..system.targets).map(TargetId).collect());
    format!("(set-logic HORN)\n{}(check-sat)\n", clauses(&system, &system.in_range(), &targets))
}

/// `known` must hold in every reachable state.
pub(crate) fn clauses(system: &System, known: &Term, targets: &FxHashSet<TargetId>) -> String {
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
