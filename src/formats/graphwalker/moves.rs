//! Edges and jumps between shared states.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{EdgeId, Element, Graph, Start, VertexId};
use crate::graph::reachable;
use crate::ids::{Id, IdVec};
use crate::model::origin::{self, ElementId, Origin, Traversal};

/// What a transition stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Move {
    Edge(EdgeId),
    Jump(VertexId),
    /// Begins at one of several start elements.
    Start(VertexId),
}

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

    /// The origin of a machine whose transitions stand for these moves, in order.
    pub fn origin(&self, moves: impl Iterator<Item = Move>) -> Origin {
        let Graph { vertices, edges, starts, models, .. } = self.graph;
        let onward = |from: VertexId| {
            self.edges[from].iter().map(|edge| edges[*edge].target).chain(self.jumps(from))
        };
        let entry = |start: &Start| match *start {
            Start::Vertex(vertex) => vertex,
            Start::Edge(edge) => edges[edge].target,
        };
        let model = |vertex: VertexId| vertices[vertex].element.model;
        let entered: FxHashSet<_> =
            reachable(starts.iter().map(entry), onward).into_iter().map(model).collect();
        let is_loose = |id| edges[id].source.is_none() && !starts.contains(&Start::Edge(id));
        let loose = edges.ids().filter(|id| is_loose(*id)).map(|id| edges[id].target);
        let apart = vertices.ids().filter(|id| !entered.contains(&model(*id)));
        let beyond = reachable(loose.chain(apart), onward);

        // The vertices come first among the elements, and then the edges.
        let vertex = |id: VertexId| ElementId::new(id.index());
        let edge = |id: EdgeId| ElementId::new(vertices.len() + id.index());
        let traversal = |each| {
            let (edge, source, target, is_beyond_missing_start) = match each {
                Move::Edge(id) => {
                    let (from, own) = (edges[id].source, edge(id));
                    let is_beyond = from.map_or(is_loose(id), |from| beyond.contains(&from));
                    (Some(own), from.map(vertex), edges[id].target, is_beyond)
                }
                Move::Jump(to) | Move::Start(to) => (None, None, to, beyond.contains(&to)),
            };
            Traversal { edge, source, target: vertex(target), is_beyond_missing_start }
        };
        let element = |(at, (own, peer)): (usize, (&Element, Option<VertexId>))| origin::Element {
            is_vertex: at < vertices.len(),
            model: (own.model.index(), models[own.model].clone()),
            id: own.id.clone(),
            name: own.name.clone().unwrap_or_default(),
            peer: peer.map(vertex),
            requirements: own.requirements.clone(),
            span: own.span,
        };
        let peers = vertices.entries().map(|(id, it)| (&it.element, self.jumps(id).next()));
        let elements =
            peers.chain(edges.iter().map(|it| (&it.element, None))).enumerate().map(element);
        Origin {
            elements: Arc::new(elements.collect()),
            vertices: vertices.len() + self.graph.blocked,
            paths: self
                .graph
                .paths
                .iter()
                .map(|(path, span)| (path.iter().map(|it| edge(*it)).collect(), *span))
                .collect(),
            traversals: Arc::new(moves.map(traversal).collect()),
            start: if let [Start::Vertex(only)] = starts[..] { Some(vertex(only)) } else { None },
        }
    }

    /// Whether jumps lead from each of the vertex's peers to all the others, and change nothing.
    pub fn jumps_are_free(&self, vertex: VertexId) -> bool {
        self.peers(vertex).iter().all(|peer| {
            self.graph.vertices[*peer].element.actions.is_empty()
                && self.jumps(*peer).next().is_some()
        })
    }
}
