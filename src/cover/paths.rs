//! The predefined paths of a GraphWalker model, as tests.

use crate::error::Result;
use crate::explore::{Replay, every_argument};
use crate::interpreter::Interpreter;
use crate::model::origin::{ElementId, Origin};
use crate::model::{Model, Trigger};
use crate::step::{Params, Step, Stimulus};

/// Jumps between shared states, and the choice of a start, are not part of a path.
const MOST_STEPS_BETWEEN: usize = 2;

/// It is an error if no walk can follow a path.
pub(super) fn tests(model: &Model) -> Result<Vec<Vec<Step>>> {
    let Some(origin) = Origin::of(model).filter(|it| !it.paths.is_empty()) else {
        return Ok(Vec::new());
    };
    let interpreter = Interpreter::new(model, &Params::new())?;
    let test = |(path, span): &(Vec<ElementId>, _)| {
        let (mut replay, mut steps) = (Replay::new(&interpreter).0, Vec::new());
        for (at, edge) in path.iter().enumerate() {
            let stimuli = (0..=MOST_STEPS_BETWEEN)
                .find_map(|between| way(&origin, &replay, *edge, between))
                .ok_or_else(|| {
                    let message = format!(
                        "no walk can take `{}` as edge {} of this predefined path",
                        origin.elements[*edge].id,
                        at + 1
                    );
                    model.first().source.error(*span, message)
                })?;
            for stimulus in stimuli {
                steps.push(replay.step(stimulus)?);
            }
        }
        Ok(steps)
    };
    origin.paths.iter().map(test).collect()
}

/// Inputs that take the edge, after so many steps that a path leaves out. A start edge may be one.
fn way(origin: &Origin, replay: &Replay, edge: ElementId, between: usize) -> Option<Vec<Stimulus>> {
    let machine = replay.interpreter.model.first();
    let mut leaving = machine.states[replay.now[Default::default()].state].transitions.iter();
    leaving.find_map(|id| {
        let traversal = &origin.traversals[*id];
        let is_start = machine.transitions[*id].source == machine.initial && origin.start.is_none();
        let fits = if between == 0 {
            traversal.edge == Some(edge)
        } else {
            traversal.edge.is_none() || is_start
        };
        let Trigger::Input(input) = Some(machine.transitions[*id].trigger).filter(|_| fits)? else {
            return None;
        };
        every_argument(&machine.inputs[input], 1 << 20)?.iter().find_map(|cells| {
            let (stimulus, mut next) =
                (Stimulus::Input(machine.inputs[input].message(cells)), replay.clone());
            let reaction = next.take(&stimulus);
            (reaction.halt.is_none() && reaction.fired.iter().any(|it| it.1 == *id))
                .then_some(())?;
            Some(
                [
                    vec![stimulus],
                    if between == 0 { Vec::new() } else { way(origin, &next, edge, between - 1)? },
                ]
                .concat(),
            )
        })
    })
}
