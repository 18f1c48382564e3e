//! The steps that leave a state of processes that run side by side.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bitvec::vec::BitVec;

use super::cache::{Cache, LeafId};
use super::copies::{Class, Sorter};

use super::stubborn::{Closure, Dependence, set_of};
use super::tracer::{Code, Leaf};
use crate::reach::{Concurrency, TargetId};

#[derive(Clone)]
pub(super) struct Interleaving {
    pub code: Arc<Code>,
    is_forced: Vec<bool>,
    reports_deadlock: Vec<bool>,
    /// The units that are looked at: as a list, and without those that report deadlocks as a set.
    units: Vec<usize>,
    set: Vec<u64>,
    /// Set while the search takes stubborn sets.
    pub dependence: Option<Dependence>,
    pub classes: Vec<Class>,
    /// One for each of rayon's threads, and one for any other.
    workers: Arc<[Mutex<Worker>]>,
}

#[derive(Default)]
pub(super) struct Worker {
    cache: Cache,
    closure: Closure,
    sorter: Sorter,
    leaves: Vec<LeafId>,
    live: Vec<usize>,
    steps: Vec<usize>,
    /// The leaves whose footprints have been handed over, and those of earlier caches that have not.
    reported: usize,
    unreported: Vec<(usize, [BitVec; 2])>,
}

/// The steps from some states.
#[derive(Default)]
pub(super) struct Steps {
    /// The successors, packed one after the other.
    pub packed: Vec<u64>,
    pub missed: bool,
    pub work: u64,
    /// How many were left out.
    pub spared: usize,
}

/// Told of each outcome: whether it is a step that is taken, and the targets that it reaches.
pub(super) trait Visit: FnMut(bool, &[TargetId]) {}
impl<F: FnMut(bool, &[TargetId])> Visit for F {}

impl Interleaving {
    pub fn new(code: Code, concurrency: &Concurrency) -> Self {
        let worker = |_| Mutex::new(Worker { cache: Cache::new(&code), ..Worker::default() });
        Self {
            is_forced: code
                .units
                .iter()
                .map(|it| concurrency.forced.contains(&it.action))
                .collect(),
            reports_deadlock: code
                .units
                .iter()
                .map(|it| concurrency.deadlock == Some(it.action))
                .collect(),
            units: Vec::new(),
            set: Vec::new(),
            dependence: None,
            classes: Vec::new(),
            workers: (0..=rayon::current_num_threads()).map(worker).collect(),
            code: code.into(),
        }
    }

    /// From now on it leaves out the observers of other targets.
    pub fn aim_at(&mut self, open: &BitVec) {
        let all = self.code.units.iter().enumerate();
        let (mut own, last): (Vec<usize>, Vec<usize>) = all
            .filter(|(_, unit)| unit.observes.is_none_or(|target| open[target.0]))
            .map(|it| it.0)
            .partition(|unit| !self.reports_deadlock[*unit]);
        self.set = set_of(&own, self.code.units.len());
        own.extend(last);
        self.units = own;
    }

    /// Looks at all observers, but keeps the stubborn sets as they were.
    pub fn observe_all(&mut self) {
        self.units =
            (0..self.code.units.len()).filter(|unit| !self.reports_deadlock[*unit]).collect();
    }

    pub fn worker(&self) -> MutexGuard<'_, Worker> {
        let at = rayon::current_thread_index().map_or(0, |at| at + 1) % self.workers.len();
        self.workers[at].lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes in what the units were seen to touch, and says whether any of it is new.
    pub fn learn(&mut self) -> bool {
        let mut is_new = false;
        for worker in self.workers.iter() {
            let mut worker = worker.lock().unwrap_or_else(PoisonError::into_inner);
            worker.hand_over();
            for (unit, [reads, writes]) in std::mem::take(&mut worker.unreported) {
                if let Some(dependence) =
                    self.dependence.as_mut().filter(|_| !self.reports_deadlock[unit])
                {
                    is_new |=
                        dependence.learn(unit, [&mut reads.iter_ones(), &mut writes.iter_ones()]);
                }
            }
        }
        is_new
    }

    /// Forgets which sets were needed, after the dependence has been replaced.
    pub fn forget_needs(&self) {
        for worker in self.workers.iter() {
            worker.lock().unwrap_or_else(PoisonError::into_inner).closure = Closure::default();
        }
    }

    pub fn sort(&self, packed: &mut [u64], sorter: &mut Sorter) {
        self.classes.iter().for_each(|class| class.sort(packed, sorter));
    }

    /// Adds the steps from a state, and says whether some were left out. That is done only if
    /// `suffices` accepts the successors that remain.
    pub fn expand(
        &self,
        Worker { cache, closure, sorter, leaves, live, steps, .. }: &mut Worker,
        packed: &[u64],
        (found, mut visit): (&mut Steps, impl Visit),
        suffices: Option<impl Fn(&[u64]) -> bool>,
    ) -> bool {
        let mut is_stuck = true;
        leaves.resize(self.code.units.len(), LeafId::default());
        live.clear();
        steps.clear();
        for unit in self.units.iter().copied() {
            if !is_stuck && self.reports_deadlock[unit] {
                break;
            }
            let leaf = cache.leaf(&self.code, unit, packed);
            leaves[unit] = leaf;
            if leaf.is_live() {
                let Leaf { proceeds, is_inexact, .. } = cache.leaves[leaf.index()];
                found.missed |= is_inexact;
                live.push(unit);
                if proceeds {
                    steps.push(unit);
                    is_stuck &= !self.is_forced[unit];
                }
            }
        }
        let (cache, first) = (&*cache, found.packed.len());
        let outcomes = |unit: &usize| &cache.leaves[leaves[*unit].index()].outcomes;
        let mut take = |all: &mut Vec<u64>, is_taken: &dyn Fn(usize) -> bool| {
            all.truncate(first);
            for outcome in
                steps.iter().filter(|it| is_taken(**it)).flat_map(outcomes).filter(|it| it.proceeds)
            {
                let at = all.len();
                all.extend_from_slice(packed);
                outcome.apply(packed, &mut all[at..]);
                self.sort(&mut all[at..], sorter);
            }
        };
        let stubborn = self.dependence.as_ref().zip(suffices).filter(|_| steps.len() > 1).and_then(
            |(dependence, suffices)| {
                let set = closure.find((dependence, cache), (&self.set, leaves), steps, |it| {
                    self.is_forced[it]
                })?;
                take(&mut found.packed, &set);
                suffices(&found.packed[first..]).then_some(set)
            },
        );
        if stubborn.is_none() {
            take(&mut found.packed, &|_| true);
        }
        for unit in live.iter() {
            let is_taken = stubborn.as_ref().is_none_or(|set| set(*unit));
            for outcome in outcomes(unit) {
                found.spared += usize::from(outcome.proceeds && !is_taken);
                visit(outcome.proceeds && is_taken, &outcome.hits);
            }
        }

        found.work += 4 * self.units.len() as u64 + 30 * (found.packed.len() - first) as u64;
        stubborn.is_some()
    }

    /// Call this between states.
    pub fn make_room(&self, worker: &mut Worker) {
        if worker.cache.is_full() {
            worker.hand_over();
            (worker.cache, worker.closure, worker.reported) =
                (Cache::new(&self.code), Closure::default(), 0);
        }
    }
}

impl Worker {
    fn hand_over(&mut self) {
        let new =
            &self.cache.leaves[std::mem::replace(&mut self.reported, self.cache.leaves.len())..];
        self.unreported
            .extend(new.iter().map(|it| (it.unit, [it.reads.clone(), it.writes.clone()])));
    }
}
