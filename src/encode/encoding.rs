//! A transition system, with what its actions and variables stand for.

use distinguo_solvers::reach::{Move, System};
use distinguo_solvers::{Number, Term};

use super::params::FreeParam;
use crate::ids::IdVec;
use crate::model::{ComponentId, InputId, Signature};
use crate::step::{Params, Stimulus};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ActionKind {
    Start,
    /// An input of the first model. The action's inputs are its cells.
    Input(InputId),
    /// An input that only the second model declares in this way.
    OtherInput,
    /// The action's one input is the delay, which passes no timeout.
    Wait,
    /// Bookkeeping, in which the models do nothing.
    Ghost,
}

#[derive(Clone)]
pub(crate) struct Encoding {
    pub system: System,
    /// In the order of a [`Move`]'s numbers: the start, and then the actions.
    pub kinds: Vec<ActionKind>,
    /// In the same order, the message that each sends, if it sends one.
    pub(super) signatures: Vec<Option<Signature>>,
    /// For each model, the time left to each timeout, which is 0 or less if it is not due at all.
    pub timeouts: Vec<Vec<Term>>,
    /// The variable that holds the state of each component of the first model.
    pub states: IdVec<ComponentId, Term>,
    /// The same for the state clocks.
    pub clocks: IdVec<ComponentId, Term>,
    /// The inputs of the start, and the first variables.
    pub(super) params: Vec<FreeParam>,
    pub(super) fixed: Params,
}

/// A witness in the model's own terms.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Run {
    /// All params, the fixed ones too.
    pub params: Params,
    /// No wait passes a timeout, so waits may follow each other.
    pub stimuli: Vec<Stimulus>,
    /// No run to the same target has fewer inputs.
    pub shortest: bool,
}

impl Encoding {
    /// The moves begin with the start.
    pub fn decode(&self, moves: &[Move]) -> Run {
        let stimulus = |Move { action, inputs }: &Move| match self.kinds[*action] {
            ActionKind::Wait => Some(Stimulus::Wait(inputs[0].clone())),
            _ => Some(Stimulus::Input(self.signatures.get(*action)?.as_ref()?.message(inputs))),
        };
        let stimuli = moves.iter().filter_map(stimulus).collect();
        Run { params: self.params_of(&moves[0].inputs), stimuli, shortest: false }
    }

    /// All params, given the inputs of the start.
    pub fn params_of(&self, inputs: &[Number]) -> Params {
        let chosen = |(param, value): (&FreeParam, _)| (param.name.clone(), param.ty.value(value));
        self.fixed.clone().into_iter().chain(self.params.iter().zip(inputs).map(chosen)).collect()
    }

    /// Where a param that is not fixed is among the variables, and among the inputs of the start.
    pub fn param(&self, name: &str) -> Option<usize> {
        self.params.iter().position(|param| param.name == name)
    }
}
