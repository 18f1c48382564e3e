//! Which suite is asked for, and within which limits.

use distinguo_solvers::Budget;

use super::{Halted, Progress};

/// A way to derive a complete suite.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Method {
    /// The smallest suites: an identifier for each state, convergence, search and pruning
    #[default]
    #[serde(alias = "default", alias = "best")]
    Convergent,
    /// Vasilevskii and Chow: one characterisation set for all states
    W,
    /// Fujiwara and others: a part of that set for the last transition
    Wp,
    /// Harmonised state identifiers
    Hsi,
    /// Dorofeeva and others: a separating sequence chosen for each pair
    H,
}

impl Method {
    pub(super) fn name(self) -> &'static str {
        ["convergent", "W", "Wp", "HSI", "H"][self as usize]
    }
}

pub(super) struct Request<'a> {
    pub method: Method,
    pub extra_states: usize,
    /// Scales the search of the default method.
    pub effort: f64,
    pub seed: u64,
    /// The largest estimate of inputs and resets that is attempted.
    pub limit: f64,
    /// The words that an identifier is expected to have at least, for an early estimate.
    pub fewest_words: usize,
    pub budget: &'a Budget,
    /// When this part of the budget is spent, the best suite so far is taken.
    pub searching: &'a Budget,
}

impl Request<'_> {
    pub(super) fn admit(&self, estimate: f64) -> Progress<()> {
        if estimate <= self.limit { Ok(()) } else { Err(Halted::TooLarge { estimate }) }
    }
}
