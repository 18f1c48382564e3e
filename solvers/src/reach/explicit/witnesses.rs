//! From stored states back to the moves of a run.

use bitvec::vec::BitVec;

use super::copies::Sorter;
use super::store::same;
use super::successors::Expander;
use super::unfolding::{ROOT, Unfolding};
use crate::Budget;
use crate::reach::concrete::{Runner, Stepped, to_fixed};
use crate::reach::{Move, TargetId, Witness};

/// With its data renamed, a cycle may have to be gone round so often until it closes.
const MOST_ROUNDS: usize = 64;

/// Finds the steps between states again. Under a symmetry the run goes through other members of
/// the stored states' orbits.
struct Retracer<'r, 'p> {
    unfolding: &'r Unfolding<'p>,
    expander: Expander<'r, 'p>,
    /// The stored state that it is at.
    own: Vec<u64>,
    /// For each action of that state, the one that it stands for in the run.
    actions: Vec<usize>,
    moves: Vec<Move>,
}

impl<'r, 'p> Retracer<'r, 'p> {
    /// It has followed the parents down to the state.
    fn to(
        state: u32,
        unfolding: &'r Unfolding<'p>,
        runner: &'r mut Runner<'p>,
        budget: &'r Budget,
    ) -> Option<Self> {
        let (store, expander) =
            (&unfolding.pass.store, Expander::new(runner, &unfolding.choices, budget));
        let actions = (0..unfolding.program.inputs.len()).collect();
        let mut retracer =
            Self { unfolding, expander, own: vec![0; store.width], actions, moves: Vec::new() };
        let ancestors =
            std::iter::successors(Some(state), |id| store.parents.get(*id as usize).copied());
        let path: Vec<u32> = ancestors.take_while(|id| *id != ROOT).collect();
        path.into_iter().rev().try_for_each(|next| retracer.step(next, &[]))?;
        Some(retracer)
    }

    fn named(&self, action: usize, inputs: &[i64]) -> Move {
        self.unfolding.program.to_move(self.actions[action], inputs)
    }

    /// Takes a step to the state that reaches all the targets.
    fn step(&mut self, state: u32, targets: &[TargetId]) -> Option<()> {
        let (unfolding, own) = (self.unfolding, &self.own);
        let (store, classes) =
            (&unfolding.pass.store, unfolding.interleaving.iter().flat_map(|it| &it.classes));
        let (next, mut taken) = (store.get(state as usize), None);
        let (mut packed, mut scratch, mut sorter) = (Vec::new(), Vec::new(), Sorter::default());
        self.expander.expand(self.moves.is_empty(), &mut |runner, action, inputs, proceeds| {
            packed.clone_from(own);
            let is_wanted =
                taken.is_none() && proceeds && targets.iter().all(|it| runner.hits.contains(it));
            if is_wanted && unfolding.pack_successor(runner, &mut packed, &mut scratch) {
                let sort = |class: &super::copies::Class| {
                    class.sort(&mut packed, &mut sorter);
                    sorter.order.clone()
                };
                let orders = Vec::from_iter(classes.clone().map(sort));
                taken = same(&packed, next).then(|| (action, inputs.to_vec(), orders));
            }
        });
        let (action, inputs, orders) = taken?;
        self.moves.push(self.named(action, &inputs));
        self.expander.runner.step(action, &inputs);
        self.expander.runner.commit();
        for (class, order) in classes.zip(orders) {
            let before = self.actions.clone();
            for (now, (_, copy)) in class.actions.iter().zip(order) {
                now.iter()
                    .zip(&class.actions[copy])
                    .for_each(|(to, from)| self.actions[to + 1] = before[from + 1]);
            }
            store.unpack(state as usize, self.expander.runner.state_mut());
        }
        self.own = next.to_vec();
        Some(())
    }
}

impl Unfolding<'_> {
    /// Closes the targets that get a witness.
    pub(super) fn witnesses(
        &mut self,
        hits: &[(TargetId, u32)],
        open: &mut BitVec,
        budget: &Budget,
    ) -> Vec<(TargetId, Witness)> {
        let mut found = Vec::new();
        for of_one_state in hits.chunk_by(|a, b| a.1 == b.1) {
            let targets = Vec::from_iter(
                of_one_state.iter().map(|hit| hit.0).filter(|target| open[target.0]),
            );
            if !targets.is_empty() {
                let witnesses =
                    self.runs_to(of_one_state[0].1, &targets, budget).unwrap_or_default();
                self.pass.exact &= witnesses.len() == targets.len();
                witnesses.iter().for_each(|(target, _)| open.set(target.0, false));
                found.extend(witnesses);
            }
        }
        found
    }

    fn runs_to(
        &self,
        last: u32,
        targets: &[TargetId],
        budget: &Budget,
    ) -> Option<Vec<(TargetId, Witness)>> {
        let runner = &mut Runner::new(self.program);
        let mut retracer = Retracer::to(last, self, runner, budget)?;
        let mut ends: rustc_hash::FxHashMap<_, _> = targets.iter().map(|it| (*it, None)).collect();
        retracer.expander.expand(retracer.moves.is_empty(), &mut |runner, action, inputs, _| {
            for target in &runner.hits {
                ends.entry(*target)
                    .and_modify(|end| _ = end.get_or_insert_with(|| (action, inputs.to_vec())));
            }
        });
        let shortest = self.is_exact() && self.system.counts_every_step() && self.pass.spared == 0;
        let witness = |target: &TargetId| {
            let (action, inputs) = ends.remove(target)??;
            let moves = Vec::from_iter(
                retracer.moves.iter().cloned().chain([retracer.named(action, &inputs)]),
            );
            // Among symmetric copies, another fault may come first.
            (!self.is_reduced() || self.reaches(&moves, *target))
                .then(|| (*target, Witness::new(moves, shortest)))
        };
        Some(targets.iter().filter_map(witness).collect())
    }

    fn reaches(&self, moves: &[Move], target: TargetId) -> bool {
        let mut runner = Runner::new(self.program);
        let take = |step: &Move| {
            let inputs = to_fixed(&self.program.inputs[step.action], &step.inputs);
            let stepped = inputs.map(|inputs| runner.step(step.action, &inputs));
            runner.commit();
            stepped
        };
        let completed =
            moves.iter().map(take).take_while(|it| *it == Some(Stepped::Proceeded)).count();
        completed + 1 >= moves.len() && runner.hits.contains(&target)
    }

    /// The moves to a state, along a stem and round a cycle, with the position of the first one that
    /// repeats. Each step names its state and the targets that it reaches.
    pub fn lasso(
        &self,
        from: u32,
        [stem, cycle]: [&[(u32, &[TargetId])]; 2],
        budget: &Budget,
    ) -> Option<(Vec<Move>, usize)> {
        let runner = &mut Runner::new(self.program);
        let mut retracer = Retracer::to(from, self, runner, budget)?;
        stem.iter().try_for_each(|(state, targets)| retracer.step(*state, targets))?;
        let mut rounds: Vec<(Vec<i64>, usize)> = Vec::new();
        for _ in 0..MOST_ROUNDS {
            let now = retracer.expander.runner.state().to_vec();
            if let Some((_, first)) = rounds.iter().find(|round| round.0 == now) {
                return Some((retracer.moves, *first));
            }
            rounds.push((now, retracer.moves.len()));
            cycle.iter().try_for_each(|(state, targets)| retracer.step(*state, targets))?;
        }
        None
    }
}
