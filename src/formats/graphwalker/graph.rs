//! The vertices and edges of GraphWalker files.

use super::script::{Assignment, ModelId, Term};
use crate::ids::{IdVec, ids};
use crate::source::Span;

ids! { VertexId, EdgeId }

/// The models of all files, without their blocked elements.
#[derive(Default)]
pub(super) struct Graph {
    pub models: IdVec<ModelId, String>,
    /// The actions of all models, in order.
    pub actions: Vec<Assignment>,
    pub vertices: IdVec<VertexId, Vertex>,
    pub edges: IdVec<EdgeId, Edge>,
    /// A walk may begin at any of them. There is at least one.
    pub starts: Vec<Start>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Start {
    Vertex(VertexId),
    Edge(EdgeId),
}

/// What vertices and edges have in common.
pub(super) struct Element {
    pub model: ModelId,
    pub id: String,
    pub name: Option<String>,
    pub actions: Vec<Assignment>,
    pub span: Span,
}

impl Graph {
    pub fn assignments(&self) -> impl Iterator<Item = &Assignment> {
        let edges = self.edges.iter().map(|edge| &edge.element);
        let elements = edges.chain(self.vertices.iter().map(|vertex| &vertex.element));
        self.actions.iter().chain(elements.flat_map(|element| &element.actions))
    }

    pub fn element(&self, start: Start) -> &Element {
        match start {
            Start::Vertex(vertex) => &self.vertices[vertex].element,
            Start::Edge(edge) => &self.edges[edge].element,
        }
    }
}

impl Element {
    pub fn label(&self) -> &str {
        self.name.as_ref().unwrap_or(&self.id)
    }
}

pub(super) struct Vertex {
    pub element: Element,
    pub shared_state: Option<String>,
}

pub(super) struct Edge {
    pub element: Element,
    pub source: Option<VertexId>,
    pub target: VertexId,
    pub guard: Option<Term>,
}
