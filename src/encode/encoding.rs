//! A transition system, with what its actions and variables stand for.

use distinguo_solvers::reach::{Move, System};
use distinguo_solvers::{Number, Term};
use rustc_hash::FxHashMap;

use super::layout::{Label, Layout};
use super::params::FreeParam;
use super::question::Question;
use super::texts::Texts;
use crate::ids::IdVec;
use crate::interpreter::Script;
use crate::model::ActionId;
use crate::model::{ComponentId, InputId, Signature, Type};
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
    /// A step of a model's own. The action's inputs are its cells.
    Own(ComponentId, ActionId),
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
    /// In the same order, the types of the choices, which are the last inputs of each.
    pub(super) choices: Vec<Vec<Type>>,
    /// For each model, the time left to each timeout, which is 0 or less if it is not due at all.
    pub timeouts: Vec<Vec<Term>>,
    /// The variable that holds the state of each component of the first model.
    pub states: IdVec<ComponentId, Term>,
    /// The same for the state clocks.
    pub clocks: IdVec<ComponentId, Term>,
    /// For each variable, its lengths if it is an array of any size.
    pub lengths: Vec<Vec<Term>>,
    /// The question's lemmas.
    pub lemmas: Vec<Term>,
    /// The question's conditions.
    pub conditions: Vec<Term>,
    /// For each timeout of a wait: that the wait has not halted by its end, and their values then.
    /// All are in terms of what was before the wait.
    pub interim: Vec<(Term, Vec<Term>)>,
    /// If the question asks for it, a formula that holds in each deadlock.
    pub deadlock: Term,
    /// The variables of each component of the first model: its state, its cells, and its times.
    pub blocks: IdVec<ComponentId, std::ops::Range<usize>>,
    /// The inputs of the start, and the first variables.
    pub(super) params: Vec<FreeParam>,
    pub(super) fixed: Params,
    pub(super) texts: Texts,
}

/// A witness in the model's own terms.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Run {
    /// All params, the fixed ones too.
    pub params: Params,
    /// No wait passes a timeout, so waits may follow each other.
    pub stimuli: Vec<Stimulus>,
    /// The choices of the last model: at the start, and then in each step. It may end early.
    pub scripts: Vec<Script>,
    /// The position among the stimuli from which they repeat for ever.
    pub cycle: Option<usize>,
    /// No run to the same target has fewer inputs.
    pub shortest: bool,
}

impl Encoding {
    /// The moves begin with the start.
    pub fn decode(&self, moves: &[Move]) -> Run {
        let stimuli = moves.iter().filter_map(|step| self.stimulus(step)).collect();
        let script = |Move { action, inputs }: &Move| {
            let types = self.choices.get(*action)?;
            Some(
                types
                    .iter()
                    .cloned()
                    .map(Some)
                    .zip(self.cells(&inputs[inputs.len() - types.len()..], types.iter()))
                    .collect(),
            )
        };
        let scripts = moves.iter().filter_map(script).collect();
        Run {
            params: self.params_of(&moves[0].inputs),
            stimuli,
            scripts,
            cycle: None,
            shortest: false,
        }
    }

    pub fn stimulus(&self, Move { action, inputs }: &Move) -> Option<Stimulus> {
        let message = || {
            let signature = self.signatures.get(*action)?.as_ref()?;
            Some(signature.message(&self.cells(inputs, signature.cells())))
        };
        match self.kinds[*action] {
            ActionKind::Wait => Some(Stimulus::Wait(inputs[0].clone())),
            ActionKind::Own(..) => message().map(Stimulus::Action),
            _ => message().map(Stimulus::Input),
        }
    }

    /// What the action at this position is, in a word.
    pub fn title(&self, action: usize) -> String {
        match (self.signatures.get(action).and_then(Option::as_ref), self.kinds[action]) {
            (Some(signature), _) => format!("`{}`", signature.name),
            (_, ActionKind::Wait) => "a wait".into(),
            _ => "a look for a deadlock".into(),
        }
    }

    /// The interpreter's cell for each value of a term of these types.
    pub fn cells<'t>(
        &self,
        values: &[Number],
        types: impl Iterator<Item = &'t Type>,
    ) -> Vec<Number> {
        values.iter().zip(types).map(|(value, ty)| self.texts.decode(value, ty)).collect()
    }

    /// All params, given the inputs of the start.
    pub fn params_of(&self, inputs: &[Number]) -> Params {
        let chosen = |(param, value): (&FreeParam, _)| (param.name.clone(), param.ty.value(value));
        self.fixed.clone().into_iter().chain(self.params.iter().zip(inputs).map(chosen)).collect()
    }

    /// What people call the variables of the question's models.
    pub fn labels(&self, question: &Question) -> FxHashMap<Term, Label> {
        let machines: Vec<_> =
            question.models().flat_map(|model| model.components.iter()).collect();
        let param =
            |it: &FreeParam| Label { name: it.name.clone(), ty: it.ty.clone(), only_in: None };
        let mut labels: Vec<Label> = self.params.iter().map(param).collect();
        for (at, machine) in machines.iter().enumerate() {
            let is_twin = machines[..at].iter().any(|other| other.name == machine.name);
            let owner = format!("{}{}.", machine.name, if is_twin { "'" } else { "" });
            let owner = if machines.len() == 1 { "" } else { &owner };
            labels.extend(Layout::labels(
                machine,
                owner,
                &self.system.variables[labels.len()].term,
            ));
        }
        self.system.variables.iter().map(|variable| variable.term.clone()).zip(labels).collect()
    }

    /// Where a param that is not fixed is among the variables, and among the inputs of the start.
    pub fn param(&self, name: &str) -> Option<usize> {
        self.params.iter().position(|param| param.name == name)
    }
}
