//! The parts of a page.

use crate::draw::{self, Diagram, Figure, Focus};
use crate::error::Result;
use crate::ids::Id;
use crate::model::{ComponentId, Model, TransitionId};
use crate::step::counted;

/// Of a trace or a test the last steps are shown, and of a table the first rows.
pub(super) const MOST_ROWS: usize = 1000;
pub(super) const LONGEST_CELL: usize = 400;

#[derive(Default)]
pub(super) struct Section {
    pub title: String,
    pub notes: Vec<String>,
    /// SVG, in which all text is escaped already.
    pub pictures: Vec<String>,
    /// The same, for the sequence diagram of a network.
    pub sequence: Option<String>,
    pub head: Vec<String>,
    pub rows: Vec<Row>,
    /// JSON for the script: what it steps through, or the standing of each transition.
    pub trace: Option<String>,
    pub coverage: Option<String>,
}

pub(super) struct Row {
    pub cells: Vec<String>,
    /// The step at which something goes wrong.
    pub wrong: bool,
}

impl Row {
    pub fn new(cells: impl IntoIterator<Item = String>, wrong: bool) -> Self {
        Self { cells: cells.into_iter().map(|cell| clipped(cell, LONGEST_CELL)).collect(), wrong }
    }
}

pub(super) fn clipped(mut text: String, longest: usize) -> String {
    if text.len() > longest {
        text.truncate(text.floor_char_boundary(longest));
        text.push('…');
    }
    text
}

pub(super) fn picture(
    model: &Model,
    diagrams: &[Diagram],
    focus: impl Fn(ComponentId) -> Focus,
) -> Result<String> {
    let figure = |diagram: &Diagram| {
        Figure::new(diagram, &diagram.component.map(&focus).unwrap_or_default())
    };
    let figures = diagrams.iter().map(figure).collect::<Result<Vec<_>>>()?;
    draw::svg(draw::heading(model).as_deref(), &figures)
}

pub(super) fn label(diagrams: &[Diagram], of: ComponentId, transition: TransitionId) -> &str {
    let diagram = diagrams.iter().find(|diagram| diagram.component == Some(of));
    diagram.map_or("", |it| &it.graph.edges[transition.index()].label)
}

/// A note on which steps the page holds, unless that is all of them.
pub(super) fn steps_shown(skipped: usize, shown: usize, all: usize) -> Option<String> {
    let (first, last) = (skipped + 1, skipped + shown);
    (shown < all).then(|| format!("Steps {first} to {last} of {} are shown.", counted(all, "step")))
}
