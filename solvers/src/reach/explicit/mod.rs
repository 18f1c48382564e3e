//! Breadth-first unfolding of the states.
//!
//! Threads expand slices of the queue against a table that they only read, and the new states are
//! then added in the order of the queue. The result is the same with any number of threads.
//!
//! Running out of states is a proof that gets no recheck. So whatever leaves a step out (a sampled
//! input, a number that does not fit, the budget) must clear `exact`.

mod store;
mod successors;
mod symmetry;

use std::ops::Range;

use bitvec::vec::BitVec;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use store::{Store, same};
use successors::{Choices, Expander};
use symmetry::Symmetry;

use super::concrete::{Program, Runner};
use super::{MOST_MOVES, Move, System, TargetId, Witness};
use crate::{Budget, Term};

const MOST_BYTES: usize = 1500 << 20;
/// Beside other engines, states of more words than this get only an eighth of that. They never run out.
const WIDE: usize = 32;
/// The parent of the states that the start gives.
const ROOT: u32 = u32::MAX;
const STEPS_IN_A_SLICE: u64 = 4096;
const SLICES_IN_A_BATCH: usize = 32;
/// What a look at the table costs, in instructions.
const LOOKUP_WORK: u64 = 20;

pub(super) struct Unfolding<'p> {
    system: &'p System,
    program: &'p Program,
    choices: Choices,
    store: Store,
    /// The states before this one have been expanded; `None` before the start has been.
    expanded: Option<usize>,
    /// The first state that is one step further from the start than the one being expanded.
    next_level: usize,
    /// All runs of up to this many steps have been seen.
    depth: usize,
    /// No step has been left out so far.
    exact: bool,
    /// Work granted but not done yet. It is negative after an overdraft.
    credit: i64,
    most_bytes: usize,
}

#[derive(Default)]
struct Expansion {
    packed: Vec<u64>,
    parents: Vec<u32>,
    hits: Vec<(TargetId, u32)>,
    missed: bool,
    work: u64,
}

impl<'p> Unfolding<'p> {
    pub fn new(system: &'p System, program: &'p Program, is_alone: bool) -> Self {
        let choices = Choices::new(program, Symmetry::find(system, program));
        let (store, exact) = (Store::new(&program.state), choices.are_exhaustive());
        Self {
            most_bytes: if is_alone || store.width <= WIDE { MOST_BYTES } else { MOST_BYTES / 8 },
            system,
            program,
            choices,
            store,
            expanded: None,
            next_level: 0,
            depth: 0,
            exact,
            credit: 0,
        }
    }

    /// Whether running out of states would be a proof.
    pub fn is_exact(&self) -> bool {
        self.exact
    }

    /// The logarithm of the number of possible states, if running out of them would be a proof.
    pub fn bits(&self) -> Option<f64> {
        let slots = self.program.state.iter().enumerate();
        let slots = slots.filter(|(at, _)| !self.choices.symmetry.covers(*at));
        let bits = slots.map(|(_, slot)| (slot.high.abs_diff(slot.low) as f64 + 1.0).log2());
        self.exact.then(|| bits.sum())
    }

    pub fn branching(&self) -> u64 {
        self.choices.branching
    }

    pub fn is_exhausted(&self) -> bool {
        self.expanded == Some(self.store.len())
    }

    /// Whether more work would change nothing.
    pub fn has_ended(&self) -> bool {
        self.is_exhausted() || self.store.bytes() > self.most_bytes || self.depth >= MOST_MOVES
    }

    pub fn states(&self) -> usize {
        self.store.len()
    }

    /// The number of steps within which every run has been seen.
    pub fn depth(&self) -> usize {
        if self.exact { self.depth } else { 0 }
    }

    /// Grants more work, and goes on until it is done or targets are reached, which it closes.
    pub fn advance(
        &mut self,
        work: u64,
        open: &mut BitVec,
        budget: &Budget,
    ) -> Vec<(TargetId, Witness)> {
        self.credit = self.credit.saturating_add_unsigned(work);
        let price = self.choices.branching.max(1).saturating_mul(3 * LOOKUP_WORK) as i64;
        let stored = self.store.len();
        let slice = (STEPS_IN_A_SLICE / self.choices.branching.max(1)).max(1) as usize;
        let mut hits = Vec::new();
        let mut idle: Vec<Runner> = Vec::new();
        while self.credit >= price && hits.is_empty() && !self.has_ended() && !budget.is_spent() {
            let first = self.expanded.unwrap_or(0);
            let last = self
                .next_level
                .min(first + (slice * SLICES_IN_A_BATCH).min((self.credit / price) as usize));
            let slices: Vec<Range<usize>> = match self.expanded {
                None => std::iter::once(ROOT as usize..ROOT as usize + 1).collect(),
                Some(_) => {
                    (first..last).step_by(slice).map(|from| from..last.min(from + slice)).collect()
                }
            };
            idle.resize_with(idle.len().max(slices.len()), || Runner::new(self.program));
            let expand = |(states, runner): (&Range<usize>, &mut Runner<'p>)| {
                self.expand(states.clone(), runner, open, budget)
            };
            let expansions: Vec<Expansion> = match slices.len() {
                ..=2 => slices.iter().zip(&mut idle).map(expand).collect(),
                _ => slices.par_iter().zip(&mut idle).map(expand).collect(),
            };
            for expansion in expansions {
                self.absorb(&expansion);
                hits.extend(expansion.hits);
            }
            if last == self.next_level {
                self.depth += usize::from(self.expanded.is_some());
                self.next_level = self.store.len();
            }
            self.expanded = Some(last);
        }
        budget.count_states(self.store.len() - stored);
        let mut found = Vec::new();
        let mut runner = Runner::new(self.program);
        for of_one_state in hits.chunk_by(|a, b| a.1 == b.1) {
            let targets = of_one_state.iter().map(|hit| hit.0).filter(|target| open[target.0]);
            let targets: Vec<TargetId> = targets.collect();
            if targets.is_empty() {
                continue;
            }
            let expander = Expander::new(&mut runner, &self.choices, budget);
            let witnesses =
                self.witnesses(expander, of_one_state[0].1, &targets).unwrap_or_default();
            self.exact &= witnesses.len() == targets.len();
            witnesses.iter().for_each(|(target, _)| open.set(target.0, false));
            found.extend(witnesses);
        }
        found
    }

    fn absorb(&mut self, expansion: &Expansion) {
        for (packed, parent) in expansion.packed.chunks(self.store.width).zip(&expansion.parents) {
            self.store.insert(packed, *parent);
        }
        self.exact &= !expansion.missed;
        self.credit -= expansion.work as i64;
    }

    fn expand(
        &self,
        states: Range<usize>,
        runner: &mut Runner<'p>,
        open: &BitVec,
        budget: &Budget,
    ) -> Expansion {
        let (mut expansion, blank) = (Expansion::default(), vec![0; self.store.width]);
        let (mut packed, mut scratch, mut seen) = (blank.clone(), Vec::new(), FxHashSet::default());
        let before = runner.work;
        let mut expander = Expander::new(runner, &self.choices, budget);
        for id in states {
            let starting = id == ROOT as usize;
            let own = if starting { &blank } else { self.store.get(id) };
            if !starting {
                self.store.unpack(id, expander.runner.state_mut());
            }
            expander.expand(starting, &mut |runner, _, _, proceeds| {
                for target in runner.hits.iter().filter(|target| open[target.0]) {
                    if seen.insert(*target) {
                        expansion.hits.push((*target, id as u32));
                    }
                }
                if !proceeds {
                    return;
                }
                packed.copy_from_slice(own);
                let fits = self.pack_successor(runner, &mut packed, &mut scratch);
                expansion.missed |= !fits;
                expansion.work += LOOKUP_WORK + 4 * scratch.len() as u64;
                if fits && (starting || !same(&packed, own)) && !self.store.contains(&packed) {
                    expansion.packed.extend_from_slice(&packed);
                    expansion.parents.push(id as u32);
                }
            });
        }
        expansion.missed |= expander.missed;
        expansion.work += runner.work - before;
        expansion
    }

    /// Turns `packed`, the runner's state, into the canonical form of its successor, and says
    /// whether that could be done.
    #[inline]
    fn pack_successor(&self, runner: &Runner, packed: &mut [u64], scratch: &mut Vec<i64>) -> bool {
        if self.choices.symmetry.classes.is_empty() {
            return runner.writes.iter().all(|(at, value)| self.store.set(packed, *at, *value));
        }
        runner.state().clone_into(scratch);
        runner.writes.iter().for_each(|(at, value)| scratch[*at] = *value);
        self.choices.symmetry.canonicalise(scratch).is_some()
            && scratch.iter().enumerate().all(|(at, value)| self.store.set(packed, at, *value))
    }

    /// Finds the steps along the parents again. Under a symmetry the run goes through other members
    /// of the stored states' orbits.
    fn witnesses(
        &self,
        mut expander: Expander,
        last: u32,
        targets: &[TargetId],
    ) -> Option<Vec<(TargetId, Witness)>> {
        let ancestors =
            std::iter::successors(Some(last), |id| self.store.parents.get(*id as usize).copied());
        let path: Vec<u32> = ancestors.take_while(|id| *id != ROOT).collect();
        let (mut moves, mut scratch) = (Vec::<Move>::new(), Vec::new());
        let (mut own, mut packed) = (vec![0; self.store.width], Vec::new());
        for next in path.into_iter().rev().map(|id| self.store.get(id as usize)) {
            let mut taken = None;
            expander.expand(moves.is_empty(), &mut |runner, action, inputs, proceeds| {
                packed.clone_from(&own);
                if taken.is_none()
                    && proceeds
                    && self.pack_successor(runner, &mut packed, &mut scratch)
                    && same(&packed, next)
                {
                    taken = Some((action, inputs.to_vec()));
                }
            });
            let (action, inputs) = taken?;
            expander.runner.step(action, &inputs);
            expander.runner.commit();
            own = next.to_vec();
            moves.push(self.program.to_move(action, &inputs));
        }
        let mut ends: FxHashMap<_, Option<Move>> = targets.iter().map(|it| (*it, None)).collect();
        expander.expand(moves.is_empty(), &mut |runner, action, inputs, _| {
            for target in &runner.hits {
                if let Some(end) = ends.get_mut(target) {
                    end.get_or_insert_with(|| self.program.to_move(action, inputs));
                }
            }
        });
        let shortest = self.exact && self.system.counts_every_step();
        let witness = |target: &TargetId| {
            let moves = moves.iter().cloned().chain([ends.remove(target)??]).collect();
            Some((*target, Witness::new(moves, shortest)))
        };
        Some(targets.iter().filter_map(witness).collect())
    }

    /// A formula for the states seen, which is inductive once they are exhausted.
    pub fn invariant(&self) -> Term {
        let mut state = vec![0; self.program.state.len()];
        Term::any((0..self.store.len()).map(|id| {
            self.store.unpack(id, &mut state);
            self.choices.symmetry.orbit(self.system, self.program, &state)
        }))
    }
}
