//! Novelty search (Lipovetzky and Geffner, 2012). A run is kept, and later extended, if its last
//! state gives some small group of variables values that they have not had together. That finds the
//! corners of a protocol, which even long random runs miss.

use bitvec::bitvec;
use bitvec::vec::BitVec;

use super::Walk;
use super::walk::Saved;

const GROUPS: usize = 1024;
const LARGEST_GROUP: usize = 6;
const TABLE_BITS: u32 = 23;
const MOST_KEPT_NUMBERS: usize = 4_000_000;
const MOST_RUNS: usize = 20_000;
const LONGEST_RUN: usize = 100;
/// An extension ends after this many steps in a row that show nothing new.
const PATIENCE: usize = 40;
/// Of a number without a small range, only values up to this one are told apart.
const LARGEST_TOLD_APART: i64 = 5;

#[derive(Default)]
pub(crate) struct Novelty {
    groups: Vec<Vec<usize>>,
    /// For each variable, the groups that it is in.
    memberships: Vec<Vec<usize>>,
    seen: BitVec,
    pub runs: Vec<Saved>,
    /// Where the next run is kept, once there is no room for more.
    oldest: usize,
}

impl Novelty {
    /// Searches until the walk's work is spent, or `visit`, which sees each novel state, says to stop.
    pub fn advance(&mut self, walk: &mut Walk, visit: impl FnMut(&[i64]) -> bool) {
        walk.draws_uniformly = true;
        self.search(walk, visit);
        walk.draws_uniformly = false;
    }

    fn search(&mut self, walk: &mut Walk, mut visit: impl FnMut(&[i64]) -> bool) {
        let variables = walk.runner.program.state.len();
        let room = MOST_RUNS.min(MOST_KEPT_NUMBERS / (variables + 3 * LONGEST_RUN)).max(1);
        if self.groups.is_empty() {
            self.draw_groups(walk, variables);
        }
        while walk.may_go_on() {
            if self.runs.is_empty() || walk.rng.u8(..16) == 0 {
                if !walk.restart() {
                    continue;
                }
            } else {
                // Young runs are the deep ones, and have been extended least.
                let (kept, age) = (self.runs.len(), walk.rng.f64().powi(3));
                let back = 1 + (age * kept as f64) as usize % kept;
                walk.resume(&self.runs[(self.oldest + kept - back) % kept]);
            }
            walk.draw_odds();
            let mut idle = 0;
            while idle < PATIENCE && walk.len() < LONGEST_RUN && walk.may_go_on() {
                idle += 1;
                if walk.random_step() && self.is_novel(walk) {
                    idle = 0;
                    if self.runs.len() < room {
                        self.runs.push(walk.save());
                    } else {
                        self.runs[self.oldest] = walk.save();
                        self.oldest = (self.oldest + 1) % room;
                    }
                    if !visit(walk.runner.state()) {
                        return;
                    }
                }
            }
        }
    }

    fn draw_groups(&mut self, walk: &mut Walk, variables: usize) {
        (self.seen, self.memberships) = (bitvec![0; 1 << TABLE_BITS], vec![Vec::new(); variables]);
        for number in 0..GROUPS.min(variables * variables) {
            let mut group: Vec<usize> = (0..2 + number % (LARGEST_GROUP - 1))
                .map(|_| walk.rng.usize(..variables))
                .collect();
            group.sort_unstable();
            group.dedup();
            group.iter().for_each(|at| self.memberships[*at].push(number));
            self.groups.push(group);
        }
    }

    fn is_novel(&mut self, walk: &mut Walk) -> bool {
        let (runner, mut novel, mut work) = (&walk.runner, false, 0);
        let (slots, state) = (&runner.program.state, runner.state());
        for group in runner.writes.iter().flat_map(|write| &self.memberships[write.0]) {
            let (mut hash, mut last) = (*group as u64, 0);
            for at in &self.groups[*group] {
                let (slot, mut feature) = (slots[*at], state[*at]);
                if slot.high.abs_diff(slot.low) > 4 * LARGEST_TOLD_APART as u64 {
                    let order = feature.cmp(&std::mem::replace(&mut last, feature)) as i64;
                    feature = 3 * (feature / slot.unit).clamp(-1, LARGEST_TOLD_APART) + order;
                }
                hash = (hash.rotate_left(23) ^ feature as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            }
            novel |= !self.seen.replace((hash >> (64 - TABLE_BITS)) as usize, true);
            work += self.groups[*group].len() as u64;
        }
        walk.runner.work += work;
        novel
    }
}
