//! Lower bounds on the cost of a cover, in exact arithmetic, and branch and bound on them.
//!
//! Give each row a price, such that the prices of a set's rows add up to no more than its cost. A
//! cover pays each price at least once, so their sum is a lower bound. The LP solver only suggests
//! prices, and whatever it says is cut down to what the sets can afford.

use super::floating;
use super::set::{Set, cost};
use crate::Budget;

/// Prices count in this fraction of a cost's unit.
const SCALE: u128 = 1 << 24;

pub(super) struct Search<'s> {
    sets: &'s [Set],
    rows: &'s [Vec<usize>],
    pub best: Vec<usize>,
    /// No cover costs less.
    pub bound: u64,
}

/// A lower bound, and for each set what taking it would add to that. Both are scaled.
struct Prices {
    total: u128,
    slack: Vec<u128>,
}

impl<'s> Search<'s> {
    pub fn new(sets: &'s [Set], rows: &'s [Vec<usize>], best: Vec<usize>) -> Self {
        let bound = whole(feasible(sets, rows, &[]).total);
        Self { sets, rows, best, bound }
    }

    pub fn is_done(&self) -> bool {
        self.bound >= cost(self.sets, &self.best)
    }

    /// Raises the bound to that of the linear relaxation.
    pub fn relax(&mut self, budget: &Budget) {
        if !self.is_done() {
            self.bound = self.bound.max(whole(prices(self.sets, self.rows, budget).total));
        }
    }

    /// Looks through all covers that could be cheaper than the best, unless the budget ends first.
    pub fn exhaust(&mut self, budget: &Budget) {
        if self.is_done() || self.branch(&mut Vec::new(), self.rows.to_vec(), budget).is_some() {
            self.bound = cost(self.sets, &self.best);
        }
    }

    /// `rows` are those that `chosen` leaves open, with the sets that may still be taken.
    fn branch(
        &mut self,
        chosen: &mut Vec<usize>,
        mut rows: Vec<Vec<usize>>,
        budget: &Budget,
    ) -> Option<()> {
        (!budget.is_spent()).then_some(())?;
        let paid = cost(self.sets, chosen);
        if rows.is_empty() && paid < cost(self.sets, &self.best) {
            self.best = chosen.clone();
        }
        let room = cost(self.sets, &self.best).saturating_sub(paid);
        if rows.iter().any(Vec::is_empty) || whole(feasible(self.sets, &rows, &[]).total) >= room {
            return Some(());
        }
        let Prices { total, slack } = prices(self.sets, &rows, budget);
        // A set costs its rows' prices plus its slack, so a cover with it costs at least this sum.
        rows.iter_mut().for_each(|row| row.retain(|set| whole(total + slack[*set]) < room));
        // Some set of the shortest row is taken: the first, or the second without the first, and so on.
        let mut options = rows.iter().min_by_key(|row| row.len()).cloned().unwrap_or_default();
        options.sort_by_key(|set| slack[*set]);
        for set in options {
            chosen.push(set);
            let open = rows.iter().filter(|row| !row.contains(&set));
            self.branch(chosen, open.cloned().collect(), budget)?;
            chosen.pop();
            rows.iter_mut().for_each(|row| row.retain(|other| *other != set));
        }
        Some(())
    }
}

/// The least whole cost that is not below a scaled one.
fn whole(scaled: u128) -> u64 {
    u64::try_from(scaled.div_ceil(SCALE)).unwrap_or(u64::MAX)
}

/// Each row pays its suggested price as far as its sets can afford it, and then all that they still can.
fn feasible(sets: &[Set], rows: &[Vec<usize>], suggested: &[f64]) -> Prices {
    let mut slack: Vec<u128> = sets.iter().map(|set| u128::from(set.cost) * SCALE).collect();
    let first = rows.iter().zip(suggested.iter().map(|price| (price * SCALE as f64) as u128));
    let pay = |(row, wanted): (&Vec<usize>, u128)| {
        let paid = row.iter().map(|set| slack[*set]).min().unwrap_or(0).min(wanted);
        row.iter().for_each(|set| slack[*set] -= paid);
        paid
    };
    let total = first.chain(rows.iter().map(|row| (row, u128::MAX))).map(pay).sum();
    Prices { total, slack }
}

/// The prices that the dual of the linear relaxation suggests.
fn prices(sets: &[Set], rows: &[Vec<usize>], budget: &Budget) -> Prices {
    feasible(sets, rows, &floating::prices(sets, rows, budget).unwrap_or_default())
}
