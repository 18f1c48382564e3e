//! A shortest access sequence for each state.

use std::collections::VecDeque;

use crate::explore::mealy::{Input, Mealy, State, Word};
use crate::ids::IdVec;

/// A spanning tree. Each state comes after its parent.
#[derive(Clone)]
pub(super) struct StateCover {
    pub parents: IdVec<State, Option<(State, Input)>>,
    pub depths: IdVec<State, usize>,
}

impl StateCover {
    /// The seed picks one of the breadth-first trees.
    pub fn new(mealy: &Mealy, seed: Option<u64>) -> Self {
        let mut cover = Self { parents: mealy.per_state(None), depths: mealy.per_state(0) };
        let mut random = seed.map(fastrand::Rng::with_seed);
        let mut queue = VecDeque::from([State::default()]);
        while let Some(state) = queue.pop_front() {
            let mut successors: Vec<_> = mealy.successors(state).collect();
            random.iter_mut().for_each(|random| random.shuffle(&mut successors));
            for (input, target) in successors {
                if target != State::default() && cover.parents[target].is_none() {
                    cover.parents[target] = Some((state, input));
                    cover.depths[target] = cover.depths[state] + 1;
                    queue.push_back(target);
                }
            }
        }
        cover
    }

    pub fn access(&self, state: State) -> Word {
        let steps = std::iter::successors(self.parents[state], |(parent, _)| self.parents[*parent]);
        let mut word: Word = steps.map(|(_, input)| input).collect();
        word.reverse();
        word
    }

    /// The transitions outside the tree, which are those that need tests: source, input, target.
    pub fn chords<'a>(&'a self, mealy: &'a Mealy) -> impl Iterator<Item = Transition> + 'a {
        let from = move |source| {
            mealy.successors(source).map(move |(input, target)| Transition {
                source,
                input,
                target,
            })
        };
        mealy
            .states()
            .flat_map(from)
            .filter(|t| self.parents[t.target] != Some((t.source, t.input)))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Transition {
    pub source: State,
    pub input: Input,
    pub target: State,
}
