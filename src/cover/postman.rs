//! A cheapest tour over the edges that reach goals: the directed rural postman problem.
//!
//! A minimum-cost flow adds the edges and resets that balance each node. That is optimal if the
//! result hangs together, as it does when every edge of the graph is needed. Otherwise a way to
//! each stray part is made compulsory, and the flow is found again.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::space::{EdgeId, Path, Space};
use crate::explore::NodeId;

/// The graph has the nodes of the tests, and their explored neighbours up to this many.
const MOST_NEIGHBOURS: usize = 2_000;
const MOST_REPAIRS: usize = 8;
/// Nodes by number: the start, and the place where every test ends and the next one begins.
const START: usize = 0;
const END: usize = 1;

struct Arc {
    from: usize,
    to: usize,
    cost: i64,
    edge: Option<EdgeId>,
    required: usize,
    added: usize,
}

struct Network {
    arcs: Vec<Arc>,
    /// For each node, the arcs that leave or enter it.
    touching: Vec<Vec<usize>>,
    work: u64,
}

/// Tests that take each edge with which the given tests first reach a goal. It gives up after
/// about this much work.
pub(super) fn tour(
    space: &mut Space,
    tests: &[Path],
    reset_cost: u64,
    work: u64,
) -> Option<Vec<Path>> {
    let mut network = Network::new(space, tests, reset_cost);
    let tour = network.tour(work);
    space.graph.work += network.work;
    tour
}

impl Network {
    fn new(space: &Space, tests: &[Path], reset_cost: u64) -> Self {
        let (mut goals, mut required) = (FxHashSet::default(), FxHashSet::default());
        for edge in tests.iter().flatten() {
            let before = goals.len();
            goals.extend(space.edges[*edge].goals.iter().copied());
            required.extend((goals.len() > before).then_some(*edge));
        }
        let mut numbers = FxHashMap::from_iter([(space.start, START)]);
        let mut edges: Vec<EdgeId> = tests.concat();
        let most = edges.len() + MOST_NEIGHBOURS;
        edges.extend(space.explored_moves(space.start));
        let (mut arcs, mut listed, mut next) = (Vec::new(), FxHashSet::default(), 0);
        while let Some(id) = edges.get(next).copied() {
            next += 1;
            let edge = &space.edges[id];
            if !numbers.contains_key(&edge.to) && numbers.len() < most {
                numbers.insert(edge.to, numbers.len() + 1);
                edges.extend(space.explored_moves(edge.to));
            }
            let number = |node: NodeId| numbers.get(&node).copied();

            if let Some((from, to)) =
                number(edge.from).zip(number(edge.to)).filter(|_| listed.insert(id))
            {
                let required = required.contains(&id).into();
                arcs.push(Arc { from, to, cost: 1, edge: Some(id), required, added: 0 });
            }
        }
        let nodes = numbers.len() + 1;
        let link =
            |from, to, cost, required| Arc { from, to, cost, edge: None, required, added: 0 };
        arcs.extend((0..nodes).filter(|node| *node != END).map(|node| link(node, END, 0, 0)));
        arcs.push(link(END, START, reset_cost as i64, 1));
        let mut touching = vec![Vec::new(); nodes];
        for (at, arc) in arcs.iter().enumerate().filter(|(_, arc)| arc.from != arc.to) {
            touching[arc.to].push(at);
            touching[arc.from].push(at);
        }
        Self { work: 4 * arcs.len() as u64, arcs, touching }
    }

    fn tour(&mut self, most_work: u64) -> Option<Vec<Path>> {
        for _ in 0..MOST_REPAIRS {
            self.balance(most_work)?;
            let (circuit, unused) = self.circuit();
            if unused.iter().all(Vec::is_empty) {
                let tests = circuit.split(|arc| self.arcs[*arc].from == END);
                let edges =
                    |test: &[usize]| test.iter().filter_map(|arc| self.arcs[*arc].edge).collect();
                return Some(tests.map(edges).filter(|test: &Path| !test.is_empty()).collect());
            }
            self.arcs.iter_mut().for_each(|arc| arc.added = 0);
            let mut joined = vec![false; unused.len()];
            circuit.iter().for_each(|arc| joined[self.arcs[*arc].to] = true);
            while (0..unused.len()).any(|node| !joined[node] && !unused[node].is_empty()) {
                let stray = |node: usize| !joined[node] && !unused[node].is_empty();
                let way = self.cheapest(|node| joined[node], stray, most_work)?;
                way.iter().for_each(|(arc, _)| self.arcs[*arc].required += 1);
                let mut pending: Vec<usize> =
                    way.iter().map(|(arc, _)| self.arcs[*arc].to).collect();
                while let Some(node) = pending.pop() {
                    if !std::mem::replace(&mut joined[node], true) {
                        pending.extend(unused[node].iter().map(|arc| self.arcs[*arc].to));
                    }
                }
            }
        }
        None
    }

    /// Successive shortest paths, from nodes that are entered too often to those left too often.
    fn balance(&mut self, most_work: u64) -> Option<()> {
        let mut surplus = vec![0i64; self.touching.len()];
        for arc in &self.arcs {
            surplus[arc.to] += arc.required as i64;
            surplus[arc.from] -= arc.required as i64;
        }
        for source in 0..surplus.len() {
            while surplus[source] > 0 {
                let way =
                    self.cheapest(|node| node == source, |node| surplus[node] < 0, most_work)?;
                let (last, forward) = *way.first()?;
                let sink = if forward { self.arcs[last].to } else { self.arcs[last].from };
                let undone =
                    way.iter().filter(|step| !step.1).map(|step| self.arcs[step.0].added as i64);
                let amount = undone.fold(surplus[source].min(-surplus[sink]), i64::min);
                for (arc, forward) in way {
                    let added = &mut self.arcs[arc].added;
                    *added =
                        if forward { *added + amount as usize } else { *added - amount as usize };
                }
                surplus[source] -= amount;
                surplus[sink] += amount;
            }
        }
        Some(())
    }

    /// A cheapest way in the residual graph, from its end back: arcs, and whether each is forward.
    fn cheapest(
        &mut self,
        is_source: impl Fn(usize) -> bool,
        is_sink: impl Fn(usize) -> bool,
        most_work: u64,
    ) -> Option<Vec<(usize, bool)>> {
        let nodes = self.touching.len();
        let mut queued: Vec<bool> = (0..nodes).map(is_source).collect();
        let mut queue: VecDeque<usize> = (0..nodes).filter(|node| queued[*node]).collect();
        let mut distance: Vec<i64> =
            queued.iter().map(|source| if *source { 0 } else { i64::MAX }).collect();
        let mut through: Vec<Option<(usize, bool)>> = vec![None; nodes];
        while let Some(node) = queue.pop_front() {
            queued[node] = false;
            self.work += 1 + self.touching[node].len() as u64 / 16;
            for at in self.touching[node].iter().copied() {
                let (arc, forward) = (&self.arcs[at], self.arcs[at].from == node);
                let (next, cost) = if forward { (arc.to, arc.cost) } else { (arc.from, -arc.cost) };
                if (forward || arc.added > 0) && distance[node] + cost < distance[next] {
                    (distance[next], through[next]) = (distance[node] + cost, Some((at, forward)));
                    queue.extend((!std::mem::replace(&mut queued[next], true)).then_some(next));
                }
            }
        }
        let sink = (0..nodes).filter(|node| is_sink(*node)).min_by_key(|node| distance[*node])?;
        let before = |(at, forward): &(usize, bool)| {
            through[if *forward { self.arcs[*at].from } else { self.arcs[*at].to }]
        };
        let way: Vec<_> = std::iter::successors(through[sink], before).collect();
        (self.work <= most_work && !way.is_empty()).then_some(way)
    }

    /// Hierholzer's circuit from [`END`], and for each node the arcs out of it that are left over.
    fn circuit(&self) -> (Vec<usize>, Vec<Vec<usize>>) {
        let mut unused = vec![Vec::new(); self.touching.len()];
        for (at, arc) in self.arcs.iter().enumerate().rev() {
            unused[arc.from].extend(std::iter::repeat_n(at, arc.required + arc.added));
        }
        let (mut stack, mut circuit) = (Vec::<usize>::new(), Vec::new());
        loop {
            match unused[stack.last().map_or(END, |arc| self.arcs[*arc].to)].pop() {
                Some(arc) => stack.push(arc),
                None if let Some(arc) = stack.pop() => circuit.push(arc),
                None => break,
            }
        }
        circuit.reverse();
        (circuit, unused)
    }
}
