//! Machines: the one representation behind every file format.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use distinguo_solvers::Number;

use super::Progress;
use super::hierarchy::Hierarchy;
use super::origin::Origin;
use super::transition::{Block, Transition, Trigger};
use super::wiring::Placement;
use super::{
    ActionId, BinaryOp, Expr, ExprKind, Field, InputId, OutputId, ParamId, Signature, StateId,
    Stmt, TimerId, TransitionId, Type, VarId, Whole,
};
use crate::ids::IdVec;
use crate::source::{Source, Span};

#[derive(Clone, Debug, Default)]
pub(crate) struct Machine {
    pub name: String,
    pub source: Source,
    pub params: IdVec<ParamId, Param>,
    pub inputs: IdVec<InputId, Signature>,
    pub outputs: IdVec<OutputId, Signature>,
    /// The steps that it may take of its own accord.
    pub actions: IdVec<ActionId, Signature>,
    pub variables: IdVec<VarId, Variable>,
    pub timers: IdVec<TimerId, String>,
    /// Runs once, after the variables have their initial values. What it emits answers a reset.
    pub init: Block,
    pub states: IdVec<StateId, State>,
    pub initial: StateId,
    /// Filled through [`Machine::add_transition`], which also lists each in its state.
    pub transitions: IdVec<TransitionId, Transition>,
    pub invariants: Vec<Invariant>,
    pub progress: Vec<Progress>,
    pub placement: Placement,
    /// Overlaps that the file's format settles by order. The guards already exclude them, and
    /// `check` warns of those that can happen.
    pub settled_overlaps: Vec<Probe>,
    /// It is a Moore machine or a DFA: each output is that of the state just entered.
    pub is_moore: bool,
    /// It was drawn, so an input is meant to be handled in some states only.
    pub is_diagram: bool,
    /// Set if it was read from GraphWalker files.
    pub origin: Option<Origin>,
    /// What it means that an assertion fails. In an imported model nobody wrote one.
    pub failed_assertion: &'static str,
    pub sizes: Sizes,
    /// Set if its code does not show what was written: data, bit operators, procs, arrays of timers
    /// or `either`.
    pub wording: Option<Wording>,
    /// Set if it was made of a statechart.
    pub chart: Option<Arc<Chart>>,
    /// What its reader had to assume, or found to be in conflict.
    pub remarks: Vec<Remark>,
}

/// A statechart as it was written, and where the machine that runs it keeps the active states.
#[derive(Clone, Debug)]
pub(crate) struct Chart {
    /// It has a state for each node of the hierarchy and a transition for each arrow, and cannot run.
    pub written: Machine,
    pub hierarchy: Hierarchy,
    /// For each state with alternatives inside, the variable that holds the position of the active
    /// one, counted from 1, or else 0. It is empty if the chart is flat, so that the machine has its
    /// states and transitions.
    pub regions: IdVec<StateId, Option<VarId>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Remark {
    pub is_conflict: bool,
    pub span: Span,
    pub text: String,
}

/// A machine in the words of its file.
#[derive(Clone, Debug, Default)]
pub(crate) struct Wording {
    /// Its members, other than messages, constants and states.
    pub declarations: Vec<String>,
    /// The label of each transition and each invariant of a state, by its span.
    pub code: BTreeMap<Span, String>,
    /// The value of each constant in the file that has a setting, by the span of the value written.
    pub settings: BTreeMap<Span, String>,
}

/// What depends on params that have no value yet. A range that does is an `int` in the machine,
/// with assertions and an invariant that keep it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sizes {
    /// Those params. If there are any, the machine can be encoded, but not run or written.
    pub params: BTreeSet<String>,
    /// The lengths of each array that has one of any size. Its shape has 1 in that place.
    pub lengths: BTreeMap<VarId, Vec<Expr>>,
    /// That an input's cells, as the first locals, are within their ranges.
    pub inputs: BTreeMap<InputId, Expr>,
}

#[derive(Clone, Debug)]
pub(crate) struct Param {
    pub name: String,
    pub ty: Type,
    pub condition: Option<Expr>,
    /// The value that a setting gave it.
    pub fixed: Option<Number>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub field: Field,
    /// One value for all cells, or one for each. They may read params and earlier variables.
    pub initial: Vec<Expr>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) struct State {
    pub name: String,
    pub invariants: Vec<Invariant>,
    /// The expression of the state's `after` transitions.
    pub deadline: Option<Expr>,
    /// Sorted by trigger, and within a trigger in the order of the file.
    pub transitions: Vec<TransitionId>,
    /// Probe statements that run once a trigger has chosen its transition, whichever that is.
    pub probes: BTreeMap<Trigger, Vec<Stmt>>,
    /// It is fine to stop here.
    pub is_final: bool,
    /// The inputs that stay in their channel while it is here.
    pub deferred: Vec<InputId>,
    pub span: Span,
}

impl State {
    pub fn new(name: impl Into<String>, span: Span) -> Self {
        let (invariants, transitions, probes, deferred) = Default::default();
        Self {
            name: name.into(),
            invariants,
            deadline: None,
            transitions,
            probes,
            is_final: false,
            deferred,
            span,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Invariant {
    pub name: String,
    pub condition: Expr,
    pub span: Span,
}

/// A situation to look for: in this state, the input arrives or the timeout expires while the
/// condition holds. The condition reads the input's cells as its first locals. It changes no
/// behaviour, and counts as false where its evaluation would be a fault.
#[derive(Clone, Debug)]
pub(crate) struct Probe {
    pub state: StateId,
    pub trigger: Trigger,
    pub condition: Expr,
    pub span: Span,
}

impl Machine {
    /// An empty machine. Its first state will be the initial one, unless `initial` is set.
    pub fn new(name: impl Into<String>, source: Source) -> Self {
        let failed_assertion = "the assertion is false";
        Self { name: name.into(), source, failed_assertion, ..Self::default() }
    }

    pub fn add_transition(&mut self, transition: Transition) -> TransitionId {
        let (source, trigger) = (transition.source, transition.trigger);
        let id = self.transitions.push(transition);
        let listed = &mut self.states[source].transitions;
        let is_before = |t: &TransitionId| self.transitions[*t].trigger <= trigger;
        match listed.last().is_none_or(is_before) {
            true => listed.push(id),
            false => listed.insert(listed.partition_point(is_before), id),
        }
        id
    }

    /// The value of a constant, or of a param that is fixed.
    pub fn constant(&self, expr: &Expr) -> Option<Number> {
        match &expr.kind {
            ExprKind::Param(param) => self.params[*param].fixed.clone(),
            _ => expr.as_const().cloned(),
        }
    }

    pub fn transitions_on(&self, state: StateId, trigger: Trigger) -> &[TransitionId] {
        let listed = &self.states[state].transitions;
        let listed = &listed[listed.partition_point(|t| self.transitions[*t].trigger < trigger)..];
        &listed[..listed.partition_point(|t| self.transitions[*t].trigger == trigger)]
    }

    /// The candidates for a trigger in the order of choice: plain, `else`, `otherwise`.
    pub fn levels(
        &self,
        state: StateId,
        trigger: Trigger,
    ) -> [impl Iterator<Item = TransitionId> + Clone; 3] {
        let own = self.transitions_on(state, trigger);
        let rest = match trigger {
            Trigger::Input(_) => self.transitions_on(state, Trigger::Otherwise),
            _ => &[],
        };
        [(own, false), (own, true), (rest, false)].map(|(listed, fallback)| {
            listed.iter().copied().filter(move |t| self.transitions[*t].fallback == fallback)
        })
    }

    /// Whether the state reads the clock. In other states the clock is held at 0.
    pub fn reads_clock(&self, state: StateId) -> bool {
        let state = &self.states[state];
        state.deadline.is_some()
            || state.transitions.iter().any(|t| self.transitions[*t].at.is_some())
    }

    pub fn is_timed(&self) -> bool {
        !self.timers.is_empty() || self.states.ids().any(|state| self.reads_clock(state))
    }

    /// The variables as they were declared.
    pub fn wholes(&self) -> impl Iterator<Item = Whole<'_>> {
        Whole::all(self.variables.iter().map(|variable| &variable.field))
    }

    /// Where each variable starts in the list of all cells.
    pub fn offsets(&self) -> IdVec<VarId, usize> {
        let lengths = self.variables.iter().map(|variable| variable.field.cells());
        lengths.scan(0, |next, length| Some(std::mem::replace(next, *next + length))).collect()
    }

    pub fn trigger_name(&self, trigger: Trigger) -> String {
        match trigger {
            Trigger::Input(input) => self.inputs[input].name.clone(),
            Trigger::Otherwise => "otherwise".into(),
            Trigger::Expiry(timer) => format!("expiry {}", self.timers[timer]),
            Trigger::After => "after".into(),
            Trigger::Action(action) => format!("action {}", self.actions[action].name),
        }
    }

    /// That a transition of the action which is not marked `may` is enabled, if it has any.
    pub fn forced(&self, action: ActionId) -> Option<Expr> {
        let own =
            self.transitions.iter().filter(|it| it.trigger == Trigger::Action(action) && !it.may);

        Expr::joined(BinaryOp::Or, own.map(|it| Expr::is_in(it.source).and(it.enabled())).collect())
    }

    pub fn has_final_state(&self) -> bool {
        self.chart.as_ref().map_or(self, |it| &it.written).states.iter().any(|state| state.is_final)
    }
}
