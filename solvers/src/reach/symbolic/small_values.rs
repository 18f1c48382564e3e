//! Small input values for a run whose actions are given.
//!
//! Trial lowers one value at a time. Z3 can also lower those that depend on each other, such as a
//! timeout's length and the wait for it.

use super::unrolling::copy;
use crate::reach::{Move, System, Witness};
use crate::{Answer, Budget, Number, Substitution, Term};

const MOST_MOVES: usize = 40;
/// No value up to this size is worth a query.
const SMALL: i64 = 20;
const EFFORT: u32 = 300_000;

/// The same actions with smaller values, for a system with one target; `None` if none were found.
pub(crate) fn with_small_values(
    system: &System,
    witness: &Witness,
    budget: &Budget,
) -> Option<Witness> {
    let (moves, is_large) = (witness.moves(), |value: &Number| value.abs() > SMALL.into());
    if moves.len() > MOST_MOVES || !moves.iter().flat_map(|step| &step.inputs).any(is_large) {
        return None;
    }
    let (mut smt, mut state, mut inputs) = (system.solver(budget), system.state(), Vec::new());
    smt.limit_effort(EFFORT);
    for (frame, step) in moves.iter().enumerate() {
        let action = system.action(step.action);
        let own = action.inputs.iter().map(|input| (input.term.clone(), copy(&input.term, frame)));
        inputs.extend(own.clone().map(|pair| pair.1));
        let mut here: Substitution =
            system.state().into_iter().zip(state.clone()).chain(own).collect();
        let goal = if frame + 1 < moves.len() { &action.proceeds } else { &action.hits.first()?.1 };
        smt.assert(&here.apply(&action.enabled().and(goal)));
        for (at, value) in &action.updates {
            state[*at] = here.apply(value);
            if !state[*at].args().is_empty() {
                let named = copy(&system.variables[*at].term, frame + 1);
                smt.assert(&named.equals(&state[*at]));
                state[*at] = named;
            }
        }
    }
    let mut values: Vec<Number> = moves.iter().flat_map(|step| step.inputs.clone()).collect();
    let mut lowered = false;
    for (at, input) in inputs.iter().enumerate() {
        let within =
            |size: &Number| input.le(&Term::constant(size)).and(&input.ge(&Term::constant(&-size)));
        for size in [2, SMALL, 1000].map(Number::from) {
            if is_large(&values[at])
                && size < values[at].abs()
                && let Answer::Sat(model) = smt.check_with(&within(&size))
            {
                let found = inputs.iter().map(|input| {
                    smt.value(&model, input).filter(|value| value.decimal().is_some())
                });
                if let Some(found) = found.collect() {
                    (values, lowered) = (found, true);
                }
            }
        }
        smt.assert(&within(&values[at].abs().max(SMALL.into())));
    }
    let mut values = values.into_iter();
    let step = |old: &Move| Move {
        action: old.action,
        inputs: values.by_ref().take(old.inputs.len()).collect(),
    };
    lowered.then(|| Witness::new(moves.iter().map(step).collect(), witness.shortest))
}
