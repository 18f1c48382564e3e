//! Diagrams before layout, and breadth-first search.

use std::hash::Hash;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

/// Anything that is drawn as boxes and arrows: a protocol, an input automaton, a plan.
#[derive(Clone, Debug, Default)]
pub(crate) struct Graph {
    pub title: String,
    pub nodes: Vec<GraphNode>,
    pub edges: Vec<GraphEdge>,
}

impl Graph {
    pub fn add_node(&mut self, label: &str, initial: bool, accepting: bool) -> usize {
        self.nodes.push(GraphNode { label: label.into(), initial, accepting });
        self.nodes.len() - 1
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct GraphNode {
    pub label: String,
    pub initial: bool,
    pub accepting: bool,
}

/// `from` and `to` index the graph's nodes.
#[derive(Clone, Debug, Default)]
pub(crate) struct GraphEdge {
    pub from: usize,
    pub to: usize,
    pub label: String,
}

/// All that the starts lead to, in the order of a breadth-first search from each start in turn.
pub(crate) fn reachable<T: Copy + Eq + Hash, Next: IntoIterator<Item = T>>(
    starts: impl IntoIterator<Item = T>,
    mut successors: impl FnMut(T) -> Next,
) -> IndexSet<T, FxBuildHasher> {
    let (mut found, mut next) = (IndexSet::default(), 0);
    for start in starts {
        found.insert(start);
        while let Some(&node) = found.get_index(next) {
            found.extend(successors(node));
            next += 1;
        }
    }
    found
}
