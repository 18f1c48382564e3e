//! The vertices and edges of GraphWalker files.

use crate::error::Parsed;
use crate::formats::javascript::{Action, TermKind, simplify};
use crate::formats::javascript::{Assignment, ModelId, Term};
use crate::ids::{IdVec, ids};
use crate::source::Source;
use crate::source::Span;

ids! { VertexId, EdgeId }

/// The models of all files, without their blocked elements.
#[derive(Default)]
pub(super) struct Graph {
    pub models: IdVec<ModelId, String>,
    /// The actions of all models, in order.
    pub actions: Vec<Action>,
    pub vertices: IdVec<VertexId, Vertex>,
    pub edges: IdVec<EdgeId, Edge>,
    /// A walk may begin at any of them. There is at least one.
    pub starts: Vec<Start>,
    /// How many vertices are blocked.
    pub blocked: usize,
    /// The predefined path of each model that has one, and where it is.
    pub paths: Vec<(Vec<EdgeId>, Span)>,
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
    pub actions: Vec<Action>,
    pub requirements: Vec<String>,
    pub span: Span,
}

impl Graph {
    pub fn scripts(&self) -> Vec<&[Action]> {
        let edges = self.edges.iter().map(|edge| &edge.element);
        let elements = edges.chain(self.vertices.iter().map(|vertex| &vertex.element));
        [&self.actions]
            .into_iter()
            .chain(elements.map(|it| &it.actions))
            .map(Vec::as_slice)
            .collect()
    }

    pub fn simplify(&mut self, source: &Source) -> Parsed<()> {
        let (mut scripts, mut guards) = (vec![&mut self.actions], Vec::new());
        scripts.extend(self.vertices.iter_mut().map(|it| &mut it.element.actions));
        for Edge { element, guard, .. } in self.edges.iter_mut() {
            scripts.push(&mut element.actions);
            guards.extend(guard);
        }
        simplify(source, scripts, guards)
    }

    /// `guard` is the condition, and what evaluating it does.
    pub fn add_edge(
        &mut self,
        element: Element,
        (source, target): (Option<VertexId>, VertexId),
        (guard, effects): (Option<Term>, Vec<Action>),
        file: &Source,
    ) -> Parsed<EdgeId> {
        // A guard such as `ok = true` runs at the source, whichever edge is then taken.
        let guard = match &effects[..] {
            [] => guard,
            [
                Action::Assign(Assignment {
                    value: value @ Term { kind: TermKind::Bool(_), .. },
                    ..
                }),
            ] => Some(value.clone()),
            _ => {
                let span = effects[0].term().map_or(element.span, |it| it.span);
                return Err(file
                    .error(span, "this guard is an assignment")
                    .help("write `==` to compare"));
            }
        };
        source.into_iter().for_each(|it| self.vertices[it].element.actions.extend(effects.clone()));
        Ok(self.edges.push(Edge { element, source, target, guard }))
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
