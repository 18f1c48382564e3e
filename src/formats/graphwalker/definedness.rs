//! Variables that a walk may read before it has assigned them, which is an error in JavaScript.

use rustc_hash::FxHashSet;

use super::graph::{Graph, Start, VertexId};
use super::moves::Moves;
use super::script::{Assignment, Name, Term};
use super::variables::{Variables, undefined};
use crate::error::{Error, Result};
use crate::model::VarId;
use crate::source::{Source, Span};

/// The variables for which the guards decide whether they are assigned in time. One that is read
/// and that no walk can assign first is an error.
pub(super) fn maybe_unassigned(
    graph: &Graph,
    moves: &Moves,
    variables: &Variables,
    source: &Source,
) -> Result<Vec<VarId>> {
    let (mut maybe_unassigned, mut mistakes) = (Vec::new(), Vec::new());
    let mut preset = FxHashSet::default();
    let mut unset = FxHashSet::default();
    for Assignment { target, value, .. } in &graph.actions {
        unset.extend(value.reads().map(|(name, _)| name).filter(|name| !preset.contains(name)));
        preset.insert(target);
    }
    for (id, (name, _)) in variables.names.entries() {
        if preset.contains(name) && !unset.contains(name) {
            continue;
        }
        let mut search = Search { name, first_read: None, assigned: false };
        search.explore(graph, moves);
        match search.first_read {
            // The search takes more walks than the guards allow, so no real one reads too early.
            None => {}
            Some(_) if search.assigned => maybe_unassigned.push(id),
            Some(span) => mistakes.push(undefined(source, name, span, &variables.names)),
        }
    }
    if mistakes.is_empty() { Ok(maybe_unassigned) } else { Err(Error::Invalid(mistakes)) }
}

/// Follows every walk, whatever its guards, for as long as one variable is unassigned.
struct Search<'a> {
    name: &'a Name,
    first_read: Option<Span>,
    assigned: bool,
}

impl Search<'_> {
    fn explore(&mut self, graph: &Graph, moves: &Moves) {
        if !self.passes(&graph.actions) {
            return;
        }
        let entered = |start: &Start| match *start {
            Start::Vertex(vertex) => Some(vertex),
            Start::Edge(edge) => {
                self.passes(&graph.edges[edge].element.actions).then_some(graph.edges[edge].target)
            }
        };
        let mut pending: std::collections::VecDeque<VertexId> =
            graph.starts.iter().filter_map(entered).collect();
        let mut seen = FxHashSet::default();
        while let Some(vertex) = pending.pop_front() {
            if !seen.insert(vertex) || !self.passes(&graph.vertices[vertex].element.actions) {
                continue;
            }
            for edge in moves.edges[vertex].iter().map(|edge| &graph.edges[*edge]) {
                if let Some(guard) = &edge.guard {
                    self.reads(guard);
                }
                if self.passes(&edge.element.actions) {
                    pending.push_back(edge.target);
                }
            }
            pending.extend(moves.jumps(vertex));
        }
    }

    fn reads(&mut self, term: &Term) -> bool {
        let read = term.reads().find(|(name, _)| *name == self.name).map(|(_, span)| span);
        self.first_read = self.first_read.or(read);
        read.is_some()
    }

    /// Whether the variable is still unassigned after the actions.
    fn passes(&mut self, actions: &[Assignment]) -> bool {
        for Assignment { target, value, .. } in actions {
            let reads = self.reads(value);
            if target == self.name {
                self.assigned |= !reads;
                return false;
            }
        }
        true
    }
}
