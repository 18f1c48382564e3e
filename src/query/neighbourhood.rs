//! Many comparisons of a model with others that are nearly the same, which share most of the work.

use distinguo_solvers::Budget;
use distinguo_solvers::reach::{Outcome, Variants};

use super::options::Effort;
use super::runs::Query;
use crate::encode::Run;

/// What is known from comparing a model with one that conforms to it, and has the same variables.
pub(crate) struct Neighbourhood(Variants);

/// What became of the one target of a query.
pub(crate) enum Decision {
    /// A second solver has rechecked the proof.
    Unreachable,
    /// The caller must replay the run.
    Reached(Run),
    Open,
}

impl Neighbourhood {
    /// The search for the invariant that all proofs share ends with `learning`.
    pub fn of<T>(query: Query<T>, effort: &Effort, learning: &Budget) -> Option<Self> {
        Variants::new(query.encoding.system, effort.seed, learning, &effort.budget).map(Self)
    }

    /// Each round from 0 does more work.
    pub fn decide<T>(&mut self, query: &Query<T>, round: u32) -> Decision {
        match self.0.decide(&query.encoding.system, round) {
            Outcome::Unreachable(_) => Decision::Unreachable,
            Outcome::Reached(witness) => Decision::Reached(query.encoding.decode(witness.moves())),
            Outcome::Unknown => Decision::Open,
        }
    }
}
