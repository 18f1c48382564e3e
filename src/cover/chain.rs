//! Chaining goals into long tests: from wherever a test has got to, on to the nearest open goal.

use std::rc::Rc;

use bitvec::slice::BitSlice;
use bitvec::vec::BitVec;
use distinguo_solvers::Budget;
use fastrand::Rng;

use super::objective::{Objective, Position};
use super::options::CoverOptions;

use super::postman;
use super::space::{EdgeId, Path, Space};
use crate::error::Result;
use crate::explore::{GoalId, Graph};
use crate::ids::{Id, IdVec};
use crate::model::Model;

/// What further passes may take, in [`Graph::work`]: a second or two. Trimming gets as much.
pub(super) const WORK: u64 = 20_000_000;
const MOST_PASSES: usize = 200;
/// The best passes give the candidates.
const PASSES_KEPT: usize = 10;

pub(super) struct Chainer<'c, P> {
    pub space: Space<'c>,
    pub objective: P,
    /// What the engine is asked about.
    pub model: &'c Model,
    reset_cost: u64,
    random: Rng,
    /// Of all stages together. Once it is spent, [`Chainer::reached`] leaves out goals.
    budget: Budget,
    /// For each goal that is known to be feasible, the shortest known test that reaches it.
    pub witnesses: IdVec<GoalId, Option<Witness>>,
    /// The goals that the start reaches, and so every test.
    pub at_start: Vec<GoalId>,
    /// The goals that the start and the first pass leave open.
    pub missed: BitVec,
    /// The tests of the first pass, and those that the engine has added.
    pub first: Vec<Path>,
}

#[derive(Clone)]
pub(super) struct Witness {
    test: Rc<[EdgeId]>,
    length: usize,
    /// The search from the start does not find the goal.
    hard: bool,
}

/// A test in the making.
struct Draft<Trail> {
    path: Path,
    trail: Trail,
}

impl<'c, P: Objective> Chainer<'c, P> {
    /// The model with its goals, and the same again with the marks of the tolerance.
    pub fn new(
        [model, running]: [&'c Model; 2],
        options: &CoverOptions,
        objective: impl FnOnce(&mut Graph) -> Result<P>,
    ) -> Result<Self> {
        let mut space = Space::new(running, &options.tolerance)?;
        let mut objective = objective(&mut space.graph)?;
        let (at_start, mut missed) =
            (objective.at_start(&mut space), BitVec::repeat(true, objective.goals()));
        at_start.iter().for_each(|goal| missed.set(goal.index(), false));
        Ok(Self {
            witnesses: missed.iter().map(|_| None).collect(),
            reset_cost: options.reset_cost.into(),
            random: Rng::with_seed(options.search.seed),
            budget: options.search.budget(),
            first: Vec::new(),
            space,
            objective,
            model,
            at_start,
            missed,
        })
    }

    pub fn feasible(&self) -> BitVec {
        self.witnesses.iter().map(Option::is_some).collect()
    }

    fn cost(&self, tests: &[Path]) -> u64 {
        tests.iter().map(|test| test.len() as u64 + self.reset_cost).sum()
    }

    /// The wanted goals that a test reaches, in order, each with the number of steps up to it.
    pub fn reached(&mut self, test: &[EdgeId], wanted: &BitSlice) -> Vec<(GoalId, usize)> {
        let (mut trail, mut open) = (self.objective.begin(&mut self.space), wanted.to_bitvec());
        let mut reached = Vec::new();
        self.space.graph.work += test.len() as u64;
        for (edge, steps) in test.iter().zip(1..).take_while(|_| !self.budget.is_spent()) {
            for goal in self.objective.take(&mut self.space, &mut trail, *edge, &open) {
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

    /// The cheapest of many suites that each reach all feasible goals, and then the first one.
    pub fn suites(&mut self, budget: &Budget) -> Vec<Vec<Path>> {
        let (feasible, until) = (self.feasible(), self.space.graph.work + WORK);
        let (mut suites, mut latest) = (Vec::new(), self.first.clone());
        for pass in 0..MOST_PASSES {
            if P::MEMORYLESS && !budget.is_spent() {
                let work = WORK / if pass == 0 { 1 } else { 20 };
                suites.extend(postman::tour(&mut self.space, &latest, self.reset_cost, work));
            }
            suites.push(latest);
            suites.sort_by_cached_key(|suite| self.cost(suite));
            suites.dedup();
            suites.truncate(PASSES_KEPT);
            if pass > 1 && self.space.graph.work > until {
                break;
            }
            let (tests, open) = self.pass(feasible.clone(), pass % 2 == 0, budget);
            if open.any() {
                break;
            }
            latest = tests;
        }
        suites.push(self.first.clone());
        suites
    }

    /// The goals of the start need a test too, if only one without steps.
    pub fn at_least_one(&self, tests: Vec<Path>) -> Vec<Path> {
        if tests.is_empty() && !self.at_start.is_empty() { vec![Path::new()] } else { tests }
    }

    fn draft(&mut self) -> Draft<P::Trail> {
        Draft { path: Vec::new(), trail: self.objective.begin(&mut self.space) }
    }

    fn longest_witness(
        &self,
        open: &BitSlice,
        eligible: impl Fn(&Witness) -> bool,
    ) -> Option<Path> {
        let witnesses = open.iter_ones().flat_map(|goal| &self.witnesses[GoalId::new(goal)]);
        let longest =
            witnesses.filter(|witness| eligible(witness)).max_by_key(|witness| witness.length);
        longest.map(|witness| witness.test[..witness.length].to_vec())
    }

    /// A way on that is sure to reach an open goal.
    fn propose(&mut self, draft: &Draft<P::Trail>, open: &BitSlice) -> Option<Path> {
        let node = draft.path.last().map_or(self.space.start, |edge| self.space.edges[*edge].to);
        let position = Position { node, trail: &draft.trail, open };
        let way = self.objective.propose(&mut self.space, position, &mut self.random)?;
        let mut trail = draft.trail.clone();
        let gains = |edge: &EdgeId| {
            !self.objective.take(&mut self.space, &mut trail, *edge, open).is_empty()
        };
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
            let goals = self.objective.take(&mut self.space, &mut draft.trail, *edge, open);
            goals.iter().for_each(|goal| open.set(goal.index(), false));
            draft.path.push(*edge);
        }
    }
}
