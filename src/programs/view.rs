//! A system as one protocol sees it.
//!
//! Operations never block, so no protocol has a say in what the system does, and each can be
//! checked alone with the operations of the others left out.

use bitvec::prelude::{BitSlice, BitVec};

use super::rules::{ByAtom, Rules};
use crate::ids::Id;
use crate::model::program::{
    AtomId, Ending, Operation, OperationId, PhaseId, Protocol, ProtocolId, RuleId, Shape,
};

pub(super) struct View<'s> {
    pub rules: &'s Rules<'s>,
    pub protocol: &'s Protocol,
    /// `None` for the view that ignores every operation and looks for uncaught exceptions.
    pub id: Option<ProtocolId>,
    /// A row for each atom: the operations that it and its descendants may perform before they
    /// return, and whether they may fork. Empty if nothing forks.
    futures: BitVec,
}

impl<'s> View<'s> {
    pub fn new(rules: &'s Rules<'s>, protocol: &'s Protocol, id: Option<ProtocolId>) -> Self {
        let mut view = Self { rules, protocol, id, futures: BitVec::new() };
        if rules.forks {
            view.find_futures();
        }
        view
    }

    fn find_futures(&mut self) {
        let (system, width) = (self.rules.system, self.width());
        let (mut edges, mut pending) = (Vec::new(), Vec::new());
        for rule in system.rules.iter() {
            match rule.shape {
                Shape::Step { from, to, operation } => {
                    edges.push((to, from));
                    pending.extend(self.own(operation).map(|own| (from, own.index())));
                }
                Shape::Call { from, top, below } => {
                    let later = self.rules.continuations(below).chain([top]);
                    edges.extend(later.map(|to| (to, from)));
                }
                Shape::Fork { from, left, right } => {
                    edges.extend([(left, from), (right, from)]);
                    pending.push((from, width - 1));
                }
                Shape::Join { left, right, to } => edges.extend([(to, left), (to, right)]),
                Shape::Return { .. } => {}
            }
        }
        let earlier = ByAtom::new(system.atoms.len(), edges);
        self.futures = BitVec::repeat(false, system.atoms.len() * width);
        while let Some((atom, column)) = pending.pop() {
            if !self.futures.replace(atom.index() * width + column, true) {
                pending.extend(earlier.of(atom).iter().map(|&from| (from, column)));
            }
        }
    }

    /// What this view is about.
    pub fn subject(&self) -> &'s str {
        match self.id {
            Some(_) => &self.protocol.name,
            None if self.rules.system.compiled => "exceptions",
            None => "error terms",
        }
    }

    fn width(&self) -> usize {
        self.protocol.operations.len() + 1
    }

    /// One bit for each operation that the atom may lead to.
    pub fn future(&self, atom: AtomId) -> &BitSlice {
        &self.futures[atom.index() * self.width()..][..self.width() - 1]
    }

    /// Whether all that matters of the atom is which awaited atoms it can become, and saturation
    /// finds exactly those.
    pub fn is_silent(&self, atom: AtomId) -> bool {
        let forks = self.futures[(atom.index() + 1) * self.width() - 1];
        self.future(atom).not_any() && (self.rules.nested || !forks)
    }

    /// The phases that the future of an atom may lead to.
    pub fn phases(&self, atom: AtomId, from: PhaseId) -> Vec<PhaseId> {
        self.protocol.reachable(from, |operation| self.future(atom)[operation.index()])
    }

    fn own(&self, operation: Option<Operation>) -> Option<OperationId> {
        operation.filter(|operation| Some(operation.protocol) == self.id).map(|own| own.id)
    }

    /// The operation of this protocol that a rule performs.
    pub fn operation(&self, rule: RuleId) -> Option<OperationId> {
        self.own(self.rules.shape(rule).operation())
    }

    /// Whether the phase matters at this atom. Elsewhere, moves of other threads can wait.
    pub fn observes(&self, atom: AtomId) -> bool {
        self.rules.awaited[atom]
            || self.rules.of(atom).iter().any(|&rule| self.operation(rule).is_some())
    }

    /// The phase after a rule; `None` if its operation is forbidden.
    pub fn after(&self, phase: PhaseId, rule: RuleId) -> Option<PhaseId> {
        self.operation(rule).map_or(Some(phase), |operation| self.protocol.next(phase, operation))
    }

    /// Whether the system must not become this one atom in this phase.
    pub fn is_bad_ending(&self, atom: AtomId, phase: PhaseId) -> bool {
        match self.rules.system.endings.get(&atom) {
            None => false,
            Some(Ending::Final) => !self.protocol.states[phase].is_final,
            Some(_) => self.id.is_none(),
        }
    }
}
