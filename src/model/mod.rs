//! Checked machines and systems.

pub(crate) mod bits;
pub(crate) mod channel;
mod channel_code;
mod chart;
mod choices;
mod code;
mod data;
mod field;
pub(crate) mod form;
pub(crate) mod hierarchy;
mod ids;
pub(crate) mod interface;
mod machine;
mod messages;
pub(crate) mod names;
mod network;
pub(crate) mod origin;
mod patch;
pub(crate) mod program;
mod progress;
mod settings;
mod signature;
pub(crate) mod text;
mod transition;
mod types;
pub(crate) mod wiring;

pub(crate) use bits::BitOp;
pub(crate) use code::{
    BinaryOp, Check, Choose, Expr, ExprKind, Hazard, Milestone, Rounds, Stmt, StmtKind,
};
pub(crate) use data::{DataType, Struct, Tree};
pub(crate) use field::{Field, Whole};
pub(crate) use ids::{
    ActionId, ComponentId, InputId, LocalId, OutputId, ParamId, QueueId, StateId, TimerId,
    TransitionId, VarId,
};
pub(crate) use machine::{
    Chart, Invariant, Machine, Param, Probe, Remark, State, Variable, Wording,
};
pub(crate) use patch::Patch;
pub(crate) use progress::{Demand, Progress};
pub use settings::Settings;
pub(crate) use signature::Signature;
pub(crate) use transition::{Block, Bound, Interval, Transition, Trigger};
pub(crate) use types::{Enum, Type};

use std::collections::BTreeSet;
use std::sync::Arc;

use distinguo_solvers::Number;
use interface::{Interface, Signal};

use crate::error::{Error, Result};
use crate::graph::Graph;
use crate::ids::IdVec;
use crate::step::Params;

/// A machine, or a system of machines, with its names and types checked.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Model {
    pub(crate) name: String,
    /// Never empty. The first takes the model's inputs.
    pub(crate) components: IdVec<ComponentId, Machine>,
    /// An earlier queue is emptied first. Each has the last component of its system.
    pub(crate) queues: IdVec<QueueId, ComponentId>,

    pub(crate) arrays: Vec<wiring::Array>,
    /// From the `interface` item of the same name.
    pub(crate) interface: Option<Arc<Interface>>,
    /// For a model in the language, its name in its file, and the settings that it was read with.
    pub(crate) reading: Option<(String, Settings)>,
    /// Where params size arrays or ranges, this model is one instance of a general one.
    pub(crate) general: Option<Arc<Model>>,
}

impl From<Machine> for Model {
    fn from(machine: Machine) -> Self {
        let name = machine.name.clone();
        Self {
            name,
            components: [machine].into_iter().collect(),
            queues: IdVec::default(),
            arrays: Vec::new(),
            interface: None,
            reading: None,
            general: None,
        }
    }
}

impl Model {
    /// The name of the machine or system.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The component that takes the model's inputs.
    pub(crate) fn first(&self) -> &Machine {
        &self.components[ComponentId::default()]
    }

    /// The component that gives the model's outputs.
    pub(crate) fn last(&self) -> &Machine {
        self.components.iter().find(|machine| machine.is_last()).unwrap_or(self.first())
    }

    pub(crate) fn is_timed(&self) -> bool {
        self.components.iter().any(Machine::is_timed)
    }

    /// The transitions of all its machines, in order.
    pub(crate) fn transitions(&self) -> impl Iterator<Item = (ComponentId, TransitionId)> {
        self.machines().flat_map(|(of, machine)| machine.transitions.ids().map(move |id| (of, id)))
    }

    /// The least deadline, timer's length or bound above 0, where one that is not constant counts as
    /// 1. `None` if the model is not timed.
    pub(crate) fn shortest_time(&self) -> Option<Number> {
        let times = self.components.iter().flat_map(|machine| {
            let starts = machine.statements().filter_map(|it| {
                if let StmtKind::Start(_, time) = &it.kind { Some(time) } else { None }
            });
            let bounds = machine.transitions.iter().flat_map(Transition::bounds);
            let deadlines = machine.states.iter().flat_map(|state| &state.deadline);
            starts.chain(bounds).chain(deadlines).map(|time| match &time.kind {
                ExprKind::Between(low, _) => machine.constant(low),
                _ => machine.constant(time),
            })
        });
        let times = times.map(|time| time.unwrap_or(Number::ONE));
        times.filter(|time| *time > Number::ZERO).min()
    }

    /// The params of all components. Those that share a name are one value.
    pub(crate) fn params(&self) -> impl Iterator<Item = &Param> {
        self.components.iter().flat_map(|machine| machine.params.iter())
    }

    /// The params that give sizes and have no value. Only a general model has any.
    pub(crate) fn open_sizes(&self) -> BTreeSet<&str> {
        self.components
            .iter()
            .flat_map(|machine| &machine.sizes.params)
            .map(String::as_str)
            .collect()
    }

    /// The model for all sizes.
    pub(crate) fn in_general(&self) -> &Self {
        self.general.as_deref().unwrap_or(self)
    }

    /// Whether these params would give the model another size.
    pub(crate) fn is_resized_by(&self, params: &Params) -> bool {
        let sizes = self.in_general().open_sizes();
        self.params().filter(|param| sizes.contains(&*param.name)).any(|param| {
            params.get(&param.name).is_some_and(|value| param.ty.number(value) != param.fixed)
        })
    }

    /// The signals of the model's `interface` item, or else those that its declarations imply.
    pub(crate) fn signals(&self) -> Interface {
        let declared = || self.first().inputs.iter().map(Signal::declared).collect();
        self.interface.as_deref().map_or_else(declared, Clone::clone)
    }

    pub(crate) fn input_automata(&self) -> Vec<Graph> {
        let graph = |(signal, input): (&Signal, &Signature)| {
            signal.automaton.graph(input.name.clone(), &signal.axes)
        };
        self.signals().iter().zip(self.first().inputs.iter()).map(graph).collect()
    }

    pub(crate) fn fix_params(&mut self, settings: &Settings) -> Result<()> {
        for param in self.components.iter_mut().flat_map(|machine| machine.params.iter_mut()) {
            if let Some(value) = settings.get(&param.name) {
                let (name, ty) = (&param.name, &param.ty);
                let outside =
                    || Error::Usage(format!("--set {name}={value}: the param's type is {ty}"));
                param.fixed = Some(ty.number(&value).ok_or_else(outside)?);
            }
        }
        Ok(())
    }

    /// This model with the named params fixed.
    pub(crate) fn with_params(&self, values: &Params) -> Self {
        let mut model = self.clone();
        for param in model.components.iter_mut().flat_map(|machine| machine.params.iter_mut()) {
            if let Some(value) = values.get(&param.name) {
                param.fixed = param.ty.number(value);
            }
        }
        model
    }

    pub(crate) fn progress(&self) -> impl Iterator<Item = (ComponentId, &Progress)> {
        let all = self.components.entries();
        all.flat_map(|(of, machine)| machine.progress.iter().map(move |it| (of, it)))
    }

    /// Whether a deadlock is a fault. Elsewhere it deserves a warning.
    pub(crate) fn forbids_deadlock(&self) -> bool {
        let says_so =
            |it: &Machine| it.is_system() || it.has_final_state() || !it.actions.is_empty();
        self.components.iter().any(says_so)
    }
}
