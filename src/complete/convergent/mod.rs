//! The default method: identifiers from local search, convergence, and a search over greedy attempts.
//!
//! Effort is counted in basic steps and split over a fixed number of searches, so the suite depends
//! neither on the speed of the machine nor on its number of cores.

mod agenda;
mod attempt;
mod identify;
mod local_search;
mod plan;
mod tables;

use attempt::{Attempt, attempt};
use fastrand::Rng;
use plan::Plan;
use rayon::prelude::*;
use tables::Tables;

use super::request::Request;

use super::Progress;
use super::separation::Separation;
use super::state_cover::StateCover;
use crate::explore::mealy::Word;

const SEARCHES: u64 = 2;
/// Basic steps at effort 1, for the attempts of each search.
const SEARCHING: f64 = 1e8;
/// The attempts of a number, for each transition of the machine. It keeps small machines quick.
const ATTEMPTS_PER_TRANSITION: f64 = 20.0;
/// Needs every pair of states to be separable.
pub(super) fn derive(
    separation: &Separation,
    request: &Request,
) -> Progress<(Vec<Word>, StateCover)> {
    let tables = Tables::new(separation, request)?;
    let searches = (0..SEARCHES).into_par_iter().map(|number| search(&tables, number, request));
    let mut searches: Vec<_> = searches.collect::<Progress<_>>()?;
    searches.sort_by_key(|(best, _)| best.size);
    let (best, plan) = searches.swap_remove(0);
    Ok((best.tests, plan.cover))
}

/// Hill climbing over plans: first by their broad choices, later mostly by single transitions.
fn search(tables: &Tables, number: u64, request: &Request) -> Progress<(Attempt, Plan)> {
    let mealy = tables.separation.mealy;
    let mut random = Rng::with_seed(request.seed.wrapping_mul(SEARCHES).wrapping_add(number));
    let mut plan = Plan::new(mealy, &mut random);
    if number % 2 == 1 {
        (plan.family, plan.converge, plan.follow_tests) =
            (Some(0), false, tables.extra_states == 0);
    }
    let mut best = attempt(tables, &plan, request.budget)?;
    let most = request.effort * ATTEMPTS_PER_TRANSITION * mealy.cells() as f64;
    let (mut work, mut attempts) = (best.work, 1);
    while ((work + best.work) as f64) < request.effort * SEARCHING
        && f64::from(attempts) < most
        && !request.searching.is_spent()
    {
        let mut trial = plan.clone();
        if attempts < 150 || random.usize(..4) == 0 {
            for _ in 0..random.usize(1..=3) {
                trial.vary(mealy, tables.families, &best.access_costs, &mut random);
            }
        } else {
            trial.nudge(&mut random);
        }
        let outcome = attempt(tables, &trial, request.budget)?;
        (work, attempts) = (work + outcome.work, attempts + 1);
        if outcome.size <= best.size {
            (best, plan) = (outcome, trial);
        }
    }
    tracing::info!("search {number}: size {} after {attempts} attempts", best.size);
    Ok((best, plan))
}
