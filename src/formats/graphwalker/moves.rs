//! Edges and jumps between shared states.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{EdgeId, Graph, VertexId};
use crate::ids::IdVec;

/// Where a walk can go from each vertex.
pub(super) struct Moves<'g> {
    graph: &'g Graph,
    pub edges: IdVec<VertexId, Vec<EdgeId>>,
    shared: FxHashMap<&'g str, Vec<VertexId>>,
}

impl<'g> Moves<'g> {
    pub fn new(graph: &'g Graph) -> Self {
        let mut edges: IdVec<VertexId, Vec<_>> = graph.vertices.iter().map(|_| vec![]).collect();
        for (id, edge) in graph.edges.entries() {
            edge.source.into_iter().for_each(|source| edges[source].push(id));
        }
        let mut shared: FxHashMap<&str, Vec<VertexId>> = FxHashMap::default();
        for (id, vertex) in graph.vertices.entries() {
            vertex.shared_state.iter().for_each(|name| shared.entry(name).or_default().push(id));
        }
        Self { graph, edges, shared }
    }

    /// The vertices with the same shared state, this one included; none if it has none.
    pub fn peers(&self, vertex: VertexId) -> &[VertexId] {
        let name = self.graph.vertices[vertex].shared_state.as_deref();
        name.map_or(&[], |name| &self.shared[name])
    }

    pub fn jumps(&self, from: VertexId) -> impl Iterator<Item = VertexId> {
        let element = |vertex: VertexId| &self.graph.vertices[vertex].element;
        self.peers(from).iter().copied().filter(move |to| {
            element(*to).model != element(from).model
                && (element(*to).name.is_some() || !self.edges[*to].is_empty())
        })
    }

    /// The vertices that walks from these reach, whatever the guards.
    pub fn reachable(&self, mut pending: Vec<VertexId>) -> FxHashSet<VertexId> {
        let mut seen = FxHashSet::default();
        while let Some(vertex) = pending.pop() {
            if seen.insert(vertex) {
                let targets = self.edges[vertex].iter().map(|edge| self.graph.edges[*edge].target);
                pending.extend(targets.chain(self.jumps(vertex)));
            }
        }
        seen
    }

    /// Whether jumps lead from each of the vertex's peers to all the others, and change nothing.
    pub fn jumps_are_free(&self, vertex: VertexId) -> bool {
        self.peers(vertex).iter().all(|peer| {
            self.graph.vertices[*peer].element.actions.is_empty()
                && self.jumps(*peer).next().is_some()
        })
    }
}
