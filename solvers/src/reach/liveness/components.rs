//! Fair cycles in a graph, by splitting strongly connected components (Emerson and Lei).

use std::collections::VecDeque;

use bitvec::bitvec;
use bitvec::vec::BitVec;
use rustc_hash::FxHashMap;

use crate::Budget;
use crate::reach::TargetId;
use crate::reach::explicit::{Edge, Graph};

const NONE: u32 = u32::MAX;

/// A condition of fairness, by the targets that stand for it.
pub(super) struct Pair {
    pub demands: Option<TargetId>,
    /// That of steps, and that of states.
    pub meets: [TargetId; 2],
}

/// What the labels of a graph say about a response.
pub(super) struct Reading<'r> {
    pub graph: &'r Graph,
    pub premise: TargetId,
    pub goal: TargetId,
    pub served: TargetId,
    pub pairs: &'r [Pair],
}

/// A state with the premise, the way from there to a fair cycle, and that cycle.
pub(super) struct Lasso {
    pub from: u32,
    pub stem: Vec<Edge>,
    pub cycle: Vec<Edge>,
}

/// Some states, and the labels of the edges that may be used among them.
struct Region {
    states: Vec<u32>,
    usable: BitVec,
}

impl Reading<'_> {
    /// For each label, whether it has one of the targets.
    fn having(&self, targets: &[TargetId]) -> BitVec {
        self.graph.labels.iter().map(|label| targets.iter().any(|it| label.contains(it))).collect()
    }

    pub fn lasso(&self, budget: &Budget) -> Option<Lasso> {
        let (graph, count) = (self.graph, self.graph.states.len());
        let (premise, goal, usable) =
            (self.having(&[self.premise]), self.having(&[self.goal]), !self.having(&[self.served]));
        let is_open =
            |state: u32| graph.states.get(state as usize).is_some_and(|it| !goal[*it as usize]);
        let seeds = Vec::from_iter(
            (0..count as u32)
                .filter(|it| is_open(*it) && premise[graph.states[*it as usize] as usize]),
        );
        let (mut pending, mut parents, mut next) = (seeds.clone(), vec![NONE; count], 0);
        seeds.iter().for_each(|seed| parents[*seed as usize] = *seed);
        while let Some(state) = pending.get(next).copied() {
            for edge in
                graph.edges(state).iter().filter(|it| usable[it.label as usize] && is_open(it.to))
            {
                if parents[edge.to as usize] == NONE {
                    parents[edge.to as usize] = state;
                    pending.push(edge.to);
                }
            }
            next += 1;
        }
        let fair = self.fair_region(Region { states: pending, usable: usable.clone() }, budget)?;
        let (entry, mut stem) = (*fair.states.first()?, Vec::new());
        let mut from = entry;
        while parents[from as usize] != from {
            let to = from;
            from = parents[to as usize];
            stem.push(
                *graph.edges(from).iter().find(|it| it.to == to && usable[it.label as usize])?,
            );
        }
        stem.reverse();
        Some(Lasso { from, stem, cycle: self.cycle(&fair)? })
    }

    /// The strongly connected region with the earliest state among those that are fair as a whole.
    fn fair_region(&self, all: Region, budget: &Budget) -> Option<Region> {
        let graph = self.graph;
        let demands =
            Vec::from_iter(self.pairs.iter().map(|it| it.demands.map(|it| self.having(&[it]))));
        let meets = Vec::from_iter(self.pairs.iter().map(|it| self.having(&it.meets)));
        let rests = Vec::from_iter(
            (0..graph.labels.len())
                .map(|label| demands.iter().zip(&meets).all(|it| it.0.is_some() || it.1[label])),
        );
        let (mut regions, mut best) = (vec![all], None::<Region>);
        let (mut tarjan, mut seen) = (Tarjan::new(graph), bitvec![0; graph.labels.len()]);
        while let Some(region) = regions.pop().filter(|_| !budget.is_spent()) {
            tarjan.components(&region, &mut |states, is_member| {
                let inner = |state: &u32| {
                    graph
                        .edges(*state)
                        .iter()
                        .filter(|it| region.usable[it.label as usize] && is_member(it.to))
                };
                let first = states.iter().copied().min().unwrap_or_default();
                let is_later = best.as_ref().is_some_and(|best| best.states[0] <= first);
                if is_later
                    || states.len() == 1
                        && !rests[graph.states[first as usize] as usize]
                        && inner(&first).next().is_none()
                {
                    return;
                }
                let labels = states.iter().flat_map(|it| {
                    inner(it).map(|it| it.label).chain([graph.states[*it as usize]])
                });
                let labels = Vec::from_iter(
                    labels.map(|it| it as usize).filter(|it| !seen.replace(*it, true)),
                );
                labels.iter().for_each(|label| seen.set(*label, false));
                let (mut usable, mut is_fair) = (region.usable.clone(), true);
                for (demands, _) in
                    demands.iter().zip(&meets).filter(|it| !labels.iter().any(|label| it.1[*label]))
                {
                    let Some(demands) = demands else { return };
                    if labels.iter().any(|label| demands[*label]) {
                        (usable, is_fair) = (usable & !demands.clone(), false);
                    }
                }
                let mut states = states.to_vec();
                states.sort_unstable();
                if is_fair {
                    best = Some(Region { states, usable })
                } else {
                    regions.push(Region { states, usable })
                }
            });
        }
        best
    }

    /// A way from the region's first state back to it that meets all that it demands.
    fn cycle(&self, Region { states, usable }: &Region) -> Option<Vec<Edge>> {
        let (graph, entry, mut cycle) = (self.graph, states[0], Vec::<Edge>::new());
        let has = |label: u32, targets: &[TargetId]| {
            graph.labels[label as usize].iter().any(|it| targets.contains(it))
        };
        let way =
            |from: u32, is_end: &dyn Fn(Edge) -> bool| {
                let (mut queue, mut parents) =
                    (VecDeque::from([from]), FxHashMap::<u32, (u32, Edge)>::default());
                while let Some(mut state) = queue.pop_front() {
                    for edge in graph.edges(state).iter().filter(|it| {
                        usable[it.label as usize] && states.binary_search(&it.to).is_ok()
                    }) {
                        if is_end(*edge) {
                            let mut path = vec![*edge];
                            while state != from {
                                path.push(parents[&state].1);
                                state = parents[&state].0;
                            }
                            return Some(path.into_iter().rev());
                        }
                        parents.entry(edge.to).or_insert_with(|| {
                            queue.push_back(edge.to);
                            (state, *edge)
                        });
                    }
                }
                None
            };
        loop {
            let meets = |pair: &Pair, edge: Edge| {
                has(edge.label, &pair.meets) || has(graph.states[edge.to as usize], &pair.meets)
            };
            let is_owed = |pair: &&Pair| {
                pair.demands.is_none_or(|it| cycle.iter().any(|edge| has(edge.label, &[it])))
                    && !has(graph.states[entry as usize], &pair.meets)
                    && !cycle.iter().any(|edge| meets(pair, *edge))
            };
            let (owed, now) = (
                Vec::from_iter(self.pairs.iter().filter(is_owed)),
                cycle.last().map_or(entry, |it| it.to),
            );
            cycle.extend(match owed.is_empty() {
                true if now == entry => return Some(cycle),
                true => way(now, &|edge| edge.to == entry)?,
                false => way(now, &|edge| owed.iter().any(|pair| meets(pair, edge)))?,
            });
        }
    }
}

/// Tarjan's algorithm without recursion, with one number for each state (Pearce).
struct Tarjan<'t> {
    graph: &'t Graph,
    /// 0 before a state is visited, and [`NONE`] outside the region or once it is done with.
    marks: Vec<u32>,
}

/// It is shown a component, with a test for its states.
type Visit<'v> = &'v mut dyn FnMut(&[u32], &dyn Fn(u32) -> bool);

impl<'t> Tarjan<'t> {
    fn new(graph: &'t Graph) -> Self {
        Self { graph, marks: vec![NONE; graph.states.len()] }
    }

    fn components(&mut self, region: &Region, visit: Visit) {
        let Self { graph, marks } = self;
        region.states.iter().for_each(|state| marks[*state as usize] = 0);
        // Each call has its state, its place on the stack, and how many edges it has followed.
        let (mut stack, mut calls) = (Vec::new(), Vec::<(u32, u32, u32)>::new());
        for root in &region.states {
            let mut entering = (marks[*root as usize] == 0).then_some(*root);
            loop {
                if let Some(state) = entering.take() {
                    stack.push(state);
                    marks[state as usize] = stack.len() as u32;
                    calls.push((state, stack.len() as u32, 0));
                }
                let Some((state, place, followed)) = calls.last_mut() else { break };
                let (state, place) = (*state as usize, *place);
                for edge in &graph.edges(state as u32)[*followed as usize..] {
                    match marks.get(edge.to as usize).filter(|_| region.usable[edge.label as usize])
                    {
                        Some(0) => {
                            entering = Some(edge.to);
                            break;
                        }
                        mark => marks[state] = marks[state].min(mark.copied().unwrap_or(NONE)),
                    }
                    *followed += 1;
                }
                if entering.is_none() {
                    calls.pop();
                    if marks[state] == place {
                        let states = &stack[place as usize - 1..];
                        visit(states, &|it| {
                            marks.get(it as usize).is_some_and(|mark| (place..NONE).contains(mark))
                        });
                        stack.drain(place as usize - 1..).for_each(|it| marks[it as usize] = NONE);
                    }
                }
            }
        }
    }
}
