//! Mutants as goals. A test kills a mutant if the mutant answers one of its steps wrongly.

use std::rc::Rc;
use std::time::Duration;

use bitvec::slice::BitSlice;
use distinguo_solvers::Budget;
use fastrand::Rng;
use rustc_hash::FxHashMap;

use super::decide::{Aim, Decision, Engine};
use super::herd::{Herd, Reply};
use super::pursuit::{Position, Pursuit, search_size};
use super::search::{Pair, Worth, nearest};
use super::space::{EdgeId, NodeId, Space};
use super::watch::GoalId;
use crate::encode::{Event, Question, Relation, Side};
use crate::ids::{Id, IdVec};
use crate::mutation::Mutant;

/// The size of a search for a wrong output, once a mutant has strayed.
const REVEALING_NODES: usize = 150;
/// After this many such searches in vain, a mutant is left to its witness or to the engine.
const MOST_FAILURES: u8 = 2;
/// The rounds of the engine's search and its time for each mutant, in the first attempts.
const ATTEMPTS: [(u32, Duration); 2] = [(8, Duration::from_secs(1)), (12, Duration::from_secs(5))];

pub(super) struct Killing<'m> {
    herd: Herd<'m>,
    failures: IdVec<GoalId, u8>,
    /// How a mutant that has strayed is revealed, if a search has tried.
    revealed: FxHashMap<(GoalId, Pair), Option<Rc<[EdgeId]>>>,
}

/// The mutants whose configuration is not the model's, in order. `None` is one that has left the
/// limits of the interpreter.
type Strays = Vec<(GoalId, Option<NodeId>)>;

impl<'m> Killing<'m> {
    pub fn new(herd: Herd<'m>) -> Self {
        let failures = herd.mutants.iter().map(|_| 0).collect();
        Self { herd, failures, revealed: FxHashMap::default() }
    }

    /// The open mutants that have not strayed, and may depart from the model in this step.
    fn exposed(
        &mut self,
        space: &mut Space,
        strays: &Strays,
        edge: EdgeId,
        open: &BitSlice,
    ) -> Vec<GoalId> {
        let in_step =
            |mutant: &GoalId| strays.binary_search_by_key(mutant, |stray| stray.0).is_err();
        let mut exposed = self.herd.exposed(space, edge, open);
        exposed.retain(in_step);
        exposed
    }

    fn reveal(&mut self, space: &mut Space, mutant: GoalId, pair: Pair) -> Option<Rc<[EdgeId]>> {
        if let Some(known) = self.revealed.get(&(mutant, pair)) {
            return known.clone();
        }
        if self.failures[mutant] >= MOST_FAILURES {
            return None;
        }
        let way = nearest(space, pair, REVEALING_NODES, &mut |space, at, edge| match self
            .herd
            .step(space, mutant, at, edge)
        {
            Reply::Wrong => Worth::Found(0.0, Rc::default()),
            Reply::Right(next) if next != space.edges[edge].to => Worth::Onward(next),
            _ => Worth::Nothing,
        });
        self.failures[mutant] = if way.is_some() { 0 } else { self.failures[mutant] + 1 };
        self.revealed.entry((mutant, pair)).or_insert(way.map(Rc::from)).clone()
    }

    /// The single step that kills most. Strays count double, since they may fall back into step.
    fn best_step(
        &mut self,
        space: &mut Space,
        at: &Position<Strays>,
        random: &mut Rng,
    ) -> Option<EdgeId> {
        let mut best = None::<(f64, EdgeId)>;
        for edge in space.moves(at.node).iter().copied() {
            let mut strays = at.trail.clone();
            let killed = self.take(space, &mut strays, edge, at.open);
            let had_strayed =
                |mutant: &&GoalId| at.trail.binary_search_by_key(*mutant, |s| s.0).is_ok();
            let caught = killed.iter().filter(had_strayed).count();
            let score = (killed.len() + caught + strays.len()) as f64 * (1.0 + random.f64() / 4.0);
            if !killed.is_empty() && best.is_none_or(|best| score > best.0) {
                best = Some((score, edge));
            }
        }
        best.map(|(_, edge)| edge)
    }

    fn decide_one(
        &self,
        mutant: GoalId,
        engine: &Engine,
        rounds: u32,
        budget: &Budget,
    ) -> Decision {
        let mutated = self.herd.mutants[mutant.index()].apply(self.herd.model);
        let question = Question::comparing(engine.model, &mutated, Relation::Conforms);
        let kills = |event| {
            matches!(event, Event::Difference | Event::Fault { side: Side::Second, .. })
                .then_some(0)
        };
        let mut search = engine.options.search(budget);
        search.rounds = rounds;
        let began = std::time::Instant::now();
        let decision = engine.decide(&question, Aim { goals: 1, of: &kills }, &search).remove(0);
        let Mutant { span, description, .. } = &self.herd.mutants[mutant.index()];
        let word = match decision {
            Decision::Reached(_) => "killed",
            Decision::Unreachable => "equivalent",
            Decision::Unknown => "open",
        };
        let line = || engine.model.first().source.line(*span);
        tracing::debug!("line {}, {description}: {word} after {:.0?}", line(), began.elapsed());
        decision
    }
}

impl Pursuit for Killing<'_> {
    type Trail = Strays;
    const MEMORYLESS: bool = false;

    fn goals(&self) -> usize {
        self.herd.mutants.len()
    }

    fn begin(&mut self, space: &mut Space) -> Strays {
        self.herd.other_starts(space)
    }

    fn take(
        &mut self,
        space: &mut Space,
        strays: &mut Strays,
        edge: EdgeId,
        open: &BitSlice,
    ) -> Vec<GoalId> {
        let (from, to, mut killed) = (space.edges[edge].from, space.edges[edge].to, Vec::new());
        let exposed = self.exposed(space, strays, edge, open);
        strays.extend(exposed.into_iter().map(|mutant| (mutant, Some(from))));
        strays.retain_mut(|(mutant, at)| {
            let Some(node) = at.filter(|_| open[mutant.index()]) else {
                return open[mutant.index()];
            };
            match self.herd.step(space, *mutant, node, edge) {
                Reply::Wrong => {
                    killed.push(*mutant);
                    return false;
                }
                Reply::Right(next) => *at = Some(next),
                Reply::Unknown => *at = None,
            }
            *at != Some(to)
        });
        strays.sort_unstable();
        killed
    }

    fn propose(
        &mut self,
        space: &mut Space,
        at: Position<Strays>,
        random: &mut Rng,
    ) -> Option<Vec<EdgeId>> {
        if let Some(edge) = self.best_step(space, &at, random) {
            return Some(vec![edge]);
        }
        for (mutant, node) in at.trail.iter().filter(|stray| at.open[stray.0.index()]) {
            if let Some(way) = node.and_then(|node| self.reveal(space, *mutant, (at.node, node))) {
                return Some(way.to_vec());
            }
        }
        nearest(space, (at.node, at.node), search_size(space), &mut |space, _, edge| {
            let (from, to) = (space.edges[edge].from, space.edges[edge].to);
            let exposed = self.exposed(space, at.trail, edge, at.open);
            for mutant in exposed.iter().copied() {
                let rest = match self.herd.step(space, mutant, from, edge) {
                    Reply::Wrong => Some(Rc::default()),
                    Reply::Right(next) if next != to => self.reveal(space, mutant, (to, next)),
                    _ => None,
                };
                if let Some(rest) = rest {
                    return Worth::Found(2.0 * random.f64() - rest.len() as f64, rest);
                }
            }
            Worth::Onward(to)
        })
    }

    /// Every mutant gets a short attempt before any gets a long one.
    fn decide(&self, goals: &[GoalId], engine: &Engine, budget: &Budget) -> Vec<Decision> {
        let mut decisions = vec![Decision::Unknown; goals.len()];
        for attempt in ATTEMPTS.map(Some).into_iter().chain([None]) {
            let open: Vec<usize> =
                (0..goals.len()).filter(|at| matches!(decisions[*at], Decision::Unknown)).collect();
            for (done, at) in open.iter().enumerate().take_while(|_| !budget.is_spent()) {
                let (rounds, time) =
                    attempt.unwrap_or((u32::MAX, budget.remaining() / (open.len() - done) as u32));
                decisions[*at] = self.decide_one(goals[*at], engine, rounds, &budget.within(time));
            }
        }
        decisions
    }
}
