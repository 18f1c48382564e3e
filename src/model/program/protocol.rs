//! Protocols: deterministic automata over operations.

use crate::graph::{Graph, GraphEdge, reachable};
use crate::ids::{Id, IdVec, ids};

ids! {
    ProtocolId,
    /// A state of one protocol.
    PhaseId,
    /// An operation of one protocol.
    OperationId,
}

#[derive(Clone, Debug)]
pub(crate) struct Protocol {
    pub name: String,
    pub operations: IdVec<OperationId, String>,
    pub states: IdVec<PhaseId, ProtocolState>,
    pub initial: PhaseId,
}

#[derive(Clone, Debug)]
pub(crate) struct ProtocolState {
    pub name: String,
    pub is_final: bool,
    /// Sorted by operation.
    pub moves: Vec<(OperationId, PhaseId)>,
}

impl Protocol {
    /// The protocol that has no operations and is always content.
    pub fn trivial() -> Self {
        let only = ProtocolState { name: "Any".into(), is_final: true, moves: Vec::new() };
        Self {
            name: "Any".into(),
            operations: IdVec::default(),
            states: [only].into_iter().collect(),
            initial: PhaseId::default(),
        }
    }

    /// The state after the operation; `None` if it is forbidden.
    pub fn next(&self, state: PhaseId, operation: OperationId) -> Option<PhaseId> {
        let moves = &self.states[state].moves;
        moves.binary_search_by_key(&operation, |step| step.0).ok().map(|at| moves[at].1)
    }

    /// The states that the `used` operations can lead to, starting with `from` itself.
    pub fn reachable(&self, from: PhaseId, used: impl Fn(OperationId) -> bool) -> Vec<PhaseId> {
        let onward =
            |state: PhaseId| self.states[state].moves.iter().filter(|it| used(it.0)).map(|it| it.1);
        reachable([from], onward).into_iter().collect()
    }

    pub fn graph(&self) -> Graph {
        let mut graph = Graph { title: self.name.clone(), ..Graph::default() };
        for (id, state) in self.states.entries() {
            graph.add_node(&state.name, id == self.initial, state.is_final);
            graph.edges.extend(state.moves.iter().map(|&(operation, to)| GraphEdge {
                from: id.index(),
                to: to.index(),
                label: self.operations[operation].clone(),
            }));
        }
        graph
    }
}
