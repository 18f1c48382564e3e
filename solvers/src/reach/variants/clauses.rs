//! The strongest inductive invariant of the first side that is made of hints and of clauses with
//! two literals, by Houdini (Flanagan and Leino, 2001).

use super::literals::{Cube, Literals};
use crate::reach::System;
use crate::reach::concrete::{Saved, Walk, explore_from, to_fixed};
use crate::term::Valuation;
use crate::{Answer, Budget, Term};

/// The facts of the invariant, without the ranges, of a system that reads no twin. `None` if Z3
/// cannot tell.
pub(super) fn inductive(
    system: &System,
    literals: &Literals,
    runs: &[Saved],
    walk: &mut Walk,
    budget: &Budget,
) -> Option<Vec<Term>> {
    let (mut unseen, mut hints) = (literals.cubes(), system.hints.clone());
    let admit = |unseen: &mut Vec<Cube>, state: &[i64]| {
        let (truths, before) = (literals.at(state), unseen.len());
        unseen.retain(|cube| !truths.satisfy(*cube));
        unseen.len() < before
    };
    walk.restart().then(|| admit(&mut unseen, walk.runner.state()))?;
    runs.iter()
        .take_while(|_| !budget.is_spent())
        .for_each(|it| _ = admit(&mut unseen, it.state()));
    let (state, actions, mut smt) = (system.state(), &system.actions, system.solver(budget));
    let first = &state[..state.len() / 2];
    smt.assert(&Term::all(system.variables[..first.len()].iter().map(|it| it.admits(&it.term))));
    let (mut next, mut kept, mut refuted) = (0, 0, 0);
    loop {
        let facts: Vec<Term> =
            literals.any(&unseen).iter().map(Term::not).chain(hints.clone()).collect();
        smt.push();
        smt.assert(&Term::all(facts.clone()));
        let (model, mut after) = loop {
            if kept == actions.len() {
                tracing::debug!("{} facts are inductive, after {refuted} steps out", facts.len());
                return Some(facts);
            }
            let (action, mut after) = (&actions[next], actions[next].after(&system.variables));
            let changed =
                facts.iter().filter_map(|it| Some(after.apply(it)).filter(|new| new != it));
            match smt.check_with(&Term::all([
                action.enabled(),
                action.proceeds.clone(),
                Term::all(changed).not(),
            ])) {
                Answer::Sat(model) => break (model, after),
                Answer::Unsat => (next, kept) = ((next + 1) % actions.len(), kept + 1),
                Answer::Unknown => return None,
            }
        };
        let reached = first.iter().map(|it| smt.value(&model, &after.apply(it)));
        let reached: Vec<_> = reached.collect::<Option<_>>()?;
        smt.pop();
        let mut values: Valuation = first.iter().cloned().zip(reached.clone()).collect();
        let (truths, before) = (literals.under(&mut values), unseen.len() + hints.len());
        unseen.retain(|cube| !truths.satisfy(*cube));
        hints.retain(|hint| values.holds(hint));
        (unseen.len() + hints.len() < before).then_some(())?;
        // Every invariant of this shape admits that state, and so all that follow it.
        if let Some(state) =
            to_fixed(&walk.runner.program.state, &[&reached[..], &reached].concat())
        {
            explore_from(walk, &state, |state| admit(&mut unseen, state));
        }
        (kept, refuted) = (0, refuted + 1);
    }
}
