//! Confirms that a suite is complete. Of the generators' code it uses only the machine's table.

mod convergence;
mod gap;
mod hints;
mod observations;
mod visits;

use std::collections::BTreeSet;

use distinguo_solvers::Budget;
pub(super) use gap::Gap;
pub(super) use hints::Hints;
use observations::Observations;

use super::Progress;
use crate::explore::mealy::{Mealy, State, Word};

/// `None` if each implementation with at most so many more states than the machine fails some test,
/// unless it gives the machine's outputs on every specified word.
pub(super) fn gap(
    mealy: &Mealy,
    tests: &[Word],
    hints: &Hints,
    extra_states: usize,
    budget: &Budget,
) -> Progress<Option<Gap>> {
    let Some(states) = hints.states(mealy) else { return Ok(Some(Gap::Hints)) };
    let mut seen = Observations::new(mealy);
    for ((earlier, input), target) in hints.state_cover.iter().zip(&states[1..]) {
        seen.link(Observations::base(states[*earlier]), *input, Observations::base(*target));
    }
    let mut reached = mealy.per_state(false);
    reached[State::default()] = true;
    for test in tests {
        let mut point = Observations::base(State::default());
        for input in test {
            let Some(step) = mealy.step(seen.state(point), *input) else { break };
            let known = seen.successor(point, *input);
            point = known.unwrap_or_else(|| seen.grow(point, *input, step.target));
            reached[step.target] |= seen.is_base(point);
        }
    }
    if let Some(state) = reached.find(|reached| !reached) {
        return Ok(Some(Gap::Unreached(state)));
    }
    if hints.separable_sets.is_empty() {
        return convergence::Prover::new(seen, extra_states).prove(budget);
    }
    let set = |places: &Vec<usize>| places.iter().map(|at| states[*at]).collect::<BTreeSet<_>>();
    let sets: Vec<Vec<State>> = hints.separable_sets.iter().map(set).map(Vec::from_iter).collect();
    visits::prove(&seen, &sets, states.len() + extra_states, budget)
}

/// Whether the first machine is the second with some equivalent states made one.
pub(super) fn is_quotient(quotient: &Mealy, mealy: &Mealy) -> bool {
    let mut images = mealy.per_state(None);
    images[State::default()] = Some(State::default());
    // States are numbered breadth first, so each has an image by the time that it is read.
    mealy.states().all(|state| {
        let Some(image) = images[state] else { return false };
        mealy.inputs().all(|input| match (mealy.step(state, input), quotient.step(image, input)) {
            (Some(own), Some(other)) => {
                own.output == other.output
                    && *images[own.target].get_or_insert(other.target) == other.target
            }
            (own, other) => own == other,
        })
    })
}
