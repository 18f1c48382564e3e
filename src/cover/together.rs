//! Deciding goals whose queries are nearly the same, before any gets the whole proof engine.

use distinguo_solvers::{Budget, Number};

use super::generator::Generator;
use crate::explore::GoalId;
use crate::query::{Decision, Effort, Engine, Neighbourhood};

/// The first rounds try different methods, and are always run. Later ones only do more work.
const FEWEST_ROUNDS: u32 = 2;
/// How much work a round that promises little may be, before the engine's first attempt. The unit
/// is one goal in round 0. Each round and each attempt multiplies it by [`GROWTH`].
const ALLOWANCE: usize = 200;
const GROWTH: usize = 4;
const MOST_ROUNDS: u32 = 6;
/// The search for the invariant that all proofs share gets one part in this many of the time.
const SHARE_OF_LEARNING: u32 = 3;

pub(super) struct Together {
    shared: Neighbourhood,
    round: u32,
    allowance: usize,
    budget: Budget,
}

impl Together {
    /// `None` if the goals share nothing.
    pub fn new(generator: &impl Generator, effort: &Effort) -> Option<Self> {
        let budget = effort.budget.clone();
        let learning = budget.within(budget.remaining() / SHARE_OF_LEARNING);
        let base =
            (effort.engine != Engine::Explicit).then(|| generator.common_query(&learning))??;
        Some(Self {
            shared: Neighbourhood::of(base, effort, &learning)?,
            round: 0,
            allowance: ALLOWANCE,
            budget,
        })
    }

    /// Goes on while rounds decide a third of the goals, or are cheap. Takes those that are decided
    /// out of `open`, and gives the unreachable ones. The generator adopts the runs to the others.
    pub fn advance(
        &mut self,
        generator: &mut impl Generator,
        open: &mut Vec<GoalId>,
    ) -> Vec<GoalId> {
        let (mut unreachable, mut before) = (Vec::new(), open.len());
        while !open.is_empty() && self.round < MOST_ROUNDS {
            let is_cheap = open.len() * GROWTH.pow(self.round) <= self.allowance;
            if self.round >= FEWEST_ROUNDS && !is_cheap && 3 * open.len() > 2 * before {
                break;
            }
            before = open.len();
            open.retain(|goal| {
                let is_unreachable =
                    !generator.is_reached(*goal) && self.excludes(generator, *goal);
                unreachable.extend(is_unreachable.then_some(*goal));
                !is_unreachable
            });
            // A run that makes no test, as under a tolerance, leaves its goal open.
            open.retain(|goal| !generator.is_reached(*goal));
            tracing::info!(
                "round {} for all goals together leaves {} open",
                self.round,
                open.len()
            );
            self.round += 1;
        }
        self.allowance *= GROWTH;
        unreachable
    }

    fn excludes(&mut self, generator: &mut impl Generator, goal: GoalId) -> bool {
        let query = (!self.budget.is_spent())
            .then(|| generator.query(&[goal], &Number::ZERO, &self.budget));
        let decision = query.flatten().map(|query| self.shared.decide(&query, self.round));
        if let Some(Decision::Reached(run)) = &decision {
            generator.adopt(&run.stimuli);
        }
        matches!(decision, Some(Decision::Unreachable))
    }
}
