//! What to send next, given all that was seen. Live sessions and plans both follow it.

use distinguo_solvers::Budget;
use rustc_hash::FxHashSet;

use super::alphabet::Alphabet;
use super::block::{Block, Forecast};
use super::explicit::{Explicit, Opening};
use super::hypotheses::{Hypotheses, HypothesisId};
use super::lookahead::{first_split, nearest_split};
use super::relations::{Relation, Relations, TestId};
use super::symbolic::{LAST_LEVEL, Symbolic};
use super::unfolding::{ResponseId, StimulusId, Unfolding};
use super::{Ambiguity, LocateOptions, Precision};
use crate::error::{Error, Result};
use crate::query::Engine;

/// The combinations of arguments that each input starts with, by method.
const EXPLICIT_LETTERS: usize = 4096;
const SYMBOLIC_LETTERS: usize = 9;
/// How many letters of the solver's witnesses join the alphabet.
const MOST_LEARNT: usize = 24;
/// Cheap experiments are chosen for a sample of this many hypotheses.
const SAMPLE: usize = 256;
/// The level of effort at which faults of one component are left undecided.
const LAST_LEVEL_FOR_FAULTS: u32 = 2;

/// How far to go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Aim {
    /// A quick look for any failure.
    Failure,
    Component,
    Fault,
}

impl From<Precision> for Aim {
    fn from(precision: Precision) -> Self {
        match precision {
            Precision::Component => Self::Component,
            Precision::Fault => Self::Fault,
        }
    }
}

/// All that was seen, as far as it matters.
#[derive(Clone, Debug)]
pub(super) struct Position {
    /// The hypotheses that explain it.
    pub block: Block,
    /// The letters since the last reset.
    pub trail: Vec<StimulusId>,
    pub resets: usize,
    /// The effort that the next search gets.
    pub level: u32,
    /// The test under way, of which the trail is a prefix.
    test: Vec<StimulusId>,
    /// The probe that this test is, and those that were run to their end.
    probe: Option<TestId>,
    probed: Vec<TestId>,
}

impl Position {
    pub fn reset(&mut self, unfolding: &mut Unfolding) -> Result<()> {
        self.block = Block::new(self.block.hypotheses(), unfolding)?;
        self.trail.clear();
        self.resets += 1;
        Ok(())
    }

    pub fn observe(
        &mut self,
        letter: StimulusId,
        forecast: &Forecast,
        response: Option<ResponseId>,
    ) {
        let before = std::mem::replace(&mut self.block, forecast.after(response));
        self.trail.push(letter);
        if self.trail == self.test {
            self.probed.extend(self.probe.take());
        }
        if self.block.0.len() < before.0.len() {
            (self.test, self.probe, self.level) = (Vec::new(), None, 0);
        }
    }
}

pub(super) enum Move {
    Reset,
    Send(StimulusId),
    /// Nothing was found at the position's level, which is now one higher.
    Retry,
    Stop(Ambiguity),
}

/// What the known relations say about a block.
enum Survey {
    Test(TestId),
    Probe(TestId),
    Compare(HypothesisId, Vec<HypothesisId>),
    Done(Ambiguity),
}

pub(super) struct Strategy<'h> {
    pub unfolding: Unfolding<'h>,
    /// `None` for the explicit method.
    symbolic: Option<Symbolic>,
    relations: Relations,
    alphabet: Vec<StimulusId>,
    longest_alphabet: usize,
    is_exact: bool,
    depth: usize,
    opening: Option<Opening>,
}

impl<'h> Strategy<'h> {
    pub fn new(hypotheses: &'h Hypotheses, options: &LocateOptions) -> Result<Self> {
        let explicit = options.search.engine == Engine::Explicit;
        if options.depth.is_some() && !explicit {
            return Err(Error::Usage("--depth needs --engine explicit".into()));
        }
        let mut unfolding = Unfolding::new(hypotheses)?;
        let most = if explicit { EXPLICIT_LETTERS } else { SYMBOLIC_LETTERS };
        let Alphabet { stimuli, is_exact } = Alphabet::of(&hypotheses.system, most);
        Ok(Self {
            longest_alphabet: stimuli.len() + MOST_LEARNT,
            alphabet: stimuli.into_iter().map(|stimulus| unfolding.letter(stimulus)).collect(),
            unfolding,
            symbolic: (!explicit).then(|| Symbolic::new(&options.search)),
            relations: Relations::new(hypotheses.ids()),
            is_exact,
            depth: options.depth.unwrap_or(usize::MAX),
            opening: None,
        })
    }

    /// The position after the first reset.
    pub fn start(&mut self) -> Result<Position> {
        let block = Block::new(self.unfolding.hypotheses.ids(), &mut self.unfolding)?;
        let (trail, test, probed) = Default::default();
        Ok(Position { block, trail, resets: 1, level: 0, test, probe: None, probed })
    }

    /// The obligations of all symbolic proofs so far, if there are any and they were asked for.
    pub fn certificate(&self) -> Option<String> {
        let certificates = &self.symbolic.as_ref()?.certificates;
        (!certificates.is_empty()).then(|| certificates.join("(reset)\n"))
    }

    pub fn next(&mut self, position: &mut Position, aim: Aim, budget: &Budget) -> Result<Move> {
        let is_under_way =
            position.trail != position.test && position.test.starts_with(&position.trail);
        if !is_under_way && let Some(ambiguity) = self.choose(position, aim, budget)? {
            let located = self.is_located(&position.block);
            let last = match aim {
                _ if self.symbolic.is_none() || budget.is_spent() => 0,
                Aim::Failure => 0,
                _ if located => LAST_LEVEL_FOR_FAULTS,
                _ => LAST_LEVEL,
            };
            if ambiguity != Ambiguity::Undecided || position.level >= last {
                return Ok(Move::Stop(ambiguity));
            }
            position.level += 1;
            return Ok(Move::Retry);
        }
        let rest = position.test.strip_prefix(position.trail.as_slice());
        Ok(rest.and_then(<[_]>::first).map_or(Move::Reset, |letter| Move::Send(*letter)))
    }

    /// Gives the position its next test, or says why there is none.
    fn choose(
        &mut self,
        position: &mut Position,
        aim: Aim,
        budget: &Budget,
    ) -> Result<Option<Ambiguity>> {
        let block = &position.block;
        let arrived = match aim {
            _ if block.0.len() <= 1 => return Ok(Some(Ambiguity::None)),
            Aim::Failure => !block.has_specification(),
            Aim::Component => self.is_located(block),
            Aim::Fault => false,
        };
        let mut survey = self.survey(position);
        match survey {
            Survey::Done(ambiguity) => return Ok(Some(ambiguity)),
            _ if arrived => return Ok(Some(Ambiguity::Unexamined)),
            _ if budget.is_spent() => return Ok(Some(Ambiguity::Undecided)),
            _ => {}
        }
        let start = Block::new(block.sample(SAMPLE).hypotheses(), &mut self.unfolding)?;
        let mut test = match self.opening(position, aim, budget)? {
            Some(letter) => Some([&position.trail[..], &[letter]].concat()),
            None => {
                let now = (block.sample(SAMPLE), position.trail.as_slice());
                nearest_split(now, start.clone(), &self.alphabet, self.depth, &mut self.unfolding)?
            }
        };
        let mut probe = None;
        if test.is_none() {
            test = self.best_known(&start, &position.trail)?;
        }
        while test.is_none() {
            match survey {
                Survey::Done(ambiguity) => return Ok(Some(ambiguity)),
                Survey::Probe(id) => {
                    (test, probe) = (Some(self.relations.tests[id].clone()), Some(id))
                }
                Survey::Test(id) => {
                    let best = self.best_known(&start, &position.trail)?;
                    test = best.or_else(|| Some(self.relations.tests[id].clone()));
                }
                Survey::Compare(..) if budget.is_spent() => return Ok(Some(Ambiguity::Undecided)),
                Survey::Compare(reference, others) => {
                    self.compare(reference, &others, position.level, budget)?;
                    survey = self.survey(position);
                }
            }
        }
        (position.test, position.probe) = (test.unwrap_or_default(), probe);
        Ok(None)
    }

    fn is_located(&self, block: &Block) -> bool {
        let mut blamed =
            block.hypotheses().map(|member| self.unfolding.hypotheses.component(member));
        blamed.next().is_none_or(|first| blamed.all(|other| other == first))
    }

    /// Goes through the pairs that matter. Before a failure those are the pairs with the
    /// specification. Being compatible is not transitive, so after one it is all pairs of classes.
    fn survey(&self, position: &Position) -> Survey {
        let (block, mut seen) = (&position.block, FxHashSet::default());
        let classes: Vec<HypothesisId> = block
            .hypotheses()
            .filter(|member| seen.insert(self.relations.class(*member)))
            .collect();
        let references = if block.has_specification() { 1 } else { classes.len() };
        let mut ambiguity = Ambiguity::Equivalent;
        for (at, &reference) in classes.iter().enumerate().take(references) {
            let (mut wanted, mut probes) = (Vec::new(), Vec::new());
            for &other in &classes[at + 1..] {
                let (found, probe) = match self.relations.get(reference, other) {
                    Some(Relation::Apart(test)) => return Survey::Test(test),
                    Some(Relation::Same) => continue,
                    Some(Relation::Compatible(probe)) => (Ambiguity::Unspecified, Some(probe)),
                    Some(Relation::Open { bounded: true, probe, .. }) => {
                        (Ambiguity::Bounded, probe)
                    }
                    Some(Relation::Open { level, probe, .. }) if level >= position.level => {
                        (Ambiguity::Undecided, probe)
                    }
                    _ => {
                        wanted.push(other);
                        continue;
                    }
                };
                ambiguity = ambiguity.max(found);
                probes.extend(probe);
            }
            if !wanted.is_empty() {
                let component = |member| self.unfolding.hypotheses.component(member);
                wanted.sort_by_key(|other| component(*other) == component(reference));
                return Survey::Compare(reference, wanted);
            }
            let is_due = |probe: &&TestId| {
                let letters = &self.relations.tests[**probe];
                !position.probed.contains(probe) && !position.trail.starts_with(letters)
            };
            if let Some(probe) = probes.iter().find(is_due) {
                return Survey::Probe(*probe);
            }
            // A test that set two of the others apart would also set one apart from the reference,
            // unless that halts.
            if ambiguity == Ambiguity::Undecided
                || ambiguity == Ambiguity::Bounded && probes.is_empty()
            {
                break;
            }
        }
        Survey::Done(ambiguity)
    }

    /// The start of an earlier test that gains the most for its length.
    fn best_known(
        &mut self,
        start: &Block,
        trail: &[StimulusId],
    ) -> Result<Option<Vec<StimulusId>>> {
        let mut best: Option<(f64, &[StimulusId])> = None;
        for test in self.relations.tests.iter() {
            let Some((length, gain)) = first_split(start, test, &mut self.unfolding)? else {
                continue;
            };
            let cost = test[..length].strip_prefix(trail).map_or(length + 1, <[_]>::len);
            let worth = gain as f64 / cost as f64;
            if best.is_none_or(|best| worth > best.0) {
                best = Some((worth, &test[..length]));
            }
        }
        Ok(best.map(|best| best.1.to_vec()))
    }

    fn compare(
        &mut self,
        reference: HypothesisId,
        others: &[HypothesisId],
        level: u32,
        budget: &Budget,
    ) -> Result<()> {
        let Some(symbolic) = &mut self.symbolic else {
            return self.explicit(budget).compare(reference, others[0]).map(drop);
        };
        let (unfolding, relations) = (&mut self.unfolding, &mut self.relations);
        symbolic.compare((reference, others), level, unfolding, relations, budget)?;
        for &other in others {
            let Some(Relation::Apart(test)) = relations.get(reference, other) else { continue };
            let (test, pair) = (&relations.tests[test], Block::new([reference, other], unfolding)?);
            if first_split(&pair, test, unfolding)?.is_none() {
                // The two may differ only by less than the tolerance.
                if !unfolding.hypotheses.tolerance.is_zero() {
                    let open = Relation::Open { level: LAST_LEVEL, probe: None, bounded: false };
                    relations.set(reference, other, open);
                    continue;
                }
                return Err(Error::Internal(
                    "the interpreter does not confirm an experiment".into(),
                ));
            }
            for letter in test {
                if self.alphabet.len() < self.longest_alphabet && !self.alphabet.contains(letter) {
                    self.alphabet.push(*letter);
                }
            }
        }
        Ok(())
    }

    /// The next letter of the explicit method's single test, if there is one.
    fn opening(&mut self, at: &Position, aim: Aim, budget: &Budget) -> Result<Option<StimulusId>> {
        if self.symbolic.is_some() || at.resets > 1 || aim == Aim::Failure {
            return Ok(None);
        }
        if self.opening.is_none() && at.trail.is_empty() {
            self.opening = Some(self.explicit(budget).opening(&at.block)?);
        }
        let key = (at.block.clone(), at.trail.len());
        Ok(self.opening.as_ref().and_then(|opening| opening.get(&key)).copied())
    }

    fn explicit<'a>(&'a mut self, budget: &'a Budget) -> Explicit<'a, 'h> {
        let Self { unfolding, relations, alphabet, is_exact, depth, .. } = self;
        let (is_exact, depth) = (*is_exact, *depth);
        Explicit { unfolding, relations, alphabet, is_exact, depth, budget, compared: 0 }
    }
}
