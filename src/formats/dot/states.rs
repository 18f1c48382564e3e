//! Which nodes are states, which one is initial, and what states emit.

use super::attributes::Key;
use super::graph::{Edge, Graph, Node, NodeId};
use super::label::{Shown, spaced};
use crate::error::Parsed;
use crate::formats::Starts;
use crate::ids::IdVec;
use crate::model::{Machine, State, StateId};
use crate::source::{Source, Span};

/// LearnLib and AALpy mark the initial state with an edge from a node named like this.
pub(super) const START: &str = "__start";
/// Without a marker, the initial state has one of the first names, or else one of the second.
const USUAL_STARTS: [[&str; 3]; 2] = [["s0", "q0", "0"], ["s1", "q1", "1"]];

pub(super) struct States<'g> {
    pub source: &'g Source,
    pub graph: &'g Graph<'g>,
    /// The state of each node; `None` if it only points at the initial state.
    pub ids: IdVec<NodeId, Option<StateId>>,
}

impl<'g> States<'g> {
    /// Adds the states to the machine.
    pub fn new(source: &'g Source, graph: &'g Graph<'g>, machine: &mut Machine) -> Self {
        let is_mute = |node: &Node| {
            shape(node, source) == "point"
                || node.attributes.text(Key::Style, source).contains("invis")
        };
        let is_bare = |node: &Node| matches!(&*shape(node, source), "none" | "plaintext" | "plain");
        let mut is_marker: IdVec<NodeId, bool> =
            graph.nodes.iter().map(|node| is_mute(node) || is_bare(node)).collect();
        // A node that is only drawn like a marker is a state if transitions enter or leave it.
        for edge in &graph.edges {
            is_marker[edge.target] &= is_layout(edge, source);
            if is_marker[edge.source] {
                let label = edge.attributes.text(Key::Label, source);
                let is_caption = is_mute(&graph.nodes[edge.source]) && !label.contains('/');
                is_marker[edge.source] = label.trim().is_empty() || is_caption;
            }
        }
        let state = |(id, node): (NodeId, &Node)| {
            let is_state = !is_marker[id] && !node.name.starts_with(START);
            is_state.then(|| machine.states.push(State::new(&*node.name, node.span)))
        };
        Self { source, graph, ids: graph.nodes.entries().map(state).collect() }
    }

    fn all(&self) -> impl Iterator<Item = (NodeId, &'g Node<'g>)> {
        self.graph.nodes.entries().filter(|(id, _)| self.ids[*id].is_some())
    }

    /// The edges that are transitions.
    pub fn transitions(&self) -> Parsed<Vec<&'g Edge>> {
        let mut transitions = Vec::new();
        for edge in self.graph.edges.iter().filter(|edge| !is_layout(edge, self.source)) {
            let text = |key| edge.attributes.text(key, self.source);
            let refuse = |message| self.source.error(edge.span, message);
            if self.ids[edge.target].is_none() {
                return Err(refuse("no edge may lead to the start marker"));
            }
            if edge.source != edge.target && matches!(&*text(Key::Direction), "back" | "both") {
                let help = "write each transition from its source to its target";
                return Err(refuse("`dir` draws this arrow another way").help(help));
            }
            if self.ids[edge.source].is_some() {
                transitions.push(edge);
            } else if text(Key::Label).trim().strip_prefix('/').is_some_and(|it| !it.is_empty()) {
                let help = "give the outputs to the states, as in `s0 / x`";
                return Err(refuse("the start marker's edge has an output").help(help));
            }
        }
        Ok(transitions)
    }

    /// Where the edges may have no outputs, a second text at a state could be its output.
    pub fn refuse_captions(&self) -> Parsed<()> {
        for (_, node) in self.all() {
            let label = node.attributes.get(Key::Label);
            let has_two_parts = match label.map(|it| Shown::of(self.source, it)).transpose()? {
                Some(Shown::Lines { lines, .. }) => lines.len() > 1 || lines.concat().contains('|'),
                _ => false,
            };
            if let Some(span) = label.filter(|_| has_two_parts).or(node.attributes.get(Key::Aside))
            {
                let cause = "it is unclear whether the states or the edges have the outputs";
                let help = "write `name / output` on each state, or `input / output` on each edge";
                return Err(self.source.error(span, cause).help(help));
            }
        }
        Ok(())
    }

    pub fn initial(&self, starts: &mut Starts) -> Parsed<NodeId> {
        let refuse = |span, message: &str| self.source.error(span, message);
        let mut marked = self.graph.edges.iter().filter(|edge| {
            self.ids[edge.source].is_none()
                && self.ids[edge.target].is_some()
                && !is_layout(edge, self.source)
        });
        let first = marked.next().map(|edge| edge.target);
        let named = |name: &str| self.all().find(|(_, node)| node.name == name).map(|(id, _)| id);
        match starts.among(first.is_some(), named)[..] {
            [] => {}
            [given] => return Ok(given),
            [_, second, ..] => {
                let span = self.graph.nodes[second].span;
                return Err(refuse(span, "--start names a second initial state"));
            }
        }
        if let Some(second) = marked.find(|edge| Some(edge.target) != first) {
            return Err(refuse(second.span, "this marks a second initial state"));
        }
        if let Some(marked) = first {
            return Ok(marked);
        }
        let usual =
            USUAL_STARTS.map(|names| names.into_iter().filter_map(named).collect::<Vec<_>>());
        let usual = usual.into_iter().find(|found| !found.is_empty());
        let candidates = usual.unwrap_or_else(|| self.all().map(|(id, _)| id).take(2).collect());
        match &candidates[..] {
            &[initial] => Ok(initial),
            [] => Err(refuse(Span::default(), "this graph has no states")),
            [example, ..] => {
                let Node { name, span, .. } = &self.graph.nodes[*example];
                let wish = starts.names.first().map(|wish| format!(", and none is named `{wish}`"));
                let message = format!("no state is marked as initial{}", wish.unwrap_or_default());
                let help = format!(
                    "name it with --start, as in `--start {name}`, or add `{START}0 -> {name}`"
                );
                Err(refuse(*span, &message).help(help))
            }
        }
    }

    /// What each state of a Moore machine or a DFA emits; `None` for any other machine. With
    /// `slashes`, the edges could have outputs, so a `/` in only some states is part of their names.
    pub fn outputs(&self, slashes: bool) -> Parsed<Option<IdVec<NodeId, Option<String>>>> {
        let mut outputs: IdVec<NodeId, _> = self.graph.nodes.iter().map(|_| None).collect();
        let (mut example, mut is_record) = (None, false);
        let has_records = self.all().any(|(_, node)| shape(node, self.source).ends_with("record"));
        for (id, node) in self.all() {
            if let Some((output, record)) = self.output(node, has_records)? {
                (outputs[id], example, is_record) = (Some(output), Some(node), is_record | record);
            }
        }
        let ends = self.graph.edges.iter().flat_map(|edge| [edge.source, edge.target]);
        let silent = ends.filter(|id| self.ids[*id].is_some()).find(|id| outputs[*id].is_none());
        let accepting = self.all().find(|(_, node)| self.is_accepting(node));
        match (example.filter(|_| silent.is_none() || is_record || !slashes), silent, accepting) {
            (None, _, None) => Ok(None),
            (None, _, Some(_)) => {
                let word = |node| if self.is_accepting(node) { "accept" } else { "reject" };
                Ok(Some(self.graph.nodes.iter().map(|node| Some(word(node).into())).collect()))
            }
            (Some(_), None, _) => Ok(Some(outputs)),
            (Some(Node { name, .. }), Some(silent), _) => {
                let message = format!("this state has no output, though `{name}` has one");
                Err(self.source.error(self.graph.nodes[silent].span, message))
            }
        }
    }

    /// What each state shows.
    pub fn names(&self) -> Parsed<IdVec<NodeId, Option<String>>> {
        let name = |node: &Node| {
            let shown =
                node.attributes.get(Key::Label).map(|it| Shown::of(self.source, it)).transpose()?;
            let text =
                shown.map(|it| it.text().replace(r"\N", &node.name)).filter(|it| !it.is_empty());
            Ok(Some(text.unwrap_or(node.name.to_string())))
        };
        self.graph.nodes.iter().map(name).collect()
    }

    fn is_accepting(&self, node: &Node) -> bool {
        let shape = shape(node, self.source);
        let rings = node.attributes.text(Key::Peripheries, self.source).parse::<u32>();
        rings.map_or(shape.starts_with("double") || shape.starts_with("triple"), |rings| rings > 1)
    }

    /// The output in `name|output` among records or in `name / output`, and whether it is the former.
    fn output(&self, node: &Node, has_records: bool) -> Parsed<Option<(String, bool)>> {
        let label = node.attributes.get(Key::Label);
        let shown = label.map(|label| Shown::of(self.source, label)).transpose()?;
        // `\N` stands for the node's name, unless its backslash is escaped.
        let is_escaped = label.is_some_and(|label| self.source.excerpt(label).contains(r"\\N"));
        let name = if is_escaped { r"\N" } else { &node.name };
        let text = shown.as_ref().map(|shown| shown.text().replace(r"\N", name));
        let text = text.as_deref().unwrap_or(&node.name);
        if (has_records || matches!(shown, Some(Shown::Cells(_))))
            && let Some((name, output)) = text.split_once('|')
        {
            let braced = output.strip_suffix('}').filter(|_| name.starts_with('{'));
            return Ok(Some((braced.unwrap_or(output).trim().into(), true)));
        }
        let parts =
            spaced(text).or_else(|| text.split_once('/')).filter(|parts| !parts.0.is_empty());
        Ok(parts.map(|(_, output)| (output.trim().into(), false)))
    }
}

fn shape(node: &Node, source: &Source) -> String {
    node.attributes.text(Key::Shape, source).to_lowercase()
}

/// An invisible edge without a label only places nodes.
fn is_layout(edge: &Edge, source: &Source) -> bool {
    let text = |key| edge.attributes.text(key, source);
    text(Key::Style).contains("invis") && text(Key::Label).trim().is_empty()
}
