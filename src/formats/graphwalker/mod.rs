//! GraphWalker models in JSON. An edge is an input, and the vertex that it reaches is the output.

mod bounds;
mod definedness;
mod exclusive;
mod inputs;
mod json;
mod lower;
mod moves;
mod numbers;
mod script;
mod variables;
mod walk;

use super::Starts;
use crate::error::Result;
use crate::ids::{IdVec, ids};
use crate::model::Machine;
use crate::source::{Source, Span};
use script::{Assignment, Term};
pub(crate) use walk::{Origin, WalkFormat};

pub(super) fn read(sources: &[Source], name: &str, starts: &mut Starts) -> Result<Machine> {
    let source = Source::joined(sources);
    let machine = lower::lower(&json::read(&source, starts)?, &source, name)?.machine;
    Ok(Machine { starts: starts.taken.clone(), ..machine })
}

ids! { ModelId, VertexId, EdgeId }

/// The models of all files, without their blocked elements.
#[derive(Default)]
struct Graph {
    models: IdVec<ModelId, String>,
    /// The actions of all models, in order.
    actions: Vec<Assignment>,
    vertices: IdVec<VertexId, Vertex>,
    edges: IdVec<EdgeId, Edge>,
    /// A walk may begin at any of them. There is at least one.
    starts: Vec<Start>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Start {
    Vertex(VertexId),
    Edge(EdgeId),
}

/// What vertices and edges have in common.
struct Element {
    model: ModelId,
    id: String,
    name: Option<String>,
    actions: Vec<Assignment>,
    span: Span,
}

impl Graph {
    fn element(&self, start: Start) -> &Element {
        match start {
            Start::Vertex(vertex) => &self.vertices[vertex].element,
            Start::Edge(edge) => &self.edges[edge].element,
        }
    }
}

impl Element {
    fn label(&self) -> &str {
        self.name.as_ref().unwrap_or(&self.id)
    }
}

struct Vertex {
    element: Element,
    shared_state: Option<String>,
}

struct Edge {
    element: Element,
    source: Option<VertexId>,
    target: VertexId,
    guard: Option<Term>,
}
