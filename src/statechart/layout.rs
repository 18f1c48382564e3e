//! The variables of a nested chart: its active states, its histories and its queues.

use rustc_hash::FxHashMap;

use super::code::{branch, number, store, truth, when};
use crate::ids::IdVec;
use crate::model::hierarchy::{Hierarchy, Kind};
use crate::model::names::Namespace;
use crate::model::{
    BinaryOp, Chart, Expr, ExprKind, Field, Hazard, Machine, StateId, Stmt, Type, VarId, Variable,
};
use crate::source::Span;

/// How many events may wait at once.
const QUEUE: usize = 16;

pub(super) struct Layout {
    pub histories: FxHashMap<StateId, Memory>,
    /// For raised events, and for those that are sent.
    pub queues: [Option<Queue>; 2],
    /// The step has more to do. Like the queues, it is blank between steps.
    pub busy: Option<VarId>,
}

/// What a history remembers.
pub(super) struct Memory {
    pub is_filled: VarId,
    /// The copy of each region's variable.
    pub copies: Vec<(StateId, VarId)>,
}

/// Events by their numbers, counted from 1, and after them zeros.
pub(super) struct Queue {
    cells: Vec<(VarId, Expr)>,
}

impl Layout {
    /// Declares them in the machine, and fills in the chart's regions. `events` is how many there
    /// may be in each queue.
    pub fn new(
        chart: &mut Chart,
        machine: &mut Machine,
        events: [usize; 2],
        goes_on: bool,
    ) -> Self {
        let Chart { written, hierarchy, regions } = chart;
        let mut names = Namespace::default();
        machine.variables.iter().for_each(|it| _ = names.claim(&it.field.name));
        let mut declare = |name: String, ty: Type| {
            let initial = vec![Expr { ty: ty.clone(), ..number(0) }];
            let field = Field::scalar(names.claim(&name), ty);
            machine.variables.push(Variable { field, initial, span: Span::default() })
        };
        let ty = |state: StateId| Type::positions(hierarchy.nodes[state].children.len() + 1);
        let name = |state: StateId| &written.states[state].name;
        *regions = IdVec::from_iter(hierarchy.nodes.entries().map(|(id, node)| {
            let has_alternatives = node.kind == Kind::State && !node.children.is_empty();
            has_alternatives.then(|| declare(format!("in {}", name(id)), ty(id)))
        }));
        let mut histories = FxHashMap::default();
        for (id, node) in hierarchy.nodes.entries() {
            let (Kind::History { is_deep }, Some(parent)) = (node.kind, node.parent) else {
                continue;
            };
            let kept = remembered(hierarchy, parent, is_deep)
                .into_iter()
                .filter(|it| regions[*it].is_some());
            let copies =
                kept.map(|it| (it, declare(format!("was in {}", name(it)), ty(it)))).collect();
            let is_filled = declare(format!("has left {}", name(parent)), Type::Bool);
            histories.insert(id, Memory { is_filled, copies });
        }
        let queues = events.map(|count| {
            let ty = Type::positions(count + 1);
            let cell = |at| {
                let variable = declare(format!("event {at}"), ty.clone());
                (
                    variable,
                    Expr::new(ExprKind::Var(variable, Vec::new()), ty.clone(), Span::default()),
                )
            };
            (count > 0).then(|| Queue { cells: (0..QUEUE).map(cell).collect() })
        });
        Self { histories, queues, busy: goes_on.then(|| declare("busy".into(), Type::Bool)) }
    }
}

fn remembered(hierarchy: &Hierarchy, state: StateId, is_deep: bool) -> Vec<StateId> {
    let inner = hierarchy.nodes[state].children.iter().filter(|_| is_deep);
    [state].into_iter().chain(inner.flat_map(|it| remembered(hierarchy, *it, true))).collect()
}

pub(super) fn flag(variable: VarId) -> Expr {
    Expr::new(ExprKind::Var(variable, Vec::new()), Type::Bool, Span::default())
}

/// It is a fault at this place unless the condition holds.
pub(super) fn require(hazard: Hazard, condition: Expr, span: Span) -> Stmt {
    Stmt::only_if(truth(true).checked(hazard, condition, span), Vec::new())
}

impl Queue {
    pub fn first(&self) -> &Expr {
        &self.cells[0].1
    }

    /// The encoder then knows that nothing is left of an earlier step.
    pub fn clear(&self) -> Vec<Stmt> {
        self.cells.iter().map(|it| store(it.0, number(0))).collect()
    }

    pub fn push(&self, event: usize, span: Span) -> Vec<Stmt> {
        let full = vec![require(Hazard::Restless, truth(false), span)];
        self.cells.iter().rev().fold(full, |later, (variable, cell)| {
            branch(
                cell.is(BinaryOp::Eq, 0),
                vec![store(*variable, number(event as i64 + 1))],
                later,
            )
        })
    }

    pub fn pop(&self) -> Vec<Stmt> {
        let next = self.cells.iter().skip(1).map(|it| it.1.clone()).chain([number(0)]);
        let moves = Vec::from_iter(self.cells.iter().zip(next));
        moves.into_iter().rev().fold(Vec::new(), |later, ((variable, cell), next)| {
            when(cell.is(BinaryOp::Ne, 0), [vec![store(*variable, next)], later].concat())
        })
    }
}
