//! A written chart in the making.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;

use crate::error::Parsed;
use crate::formats::alphabet::Alphabet;
use crate::ids::Id;
use crate::model::hierarchy::{Arrow, Cue, Dialect, Event, Hierarchy, Kind, Pattern};
use crate::model::{
    Expr, ExprKind, InputId, LocalId, Machine, Milestone, Remark, State, StateId, Stmt, StmtKind,
    Transition, TransitionId, Trigger, Type,
};
use crate::source::{Source, Span};
use crate::statechart;

pub(super) const DEEPEST: usize = 100;
pub(super) const MOST_STATES: usize = 100_000;
const MOST_CONDITIONS: usize = 10_000;

pub(super) struct Builder {
    pub machine: Machine,
    pub hierarchy: Hierarchy,
    inputs: Alphabet<InputId>,
    conditions: IndexSet<String>,
    events: IndexSet<(String, bool)>,
}

/// The condition that a guard names, and whether the guard denies it, as `!ready` and `not ready` do.
pub(super) fn literal(guard: &str) -> (&str, bool) {
    let denied = guard.strip_prefix('!').or(guard.strip_prefix("not ")).map(str::trim_start);
    let is_name = |text: &&str| {
        !text.is_empty() && text.chars().all(|it| it.is_alphanumeric() || "_.()".contains(it))
    };
    denied.filter(is_name).map_or((guard, false), |name| (name, true))
}

impl Builder {
    pub fn new(source: &Source, name: &str, dialect: Dialect) -> Self {
        let (inputs, conditions, events) = Default::default();
        let hierarchy = Hierarchy { dialect, answers: true, ..Hierarchy::default() };
        Self {
            machine: Machine { is_diagram: true, ..Machine::new(name, source.clone()) },
            hierarchy,
            inputs,
            conditions,
            events,
        }
    }

    /// The first is the chart itself, and each comes before those within it.
    pub fn state(
        &mut self,
        parent: Option<StateId>,
        name: &str,
        kind: Kind,
        span: Span,
    ) -> Parsed<StateId> {
        if parent.is_some_and(|it| self.hierarchy.lineage(it).count() > DEEPEST) {
            return Err(self
                .machine
                .source
                .error(span, format!("states nest past the limit of {DEEPEST} levels")));
        } else if self.machine.states.len() > MOST_STATES {
            return Err(self
                .machine
                .source
                .error(span, format!("the chart is past the limit of {MOST_STATES} states")));
        }
        self.machine.states.push(State::new(name, span));
        Ok(self.hierarchy.add(parent, kind))
    }

    pub fn input(&mut self, name: &str, span: Span) {
        self.inputs.declare(name, span);
    }

    pub fn arrow(
        &mut self,
        source: StateId,
        arrow: Arrow,
        guard: Option<Expr>,
        span: Span,
    ) -> TransitionId {
        let (target, guard) = (arrow.targets.first().copied(), guard.map(Box::new));
        self.hierarchy.arrows.push(arrow);
        self.machine.add_transition(Transition {
            target,
            guard,
            ..Transition::new(source, Trigger::Otherwise, span)
        })
    }

    /// A guard that the test sets up.
    pub fn condition(&mut self, guard: &str, span: Span) -> Parsed<Expr> {
        let (name, is_denied) = literal(guard);
        let (at, _) = self.conditions.insert_full(name.into());
        if at == MOST_CONDITIONS {
            return Err(self.machine.source.error(
                span,
                format!("the chart is past the limit of {MOST_CONDITIONS} conditions"),
            ));
        }
        let holds = Expr::new(ExprKind::Local(LocalId::new(at)), Type::Bool, span);
        Ok(if is_denied { holds.not() } else { holds })
    }

    pub fn raise(&mut self, event: &str, is_sent: bool, span: Span) -> Stmt {
        Stmt::new(
            StmtKind::Note(Milestone::Raises(self.events.insert_full((event.into(), is_sent)).0)),
            span,
        )
    }

    pub fn assume(&mut self, span: Span, text: String) {
        self.machine.remarks.push(Remark { is_conflict: false, span, text });
    }

    /// Code that the file does not show may change a condition between two transitions of one step.
    fn note_steady_conditions(&mut self) {
        let is_raised = |pattern: &Pattern| {
            self.events.iter().any(|it| Pattern::matching(&it.0).any(|it| it == *pattern))
        };
        let mut readers = BTreeMap::<LocalId, (BTreeSet<StateId>, Option<Span>)>::new();
        for (transition, arrow) in self.machine.transitions.iter().zip(self.hierarchy.arrows.iter())
        {
            for part in transition.guard.iter().flat_map(|it| it.subexpressions()) {
                let ExprKind::Local(condition) = part.kind else { continue };
                let (sources, late) = readers.entry(condition).or_default();
                sources.insert(transition.source);
                if !matches!(&arrow.cue, Cue::Events(all) if !all.iter().any(is_raised)) {
                    *late = Some(transition.span);
                }
            }
        }
        for (condition, (_, late)) in readers.into_iter().filter(|it| it.1.0.len() > 1) {
            let text = format!(
                "`{}` is taken to keep its value throughout a step",
                self.conditions[condition.index()]
            );
            late.into_iter().for_each(|span| self.assume(span, text.clone()));
        }
    }

    pub fn finish(mut self) -> Parsed<Machine> {
        self.note_steady_conditions();
        let Self { mut machine, mut hierarchy, inputs, conditions, events } = self;
        if hierarchy.nodes[Hierarchy::root()].children.is_empty() {
            return Err(machine
                .source
                .error(machine.states[Hierarchy::root()].span, "this chart has no states"));
        }
        machine.inputs = inputs.signatures;
        hierarchy.conditions = conditions.into_iter().collect();
        hierarchy.events =
            events.into_iter().map(|(name, is_sent)| Event { name, is_sent }).collect();
        statechart::lower(machine, hierarchy)
    }
}
