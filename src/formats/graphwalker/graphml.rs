//! From a drawing that yEd has saved to a graph. All that counts is in the labels.

use roxmltree::Node;
use rustc_hash::FxHashMap;

use super::graph::{Element, Graph, Start, Vertex, VertexId};
use crate::error::Parsed;
use crate::formats::javascript::{ModelId, Script};
use crate::formats::syntaxes::parse_xml;
use crate::source::{Source, Span};

const KEYWORDS: [&str; 8] =
    ["SHARED", "REQTAG", "INIT", "BLOCKED", "weight", "dependency", "INDEGREE", "OUTDEGREE"];

/// `name [guard] / actions`, and keywords, in any order.
#[derive(Default)]
struct Label<'t> {
    name: &'t str,
    guard: &'t str,
    actions: &'t str,
    shared: Option<&'t str>,
    requirements: Vec<String>,
    is_blocked: bool,
}

fn keyword(text: &str) -> Option<(&'static str, &str)> {
    KEYWORDS.into_iter().find_map(|word| {
        let rest = text.strip_prefix(word)?;
        let is_alone =
            word == "BLOCKED" && !rest.starts_with(|it: char| it.is_alphanumeric() || it == '_');
        let value = rest.trim_start().strip_prefix([':', '=']).filter(|it| !it.starts_with('='));
        Some((word, if is_alone { rest } else { value?.trim_start() }))
    })
}

/// Where a script ends: at a keyword that starts a line or a statement.
fn end_of_script(text: &str) -> usize {
    let ends = text.match_indices(['\n', ';']).map(|it| it.0 + 1);
    // An assignment to a variable called `weight` has a `;` after it.
    let is_statement = |rest: &str| {
        rest.starts_with(char::is_lowercase)
            && rest.lines().next().is_some_and(|it| it.contains(';'))
    };
    let mut ends = ends.filter(|at| !is_statement(text[*at..].trim_start()));
    ends.find(|at| keyword(text[*at..].trim_start()).is_some()).unwrap_or(text.len())
}

impl<'t> Label<'t> {
    fn parse(text: &'t str) -> Result<Self, String> {
        let (mut label, mut rest) = (Self::default(), text.trim_start());
        let word = |text: &str| {
            text.find(|it: char| it.is_whitespace() || "[/".contains(it)).unwrap_or(text.len())
        };
        while !rest.is_empty() {
            rest = match keyword(rest) {
                Some(("BLOCKED", after)) => {
                    label.is_blocked = true;
                    after
                }
                Some(("REQTAG", after)) => {
                    let (tags, after) = after.split_once('\n').unwrap_or((after, ""));
                    label.requirements.extend(
                        tags.split(',').map(|it| it.trim().to_owned()).filter(|it| !it.is_empty()),
                    );
                    after
                }
                Some(("INIT", after)) => label.script(after)?,
                Some((key @ ("INDEGREE" | "OUTDEGREE"), _)) => {
                    return Err(format!("`{key}` is not part of GraphWalker"));
                }
                Some((key, after)) => {
                    let (value, after) = after.split_at(word(after));
                    label.shared = label.shared.or((key == "SHARED").then_some(value));
                    after
                }
                None if let Some(after) = rest.strip_prefix("/*") => {
                    after.split_once("*/").ok_or("this comment is never closed")?.1
                }
                None if rest.starts_with("//") => rest.split_once('\n').map_or("", |it| it.1),
                None if let Some(after) = rest.strip_prefix('/') => label.script(after)?,
                None if rest.starts_with('[') && label.guard.is_empty() => {
                    let end = crate::formats::syntaxes::closing(rest)
                        .ok_or("this guard is never closed")?;
                    label.guard = &rest[1..end];
                    &rest[end + 1..]
                }
                None if label.name.is_empty() && word(rest) > 0 => {
                    let after;
                    (label.name, after) = rest.split_at(word(rest));
                    after
                }
                None => {
                    return Err(format!(
                        "`{}` is no name, guard, action or keyword here",
                        rest.lines().next().unwrap_or(rest)
                    ));
                }
            }
            .trim_start();
        }
        Ok(label)
    }

    fn script(&mut self, text: &'t str) -> Result<&'t str, String> {
        let (own, rest) = text.split_at(end_of_script(text));
        match std::mem::replace(&mut self.actions, own) {
            "" => Ok(rest),
            _ => Err("this label has two lists of actions".into()),
        }
    }
}

struct Reader<'a> {
    source: &'a Source,
    /// Where the file starts in the source.
    offset: usize,
    model: ModelId,
}

/// Adds the model of one file.
pub(super) fn read(source: &Source, part: Span, graph: &mut Graph) -> Parsed<()> {
    let document = parse_xml(source, part, "graphml")?;
    let name =
        std::path::Path::new(source.file(part)).file_stem().unwrap_or_default().to_string_lossy();
    let reader =
        Reader { source, offset: part.range().start, model: graph.models.push(name.into()) };
    let all = |tag| {
        document.descendants().filter(move |it| {
            it.has_tag_name(tag) && it.parent().is_some_and(|it| it.has_tag_name("graph"))
        })
    };
    // A blocked vertex has no id here, and neither has the start.
    let (mut vertices, mut start) = (FxHashMap::<&str, Option<VertexId>>::default(), None);
    let is_decoration = |node: &Node| {
        node.descendants().any(|it| it.has_tag_name("graph") || it.has_tag_name("UMLNoteNode"))
    };
    for node in all("node").filter(|it| !is_decoration(it)) {
        let ((text, span), id) =
            (reader.label(node, "NodeLabel"), node.attribute("id").unwrap_or_default());
        let label = Label::parse(&text).map_err(|cause| source.error(span, cause))?;
        let mut element = reader.element(node, &label, span)?;
        // `INIT` runs before any walk.
        graph.actions.append(&mut element.actions);
        let mut vertex = None;
        if label.name.eq_ignore_ascii_case("start") {
            if start.replace(id).is_some() {
                return Err(source.error(span, "a model has one `Start`"));
            }
        } else if label.is_blocked {
            graph.blocked += 1;
        } else if !label.guard.is_empty() {
            return Err(source.error(span, "only an edge can have a guard"));
        } else {
            vertex = Some(
                graph
                    .vertices
                    .push(Vertex { element, shared_state: label.shared.map(String::from) }),
            );
        }
        if vertices.insert(id, vertex).is_some() {
            return Err(source.error(span, "an earlier vertex has the same id"));
        }
    }
    for edge in all("edge") {
        let (text, span) = reader.label(edge, "EdgeLabel");
        let label = Label::parse(&text).map_err(|cause| source.error(span, cause))?;
        let [from, to] = ["source", "target"].map(|end| edge.attribute(end).unwrap_or_default());
        let (Some(own), Some(target)) =
            (vertices.get(from), vertices.get(to).filter(|_| Some(to) != start))
        else {
            return Err(
                source.error(span, "an edge must join two vertices, and cannot lead to `Start`")
            );
        };
        let is_start = Some(from) == start;
        if let Some(target) = target.filter(|_| !label.is_blocked && (is_start || own.is_some())) {
            let guard = Script::of_model(source, label.guard, span, reader.model).value()?;
            let id = graph.add_edge(
                reader.element(edge, &label, span)?,
                (*own, target),
                guard,
                source,
            )?;
            graph.starts.extend(is_start.then_some(Start::Edge(id)));
        }
    }
    Ok(())
}

impl Reader<'_> {
    /// The text of all its labels, and the place of the first.
    fn label(&self, of: Node, tag: &str) -> (String, Span) {
        let labels = of.descendants().filter(|it| it.has_tag_name(tag));
        let texts = Vec::from_iter(
            labels
                .flat_map(|it| it.children())
                .filter(|it| it.is_text() && it.text().is_some_and(|it| !it.trim().is_empty())),
        );
        let at = texts.first().map_or(of.range().start..of.range().start + 5, Node::range);
        let text = Vec::from_iter(texts.iter().filter_map(Node::text)).join("\n");
        (text, (self.offset + at.start..self.offset + at.end).into())
    }

    fn element(&self, node: Node, label: &Label, span: Span) -> Parsed<Element> {
        Ok(Element {
            model: self.model,
            id: node
                .attribute("id")
                .map_or_else(|| format!("line_{}", self.source.line(span)), String::from),
            name: Some(label.name.to_owned()).filter(|it| !it.is_empty()),
            actions: Script::of_model(self.source, label.actions, span, self.model).actions()?,
            requirements: label.requirements.clone(),
            span,
        })
    }
}
