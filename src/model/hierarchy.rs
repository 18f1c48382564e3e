//! What a statechart has besides the states and transitions of a machine. Every format of
//! statecharts is read into this form.

use super::transition::Block;
use super::{StateId, TimerId, TransitionId};
use crate::ids::{Id, IdVec};

/// The states are numbered in the order of the file, each before those within it. The first is the
/// chart itself.
#[derive(Clone, Debug, Default)]
pub(crate) struct Hierarchy {
    pub dialect: Dialect,
    pub nodes: IdVec<StateId, Node>,
    pub arrows: IdVec<TransitionId, Arrow>,
    /// The guards that a test sets up. In the chart's guards, each is the local of its position.
    pub conditions: Vec<String>,
    /// The events that the chart's code raises.
    pub events: Vec<Event>,
    /// The timers that stand for delayed events.
    pub alarms: Vec<(TimerId, String)>,
    /// Each step answers with the names of the active leaves.
    pub answers: bool,
    /// Its number among the diagrams of its file, if that has several.
    pub part: Option<usize>,
}

/// Whose rules apply where statecharts differ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Dialect {
    #[default]
    Language,
    /// A drawing or a table. Transitions of one state exclude each other, unless they are choices.
    Diagram,
    Scxml,
    Xstate,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Node {
    pub kind: Kind,
    pub parent: Option<StateId>,
    /// Those that can be active.
    pub children: Vec<StateId>,
    pub histories: Vec<StateId>,
    /// It has no name in the file: a start, an end or a region.
    pub is_marker: bool,
    /// Its parent is complete while it is active.
    pub completes: bool,
    /// The event that it raises when it becomes complete.
    pub done: Option<String>,
    /// Where it is entered by default. For a history, where that leads while it is empty.
    pub initial: Vec<StateId>,
    pub on_initial: Block,
    pub entry: Block,
    pub exit: Block,
    /// Lines for its box in a picture.
    pub captions: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A leaf, or a state in which one child is active.
    #[default]
    State,
    Parallel,
    History {
        is_deep: bool,
    },
    /// A step that gets here goes on along one of its arrows.
    Choice,
    /// The same, along all of them.
    Fork,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Arrow {
    pub cue: Cue,
    pub targets: Vec<StateId>,
    /// It does not leave its source if its targets are within that.
    pub is_internal: bool,
    pub caption: Caption,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Cue {
    /// The trigger of its transition.
    #[default]
    Own,
    Events(Vec<Pattern>),
    /// It needs no event.
    Always,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Pattern {
    Exact(String),
    /// This name, and all that go on from it after a dot. The empty one matches every event.
    Prefix(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Event {
    pub name: String,
    /// It waits until no other event is left.
    pub is_sent: bool,
}

/// The words on an arrow.
#[derive(Clone, Debug, Default)]
pub(crate) struct Caption {
    pub event: String,
    pub guard: String,
    pub action: String,
}

impl Caption {
    pub fn text(&self) -> String {
        let parts = [("", &self.event, ""), ("[", &self.guard, "]"), ("/ ", &self.action, "")];
        let parts = parts.into_iter().filter(|it| !it.1.is_empty());
        Vec::from_iter(parts.map(|(before, text, after)| format!("{before}{text}{after}")))
            .join(" ")
    }
}

impl Dialect {
    /// An event that no state handles is ignored, and of two transitions the first wins.
    pub fn is_executable(self) -> bool {
        matches!(self, Self::Scxml | Self::Xstate)
    }
}

impl Kind {
    pub fn can_be_active(self) -> bool {
        matches!(self, Self::State | Self::Parallel)
    }
}

impl Pattern {
    /// All that match an event.
    pub fn matching(event: &str) -> impl Iterator<Item = Self> {
        let ends = event.match_indices('.').map(|it| it.0).chain([0, event.len()]);
        ends.map(|end| Self::Prefix(event[..end].into())).chain([Self::Exact(event.into())])
    }
}

impl Hierarchy {
    pub fn root() -> StateId {
        StateId::new(0)
    }

    /// Adds a node. Those that can be active must come in their order.
    pub fn add(&mut self, parent: Option<StateId>, kind: Kind) -> StateId {
        let id = self.nodes.push(Node { kind, parent, ..Node::default() });
        match (parent, kind) {
            (Some(parent), Kind::History { .. }) => self.nodes[parent].histories.push(id),
            (Some(parent), _) if kind.can_be_active() => self.nodes[parent].children.push(id),
            _ => {}
        }
        id
    }

    /// The state and those around it, from the inside out.
    pub fn lineage(&self, state: StateId) -> impl Iterator<Item = StateId> {
        std::iter::successors(Some(state), |it| self.nodes[*it].parent)
    }

    /// The node directly inside `outer` that is `inner` or holds it.
    pub fn towards(&self, outer: StateId, inner: StateId) -> Option<StateId> {
        self.lineage(inner).find(|it| self.nodes[*it].parent == Some(outer))
    }

    /// Whether `inner` is inside `outer`, and not the same.
    pub fn holds(&self, outer: StateId, inner: StateId) -> bool {
        self.towards(outer, inner).is_some()
    }

    /// The innermost state that is or holds each of the two.
    pub fn meeting(&self, first: StateId, second: StateId) -> StateId {
        let mut around = self.lineage(first);
        around.find(|it| *it == second || self.holds(*it, second)).unwrap_or_default()
    }

    /// Whether the two lie in different regions of a parallel state.
    pub fn are_orthogonal(&self, first: StateId, second: StateId) -> bool {
        let meeting = self.meeting(first, second);
        self.nodes[meeting].kind == Kind::Parallel && meeting != first && meeting != second
    }

    /// The last state within this one that can be active, or else itself.
    pub fn last_within(&self, state: StateId) -> StateId {
        let last =
            std::iter::successors(Some(state), |it| self.nodes[*it].children.last().copied());
        last.last().unwrap_or(state)
    }

    /// Whether it is a named state with none inside.
    pub fn is_leaf(&self, state: StateId) -> bool {
        let Node { kind, children, is_marker, .. } = &self.nodes[state];
        kind.can_be_active() && children.is_empty() && !is_marker
    }

    /// The state that a transition does not leave, though it leaves all that is active within it.
    pub fn domain(
        &self,
        source: StateId,
        targets: &[StateId],
        is_internal: bool,
    ) -> Option<StateId> {
        let is_xstate = self.dialect == Dialect::Xstate;
        // XState and SCION stay in a parallel state on a transition between its regions.
        let may_stay_in = |state: StateId| {
            self.nodes[state].kind != Kind::Parallel
                || is_xstate
                || self.dialect == Dialect::Scxml && state != source
        };
        let fits = |state: &StateId| {
            let is_inside = |it: &StateId| self.holds(*state, *it) || is_xstate && *it == source;
            may_stay_in(*state) && targets.iter().all(is_inside)
        };
        let found = self.lineage(source).skip(usize::from(!is_internal)).find(fits);
        targets.first().map(|_| found.unwrap_or_default())
    }
}
