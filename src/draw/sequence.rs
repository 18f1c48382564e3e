//! Sequence diagrams, and their SVG. Each row has `data-step`, for the report to mark.

use askama::Template;

use super::text::{printable, width};
use crate::error::{Error, Result};

const ROW: f64 = 26.0;
const TOP: f64 = 46.0;
const LEFT: f64 = 44.0;
const NARROWEST: f64 = 120.0;
const WIDEST: f64 = 280.0;

/// What some parties tell each other. They are named by their positions.
#[derive(Default)]
pub(crate) struct Sequence {
    pub lifelines: Vec<String>,
    pub rows: Vec<Row>,
    /// The row from which all repeats for ever; the number of rows if nothing more happens.
    pub cycle: Option<usize>,
}

pub(crate) struct Row {
    /// 0 for the start.
    pub step: usize,
    pub event: Event,
    pub text: String,
    /// The party that has changed by the end of the step, and how.
    pub change: Option<(usize, String)>,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Event {
    Wait,
    /// An action or a timeout.
    Own(usize),
    /// A message that arrives at once.
    Direct([usize; 2]),
    /// A message enters this channel.
    Sent([usize; 2], String),
    /// It arrives, or with `false` is lost. The number is the row at which it was sent.
    Left([usize; 2], String, usize, bool),
}

impl Event {
    pub fn parties_mut(&mut self) -> &mut [usize] {
        match self {
            Self::Wait => &mut [],
            Self::Own(party) => std::slice::from_mut(party),
            Self::Direct(ends) | Self::Sent(ends, _) | Self::Left(ends, ..) => ends,
        }
    }
}

struct Label {
    class: &'static str,
    x: f64,
    anchor: &'static str,
    text: String,
}

#[derive(Default)]
struct Shape {
    step: usize,
    is_first: bool,
    y: f64,
    /// A class and path data.
    lines: Vec<(&'static str, String)>,
    /// The transform of an arrow's head.
    head: Option<String>,
    labels: Vec<Label>,
}

#[derive(Template)]
#[template(path = "sequence.svg", whitespace = "minimize")]
struct Chart {
    lifelines: Vec<(f64, f64, String)>,
    shapes: Vec<Shape>,
    cycle: Option<(f64, &'static str)>,
    width: f64,
    height: f64,
}

fn fitted(text: &str, room: f64) -> String {
    let (mut text, mut end) = (printable(text).replace('\n', " "), "");
    text.truncate(text.floor_char_boundary(400));
    while width(&text) > room && text.pop().is_some() {
        end = "…";
    }
    text + end
}

impl Sequence {
    /// The picture of the rows from one on.
    pub fn svg(&self, first: usize) -> Result<String> {
        let texts = self.rows[first..].iter().map(|row| &row.text).chain(&self.lifelines);
        let gap =
            (texts.map(|it| width(it)).fold(0.0, f64::max) + 24.0).clamp(NARROWEST, WIDEST).round();
        let x = |party: usize| LEFT + gap * (party as f64 + 0.4);
        let extra = |row: usize| if self.cycle.is_some_and(|it| row >= it) { ROW } else { 0.0 };
        let y = |row: usize| TOP + ROW * (row as f64 - first as f64 + 0.8).max(0.0) + extra(row);
        let right = x(self.lifelines.len().max(1) - 1) + 0.6 * gap;
        let (mut shapes, mut widest) = (Vec::new(), 0.0f64);
        for (at, Row { step, event, text, change }) in self.rows.iter().enumerate().skip(first) {
            let is_first = at == first || self.rows[at - 1].step != *step;
            let mut shape = Shape { step: *step, is_first, y: y(at), ..Shape::default() };
            let beside = |[from, to]: [usize; 2], class| {
                let (x, anchor) =
                    if to < from { (x(from) - 8.0, "end") } else { (x(from) + 8.0, "start") };
                Label {
                    class,
                    x,
                    anchor,
                    text: fitted(text, gap * from.abs_diff(to).max(1) as f64 - 16.0),
                }
            };
            let mut arrow = |class, [from, to]: [usize; 2], sent: f64, share: f64| {
                let (start, end) = (
                    x(from),
                    if from == to { x(from) + 3.0 } else { x(from) + share * (x(to) - x(from)) },
                );
                let bend = if from == to {
                    format!("C{0} {sent} {0} {1} ", start + 40.0, y(at) + 6.0)
                } else {
                    "L".into()
                };
                let tip = y(at) + if from == to { 6.0 } else { 0.0 };
                shape.lines.push((class, format!("M{start} {sent}{bend}{end} {tip}")));
                let angle =
                    if from == to { 180.0 } else { (tip - sent).atan2(end - start).to_degrees() };
                match class {
                    "lost" => shape
                        .lines
                        .push(("cross", format!("M{} {}l10 10m0-10l-10 10", end - 5.0, tip - 5.0))),
                    _ => shape.head = Some(format!("translate({end} {tip}) rotate({angle:.0})")),
                }
            };
            match event {
                Event::Wait => {
                    shape.lines.push(("wait", format!("M{LEFT} {}H{right}", y(at))));
                    shape.labels.push(Label {
                        class: "remark",
                        x: LEFT,
                        anchor: "start",
                        text: fitted(text, right),
                    });
                }
                Event::Own(party) => {
                    shape.lines.push(("own", format!("M{} {}v8", x(*party), y(at) - 12.0)));
                    shape.labels.push(beside([*party; 2], "own"));
                }
                Event::Direct(ends) => {
                    arrow("direct", *ends, y(at), 1.0);
                    shape.labels.push(beside(*ends, "message"));
                }
                Event::Sent(ends, _) => {
                    if !self.rows[at..]
                        .iter()
                        .any(|it| matches!(it.event, Event::Left(_, _, sent, _) if sent == at))
                    {
                        arrow("channel", *ends, y(at), 0.3);
                    }
                    shape.labels.push(beside(*ends, "message"));
                }
                Event::Left(ends, _, sent, true) => arrow("channel", *ends, y(*sent), 1.0),
                Event::Left(ends, _, sent, false) => {
                    arrow("lost", *ends, y(*sent), 0.6);
                    shape.labels.extend((*sent == at).then(|| beside(*ends, "message")));
                }
            }
            if let Some((party, change)) = change {
                let text = fitted(&format!("{}: {change}", self.lifelines[*party]), 2.0 * WIDEST);
                widest = widest.max(width(&text));
                shape.labels.push(Label {
                    class: "remark",
                    x: right + 12.0,
                    anchor: "start",
                    text,
                });
            }
            shapes.push(shape);
        }
        let named = |(at, name): (usize, &String)| {
            (x(at), width(&fitted(name, gap - 20.0)) + 16.0, fitted(name, gap - 20.0))
        };
        let ending = |row: usize| {
            if row == self.rows.len() { "nothing more happens" } else { "this repeats for ever" }
        };
        let chart = Chart {
            lifelines: self.lifelines.iter().enumerate().map(named).collect(),
            shapes,
            cycle: self.cycle.map(|row| ((y(row) - 1.6 * ROW).max(TOP), ending(row))),
            width: (right + widest + 24.0).ceil(),
            height: y(self.rows.len()),
        };
        chart.render().map_err(|cause| Error::Internal(cause.to_string()))
    }
}
