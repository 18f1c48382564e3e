//! Placing boxes and routing arrows, with `graphlay`.
//!
//! Each label is a box of its own that its arrow passes through. Labels of several lines then
//! overlap nothing, and it is never in doubt which arrow one belongs to.

use graphlay::{
    Direction, Edge, Effort, GraphBuilder, LabelReservation, LayoutOptions, LoopSide, NodeId,
    Point, Rect, Size,
};

use crate::error::{Error, Result};

/// An arrow between two boxes, by their positions in the list of boxes.
pub(super) struct Link {
    pub from: usize,
    pub to: usize,
    pub label: Option<Size>,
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

/// Lays the boxes out from the top down, starting with the `roots`.
pub(super) fn arrange(sizes: &[Size], links: &[Link], roots: &[usize]) -> Result<Layout> {
    let mut builder = GraphBuilder::new();
    let nodes: Vec<NodeId> = sizes.iter().map(|size| builder.add_box(*size)).collect();
    let order = breadth_first(sizes.len(), links, roots);
    let mut planned = Vec::new();
    for link in links {
        // Turning the upward arrows round here keeps a label between the two ends of its arrow.
        let upward = order[link.to] < order[link.from];
        let (top, bottom) = if upward { (link.to, link.from) } else { (link.from, link.to) };
        let (top, bottom) = (nodes[top], nodes[bottom]);
        let label = link.label.filter(|_| top != bottom).map(|size| builder.add_box(size));
        let edges = match label {
            Some(label) => vec![builder.connect(top, label), builder.connect(label, bottom)],
            None => {
                vec![builder.add_edge(Edge { label_size: link.label, ..Edge::new(top, bottom) })]
            }
        };
        planned.push((upward, label, edges));
    }
    let placed = graphlay::layout(&builder.build(), &options())
        .map_err(|cause| Error::Internal(format!("the layout failed: {cause}")))?;
    let rect = |id: NodeId| {
        Rect::from_center(placed.nodes[id.index()].center, placed.nodes[id.index()].size)
    };
    let mut routes = Vec::new();
    for (link, (upward, label, edges)) in links.iter().zip(planned) {
        let mut pieces: Vec<Vec<Point>> =
            edges.iter().map(|edge| placed.edges[edge.index()].points.clone()).collect();
        if upward {
            pieces.reverse();
            pieces.iter_mut().for_each(|piece| piece.reverse());
        }
        let beside = placed.edges[edges[0].index()].label_anchor.zip(link.label);
        let beside = beside.map(|(centre, size)| Rect::from_center(centre, size));
        routes.push(Route { pieces, label: label.map(rect).or(beside) });
    }
    let bounds = routes.iter().filter_map(|route| route.label).fold(placed.bounds, Rect::union);
    Ok(Layout { boxes: nodes.into_iter().map(rect).collect(), routes, bounds })
}

fn options() -> LayoutOptions {
    let mut options = LayoutOptions::layered_default();
    options.direction = Direction::TopBottom;
    options.effort = Effort::Fast;
    options.spacing.layer_gap = 32.0;
    options.spacing.node_gap = 24.0;
    options.spacing.dummy_gap = 16.0;
    options.spacing.stub = 12.0;
    options.labels.reservation = LabelReservation::Always;
    options.self_loops.side = LoopSide::CrossPositive;
    options.self_loops.size = 22.0;
    options
}

/// For each box, its position in a breadth-first search from the roots and then from the rest.
fn breadth_first(count: usize, links: &[Link], roots: &[usize]) -> Vec<usize> {
    let (mut order, mut queue) = (vec![usize::MAX; count], Vec::new());
    let mut starts = roots.iter().copied().chain(0..count);
    for next in 0..count {
        if next == queue.len() {
            queue.extend(starts.find(|start| order[*start] == usize::MAX));
            order[queue[next]] = next;
        }
        let node = queue[next];
        for link in links.iter().filter(|link| link.from == node) {
            if order[link.to] == usize::MAX {
                order[link.to] = queue.len();
                queue.push(link.to);
            }
        }
    }
    order
}
