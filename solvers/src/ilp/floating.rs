//! What the floating-point solver suggests. Nothing relies on its being right.

use microlp::{ComparisonOp, OptimizationDirection, Problem, Solution, SolveOptions};

use super::set::Set;
use crate::Budget;

/// A price for each row, from the dual of the linear relaxation.
pub(super) fn prices(sets: &[Set], rows: &[Vec<usize>], budget: &Budget) -> Option<Vec<f64>> {
    let mut problem = Problem::new(OptimizationDirection::Maximize);
    let mut charges = vec![Vec::new(); sets.len()];
    for row in rows {
        let price = problem.add_var(1.0, (0.0, f64::INFINITY));
        row.iter().for_each(|set| charges[*set].push((price, 1.0)));
    }
    for (due, set) in charges.iter().zip(sets).filter(|(due, _)| !due.is_empty()) {
        problem.add_constraint(due, ComparisonOp::Le, set.cost as f64);
    }
    Some(solve(&problem, SolveOptions::default(), budget)?.iter().map(|price| price.1).collect())
}

/// The best cover that the solver finds, starting from a known one.
pub(super) fn cover(
    sets: &[Set],
    rows: &[Vec<usize>],
    start: &[usize],
    budget: &Budget,
) -> Option<Vec<usize>> {
    let mut problem = Problem::new(OptimizationDirection::Minimize);
    let taken: Vec<_> =
        sets.iter().map(|set| problem.add_integer_var(set.cost as f64, (0.0, 1.0))).collect();
    for row in rows {
        problem.add_constraint(row.iter().map(|set| (taken[*set], -1.0)), ComparisonOp::Le, -1.0);
    }
    let values = taken.iter().enumerate().map(|(at, x)| (*x, f64::from(start.contains(&at))));
    let mut options = SolveOptions::default();
    options.warm_start = Some(values.collect());
    let solution = solve(&problem, options, budget)?;
    Some((0..sets.len()).filter(|at| solution.var_value(taken[*at]) > 0.5).collect())
}

fn solve(problem: &Problem, mut options: SolveOptions, budget: &Budget) -> Option<Solution> {
    options.time_limit = Some(budget.remaining());
    (!budget.is_spent()).then(|| problem.solve_with(options).ok()?.into_solution().ok())?
}
