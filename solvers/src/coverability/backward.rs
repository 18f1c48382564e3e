//! Backward coverability: the least markings from which a target can be covered, without those
//! that the state equation rules out.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::net::{Marking, Net, listed};
use super::proof::Reason;
use super::relaxed::{self, Relaxation};
use super::search::{Finding, MOST_WORDS, Progress, Search};
use super::sets::UpwardSet;
use super::weights::{Bound, BoundFinder};
use crate::Budget;

struct Node {
    need: Marking,
    next: Next,
}

#[derive(Clone, Copy)]
enum Next {
    Target(usize),
    Fire { transition: usize, node: usize },
}

pub(super) struct Backward<'n> {
    net: &'n Net,
    producers: Vec<Vec<usize>>,
    costs: Vec<u32>,
    nodes: Vec<Node>,
    known: UpwardSet,
    /// Fewest tokens first, since small markings make large ones redundant.
    queue: BinaryHeap<Reverse<(u64, u64, usize)>>,
    expanded: Vec<usize>,
    finder: BoundFinder<'n>,
    bounds: Vec<Bound>,
    /// The work of the queries that found no bound.
    wasted: u64,
    words: usize,
    work: u64,
}

/// The work that may go into fruitless queries before they have to share it with the search.
const QUERY_ADVANCE: u64 = 2_000_000;

impl<'n> Backward<'n> {
    pub fn new(net: &'n Net, targets: &[Marking], budget: &Budget) -> Self {
        let mut search = Self {
            net,
            producers: net.index_by(|t| t.effect().filter(|e| e.1 > 0).map(|e| e.0)),
            costs: Relaxation::new(net).costs(&net.initial, |_| true),
            nodes: Vec::new(),
            known: UpwardSet::new([]),
            queue: BinaryHeap::new(),
            expanded: Vec::new(),
            finder: BoundFinder::new(net, budget),
            bounds: Vec::new(),
            wasted: 0,
            words: 0,
            work: 0,
        };
        for (number, target) in targets.iter().enumerate() {
            search.add(target.clone(), Next::Target(number));
        }
        search
    }

    fn is_excluded(&mut self, need: &Marking) -> bool {
        self.work += (self.bounds.len() * need.tokens().len() / 2) as u64;
        self.bounds.iter().any(|bound| bound.excludes(need))
    }

    fn add(&mut self, need: Marking, next: Next) {
        if self.known.contains(&need, &mut self.work) || self.is_excluded(&need) {
            return;
        }
        let tokens = need.tokens().iter().map(|entry| entry.1).fold(0, u64::saturating_add);
        let distance = relaxed::distance(&self.net.initial, &self.costs, &need);
        let rank = if distance == 0 { 0 } else { tokens };
        self.queue.push(Reverse((rank, distance, self.nodes.len())));
        self.known.insert(&need);
        self.words += 20 + 6 * need.tokens().len();
        self.nodes.push(Node { need, next });
    }

    fn finds_bound(&mut self, need: &Marking) -> bool {
        if self.wasted > QUERY_ADVANCE + self.work / 2 {
            return false;
        }
        let before = self.work;
        let bound = self.finder.excluding(need, &mut self.work);
        let found = bound.is_some();
        self.wasted += if found { 0 } else { self.work - before };
        self.words += if found { self.net.places / 2 } else { 0 };
        self.bounds.extend(bound);
        found
    }

    fn witness(&self, mut node: usize) -> Finding {
        let mut firings = Vec::new();
        loop {
            match self.nodes[node].next {
                Next::Target(target) => return Finding::Covered { target, firings },
                Next::Fire { transition, node: next } => {
                    firings.push(transition);
                    node = next;
                }
            }
        }
    }

    fn proof(&self) -> Reason {
        let needs = self.expanded.iter().map(|&node| &self.nodes[node].need);
        let least = needs.filter(|need| !self.known.contains_strictly(need, &mut 0));
        Reason::Backward { basis: least.cloned().collect(), bounds: self.bounds.clone() }
    }
}

impl Search for Backward<'_> {
    fn work(&self) -> u64 {
        self.work
    }

    fn step(&mut self) -> Progress {
        if self.words > MOST_WORDS {
            return Progress::Stuck;
        }
        let Some(Reverse((_, _, node))) = self.queue.pop() else {
            return Progress::Found(Finding::Safe(self.proof()));
        };
        let need = self.nodes[node].need.clone();
        if self.net.initial.covers(&need) {
            return Progress::Found(self.witness(node));
        }
        if self.known.contains_strictly(&need, &mut self.work)
            || self.is_excluded(&need)
            || self.finds_bound(&need)
        {
            return Progress::Going;
        }
        self.expanded.push(node);
        for number in listed(&self.producers, need.places()) {
            let transition = &self.net.transitions[number];
            self.work += 10 + 2 * need.tokens().len() as u64;
            if transition.helps(&need) {
                self.add(transition.before(&need), Next::Fire { transition: number, node });
            }
        }
        Progress::Going
    }
}
