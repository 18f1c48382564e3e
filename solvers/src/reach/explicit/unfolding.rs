//! The queue of states, and how a batch of them is expanded.

use std::ops::Range;
use std::sync::MutexGuard;

use bitvec::vec::BitVec;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::interleaving::{Interleaving, Steps, Visit, Worker};
use super::store::{Store, same};
use super::successors::{Choices, Expander};
use super::symmetry::Symmetry;
use super::tracer::Code;
use crate::reach::concrete::{Program, Runner, Slot};
use crate::reach::{MOST_MOVES, System, TargetId, Witness};
use crate::{Budget, Term};

const MOST_BYTES: usize = 1500 << 20;
/// Beside other engines, states of more words than this get only an eighth of that. They never run out.
const WIDE: usize = 32;
/// The parent of the states that the start gives.
pub(super) const ROOT: u32 = u32::MAX;
const STEPS_IN_A_SLICE: u64 = 4096;
const SLICES_IN_A_BATCH: usize = 32;
/// What a look at the table costs, in instructions.
const LOOKUP_WORK: u64 = 20;
/// Processes with inputs of more values than this are better off with their data renamed.
const FEW_VALUES: u64 = 256;
const FEW_COMBINATIONS: u64 = 1 << 16;

/// What the states are unfolded for.
#[derive(Clone, Default)]
pub(crate) struct Aim {
    /// No other engine needs the memory.
    pub is_alone: bool,
    /// Whether steps and symmetric states may be left out.
    pub reduces: bool,
    /// The required targets that steps reach, as opposed to observers.
    pub faults: BitVec,
    /// If cycles matter, the formulas whose changes must stay in their order.
    pub visible: Option<Vec<Term>>,
}

/// One breadth-first search. It starts afresh when its reductions change.
pub(super) struct Pass {
    pub store: Store,
    /// The states before this one have been expanded; `None` before the start has been.
    pub expanded: Option<usize>,
    /// The first state that is one step further from the start than the one being expanded.
    next_level: usize,
    /// All runs of up to this many steps have been seen, unless steps were spared.
    depth: usize,
    /// No step has been lost so far.
    pub exact: bool,
    /// How many steps were taken, and how many stubborn sets have left out.
    pub taken: usize,
    pub spared: usize,
    /// If cycles matter, the expanded states in which steps were left out.
    pub reduced: BitVec,
    /// Steps were left out on the strength of footprints that have grown since.
    pub is_stale: bool,
    /// Stubborn sets have spared so little that no more are sought.
    pub is_content: bool,
}

/// When reductions are next looked at.
#[derive(Clone, Default)]
pub(super) struct Schedule {
    /// The size of the last pass that was stale, and that of all together.
    pub last_stale: usize,
    pub all_stale: usize,
    pub has_sought_copies: bool,
    /// The size at which each queue is next watched alone, and how many have been.
    pub next_split: usize,
    pub cleared: usize,
    pub next_dive: usize,
    /// A step has reached a required target.
    pub has_failed: bool,
}

pub(crate) struct Unfolding<'p> {
    pub(super) system: &'p System,
    pub(super) program: &'p Program,
    pub(super) choices: Choices,
    pub(super) aim: Aim,
    pub(super) interleaving: Option<Interleaving>,
    pub(super) pass: Pass,
    pub(super) schedule: Schedule,
    /// Searches of their own have seen all that there is.
    pub(super) is_settled: bool,
    /// Work granted but not done yet. It is negative after an overdraft.
    credit: i64,
}

#[derive(Default)]
struct Expansion {
    steps: Steps,
    parents: Vec<u32>,
    hits: Vec<(TargetId, u32)>,
    reduced: Vec<bool>,
    taken: usize,
    has_failed: bool,
}

/// One thread's means of taking steps.
pub(super) struct Stepper<'s, 'p> {
    unfolding: &'s Unfolding<'p>,
    worker: Option<MutexGuard<'s, Worker>>,
    runner: &'s mut Option<Runner<'p>>,
    budget: &'s Budget,
}

impl Pass {
    pub fn new(program: &Program, choices: &Choices) -> Self {
        Self {
            store: Store::new(&program.state),
            expanded: None,
            next_level: 0,
            depth: 0,
            exact: choices.are_exhaustive(),
            taken: 0,
            spared: 0,
            reduced: BitVec::new(),
            is_stale: false,
            is_content: false,
        }
    }

    pub fn is_over(&self) -> bool {
        self.expanded == Some(self.store.len())
    }
}

impl<'p> Unfolding<'p> {
    pub fn new(system: &'p System, program: &'p Program, aim: Aim) -> Self {
        let values = |slots: &Vec<Slot>| {
            Vec::from_iter(
                slots
                    .iter()
                    .filter(|it| it.used)
                    .map(|it| it.high.abs_diff(it.low).saturating_add(1)),
            )
        };
        let are_few = |values: Vec<u64>| {
            values.iter().all(|it| *it <= FEW_VALUES)
                && values.into_iter().fold(1, u64::saturating_mul) <= FEW_COMBINATIONS
        };
        let concurrency = system
            .concurrency
            .as_deref()
            .filter(|_| program.inputs.iter().map(values).all(are_few));
        let interleaving = concurrency.and_then(|it| {
            Some(Interleaving::new(Code::new(system, &Store::new(&program.state).fields)?, it))
        });
        let symmetry = if interleaving.is_some() {
            Symmetry::none(system)
        } else {
            Symmetry::find(system, program)
        };
        let choices = Choices::new(program, symmetry);
        let (pass, schedule) = (Pass::new(program, &choices), Schedule::default());
        let mut unfolding = Self {
            system,
            program,
            choices,
            aim,
            interleaving,
            pass,
            schedule,
            is_settled: false,
            credit: 0,
        };
        unfolding.begin_reductions();
        unfolding
    }

    /// A search from the start, with other reductions.
    pub(super) fn beside(&self, interleaving: Interleaving) -> Self {
        let choices = Choices::new(self.program, Symmetry::none(self.system));
        Self {
            pass: Pass::new(self.program, &choices),
            choices,
            aim: self.aim.clone(),
            interleaving: Some(interleaving),
            schedule: Schedule {
                has_sought_copies: true,
                next_split: usize::MAX,
                next_dive: usize::MAX,
                ..Schedule::default()
            },
            is_settled: false,
            credit: 0,
            ..*self
        }
    }

    /// Whether running out of states would be a proof.
    pub fn is_exact(&self) -> bool {
        self.pass.exact
    }

    /// Whether it unfolds processes whose variables all have small ranges.
    pub fn is_finite_network(&self) -> bool {
        self.interleaving.is_some()
            && self.is_exact()
            && self
                .program
                .state
                .iter()
                .all(|slot| slot.bounded && slot.high.abs_diff(slot.low) <= FEW_COMBINATIONS)
    }

    /// The logarithm of the number of possible states, if running out of them would be a proof.
    pub fn bits(&self) -> Option<f64> {
        let slots = self.program.state.iter().enumerate();
        let slots = slots.filter(|(at, _)| !self.choices.symmetry.covers(*at));
        let bits = slots.map(|(_, slot)| (slot.high.abs_diff(slot.low) as f64 + 1.0).log2());
        self.is_exact().then(|| bits.sum())
    }

    /// About how many steps leave a state.
    pub fn branching(&self) -> u64 {
        self.interleaving
            .as_ref()
            .map_or(self.choices.branching, |it| it.code.units.len() as u64 / 4)
            .max(1)
    }

    pub fn is_exhausted(&self) -> bool {
        self.is_settled || self.pass.is_over() && !self.pass.is_stale
    }

    /// Whether more work would change nothing.
    pub fn has_ended(&self) -> bool {
        let Pass { store, depth, .. } = &self.pass;
        let most_bytes =
            if self.aim.is_alone || store.width <= WIDE { MOST_BYTES } else { MOST_BYTES / 8 };
        self.is_exhausted() || store.bytes() > most_bytes || *depth >= MOST_MOVES
    }

    pub fn states(&self) -> usize {
        self.pass.store.len()
    }

    /// The number of steps within which every run has been seen.
    pub fn depth(&self) -> usize {
        if self.is_exact() && self.pass.spared == 0 { self.pass.depth } else { 0 }
    }

    /// Whether its states stand for others that it does not have.
    pub fn is_reduced(&self) -> bool {
        self.pass.spared > 0 || self.interleaving.as_ref().is_some_and(|it| !it.classes.is_empty())
    }

    /// Grants more work, and goes on until it is done or targets are reached, which it closes.
    pub fn advance(
        &mut self,
        work: u64,
        open: &mut BitVec,
        budget: &Budget,
    ) -> Vec<(TargetId, Witness)> {
        self.credit = self.credit.saturating_add_unsigned(work);
        let price = self.branching().saturating_mul(3 * LOOKUP_WORK) as i64;
        let (mut found, mut runners) = (Vec::new(), Vec::new());
        self.interleaving.iter_mut().for_each(|it| it.aim_at(open));
        while self.credit >= price && found.is_empty() && !self.has_ended() && !budget.is_spent() {
            let hits =
                self.expand_batch((self.credit / price) as usize, &mut runners, open, budget);
            found = self.witnesses(&hits, open, budget);
            found.extend(self.steer(open, budget));
        }
        found
    }

    /// Does the work for each slice of some states, on all cores.
    pub(super) fn in_slices<T: Send>(
        &self,
        states: Range<usize>,
        runners: &mut Vec<Option<Runner<'p>>>,
        budget: &Budget,
        work: impl Fn(Range<usize>, &mut Stepper<'_, 'p>) -> T + Sync,
    ) -> Vec<T> {
        // A narrow level of processes is still worth sharing out.
        let slice = if self.interleaving.is_some() {
            self.slice().min((states.len() / 8).max(16))
        } else {
            self.slice()
        };
        let slices = Vec::from_iter(
            states.clone().step_by(slice).map(|from| from..states.end.min(from + slice)),
        );
        runners.resize_with(runners.len().max(slices.len()), || None);
        let work = |(states, runner): (&Range<usize>, &mut Option<Runner<'p>>)| {
            let worker = self.interleaving.as_ref().map(Interleaving::worker);
            work(states.clone(), &mut Stepper { unfolding: self, worker, runner, budget })
        };
        match slices.len() {
            ..=2 => slices.iter().zip(runners).map(work).collect(),
            _ => slices.par_iter().zip(runners).map(work).collect(),
        }
    }

    fn slice(&self) -> usize {
        let weight = self.interleaving.as_ref().map_or(1, |_| 1 + self.pass.store.width as u64 / 4);
        (STEPS_IN_A_SLICE / self.branching() / weight).max(1) as usize
    }

    pub(super) fn batch(&self) -> usize {
        self.slice() * SLICES_IN_A_BATCH
    }

    /// Gives the open targets that were reached, each with its state.
    fn expand_batch(
        &mut self,
        most: usize,
        runners: &mut Vec<Option<Runner<'p>>>,
        open: &BitVec,
        budget: &Budget,
    ) -> Vec<(TargetId, u32)> {
        let (first, stored) = (self.pass.expanded.unwrap_or(0), self.states());
        let last = self.pass.next_level.min(first + self.batch().min(most));
        let states = if self.pass.expanded.is_some() {
            first..last
        } else {
            ROOT as usize..ROOT as usize + 1
        };
        let expansions = self.in_slices(states, runners, budget, |states, stepper| {
            self.expand(states, stepper, open)
        });
        let (pass, mut hits) = (&mut self.pass, Vec::new());
        for Expansion { steps, parents, hits: own, reduced, taken, has_failed } in expansions {
            pass.store.insert_all(&steps.packed, &parents);
            pass.exact &= !steps.missed;
            (pass.taken, pass.spared) = (pass.taken + taken, pass.spared + steps.spared);
            pass.reduced.extend(reduced);
            self.schedule.has_failed |= has_failed;
            self.credit -= steps.work as i64;
            hits.extend(own);
        }
        if last == pass.next_level {
            pass.depth += usize::from(pass.expanded.is_some());
            pass.next_level = pass.store.len();
        }
        pass.expanded = Some(last);
        budget.count_states(self.states() - stored);
        hits
    }

    fn expand(
        &self,
        states: Range<usize>,
        stepper: &mut Stepper<'_, 'p>,
        open: &BitVec,
    ) -> Expansion {
        let (mut expansion, mut seen) = (Expansion::default(), FxHashSet::default());
        let Expansion { steps, parents, hits, reduced, has_failed, .. } = &mut expansion;
        let (Pass { store, next_level, .. }, keeps_cycles) =
            (&self.pass, self.aim.visible.is_some());
        // Steps are put off only on the way down, so each run comes to a state that takes them all.
        let suffices = |successors: &[u64]| {
            let is_deeper = |packed| store.find(packed).is_none_or(|id| id as usize >= *next_level);
            let mut all = successors.chunks_exact(store.width);
            if keeps_cycles { all.all(is_deeper) } else { all.any(is_deeper) }
        };
        for id in states {
            let visit = |is_step: bool, targets: &[TargetId]| {
                parents.extend(is_step.then_some(id as u32));
                for target in targets {
                    *has_failed |= self.aim.faults[target.0];
                    hits.extend(
                        (open[target.0] && seen.insert(*target)).then_some((*target, id as u32)),
                    );
                }
            };
            let is_reduced =
                stepper.steps(id, (steps, visit), (!self.pass.is_content).then_some(suffices));
            reduced.extend((keeps_cycles && id != ROOT as usize).then_some(is_reduced));
        }
        let (all, senders) = (std::mem::take(&mut steps.packed), std::mem::take(parents));
        for ((packed, parent), known) in
            all.chunks_exact(store.width).zip(&senders).zip(store.find_all(&all))
        {
            if known.is_none() {
                steps.packed.extend_from_slice(packed);
                parents.push(*parent);
            }
        }
        Expansion { taken: senders.len(), ..expansion }
    }

    /// Turns `packed`, the runner's state, into its successor with its data renamed, and says whether
    /// that could be done.
    #[inline]
    pub(super) fn pack_successor(
        &self,
        runner: &Runner,
        packed: &mut [u64],
        scratch: &mut Vec<i64>,
    ) -> bool {
        let fields = &self.pass.store.fields;
        if self.choices.symmetry.classes.is_empty() {
            return runner.writes.iter().all(|(at, value)| fields[*at].set(packed, *value));
        }
        runner.state().clone_into(scratch);
        runner.writes.iter().for_each(|(at, value)| scratch[*at] = *value);
        self.choices.symmetry.canonicalise(scratch).is_some()
            && scratch.iter().zip(fields).all(|(value, field)| field.set(packed, *value))
    }

    /// A formula for the states seen, which is inductive once they are exhausted without reductions.
    pub fn invariant(&self) -> Term {
        let mut state = vec![0; self.program.state.len()];
        Term::any((0..self.states()).map(|id| {
            self.pass.store.unpack(id, &mut state);
            self.choices.symmetry.orbit(self.system, self.program, &state)
        }))
    }
}

impl Stepper<'_, '_> {
    /// Adds the successors of a state, or of [`ROOT`]. See [`Interleaving::expand`].
    pub fn steps(
        &mut self,
        id: usize,
        (found, mut visit): (&mut Steps, impl Visit),
        suffices: Option<impl Fn(&[u64]) -> bool>,
    ) -> bool {
        let (unfolding, starting) = (self.unfolding, id == ROOT as usize);
        let (store, interleaving) = (&unfolding.pass.store, unfolding.interleaving.as_ref());
        if let Some((interleaving, worker)) =
            interleaving.zip(self.worker.as_mut()).filter(|_| !starting)
        {
            interleaving.make_room(worker);
            return interleaving.expand(worker, store.get(id), (found, visit), suffices);
        }
        let runner = self.runner.get_or_insert_with(|| Runner::new(unfolding.program));
        let (before, mut scratch) = (runner.work, Vec::new());
        let blank = if starting { vec![0; store.width] } else { Vec::new() };
        let own = if starting { &blank } else { store.get(id) };
        if !starting {
            store.unpack(id, runner.state_mut());
        }
        let mut expander = Expander::new(runner, &unfolding.choices, self.budget);
        expander.expand(starting, &mut |runner, _, _, proceeds| {
            let at = found.packed.len();
            found.packed.extend_from_slice(if proceeds { own } else { &[] });
            let packed = &mut found.packed[at..];
            let fits = proceeds && unfolding.pack_successor(runner, packed, &mut scratch);
            found.missed |= proceeds && !fits;
            found.work += if proceeds { LOOKUP_WORK + 4 * scratch.len() as u64 } else { 0 };
            interleaving.filter(|_| fits).inspect(|it| it.sort(packed, &mut Default::default()));
            // Where only states matter, a step that changes nothing is none.
            let is_step =
                fits && (starting || unfolding.aim.visible.is_some() || !same(packed, own));
            found.packed.truncate(if is_step { at + own.len() } else { at });
            visit(is_step, &runner.hits);
        });
        found.missed |= expander.missed;
        found.work += runner.work - before;
        false
    }
}
