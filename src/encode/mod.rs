//! From models to a transition system over terms.
//!
//! Each input is an action, and so is a wait that passes no timeout. The encoder runs a step on
//! symbolic values just as the interpreter runs it on numbers.

mod executor;
mod frame;
mod layout;
mod liveness;
mod params;
mod product;
mod store;
mod transitions;
mod values;

use distinguo_solvers::reach::{System, TargetId, Witness};
use distinguo_solvers::{Budget, Term};
use params::FreeParam;
use product::alphabet;

use crate::interpreter::{Configuration, FaultKind};
use crate::model::{ComponentId, Model, Probe, Signature, StateId, TransitionId, Trigger};
use crate::source::Span;
use crate::step::{Params, Stimulus};

/// One of two compared models. A model on its own is the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Side {
    First,
    Second,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Relation {
    Equivalent,
    /// The second may do anything once the first is unspecified.
    Conforms,
}

/// What can happen in a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Event {
    Fault {
        side: Side,
        component: ComponentId,
        kind: FaultKind,
        span: Span,
    },
    /// The trigger is `None` for a message that is not declared, or is outside its types.
    Unspecified {
        side: Side,
        component: ComponentId,
        state: StateId,
        trigger: Option<Trigger>,
    },
    /// The transition is chosen. The step may still halt in it, or later.
    Fired {
        side: Side,
        component: ComponentId,
        transition: TransitionId,
    },
    /// The probe at this position in [`Question::probes`] holds, or a statement of this number.
    Probe(usize),
    /// Neither model is at fault, and their answers break the relation.
    Difference,
}

/// What to encode. A run ends with a fault, an unspecified step or a difference.
#[derive(Clone, Copy)]
pub(crate) struct Question<'q> {
    pub first: &'q Model,
    pub second: Option<(&'q Model, Relation)>,
    /// A configuration for each model to start from. Without one it is initialised.
    pub from: &'q [Configuration],
    pub probes: &'q [(Side, ComponentId, Probe)],
}

impl<'q> Question<'q> {
    pub fn about(model: &'q Model) -> Self {
        Self { first: model, second: None, from: &[], probes: &[] }
    }

    pub fn comparing(first: &'q Model, second: &'q Model, relation: Relation) -> Self {
        Self { second: Some((second, relation)), ..Self::about(first) }
    }

    pub fn models(&self) -> impl Iterator<Item = &'q Model> + use<'q> {
        [self.first].into_iter().chain(self.second.map(|second| second.0))
    }

    /// `watch` says which target an event reaches, if any. It is not asked about events that are
    /// plainly impossible. `None` if the budget ran out.
    pub fn encode(
        &self,
        budget: &Budget,
        mut watch: impl FnMut(Event) -> Option<TargetId>,
    ) -> Option<Encoding> {
        let encoding = product::encode(self, &alphabet(self), &mut watch, budget);
        // A spent budget stays spent, so nothing was skipped if it is not spent now.
        (!budget.is_spent()).then_some(encoding)
    }

    /// The start alone, which says what params are allowed.
    pub fn encode_start(&self) -> Encoding {
        product::encode(self, &[], &mut |_| None, &Budget::unlimited())
    }
}

/// The variables that hold a machine's state and its state clock.
#[derive(Clone)]
pub(crate) struct Whereabouts {
    pub state: Term,
    pub clock: Term,
}

pub(crate) struct Encoding {
    pub system: System,
    /// The time left to each timeout of the first model, which is 0 or less if it is not due at all.
    pub timeouts: Vec<Term>,
    /// The same for the second model.
    pub other_timeouts: Vec<Term>,
    /// For each component of the first model.
    pub places: Vec<Whereabouts>,
    /// The inputs of the start, and the first variables.
    params: Vec<FreeParam>,
    fixed: Params,
    /// The input that each action stands for; `None` for the wait.
    stimuli: Vec<Option<Signature>>,
}

/// A witness in the model's own terms.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Run {
    /// All params, the fixed ones too.
    pub params: Params,
    /// No wait passes a timeout, so waits may follow each other.
    pub stimuli: Vec<Stimulus>,
    /// No run to the same target has fewer inputs.
    pub shortest: bool,
}

impl Encoding {
    pub fn decode(&self, witness: &Witness) -> Run {
        let (start, steps) = witness.moves().split_at(1);
        let stimuli = steps.iter().map(|step| match &self.stimuli[step.action - 1] {
            Some(signature) => Stimulus::Input(signature.message(&step.inputs)),
            None => Stimulus::Wait(step.inputs[0].clone()),
        });
        Run {
            params: self.params_of(&start[0].inputs),
            stimuli: stimuli.collect(),
            shortest: witness.shortest,
        }
    }

    /// All params, given the inputs of the start.
    pub fn params_of(&self, inputs: &[distinguo_solvers::Number]) -> Params {
        let chosen = self
            .params
            .iter()
            .zip(inputs)
            .map(|(param, value)| (param.name.clone(), param.ty.value(value)));
        self.fixed.clone().into_iter().chain(chosen).collect()
    }

    /// The variable that holds a param that is not fixed.
    pub fn param(&self, name: &str) -> Option<&Term> {
        self.params
            .iter()
            .position(|param| param.name == name)
            .map(|at| &self.system.variables[at].term)
    }
}
