//! From the JSON of one or more files to a graph.

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::graph::{Element, Graph, Start, Vertex, VertexId};
use crate::error::Parsed;
use crate::formats::javascript::Action;
use crate::formats::javascript::{ModelId, Script};
use crate::formats::syntaxes::parse_json;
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
    predefined_path_edge_ids: List<'a>,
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
    requirements: Option<Vec<Key>>,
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

/// Adds the models of one file.
pub(super) fn read(source: &Source, part: Span, graph: &mut Graph) -> Parsed<()> {
    let mut reader = Reader { source, graph };
    for model in reader.parse::<File>(after_comments(source.excerpt(part)))?.models {
        let start = reader.model(model)?;
        reader.graph.starts.extend(start);
    }
    Ok(())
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
    graph: &'a mut Graph,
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
            self.graph.blocked += usize::from(vertex.is_blocked());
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
        let mut edges = FxHashMap::default();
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
            let guard = edge.guard.map(|raw| self.script(raw, model, |script| script.value()));
            let id = self.graph.add_edge(
                element,
                (source, target),
                guard.transpose()?.unwrap_or_default(),
                self.source,
            )?;
            edges.insert(edge.id.clone(), id);
            start = start.or(is_start(&edge.id).then_some(Start::Edge(id)));
        }
        let path = written.predefined_path_edge_ids.unwrap_or_default();
        let edge = |raw: &&RawValue| {
            let missing = || {
                self.source
                    .error(self.span(raw.get()), "the model has no such edge, or it is blocked")
            };
            edges.get(&Some(self.parse(raw.get())?)).copied().ok_or_else(missing)
        };
        if let Some(first) = path.first() {
            let path = (path.iter().map(edge).collect::<Parsed<_>>()?, self.span(first.get()));
            self.graph.paths.push(path);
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
            requirements: written.requirements.iter().flatten().map(|it| it.0.clone()).collect(),
            span,
        })
    }

    fn actions(&self, scripts: &List, model: ModelId) -> Parsed<Vec<Action>> {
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
        parse(Script::of_model(
            self.source,
            &text.unwrap_or_default(),
            self.span(raw.get().trim_matches('"')),
            model,
        ))
    }

    fn parse<'t, T: Deserialize<'t>>(&self, slice: &'t str) -> Parsed<T> {
        parse_json(self.source, slice, "GraphWalker model")
    }

    fn span(&self, slice: &str) -> Span {
        self.source.span_of(slice)
    }
}
