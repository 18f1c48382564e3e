//! From the JSON of one or more files to a graph.

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::graph::{Edge, Element, Graph, Start, Vertex, VertexId};
use super::script::{Assignment, ModelId, Script};
use crate::error::{Parsed, Result};
use crate::formats::Starts;
use crate::ids::Id;
use crate::source::{Source, Span};

/// Raw values are slices of the text, which gives them their spans.
type List<'a> = Option<Vec<&'a RawValue>>;

#[derive(Deserialize)]
#[serde(expecting = "a GraphWalker file, which is an object with `models`")]
struct File<'a> {
    #[serde(borrow)]
    models: Vec<WrittenModel<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a model")]
struct WrittenModel<'a> {
    name: Option<String>,
    start_element_id: Option<Key>,
    #[serde(borrow)]
    actions: List<'a>,
    #[serde(borrow)]
    vertices: List<'a>,
    #[serde(borrow)]
    edges: List<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a vertex or an edge")]
struct WrittenElement<'a> {
    id: Option<Key>,
    name: Option<String>,
    shared_state: Option<String>,
    source_vertex_id: Option<Key>,
    target_vertex_id: Option<Key>,
    #[serde(borrow)]
    guard: Option<&'a RawValue>,
    #[serde(borrow)]
    actions: List<'a>,
    #[serde(default)]
    properties: serde_json::Value,
}

impl WrittenElement<'_> {
    fn is_blocked(&self) -> bool {
        self.properties.get("blocked").is_some_and(|blocked| blocked == true || blocked == "true")
    }
}

/// An id, which GraphWalker also takes as a number.
#[derive(Clone, Deserialize, PartialEq, Eq, Hash)]
#[serde(from = "serde_json::Value")]
struct Key(String);

impl From<serde_json::Value> for Key {
    fn from(id: serde_json::Value) -> Self {
        Self(id.as_str().map_or_else(|| id.to_string(), String::from))
    }
}

pub(super) fn read(source: &Source, given: &mut Starts) -> Result<Graph> {
    let mut reader = Reader { source, graph: Graph::default() };
    for part in source.parts() {
        for model in reader.parse::<File>(after_comments(source.excerpt(part)))?.models {
            let start = reader.model(model)?;
            reader.graph.starts.extend(start);
        }
    }
    let mut graph = reader.graph;
    let found = |name: &str| Some(named(&graph, name)).filter(|all| !all.is_empty());
    let chosen = given.among(!graph.starts.is_empty(), found);
    if let Some([(_, first), (_, second), ..]) =
        chosen.iter().map(Vec::as_slice).find(|it| it.len() > 1)
    {
        let (model, id) = (&graph.models[first.model], &first.id);
        let error = source.error(second.span, "--start names this element and an earlier one");
        return Err(error.help(format!("give its model and its id, as in `{model}.{id}`")).into());
    }
    let mut starts: Vec<Start> = chosen.iter().map(|only| only[0].0).collect();
    starts.sort_unstable();
    starts.dedup();
    if !starts.is_empty() {
        graph.starts = starts;
    }
    if graph.starts.is_empty() {
        let wish = given.names.first().map(|wish| format!(", and none is named `{wish}`"));
        let message = format!(
            "no `startElementId` names a vertex or an edge that is not blocked{}",
            wish.unwrap_or_default()
        );
        let help = "name the start with --start, or if it is in another file, all files together";
        return Err(source.error(Span::default(), message).help(help).into());
    }
    Ok(graph)
}

/// The elements with this name or id, which may follow the name of their model and a dot.
fn named<'g>(graph: &'g Graph, name: &str) -> Vec<(Start, &'g Element)> {
    let vertices =
        graph.vertices.entries().map(|(id, vertex)| (Start::Vertex(id), &vertex.element));
    let edges = graph.edges.entries().map(|(id, edge)| (Start::Edge(id), &edge.element));
    let fits = |(_, element): &(Start, &Element)| {
        let within =
            name.strip_prefix(&graph.models[element.model]).and_then(|it| it.strip_prefix('.'));
        [name].into_iter().chain(within).any(|name| element.id == name || element.label() == name)
    };
    vertices.chain(edges).filter(fits).collect()
}

/// GraphWalker's reader allows comments, and many files begin with a licence.
fn after_comments(text: &str) -> &str {
    let mut rest = text.trim_start();
    while let Some((_, after)) = [("/*", "*/"), ("//", "\n")]
        .into_iter()
        .find_map(|(open, close)| rest.strip_prefix(open)?.split_once(close))
    {
        rest = after.trim_start();
    }
    rest
}

struct Reader<'a> {
    source: &'a Source,
    graph: Graph,
}

impl<'a> Reader<'a> {
    /// Adds a model, and returns its start element.
    fn model(&mut self, written: WrittenModel<'a>) -> Parsed<Option<Start>> {
        let unnamed = || format!("Model{}", self.graph.models.len() + 1);
        let name = written.name.unwrap_or_else(unnamed);
        let model = self.graph.models.push(name);
        let actions = self.actions(&written.actions, model)?;
        self.graph.actions.extend(actions);
        let is_start = |id: &Option<Key>| id.is_some() && *id == written.start_element_id;
        let mut start = None;

        // A blocked vertex is listed as `None`.
        let mut vertices: FxHashMap<Option<Key>, Option<VertexId>> = FxHashMap::default();
        for raw in written.vertices.into_iter().flatten() {
            let vertex: WrittenElement = self.parse(raw.get())?;
            let mut id = None;
            if !vertex.is_blocked() {
                let element = self.element(&vertex, raw, model)?;
                let shared_state = vertex.shared_state.filter(|name| !name.is_empty());
                id = Some(self.graph.vertices.push(Vertex { element, shared_state }));
            }
            start = start.or(id.filter(|_| is_start(&vertex.id)).map(Start::Vertex));
            if vertex.id.is_some() && vertices.insert(vertex.id, id).is_some() {
                let message = "an earlier vertex of this model has the same id";
                return Err(self.source.error(self.span(raw.get()), message));
            }
        }
        for raw in written.edges.into_iter().flatten() {
            let edge: WrittenElement = self.parse(raw.get())?;
            let source = vertices.get(&edge.source_vertex_id).copied();
            let target = vertices.get(&edge.target_vertex_id).copied();
            if edge.is_blocked() || source == Some(None) || target == Some(None) {
                continue;
            }
            let element = self.element(&edge, raw, model)?;
            let (source, Some(target)) = (source.flatten(), target.flatten()) else {
                let message = "the `targetVertexId` of this edge names no vertex of its model";
                return Err(self.source.error(element.span, message));
            };
            let script = edge.guard.map(|raw| self.script(raw, model, |script| script.guard()));
            let (guard, effect) = script.transpose()?.unwrap_or_default();
            // Guards are evaluated at the source, whichever edge is then taken.
            if let Some(source) = source {
                self.graph.vertices[source].element.actions.extend(effect);
            }
            let id = self.graph.edges.push(Edge { element, source, target, guard });
            start = start.or(is_start(&edge.id).then_some(Start::Edge(id)));
        }
        Ok(start)
    }

    fn element(&self, written: &WrittenElement, raw: &RawValue, model: ModelId) -> Parsed<Element> {
        let span = self.span(raw.get());
        let anonymous = || format!("{}_{}", model.index() + 1, self.source.line(span));
        Ok(Element {
            model,
            id: written.id.clone().map_or_else(anonymous, |id| id.0),
            name: written.name.clone().filter(|name| !name.is_empty()),
            actions: self.actions(&written.actions, model)?,
            span,
        })
    }

    fn actions(&self, scripts: &List, model: ModelId) -> Parsed<Vec<Assignment>> {
        let mut actions = Vec::new();
        for raw in scripts.iter().flatten() {
            actions.extend(self.script(raw, model, |script| script.actions())?);
        }
        Ok(actions)
    }

    fn script<T>(
        &self,
        raw: &RawValue,
        model: ModelId,
        parse: impl Fn(Script) -> Parsed<T>,
    ) -> Parsed<T> {
        let text: Option<String> = self.parse(raw.get())?;
        parse(Script::new(self.source, &text.unwrap_or_default(), self.span(raw.get()), model))
    }

    fn parse<'t, T: Deserialize<'t>>(&self, slice: &'t str) -> Parsed<T> {
        serde_json::from_str(slice).map_err(|cause| {
            let lines = slice.split_inclusive('\n').take(cause.line().saturating_sub(1));
            let offset = lines.map(str::len).sum::<usize>() + cause.column().saturating_sub(1);
            let at = self.span(slice).range().start + offset.min(slice.len());
            let place = format!(" at line {} column {}", cause.line(), cause.column());
            let message = format!("this is no GraphWalker model: {cause}").replace(&place, "");
            self.source.error((at..at).into(), message)
        })
    }

    fn span(&self, slice: &str) -> Span {
        let start = slice.as_ptr().addr() - self.source.text().as_ptr().addr();
        (start..start + slice.len()).into()
    }
}
