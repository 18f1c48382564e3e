//! Diagrams as SVG. States carry `data-node` and transitions `data-edge`, for the report to mark.

use std::collections::BTreeMap;

use askama::Template;
use graphlay::{Point, Rect, Size};

use super::Diagram;
use super::layout::{self, Link, Route};
use super::part::{Focus, Part};
use super::text::{LINE, printable, width, wrapped};
use crate::error::{Error, Result};
use crate::ids::Id;
use crate::step::counted;

const PADDING: f64 = 8.0;
const MARGIN: f64 = 16.0;
const START_DOT: f64 = 12.0;
const CORNER: f64 = 8.0;
/// Figures stand side by side up to this width.
const SHEET_WIDTH: f64 = 1600.0;
/// Further transitions of one arrow or box, or declarations of one machine, are only counted.
const MOST_ENTRIES: usize = 14;
const LONGEST_TOOLTIP: usize = 2000;

/// A piece of text that may take several lines.
struct Entry {
    class: &'static str,
    edge: Option<usize>,
    lines: Vec<String>,
    tooltip: String,
    /// The distance from the top of its panel.
    top: f64,
}

/// Entries, one below the other.
#[derive(Default)]
struct Panel {
    entries: Vec<Entry>,
    x: f64,
    y: f64,
    width: f64,
    height: f64,
}

impl Panel {
    fn add(&mut self, class: &'static str, edge: Option<usize>, text: &str) {
        let (lines, top) = (wrapped(text), self.height);
        self.width = lines.iter().map(|line| width(line).ceil()).fold(self.width, f64::max);
        self.height += lines.len() as f64 * LINE;
        let tooltip = printable(&text[..text.floor_char_boundary(LONGEST_TOOLTIP)]);
        self.entries.push(Entry { class, edge, lines, tooltip, top });
    }

    /// Lists the edges. If there are too many, those in focus are the ones shown.
    fn add_edges(&mut self, diagram: &Diagram, edges: &[usize], ranks: &[usize]) {
        let mut shown = edges.to_vec();
        shown.sort_by_key(|edge| ranks[*edge]);
        let focused = shown.iter().filter(|edge| ranks[**edge] != usize::MAX).count();
        shown.truncate(focused.clamp(MOST_ENTRIES, 4 * MOST_ENTRIES));
        shown.sort_unstable();
        for edge in shown
            .iter()
            .filter(|it| !diagram.graph.edges[**it].label.is_empty() || diagram.component.is_none())
        {
            self.add("transition", Some(*edge), &diagram.graph.edges[*edge].label);
        }
        self.add_rest(edges.len() - shown.len());
    }

    /// Leaves only the first entry.
    fn split_off_body(&mut self) -> Self {
        let (mut body, top) = (
            Self { width: self.width, ..Self::default() },
            self.entries.get(1).map_or(self.height, |it| it.top),
        );
        body.entries = self.entries.split_off(1);
        body.entries.iter_mut().for_each(|it| it.top -= top);
        (body.height, self.height) = (self.height - top, top);
        body
    }

    fn naming(name: &str) -> Self {
        let mut panel = Self::default();
        panel.add("remark", None, name);
        panel
    }

    fn add_rest(&mut self, count: usize) {
        if count > 0 {
            self.add("remark", None, &format!("… and {count} more"));
        }
    }

    fn size(&self) -> Size {
        Size::new(self.width + 2.0 * PADDING, self.height + PADDING)
    }

    /// Takes on the position and size of its frame.
    fn framed(self, frame: Rect) -> Self {
        let (x, y) = (frame.min.x.round(), frame.min.y.round());
        Self { x, y, width: frame.width().round(), height: frame.height().round(), ..self }
    }
}

struct StateShape {
    node: usize,
    accepting: bool,
    class: &'static str,
    /// The height of the name, if a rule parts it from more text.
    rule: Option<f64>,
    panel: Panel,
}

struct ArrowShape {
    timeout: bool,
    path: String,
    head: String,
    label: Option<Panel>,
}

/// A diagram, or a part of it, laid out.
pub(crate) struct Figure {
    /// What was left out, if anything.
    pub note: Option<String>,
    component: Option<usize>,
    caption: Panel,
    states: Vec<StateShape>,
    arrows: Vec<ArrowShape>,
    starts: Vec<Point>,
    /// Moves the layout to below the caption.
    shift: Point,
    size: Size,
}

impl Figure {
    pub fn new(diagram: &Diagram, focus: &Focus) -> Result<Self> {
        let (graph, part) = (&diagram.graph, Part::of(diagram, focus));
        let mut ranks = vec![usize::MAX; graph.edges.len()];
        focus.edges.iter().enumerate().rev().for_each(|(rank, edge)| ranks[*edge] = rank);
        let mut states: Vec<StateShape> =
            part.nodes.iter().map(|node| state(diagram, &part, *node, &ranks)).collect();
        let (nesting, position) =
            (&diagram.nesting, |node: usize| part.nodes.partition_point(|other| *other < node));
        let within = |node: usize| nesting.parent(node).map(position);
        let mut sizes =
            Vec::from_iter(states.iter().map(|state| (state.panel.size(), within(state.node))));
        // A box with boxes inside has its name on top, and its other text in a box of its own. That
        // is also where the arrows between it and those inside end.
        let holds = |outer: usize, inner: usize| nesting.around(inner).any(|it| it == outer);
        let mut inner = BTreeMap::new();
        for (at, node) in part
            .nodes
            .iter()
            .copied()
            .enumerate()
            .filter(|it| part.nodes.iter().any(|other| holds(it.1, *other)))
        {
            let panel = states[at].panel.split_off_body();
            (states[at].rule, states[at].class) =
                (None, if nesting.is_auxiliary(node) { "outer auxiliary" } else { "outer" });
            let has_arrows = part
                .arrows
                .keys()
                .any(|it| it.0 == node && holds(node, it.1) || it.1 == node && holds(node, it.0));
            if panel.height > 0.0 || has_arrows {
                let panel = if panel.height > 0.0 {
                    panel
                } else {
                    Panel::naming(&graph.nodes[node].label)
                };
                inner.insert(node, states.len());
                sizes.push((panel.size(), Some(at)));
                states.push(StateShape {
                    node,
                    accepting: false,
                    rule: None,
                    class: "inner",
                    panel,
                });
            }
        }
        let (mut links, mut labels) = (Vec::new(), Vec::new());
        for (&(from, to, timeout), edges) in &part.arrows {
            let mut panel = Panel::default();
            panel.add_edges(diagram, edges, &ranks);
            let label = (panel.height > 0.0).then(|| panel.size());
            let end = |own: usize, other: usize| {
                inner.get(&own).copied().filter(|_| holds(own, other)).unwrap_or(position(own))
            };
            let shared = [from]
                .into_iter()
                .chain(nesting.around(from))
                .find(|it| holds(*it, to) || *it == to && holds(to, from));
            links.push(Link {
                from: end(from, to),
                to: end(to, from),
                label,
                within: shared.map(position),
            });
            labels.push((timeout, panel));
        }
        for node in part.nodes.iter().filter(|node| graph.nodes[**node].initial) {
            links.push(Link {
                from: sizes.len(),
                to: position(*node),
                label: None,
                within: within(*node),
            });
            labels.push((false, Panel::default()));
            sizes.push((Size::new(START_DOT, START_DOT), within(*node)));
        }
        let roots: Vec<usize> = (states.len()..sizes.len()).collect();
        let layout = layout::arrange(&sizes, &links, &roots)?;

        let note = part.note();
        let (caption, bounds) = (caption(diagram, note.as_deref()), layout.bounds);
        let above = caption.height + MARGIN;
        let framed = |(state, frame): (StateShape, &Rect)| StateShape {
            panel: state.panel.framed(*frame),
            ..state
        };
        Ok(Self {
            note,
            component: diagram.component.map(Id::index),
            starts: roots.iter().map(|root| layout.boxes[*root].center()).collect(),
            states: states.into_iter().zip(&layout.boxes).map(framed).collect(),
            arrows: labels.into_iter().zip(&layout.routes).map(arrow).collect(),
            shift: Point::new((PADDING - bounds.min.x).round(), (above - bounds.min.y).round()),
            size: Size::new(bounds.width().max(caption.width) + MARGIN, above + bounds.height()),
            caption,
        })
    }
}

fn caption(diagram: &Diagram, note: Option<&str>) -> Panel {
    let mut caption = Panel::default();
    caption.add("name", None, &diagram.graph.title);
    note.iter().for_each(|note| caption.add("note", None, note));
    diagram.legend.iter().take(MOST_ENTRIES).for_each(|line| caption.add("remark", None, line));
    caption.add_rest(diagram.legend.len().saturating_sub(MOST_ENTRIES));
    caption
}

fn state(diagram: &Diagram, part: &Part, node: usize, ranks: &[usize]) -> StateShape {
    let mut panel = Panel { height: PADDING / 2.0, width: 3.0 * PADDING, ..Panel::default() };
    panel.add("name", None, &diagram.graph.nodes[node].label);
    panel.height += PADDING / 2.0;
    let (name, remarks) = (panel.height, &diagram.remarks[node]);
    panel.height += PADDING;
    remarks.iter().take(MOST_ENTRIES).for_each(|remark| panel.add("remark", None, remark));
    panel.add_rest(remarks.len().saturating_sub(MOST_ENTRIES));
    panel.add_edges(diagram, &part.internal[node], ranks);
    if part.left_out[node] > 0 {
        panel.add("note", None, &format!("{} not drawn", counted(part.left_out[node], "exit")));
    }
    let rule = (panel.entries.len() > 1).then_some(name + PADDING);
    if rule.is_none() {
        panel.height = name;
    }
    let class = if diagram.nesting.is_auxiliary(node) { "auxiliary" } else { "" };
    StateShape { node, class, accepting: diagram.graph.nodes[node].accepting, rule, panel }
}

fn arrow(((timeout, panel), route): ((bool, Panel), &Route)) -> ArrowShape {
    let head = match route.pieces.last().map(Vec::as_slice) {
        Some([.., before, tip]) => {
            let angle = (tip.y - before.y).atan2(tip.x - before.x).to_degrees();
            format!("translate({}) rotate({angle:.0})", pair(*tip))
        }
        _ => String::new(),
    };
    let path = route.pieces.iter().map(|piece| rounded(piece)).collect();
    ArrowShape { timeout, path, head, label: route.label.map(|frame| panel.framed(frame)) }
}

fn pair(point: Point) -> String {
    format!("{:.1} {:.1}", point.x, point.y)
}

/// Path data for a polyline with rounded corners.
fn rounded(points: &[Point]) -> String {
    let towards = |from: Point, to: Point| {
        let share = (CORNER / (to.x - from.x).hypot(to.y - from.y)).min(0.5);
        pair(Point::new(from.x + (to.x - from.x) * share, from.y + (to.y - from.y) * share))
    };
    let start = points.first().map(|first| format!("M{}", pair(*first)));
    let corners = points.windows(3).map(|corner| {
        let (entry, exit) = (towards(corner[1], corner[0]), towards(corner[1], corner[2]));
        format!("L{entry}Q{} {exit}", pair(corner[1]))
    });
    let end = points.last().map(|last| format!("L{}", pair(*last)));
    start.into_iter().chain(corners).chain(end).collect()
}

#[derive(Template)]
#[template(path = "sheet.svg", whitespace = "minimize")]
struct Sheet<'a> {
    heading: Option<String>,
    figures: Vec<(Point, &'a Figure)>,
    width: f64,
    height: f64,
}

/// One picture of all the figures, in rows. That of a machine has its component as `data-figure`.
pub(crate) fn svg(heading: Option<&str>, figures: &[Figure]) -> Result<String> {
    let top = MARGIN + heading.map_or(0.0, |_| 2.0 * LINE);
    let width = heading.map_or(0.0, |heading| 1.25 * width(heading)) + 2.0 * MARGIN;
    let mut sheet = Sheet { heading: heading.map(printable), figures: vec![], width, height: top };
    let mut at = Point::new(MARGIN, top);
    for figure in figures {
        if at.x > MARGIN && at.x + figure.size.width > SHEET_WIDTH {
            at = Point::new(MARGIN, sheet.height + MARGIN);
        }
        sheet.figures.push((at, figure));
        sheet.width = sheet.width.max(at.x + figure.size.width + MARGIN).ceil();
        sheet.height = sheet.height.max(at.y + figure.size.height + MARGIN).ceil();
        at.x = (at.x + figure.size.width + 2.0 * MARGIN).ceil();
    }
    sheet.render().map_err(|cause| Error::Internal(cause.to_string()))
}
