//! Inputs for edges and jumps. Where a name does not decide the transition, an argument does.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::exclusive::are_exclusive;
use super::graph::{Element, Graph};
use super::moves::Move;
use crate::formats::alphabet::Alphabet;
use crate::ids::IdVec;
use crate::model::names::Namespace;
use crate::model::{
    BinaryOp, Enum, Expr, ExprKind, Field, InputId, LocalId, Machine, StateId, Transition, Trigger,
    Type,
};

/// More transitions of one name in one state are taken to compete.
const MOST_COMPARED: usize = 32;

/// A transition that has no input yet.
pub(super) struct Draft {
    pub transition: Transition,
    pub stands_for: Move,
}

pub(super) fn assign(mut machine: Machine, mut drafts: Vec<Draft>, graph: &Graph) -> Machine {
    let mut inputs = Alphabet::<InputId>::default();
    let mut groups: IdVec<InputId, Vec<&mut Draft>> = IdVec::default();
    for draft in &mut drafts {
        let name = match draft.stands_for {
            Move::Edge(edge) => graph.edges[edge].element.label(),
            Move::Jump(_) => "jump",
            Move::Start(_) => "start",
        };
        let input = inputs.declare(name, draft.transition.span);
        if groups.len() < inputs.signatures.len() {
            groups.push(Vec::new());
        }
        draft.transition.trigger = Trigger::Input(input);
        groups[input].push(draft);
    }
    machine.inputs = inputs.signatures;
    for (signature, group) in machine.inputs.iter_mut().zip(groups.iter_mut()) {
        let jumps = group.iter().any(|draft| !matches!(draft.stands_for, Move::Edge(_)));
        if jumps || compete(group) {
            signature.fields.push(choose_by_id(&signature.name, group, graph));
        }
    }
    for draft in drafts {
        machine.add_transition(draft.transition);
    }
    machine
}

/// Whether two of the transitions may be enabled together.
fn compete(group: &[&mut Draft]) -> bool {
    let mut by_state: FxHashMap<StateId, Vec<Option<&Expr>>> = FxHashMap::default();
    group.iter().any(|draft| {
        let own = draft.transition.guard.as_deref();
        let rivals = by_state.entry(draft.transition.source).or_default();
        let overlaps =
            |rival: &Option<&Expr>| rival.zip(own).is_none_or(|(a, b)| !are_exclusive(a, b));
        let competes = rivals.len() >= MOST_COMPARED || rivals.iter().any(overlaps);
        rivals.push(own);
        competes
    })
}

/// Makes each transition ask for the id of its element, and returns the argument that holds it.
fn choose_by_id(input: &str, group: &mut [&mut Draft], graph: &Graph) -> Field {
    let (mut values, mut names) = (Vec::new(), Namespace::default());
    let mut positions: FxHashMap<Move, usize> = FxHashMap::default();
    for draft in group.iter() {
        positions.entry(draft.stands_for).or_insert_with(|| {
            let Element { model, id, .. } = match draft.stands_for {
                Move::Edge(edge) => &graph.edges[edge].element,
                Move::Jump(vertex) | Move::Start(vertex) => &graph.vertices[vertex].element,
            };
            values.push(match graph.models.len() {
                1 => names.claim(id),
                _ => names.claim(&format!("{}.{id}", graph.models[*model])),
            });
            values.len() - 1
        });
    }
    let ty = Type::Enum(Arc::new(Enum { name: format!("{input}_id"), values }));
    let field = Field::scalar("id", ty.clone());
    for Draft { transition, stands_for } in group.iter_mut().map(|draft| &mut **draft) {
        let local: LocalId = transition.body.locals.push(field.clone());
        let own = ExprKind::Const((positions[stands_for] as i64).into());
        let [given, own] =
            [ExprKind::Local(local), own].map(|e| Expr::new(e, ty.clone(), transition.span));
        let chosen = Expr::binary(BinaryOp::Eq, given, own);
        let all = [chosen].into_iter().chain(transition.guard.take().map(|guard| *guard));
        transition.guard = Expr::joined(BinaryOp::And, all.collect()).map(Box::new);
    }
    field
}
