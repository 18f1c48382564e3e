//! Chaining goals into long tests: from wherever a test has got to, on to the nearest open goal.

use std::rc::Rc;

use bitvec::slice::BitSlice;
use bitvec::vec::BitVec;
use distinguo_solvers::Budget;
use fastrand::Rng;

use super::pursuit::{Position, Pursuit};
use super::space::{EdgeId, Space};
use super::watch::GoalId;
use crate::ids::{Id, IdVec};

/// The edges of a test, from the start.
pub(super) type Path = Vec<EdgeId>;

pub(super) struct Chainer<'c, P> {
    pub space: Space<'c>,
    pub pursuit: P,
    pub reset_cost: u64,
    pub random: Rng,
    /// Of all stages together. Once it is spent, [`Chainer::reached`] leaves out goals.
    pub budget: Budget,
    /// For each goal that is known to be feasible, the shortest known test that reaches it.
    pub witnesses: IdVec<GoalId, Option<Witness>>,
}

#[derive(Clone)]
pub(super) struct Witness {
    test: Rc<[EdgeId]>,
    length: usize,
    /// The search from the start does not find the goal.
    hard: bool,
}

impl Witness {
    pub fn path(&self) -> &[EdgeId] {
        &self.test[..self.length]
    }
}

/// A test in the making.
struct Draft<Trail> {
    path: Path,
    trail: Trail,
}

impl<P: Pursuit> Chainer<'_, P> {
    pub fn feasible(&self) -> BitVec {
        self.witnesses.iter().map(Option::is_some).collect()
    }

    pub fn cost(&self, tests: &[Path]) -> u64 {
        tests.iter().map(|test| test.len() as u64 + self.reset_cost).sum()
    }

    /// The wanted goals that a test reaches, in order, each with the number of steps up to it.
    pub fn reached(&mut self, test: &[EdgeId], wanted: &BitSlice) -> Vec<(GoalId, usize)> {
        let (mut trail, mut open) = (self.pursuit.begin(&mut self.space), wanted.to_bitvec());
        let mut reached = Vec::new();
        self.space.work += test.len() as u64;
        for (edge, steps) in test.iter().zip(1..).take_while(|_| !self.budget.is_spent()) {
            for goal in self.pursuit.take(&mut self.space, &mut trail, *edge, &open) {
                open.set(goal.index(), false);
                reached.push((goal, steps));
            }
        }
        reached
    }

    /// Keeps the test as the witness of each wanted goal that it reaches sooner than any before it.
    pub fn record(&mut self, test: &[EdgeId], wanted: &BitSlice, hard: bool) {
        let shared: Rc<[EdgeId]> = test.into();
        for (goal, length) in self.reached(test, wanted) {
            let known = &mut self.witnesses[goal];
            if known.as_ref().is_none_or(|known| length < known.length) {
                let hard = known.as_ref().map_or(hard, |known| known.hard);
                *known = Some(Witness { test: shared.clone(), length, hard });
            }
        }
    }

    /// Tests for the goals, and the goals that they leave open. With `hard_first`, a test begins
    /// with the witness of a hard goal while there is one.
    pub fn pass(
        &mut self,
        mut open: BitVec,
        hard_first: bool,
        budget: &Budget,
    ) -> (Vec<Path>, BitVec) {
        let mut tests = Vec::new();
        self.space.budget = budget.clone();
        while open.any() && !budget.is_spent() {
            let mut draft = self.draft();
            let hard = self.longest_witness(&open, |witness| hard_first && witness.hard);
            let first = hard.or_else(|| self.propose(&draft, &open));
            let mut way = first.or_else(|| self.longest_witness(&open, |_| true));
            while let Some(edges) = way.take() {
                self.extend(&mut draft, &edges, &mut open);
                if open.any() && !budget.is_spent() {
                    way = self
                        .propose(&draft, &open)
                        .filter(|way| !self.reset_is_cheaper(way, &open));
                }
            }
            if draft.path.is_empty() {
                break;
            }
            tests.push(draft.path);
        }
        self.space.budget = self.budget.clone();
        (tests, open)
    }

    fn draft(&mut self) -> Draft<P::Trail> {
        Draft { path: Vec::new(), trail: self.pursuit.begin(&mut self.space) }
    }

    fn longest_witness(
        &self,
        open: &BitSlice,
        eligible: impl Fn(&Witness) -> bool,
    ) -> Option<Path> {
        let witnesses = open.iter_ones().flat_map(|goal| &self.witnesses[GoalId::new(goal)]);
        let longest =
            witnesses.filter(|witness| eligible(witness)).max_by_key(|witness| witness.length);
        longest.map(|witness| witness.path().to_vec())
    }

    /// A way on that is sure to reach an open goal.
    fn propose(&mut self, draft: &Draft<P::Trail>, open: &BitSlice) -> Option<Path> {
        let last = draft.path.last().map(|edge| &self.space.edges[*edge]);
        if last.is_some_and(|edge| edge.last) {
            return None;
        }
        let node = last.map_or(self.space.start, |edge| edge.to);
        let position = Position { node, trail: &draft.trail, open };
        let way = self.pursuit.propose(&mut self.space, position, &mut self.random)?;
        let mut trail = draft.trail.clone();
        let gains =
            |edge: &EdgeId| !self.pursuit.take(&mut self.space, &mut trail, *edge, open).is_empty();
        way.iter().any(gains).then_some(way)
    }

    fn reset_is_cheaper(&mut self, way: &[EdgeId], open: &BitSlice) -> bool {
        let steps = way.len() as u64;
        steps > self.reset_cost + 1 && {
            let anew = self.draft();
            self.propose(&anew, open).is_some_and(|way| way.len() as u64 + self.reset_cost < steps)
        }
    }

    fn extend(&mut self, draft: &mut Draft<P::Trail>, edges: &[EdgeId], open: &mut BitSlice) {
        for edge in edges {
            let goals = self.pursuit.take(&mut self.space, &mut draft.trail, *edge, open);
            goals.iter().for_each(|goal| open.set(goal.index(), false));
            draft.path.push(*edge);
        }
    }
}
