//! Diagrams before layout.

/// Anything that is drawn as boxes and arrows: a protocol, an input automaton, a plan.
#[derive(Clone, Debug, Default)]
pub(crate) struct Graph {
    pub title: String,
    pub nodes: Vec<GraphNode>,
    pub edges: Vec<GraphEdge>,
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
