//! The steps between the states that have been expanded.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::interleaving::Steps;
use super::unfolding::Unfolding;
use crate::Budget;
use crate::reach::TargetId;

/// Sets of targets, each with a number.
type Labels = IndexSet<Vec<TargetId>, FxBuildHasher>;

#[derive(Clone, Copy)]
pub(crate) struct Edge {
    /// It may be a state that has not been expanded, and so is not in the graph.
    pub to: u32,
    /// The targets that the step reaches.
    pub label: u32,
}

#[derive(Default)]
pub(crate) struct Graph {
    /// For each state, the targets that its observers reach.
    pub states: Vec<u32>,
    /// For each state, where its edges end.
    ends: Vec<u32>,
    edges: Vec<Edge>,
    pub labels: Labels,
}

fn number(labels: &mut Labels, targets: &[TargetId]) -> u32 {
    labels.get_index_of(targets).unwrap_or_else(|| labels.insert_full(targets.to_vec()).0) as u32
}

impl Graph {
    pub fn edges(&self, state: u32) -> &[Edge] {
        let first = state.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        &self.edges[first as usize..self.ends[state as usize] as usize]
    }

    fn append(&mut self, other: Self) {
        let labels = Vec::from_iter(other.labels.iter().map(|it| number(&mut self.labels, it)));
        self.states.extend(other.states.iter().map(|label| labels[*label as usize]));
        self.ends.extend(other.ends.iter().map(|end| end + self.edges.len() as u32));
        self.edges
            .extend(other.edges.iter().map(|it| Edge { label: labels[it.label as usize], ..*it }));
    }
}

impl Unfolding<'_> {
    /// The targets from `first_observed` on are those of observers. States in which that one is
    /// reached get no edges. `None` if the budget or the room ran out.
    pub fn graph(&mut self, first_observed: TargetId, budget: &Budget) -> Option<Graph> {
        const MOST_EDGES: usize = 200_000_000;
        self.interleaving.iter_mut().for_each(|it| it.observe_all());
        let (expanded, pass) = (self.pass.expanded.unwrap_or(0), &self.pass);
        let (mut graph, mut runners) = (Graph::default(), Vec::new());
        for first in (0..expanded).step_by(self.batch()) {
            let states = first..expanded.min(first + self.batch());
            let slices = self.in_slices(states, &mut runners, budget, |states, stepper| {
                let (mut own, mut steps, mut observed) =
                    (Graph::default(), Steps::default(), Vec::new());
                for id in states {
                    let before = own.edges.len();
                    observed.clear();
                    let visit = |is_step: bool, targets: &[TargetId]| match is_step {
                        true => {
                            own.edges.push(Edge { to: 0, label: number(&mut own.labels, targets) })
                        }
                        false => {
                            observed.extend(targets.iter().filter(|it| **it >= first_observed))
                        }
                    };
                    stepper.steps(
                        id,
                        (&mut steps, visit),
                        pass.reduced[id].then_some(|_: &[u64]| true),
                    );
                    if observed.contains(&first_observed) {
                        own.edges.truncate(before);
                        steps.packed.truncate(before * pass.store.width);
                        observed = vec![first_observed];
                    }
                    own.states.push(number(&mut own.labels, &observed));
                    own.ends.push(own.edges.len() as u32);
                }
                for (edge, to) in own.edges.iter_mut().zip(pass.store.find_all(&steps.packed)) {
                    edge.to = to.unwrap_or(u32::MAX);
                }
                own
            });
            slices.into_iter().for_each(|slice| graph.append(slice));
            (graph.edges.len() < MOST_EDGES && !budget.is_spent()).then_some(())?;
        }
        Some(graph)
    }
}
