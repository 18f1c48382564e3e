//! Choosing how much of a diagram a picture shows.

use std::collections::BTreeMap;

use super::Diagram;
use crate::step::counted;

/// A diagram within both bounds is drawn whole.
const MOST_NODES: usize = 80;
const MOST_ARROWS: usize = 160;
/// The size of a part, unless its focus needs more.
const PART_NODES: usize = 16;
const PART_ARROWS: usize = 32;

/// What a picture should show, the most important first. Without any, it is the initial nodes.
#[derive(Clone, Debug, Default)]
pub(crate) struct Focus {
    pub nodes: Vec<usize>,
    pub edges: Vec<usize>,
    /// Show this many nodes around the focus, even if more would fit.
    pub size: Option<usize>,
}

/// Edges that are drawn as one arrow: their source, their target, and whether time fires them.
pub(super) type Arrow = (usize, usize, bool);

pub(super) struct Part {
    /// The nodes shown, in ascending order.
    pub nodes: Vec<usize>,
    /// How many there are.
    all: usize,
    /// The edges of each arrow.
    pub arrows: BTreeMap<Arrow, Vec<usize>>,
    /// By node, the number of edges that leave it and have no arrow.
    pub left_out: Vec<usize>,
    /// By node, the edges that are listed in its box.
    pub internal: Vec<Vec<usize>>,
}

impl Part {
    pub fn of(diagram: &Diagram, focus: &Focus) -> Self {
        let count = diagram.graph.nodes.len();
        let mut part = Self {
            nodes: (0..count).collect(),
            all: count,
            arrows: BTreeMap::new(),
            left_out: vec![0; count],
            internal: vec![Vec::new(); count],
        };
        for (index, edge) in diagram.graph.edges.iter().enumerate() {
            if diagram.internal.contains(&index) {
                part.internal[edge.from].push(index);
            } else {
                part.arrows.entry(arrow(diagram, index)).or_default().push(index);
            }
        }
        let whole = match focus.size {
            Some(size) => count <= size && part.arrows.len() <= MOST_ARROWS.max(2 * size),
            None => count <= MOST_NODES && part.arrows.len() <= MOST_ARROWS,
        };
        if !whole {
            part.narrow(diagram, focus);
        }
        part.nodes.retain(|it| diagram.nesting.is_shown(*it));
        part.all = count - usize::from(diagram.nesting.is_bare);
        part
    }

    /// What the picture leaves out, if anything.
    pub fn note(&self) -> Option<String> {
        let (shown, all) = (self.nodes.len(), self.all);
        let states = counted(all, "state");
        match self.left_out.iter().sum::<usize>() {
            _ if shown < all => Some(format!("only a part is drawn: {shown} of {states}")),
            0 => None,
            edges => {
                Some(format!("only a part is drawn: it omits {}", counted(edges, "transition")))
            }
        }
    }

    /// Keeps the focus, then grows breadth first, then adds arrows between the nodes kept.
    fn narrow(&mut self, diagram: &Diagram, focus: &Focus) {
        let graph = &diagram.graph;
        let mut rest = std::mem::take(&mut self.arrows);
        let room = focus.size.unwrap_or(MOST_NODES / 2);
        self.nodes.clear();
        for node in &focus.nodes {
            self.admit(*node, room);
        }
        for key in focus.edges.iter().map(|edge| arrow(diagram, *edge)) {
            if self.arrows.len() < MOST_ARROWS / 2
                && self.admit(key.0, room)
                && self.admit(key.1, room)
            {
                self.arrows.extend(rest.remove_entry(&key));
            }
        }
        if self.nodes.is_empty() {
            self.nodes.push(graph.nodes.iter().position(|node| node.initial).unwrap_or(0));
        }
        let room = focus.size.unwrap_or(PART_NODES);
        let mut next = 0;
        while let Some(&node) = self.nodes.get(next).filter(|_| self.nodes.len() < room) {
            next += 1;
            diagram.nesting.children(node).iter().for_each(|it| _ = self.admit(*it, room));
            let leaving = rest.range((node, 0, false)..(node + 1, 0, false));
            for key in leaving.map(|(key, _)| *key).collect::<Vec<_>>() {
                if !self.nodes.contains(&key.1) && self.admit(key.1, room) {
                    self.arrows.extend(rest.remove_entry(&key));
                }
            }
        }
        let room = focus.size.map_or(PART_ARROWS, |size| MOST_ARROWS.max(2 * size));
        for &node in &self.nodes {
            let leaving = rest.range((node, 0, false)..(node + 1, 0, false)).map(|(key, _)| *key);
            let inside = leaving.filter(|key| self.nodes.contains(&key.1));
            for key in inside.take(room.saturating_sub(self.arrows.len())).collect::<Vec<_>>() {
                self.arrows.extend(rest.remove_entry(&key));
            }
        }
        let around = Vec::from_iter(self.nodes.iter().flat_map(|it| diagram.nesting.around(*it)));
        self.nodes.extend(around);
        self.nodes.sort_unstable();
        self.nodes.dedup();
        rest.iter().for_each(|(key, edges)| self.left_out[key.0] += edges.len());
    }

    /// Whether the node is shown, after adding it if there is room.
    fn admit(&mut self, node: usize, room: usize) -> bool {
        let new = !self.nodes.contains(&node);
        if new && self.nodes.len() < room {
            self.nodes.push(node);
            return true;
        }
        !new
    }
}

fn arrow(diagram: &Diagram, index: usize) -> Arrow {
    let edge = &diagram.graph.edges[index];
    (edge.from, edge.to, diagram.timeouts.contains(&index))
}
