//! A diagram as its text has it: boxes within boxes, and links between them, in any order.

use rustc_hash::FxHashMap;

use super::builder::{DEEPEST, MOST_STATES};
use crate::error::Parsed;
use crate::ids::{IdVec, ids};
use crate::model::hierarchy::Caption;
use crate::source::{Source, Span};

ids! { BoxId }

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Shape {
    State,
    /// What stands between the braces of a state, or between two dividers there.
    Region,
    Start,
    End,
    Choice,
    Fork,
    Join,
    History {
        is_deep: bool,
    },
    /// A state that has no name in the file.
    Marker,
    Note,
}

pub(super) struct Item {
    pub name: String,
    pub shape: Shape,
    /// A region, unless this is one, or the diagram itself.
    pub parent: Option<BoxId>,
    /// It was declared there, and not merely mentioned.
    is_placed: bool,
    pub regions: Vec<BoxId>,
    pub captions: Vec<String>,
    pub span: Span,
}

pub(super) struct Link {
    pub from: BoxId,
    /// Without it the link stays in its state.
    pub to: Option<BoxId>,
    pub caption: Caption,
    /// In a table that has outputs.
    pub output: Option<String>,
    pub span: Span,
}

pub(super) struct Sketch<'s> {
    pub source: &'s Source,
    /// The first is the diagram itself.
    pub items: IdVec<BoxId, Item>,
    pub links: Vec<Link>,
    /// The regions that are open, innermost last.
    pub open: Vec<BoxId>,
    pub assumptions: Vec<(Span, String)>,
    names: FxHashMap<String, BoxId>,
    markers: FxHashMap<(BoxId, Shape), BoxId>,
}

impl<'s> Sketch<'s> {
    pub fn new(source: &'s Source, name: &str, span: Span) -> Self {
        let (items, links, open, assumptions, names, markers) = Default::default();
        let mut sketch = Self { source, items, links, open, assumptions, names, markers };
        let whole = sketch.add(name, Shape::State, None, span);
        sketch.open = vec![sketch.add_region(whole)];
        sketch
    }

    pub fn add(&mut self, name: &str, shape: Shape, parent: Option<BoxId>, span: Span) -> BoxId {
        let (regions, captions) = Default::default();
        self.items.push(Item {
            name: name.into(),
            shape,
            parent,
            is_placed: false,
            regions,
            captions,
            span,
        })
    }

    pub fn add_region(&mut self, state: BoxId) -> BoxId {
        let Item { name, regions, span, .. } = &self.items[state];
        let region = self.add(
            &format!("region {} of {name}", regions.len() + 1),
            Shape::Region,
            Some(state),
            *span,
        );
        self.items[state].regions.push(region);
        region
    }

    pub fn first_region(&mut self, state: BoxId) -> BoxId {
        self.items[state].regions.first().copied().unwrap_or_else(|| self.add_region(state))
    }

    pub fn here(&self) -> BoxId {
        self.open[self.open.len() - 1]
    }

    pub fn lineage(&self, item: BoxId) -> impl Iterator<Item = BoxId> {
        std::iter::successors(Some(item), |it| self.items[*it].parent)
    }

    pub fn find(&self, name: &str) -> Option<BoxId> {
        self.names.get(name).copied()
    }

    /// The state of this name. Names are global, so a state belongs where it is declared or made
    /// initial, and otherwise in the innermost region that mentions it.
    pub fn named(
        &mut self,
        name: &str,
        region: BoxId,
        is_placed: bool,
        span: Span,
    ) -> Parsed<BoxId> {
        let id =
            self.find(name).unwrap_or_else(|| self.add(name, Shape::State, Some(region), span));
        self.names.insert(name.into(), id);
        let Item { parent, is_placed: was_placed, .. } = self.items[id];
        let is_deeper = self.lineage(region).any(|it| Some(it) == parent);
        let is_top = region == self.open[0];
        let moves =
            if is_placed { !was_placed && !is_top || is_deeper } else { !was_placed && is_deeper };
        if moves && !self.lineage(region).any(|it| it == id) {
            self.items[id].parent = Some(region);
        }
        self.items[id].is_placed |= is_placed && self.items[id].parent == Some(region);
        if self.items.len() > 3 * MOST_STATES {
            return Err(self
                .source
                .error(span, format!("the chart is past the limit of {MOST_STATES} states")));
        } else if self.lineage(id).count() > 2 * DEEPEST {
            return Err(self
                .source
                .error(span, format!("states nest past the limit of {DEEPEST} levels")));
        }
        Ok(id)
    }

    /// The start, the end or a history of a region.
    pub fn marker(&mut self, region: BoxId, shape: Shape, span: Span) -> BoxId {
        if let Some(known) = self.markers.get(&(region, shape)) {
            return *known;
        }
        let what = match shape {
            Shape::Start => "start",
            Shape::History { is_deep: true } => "deep history",
            Shape::History { .. } => "history",
            _ => "end",
        };
        let owner = self.items[region].parent.filter(|it| self.items[*it].parent.is_some());
        let name =
            owner.map_or(format!("({what})"), |it| format!("({what} of {})", self.items[it].name));
        let id = self.add(&name, shape, Some(region), span);
        self.markers.insert((region, shape), id);
        id
    }
}
