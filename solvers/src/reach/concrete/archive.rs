//! Runs to start a search from, as in Go-Explore (Ecoffet and others, 2019). Each pair of values
//! that two variables take together is in a few of their last states, so that rare states have a
//! far larger share here than in random runs.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::{Program, Saved, Walk};
use crate::reach::{Role, System};
use crate::term::Op;
use crate::{Sort, Term};

/// Of this many pairs or values, a run with the rarest is extended.
const RIVALS: usize = 12;
const TABLE_BITS: u32 = 20;
const MOST_KEPT_NUMBERS: usize = 8_000_000;
const LONGEST_RUN: usize = 300;
/// An extension ends after this many steps in a row that show nothing new.
const PATIENCE: usize = 12;
/// Of a small range or a counter, this many values are told apart. Of other data, only the sign is.
const TOLD_APART: i64 = 20;

pub(crate) struct Archive {
    /// For each variable that counts, the range that its values are clamped to.
    classes: Vec<(i64, i64)>,
    /// By the hash of a pair, how many steps have led to it.
    counts: Vec<u8>,
    pub runs: Vec<Saved>,
    /// For each run, the pair that it was kept for.
    pairs: Vec<usize>,
    /// The runs in which a variable ends with a value.
    by_value: IndexMap<(usize, i64), Vec<usize>, FxBuildHasher>,
}

impl Archive {
    /// Only the first `variables` of the system count.
    pub fn new(system: &System, program: &Program, variables: usize) -> Self {
        let counts_on = |(variable, value): &(&Term, &Term)| {
            let adds =
                |it: &&Term| matches!(it.op(), Op::Sum(..)) && it.args() == [(*variable).clone()];
            variable.sort() == Sort::Int && Term::subterms([*value]).iter().any(adds)
        };
        let counters: FxHashSet<&Term> =
            system.updates().filter(counts_on).map(|it| it.0).collect();
        let class = |at: usize| {
            let (variable, slot) = (&system.variables[at], program.state[at]);
            let is_small = slot.high.abs_diff(slot.low) <= TOLD_APART as u64;
            match is_small || variable.role == Role::Control {
                true => (slot.low, slot.high),
                false => (-1, if counters.contains(&variable.term) { TOLD_APART } else { 1 }),
            }
        };
        let classes = (0..variables).map(class).collect();
        let (runs, pairs, by_value) = Default::default();
        Self { classes, counts: vec![0; 1 << TABLE_BITS], runs, pairs, by_value }
    }

    /// Until the walk's work is spent, adds each run that is among the first `copies` to lead to a pair.
    pub fn grow(&mut self, walk: &mut Walk, copies: u8) {
        let room = MOST_KEPT_NUMBERS / (walk.runner.program.state.len() + 3 * LONGEST_RUN);
        while walk.may_go_on() && self.runs.len() < room {
            if !self.resume(walk) {
                continue;
            }
            walk.draw_odds();
            let mut idle = 0;
            while idle < PATIENCE && walk.len() < LONGEST_RUN && walk.may_go_on() {
                idle += 1;
                if let Some(pair) =
                    walk.insistent_step().then(|| self.rare_pair(walk, copies)).flatten()
                {
                    self.keep(walk.save(), pair);
                    idle = 0;
                }
            }
        }
    }

    /// Puts the walk at the end of a run, or now and then at the start. Says whether it could.
    pub fn resume(&self, walk: &mut Walk) -> bool {
        let (rng, runs) = (&mut walk.rng, self.runs.len());
        let run = match rng.u8(..32) {
            way if way == 0 || runs == 0 => return walk.restart(),
            1..8 => Some(rng.usize(..runs)),
            8..20 => {
                (0..RIVALS).map(|_| rng.usize(..runs)).min_by_key(|at| self.counts[self.pairs[*at]])
            }
            _ => {
                let values = (0..RIVALS).map(|_| &self.by_value[rng.usize(..self.by_value.len())]);
                let rarest = values.min_by_key(|runs| runs.len()).map_or(&[][..], Vec::as_slice);
                // Long runs would use up their length before they get deep.
                (0..2)
                    .filter_map(|_| rng.choice(rarest).copied())
                    .min_by_key(|at| self.runs[*at].len())
            }
        };
        run.inspect(|run| walk.resume(&self.runs[*run])).is_some()
    }

    /// The value of a variable, as far as its values are told apart.
    pub(super) fn class(&self, variable: usize, state: &[i64]) -> i64 {
        state[variable].clamp(self.classes[variable].0, self.classes[variable].1)
    }

    fn keep(&mut self, run: Saved, pair: usize) {
        for at in 0..self.classes.len() {
            let value = self.class(at, run.state());
            self.by_value.entry((at, value)).or_default().push(self.runs.len());
        }
        self.runs.push(run);
        self.pairs.push(pair);
    }

    /// Counts the pairs that the last step led to, and gives one that is rare.
    fn rare_pair(&mut self, walk: &mut Walk, copies: u8) -> Option<usize> {
        let (state, classes) = (walk.runner.state(), &self.classes);
        let feature = |at: usize| {
            let value = state[at].clamp(classes[at].0, classes[at].1) as u64;
            let mixed = (value ^ (at as u64 + 1) << 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9)
        };
        let (mut rare, mut work) = (None, 0);
        for written in walk.runner.writes.iter().map(|it| it.0).filter(|at| *at < classes.len()) {
            for other in 0..classes.len() {
                // It matters which of the two came last.
                let pair = feature(written).rotate_left(17).wrapping_add(feature(other))
                    >> (64 - TABLE_BITS);
                let count = &mut self.counts[pair as usize];
                rare = rare.or((*count < copies).then_some(pair as usize));
                *count = count.saturating_add(1);
            }
            work += classes.len() as u64;
        }
        walk.runner.work += work;
        rare
    }
}
