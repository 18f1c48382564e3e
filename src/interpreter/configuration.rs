//! What a model remembers between steps, and what happens in one.

use crate::model::wiring::Sink;
use crate::model::{Milestone, Model};
use distinguo_solvers::Number;

use super::halt::Halt;
use crate::ids::IdVec;
use crate::model::{ComponentId, OutputId, StateId, TimerId, TransitionId};

/// Everything that a model remembers between steps.
pub(crate) type Configuration = IdVec<ComponentId, MachineState>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct MachineState {
    pub state: StateId,
    /// The cells of all variables, at [`Machine::offsets`](crate::model::Machine::offsets).
    pub cells: Vec<Number>,
    pub clock: Number,
    /// The clock value at which `after` fires.
    pub deadline: Option<Number>,
    /// The time left on each running timer.
    pub timers: IdVec<TimerId, Option<Number>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Emission {
    pub output: OutputId,
    pub cells: Vec<Number>,
}

/// A message that one component gives to another. A system takes its outputs, and gives its inputs.
#[derive(Clone, Debug)]
pub(crate) struct Passage {
    pub from: ComponentId,
    pub to: Sink,
    pub cells: Vec<Number>,
    /// It met a full channel.
    pub is_dropped: bool,
}

/// What happened in a step. After a halt the configuration shows where it happened, and cannot be
/// run further.
#[derive(Clone, Debug, Default)]
pub(crate) struct Reaction {
    /// The model's outputs.
    pub outputs: Vec<Emission>,
    pub fired: Vec<(ComponentId, TransitionId)>,
    /// The numbers of the probe statements that held.
    pub probed: Vec<usize>,
    /// What nested charts did.
    pub noted: Vec<(ComponentId, Milestone)>,
    pub choices: super::Choices,
    /// In a network, each message that was handed on.
    pub passed: Vec<Passage>,
    /// In a model with a `reachable` or a `response`, the configuration after each timeout.
    pub interim: Vec<Configuration>,
    pub halt: Option<Halt>,
}

impl Reaction {
    /// The transitions that fired, as [they were written](crate::model::Machine::written).
    pub fn taken(&self, model: &Model) -> Vec<(ComponentId, TransitionId)> {
        let flat =
            self.fired.iter().copied().filter(|it| model.components[it.0].nested().is_none());
        let nested = self.noted.iter().filter_map(|(of, milestone)| match milestone {
            Milestone::Takes(id) => Some((*of, *id)),
            _ => None,
        });
        flat.chain(nested).collect()
    }

    pub(super) fn following(script: super::Script) -> Self {
        Self { choices: super::Choices { left: script, ..Default::default() }, ..Self::default() }
    }
}
