//! Weighted set cover, as an integer program.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use good_lp::{
    Expression, ProblemVariables, Solution, SolutionStatus, SolverModel, WithInitialSolution,
    WithTimeLimit, variable,
};

use crate::Budget;

/// Something that can be chosen.
#[derive(Clone, Debug)]
pub struct Set {
    /// The elements that it covers, each once.
    pub elements: Vec<usize>,
    /// What choosing it costs.
    pub cost: u64,
}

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
    let price = |chosen: &Vec<usize>| chosen.iter().map(|set| sets[*set].cost).sum::<u64>();
    let covers = |chosen: &Vec<usize>| {
        rows.iter().all(|row| chosen.iter().any(|set| row.binary_search(set).is_ok()))
    };
    let mut chosen = greedy_cover(sets);
    chosen =
        Some(known.to_vec()).filter(|k| price(k) < price(&chosen) && covers(k)).unwrap_or(chosen);
    let mut bound = dual_ascent(sets, &rows);
    for whole in [false, true] {
        let share = budget.within(budget.remaining() / if whole { 1 } else { 2 });
        if bound >= price(&chosen) || share.is_spent() {
            break;
        }
        let Some((values, optimal)) = solve(sets, &rows, whole.then_some(&chosen), &share) else {
            continue;
        };
        let rounded: Vec<usize> = (0..sets.len()).filter(|set| values[*set] > 0.5).collect();
        let valid = covers(&rounded);
        if optimal && whole && valid {
            bound = price(&rounded);
        } else if optimal && !whole {
            let least: f64 = sets.iter().zip(&values).map(|(set, x)| set.cost as f64 * x).sum();
            bound = bound.max((least * (1.0 - 1e-6) - 1e-6).ceil() as u64);
        }
        if valid && price(&rounded) < price(&chosen) {
            chosen = rounded;
        }
    }
    chosen.sort_unstable();
    Cover { cost: price(&chosen), bound: bound.min(price(&chosen)), chosen }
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

/// A lower bound that needs no solver: each row pays what all of its sets can still afford.
fn dual_ascent(sets: &[Set], rows: &[Vec<usize>]) -> u64 {
    let mut slack: Vec<u64> = sets.iter().map(|set| set.cost).collect();
    let pay = |row: &Vec<usize>| {
        let paid = row.iter().map(|set| slack[*set]).min().unwrap_or(0);
        row.iter().for_each(|set| slack[*set] -= paid);
        paid
    };
    rows.iter().map(pay).sum()
}

/// The value of each set and whether that is optimal: in whole numbers given a cover to start
/// from, and otherwise in the linear relaxation.
fn solve(
    sets: &[Set],
    rows: &[Vec<usize>],
    start: Option<&Vec<usize>>,
    budget: &Budget,
) -> Option<(Vec<f64>, bool)> {
    let mut problem = ProblemVariables::new();
    let kind = if start.is_some() { variable().binary() } else { variable().min(0).max(1) };
    let taken = problem.add_vector(kind, sets.len());
    let cost: Expression = sets.iter().zip(&taken).map(|(set, x)| set.cost as f64 * *x).sum();
    let rows = rows.iter().map(|row| row.iter().map(|set| taken[*set]).sum::<Expression>().geq(1));
    let seconds = budget.remaining().as_secs_f64().min(1e6);
    let mut model = problem.minimise(cost).using(good_lp::microlp).with_time_limit(seconds);
    if let Some(start) = start {
        let values = taken.iter().enumerate().map(|(at, x)| (*x, f64::from(start.contains(&at))));
        model = model.with_initial_solution(values);
    }
    let solution = model.with_all(rows).solve().ok()?;
    let optimal = matches!(solution.status(), SolutionStatus::Optimal);
    Some((taken.iter().map(|x| solution.value(*x)).collect(), optimal))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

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
