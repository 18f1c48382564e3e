//! Which reductions a search uses, and when it starts afresh with others.
//!
//! Every decision rests on counts of states and steps, so it is the same on every run.

use bitvec::vec::BitVec;

use super::copies;
use super::stubborn::{Dependence, Watch};
use super::unfolding::{Pass, Unfolding};
use crate::Budget;
use crate::reach::{Concurrency, TargetId, Witness};

/// A search of fewer states is over before Z3 has started.
const WORTH_SYMMETRY: usize = 8_000;
const FIRST_SPLIT: usize = 2_000;
/// After so many steps, stubborn sets are given up unless they spare one step for every `WORTHWHILE` taken.
const TRIAL: usize = 100_000;
const WORTHWHILE: usize = 2;
/// Searches of so many states may be repeated at will.
const CHEAP: usize = 50_000;
/// Whenever the states have doubled, a dive takes one step for so many of them.
const DIVE_SHARE: usize = 24;
const FIRST_DIVE: usize = 30_000;
const RANDOM_STEPS: usize = 2_000;

impl Unfolding<'_> {
    pub(super) fn begin_reductions(&mut self) {
        let Some((interleaving, concurrency)) =
            self.interleaving.as_mut().zip(self.system.concurrency.as_deref())
        else {
            return;
        };
        let visible = self.aim.visible.as_deref().unwrap_or_default();
        interleaving.dependence = self
            .aim
            .reduces
            .then(|| Dependence::new(self.system, &interleaving.code, concurrency, visible));
        (self.schedule.next_split, self.schedule.next_dive) =
            if concurrency.is_eager { (2, FIRST_DIVE) } else { (FIRST_SPLIT, 0) };
    }

    fn restart(&mut self) {
        self.pass = Pass::new(self.program, &self.choices);
    }

    /// Called after each batch. It may come upon targets of its own, which it closes.
    pub(super) fn steer(&mut self, open: &mut BitVec, budget: &Budget) -> Vec<(TargetId, Witness)> {
        let mut found = Vec::new();
        if self.aim.reduces && self.states() > self.schedule.next_dive {
            // The first dive only learns footprints, so that a small system gets its shortest witnesses.
            let is_first = self.schedule.next_dive == 0;
            let mut wanted =
                if is_first { BitVec::repeat(false, open.len()) } else { open.clone() };
            self.schedule.next_dive =
                if open.any() { (2 * self.states()).max(FIRST_DIVE) } else { usize::MAX };
            found = self.dive(RANDOM_STEPS.max(self.states() / DIVE_SHARE), &mut wanted, budget);
            found.iter().for_each(|(target, _)| open.set(target.0, false));
        }
        found.extend(self.revise(open, budget));
        found
    }

    fn revise(&mut self, open: &mut BitVec, budget: &Budget) -> Vec<(TargetId, Witness)> {
        let (system, states, is_reduced) = (self.system, self.states(), self.is_reduced());
        let Some((interleaving, concurrency)) =
            self.interleaving.as_mut().zip(system.concurrency.as_deref())
        else {
            return Vec::new();
        };
        let (pass, schedule) = (&mut self.pass, &mut self.schedule);
        pass.is_stale |= interleaving.learn() && pass.spared > 0;
        if !self.aim.reduces || states == 0 {
            return Vec::new();
        }
        let has_queues = interleaving.dependence.as_ref().is_some_and(|it| it.queues() > 0);
        if schedule.has_failed && (has_queues || !interleaving.classes.is_empty()) {
            // Queues and copies behave as was assumed only in runs without a fault.
            let plain = Concurrency { queues: Vec::new(), ..concurrency.clone() };
            let mut dependence = Dependence::new(system, &interleaving.code, &plain, &[]);
            dependence.assume_all(&interleaving.code);
            (interleaving.dependence, interleaving.classes) = (Some(dependence), Vec::new());
            interleaving.forget_needs();
            if is_reduced {
                self.restart();
            }
        } else if !schedule.has_sought_copies
            && !schedule.has_failed
            && (states >= WORTH_SYMMETRY || concurrency.is_eager)
        {
            schedule.has_sought_copies = true;
            let find = |it| {
                copies::classes(
                    system,
                    it,
                    (&interleaving.code, &pass.store),
                    &self.aim.faults,
                    budget,
                )
            };
            interleaving.classes = concurrency.arrays.iter().flat_map(find).collect();
            if !interleaving.classes.is_empty() {
                tracing::info!("{} classes of symmetric copies", interleaving.classes.len());
                // What one copy has been seen to touch, another touches in a state that was never seen.
                interleaving.dependence.iter_mut().for_each(|it| it.assume_all(&interleaving.code));
                self.restart();
            }
        } else if pass.is_stale && (pass.is_over() || states > 2 * schedule.last_stale) {
            (schedule.last_stale, schedule.all_stale) = (states, schedule.all_stale + states);
            if schedule.all_stale > CHEAP.max(4 * states) {
                interleaving.dependence.iter_mut().for_each(|it| it.assume_all(&interleaving.code));
            }
            tracing::debug!("footprints have grown after {states} states");
            self.restart();
        } else if has_queues && states >= schedule.next_split && !pass.is_over() {
            schedule.next_split = 4 * states;
            return self.split(
                if concurrency.is_eager {
                    usize::MAX / 2
                } else {
                    (states / 8).max(states.min(CHEAP / 4))
                },
                open,
                budget,
            );
        } else if pass.taken > TRIAL && pass.spared * WORTHWHILE < pass.taken {
            pass.is_content = true;
        }
        Vec::new()
    }

    /// Searches once for each queue, and watches only that one for an overflow. Up to a run's first
    /// overflow all other queues have room, so the search for its queue meets a fault.
    /// It ends at the first search that has more than so many states.
    fn split(
        &mut self,
        states: usize,
        open: &mut BitVec,
        budget: &Budget,
    ) -> Vec<(TargetId, Witness)> {
        let (Some(mut interleaving), mut found) = (self.interleaving.clone(), Vec::new()) else {
            return Vec::new();
        };
        let queues = interleaving
            .dependence
            .as_ref()
            .filter(|it| it.watch == Watch::All)
            .map_or(0, Dependence::queues);
        interleaving.classes.clear();
        while self.schedule.cleared < queues && queues > 1 {
            interleaving
                .dependence
                .iter_mut()
                .for_each(|it| it.watch = Watch::Only(self.schedule.cleared));
            let mut search = self.beside(interleaving);
            while search.states() + search.schedule.all_stale / 8 <= states
                && !(search.has_ended() || search.schedule.has_failed || budget.is_spent())
            {
                found.extend(search.advance(100_000, open, budget));
            }
            let is_clear =
                search.is_exhausted() && search.is_exact() && !search.schedule.has_failed;
            self.schedule.has_failed |= search.schedule.has_failed;
            let Some(used) = search.interleaving else { break };
            interleaving = used;
            // The searches share their caches, so what one has learnt is never reported again.
            if let Some((own, other)) = self
                .interleaving
                .as_mut()
                .and_then(|it| it.dependence.as_mut())
                .zip(interleaving.dependence.as_ref())
            {
                self.pass.is_stale |= own.absorb(other) && self.pass.spared > 0;
            }
            if !is_clear {
                break;
            }
            self.schedule.cleared += 1;
            self.is_settled = self.schedule.cleared == queues;
        }
        self.interleaving.iter().for_each(|it| it.forget_needs());
        found
    }
}
