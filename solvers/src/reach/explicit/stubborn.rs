//! Partial-order reduction by stubborn sets (Valmari).
//!
//! A set is closed if no unit outside it can change what a member does in this state, or tell
//! whether a member has run. Observers are units too, so no target is missed. It is enough to take
//! the steps of a closed set with a forced member, as long as no run puts the others off for ever.
//!
//! What a unit may touch in *other* states is learnt from the states that were seen. That is sound
//! once a whole search has learnt nothing new: up to its first step outside its footprint, a unit
//! depends only on variables within it, so the reduced search takes that step too.

use bitvec::vec::BitVec;

use super::cache::{Cache, LeafId};
use super::tracer::{Code, Leaf};
use crate::Term;
use crate::reach::{Concurrency, System};

/// A set of units.
type Units = Vec<u64>;

fn add(set: &mut [u64], unit: usize) {
    set[unit / 64] |= 1 << (unit % 64);
}

fn has(set: &[u64], unit: usize) -> bool {
    set[unit / 64] >> (unit % 64) & 1 != 0
}

/// The queues on which a taker must not go ahead of a sender, since that could hide an overflow.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Watch {
    All,
    Only(usize),
    None,
}

/// Which units depend on which.
#[derive(Clone)]
pub(super) struct Dependence {
    /// What each variable is a part of. The queues come first, and any other stands alone.
    resources: Vec<usize>,
    /// For each queue.
    takers: Vec<Units>,
    /// For each resource.
    readers: Vec<Units>,
    writers: Vec<Units>,
    pub watch: Watch,
    /// A step that writes one of these is never taken ahead of the others.
    visible: BitVec,
    /// It changes with the rest.
    version: u64,
}

impl Dependence {
    pub fn new(
        system: &System,
        code: &Code,
        Concurrency { queues, may_overflow, .. }: &Concurrency,
        visible: &[Term],
    ) -> Self {
        let (positions, none) = (system.positions(), vec![0; code.units.len().div_ceil(64)]);
        let mut resources = Vec::from_iter(queues.len()..queues.len() + positions.len());
        let mut takers = vec![none.clone(); queues.len()];
        for (at, queue) in queues.iter().enumerate() {
            queue
                .variables
                .iter()
                .filter_map(|it| positions.get(it))
                .for_each(|it| resources[*it] = at);
            let own = (0..code.units.len())
                .filter(|unit| queue.takers.contains(&code.units[*unit].action));
            own.for_each(|unit| add(&mut takers[at], unit));
        }
        let (read, all) = (Term::variables(visible), vec![none; queues.len() + positions.len()]);
        let visible = system.variables.iter().map(|it| read.contains(&&it.term)).collect();
        let watch = if *may_overflow { Watch::All } else { Watch::None };
        Self { resources, takers, readers: all.clone(), writers: all, watch, visible, version: 1 }
    }

    pub fn queues(&self) -> usize {
        self.takers.len()
    }

    /// Says whether any of it is new.
    pub fn learn(
        &mut self,
        unit: usize,
        [reads, writes]: [&mut dyn Iterator<Item = usize>; 2],
    ) -> bool {
        let before = self.version;
        for (sets, variables) in [(&mut self.readers, reads), (&mut self.writers, writes)] {
            for resource in variables.map(|at| self.resources[at]) {
                self.version += u64::from(!has(&sets[resource], unit));
                add(&mut sets[resource], unit);
            }
        }
        self.version > before
    }

    /// Learns what another search has, and says whether any of it is new.
    pub fn absorb(&mut self, other: &Self) -> bool {
        let before = self.version;
        let (own, others) = (
            self.readers.iter_mut().chain(&mut self.writers),
            other.readers.iter().chain(&other.writers),
        );
        for (own, other) in own.flatten().zip(others.flatten()) {
            self.version += u64::from(other & !*own != 0);
            *own |= other;
        }
        self.version > before
    }

    /// Takes all that the units' terms mention, after which there is nothing to learn.
    pub fn assume_all(&mut self, code: &Code) {
        for (at, unit) in code.units.iter().enumerate() {
            let [reads, writes] = &unit.footprint;
            self.learn(at, [&mut reads.iter().copied(), &mut writes.iter().copied()]);
        }
    }

    /// The units that a closed set must have with this leaf's.
    fn needed_by(&self, leaf: &Leaf, set: &mut [u64]) {
        set.fill(0);
        let touched = [(&leaf.reads, false), (&leaf.writes, true)];
        for (at, is_written) in
            touched.into_iter().flat_map(|it| it.0.iter_ones().map(move |at| (at, it.1)))
        {
            let resource = self.resources[at];
            let (readers, writers) = (&self.readers[resource], &self.writers[resource]);
            let takers = self.takers.get(resource).filter(|_| leaf.proceeds);
            let is_watched = self.watch == Watch::All || self.watch == Watch::Only(resource);
            for (word, own) in set.iter_mut().enumerate() {
                let users = writers[word] | if is_written { readers[word] } else { 0 };
                // Adding at the end commutes with taking, or else it overflows sooner.
                *own |= match takers {
                    Some(takers) if !has(takers, leaf.unit) => users & !takers[word],
                    Some(takers) if !is_watched => users & takers[word],
                    _ => users,
                };
            }
        }
    }
}

/// One thread's room for finding stubborn sets.
#[derive(Default)]
pub(super) struct Closure {
    /// For each leaf: the version that it was computed for, whether it is visible, and its needs.
    versions: Vec<(u64, bool)>,
    needs: Vec<u64>,
    watch: Option<Watch>,
    set: Units,
    tried: Units,
    pending: Vec<usize>,
    best: Units,
}

impl Closure {
    /// A small closed set with a forced member that leaves out a step, if there is one. `leaves`
    /// has what each of the `units` does, and `steps` those that proceed.
    pub fn find(
        &mut self,
        (dependence, cache): (&Dependence, &Cache),
        (units, leaves): (&[u64], &[LeafId]),
        steps: &[usize],
        is_forced: impl Fn(usize) -> bool,
    ) -> Option<impl Fn(usize) -> bool> {
        let (width, mut fewest) = (units.len(), steps.len());
        if self.watch.replace(dependence.watch) != Some(dependence.watch) {
            self.versions.clear();
        }
        self.versions.resize(cache.leaves.len(), (0, false));
        self.needs.resize(cache.leaves.len() * width, 0);
        self.tried.clear();
        self.tried.resize(width, 0);
        for seed in steps.iter().copied().filter(|seed| is_forced(*seed)) {
            self.set.clear();
            self.set.resize(width, 0);
            self.pending.clear();
            self.pending.push(seed);
            add(&mut self.set, seed);
            let is_complete = loop {
                let Some(unit) = self.pending.pop() else { break true };
                let at = leaves[unit].index();
                let needs = &mut self.needs[at * width..][..width];
                if self.versions[at].0 != dependence.version {
                    let leaf = &cache.leaves[at];
                    dependence.needed_by(leaf, needs);
                    self.versions[at] = (
                        dependence.version,
                        leaf.writes.iter_ones().any(|it| dependence.visible[it]),
                    );
                }
                // A set that holds an earlier seed holds that one's set too, so it is no smaller.
                if self.versions[at].1 || needs.iter().zip(&self.tried).any(|(a, b)| a & b != 0) {
                    break false;
                }
                for (word, own) in self.set.iter_mut().enumerate() {
                    let mut new = needs[word] & units[word] & !*own;
                    *own |= new;
                    while new != 0 {
                        self.pending.push(64 * word + new.trailing_zeros() as usize);
                        new &= new - 1;
                    }
                }
            };
            add(&mut self.tried, seed);
            let size = if is_complete {
                steps.iter().filter(|it| has(&self.set, **it)).count()
            } else {
                fewest
            };
            if size < fewest {
                fewest = size;
                self.best.clone_from(&self.set);
            }
            if fewest == 1 {
                break;
            }
        }
        (fewest < steps.len()).then_some(|unit| has(&self.best, unit))
    }
}

pub(super) fn set_of(units: &[usize], among: usize) -> Units {
    let mut set = vec![0; among.div_ceil(64)];
    units.iter().for_each(|unit| add(&mut set, *unit));
    set
}
