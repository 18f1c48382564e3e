//! Mutants as goals. A test kills a mutant if the mutant answers one of its steps wrongly.

use std::collections::BTreeSet;
use std::rc::Rc;

use bitvec::slice::BitSlice;
use distinguo_solvers::{Budget, Number};
use fastrand::Rng;
use rustc_hash::{FxHashMap, FxHashSet};

use super::objective::{Objective, Position, among_tests, search_size};
use super::search::{Pair, Worth, nearest};
use super::space::{EdgeId, Space};
use crate::error::Result;
use crate::explore::{End, GoalId, Graph, Move, MutantRunner, NodeId, OutputsId, Variants};
use crate::ids::{Id, IdVec};
use crate::model::{ComponentId, Model, TransitionId};
use crate::mutation::{Mutant, Scope, influential};
use crate::query::{Answer, Effort, Event, Query, Question, Relation, Side};
use crate::source::Span;

/// The size of a search for a wrong output, once a mutant has strayed.
const REVEALING_NODES: usize = 150;
/// After this many such searches in vain, a mutant is left to its witness or to the engine.
const MOST_FAILURES: u8 = 2;
/// After this much work, a step that kills is taken without a look at the others.
const WORK_FOR_A_STEP: u64 = 200_000;

pub(super) struct Mutants {
    /// What they are mutants of.
    pub implemented: Model,
    pub list: Vec<Mutant>,
}

impl Variants for Mutants {
    type Id = GoalId;

    fn base(&self) -> &Model {
        &self.implemented
    }

    fn faults(&self, mutant: GoalId) -> impl Iterator<Item = &Mutant> {
        std::iter::once(&self.list[mutant.index()])
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reply {
    /// Other outputs than the model's, or a crash.
    Wrong,
    /// The model's outputs, with this configuration afterwards.
    Right(NodeId),
    /// The step is past a limit of the interpreter.
    Unknown,
}

impl Reply {
    fn to(step: Move, expected: OutputsId) -> Self {
        match step.end {
            End::At(next) if step.outputs == expected => Self::Right(next),
            End::At(_) | End::Halted => Self::Wrong,
            End::Limit(_) | End::TooClose => Self::Unknown,
        }
    }
}

pub(super) struct Killing<'m> {
    runner: MutantRunner<'m, Mutants>,
    /// The mutants of each scope, in order.
    felt: FxHashMap<(ComponentId, Scope), Vec<GoalId>>,
    /// The mutants that do not start as the model does, in order.
    other_starts: Vec<(GoalId, Reply)>,
    /// The transitions that are known to fire in a test.
    fired: FxHashSet<(ComponentId, TransitionId)>,
    failures: IdVec<GoalId, u8>,
    /// How a mutant that has strayed is revealed, if a search has tried.
    revealed: FxHashMap<(GoalId, Pair), Option<Rc<[EdgeId]>>>,
}

/// The mutants whose configuration is not the model's, in order. `None` is one that has left the
/// limits of the interpreter.
type Strays = Vec<(GoalId, Option<NodeId>)>;

impl<'m> Killing<'m> {
    pub fn new(mutants: &'m Mutants, graph: &mut Graph) -> Result<Self> {
        // The model's own steps keep the tolerance, so a mutant's need not.
        let mut runner =
            MutantRunner::new([&mutants.implemented; 2], mutants, &Number::ZERO, graph)?;
        let mut felt = FxHashMap::<_, Vec<GoalId>>::default();
        for (at, mutant) in mutants.list.iter().enumerate() {
            felt.entry(runner.scope(mutant)).or_default().push(GoalId::new(at));
        }
        let at_start = runner.start.scopes.iter().filter_map(|scope| felt.get(scope));
        let (at_start, plain) =
            (BTreeSet::from_iter(at_start.flatten().copied()), runner.start.step);
        let other = |mutant| {
            let own = Some(runner.initialise(graph, mutant)).filter(|own| *own != plain)?;
            Some((mutant, Reply::to(own, plain.outputs)))
        };
        Ok(Self {
            other_starts: at_start.into_iter().filter_map(other).collect(),
            fired: runner.start.fired.iter().copied().collect(),
            failures: mutants.list.iter().map(|_| 0).collect(),
            revealed: FxHashMap::default(),
            runner,
            felt,
        })
    }

    fn mutant(&self, goal: GoalId) -> &'m Mutant {
        &self.runner.variants.list[goal.index()]
    }

    /// What a mutant does, from its own configuration, while the model takes the edge.
    fn step(&mut self, space: &mut Space, mutant: GoalId, from: NodeId, edge: EdgeId) -> Reply {
        let edge = &space.edges[edge];
        Reply::to(self.runner.step(&mut space.graph, mutant, (from, edge.stimulus)), edge.outputs)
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
        let edge = &space.edges[edge];
        let plain = self.runner.plain(&mut space.graph, (edge.from, edge.stimulus));
        self.fired.extend(&plain.fired);
        let felt = || plain.scopes.iter().filter_map(|scope| self.felt.get(scope));
        space.graph.work += 2 + felt().map(Vec::len).sum::<usize>() as u64 / 16;
        let open = felt().flatten().copied().filter(|mutant| open[mutant.index()]);
        let mut exposed: Vec<GoalId> = open.filter(in_step).collect();
        exposed.sort_unstable();
        exposed.dedup();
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
        let enough = space.graph.work + WORK_FOR_A_STEP;
        for edge in moves.iter().copied() {
            if best.is_some() && space.graph.work > enough || space.budget.is_spent() {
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

impl Objective for Killing<'_> {
    type Trail = Strays;
    const MEMORYLESS: bool = false;
    const GOALS_IN_A_QUERY: usize = 1;
    const ATTEMPTS: &'static [u32] = &[7, 12, u32::MAX];

    fn goals(&self) -> usize {
        self.failures.len()
    }

    fn begin(&mut self, _: &mut Space) -> Strays {
        let stray = |&(mutant, reply): &(GoalId, Reply)| match reply {
            Reply::Right(node) => (mutant, Some(node)),
            Reply::Wrong | Reply::Unknown => (mutant, None),
        };
        self.other_starts.iter().map(stray).collect()
    }

    fn at_start(&mut self, _: &mut Space) -> Vec<GoalId> {
        self.other_starts
            .iter()
            .filter(|start| start.1 == Reply::Wrong)
            .map(|start| start.0)
            .collect()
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
            match self.step(space, *mutant, node, edge) {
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
                let rest = match self.step(space, mutant, from, edge) {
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
    fn exclude(&self, model: &Model, goals: &[GoalId], effort: &Effort) -> Vec<GoalId> {
        let (base, scope) =
            (self.runner.variants.base(), |goal| self.runner.scope(self.mutant(goal)));
        let open: FxHashSet<_> = goals.iter().copied().map(scope).collect();
        let matters =
            |site: &_| Scope::of_step([*site], base).iter().any(|scope| open.contains(scope));
        let mut dead: Vec<_> =
            base.transitions().filter(|site| !self.fired.contains(site)).filter(matters).collect();
        if !dead.is_empty() {
            let fires = |event| match event {
                Event::Fired { component, transition, .. } => {
                    Some((component, transition)).filter(|site| dead.binary_search(site).is_ok())
                }
                _ => None,
            };
            let query =
                among_tests(&Question::about(model), (&dead, fires), &Number::ZERO, &effort.budget);
            let answers = query.map(|query| query.solve(effort));
            dead.retain(|site| {
                answers.as_ref().is_some_and(|it| it.of(site) == Answer::Unreachable)
            });
        }
        // A mutant follows the model up to a step in its scope, so without one it is equivalent.
        let alive = Scope::of_step(
            base.transitions().filter(|site| dead.binary_search(site).is_err()),
            base,
        );
        let alive: FxHashSet<_> = alive.iter().chain(&self.runner.start.scopes).collect();
        let influential: IdVec<ComponentId, _> = base.components.iter().map(influential).collect();
        let is_equivalent = |goal: &GoalId| {
            let mutant @ Mutant { component, .. } = self.mutant(*goal);
            !alive.contains(&scope(*goal))
                || mutant.is_inert(&base.components[*component], &influential[*component])
        };
        goals.iter().copied().filter(is_equivalent).collect()
    }

    fn family(&self, goal: GoalId) -> Option<Span> {
        Some(self.mutant(goal).span)
    }

    fn query(
        &self,
        model: &Model,
        goals: &[GoalId],
        tolerance: &Number,
        budget: &Budget,
    ) -> Option<Query<GoalId>> {
        let mutant = self.mutant(goals[0]);
        let line = || model.components[mutant.component].source.line(mutant.span);
        tracing::debug!("deciding the mutant of line {} that {}", line(), mutant.description);
        let mutated = mutant.apply(self.runner.variants.base());
        kills([model, &mutated], goals[0], tolerance, budget)
    }

    fn common_query(&self, model: &Model, budget: &Budget) -> Option<Query<GoalId>> {
        kills([model, self.runner.variants.base()], GoalId::new(0), &Number::ZERO, budget)
    }
}

/// The query whose one target is a step of a test that the second model answers wrongly.
fn kills(
    [model, mutated]: [&Model; 2],
    target: GoalId,
    tolerance: &Number,
    budget: &Budget,
) -> Option<Query<GoalId>> {
    let is_wrong = |event| {
        matches!(event, Event::Difference | Event::Fault { side: Side::Second, .. })
            .then_some(target)
    };
    let question = Question::comparing(model, mutated, Relation::Conforms);
    among_tests(&question, (&[target], is_wrong), tolerance, budget)
}
