//! GraphWalker models in JSON. An edge is an input, and the vertex that it reaches is the output.

mod definedness;
mod exclusive;
mod inputs;
mod json;
mod lower;
mod moves;
mod script;
mod variables;
mod walk;

use crate::error::Result;
use crate::ids::{IdVec, ids};
use crate::model::Machine;
use crate::source::{Source, Span};
use script::{Assignment, Term};
pub(crate) use walk::{Origin, WalkFormat};

pub(crate) fn read(sources: &[Source], name: &str) -> Result<Machine> {
    let source = Source::joined(sources);
    Ok(lower::lower(&json::read(&source)?, &source, name)?.machine)
}

ids! { ModelId, VertexId, EdgeId }

/// The models of all files, without their blocked elements.
struct Graph {
    models: IdVec<ModelId, String>,
    /// The actions of all models, in order.
    actions: Vec<Assignment>,
    vertices: IdVec<VertexId, Vertex>,
    edges: IdVec<EdgeId, Edge>,
    start: Start,
}

#[derive(Clone, Copy, PartialEq, Eq)]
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
