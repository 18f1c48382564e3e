//! What chaining needs to know about a kind of goal, and the kind that probes report.

use std::rc::Rc;

use bitvec::slice::BitSlice;
use distinguo_solvers::Budget;
use distinguo_solvers::reach::Search;
use fastrand::Rng;

use super::decide::{Aim, Decision, Engine};
use super::search::{Worth, nearest};
use super::space::{EdgeId, NodeId, Space};
use super::watch::{GoalId, Mark};
use crate::encode::{Event, Question};
use crate::ids::Id;
use crate::source::Span;

/// Sets of goals are indexed by [`GoalId`].
pub(super) trait Pursuit {
    /// What the steps of a test so far mean for the goals that it has yet to reach.
    type Trail: Clone;

    /// Whether an edge reaches its goals whatever came before it.
    const MEMORYLESS: bool;
    /// How many goals one call of [`Pursuit::decide`] can take.
    const GOALS_IN_A_QUESTION: usize;
    /// The rounds of the engine's search in each attempt at a question.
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

    /// Those of the goals, in order, that are unreachable for a reason that many may share.
    fn exclude(&self, _goals: &[GoalId], _engine: &Engine, _budget: &Budget) -> Vec<GoalId> {
        Vec::new()
    }

    /// The place that the goal shares with others that tend to be as hard to reach.
    fn family(&self, _goal: GoalId) -> Option<Span> {
        None
    }

    /// Asks the proof engine about each of the goals, which are in order.
    fn decide(&self, goals: &[GoalId], engine: &Engine, search: &Search) -> Vec<Decision>;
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
pub(super) struct Probes(pub usize);

impl Pursuit for Probes {
    type Trail = ();
    const MEMORYLESS: bool = true;
    const GOALS_IN_A_QUESTION: usize = usize::MAX;
    const ATTEMPTS: &'static [u32] = &[u32::MAX];

    fn goals(&self) -> usize {
        self.0
    }

    fn begin(&mut self, _: &mut Space) {}

    fn at_start(&mut self, space: &mut Space) -> Vec<GoalId> {
        let marks = space.interpreter.initialise().1.probed.into_iter().map(Mark::of);
        marks
            .filter_map(|mark| if let Mark::Goal(goal) = mark { Some(goal) } else { None })
            .collect()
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
            // Work that is near should be done before a step that leaves it, or ends the test.
            let states = |node| space.configuration(node).iter().map(|part| part.state);
            let stays = states(to).eq(states(space.edges[edge].from));
            let (onward, taken) = (space.moves(to), &space.edges[edge]);
            let goes_on = onward.iter().any(|next| gains(space, *next, &taken.goals) > 0);
            let outlook =
                if taken.last { -4.0 } else { f64::from(u8::from(stays) + u8::from(goes_on)) };
            Worth::Found((gained as f64).sqrt() + outlook + daring * random.f64(), Rc::default())
        })
    }

    fn decide(&self, goals: &[GoalId], engine: &Engine, search: &Search) -> Vec<Decision> {
        let aim = |event| match event {
            Event::Probe(number) if let Mark::Goal(goal) = Mark::of(number) => {
                goals.binary_search(&goal).ok()
            }
            _ => None,
        };
        engine.decide(&Question::about(engine.model), Aim { goals: goals.len(), of: &aim }, search)
    }
}
