//! The explicit method of Prokopenko, "Locating a faulty component of an EFSM composition".
//!
//! Each hypothesis is unfolded into its l-equivalent: its behaviour on all sequences of at most l
//! inputs. What is l-equivalent to the specification drops out, and the rest is told apart by one
//! preset sequence, or else by one adaptive test case, where the search finds one.

use std::collections::BTreeSet;

use distinguo_solvers::Budget;
use rustc_hash::FxHashMap;

use super::block::Block;
use super::hypotheses::HypothesisId;
use super::relations::{Relation, Relations};
use super::unfolding::{StimulusId, Unfolding};
use crate::error::Result;
use crate::explore::Tree;

/// A comparison gives up after this many pairs of configurations.
const MOST_PAIRS: usize = 200_000;
/// Each search for a single test gives up after this many steps of single hypotheses.
const MOST_WORK: usize = 400_000;
/// Nor does it look for a longer test.
const LONGEST_OPENING: usize = 32;

/// The letter to send to a block that was reached by this many letters.
pub(super) type Opening = FxHashMap<(Block, usize), StimulusId>;

pub(super) struct Explicit<'a, 'h> {
    pub unfolding: &'a mut Unfolding<'h>,
    pub relations: &'a mut Relations,
    pub alphabet: &'a [StimulusId],
    /// The alphabet leaves nothing out.
    pub is_exact: bool,
    /// The l of the l-equivalents.
    pub depth: usize,
    pub budget: &'a Budget,
    /// The steps of single hypotheses that comparisons have taken.
    pub compared: usize,
}

impl Explicit<'_, '_> {
    /// How two hypotheses relate, by a search of the product of their l-equivalents.
    pub fn compare(&mut self, first: HypothesisId, second: HypothesisId) -> Result<Relation> {
        if let Some(known) = self.relations.get(first, second) {
            return Ok(known);
        }
        let relation = self.search(first.min(second), first.max(second))?;
        self.relations.set(first, second, relation);
        Ok(relation)
    }

    fn search(&mut self, first: HypothesisId, second: HypothesisId) -> Result<Relation> {
        let start = Block::new([first, second], self.unfolding)?;
        let halted = |block: &Block| block.0.iter().filter(|member| member.at.is_none()).count();
        let mut probe = (halted(&start) == 1).then(Vec::new);
        let (mut tree, mut at) = (Tree::new((halted(&start) == 0).then_some(start)), 0);
        let (mut depth, mut level_end) = (0, tree.len());
        while let Some(pair) = tree.get(at).cloned()
            && depth < self.depth
            && tree.len() < MOST_PAIRS
            && !self.budget.is_spent()
        {
            for letter in pair.letters(self.alphabet, self.unfolding) {
                let forecast = pair.forecast(letter, self.unfolding)?;
                self.compared += 2;
                match [forecast.0[0].1, forecast.0[1].1] {
                    _ if !forecast.is_allowed() => {}
                    [Some(one), Some(other)] if one.0 == other.0 => {
                        tree.add(forecast.after(Some(one.0)), Some((at, letter)));
                    }
                    [Some(_), Some(_)] => {
                        return Ok(Relation::Apart(self.relations.test(tree.path(at, [letter]))));
                    }
                    _ => _ = probe.get_or_insert_with(|| tree.path(at, [letter])),
                }
            }
            at += 1;
            if at == level_end {
                (depth, level_end) = (depth + 1, tree.len());
            }
        }
        let probe = probe.map(|letters| self.relations.test(letters));
        Ok(match self.is_exact && at == tree.len() {
            true => probe.map_or(Relation::Same, Relation::Compatible),
            false => {
                Relation::Open { level: 0, probe, bounded: self.is_exact && depth == self.depth }
            }
        })
    }

    /// One test, without a reset, that shows every fault and the component that has it.
    pub fn opening(&mut self, start: &Block) -> Result<Opening> {
        let mut opening = Opening::default();
        if let Some(sequence) = self.separating_sequence(start)? {
            let mut blocks = vec![start.clone()];
            for (sent, letter) in sequence.into_iter().enumerate() {
                for block in std::mem::take(&mut blocks) {
                    blocks.extend(block.forecast(letter, self.unfolding)?.blocks());
                    opening.insert((block, sent), letter);
                }
            }
            return Ok(opening);
        }
        let mut search = Adaptive { work: 0, length: 0, failed: BTreeSet::new(), opening };
        while search.length < self.depth.min(LONGEST_OPENING) && search.work < MOST_WORK {
            (search.length, search.failed) = (search.length + 1, BTreeSet::new());
            if self.test_case(start, 0, &mut search)? {
                return Ok(search.opening);
            }
            search.opening.clear();
        }
        Ok(Opening::default())
    }

    /// Whether no test tells apart two members that blame different components, or one and none.
    /// Once the work is used up, no block with several members counts as settled.
    fn is_settled(&mut self, block: &Block, work: &mut usize) -> Result<bool> {
        let hypotheses = self.unfolding.hypotheses;
        for (at, first) in block.hypotheses().enumerate() {
            for second in block.hypotheses().skip(at + 1) {
                let differ = hypotheses.component(first) != hypotheses.component(second);
                let is_unsettled = *work >= MOST_WORK
                    || differ && matches!(self.compare(first, second)?, Relation::Apart(_));
                *work += 1 + std::mem::take(&mut self.compared);
                if is_unsettled {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// The shortest sequence that leaves only settled blocks, whatever the answers.
    fn separating_sequence(&mut self, start: &Block) -> Result<Option<Vec<StimulusId>>> {
        let (mut tree, mut at, mut work) = (Tree::new([BTreeSet::from([start.clone()])]), 0, 0);
        while let Some(blocks) =
            tree.get(at).filter(|_| work < MOST_WORK && !self.budget.is_spent()).cloned()
        {
            let all = Block(blocks.iter().flat_map(|block| block.0.clone()).collect());
            'letters: for letter in all.letters(self.alphabet, self.unfolding) {
                let mut unsettled = BTreeSet::new();
                work += all.0.len();
                for block in &blocks {
                    let forecast = block.forecast(letter, self.unfolding)?;
                    if !forecast.is_allowed() {
                        continue 'letters;
                    }
                    for next in forecast.blocks() {
                        if !self.is_settled(&next, &mut work)? {
                            unsettled.insert(next);
                        }
                    }
                }
                let sequence = tree.path(at, [letter]);
                if unsettled.is_empty() {
                    return Ok(Some(sequence));
                } else if sequence.len() < self.depth.min(LONGEST_OPENING) {
                    tree.add(unsettled, Some((at, letter)));
                }
            }
            at += 1;
        }
        Ok(None)
    }

    /// Whether some letter leads, on every answer, to a block that can be settled in time.
    fn test_case(&mut self, block: &Block, sent: usize, search: &mut Adaptive) -> Result<bool> {
        let key = (block.clone(), sent);
        if search.opening.contains_key(&key) || self.is_settled(block, &mut search.work)? {
            return Ok(true);
        }
        if sent == search.length || self.budget.is_spent() || search.failed.contains(&key) {
            return Ok(false);
        }
        'letters: for letter in block.letters(self.alphabet, self.unfolding) {
            search.work += block.0.len();
            if search.work >= MOST_WORK {
                break;
            }
            let forecast = block.forecast(letter, self.unfolding)?;
            if !forecast.is_allowed() {
                continue;
            }
            for next in forecast.blocks() {
                if !self.test_case(&next, sent + 1, search)? {
                    continue 'letters;
                }
            }
            search.opening.insert(key, letter);
            return Ok(true);
        }
        search.failed.insert(key);
        Ok(false)
    }
}

/// The search for an adaptive test case of at most `length` letters.
struct Adaptive {
    work: usize,
    length: usize,
    failed: BTreeSet<(Block, usize)>,
    opening: Opening,
}
