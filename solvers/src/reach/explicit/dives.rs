//! Random runs of processes, which get to depths that a breadth-first search does not.

use bitvec::vec::BitVec;
use fastrand::Rng;

use super::interleaving::Steps;
use super::store::Store;
use super::unfolding::{ROOT, Unfolding};
use crate::Budget;
use crate::reach::{TargetId, Witness};

const SHORTEST: usize = 100;
const DOUBLINGS: u32 = 6;

impl Unfolding<'_> {
    /// Takes about so many steps from the first states. It closes the targets that it reaches.
    pub(super) fn dive(
        &self,
        mut steps: usize,
        open: &mut BitVec,
        budget: &Budget,
    ) -> Vec<(TargetId, Witness)> {
        let Some(mut interleaving) = self.interleaving.clone() else { return Vec::new() };
        interleaving.classes.clear();
        let (mut random, mut found) = (Rng::with_seed(self.states() as u64), Vec::new());
        let starts = self.pass.store.parents.iter().take_while(|parent| **parent == ROOT).count();
        let mut dive = self.beside(interleaving.clone());
        while steps > 0 && found.is_empty() && !budget.is_spent() {
            // The run is kept in a store of its own, which also cuts out its loops.
            dive.pass.store = Store::new(&self.program.state);
            let (store, mut worker) = (&mut dive.pass.store, interleaving.worker());
            store.insert_all(self.pass.store.get(random.usize(..starts)), &[ROOT]);
            let mut successors = |packed: &[u64], hit: &mut dyn FnMut(TargetId)| {
                let mut next = Steps::default();
                let visit = |_, targets: &[TargetId]| targets.iter().copied().for_each(&mut *hit);
                interleaving.make_room(&mut worker);
                interleaving.expand(
                    &mut worker,
                    packed,
                    (&mut next, visit),
                    None::<fn(&[u64]) -> bool>,
                );
                next.packed
            };
            let (mut now, mut hits, style) = (0, Vec::new(), random.u8(0..4));
            for _ in 0..SHORTEST << random.u32(0..=DOUBLINGS) {
                steps = steps.saturating_sub(if style == 0 { 3 } else { 1 });
                let all = successors(store.get(now as usize), &mut |it| {
                    hits.extend(open[it.0].then_some((it, now)))
                });
                let all = Vec::from_iter(all.chunks_exact(store.width));
                if all.is_empty() || !hits.is_empty() || steps == 0 {
                    break;
                }
                // Fewer steps lead to deadlocks, and favouring some processes fills the others' queues.
                let two = [(); 2].map(|()| random.usize(..all.len()));
                let next = match style {
                    0 => two.into_iter().min_by_key(|at| successors(all[*at], &mut drop).len()),
                    1 => two.into_iter().min(),
                    2 => two.into_iter().max(),
                    _ => None,
                };
                let next = all[next.unwrap_or(two[0])];
                store.insert_all(next, &[now]);
                now = store.find(next).unwrap_or(now);
            }
            drop(worker);
            hits.sort_unstable();
            hits.dedup();
            found = dive.witnesses(&hits, open, budget);
        }
        found.iter_mut().for_each(|(_, witness)| witness.shortest = false);
        found
    }
}
