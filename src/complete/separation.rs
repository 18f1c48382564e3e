//! The shortest separating sequences of all pairs of states.

use distinguo_solvers::Budget;

use super::{Halted, Progress, go_on};
use crate::explore::mealy::{Input, Mealy, Predecessors, State, Word};
use crate::ids::Id;

/// The table takes two bytes for each ordered pair.
pub(super) const MOST_STATES: usize = 12_000;

pub(super) struct Separation<'m> {
    pub mealy: &'m Mealy,
    states: usize,
    /// 0 for a pair that nothing separates.
    lengths: Vec<u16>,
}

impl<'m> Separation<'m> {
    /// Searches backwards from the pairs that one input separates.
    pub fn new(mealy: &'m Mealy, budget: &Budget) -> Progress<Self> {
        let states = mealy.states().len();
        let mut table = Self { mealy, states, lengths: vec![0; states * states] };
        let (mut level, mut open) = (Vec::new(), states * (states - 1) / 2);
        for one in mealy.states() {
            go_on(budget)?;
            for other in mealy.states().take(one.index()) {
                if mealy.inputs().any(|input| mealy.difference(one, other, &[input]).is_some()) {
                    table.record(one, other, 1, &mut level);
                }
            }
        }
        let predecessors = Predecessors::of(mealy);
        for length in 2..=u16::MAX {
            open -= level.len();
            if level.is_empty() || open == 0 {
                return Ok(table);
            }
            for pairs in std::mem::take(&mut level).chunks(4096) {
                go_on(budget)?;
                pairs
                    .iter()
                    .for_each(|pair| table.step_back(*pair, &predecessors, length, &mut level));
            }
        }
        Err(Halted::TooLarge { estimate: f64::from(u16::MAX).powi(2) })
    }

    fn step_back(&mut self, pair: Pair, from: &Predecessors, length: u16, found: &mut Vec<Pair>) {
        let mealy = self.mealy;
        for input in mealy.inputs() {
            for one in from.at(mealy.cell(pair.0, input)) {
                for other in from.at(mealy.cell(pair.1, input)) {
                    if !self.separable(*one, *other) {
                        self.record(*one, *other, length, found);
                    }
                }
            }
        }
    }

    fn record(&mut self, one: State, other: State, length: u16, found: &mut Vec<Pair>) {
        self.lengths[one.index() * self.states + other.index()] = length;
        self.lengths[other.index() * self.states + one.index()] = length;
        found.push((one, other));
    }

    /// The length of a shortest separating sequence, or 0 if there is none.
    #[inline]
    pub fn length(&self, one: State, other: State) -> usize {
        self.lengths[one.index() * self.states + other.index()].into()
    }

    #[inline]
    pub fn separable(&self, one: State, other: State) -> bool {
        self.length(one, other) > 0
    }

    /// The states that some sequence separates from this one.
    pub fn rivals(&self, state: State) -> impl Iterator<Item = State> {
        self.mealy.states().filter(move |other| self.separable(state, *other))
    }

    pub fn is_total(&self) -> bool {
        self.lengths.iter().filter(|length| **length == 0).count() == self.states
    }

    /// Appends a shortest separating sequence. Among equals it takes the first input from
    /// `preferred` on.
    pub fn append(&self, mut one: State, mut other: State, preferred: usize, word: &mut Word) {
        let mealy = self.mealy;
        for left in (0..self.length(one, other)).rev() {
            let leads = |input: Input| {
                let (own, others) = (mealy.step(one, input)?, mealy.step(other, input)?);
                let closer = left > 0 && self.length(own.target, others.target) == left;
                (closer || own.output != others.output).then_some((
                    input,
                    own.target,
                    others.target,
                ))
            };
            let mut inputs = mealy.inputs().skip(preferred).chain(mealy.inputs().take(preferred));
            let Some((input, own, others)) = inputs.find_map(leads) else { return };
            word.push(input);
            (one, other) = (own, others);
        }
    }

    pub fn shortest(&self, one: State, other: State) -> Word {
        let mut word = Word::new();
        self.append(one, other, 0, &mut word);
        word
    }
}

type Pair = (State, State);
