//! The generators and the checker, against a search through the whole fault domain.

use distinguo_solvers::Budget;
use fastrand::Rng;

use super::checker::{self, Hints};
use super::derive::{Suite, derive};
use super::minimise::minimise;
use super::request::{Method, Request};
use super::separation::Separation;
use crate::explore::mealy::{Input, Mealy, Move, Output, State, Word};
use crate::ids::Id;

/// A minimal machine with two or three outputs, which leaves so many cells in ten unspecified.
fn random_machine(random: &mut Rng, states: usize, inputs: usize, holes: usize) -> Mealy {
    let (outputs, silence) = (random.usize(2..=3), random.usize(..8));
    let cell = |_| {
        let output = if random.usize(..10) < silence { 0 } else { random.usize(..outputs) };
        let step = Move { target: State::new(random.usize(..states)), output: Output::new(output) };
        (random.usize(..10) >= holes).then_some(step)
    };
    minimise(&Mealy::new(states, inputs, (0..states * inputs).map(cell).collect()))
}

fn suite(mealy: &Mealy, method: Method, extra_states: usize) -> Option<Suite> {
    let budget = &Budget::unlimited();
    let (effort, seed, limit, fewest_words) = (0.01, 0, 3e3, 1);
    let request = Request {
        method,
        extra_states,
        effort,
        seed,
        limit,
        fewest_words,
        budget,
        searching: budget,
    };
    match derive(mealy, &request) {
        Ok(suite) => Some(suite),
        Err(super::Halted::Failed(error @ crate::Error::Internal(_))) => {
            panic!("{error}: {method:?} {mealy:?}")
        }
        Err(_) => None,
    }
}

/// A few domains hold millions of conforming machines, and their search is given up.
const MOST_WORK: usize = 300_000;

/// Builds every implementation that passes a suite, cell by cell as the tests ask for them.
struct Adversary<'a> {
    specification: &'a Mealy,
    /// The prefix tree in breadth-first order: the parent, the input and the expected output.
    tree: Vec<(usize, Input, Output)>,
    most_states: usize,
    table: Vec<Option<Move>>,
    work: usize,
}

impl<'a> Adversary<'a> {
    /// Whether a faulty implementation with at most so many states passes the tests; `None` if
    /// the search was given up.
    fn escapes(specification: &'a Mealy, tests: &[Word], most_states: usize) -> Option<bool> {
        let mut prefixes: Vec<&[Input]> =
            tests.iter().flat_map(|test| (1..=test.len()).map(|n| &test[..n])).collect();
        prefixes.sort_by_key(|word| (word.len(), *word));
        prefixes.dedup();
        let edge = |word: &&[Input]| {
            let (input, before) = word.split_last().unwrap();
            let parent = prefixes.binary_search_by_key(&(before.len(), before), |w| (w.len(), *w));
            let state = specification.after(State::default(), before);
            (
                parent.map_or(0, |at| at + 1),
                *input,
                specification.step(state, *input).unwrap().output,
            )
        };
        let tree: Vec<_> = prefixes.iter().map(edge).collect();
        let mut places = vec![None; tree.len() + 1];
        places[0] = Some(0);
        let table = vec![None; most_states * specification.inputs().len()];
        let mut adversary = Self { specification, tree, most_states, table, work: 0 };
        let escapes = adversary.search(places, 1);
        (escapes || adversary.work <= MOST_WORK).then_some(escapes)
    }

    fn cell(&self, state: usize, input: Input) -> usize {
        state * self.specification.inputs().len() + input.index()
    }

    /// `places` has the implementation's state at each node of the tree, as far as that is known.
    fn search(&mut self, mut places: Vec<Option<usize>>, used: usize) -> bool {
        self.work += 50 + self.tree.len();
        if self.work > MOST_WORK {
            return false;
        }
        let mut open = None;
        for (at, (parent, input, output)) in self.tree.iter().enumerate() {
            let Some(state) = places[*parent].filter(|_| places[at + 1].is_none()) else {
                continue;
            };
            match self.table[self.cell(state, *input)] {
                Some(step) if step.output != *output => return false,
                Some(step) => places[at + 1] = Some(step.target.index()),
                None => open = open.or(Some((self.cell(state, *input), *output))),
            }
        }
        let Some((cell, output)) = open else { return self.may_be_faulty() };
        let escapes = (0..self.most_states.min(used + 1)).any(|target| {
            self.table[cell] = Some(Move { target: State::new(target), output });
            self.search(places.clone(), used.max(target + 1))
        });
        self.table[cell] = None;
        escapes
    }

    /// A cell that no test has asked for may hold any output.
    fn may_be_faulty(&self) -> bool {
        let (mut pairs, mut done) = (vec![(State::default(), 0)], 0);
        while let Some((state, own)) = pairs.get(done).copied() {
            for input in self.specification.inputs() {
                let Some(expected) = self.specification.step(state, input) else { continue };
                let given = self.table[self.cell(own, input)];
                let Some(step) = given.filter(|step| step.output == expected.output) else {
                    return true;
                };
                let pair = (expected.target, step.target.index());
                if !pairs.contains(&pair) {
                    pairs.push(pair);
                }
            }
            done += 1;
        }
        false
    }
}

#[test]
fn no_faulty_machine_in_the_domain_passes_a_suite() {
    let (mut random, mut exhausted, mut counted, mut too_weak) = (Rng::with_seed(1), 0, 0, 0);
    for round in 0..600 {
        let (extra, inputs) = (round % 3, random.usize(1..=3));
        let (states, holes) = (random.usize(1..=[6, 4, 3][extra]), [0, 0, 1, 3][round % 4]);
        let mealy = random_machine(&mut random, states, inputs, holes);
        let most = mealy.states().len() + extra;
        for method in &[Method::Convergent, Method::W, Method::Wp, Method::Hsi, Method::H] {
            let Some(Suite { tests, hints }) = suite(&mealy, *method, extra) else { continue };
            let Some(escapes) = Adversary::escapes(&mealy, &tests, most) else { continue };
            assert!(!escapes, "{method:?} {extra} {mealy:?}");
            exhausted += 1;
            counted += usize::from(!hints.separable_sets.is_empty());
            if *method == Method::Convergent && most < 4 {
                too_weak += usize::from(Adversary::escapes(&mealy, &tests, most + 1) == Some(true));
            }
        }
    }
    assert!(exhausted > 2_000, "only {exhausted} domains were exhausted");
    assert!(counted > 100, "state counting ran only {counted} times");
    assert!(too_weak > 50, "with one more state, the adversary won only {too_weak} times");
}

/// Grows random tests until the checker accepts them, then cuts them while it still does. Such
/// suites lie at the edge of what it accepts, and no generator has shaped them.
#[test]
fn the_checker_accepts_only_complete_suites() {
    let (mut random, mut accepted, budget) = (Rng::with_seed(2), 0, Budget::unlimited());
    for round in 0..600 {
        let (extra, holes) = (round % 3, [0, 0, 1, 3][round % 4]);
        let mealy = random_machine(&mut random, 5 - extra, 2, holes);
        let Some(Suite { hints, .. }) = suite(&mealy, Method::H, extra) else { continue };
        let accepts =
            |tests: &[Word]| checker::gap(&mealy, tests, &hints, extra, &budget).unwrap().is_none();
        let mut tests = Vec::new();
        while tests.len() < 300 && !accepts(&tests) {
            for _ in 0..10 {
                let mut word = hints.access(&mealy, random.choice(mealy.states()).unwrap());
                word.extend((0..random.usize(..20)).map(|_| Input::new(random.usize(..2))));
                word.truncate(mealy.follow(State::default(), &word).1);
                tests.push(word);
            }
        }
        if accepts(&tests) {
            super::prune::prune(&mut tests, usize::MAX, &budget, |tests| Ok(accepts(tests)))
                .unwrap();
            let most = mealy.states().len() + extra;
            let Some(escapes) = Adversary::escapes(&mealy, &tests, most) else { continue };
            assert!(!escapes, "{extra} {mealy:?} {tests:?}");
            accepted += 1;
        }
    }
    assert!(accepted > 350, "only {accepted} suites were accepted and attacked");
}

#[test]
fn larger_suites_are_confirmed_even_without_their_hints() {
    let (mut random, budget) = (Rng::with_seed(3), Budget::unlimited());
    for round in 0..20 {
        let mealy = random_machine(&mut random, 10 + 2 * round, 3, 0);
        for method in &[Method::Convergent, Method::W, Method::Wp, Method::Hsi, Method::H] {
            let Some(Suite { tests, .. }) = suite(&mealy, *method, round % 2) else { continue };
            if *method == Method::W {
                let hints = Hints::guess(&mealy, &tests);
                assert!(
                    checker::gap(&mealy, &tests, &hints, round % 2, &budget).unwrap().is_none()
                );
            }
        }
    }
}

#[test]
fn minimising_undoes_the_copying_of_states() {
    let mut random = Rng::with_seed(4);
    for round in 0..300 {
        let mealy = random_machine(&mut random, 1 + round % 20, 2, round % 3);
        let states = mealy.states().len();
        let cells =
            (0..3).flat_map(|_| mealy.states()).flat_map(|s| mealy.inputs().map(move |i| (s, i)));
        let moves = cells.map(|(state, input)| {
            let step = mealy.step(state, input)?;
            Some(Move {
                target: State::new(step.target.index() + states * random.usize(..3)),
                ..step
            })
        });
        assert_eq!(minimise(&Mealy::new(3 * states, 2, moves.collect())), mealy);
        if mealy.is_complete() {
            assert!(Separation::new(&mealy, &Budget::unlimited()).unwrap().is_total());
        }
    }
}
