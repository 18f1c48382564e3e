//! Weighted set cover, as an integer program.

mod bounds;
mod floating;
mod set;

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use bounds::Search;
pub use set::Set;

use crate::Budget;

/// A choice of sets that covers every element that any set covers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cover {
    /// Positions of sets, in rising order.
    pub chosen: Vec<usize>,
    /// The sum of their costs.
    pub cost: u64,
    /// No cover costs less. It equals `cost` if the choice is proved optimal.
    pub bound: u64,
}

/// The cheapest cover, or the best one found within the budget. `known` may hold a cover to beat.
pub fn cheapest_cover(sets: &[Set], known: &[usize], budget: &Budget) -> Cover {
    let rows = rows(sets);
    let price = |chosen: &Vec<usize>| set::cost(sets, chosen);
    let covers = |chosen: &Vec<usize>| {
        rows.iter().all(|row| chosen.iter().any(|set| row.binary_search(set).is_ok()))
    };
    let mut chosen = greedy_cover(sets);
    chosen =
        Some(known.to_vec()).filter(|k| price(k) < price(&chosen) && covers(k)).unwrap_or(chosen);
    let mut search = Search::new(sets, &rows, chosen);
    search.relax(&budget.within(budget.remaining() / 2));
    // The solver's floats only propose: each cover is checked here, and each bound is proved anew.
    if !search.is_done() {
        let half = budget.within(budget.remaining() / 2);
        let proposed = floating::cover(sets, &rows, &search.best, &half);
        if let Some(better) = proposed.filter(|it| covers(it) && price(it) < price(&search.best)) {
            search.best = better;
        }
        search.exhaust(budget);
    }
    let (bound, mut chosen) = (search.bound, search.best);
    chosen.sort_unstable();
    Cover { cost: price(&chosen), bound, chosen }
}

/// Takes the set with the least cost for each new element, again and again.
pub fn greedy_cover(sets: &[Set]) -> Vec<usize> {
    let (mut covered, mut chosen) = (vec![false; elements(sets)], Vec::new());
    // Positive floats are ordered as their bits are.
    let worth = |set: &Set, new: usize| (new as f64 / set.cost.max(1) as f64).to_bits();
    let entry = |(at, set): (usize, &Set)| (worth(set, set.elements.len()), Reverse(at));
    let mut queue: BinaryHeap<_> = sets.iter().enumerate().map(entry).collect();
    while let Some((stated, Reverse(at))) = queue.pop() {
        match sets[at].elements.iter().filter(|element| !covered[**element]).count() {
            0 => {}
            new if worth(&sets[at], new) < stated => {
                queue.push((worth(&sets[at], new), Reverse(at)))
            }
            _ => {
                sets[at].elements.iter().for_each(|element| covered[*element] = true);
                chosen.push(at);
            }
        }
    }
    chosen
}

fn elements(sets: &[Set]) -> usize {
    sets.iter().flat_map(|set| &set.elements).max().map_or(0, |last| last + 1)
}

/// For each element the sets that cover it, shortest first, without rows that others imply.
fn rows(sets: &[Set]) -> Vec<Vec<usize>> {
    const MOST_COMPARED: usize = 2_000;
    let mut rows = vec![Vec::new(); elements(sets)];
    for (at, set) in sets.iter().enumerate() {
        set.elements.iter().for_each(|element| rows[*element].push(at));
    }
    let distinct: BTreeSet<(usize, Vec<usize>)> =
        rows.into_iter().filter(|row| !row.is_empty()).map(|row| (row.len(), row)).collect();
    let mut kept: Vec<Vec<usize>> = Vec::new();
    for (_, row) in distinct {
        let implies = |other: &Vec<usize>| other.iter().all(|set| row.binary_search(set).is_ok());
        if !kept.iter().take(MOST_COMPARED).any(implies) {
            kept.push(row);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// Three sets of which any two cover all. Floats cannot tell their costs apart.
    #[test]
    fn costs_that_differ_past_the_precision_of_floats_are_exact() {
        let set = |elements: [usize; 2], more: u64| Set {
            elements: elements.into(),
            cost: (1 << 56) + more,
        };
        let sets = [set([0, 1], 3), set([1, 2], 2), set([0, 2], 1)];
        let best = cheapest_cover(&sets, &[], &Budget::unlimited());
        assert_eq!((best.chosen, best.bound), (vec![1, 2], (2 << 56) + 3));
    }

    #[test]
    fn agrees_with_trying_every_choice() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut set = || Set {
                elements: (0..14).filter(|_| random.u8(..4) == 0).collect(),
                cost: random.u64(3..9),
            };
            let sets: Vec<Set> = (0..11).map(|_| set()).collect();
            let union = |chosen: &[usize]| -> BTreeSet<usize> {
                chosen.iter().flat_map(|at| sets[*at].elements.clone()).collect()
            };
            let choice = |bits: u32| (0..11).filter(|at| bits >> at & 1 == 1).collect::<Vec<_>>();
            let all = union(&choice(u32::MAX));
            let covers = (0..1 << 11).map(choice).filter(|chosen| union(chosen) == all);
            let least = covers.map(|chosen| chosen.iter().map(|at| sets[*at].cost).sum()).min();

            let best = cheapest_cover(&sets, &[], &Budget::unlimited());
            assert_eq!((Some(best.cost), Some(best.bound)), (least, least), "seed {seed}");
            let hurried = cheapest_cover(&sets, &[0], &Budget::new(Duration::ZERO));
            assert!(hurried.bound <= best.cost && best.cost <= hurried.cost, "seed {seed}");
            assert!(union(&best.chosen) == all && union(&hurried.chosen) == all, "seed {seed}");
        }
    }
}
