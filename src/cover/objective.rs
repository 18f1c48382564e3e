//! What chaining needs to know about a kind of goal, and the kind that probes report.

use std::rc::Rc;

use bitvec::slice::BitSlice;
use distinguo_solvers::{Budget, Number};
use fastrand::Rng;

use super::search::{Worth, nearest};
use super::space::{EdgeId, Space};
use crate::explore::{GoalId, Mark, NodeId};
use crate::ids::Id;
use crate::model::Model;
use crate::query::{Effort, Event, Query, Question, Side};
use crate::source::Span;

/// Sets of goals are indexed by [`GoalId`].
pub(super) trait Objective {
    /// What the steps of a test so far mean for the goals that it has yet to reach.
    type Trail: Clone;

    /// Whether an edge reaches its goals whatever came before it.
    const MEMORYLESS: bool;
    /// As in [`Generator`](super::generator::Generator), like the last four methods.
    const GOALS_IN_A_QUERY: usize;
    const ATTEMPTS: &'static [u32];

    fn goals(&self) -> usize;

    fn begin(&mut self, space: &mut Space) -> Self::Trail;

    /// The goals that the start reaches, and so every test.
    fn at_start(&mut self, space: &mut Space) -> Vec<GoalId>;

    /// Takes a step, and gives the open goals that it reaches.
    fn take(
        &mut self,
        space: &mut Space,
        trail: &mut Self::Trail,
        edge: EdgeId,
        open: &BitSlice,
    ) -> Vec<GoalId>;

    /// A short way on that should reach an open goal.
    fn propose(
        &mut self,
        space: &mut Space,
        position: Position<Self::Trail>,
        random: &mut Rng,
    ) -> Option<Vec<EdgeId>>;

    fn exclude(&self, _model: &Model, _goals: &[GoalId], _effort: &Effort) -> Vec<GoalId> {
        Vec::new()
    }

    fn family(&self, _goal: GoalId) -> Option<Span> {
        None
    }

    fn common_query(&self, _model: &Model, _budget: &Budget) -> Option<Query<GoalId>> {
        None
    }

    fn query(
        &self,
        model: &Model,
        goals: &[GoalId],
        tolerance: &Number,
        budget: &Budget,
    ) -> Option<Query<GoalId>>;
}

/// A query in which only such runs count as a test can have: the first model specifies every step
/// and has no fault in any.
pub(super) fn among_tests<T: Copy + Eq + std::hash::Hash>(
    question: &Question,
    (targets, watch): (&[T], impl Fn(Event) -> Option<T>),
    tolerance: &Number,
    budget: &Budget,
) -> Option<Query<T>> {
    let query = Query::keeping(tolerance, question, budget, |event| match event {
        Event::Fault { side: Side::First, .. } | Event::Unspecified { side: Side::First, .. } => {
            Some(None)
        }
        _ => watch(event).map(Some),
    })?;
    Some(query.retarget(targets.iter().copied(), |step| {
        let is_fine = step.reaches(&None).not();
        let reached = step.reached().filter_map(|(target, hit)| Some((target?, hit)));
        reached.for_each(|(target, hit)| step.reach(target, hit.and(&is_fine)));
    }))
}

/// Where a test has got to.
pub(super) struct Position<'p, Trail> {
    pub node: NodeId,
    pub trail: &'p Trail,
    pub open: &'p BitSlice,
}

/// How many nodes a search may expand. It is enough for every state of a machine without data.
pub(super) fn search_size(space: &Space) -> usize {
    300 + 2 * space.interpreter.model.components.iter().map(|m| m.transitions.len()).sum::<usize>()
}

/// This many goals, which the probe statements of the model report.
pub(super) struct Marks(pub usize);

impl Objective for Marks {
    type Trail = ();
    const MEMORYLESS: bool = true;
    const GOALS_IN_A_QUERY: usize = usize::MAX;
    const ATTEMPTS: &'static [u32] = &[u32::MAX];

    fn goals(&self) -> usize {
        self.0
    }

    fn begin(&mut self, _: &mut Space) {}

    fn at_start(&mut self, space: &mut Space) -> Vec<GoalId> {
        Mark::all_in(&space.interpreter.initialise().1).filter_map(Mark::goal).collect()
    }

    fn take(
        &mut self,
        space: &mut Space,
        _: &mut (),
        edge: EdgeId,
        open: &BitSlice,
    ) -> Vec<GoalId> {
        space.edges[edge].goals.iter().copied().filter(|goal| open[goal.index()]).collect()
    }

    fn propose(
        &mut self,
        space: &mut Space,
        at: Position<()>,
        random: &mut Rng,
    ) -> Option<Vec<EdgeId>> {
        let gains = |space: &Space, edge: EdgeId, besides: &[GoalId]| {
            let new = |goal: &&GoalId| at.open[goal.index()] && !besides.contains(goal);
            space.edges[edge].goals.iter().filter(new).count()
        };
        let daring = 3.0 * random.f64().powi(2);
        nearest(space, (at.node, at.node), search_size(space), &mut |space, _, edge| {
            let (gained, to) = (gains(space, edge, &[]), space.edges[edge].to);
            if gained == 0 {
                return Worth::Onward(to);
            }
            // Work that is near should be done before a step that leaves it.
            let states = |node| space.graph.configurations[node].iter().map(|part| part.state);
            let stays = states(to).eq(states(space.edges[edge].from));
            let (onward, taken) = (space.moves(to), &space.edges[edge]);
            let goes_on = onward.iter().any(|next| gains(space, *next, &taken.goals) > 0);
            let outlook = f64::from(u8::from(stays) + u8::from(goes_on));
            Worth::Found((gained as f64).sqrt() + outlook + daring * random.f64(), Rc::default())
        })
    }

    fn query(
        &self,
        model: &Model,
        goals: &[GoalId],
        tolerance: &Number,
        budget: &Budget,
    ) -> Option<Query<GoalId>> {
        let watch = |event| match event {
            Event::Marked(number) => {
                Mark::of(number).goal().filter(|it| goals.binary_search(it).is_ok())
            }
            _ => None,
        };
        among_tests(&Question::about(model), (goals, watch), tolerance, budget)
    }
}
