//! What is known about pairs of hypotheses.

use rustc_hash::FxHashMap;

use super::hypotheses::HypothesisId;
use super::unfolding::StimulusId;
use crate::ids::{IdVec, ids};

ids! { TestId }

/// How two hypotheses compare, from their initial states. To *halt* is to meet an unspecified step
/// or a fault of the model. Beside the specification, only sequences that it covers count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Relation {
    /// They give the same outputs, and halt together.
    Same,
    /// Both predict the outputs of the test's last step, and differ.
    Apart(TestId),
    /// No test sets them apart for certain. In this probe's last step one of them halts, and an
    /// implementation may or may not give itself away there.
    Compatible(TestId),
    /// The search at this level of effort ended first, or the bound on the length ended it.
    Open { level: u32, probe: Option<TestId>, bounded: bool },
}

pub(super) struct Relations {
    /// Each hypothesis points towards the first one that is the same.
    parents: IdVec<HypothesisId, HypothesisId>,
    /// By the pair of classes, in ascending order.
    known: FxHashMap<[HypothesisId; 2], Relation>,
    /// Each starts from a reset.
    pub tests: IdVec<TestId, Vec<StimulusId>>,
}

impl Relations {
    pub fn new(hypotheses: impl Iterator<Item = HypothesisId>) -> Self {
        Self { parents: hypotheses.collect(), known: FxHashMap::default(), tests: IdVec::default() }
    }

    pub fn class(&self, mut hypothesis: HypothesisId) -> HypothesisId {
        while self.parents[hypothesis] != hypothesis {
            hypothesis = self.parents[hypothesis];
        }
        hypothesis
    }

    pub fn get(&self, first: HypothesisId, second: HypothesisId) -> Option<Relation> {
        match self.pair(first, second) {
            [low, high] if low == high => Some(Relation::Same),
            pair => self.known.get(&pair).copied(),
        }
    }

    pub fn set(&mut self, first: HypothesisId, second: HypothesisId, relation: Relation) {
        match (self.pair(first, second), relation) {
            ([low, high], Relation::Same) => self.parents[high] = low,
            (pair, _) => _ = self.known.insert(pair, relation),
        }
    }

    pub fn test(&mut self, letters: Vec<StimulusId>) -> TestId {
        self.tests.find(|known| *known == letters).unwrap_or_else(|| self.tests.push(letters))
    }

    fn pair(&self, first: HypothesisId, second: HypothesisId) -> [HypothesisId; 2] {
        let (first, second) = (self.class(first), self.class(second));
        [first.min(second), first.max(second)]
    }
}
