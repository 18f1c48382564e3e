//! Placing boxes and routing arrows, with `graphlay`.
//!
//! Each label is a box of its own that its arrow passes through. Labels of several lines then
//! overlap nothing, and it is never in doubt which arrow one belongs to.

use graphlay::{Direction, Effort, GraphBuilder, LayoutOptions, NodeId, Point, Rect, Size};

use crate::error::{Error, Result};
use crate::graph::reachable;
use graphlay::Node;

/// An arrow between two boxes, by their positions in the list of boxes.
pub(super) struct Link {
    pub from: usize,
    pub to: usize,
    pub label: Option<Size>,
    /// The box in which its label lies.
    pub within: Option<usize>,
}

pub(super) struct Route {
    /// From the source to the target, in two pieces if a label lies between them.
    pub pieces: Vec<Vec<Point>>,
    pub label: Option<Rect>,
}

pub(super) struct Layout {
    pub boxes: Vec<Rect>,
    pub routes: Vec<Route>,
    pub bounds: Rect,
}

/// Lays the boxes out from the top down, starting with the `roots`. Each comes with the earlier box that
/// it lies in, if any.
pub(super) fn arrange(
    sizes: &[(Size, Option<usize>)],
    links: &[Link],
    roots: &[usize],
) -> Result<Layout> {
    let mut builder = GraphBuilder::new();
    let mut nodes: Vec<NodeId> = Vec::new();
    for (size, within) in sizes.iter().copied() {
        nodes.push(builder.add_node(Node {
            size,
            parent: within.map(|it| nodes[it]),
            ..Node::default()
        }));
    }
    let mut planned = Vec::new();
    // Turning the upward arrows round here keeps a label between the two ends of its arrow.
    for (link, upward) in links.iter().zip(upward(sizes, links, roots)) {
        let (from, to) = (nodes[link.from], nodes[link.to]);
        let label = link.label.map(|size| {
            builder.add_node(Node {
                size,
                parent: link.within.map(|it| nodes[it]),
                ..Node::default()
            })
        });
        let legs = match label {
            Some(label) => vec![(from, label, upward), (label, to, upward || from == to)],
            None => vec![(from, to, upward)],
        };
        let connect = |(from, to, turned)| match turned {
            true => (builder.connect(to, from), true),
            false => (builder.connect(from, to), false),
        };
        planned.push((label, legs.into_iter().map(connect).collect::<Vec<_>>()));
    }
    let placed = graphlay::layout(&builder.build(), &options())
        .map_err(|cause| Error::Internal(format!("the layout failed: {cause}")))?;
    let rect = |id: NodeId| {
        Rect::from_center(placed.nodes[id.index()].center, placed.nodes[id.index()].size)
    };
    let piece = |(edge, turned): (graphlay::EdgeId, bool)| {
        let points = placed.edges[edge.index()].points.iter().copied();
        if turned { points.rev().collect() } else { points.collect() }
    };
    let route = |(label, legs): (Option<NodeId>, Vec<_>)| Route {
        pieces: legs.into_iter().map(piece).collect(),
        label: label.map(rect),
    };
    let routes = planned.into_iter().map(route).collect();
    Ok(Layout { boxes: nodes.into_iter().map(rect).collect(), routes, bounds: placed.bounds })
}

fn options() -> LayoutOptions {
    let mut options = LayoutOptions::layered_default();
    options.direction = Direction::TopBottom;
    options.effort = Effort::Fast;
    options.spacing.layer_gap = 32.0;
    options.spacing.node_gap = 24.0;
    options.spacing.dummy_gap = 16.0;
    options.spacing.stub = 12.0;
    options.spacing.compound_padding = 26.0;
    // The name of a box stands in its padding, since arrows would end below a header.
    options.spacing.compound_header = 0.0;
    options
}

/// Which links point up: those that close a cycle by leading back towards the roots.
fn upward(boxes: &[(Size, Option<usize>)], links: &[Link], roots: &[usize]) -> Vec<bool> {
    // What counts are the outermost boxes that a link leaves and enters.
    let lifted = |end: usize, link: &Link| {
        std::iter::successors(Some(end), |it| boxes[*it].1)
            .find(|it| boxes[*it].1 == link.within)
            .unwrap_or(end)
    };
    let links = Vec::from_iter(links.iter().map(|it| Link {
        from: lifted(it.from, it),
        to: lifted(it.to, it),
        ..*it
    }));
    let count = boxes.len();
    let mut successors = vec![Vec::new(); count];
    links.iter().for_each(|link| successors[link.from].push(link.to));
    let onward = |node: usize| successors[node].iter().copied();
    let order = reachable(roots.iter().copied().chain(0..count), onward);
    let is_upward = |link: &Link| {
        order.get_index_of(&link.to) < order.get_index_of(&link.from)
            && reachable([link.to], onward).contains(&link.from)
    };
    links.iter().map(is_upward).collect()
}
