//! What is encoded, and what can be observed of it.

use crate::interpreter::{Configuration, FaultKind};
use crate::model::Expr;
use crate::model::Milestone;
use crate::model::{ComponentId, Machine, Model, Probe, StateId, TransitionId, Trigger};
use crate::source::Span;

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
    /// The probe at this position in [`Question::probes`] holds.
    Probe(usize),
    /// A probe statement of this number holds.
    Marked(usize),
    /// A nested chart passes a milestone.
    Noted(ComponentId, Milestone),
    /// Neither model is at fault, and their answers break the relation.
    Difference,
}

/// How much of a specification's choice is followed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Subsets {
    pub slots: usize,
    /// How many actions it may take after each step.
    pub actions: usize,
    /// How many combinations of choices are tried in a step.
    pub candidates: usize,
}

/// What to encode. A run ends with a fault, an unspecified step or a difference.
#[derive(Clone, Copy)]
pub(crate) struct Question<'q> {
    pub first: &'q Model,
    pub second: Option<(&'q Model, Relation)>,
    /// A configuration for each model to start from. Without one it is initialised.
    pub from: &'q [Configuration],
    pub probes: &'q [(Side, ComponentId, Probe)],
    /// Machines over the variables of both models, each with a condition as its one invariant.
    pub lemmas: &'q [Machine],
    /// Set to compare models with choices, which is only ever for conformance.
    pub subsets: Option<Subsets>,
    /// Conditions on the first model, each in the names of one component.
    pub conditions: &'q [(ComponentId, Expr)],
    /// Whether the encoding should say where the first model is deadlocked.
    pub deadlock: bool,
}

impl<'q> Question<'q> {
    pub fn about(model: &'q Model) -> Self {
        Self {
            first: model,
            second: None,
            from: &[],
            probes: &[],
            lemmas: &[],
            subsets: None,
            conditions: &[],
            deadlock: false,
        }
    }

    pub fn comparing(first: &'q Model, second: &'q Model, relation: Relation) -> Self {
        Self { second: Some((second, relation)), ..Self::about(first) }
    }

    pub fn models(&self) -> impl Iterator<Item = &'q Model> + use<'q> {
        [self.first].into_iter().chain(self.second.map(|second| second.0))
    }
}
