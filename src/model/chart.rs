//! A machine in the terms in which it was written, which for a statechart are not those of its code.

use distinguo_solvers::Number;

use super::hierarchy::{Caption, Cue, Dialect, Hierarchy, Kind, Pattern};
use super::{BinaryOp, Chart, Expr, ExprKind, Machine, Model, StateId, TransitionId, Type, VarId};
use crate::ids::{Id, IdVec};
use crate::source::Span;
use crate::step::listed;

impl Chart {
    /// The position of a state among the alternatives in its parent, counted from 1.
    pub fn position(&self, state: StateId) -> i64 {
        let siblings =
            self.hierarchy.nodes[state].parent.map(|it| &self.hierarchy.nodes[it].children);
        siblings.map_or(0, |all| all.partition_point(|it| *it <= state)) as i64
    }

    /// The value of a variable that holds a position within the state.
    pub fn read(&self, variable: VarId, state: StateId) -> Expr {
        let ty = Type::positions(self.hierarchy.nodes[state].children.len() + 1);
        Expr::new(ExprKind::Var(variable, Vec::new()), ty, Span::default())
    }

    pub fn is_active(&self, state: StateId) -> Expr {
        let mut tests = self.hierarchy.lineage(state).filter_map(|own| {
            let parent = self.hierarchy.nodes[own].parent?;
            Some(self.read(self.regions[parent]?, parent).is(BinaryOp::Eq, self.position(own)))
        });
        tests.next().unwrap_or(Expr::all([]))
    }

    /// That it is fine to stop, as far as an active state goes.
    pub fn may_stop(&self, state: StateId) -> Expr {
        let node = &self.hierarchy.nodes[state];
        let inner = node.children.iter().map(|it| self.is_active(*it).and(self.may_stop(*it)));
        match node.kind {
            _ if self.written.states[state].is_final => Expr::all([]),
            Kind::Parallel if !node.children.is_empty() => Expr::all(inner),
            _ => Expr::any(inner),
        }
    }

    /// The names of the inputs that stand for all events which the chart does not name.
    pub fn catch_alls(&self) -> Vec<String> {
        let patterns = self.hierarchy.arrows.iter().flat_map(|arrow| match &arrow.cue {
            Cue::Events(patterns) => &patterns[..],
            _ => &[],
        });
        let names = patterns.map(|it| match it {
            Pattern::Prefix(name) if !name.is_empty() => format!("{name}.*"),
            _ => "*".into(),
        });
        names.chain(["*".into()]).collect()
    }
}

impl Machine {
    /// Its chart, if that is not flat. The machine then has one state, and one transition for each trigger.
    pub fn nested(&self) -> Option<&Chart> {
        self.chart.as_deref().filter(|it| !it.regions.is_empty())
    }

    /// The machine with the states and transitions that goals, traces and pictures speak of.
    pub fn written(&self) -> &Machine {
        self.nested().map_or(self, |it| &it.written)
    }

    /// The words on a written transition, if it comes from another tool's chart.
    pub fn caption(&self, transition: TransitionId) -> Option<&Caption> {
        let hierarchy = &self.chart.as_ref()?.hierarchy;
        (hierarchy.dialect != Dialect::Language).then(|| &hierarchy.arrows[transition].caption)
    }

    /// For SCXML and XState, the [catch-all](Chart::catch_alls) for an event that is no input.
    pub fn stand_in(&self, event: &str) -> Option<String> {
        let is_input = |name: &String| self.inputs.iter().any(|it| it.name == *name);
        self.nested()
            .filter(|it| it.hierarchy.dialect.is_executable() && !is_input(&event.into()))?;
        let ends = [event.len()].into_iter().chain(event.rmatch_indices('.').map(|it| it.0));
        ends.map(|end| format!("{}.*", &event[..end])).chain(["*".into()]).find(is_input)
    }

    /// Whether a [written](Self::written) state has a name, and no states inside.
    pub fn is_leaf(&self, state: StateId) -> bool {
        let shift = usize::from(self.nested().is_none());
        self.chart
            .as_ref()
            .is_none_or(|it| it.hierarchy.is_leaf(StateId::new(state.index() + shift)))
    }

    /// That a written state is active.
    pub fn is_active(&self, state: StateId) -> Expr {
        self.nested().map_or_else(|| Expr::is_in(state), |chart| chart.is_active(state))
    }

    /// The written states that are active, each before those within it.
    pub fn active(&self, state: StateId, cells: &[Number]) -> Vec<StateId> {
        let Some(Chart { hierarchy, regions, .. }) = self.nested() else { return vec![state] };
        let offsets: IdVec<VarId, usize> = self.offsets();
        let (mut active, mut pending) = (Vec::new(), vec![Hierarchy::root()]);
        while let Some(state) = pending.pop() {
            active.push(state);
            let at = regions[state].and_then(|it| cells[offsets[it]].to_i64());
            let children = (1..).zip(&hierarchy.nodes[state].children);
            let inner = Vec::from_iter(children.filter(|it| at.is_none_or(|at| at == it.0)));
            pending.extend(inner.into_iter().rev().map(|it| *it.1));
        }
        active
    }

    /// The innermost of those.
    pub fn innermost(&self, state: StateId, cells: &[Number]) -> Vec<StateId> {
        let mut active = self.active(state, cells);
        active.retain(|it| {
            self.nested().is_none_or(|chart| chart.hierarchy.nodes[*it].children.is_empty())
        });
        active
    }

    /// Their names.
    pub fn place(&self, state: StateId, cells: &[Number]) -> String {
        listed(self.innermost(state, cells).into_iter().map(|it| &self.written().states[it].name))
    }

    /// The first of them in which it is not fine to stop.
    pub fn unfinished(&self, state: StateId, cells: &[Number]) -> Option<StateId> {
        self.innermost(state, cells).into_iter().find(|leaf| !self.is_final(*leaf))
    }

    /// Whether a written state is final, or lies in one that is.
    pub fn is_final(&self, state: StateId) -> bool {
        match self.nested() {
            Some(chart) => {
                chart.hierarchy.lineage(state).any(|it| chart.written.states[it].is_final)
            }
            None => self.states[state].is_final,
        }
    }
}

impl Model {
    /// How many leaf states were read.
    pub(crate) fn leaves(&self) -> usize {
        let own = |machine: &Machine| match &machine.origin {
            Some(origin) => origin.vertices,
            None => machine.written().states.ids().filter(|it| machine.is_leaf(*it)).count(),
        };
        self.machines().map(|it| own(it.1)).sum()
    }
}
