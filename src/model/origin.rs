//! What the transitions of an imported machine stand for in its GraphWalker files.

use std::sync::Arc;

use super::TransitionId;
use crate::ids::{IdVec, ids};
use crate::source::Span;

ids! { ElementId }

/// It speaks of the transitions that were read. Params, probes and mutants leave their ids alone,
/// so it holds for those copies too. Clones share it.
#[derive(Clone, Debug)]
pub(crate) struct Origin {
    pub elements: Arc<IdVec<ElementId, Element>>,
    pub traversals: Arc<IdVec<TransitionId, Traversal>>,
    /// The vertex at which every walk begins, if there is one.
    pub start: Option<ElementId>,
    /// How many vertices the files have, with those that are blocked.
    pub vertices: usize,
    /// The edges of each predefined path, and where it is.
    pub paths: Vec<(Vec<ElementId>, Span)>,
}

/// A vertex or an edge.
#[derive(Debug)]
pub(crate) struct Element {
    /// The position and the name of its model. Two models may have one name.
    pub model: (usize, String),
    pub id: String,
    pub name: String,
    pub is_vertex: bool,
    pub requirements: Vec<String>,
    pub span: Span,
    /// A vertex of another model that a walk can jump to from here.
    pub peer: Option<ElementId>,
}

/// An edge with its ends, or else just the vertex that a jump or a start enters.
#[derive(Debug)]
pub(crate) struct Traversal {
    pub edge: Option<ElementId>,
    pub source: Option<ElementId>,
    pub target: ElementId,
    pub is_beyond_missing_start: bool,
}

impl Origin {
    /// The transitions that a walk could take from what looks like a start and is not named as one:
    /// an edge without a source, or a model that no walk enters. Test code may well start there.
    pub fn beyond_missing_starts(&self) -> Vec<TransitionId> {
        self.traversals.ids().filter(|id| self.traversals[*id].is_beyond_missing_start).collect()
    }

    /// False for a jump between shared states, and for the choice of a start.
    pub fn is_edge(&self, transition: TransitionId) -> bool {
        self.traversals[transition].edge.is_some()
    }
}
