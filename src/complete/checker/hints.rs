//! The access sequences on which a proof is built.

use crate::explore::mealy::{Input, Mealy, State, Word};

/// Where to look for the proof. Nothing in it is trusted.
#[derive(Clone, Debug, Default)]
pub(crate) struct Hints {
    /// The access sequences, after the empty one. Each is an earlier one and an input.
    pub state_cover: Vec<(usize, Input)>,
    /// For state counting: sets of access sequences that the suite separates pairwise.
    pub separable_sets: Vec<Vec<usize>>,
}

impl Hints {
    /// For a suite that comes without hints: reaches each state by a shortest prefix of the tests
    /// whose own prefixes were taken too, and among those by the one that most tests start with.
    pub fn guess(mealy: &Mealy, tests: &[Word]) -> Self {
        let mut sorted: Vec<&[Input]> = tests.iter().map(Vec::as_slice).collect();
        sorted.sort_unstable();
        let (mut hints, mut reached) = (Self::default(), mealy.per_state(false));
        reached[State::default()] = true;
        let mut level = vec![(0, State::default(), &sorted[..])];
        for depth in 0..mealy.states().len() {
            let mut offers = Vec::new();
            for (place, state, tests) in level.drain(..) {
                for tests in tests.chunk_by(|a, b| a.get(depth) == b.get(depth)) {
                    let Some(input) = tests[0].get(depth).copied() else { continue };
                    offers.extend(
                        mealy.step(state, input).map(|step| (place, input, step.target, tests)),
                    );
                }
            }
            offers.sort_by_key(|(.., tests)| std::cmp::Reverse(tests.len()));
            for (place, input, target, tests) in offers {
                if !std::mem::replace(&mut reached[target], true) {
                    hints.state_cover.push((place, input));
                    level.push((hints.state_cover.len(), target, tests));
                }
            }
        }
        hints
    }

    /// The state of each access sequence; `None` unless they reach each state once.
    pub(super) fn states(&self, mealy: &Mealy) -> Option<Vec<State>> {
        let (mut states, mut reached) = (vec![State::default()], mealy.per_state(false));
        reached[State::default()] = true;
        for (earlier, input) in &self.state_cover {
            let target = mealy.step(*states.get(*earlier)?, *input)?.target;
            if std::mem::replace(&mut reached[target], true) {
                return None;
            }
            states.push(target);
        }
        let sets_fit = self.separable_sets.iter().flatten().all(|place| *place < states.len());
        (sets_fit && states.len() == reached.len()).then_some(states)
    }

    pub fn fit(&self, mealy: &Mealy) -> bool {
        self.states(mealy).is_some()
    }

    /// The access sequence of a state, if the hints fit.
    pub fn access(&self, mealy: &Mealy, state: State) -> Word {
        let place = self.states(mealy).and_then(|states| states.iter().position(|s| *s == state));
        let link = |place: usize| Some(self.state_cover[place.checked_sub(1)?]);
        let links = std::iter::successors(place.and_then(link), |(earlier, _)| link(*earlier));
        let mut word: Word = links.map(|(_, input)| input).collect();
        word.reverse();
        word
    }
}
