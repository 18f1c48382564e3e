//! The code that leaves and enters states.

use std::collections::BTreeSet;

use indexmap::IndexSet;

use super::code::{all, any, branch, note, number, placed, store, switch, truth, when};
use super::layout::{Layout, flag};
use super::routes::{Route, Routes};
use crate::model::hierarchy::{Dialect, Kind};
use crate::model::{Block, Chart, Expr, Milestone, StateId, Stmt, StmtKind, Trigger};
use crate::source::Span;

/// How many operations the code of all triggers may have.
pub(super) const MOST_OPERATIONS: usize = 8_000_000;

/// Writes the code of one trigger after another.
pub(super) struct Writer<'w> {
    pub chart: &'w Chart,
    pub routes: &'w Routes,
    pub layout: &'w Layout,
    /// For each queue, the events that some transition waits for.
    pub events: &'w [IndexSet<String>; 2],
    /// It has the locals of the trigger.
    pub block: Block,
    /// The conditions that are its first locals.
    pub conditions: Vec<usize>,
    /// What the code that was written since they were last taken may do.
    pub effects: Effects,
    /// Past the limit no more is written, and the chart is refused.
    pub operations: usize,
}

#[derive(Clone, Default)]
pub(super) struct Effects {
    pub entered: BTreeSet<StateId>,
    /// Each with its queue, as often as it may be raised.
    pub raised: Vec<(usize, usize)>,
    pub writes: bool,
}

impl Writer<'_> {
    pub fn spend(&mut self, operations: usize) -> bool {
        self.operations = self.operations.saturating_add(operations);
        self.operations <= MOST_OPERATIONS
    }

    pub fn written(&mut self, block: &Block, shared: usize) -> Vec<Stmt> {
        if !self.spend(block.exprs().map(|it| it.subexpressions().len()).sum()) {
            return Vec::new();
        }
        let mut statements = placed(block, shared, &mut self.block);
        Stmt::rewrite(&mut statements, &mut |list| {
            for statement in std::mem::take(list) {
                self.effects.writes |= matches!(statement.kind, StmtKind::Assign(..));
                match statement.kind {
                    StmtKind::Note(Milestone::Raises(event)) => {
                        let event = &self.chart.hierarchy.events[event];
                        list.extend(self.raise(&event.name, event.is_sent, statement.span));
                    }
                    _ => list.push(statement),
                }
            }
        });
        statements
    }

    fn raise(&mut self, event: &str, is_sent: bool, span: Span) -> Vec<Stmt> {
        let at = usize::from(is_sent);
        let found = self.layout.queues[at].as_ref().zip(self.events[at].get_index_of(event));
        let Some((queue, event)) = found.filter(|_| self.spend(100)) else { return Vec::new() };
        self.effects.raised.push((at, event));
        queue.push(event, span)
    }

    pub fn exits(&mut self, route: &Route) -> Vec<Stmt> {
        route.domain.map_or(Vec::new(), |domain| self.exit_within(domain, route.source))
    }

    pub fn body(&mut self, route: &Route) -> Vec<Stmt> {
        let machine = &self.chart.written;
        let each = route.arrows.iter().map(|it| &machine.transitions[*it]);
        let own = each.flat_map(|transition| {
            let shared = match transition.trigger {
                Trigger::Input(input) => machine.inputs[input].cells().count(),
                Trigger::Action(action) => machine.actions[action].cells().count(),
                _ => 0,
            };
            self.written(&transition.body, shared)
        });
        own.collect()
    }

    pub fn entries(&mut self, route: &Route) -> Vec<Stmt> {
        let span = self.chart.written.transitions[route.arrows[route.arrows.len() - 1]].span;
        route.domain.map_or(Vec::new(), |domain| self.enter_within(domain, &route.targets, span))
    }

    /// `known` is a state that is sure to be active.
    fn exit(&mut self, state: StateId, known: StateId) -> Vec<Stmt> {
        let (chart, node) = (self.chart, &self.chart.hierarchy.nodes[state]);
        let mut code = Vec::new();
        for memory in node.histories.iter().map(|it| &self.layout.histories[it]) {
            let copies = memory
                .copies
                .iter()
                .filter_map(|(of, copy)| Some(store(*copy, chart.read(chart.regions[*of]?, *of))));
            code.extend(copies.chain([store(memory.is_filled, truth(true))]));
        }
        if self.spend(1 + code.len()) {
            code.extend(self.exit_within(state, known));
            code.extend(self.written(&node.exit, 0));
        }
        code
    }

    fn exit_within(&mut self, state: StateId, known: StateId) -> Vec<Stmt> {
        let (chart, children) = (self.chart, &self.chart.hierarchy.nodes[state].children);
        let Some(region) = chart.regions[state] else {
            return children.iter().rev().flat_map(|it| self.exit(*it, known)).collect();
        };
        let mut code = match chart.hierarchy.towards(state, known) {
            Some(child) => self.exit(child, known),
            None => switch(
                &chart.read(region, state),
                children.iter().map(|it| self.exit(*it, known)).collect(),
            ),
        };
        code.push(store(region, number(0)));
        code
    }

    /// Enters a state, and then what `within` does. `span` is that of the arrow that names it, if any.
    fn enter(
        &mut self,
        state: StateId,
        span: Span,
        within: &dyn Fn(&mut Self) -> Vec<Stmt>,
    ) -> Vec<Stmt> {
        let (chart, node) = (self.chart, &self.chart.hierarchy.nodes[state]);
        if !self.spend(4) {
            return Vec::new();
        }
        self.effects.entered.insert(state);
        let region = node.parent.and_then(|it| chart.regions[it]);
        let mut code = Vec::from_iter(
            region.map(|it| Stmt { span, ..store(it, number(chart.position(state))) }),
        );
        code.push(note(Milestone::Enters(state)));
        code.extend(self.written(&node.entry, 0));
        code.extend(within(self));
        if node.completes {
            code.extend(self.completions(state));
        }
        code
    }

    /// Enters the targets that lie in a state, or else its initial ones.
    pub fn enter_within(&mut self, state: StateId, targets: &[StateId], span: Span) -> Vec<Stmt> {
        let (hierarchy, node) = (&self.chart.hierarchy, &self.chart.hierarchy.nodes[state]);
        if let Some(history) = targets.iter().find(|it| node.histories.contains(it)) {
            return self.restore(*history, state);
        }
        let enter = |writer: &mut Self, child: StateId| {
            let own = if targets.contains(&child) { span } else { Span::default() };
            writer.enter(child, own, &|writer| writer.enter_within(child, targets, span))
        };
        match targets.iter().find_map(|it| hierarchy.towards(state, *it)) {
            _ if node.kind == Kind::Parallel => {
                node.children.iter().flat_map(|it| enter(self, *it)).collect()
            }
            Some(child) => enter(self, child),
            None if node.initial.is_empty() => Vec::new(),
            None => self.by_default(state, state),
        }
    }

    /// Takes the initial transition of a state, or of one of its histories.
    fn by_default(&mut self, of: StateId, state: StateId) -> Vec<Stmt> {
        let node = &self.chart.hierarchy.nodes[of];
        [
            self.written(&node.on_initial, 0),
            self.enter_within(state, &node.initial, Span::default()),
        ]
        .concat()
    }

    fn restore(&mut self, history: StateId, state: StateId) -> Vec<Stmt> {
        let is_filled = flag(self.layout.histories[&history].is_filled);
        branch(is_filled, self.as_before(history, state), self.by_default(history, state))
    }

    /// Enters what the history remembers within a state.
    fn as_before(&mut self, history: StateId, state: StateId) -> Vec<Stmt> {
        let (chart, memory) = (self.chart, &self.layout.histories[&history]);
        let is_deep = chart.hierarchy.nodes[history].kind == Kind::History { is_deep: true };
        let cases = chart.hierarchy.nodes[state].children.iter().map(|child| {
            self.enter(*child, Span::default(), &|writer| match is_deep {
                true => writer.as_before(history, *child),
                false => writer.enter_within(*child, &[], Span::default()),
            })
        });
        let cases = Vec::from_iter(cases);
        match memory.copies.binary_search_by_key(&state, |it| it.0) {
            Ok(at) => switch(&chart.read(memory.copies[at].1, state), cases),
            Err(_) => cases.concat(),
        }
    }

    /// Raises the events of the states that entering this one completes.
    fn completions(&mut self, state: StateId) -> Vec<Stmt> {
        let (hierarchy, span) = (&self.chart.hierarchy, self.chart.written.states[state].span);
        let is_parallel = |it: &StateId| hierarchy.nodes[*it].kind == Kind::Parallel;
        // SCXML looks no further than one parallel state.
        let reach = if hierarchy.dialect == Dialect::Xstate { usize::MAX } else { 1 };
        let further = hierarchy.lineage(state).skip(2).take_while(is_parallel).take(reach);
        let mut code = Vec::new();
        for outer in hierarchy.nodes[state].parent.into_iter().chain(further) {
            let raise = hierarchy.nodes[outer]
                .done
                .iter()
                .flat_map(|it| self.raise(it, false, span))
                .collect();
            code.extend(when(
                if is_parallel(&outer) { self.is_complete(outer) } else { truth(true) },
                raise,
            ));
        }
        code
    }

    /// That an active state is complete.
    pub fn is_complete(&self, state: StateId) -> Expr {
        let (nodes, node) = (&self.chart.hierarchy.nodes, &self.chart.hierarchy.nodes[state]);
        match node.kind {
            _ if node.children.is_empty() => truth(node.completes),
            Kind::Parallel => all(node.children.iter().map(|it| self.is_complete(*it))),
            _ => any(node
                .children
                .iter()
                .filter(|it| nodes[**it].completes)
                .map(|it| self.chart.is_active(*it))),
        }
    }
}
