//! From goals of any kind to tests.
//!
//! A first pass of chaining finds the goals that are easy to reach, and the proof engine decides
//! the rest. More passes then chain all feasible goals in other orders, and an integer program
//! picks the cheapest of their tests.

use std::time::{Duration, Instant};

use bitvec::vec::BitVec;
use distinguo_solvers::{Budget, Number};
use rustc_hash::FxHashSet;

use super::chain::{Chainer, Path};
use super::decide::{Decision, Engine};
use super::pursuit::{Probes, Pursuit};
use super::space::Space;
use super::watch::{GoalId, Watched};
use super::{CoverOptions, Fate, margins, postman};
use crate::error::Result;
use crate::ids::{Id, IdVec};
use crate::interpreter::{Fault, Interpreter};
use crate::step::{Step, Stimulus};

/// What further passes may take, in [`Space::work`]: a second or two. Polishing gets as much.
const WORK: u64 = 20_000_000;
const MOST_PASSES: usize = 200;
/// The best passes give the candidates.
const PASSES_KEPT: usize = 10;
const LONGEST_SELECTION: Duration = Duration::from_secs(5);
/// How long the tests may take to replay once the time has run out.
const LAST_REPLAY: Duration = Duration::from_millis(300);

pub(crate) struct Plan {
    pub tests: Vec<Vec<Stimulus>>,
    pub fates: IdVec<GoalId, Fate>,
    /// No selection of the candidate tests costs less.
    pub bound: u64,
    /// No selection of the candidate tests costs less than these tests.
    pub optimal: bool,
    /// A fault of the model that was met on the way. The tests avoid it.
    pub fault: Option<Box<Fault>>,
}

/// Tests for the goals that a model's probes report.
pub(crate) fn plan(watched: &Watched, options: &CoverOptions) -> Result<Plan> {
    pursue(watched, Probes(watched.goals), options)
}

pub(super) fn pursue<P: Pursuit>(
    watched: &Watched,
    pursuit: P,
    options: &CoverOptions,
) -> Result<Plan> {
    let (budget, tolerance) = (options.search.budget(), &options.tolerance);
    let share = |percent: u32| budget.within(budget.remaining() / 100 * percent);
    let cautious = (!tolerance.is_zero()).then(|| margins::avoiding_bounds(watched, tolerance));
    let model = &cautious.as_ref().unwrap_or(watched).model;
    let mut all = BitVec::repeat(true, pursuit.goals());
    let mut chainer = Chainer {
        space: Space::new(model, tolerance)?,
        witnesses: all.iter().map(|_| None).collect(),
        pursuit,
        reset_cost: options.reset_cost.into(),
        random: fastrand::Rng::with_seed(options.search.seed),
        budget: budget.clone(),
    };
    let mut fates: IdVec<GoalId, Fate> = all.iter().map(|_| Fate::Undecided).collect();
    let at_start = chainer.pursuit.at_start(&mut chainer.space);
    for goal in &at_start {
        fates[*goal] = Fate::Covered;
        all.set(goal.index(), false);
    }
    let (mut first, open) = chainer.pass(all.clone(), false, &share(50));
    first.iter().for_each(|test| chainer.record(test, &all, false));
    tracing::info!("chaining reaches {} of {} goals", open.count_zeros(), open.len());

    let chained = all.clone() & !open.clone();
    let engine = |model, tolerance| Engine { model, tolerance, options: &options.search };
    let exact = Number::ZERO;
    // What the search for cautious tests leaves of its time goes back to the open goals.
    let last = &P::ATTEMPTS[P::ATTEMPTS.len() - 1..];
    let turns: &[_] =
        if cautious.is_some() { &[(P::ATTEMPTS, 70), (last, 75)] } else { &[(P::ATTEMPTS, 90)] };
    for &(attempts, percent) in turns {
        let is_open =
            |goal: &GoalId| fates[*goal] == Fate::Undecided && chainer.witnesses[*goal].is_none();
        let open = open.iter_ones().map(GoalId::new).filter(is_open).collect();
        let (unreachable, lost) = chainer.settle(
            open,
            &engine(&watched.model, &exact),
            attempts,
            &mut first,
            &share(percent),
        );
        unreachable.into_iter().for_each(|goal| fates[goal] = Fate::Infeasible);
        if cautious.is_some() {
            lost.iter().for_each(|goal| fates[*goal] = Fate::Skipped);
            chainer.settle(
                lost,
                &engine(model, tolerance),
                &P::ATTEMPTS[..1],
                &mut first,
                &share(70),
            );
        }
    }

    let mut covered = chained | chainer.feasible();
    let (mut tests, mut bound) = (first, 0);
    if !budget.is_spent() {
        let suites = chainer.suites(tests.clone(), &share(40));
        let (chosen, least) = chainer.select(&suites, &share(50).within(LONGEST_SELECTION));
        let chosen = chainer.polish(chosen, WORK, &share(50));
        let mut reached = BitVec::repeat(false, all.len());
        for (goal, _) in chosen.iter().flat_map(|test| chainer.reached(test, &all)) {
            reached.set(goal.index(), true);
        }
        // These stages may have missed goals if the budget ran out in them.
        if !budget.is_spent() {
            (tests, bound, covered) = (chosen, least, reached);
        }
    }
    covered.iter_ones().for_each(|goal| fates[GoalId::new(goal)] = Fate::Covered);
    if tests.is_empty() && !at_start.is_empty() {
        tests.push(Path::new());
    }
    Ok(Plan {
        optimal: chainer.cost(&tests) <= bound,
        bound: bound.min(chainer.cost(&tests)),
        tests: tests.iter().map(|test| chainer.space.stimuli(test)).collect(),
        fates,
        fault: chainer.space.fault,
    })
}

impl<P: Pursuit> Chainer<'_, P> {
    /// Asks the engine about the goals, with each number of rounds in turn, so that every question
    /// gets a short attempt before any gets a long one. Its witnesses are added to the tests. Gives
    /// the goals that are unreachable, and those whose witness cannot be followed.
    ///
    /// One witness often serves a whole family of goals. So before the last attempt, a family waits
    /// once one of its members has failed.
    fn settle(
        &mut self,
        mut open: Vec<GoalId>,
        engine: &Engine,
        attempts: &[u32],
        tests: &mut Vec<Path>,
        budget: &Budget,
    ) -> (Vec<GoalId>, Vec<GoalId>) {
        let (mut unreachable, mut lost) = (self.pursuit.exclude(&open, engine, budget), Vec::new());
        open.retain(|goal| unreachable.binary_search(goal).is_err());
        let mut replay_time = Duration::ZERO;
        for (attempt, rounds) in (1..).zip(attempts.iter().copied()) {
            let (asked, mut failed) = (std::mem::take(&mut open), FxHashSet::default());
            let questions = asked.chunks(P::GOALS_IN_A_QUESTION);
            let families: Vec<_> = questions.clone().map(|it| self.pursuit.family(it[0])).collect();
            let mut kin = families.chunk_by(|a, b| a.is_some() && a == b).count();
            for (at, goals) in questions.enumerate() {
                let family = families[at];
                kin -= usize::from(at > 0 && (family.is_none() || family != families[at - 1]));
                if budget.is_spent() || goals.iter().all(|goal| self.witnesses[*goal].is_some()) {
                    continue;
                }
                if family.is_some() && attempt < attempts.len() && failed.contains(&family) {
                    open.extend(goals);
                    continue;
                }
                let shares =
                    (families.len() - at).min(if rounds == u32::MAX { kin + 1 } else { 3 }) as u32;
                let mut search = engine.options.search(&budget.within(budget.remaining() / shares));
                search.rounds = rounds;
                for (goal, decision) in
                    goals.iter().zip(self.pursuit.decide(goals, engine, &search))
                {
                    match decision {
                        // Each test is replayed once more before it is written.
                        Decision::Reached(_)
                            if replay_time
                                > self.budget.remaining().saturating_add(LAST_REPLAY) => {}
                        Decision::Reached(stimuli) => {
                            let began = Instant::now();
                            tests.extend(self.adopt(&stimuli));
                            replay_time += began.elapsed();
                            lost.push(*goal);
                        }
                        Decision::Unreachable => unreachable.push(*goal),
                        Decision::Unknown => {
                            failed.insert(family);
                            open.push(*goal);
                        }
                    }
                }
            }
        }
        tracing::info!(
            "the engine reaches {} goals and excludes {}",
            lost.len(),
            unreachable.len()
        );
        lost.retain(|goal| self.witnesses[*goal].is_none());
        (unreachable, lost)
    }

    /// A witness as a test, if it reaches a goal that no test has reached.
    fn adopt(&mut self, stimuli: &[Stimulus]) -> Option<Path> {
        let (test, open) = (self.space.follow(stimuli), !self.feasible());
        self.record(&test, &open, true);
        (open != !self.feasible()).then(|| {
            self.space.learn(&test);
            test
        })
    }

    /// The cheapest of many suites that each reach all feasible goals, and then the first one.
    fn suites(&mut self, first: Vec<Path>, budget: &Budget) -> Vec<Vec<Path>> {
        let (feasible, until) = (self.feasible(), self.space.work + WORK);
        let (mut suites, mut latest) = (Vec::new(), first.clone());
        for pass in 0..MOST_PASSES {
            if P::MEMORYLESS && !budget.is_spent() {
                let work = WORK / if pass == 0 { 1 } else { 20 };
                suites.extend(postman::tour(&mut self.space, &latest, self.reset_cost, work));
            }
            suites.push(latest);
            suites.sort_by_cached_key(|suite| self.cost(suite));
            suites.dedup();
            suites.truncate(PASSES_KEPT);
            if pass > 1 && self.space.work > until {
                break;
            }
            let (tests, open) = self.pass(feasible.clone(), pass % 2 == 0, budget);
            if open.any() {
                break;
            }
            latest = tests;
        }
        tracing::info!(
            "chained suites cost {:?}",
            suites.iter().map(|s| self.cost(s)).collect::<Vec<_>>()
        );
        suites.push(first);
        suites
    }
}

/// The steps of a test, with the model's outputs. It ends with the first unspecified step.
pub(super) fn answered(interpreter: &Interpreter, stimuli: Vec<Stimulus>) -> Result<Vec<Step>> {
    let (mut now, mut steps) = (interpreter.start()?, Vec::new());
    for stimulus in stimuli {
        let reaction = interpreter.step(&mut now, &stimulus);
        let outputs = interpreter.outputs(&reaction);
        if let Some(halt) = reaction.halt.as_ref().filter(|_| outputs.is_some()) {
            return Err(interpreter.error(halt));
        }
        steps.push(Step::new(stimulus, outputs));
        if reaction.halt.is_some() {
            break;
        }
    }
    Ok(steps)
}
