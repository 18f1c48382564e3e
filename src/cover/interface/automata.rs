//! The input automata of a model: what they allow a test to send, and what they watch for.

use distinguo_solvers::Number;
use rustc_hash::FxHashMap;

use super::goals::Goals;
use super::words::narrowed;
use crate::ids::IdVec;
use crate::model::interface::{Axis, Cue, Interface, Sight, Signal};
use crate::model::{
    Bound, ComponentId, Expr, InputId, Interval, Model, OutputId, Transition, Trigger,
};

/// The sights that a signal depends on, by their position in [`Automata::sights`].
pub(super) struct Links {
    pub since: Vec<usize>,
    /// By class.
    pub needs: Vec<Vec<usize>>,
}

pub(super) struct Automata {
    /// With their time windows narrowed by the tolerance.
    pub signals: Interface,
    pub goals: Goals,
    pub sights: Vec<Sight>,
    pub links: IdVec<InputId, Links>,
    /// How many abnormal inputs a test may have.
    pub most_abnormal: usize,
    pub tolerance: Number,
    pub sights_of_input: FxHashMap<InputId, Vec<usize>>,
    pub sights_of_output: FxHashMap<OutputId, Vec<usize>>,
}

impl Automata {
    pub fn new(model: &Model, most_abnormal: usize, tolerance: &Number) -> Self {
        let signals: Interface =
            model.signals().iter().map(|signal| narrowed(signal.clone(), tolerance)).collect();
        let mut sights = indexmap::IndexSet::new();
        let mut number =
            |cues: &[Cue]| cues.iter().map(|cue| sights.insert_full(cue.sight.clone()).0).collect();
        let links = signals.iter().map(|signal| Links {
            since: number(&signal.since),
            needs: signal.classes.iter().map(|class| number(&class.needs)).collect(),
        });
        let links = links.collect();
        let (mut sights_of_input, mut sights_of_output) =
            (FxHashMap::default(), FxHashMap::default());
        for (position, sight) in sights.iter().enumerate() {
            let listed: &mut Vec<usize> = match sight {
                Sight::Input(input, _) => sights_of_input.entry(*input).or_default(),
                Sight::Output(output, _) => sights_of_output.entry(*output).or_default(),
            };
            listed.push(position);
        }
        let (goals, sights, tolerance) =
            (Goals::new(model, &signals), Vec::from_iter(sights), tolerance.clone());
        Self {
            signals,
            goals,
            sights,
            links,
            most_abnormal,
            tolerance,
            sights_of_input,
            sights_of_output,
        }
    }
}

/// If a signal has a time window, each state of the first machine gets a dead transition that keeps
/// its clock running.
pub(super) fn with_running_clock(model: &Model) -> Model {
    let is_timed = |signal: &Signal| {
        let whenever = signal.axes.last().map(Axis::declared);
        signal.classes.iter().any(|class| class.domains.last() != whenever.as_ref())
    };
    let (is_timed, mut model) = (model.signals().iter().any(is_timed), model.clone());
    let machine = &mut model.components[ComponentId::default()];
    for state in machine.states.ids().filter(|_| is_timed) {
        let span = machine.states[state].span;
        let low = Bound { value: Expr::number(Number::ZERO, span), included: true };
        machine.add_transition(Transition {
            at: Some(Box::new(Interval { low, high: None })),
            guard: Some(Box::new(Expr::bool(false, span))),
            ..Transition::new(state, Trigger::Otherwise, span)
        });
    }
    model
}
