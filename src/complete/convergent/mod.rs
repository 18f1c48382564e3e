//! The default method: tailored identifiers, convergence, and a search over greedy attempts.
//!
//! Effort is counted in basic steps and split over a fixed number of lanes, so the suite depends
//! neither on the speed of the machine nor on its number of cores.

mod agenda;
mod attempt;
mod identify;
mod plan;
mod tailor;

use attempt::{Attempt, attempt};
use fastrand::Rng;
use plan::Plan;
use rayon::prelude::*;
use tailor::Tailor;

use super::derive::Request;
use super::identifiers::{self, Identifier};
use super::mealy::{State, Word};
use super::separation::Separation;
use super::state_cover::StateCover;
use super::{Progress, estimate, go_on};
use crate::ids::{Id, IdVec};

const LANES: u64 = 2;
/// Basic steps at effort 1: for all identifiers together, and for the attempts of each lane.
const TAILORING: f64 = 4e8;
const SEARCHING: f64 = 1e8;
/// The attempts of a lane, for each transition of the machine. It keeps small machines quick.
const ATTEMPTS_PER_TRANSITION: f64 = 20.0;
/// Larger machines get one harmonised family instead of several.
const MOST_CELLS_FOR_FAMILIES: usize = 2_000;

/// What all attempts share.
struct Stock<'a> {
    separation: &'a Separation<'a>,
    extra_states: usize,
    /// For each state: its identifier in each harmonised family, then at least one tailored one.
    identifiers: IdVec<State, Vec<Identifier>>,
    families: usize,
    /// How many of the paths that need identifying end in each state.
    uses: IdVec<State, f32>,
    /// For each transition, how much the best identifiers use it, from 0 to 1.
    usage: Vec<f32>,
    sinks: IdVec<State, bool>,
}

/// Needs every pair of states to be separable.
pub(super) fn derive(
    separation: &Separation,
    request: &Request,
) -> Progress<(Vec<Word>, StateCover)> {
    let stock = Stock::new(separation, request)?;
    let lanes = (0..LANES).into_par_iter().map(|lane| search(&stock, lane, request));
    let mut lanes: Vec<_> = lanes.collect::<Progress<_>>()?;
    lanes.sort_by_key(|(best, _)| best.size);
    let (best, plan) = lanes.swap_remove(0);
    Ok((best.tests, plan.cover))
}

/// Hill climbing over plans: first by their broad choices, later mostly by single transitions.
fn search(stock: &Stock, lane: u64, request: &Request) -> Progress<(Attempt, Plan)> {
    let mealy = stock.separation.mealy;
    let mut random = Rng::with_seed(request.seed.wrapping_mul(LANES).wrapping_add(lane));
    let mut plan = Plan::new(mealy, &mut random);
    if lane % 2 == 1 {
        (plan.family, plan.converge, plan.follow_tests) = (Some(0), false, stock.extra_states == 0);
    }
    let mut best = attempt(stock, &plan, request.budget)?;
    let most = request.effort * ATTEMPTS_PER_TRANSITION * mealy.cells() as f64;
    let (mut work, mut attempts) = (best.work, 1);
    while ((work + best.work) as f64) < request.effort * SEARCHING
        && f64::from(attempts) < most
        && !request.searching.is_spent()
    {
        let mut trial = plan.clone();
        if attempts < 150 || random.usize(..4) == 0 {
            for _ in 0..random.usize(1..=3) {
                trial.vary(mealy, stock.families, &best.fares, &mut random);
            }
        } else {
            trial.nudge(&mut random);
        }
        let outcome = attempt(stock, &trial, request.budget)?;
        (work, attempts) = (work + outcome.work, attempts + 1);
        if outcome.size <= best.size {
            (best, plan) = (outcome, trial);
        }
    }
    tracing::info!("lane {lane}: size {} after {attempts} attempts", best.size);
    Ok((best, plan))
}

impl<'a> Stock<'a> {
    fn new(separation: &'a Separation, request: &Request) -> Progress<Self> {
        let family = identifiers::harmonised(separation, 0, request.budget)?;
        let mealy = separation.mealy;
        let families =
            if mealy.is_complete() && mealy.cells() <= MOST_CELLS_FOR_FAMILIES { 4 } else { 1 };
        let mut identifiers: IdVec<State, _> = family.iter().map(|own| vec![own.clone()]).collect();
        for seed in 1..families {
            let more = identifiers::harmonised(separation, seed as u64, request.budget)?;
            identifiers.iter_mut().zip(more.iter()).for_each(|(pool, own)| pool.push(own.clone()));
        }
        let cover = StateCover::new(mealy, None);
        let arrivals = estimate::arrivals(mealy, &cover, request.extra_states);
        let stake = |state: State| arrivals[state].size_with(&family[state]);
        let total: f64 = mealy.states().map(stake).sum();
        let worth = plan::first_fares(mealy, &cover).iter().map(|fare| fare / 2.0).collect();
        let tailored = (0..family.len()).into_par_iter().map(State::new).map(|state| {
            go_on(request.budget)?;
            let mut tailor = Tailor {
                separation,
                state,
                overhead: (arrivals[state].inputs / arrivals[state].paths.max(1.0)) as f32,
                worth: &worth,
                random: Rng::with_seed(request.seed ^ (state.index() as u64) << 32),
                work_left: (request.effort * TAILORING * stake(state) / total) as i64,
            };
            Ok(tailor.improve(&family[state]))
        });
        let tailored: Vec<Vec<Identifier>> = tailored.collect::<Progress<_>>()?;
        request.admit(estimate::total(&arrivals, |state, arrivals| {
            arrivals.size_with(&tailored[state.index()][0])
        }))?;
        identifiers.iter_mut().zip(tailored).for_each(|(pool, own)| pool.extend(own));
        tracing::info!("identifiers are tailored");
        let mut stock = Self {
            separation,
            extra_states: request.extra_states,
            identifiers,
            families,
            uses: arrivals.iter().map(|arrivals| arrivals.paths as f32 + 1.0).collect(),
            usage: vec![0.0; mealy.cells()],
            sinks: mealy.states().map(|state| mealy.is_sink(state)).collect(),
        };
        stock.measure_usage();
        Ok(stock)
    }

    fn measure_usage(&mut self) {
        let mealy = self.separation.mealy;
        for (state, pool) in self.identifiers.entries() {
            for word in &pool[self.families] {
                word.iter().fold(state, |now, input| {
                    self.usage[mealy.cell(now, *input)] += self.uses[state];
                    mealy.after(now, &[*input])
                });
            }
        }
        let mean = self.uses.iter().sum::<f32>() / self.uses.len() as f32;
        self.usage.iter_mut().for_each(|usage| *usage /= *usage + mean);
    }
}
