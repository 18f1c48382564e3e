//! A plan as boxes and arrows.

use std::collections::{BTreeSet, VecDeque};

use super::{Leaf, Node, NodeId, Plan};
use crate::graph::{Graph, GraphEdge, GraphNode};
use crate::ids::Id;
use crate::locate::Explanation;
use crate::step::{describe_outputs, listed};

/// A box shows this many of its first lines, and as many of its last.
const LINES_AT_EACH_END: usize = 3;

impl Plan {
    /// A box holds the steps up to the next choice, and each arrow is an answer to the last of them.
    pub(crate) fn graph(&self) -> Graph {
        let title = format!("Locating a fault of {}", self.header.model);
        let mut graph = Graph { title, ..Graph::default() };
        let mut boxes: Vec<Option<usize>> = vec![None; self.nodes.len()];
        let mut pending = VecDeque::from([(NodeId::default(), None)]);
        while let Some((id, arrow)) = pending.pop_front() {
            let to = *boxes[id.index()].get_or_insert(graph.nodes.len());
            graph.edges.extend(arrow.map(|(from, label)| GraphEdge { from, to, label }));
            if to == graph.nodes.len() {
                let (mut lines, arrows) = self.stretch(id);
                if lines.len() > 2 * LINES_AT_EACH_END + 1 {
                    let hidden = LINES_AT_EACH_END..lines.len() - LINES_AT_EACH_END;
                    lines.splice(hidden.clone(), [format!("... {} more", hidden.len())]);
                }
                let (label, accepting) = (lines.join("\n"), arrows.is_empty());
                graph.nodes.push(GraphNode { label, initial: to == 0, accepting });
                pending.extend(arrows.into_iter().map(|(label, next)| (next, Some((to, label)))));
            }
        }
        graph
    }

    /// The lines of the box that starts at a node, and the arrows that leave it.
    fn stretch(&self, mut id: NodeId) -> (Vec<String>, Vec<(String, NodeId)>) {
        let mut lines = Vec::new();
        loop {
            let (stimulus, branches, otherwise) = match &self.nodes[id] {
                Node::Leaf(leaf) => return ([lines, self.verdict(leaf)].concat(), Vec::new()),
                Node::Step { stimulus, branches, otherwise } => (stimulus, branches, otherwise),
                Node::Reset(next) => {
                    lines.push("(reset)".into());
                    id = *next;
                    continue;
                }
            };
            let answer = |outputs: Option<_>| {
                outputs.map_or("(crash)".into(), |_| describe_outputs(outputs))
            };
            let arrows =
                branches.iter().map(|branch| (answer(branch.outputs.as_deref()), branch.next));
            let arrows: Vec<_> =
                arrows.chain(otherwise.map(|next| ("(other)".into(), next))).collect();
            match arrows.as_slice() {
                [(answer, next)] if !matches!(self.nodes[*next], Node::Leaf(_)) => {
                    lines.push(format!("{stimulus} / {answer}"));
                    id = *next;
                }
                _ => return ([lines, vec![stimulus.to_string()]].concat(), arrows),
            }
        }
    }

    fn verdict(&self, leaf: &Leaf) -> Vec<String> {
        if leaf.passed {
            return vec!["no fault seen".into()];
        }
        let lines =
            |one: &Explanation| one.faults.iter().map(|fault| fault.line).collect::<Vec<_>>();
        let lines = BTreeSet::from_iter(self.explanations(leaf).into_iter().flat_map(lines));
        let place = match lines.len() {
            1 => format!("line {}", listed(lines)),
            2..=4 => format!("lines {}", listed(lines)),
            many => format!("{many} lines"),
        };
        vec![self.blamed(leaf).join(" or "), place]
    }
}
