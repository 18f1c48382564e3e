//! The relaxation in which tokens are never used up: what can be marked at all, and how soon.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::net::{Marking, Net, Place};

/// The cost of a place that no transition can fill.
const NEVER: u32 = u32::MAX;

pub(super) struct Relaxation<'n> {
    net: &'n Net,
    pub consumers: Vec<Vec<usize>>,
    /// For each transition, its number of input places and a cost of 1.
    unstarted: Vec<(u32, u32)>,
    /// The transitions without inputs.
    pub sources: Vec<usize>,
}

impl<'n> Relaxation<'n> {
    pub fn new(net: &'n Net) -> Self {
        let inputs = net.transitions.iter().map(|transition| transition.pre.tokens().len() as u32);
        let unstarted: Vec<_> = inputs.map(|inputs| (inputs, 1)).collect();
        let sources = (0..unstarted.len()).filter(|&number| unstarted[number].0 == 0).collect();
        let consumers = net.index_by(|transition| transition.pre.places());
        Self { net, consumers, unstarted, sources }
    }

    /// For each place, an estimate of the firings that put one more token there, when only the
    /// `usable` transitions fire. It is the additive heuristic of planning.
    pub fn costs(&self, from: &Marking, usable: impl Fn(usize) -> bool) -> Vec<u32> {
        let mut costs = vec![NEVER; self.net.places];
        let mut settled = vec![false; self.net.places];
        let mut waiting = self.unstarted.clone();
        let mut queue: BinaryHeap<_> = from.places().map(|place| Reverse((0, place))).collect();
        let mut fire = |number: usize, cost: u32, queue: &mut BinaryHeap<Reverse<(u32, Place)>>| {
            let transition = &self.net.transitions[number];
            for &(place, given) in transition.post.tokens() {
                let cheaper = cost < costs[place as usize];
                if cheaper && given > transition.pre.get(place) && usable(number) {
                    costs[place as usize] = cost;
                    queue.push(Reverse((cost, place)));
                }
            }
        };
        self.sources.iter().for_each(|&number| fire(number, 1, &mut queue));
        while let Some(Reverse((cost, place))) = queue.pop() {
            if std::mem::replace(&mut settled[place as usize], true) {
                continue;
            }
            for &number in &self.consumers[place as usize] {
                let (missing, sum) = &mut waiting[number];
                *missing -= 1;
                *sum = sum.saturating_add(cost).min(NEVER - 1);
                if *missing == 0 {
                    fire(number, *sum, &mut queue);
                }
            }
        }
        costs
    }

    /// For each place, whether it stays empty when only the `usable` transitions fire.
    pub fn stays_empty(&self, from: &Marking, usable: impl Fn(usize) -> bool) -> Vec<bool> {
        let mut empty: Vec<bool> = self.costs(from, usable).iter().map(|&c| c == NEVER).collect();
        from.places().for_each(|place| empty[place as usize] = false);
        empty
    }
}

/// The estimated firings that lead from a marking, whose `costs` are given, to covering `need`.
pub(super) fn distance(from: &Marking, costs: &[u32], need: &Marking) -> u64 {
    let of_place = |&(place, tokens): &(Place, u64)| {
        tokens.saturating_sub(from.get(place)).saturating_mul(costs[place as usize].into())
    };
    need.tokens().iter().map(of_place).fold(0, u64::saturating_add)
}
