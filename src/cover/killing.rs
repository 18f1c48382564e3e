//! Mutants as goals. A test kills a mutant if the mutant answers one of its steps wrongly.

use std::rc::Rc;

use bitvec::slice::BitSlice;
use distinguo_solvers::Budget;
use distinguo_solvers::reach::Search;
use fastrand::Rng;
use rustc_hash::{FxHashMap, FxHashSet};

use super::decide::{Aim, Decision, Engine};
use super::herd::{Herd, Reply};
use super::pursuit::{Position, Pursuit, search_size};
use super::search::{Pair, Worth, nearest};
use super::space::{EdgeId, NodeId, Space};
use super::watch::GoalId;
use crate::encode::{Event, Question, Relation, Side};
use crate::ids::{Id, IdVec};
use crate::model::ComponentId;
use crate::mutation::{Mutant, influential};
use crate::source::Span;

/// The size of a search for a wrong output, once a mutant has strayed.
const REVEALING_NODES: usize = 150;
/// After this many such searches in vain, a mutant is left to its witness or to the engine.
const MOST_FAILURES: u8 = 2;
/// After this much work, a step that kills is taken without a look at the others.
const WORK_FOR_A_STEP: u64 = 200_000;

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
        let (mut best, moves) = (None::<(f64, EdgeId)>, space.moves(at.node));
        let enough = space.work + WORK_FOR_A_STEP;
        for edge in moves.iter().copied() {
            if best.is_some() && space.work > enough || space.budget.is_spent() {
                break;
            }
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
}

impl Pursuit for Killing<'_> {
    type Trail = Strays;
    const MEMORYLESS: bool = false;
    const GOALS_IN_A_QUESTION: usize = 1;
    const ATTEMPTS: &'static [u32] = &[7, 12, u32::MAX];

    fn goals(&self) -> usize {
        self.herd.mutants.len()
    }

    fn begin(&mut self, space: &mut Space) -> Strays {
        let stray = |&(mutant, reply): &(GoalId, Reply)| match reply {
            Reply::Right(node) => (mutant, Some(node)),
            Reply::Wrong | Reply::Unknown => (mutant, None),
        };
        self.herd.other_starts(space).iter().map(stray).collect()
    }

    fn at_start(&mut self, space: &mut Space) -> Vec<GoalId> {
        let starts = self.herd.other_starts(space).iter();
        starts.filter(|start| start.1 == Reply::Wrong).map(|start| start.0).collect()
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

    /// Mutants of variables that nothing depends on, and of transitions that never fire.
    fn exclude(&self, goals: &[GoalId], engine: &Engine, budget: &Budget) -> Vec<GoalId> {
        let (herd, machines) = (&self.herd, &self.herd.model.components);
        let open: FxHashSet<_> = goals.iter().map(|goal| herd.scope(*goal)).collect();
        let sites = || herd.model.transitions();
        let matters = |site: &_| herd.scopes([*site]).iter().any(|scope| open.contains(scope));
        let mut doubtful: Vec<_> =
            sites().filter(|site| !herd.fired.contains(site)).filter(matters).collect();
        if !doubtful.is_empty() {
            let fires = |event| match event {
                Event::Fired { component, transition, .. } => {
                    doubtful.binary_search(&(component, transition)).ok()
                }
                _ => None,
            };
            let mut search = engine.options.search(&budget.within(budget.remaining() / 3));
            search.rounds = Self::ATTEMPTS[0];
            let aim = Aim { goals: doubtful.len(), of: &fires };
            let mut decisions =
                engine.decide(&Question::about(engine.model), aim, &search).into_iter();
            doubtful.retain(|_| matches!(decisions.next(), Some(Decision::Unreachable)));
        }
        let alive = herd.scopes(sites().filter(|site| doubtful.binary_search(site).is_err()));
        let alive: FxHashSet<_> = alive.into_iter().chain(herd.scopes_at_start()).collect();
        let influential: IdVec<ComponentId, _> = machines.iter().map(influential).collect();
        let is_equivalent = |goal: &GoalId| {
            let mutant @ Mutant { component, .. } = &herd.mutants[goal.index()];
            !alive.contains(&herd.scope(*goal))
                || mutant.is_inert(&machines[*component], &influential[*component])
        };
        goals.iter().copied().filter(is_equivalent).collect()
    }

    fn family(&self, goal: GoalId) -> Option<Span> {
        Some(self.herd.mutants[goal.index()].span)
    }

    fn decide(&self, goals: &[GoalId], engine: &Engine, search: &Search) -> Vec<Decision> {
        let mutant = &self.herd.mutants[goals[0].index()];
        let line = || engine.model.components[mutant.component].source.line(mutant.span);
        tracing::debug!("deciding the mutant of line {} that {}", line(), mutant.description);
        let mutated = mutant.apply(self.herd.model);
        let question = Question::comparing(engine.model, &mutated, Relation::Conforms);
        let kills = |event| {
            matches!(event, Event::Difference | Event::Fault { side: Side::Second, .. })
                .then_some(0)
        };
        engine.decide(&question, Aim { goals: 1, of: &kills }, search)
    }
}
