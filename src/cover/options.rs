//! What a coverage suite is for, and how it is derived.

use distinguo_solvers::Number;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::query::Options;

/// What a suite has to cover.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Criterion {
    /// Every transition fires.
    Transitions,
    /// Transitions, and both sides of each comparison, time bound and deadline.
    Boundaries,
    /// Transitions, and every two that can follow each other.
    Pairs,
    /// Every small change to the model leads to a wrong output.
    Mutants,
    /// Every leaf state is entered.
    States,
    /// Every requirement that a GraphWalker model names is visited.
    Requirements,
    /// The predefined paths of a GraphWalker model are walked, and nothing else.
    Paths,
}

/// How a coverage suite is derived. Start from [`CoverOptions::default`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CoverOptions {
    /// What a reset costs, counted in steps; 1 by default.
    pub reset_cost: u32,
    /// How far every step keeps from each time bound and timeout, in the model's unit; 0 by default.
    pub tolerance: Number,
    /// The engines, the seed, and the time after which open goals are undecided.
    pub search: Options,
}

impl Default for CoverOptions {
    fn default() -> Self {
        Self { reset_cost: 1, tolerance: Number::ZERO, search: Options::default() }
    }
}

/// How the tests of an interface suite are chosen. The last two are baselines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Selection {
    /// Chain goals into candidate tests, and choose among them by an integer program.
    #[default]
    Optimal,
    /// Of the shortest tests for single goals, take the one that adds most for its cost, and repeat.
    Greedy,
    /// Take the shortest test for each goal in depth-first order, unless it adds nothing.
    DepthFirst,
}

/// How an interface suite is derived. Start from [`InterfaceOptions::default`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct InterfaceOptions {
    /// How many abnormal inputs a test may have; 1 by default, so that faults do not mask each other.
    pub abnormal_inputs: u16,
    /// How the tests are chosen.
    pub selection: Selection,
    /// What all coverage suites have: the cost of a reset, the tolerance and the time.
    pub cover: CoverOptions,
}

impl Default for InterfaceOptions {
    fn default() -> Self {
        Self { abnormal_inputs: 1, selection: Selection::default(), cover: CoverOptions::default() }
    }
}
