//! What the planner needs to know about a kind of goal.

use distinguo_solvers::{Budget, Number};

use crate::explore::GoalId;
use crate::interpreter::Fault;
use crate::query::{Effort, Query};
use crate::source::Span;
use crate::step::{Step, Stimulus};

/// Knows one kind of goal, and makes tests for it. A test has only steps that the model specifies,
/// in which it has no fault, and which keep the tolerance.
pub(super) trait Generator {
    type Test: Clone;

    /// How many goals one query can take.
    const GOALS_IN_A_QUERY: usize;
    /// The rounds of the engine's search in each attempt at a query.
    const ATTEMPTS: &'static [u32];
    /// The same, for a goal that is known to be reachable on an exact clock.
    const TOLERANT_ATTEMPTS: &'static [u32];

    fn goals(&self) -> usize;

    /// Looks for tests without the engine.
    fn search(&mut self, budget: &Budget);

    /// Whether one of the [`Generator::witnesses`] reaches the goal.
    fn is_reached(&self, goal: GoalId) -> bool;

    /// Those of the goals, in order, that are unreachable for a reason that many may share.
    fn exclude(&self, _goals: &[GoalId], _effort: &Effort) -> Vec<GoalId> {
        Vec::new()
    }

    /// The place that the goal shares with others that tend to be as hard to reach.
    fn family(&self, _goal: GoalId) -> Option<Span> {
        None
    }

    /// Every test under this tolerance that reaches one of the goals, which are in order, must be
    /// a run to that target. Then a proof that there is no such run makes the goal infeasible.
    fn query(&self, goals: &[GoalId], tolerance: &Number, budget: &Budget)
    -> Option<Query<GoalId>>;

    /// A query that reaches no target, and from which that of each goal differs only a little.
    fn common_query(&self, _budget: &Budget) -> Option<Query<GoalId>> {
        None
    }

    /// Makes a test of a run that the engine has found, if it can.
    fn adopt(&mut self, run: &[Stimulus]);

    /// Tests for every goal that is reached. This is quick.
    fn witnesses(&mut self) -> Vec<Self::Test>;

    /// Tests that together reach as much, and the positions of some that do.
    fn candidates(&mut self, budget: &Budget) -> (Vec<Candidate<Self::Test>>, Vec<usize>);

    /// Takes out steps that no goal needs.
    fn trim(&mut self, tests: Vec<Self::Test>, _budget: &Budget) -> Vec<Self::Test> {
        tests
    }

    /// The goals that the interpreter finds a test to reach; perhaps not all once the time is up.
    fn replay(&mut self, test: &Self::Test) -> Vec<GoalId>;

    /// A test's steps, with the model's outputs.
    fn steps(&self, test: &Self::Test) -> Vec<Step>;

    /// The first fault of the model that a step ran into.
    fn fault(&self) -> Option<Fault>;
}

pub(super) struct Candidate<Test> {
    pub test: Test,
    pub steps: usize,
    pub goals: Vec<GoalId>,
}
