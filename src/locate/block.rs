//! Sets of hypotheses that have answered alike so far.
//!
//! The union of the hypotheses is a mutation machine that is partial and not observable. A block is
//! the set of its states after one trace.

use std::collections::BTreeSet;

use super::hypotheses::HypothesisId;
use super::unfolding::{NodeId, Prediction, ResponseId, StimulusId, Unfolding};
use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Member {
    pub hypothesis: HypothesisId,
    /// `None` once the hypothesis has halted.
    pub at: Option<NodeId>,
}

/// In the order of the hypotheses, so the specification comes first if it is there.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Block(pub Vec<Member>);

/// What each member of a block answers to a letter.
pub(super) struct Forecast(pub Vec<(HypothesisId, Prediction)>);

impl Block {
    /// The hypotheses in their initial states.
    pub fn new(
        hypotheses: impl IntoIterator<Item = HypothesisId>,
        unfolding: &mut Unfolding,
    ) -> Result<Self> {
        let member = |hypothesis| Ok(Member { hypothesis, at: unfolding.initialise(hypothesis).0 });
        hypotheses.into_iter().map(member).collect::<Result<_>>().map(Self)
    }

    pub fn hypotheses(&self) -> impl ExactSizeIterator<Item = HypothesisId> + Clone {
        self.0.iter().map(|member| member.hypothesis)
    }

    /// Whether no failure has been seen.
    pub fn has_specification(&self) -> bool {
        self.hypotheses().next() == Some(HypothesisId::SPECIFICATION)
    }

    /// At most `most` members, evenly spread, and the first among them.
    pub fn sample(&self, most: usize) -> Self {
        Self(self.0.iter().step_by(self.0.len().div_ceil(most).max(1)).copied().collect())
    }

    pub fn forecast(&self, letter: StimulusId, unfolding: &mut Unfolding) -> Result<Forecast> {
        let predict = |&Member { hypothesis, at }: &Member| {
            let prediction = at.map(|at| unfolding.step(hypothesis, at, letter)).transpose()?;
            Ok((hypothesis, prediction.flatten()))
        };
        self.0.iter().map(predict).collect::<Result<_>>().map(Forecast)
    }

    /// The alphabet, and the wait until the block's next timeout.
    pub fn letters(&self, alphabet: &[StimulusId], unfolding: &mut Unfolding) -> Vec<StimulusId> {
        let wait = unfolding.until_timeout(self.0.iter().filter_map(|member| member.at));
        alphabet.iter().copied().chain(wait.filter(|wait| !alphabet.contains(wait))).collect()
    }
}

impl Forecast {
    /// A letter is not sent where the specification may be true and does not cover it, nor where
    /// no member does.
    pub fn is_allowed(&self) -> bool {
        self.0.first() != Some(&(HypothesisId::SPECIFICATION, None))
            && self.0.iter().any(|member| member.1.is_some())
    }

    pub fn responses(&self) -> BTreeSet<ResponseId> {
        self.0.iter().filter_map(|member| Some(member.1?.0)).collect()
    }

    /// The response of the specification, if it is a member.
    pub fn specified(&self) -> Option<ResponseId> {
        let first = self.0.first().filter(|first| first.0 == HypothesisId::SPECIFICATION);
        Some(first?.1?.0)
    }

    /// The members that allow the response. `None` stands for any that no member predicts.
    pub fn after(&self, response: Option<ResponseId>) -> Block {
        let member = |&(hypothesis, prediction): &(HypothesisId, Prediction)| match prediction {
            Some((own, _)) if Some(own) != response => None,
            _ => Some(Member { hypothesis, at: prediction.and_then(|next| next.1) }),
        };
        Block(self.0.iter().filter_map(member).collect())
    }

    /// The blocks after each predicted response.
    pub fn blocks(&self) -> impl Iterator<Item = Block> {
        self.responses().into_iter().map(|response| self.after(Some(response)))
    }
}
