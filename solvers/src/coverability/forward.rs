//! The Karp-Miller construction, best first: pumps loops to ω and drops covered markings.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashSet;

use super::net::{Marking, Net, OMEGA, Place};
use super::proof::Reason;
use super::relaxed::{self, Relaxation};
use super::search::{Finding, MOST_WORDS, Progress, Search};
use super::sets::{DownwardSet, UpwardSet};

/// The longest witness that is written out.
const MOST_FIRINGS: usize = 10_000_000;

struct Node {
    /// The parent, and the transition from there. The root has none.
    from: Option<(usize, usize)>,
    pumps: Vec<Pump>,
    /// One bit for each marked place, modulo 128.
    signature: u128,
    expanded: bool,
}

/// The path from `ancestor` can be repeated, and each round adds to these places.
struct Pump {
    ancestor: usize,
    /// With the tokens that they had before.
    raised: Vec<(Place, u64)>,
}

type Queue = BinaryHeap<Reverse<((u64, u64), usize)>>;

pub(super) struct Forward<'n> {
    net: &'n Net,
    targets: &'n [Marking],
    bad: UpwardSet,
    relaxation: Relaxation<'n>,
    /// Each transition under its first input place, and the ones without inputs at the end.
    triggered: Vec<Vec<usize>>,
    nodes: Vec<Node>,
    reached: DownwardSet,
    /// Pairs of places that were marked together, each with its rough count.
    seen: FxHashSet<(u32, u32)>,
    /// The queues take turns by the work that each has caused.
    by_distance: Queue,
    by_novelty: Queue,
    distance_work: u64,
    work: u64,
}

impl<'n> Forward<'n> {
    pub fn new(net: &'n Net, targets: &'n [Marking]) -> Self {
        let relaxation = Relaxation::new(net);
        let mut triggered = net.index_by(|transition| transition.pre.places().take(1));
        triggered.push(relaxation.sources.clone());
        let mut search = Self {
            net,
            targets,
            bad: UpwardSet::new(targets),
            relaxation,
            triggered,
            nodes: Vec::new(),
            reached: DownwardSet::new(net.places),
            seen: FxHashSet::default(),
            by_distance: Queue::new(),
            by_novelty: Queue::new(),
            distance_work: 0,
            work: 0,
        };
        search.add(net.initial.clone(), None, Some(0));
        search
    }

    fn ancestors(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(node), |&node| self.nodes[node].from.map(|from| from.0))
    }

    fn accelerate(&mut self, marking: &mut Marking, parent: usize) -> Vec<Pump> {
        let (mut pumps, signature, mut work) = (Vec::new(), signature(marking), 0);
        for ancestor in self.ancestors(parent) {
            work += 1;
            let earlier = &self.reached.greatest[ancestor];
            if self.nodes[ancestor].signature & !signature != 0 || !marking.covers(earlier) {
                continue;
            }
            work += 4 * marking.tokens().len() as u64;
            let grown = |entry: &(Place, u64)| entry.1 != OMEGA && entry.1 > earlier.get(entry.0);
            let raised: Vec<_> = marking.tokens().iter().copied().filter(grown).collect();
            if !raised.is_empty() {
                *marking = marking.with_omega(&raised.iter().map(|r| r.0).collect::<Vec<_>>());
                pumps.push(Pump { ancestor, raised });
            }
        }
        self.work += work;
        pumps
    }

    /// 0 if the marking fills a place as none before it did, 1 if a pair of places, or else 2.
    fn novelty(&mut self, marking: &Marking, from: Option<(usize, usize)>) -> u64 {
        let feature = |&(place, tokens): &(Place, u64)| {
            4 * place + if tokens == OMEGA { 3 } else { tokens.min(3) as u32 - 1 }
        };
        let parent = from.map(|from| &self.reached.greatest[from.0]);
        let changed = |entry: &&(Place, u64)| parent.is_none_or(|p| p.get(entry.0) != entry.1);
        let mut novelty = 2;
        for new in marking.tokens().iter().filter(changed).take(8).map(feature) {
            self.work += 2 * marking.tokens().len() as u64;
            for other in marking.tokens().iter().map(feature) {
                if self.seen.insert((new.min(other), new.max(other))) {
                    novelty = novelty.min(u64::from(new != other));
                }
            }
        }
        novelty
    }

    fn add(&mut self, mut marking: Marking, from: Option<(usize, usize)>, distance: Option<u64>) {
        let pumps = from.map(|from| self.accelerate(&mut marking, from.0)).unwrap_or_default();
        let node = self.nodes.len();
        let omegas = marking.tokens().iter().filter(|entry| entry.1 == OMEGA).count() as u64;
        let novelty = self.novelty(&marking, from);
        self.by_novelty.push(Reverse(((novelty, u64::MAX - omegas), node)));
        if let Some(distance) = distance {
            self.by_distance.push(Reverse(((distance, u64::MAX - omegas), node)));
        }
        self.nodes.push(Node { from, pumps, signature: signature(&marking), expanded: false });
        self.reached.insert(marking);
    }

    fn distance(&mut self, marking: &Marking) -> u64 {
        let costs = self.relaxation.costs(marking, |_| true);
        self.work += (2 * self.net.transitions.len() + self.net.places + self.targets.len()) as u64;
        let to = |target| relaxed::distance(marking, &costs, target);
        self.targets.iter().map(to).min().unwrap_or(u64::MAX)
    }

    /// A guided expansion ranks the successors by this node's distance, which saves computing
    /// theirs. The others leave them to the queue by novelty.
    fn expand(&mut self, node: usize, guided: bool) -> Progress {
        let marking = self.reached.greatest[node].clone();
        if self.reached.contains(&marking, node + 1, &mut self.work) {
            return Progress::Going;
        }
        let distance = guided.then(|| self.distance(&marking));
        let lists = marking.places().map(|place| place as usize).chain([self.net.places]);
        let candidates: Vec<usize> =
            lists.flat_map(|list| &self.triggered[list]).copied().collect();
        self.work += 2 * candidates.len() as u64;
        for number in candidates {
            let Some(next) = self.net.transitions[number].fire(&marking) else { continue };
            self.work += 10 + 2 * next.tokens().len() as u64;
            if marking.covers(&next) || self.reached.contains(&next, 0, &mut self.work) {
                continue;
            }
            self.add(next, Some((node, number)), distance);
            let last = self.nodes.len() - 1;
            if self.bad.contains(&self.reached.greatest[last], &mut self.work) {
                return self.witness(last).map_or(Progress::Stuck, Progress::Found);
            }
        }
        Progress::Going
    }

    /// Walks back from the target with the tokens still needed, repeating each loop until the
    /// places that it pumps need no more than they had.
    fn witness(&self, last: usize) -> Option<Finding> {
        let target = self.targets.iter().position(|t| self.reached.greatest[last].covers(t))?;
        let (mut need, mut firings) = (self.targets[target].clone(), Vec::new());
        let mut undo = |node: usize, need: &mut Marking| {
            let step = self.nodes[node].from.map(|from| from.1);
            if let Some(number) = step.filter(|&number| self.net.transitions[number].helps(need)) {
                *need = self.net.transitions[number].before(need);
                firings.push(number);
            }
            (firings.len() <= MOST_FIRINGS).then_some(())
        };
        for node in self.ancestors(last) {
            for pump in self.nodes[node].pumps.iter().rev() {
                while pump.raised.iter().any(|&(place, had)| need.get(place) > had) {
                    let mut round = self.ancestors(node).take_while(|&step| step != pump.ancestor);
                    round.try_for_each(|step| undo(step, &mut need))?;
                }
            }
            undo(node, &mut need)?;
        }
        firings.reverse();
        Some(Finding::Covered { target, firings })
    }

    fn greatest_markings(&self) -> Vec<Marking> {
        let all = self.reached.greatest.iter().enumerate();
        let kept = all.filter(|(node, marking)| !self.reached.contains(marking, node + 1, &mut 0));
        kept.map(|(_, marking)| marking.clone()).collect()
    }
}

impl Search for Forward<'_> {
    fn work(&self) -> u64 {
        self.work
    }

    fn step(&mut self) -> Progress {
        if self.reached.size + 20 * self.nodes.len() + self.seen.len() > MOST_WORDS {
            return Progress::Stuck;
        }
        let guided = 2 * self.distance_work <= self.work && !self.by_distance.is_empty();
        let queue = if guided { &mut self.by_distance } else { &mut self.by_novelty };
        let Some(Reverse((_, node))) = queue.pop() else {
            return Progress::Found(Finding::Safe(Reason::Forward(self.greatest_markings())));
        };
        if std::mem::replace(&mut self.nodes[node].expanded, true) {
            return Progress::Going;
        }
        let before = self.work;
        let progress = self.expand(node, guided || self.by_distance.is_empty());
        self.distance_work += if guided { self.work - before } else { 0 };
        progress
    }
}

fn signature(marking: &Marking) -> u128 {
    marking.places().fold(0, |bits, place| bits | 1 << (place % 128))
}
