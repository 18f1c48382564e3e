//! The proof by state counting, for a specification with states that nothing separates.
//!
//! Suppose that a set's bases and a word's visits to that set are more than the implementation has
//! states, and that those in different states are apart. Two of them then share their state in both
//! machines, so a failing word that goes on from there is not a shortest one.

use distinguo_solvers::Budget;

use super::Gap;
use super::observations::{Observations, Point};
use crate::complete::{Progress, go_on};
use crate::explore::mealy::State;

/// The sets are sorted, and have no state twice.
pub(super) fn prove(
    seen: &Observations,
    sets: &[Vec<State>],
    most_states: usize,
    budget: &Budget,
) -> Progress<Option<Gap>> {
    for set in sets {
        for (at, one) in set.iter().enumerate() {
            go_on(budget)?;
            let apart = |other| seen.witness(Observations::base(*one), Observations::base(other));
            if let Some(other) = set[..at].iter().find(|other| apart(**other).is_none()) {
                return Ok(Some(Gap::States(*one, *other)));
            }
        }
    }
    for state in seen.mealy.states() {
        for (input, _) in seen.mealy.successors(state) {
            let first = seen.successor(Observations::base(state), input);
            let (mut pending, mut trail) = (vec![(first, 0)], Vec::new());
            while let Some((point, depth)) = pending.pop() {
                go_on(budget)?;
                let Some(point) = point else { return Ok(Some(Gap::Transition(state, input))) };
                trail.truncate(depth);
                trail.push(point);
                if !seen.is_base(point)
                    && !sets.iter().any(|set| repeats(seen, &trail, set, most_states))
                {
                    let inputs = seen.mealy.successors(seen.state(point));
                    pending
                        .extend(inputs.map(|(input, _)| (seen.successor(point, input), depth + 1)));
                }
            }
        }
    }
    Ok(None)
}

fn repeats(seen: &Observations, trail: &[Point], set: &[State], most_states: usize) -> bool {
    let visits = || trail.iter().filter(|point| set.binary_search(&seen.state(**point)).is_ok());
    let is_apart = |(at, visit): (usize, &Point)| {
        let bases = set.iter().map(|state| Observations::base(*state));
        let mut others = bases.chain(visits().take(at).copied());
        others.all(|other| {
            seen.state(other) == seen.state(*visit) || seen.witness(*visit, other).is_some()
        })
    };
    set.len() + visits().count() > most_states && visits().enumerate().all(is_apart)
}
