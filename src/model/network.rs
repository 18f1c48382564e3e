//! What a model's wiring says about its components.

use std::sync::Arc;

use super::channel::Channel;
use super::wiring::{Onward, Placement, Role, Sink, Wire};
use super::{ComponentId, Expr, ExprKind, Machine, Model, QueueId};
use crate::ids::{Id, IdVec};

impl Sink {
    pub fn signature(self, components: &IdVec<ComponentId, Machine>) -> &super::Signature {
        match self {
            Self::Input(of, input) => &components[of].inputs[input],
            Self::Output(of, output) => &components[of].outputs[output],
        }
    }
}

impl Machine {
    pub fn channel(&self) -> Option<&Channel> {
        if let Role::Channel(channel) = &self.placement.role { Some(channel) } else { None }
    }

    /// One of its own expressions, as another component reads it. It is the component `of`.
    pub fn watch(&mut self, of: ComponentId, mut expr: Expr) -> Expr {
        expr.rewrite(&mut |it| match &mut it.kind {
            ExprKind::State(own @ None) => *own = Some(of),
            ExprKind::Var(variable, indices) => {
                self.placement.watched.push(*variable);
                it.kind = ExprKind::Peer(of, *variable, std::mem::take(indices));
            }
            _ => {}
        });
        expr
    }

    pub fn is_system(&self) -> bool {
        matches!(self.placement.role, Role::System(_))
    }

    /// Its name without indices, which all copies of a part share.
    pub fn family(&self) -> String {
        let pieces = self.name.split(['[', ']']).step_by(2);
        if self.is_written() && self.placement.definition.is_none() {
            self.name.clone()
        } else {
            pieces.collect()
        }
    }

    /// Whether somebody wrote it as a machine.
    pub fn is_written(&self) -> bool {
        matches!(self.placement.role, Role::Machine)
    }

    pub fn is_last(&self) -> bool {
        matches!(self.placement.onward, Onward::Outside)
    }

    /// The wires that a message takes from one of its inputs or outputs.
    pub fn wires_of(&self, port: Sink) -> &[Wire] {
        match (port, &self.placement.role, &self.placement.onward) {
            (Sink::Input(_, input), Role::System(all), _) => &all[input],
            (Sink::Output(_, output), _, Onward::Wires(all)) => &all[output],
            _ => &[],
        }
    }

    /// The wires that start at it.
    pub fn wires(&self) -> impl Iterator<Item = &Wire> {
        let inward: &[_] = if let Role::System(all) = &self.placement.role { all } else { &[] };
        let onward: &[_] = if let Onward::Wires(all) = &self.placement.onward { all } else { &[] };
        inward.iter().chain(onward).flatten()
    }

    pub fn wires_mut(&mut self) -> impl Iterator<Item = &mut Wire> {
        let Placement { role, onward, .. } = &mut self.placement;
        let inward: &mut [_] =
            if let Role::System(all) = role { Arc::<IdVec<_, _>>::make_mut(all) } else { &mut [] };
        let onward: &mut [_] = if let Onward::Wires(all) = onward {
            Arc::<IdVec<_, _>>::make_mut(all)
        } else {
            &mut []
        };
        inward.iter_mut().chain(onward).flatten()
    }
}

impl Model {
    /// Whether it has a `system { }`.
    pub(crate) fn is_network(&self) -> bool {
        self.components.iter().any(Machine::is_system)
    }

    /// The components that somebody wrote as machines.
    pub(crate) fn machines(&self) -> impl Iterator<Item = (ComponentId, &Machine)> {
        self.components.entries().filter(|it| it.1.is_written())
    }

    /// The first component that is a copy of the same machine, with the same timers and actions.
    pub(crate) fn original(&self, of: ComponentId) -> ComponentId {
        let form = |it: &Machine| (it.states[it.initial].span, it.timers.len(), it.actions.len());
        let own = &self.components[of];
        let is_alike = |it: &Machine| it.is_written() && form(it) == form(own);
        own.placement.definition.as_ref().and_then(|_| self.components.find(is_alike)).unwrap_or(of)
    }

    /// The machines that have timeouts.
    pub(crate) fn racers(&self) -> Vec<ComponentId> {
        let has_timeouts = |machine: &Machine| {
            !machine.timers.is_empty() || machine.states.iter().any(|it| it.deadline.is_some())
        };
        self.machines().filter(|it| has_timeouts(it.1)).map(|it| it.0).collect()
    }

    /// Whether the first one's timeouts wait for those of the second at the same instant.
    pub(crate) fn yields(&self, of: ComponentId, to: ComponentId) -> bool {
        self.components[of].placement.yields_to.iter().any(|later| later.contains(&to.index()))
    }

    /// A machine whose timeouts may fire before or after those of another.
    pub(crate) fn race(&self) -> Option<ComponentId> {
        let racers = if self.is_network() { self.racers() } else { Vec::new() };
        racers.windows(2).find(|pair| !self.yields(pair[0], pair[1])).map(|pair| pair[1])
    }

    /// Adds a machine that takes the model's outputs, as the next in a chain does.
    pub(crate) fn append(&mut self, machine: Machine) -> ComponentId {
        let next = ComponentId::new(self.components.len());
        let queue = self.queues.push(next);
        for earlier in self.components.iter_mut() {
            if earlier.is_last() {
                earlier.placement.onward = Onward::Next { to: next, queue, blame: None };
            }
            earlier.placement.yields_to.push(next.index()..next.index() + 1);
        }
        self.components.push(machine)
    }

    /// The last queue that is emptied at the start, once the component's outputs are in theirs.
    pub(crate) fn completed_by(&self, component: ComponentId) -> Option<QueueId> {
        self.queues.ids().rfind(|queue| self.queues[*queue] == component)
    }
}
