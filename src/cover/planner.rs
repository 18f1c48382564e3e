//! From goals of any kind to tests.
//!
//! A search in the interpreter finds the goals that are easy to reach, and the proof engine decides
//! the rest. An integer program then picks the cheapest of many candidate tests.

use std::time::{Duration, Instant};

use distinguo_solvers::ilp::{Set, cheapest_cover, greedy_cover};
use distinguo_solvers::{Budget, Number};
use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::Serialize;

use super::generator::{Candidate, Generator};
use super::options::{CoverOptions, Selection};
use super::together::Together;
use crate::error::{Error, Result};
use crate::explore::GoalId;
use crate::ids::{Id, IdVec};
use crate::interpreter::Fault;
use crate::query::{Answer, Effort, Options};
use crate::step::Step;

const LONGEST_SELECTION: Duration = Duration::from_secs(5);
/// How long the tests may take to replay once the time has run out.
const LAST_REPLAY: Duration = Duration::from_millis(300);
/// The budget is looked at after this many witnesses have been tidied.
const TIDIED_TOGETHER: usize = 16;

/// What became of a goal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Fate {
    /// A test of the suite reaches it, or kills the mutant.
    Covered,
    /// It is proved that no test can. A mutant is then equivalent on all that the model specifies.
    Infeasible,
    /// It can be reached on an exact clock, but no test was found that keeps the tolerance.
    Skipped,
    /// The budget ran out before a test or a proof was found, or the model may lack a start.
    Undecided,
}

pub(super) struct Plan {
    pub tests: Vec<Vec<Step>>,
    pub fates: IdVec<GoalId, Fate>,
    /// No selection of the candidate tests costs less.
    pub bound: u64,
    /// No selection of the candidate tests costs less than these tests.
    pub optimal: bool,
    /// A fault of the model that was met on the way. The tests avoid it.
    pub fault: Option<Fault>,
}

pub(super) fn plan<G: Generator>(
    mut generator: G,
    selection: Selection,
    options: &CoverOptions,
) -> Result<Plan> {
    let (budget, tolerance) = (options.search.budget(), &options.tolerance);
    let share = |percent: u32| budget.within(budget.remaining() / 100 * percent);
    let cost = |steps: usize| steps as u64 + u64::from(options.reset_cost);
    let mut fates: IdVec<GoalId, Fate> = (0..generator.goals()).map(|_| Fate::Undecided).collect();
    generator.search(&share(50));

    // Only a proof for an exact clock makes a goal infeasible. What the search for tolerant tests
    // leaves of its time goes back to the open goals.
    let last = &G::ATTEMPTS[G::ATTEMPTS.len() - 1..];
    let turns: &[_] =
        if tolerance.is_zero() { &[(G::ATTEMPTS, 90)] } else { &[(G::ATTEMPTS, 70), (last, 75)] };
    for &(attempts, percent) in turns {
        let is_open =
            |goal: &GoalId| fates[*goal] == Fate::Undecided && !generator.is_reached(*goal);
        let open = fates.ids().filter(is_open).collect();
        let mut engine =
            Engine { generator: &mut generator, options: &options.search, whole: &budget };
        let (unreachable, lost) = engine.settle(open, &Number::ZERO, attempts, &share(percent))?;
        unreachable.into_iter().for_each(|goal| fates[goal] = Fate::Infeasible);
        if !tolerance.is_zero() {
            lost.iter().for_each(|goal| fates[*goal] = Fate::Skipped);
            engine.settle(lost, tolerance, G::TOLERANT_ATTEMPTS, &share(70))?;
        }
    }

    let mut covered: Vec<GoalId> = fates.ids().filter(|goal| generator.is_reached(*goal)).collect();
    let (mut tests, mut bound) = (None, 0);
    if selection != Selection::DepthFirst && !budget.is_spent() {
        let (candidates, known) = generator.candidates(&share(40));
        tracing::info!("choosing among {} candidate tests", candidates.len());
        let set = |it: &Candidate<_>| Set {
            elements: it.goals.iter().map(|goal| goal.index()).collect(),
            cost: cost(it.steps),
        };
        let sets: Vec<Set> = candidates.iter().map(set).collect();
        let (chosen, least) = if selection == Selection::Greedy {
            (greedy_cover(&sets), 0)
        } else {
            let cover = cheapest_cover(&sets, &known, &share(50).within(LONGEST_SELECTION));
            (cover.chosen, cover.bound)
        };
        let chosen = generator
            .trim(chosen.iter().map(|at| candidates[*at].test.clone()).collect(), &share(50));
        let reached = chosen.iter().flat_map(|test| generator.replay(test)).collect();
        // These stages may have missed goals if the budget ran out in them.
        if !budget.is_spent() {
            (tests, bound, covered) = (Some(chosen), least, reached);
        }
    }
    for goal in covered {
        if std::mem::replace(&mut fates[goal], Fate::Covered) == Fate::Infeasible {
            return Err(Error::Internal("a test reaches a goal that was proved infeasible".into()));
        }
    }
    let tests = tests.unwrap_or_else(|| generator.witnesses());
    let tests: Vec<Vec<Step>> = tests.iter().map(|test| generator.steps(test)).collect();
    let total = tests.iter().map(|test| cost(test.len())).sum();
    Ok(Plan {
        optimal: total <= bound,
        bound: bound.min(total),
        tests,
        fates,
        fault: generator.fault(),
    })
}

/// The proof engine at a generator's service.
struct Engine<'e, G> {
    generator: &'e mut G,
    options: &'e Options,
    /// The budget of all stages together.
    whole: &'e Budget,
}

impl<G: Generator> Engine<'_, G> {
    /// Asks about the goals with each number of rounds in turn, so that every query gets a short
    /// attempt before any gets a long one. Gives the goals that are unreachable, and those whose
    /// witness makes no test.
    ///
    /// One witness often serves a whole family of goals. So before the last attempt, a family waits
    /// once one of its members has failed.
    fn settle(
        &mut self,
        mut open: Vec<GoalId>,
        tolerance: &Number,
        attempts: &[u32],
        budget: &Budget,
    ) -> Result<(Vec<GoalId>, Vec<GoalId>)> {
        let Self { generator, options, whole } = self;
        let effort = |shares: usize, rounds| Effort {
            rounds,
            ..options.effort(&budget.within(budget.remaining() / shares as u32))
        };
        let mut unreachable = generator.exclude(&open, &effort(3, G::ATTEMPTS[0]));
        open.retain(|goal| unreachable.binary_search(goal).is_err());
        // The last sixth of the time is kept for the goals that need the whole engine.
        let sharing = options.effort(&budget.within(budget.remaining() / 6 * 5));
        let is_first = tolerance.is_zero() && attempts == G::ATTEMPTS && !open.is_empty();
        let mut together = is_first.then(|| Together::new(&**generator, &sharing)).flatten();
        let (mut lost, mut replay_time) = (Vec::new(), Duration::ZERO);
        for (attempt, rounds) in (1..).zip(attempts.iter().copied()) {
            unreachable
                .extend(together.iter_mut().flat_map(|it| it.advance(&mut **generator, &mut open)));
            let (asked, mut failed) = (std::mem::take(&mut open), FxHashSet::default());
            let queries = asked.chunks(G::GOALS_IN_A_QUERY);
            let families: Vec<_> = queries.clone().map(|it| generator.family(it[0])).collect();
            let mut kin = families.chunk_by(|a, b| a.is_some() && a == b).count();
            for (at, goals) in queries.enumerate() {
                let (family, mut goals) = (families[at], goals.to_vec());
                kin -= usize::from(at > 0 && (family.is_none() || family != families[at - 1]));
                goals.retain(|goal| !generator.is_reached(*goal));
                if budget.is_spent() || goals.is_empty() {
                    continue;
                }
                let effort = effort(
                    (families.len() - at).min(if rounds == u32::MAX { kin + 1 } else { 3 }),
                    rounds,
                );
                let waits =
                    family.is_some() && attempt < attempts.len() && failed.contains(&family);
                let query = (!waits).then(|| generator.query(&goals, tolerance, &effort.budget));
                let Some(mut answers) = query.flatten().map(|query| query.solve(&effort)) else {
                    failed.insert(family);
                    open.extend(goals);
                    continue;
                };
                unreachable
                    .extend(goals.iter().filter(|goal| answers.of(goal) == Answer::Unreachable));
                let undecided = open.len();
                open.extend(goals.iter().filter(|goal| answers.of(goal).is_open()));
                failed.extend((open.len() > undecided).then_some(family));
                goals.retain(|goal| answers.of(goal) == Answer::Reached);
                for some in goals.chunks(TIDIED_TOGETHER) {
                    if !effort.budget.is_spent() {
                        answers
                            .tidy(some.iter().copied().filter(|goal| !generator.is_reached(*goal)));
                    }
                    for goal in some {
                        // Each test is replayed once more before it is written.
                        if generator.is_reached(*goal)
                            || replay_time > whole.remaining().saturating_add(LAST_REPLAY)
                        {
                            continue;
                        }
                        let began = Instant::now();
                        match answers.trace(goal) {
                            Err(Error::Limit(_)) => {}
                            trace => trace?.iter().for_each(|it| generator.adopt(&it.run.stimuli)),
                        }
                        replay_time += began.elapsed();
                        lost.push(*goal);
                    }
                }
            }
        }
        tracing::info!(
            "the engine reaches {} goals and excludes {}",
            lost.len(),
            unreachable.len()
        );
        lost.retain(|goal| !generator.is_reached(*goal));
        lost.sort_unstable();
        Ok((unreachable, lost))
    }
}
