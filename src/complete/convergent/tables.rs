//! What is worked out once for all attempts.

use fastrand::Rng;
use rayon::prelude::*;

use super::local_search::LocalSearch;
use super::plan;
use crate::complete::identifiers::{self, Identifier};
use crate::complete::request::Request;
use crate::complete::separation::Separation;
use crate::complete::state_cover::StateCover;
use crate::complete::{Progress, estimate, go_on};
use crate::explore::mealy::State;
use crate::ids::{Id, IdVec};

/// Basic steps at effort 1, for the local search of all identifiers together.
const WORK: f64 = 4e8;
/// Larger machines get one harmonised family instead of several.
const MOST_CELLS_FOR_FAMILIES: usize = 2_000;

pub(super) struct Tables<'a> {
    pub separation: &'a Separation<'a>,
    pub extra_states: usize,
    /// For each state: its identifier in each harmonised family, then at least one improved one.
    pub identifiers: IdVec<State, Vec<Identifier>>,
    pub families: usize,
    /// How many of the paths that need identifying end in each state.
    pub uses: IdVec<State, f32>,
    /// For each transition, how much the best identifiers use it, from 0 to 1.
    pub usage: Vec<f32>,
    pub sinks: IdVec<State, bool>,
}

impl<'a> Tables<'a> {
    pub fn new(separation: &'a Separation, request: &Request) -> Progress<Self> {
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
        let worth = plan::first_access_costs(mealy, &cover).iter().map(|cost| cost / 2.0).collect();
        let improved = (0..family.len()).into_par_iter().map(State::new).map(|state| {
            go_on(request.budget)?;
            let mut search = LocalSearch {
                separation,
                state,
                overhead: (arrivals[state].inputs / arrivals[state].paths.max(1.0)) as f32,
                worth: &worth,
                random: Rng::with_seed(request.seed ^ (state.index() as u64) << 32),
                work_left: (request.effort * WORK * stake(state) / total) as i64,
            };
            Ok(search.improve(&family[state]))
        });
        let improved: Vec<Vec<Identifier>> = improved.collect::<Progress<_>>()?;
        request.admit(estimate::total(&arrivals, |state, arrivals| {
            arrivals.size_with(&improved[state.index()][0])
        }))?;
        identifiers.iter_mut().zip(improved).for_each(|(pool, own)| pool.extend(own));
        tracing::info!("identifiers are improved");
        let mut tables = Self {
            separation,
            extra_states: request.extra_states,
            identifiers,
            families,
            uses: arrivals.iter().map(|arrivals| arrivals.paths as f32 + 1.0).collect(),
            usage: vec![0.0; mealy.cells()],
            sinks: mealy.states().map(|state| mealy.is_sink(state)).collect(),
        };
        tables.measure_usage();
        Ok(tables)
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
