//! Finite machines as dense tables.

use crate::ids::{Id, IdVec, ids};

ids! { State, Input, Output }

pub(crate) type Word = Vec<Input>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Move {
    pub target: State,
    pub output: Output,
}

/// A deterministic Mealy machine, possibly partial.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Mealy {
    states: usize,
    inputs: usize,
    moves: Vec<Option<Move>>,
}

impl Mealy {
    /// `moves` holds one row of `inputs` cells for each state.
    pub fn new(states: usize, inputs: usize, moves: Vec<Option<Move>>) -> Self {
        Self { states, inputs, moves }
    }

    pub fn states(&self) -> impl DoubleEndedIterator<Item = State> + ExactSizeIterator + use<> {
        (0..self.states).map(State::new)
    }

    pub fn inputs(&self) -> impl DoubleEndedIterator<Item = Input> + ExactSizeIterator + use<> {
        (0..self.inputs).map(Input::new)
    }

    /// A table with a value for each state.
    pub fn per_state<T: Clone>(&self, value: T) -> IdVec<State, T> {
        std::iter::repeat_n(value, self.states).collect()
    }

    /// The number of pairs of a state and an input.
    pub fn cells(&self) -> usize {
        self.moves.len()
    }

    #[inline]
    pub fn cell(&self, state: State, input: Input) -> usize {
        state.index() * self.inputs + input.index()
    }

    #[inline]
    pub fn step(&self, state: State, input: Input) -> Option<Move> {
        self.moves[self.cell(state, input)]
    }

    /// The inputs that a state specifies, with where they lead.
    pub fn successors(&self, state: State) -> impl Iterator<Item = (Input, State)> {
        self.inputs().filter_map(move |input| Some((input, self.step(state, input)?.target)))
    }

    pub fn is_complete(&self) -> bool {
        self.moves.iter().all(Option::is_some)
    }

    /// Whether no input leaves the state.
    pub fn is_sink(&self, state: State) -> bool {
        self.successors(state).all(|(_, target)| target == state)
    }

    /// The state after the longest specified prefix of a word, and the length of that prefix.
    pub fn follow(&self, mut state: State, word: &[Input]) -> (State, usize) {
        for (length, input) in word.iter().enumerate() {
            let Some(step) = self.step(state, *input) else { return (state, length) };
            state = step.target;
        }
        (state, word.len())
    }

    pub fn after(&self, state: State, word: &[Input]) -> State {
        self.follow(state, word).0
    }

    /// The length of the shortest prefix of a word that two states specify and answer differently.
    #[inline]
    pub fn difference(&self, mut one: State, mut other: State, word: &[Input]) -> Option<usize> {
        for (before, input) in word.iter().enumerate() {
            let (own, others) = (self.step(one, *input)?, self.step(other, *input)?);
            if own.output != others.output {
                return Some(before + 1);
            }
            (one, other) = (own.target, others.target);
            if one == other {
                break;
            }
        }
        None
    }

    /// Visits each specified extension of `word` by up to `more` inputs, `word` included, and the
    /// extensions of a word before that word. `state` is where `word` ends.
    pub fn extensions(
        &self,
        state: State,
        word: &mut Word,
        more: usize,
        visit: &mut impl FnMut(&[Input], State),
    ) {
        if more > 0 {
            for (input, target) in self.successors(state) {
                word.push(input);
                self.extensions(target, word, more - 1, visit);
                word.pop();
            }
        }
        visit(word, state);
    }
}

/// For each input and state, the states that the input leads there.
pub(crate) struct Predecessors {
    starts: Vec<u32>,
    sources: Vec<State>,
}

impl Predecessors {
    pub fn of(mealy: &Mealy) -> Self {
        let arrows = || {
            let from = |s| mealy.successors(s).map(move |(input, to)| (mealy.cell(to, input), s));
            mealy.states().flat_map(from)
        };
        let mut starts = vec![0; mealy.cells() + 1];
        arrows().for_each(|(cell, _)| starts[cell] += 1);
        (1..starts.len()).for_each(|cell| starts[cell] += starts[cell - 1]);
        let mut sources = vec![State::default(); starts[mealy.cells()] as usize];
        for (cell, source) in arrows() {
            starts[cell] -= 1;
            sources[starts[cell] as usize] = source;
        }
        Self { starts, sources }
    }

    /// `cell` is that of the target and the input.
    #[inline]
    pub fn at(&self, cell: usize) -> &[State] {
        &self.sources[self.starts[cell] as usize..self.starts[cell + 1] as usize]
    }
}

/// Inputs, plus one reset for each test.
pub(crate) fn size(tests: &[Word]) -> usize {
    tests.iter().map(|test| test.len() + 1).sum()
}
