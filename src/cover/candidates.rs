//! Chained tests as the planner's candidates.

use distinguo_solvers::{Budget, Number};
use rustc_hash::FxHashMap;

use super::chain::{Chainer, WORK};
use super::generator::{Candidate, Generator};
use super::objective::Objective;
use super::space::{EdgeId, Path};
use crate::explore::GoalId;
use crate::ids::Id;
use crate::interpreter::Fault;
use crate::query::{Effort, Query};
use crate::source::Span;
use crate::step::{Step, Stimulus};

/// A test is a candidate as a whole, and cut after up to this many of its goals.
const MOST_PREFIXES: usize = 6;

impl<P: Objective> Generator for Chainer<'_, P> {
    type Test = Path;

    const GOALS_IN_A_QUERY: usize = P::GOALS_IN_A_QUERY;
    const ATTEMPTS: &'static [u32] = P::ATTEMPTS;
    const TOLERANT_ATTEMPTS: &'static [u32] = P::ATTEMPTS.split_at(1).0;

    fn goals(&self) -> usize {
        self.objective.goals()
    }

    fn search(&mut self, budget: &Budget) {
        let wanted = self.missed.clone();
        let (tests, missed) = self.pass(wanted.clone(), false, budget);
        tests.iter().for_each(|test| self.record(test, &wanted, false));
        tracing::info!("chaining reaches {} of {} goals", missed.count_zeros(), missed.len());
        (self.first, self.missed) = (tests, missed);
    }

    fn is_reached(&self, goal: GoalId) -> bool {
        !self.missed[goal.index()] || self.witnesses[goal].is_some()
    }

    fn exclude(&self, goals: &[GoalId], effort: &Effort) -> Vec<GoalId> {
        self.objective.exclude(self.model, goals, effort)
    }

    fn family(&self, goal: GoalId) -> Option<Span> {
        self.objective.family(goal)
    }

    fn query(
        &self,
        goals: &[GoalId],
        tolerance: &Number,
        budget: &Budget,
    ) -> Option<Query<GoalId>> {
        self.objective.query(self.model, goals, tolerance, budget)
    }

    fn common_query(&self, budget: &Budget) -> Option<Query<GoalId>> {
        self.objective.common_query(self.model, budget)
    }

    fn adopt(&mut self, run: &[Stimulus]) {
        let (test, before) = (self.space.follow(run), self.feasible());
        self.record(&test, &(self.missed.clone() & !before.clone()), true);
        if before != self.feasible() {
            self.space.learn(&test);
            self.first.push(test);
        }
    }

    fn witnesses(&mut self) -> Vec<Path> {
        self.at_least_one(self.first.clone())
    }

    fn candidates(&mut self, budget: &Budget) -> (Vec<Candidate<Path>>, Vec<usize>) {
        let (suites, feasible) = (self.suites(budget), self.feasible());
        let (mut positions, mut candidates, mut known) =
            (FxHashMap::<&[EdgeId], usize>::default(), Vec::new(), Vec::new());
        for (rank, suite) in suites.iter().enumerate() {
            for test in suite.iter().take_while(|_| rank == 0 || !budget.is_spent()) {
                let reached = self.reached(test, &feasible);
                let mut ends: Vec<usize> = reached.iter().map(|(_, steps)| *steps).collect();
                ends.dedup();
                let stride = ends.len().div_ceil(MOST_PREFIXES).max(1);
                for (at, steps) in ends.into_iter().rev().step_by(stride).enumerate() {
                    let position = *positions.entry(&test[..steps]).or_insert_with(|| {
                        let goals =
                            reached.iter().take_while(|it| it.1 <= steps).map(|it| it.0).collect();
                        candidates.push(Candidate { test: test[..steps].to_vec(), steps, goals });
                        candidates.len() - 1
                    });
                    known.extend((rank == 0 && at == 0).then_some(position));
                }
            }
        }
        known.sort_unstable();
        known.dedup();
        (candidates, known)
    }

    fn trim(&mut self, tests: Vec<Path>, budget: &Budget) -> Vec<Path> {
        let tests = self.shorten_all(tests, WORK, budget);
        self.at_least_one(tests)
    }

    fn replay(&mut self, test: &Path) -> Vec<GoalId> {
        let reached = self.reached(test, &(self.missed.clone() | self.feasible()));
        reached.into_iter().map(|(goal, _)| goal).chain(self.at_start.clone()).collect()
    }

    fn steps(&self, test: &Path) -> Vec<Step> {
        test.iter().map(|edge| self.space.step_of(*edge)).collect()
    }

    fn fault(&self) -> Option<Fault> {
        self.space.fault.clone()
    }
}
