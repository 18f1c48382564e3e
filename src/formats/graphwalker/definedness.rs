//! Variables that a walk may read before it has assigned them, which is an error in JavaScript.

use rustc_hash::FxHashSet;

use super::graph::{Graph, Start, VertexId};
use super::moves::Moves;
use crate::error::{Error, Result};
use crate::formats::javascript::Action;
use crate::formats::javascript::{Assignment, Name, Term};
use crate::formats::javascript::{Variables, undefined};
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
    for action in &graph.actions {
        let terms =
            Action::flattened(std::slice::from_ref(action)).into_iter().filter_map(Action::term);
        unset.extend(
            terms.flat_map(Term::reads).map(|(name, _)| name).filter(|name| !preset.contains(name)),
        );
        preset.extend(action.as_assignment().map(|it| &it.target));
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
    fn passes(&mut self, actions: &[Action]) -> bool {
        actions.iter().all(|action| {
            let reads = action.term().is_some_and(|it| self.reads(it));
            match action {
                Action::Assign(Assignment { target, .. }) if target == self.name => {
                    self.assigned |= !reads;
                    false
                }
                Action::If(_, then, otherwise) => self.passes(then) | self.passes(otherwise),
                _ => true,
            }
        })
    }
}
