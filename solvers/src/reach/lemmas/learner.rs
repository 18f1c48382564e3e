//! From a state that must be excluded to a short cube that is likely to be unreachable.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::permutation::Permutation;
use super::samples::Samples;
use super::vocabulary::{Cube, Vocabulary};
use crate::reach::System;
use crate::reach::concrete::{Novelty, Walk, explore_from, sample, to_fixed};
use crate::term::Valuation;
use crate::{Budget, Number, Substitution, Term};

const MOST_SAMPLES: usize = 16_000;
const MOST_SAMPLED_NUMBERS: usize = 2_000_000;
const SAMPLING_WORK: u64 = 60_000_000;
/// How many new states are looked for after one that refuted a cube.
const FOLLOWERS: usize = 24;
const WORK_PER_REFUTATION: u64 = 1_000_000;
const MOST_IMAGES: usize = 1_000;

pub(crate) struct Learner<'s> {
    system: &'s System,
    vocabulary: Vocabulary<'s>,
    samples: Samples,
    walk: Option<Walk<'s>>,
    novelty: Novelty,
    symmetries: Vec<Permutation>,
    rng: fastrand::Rng,
}

impl<'s> Learner<'s> {
    pub fn new(
        system: &'s System,
        walk: Option<Walk<'s>>,
        symmetric: bool,
        budget: &Budget,
    ) -> Self {
        let (vocabulary, samples) = (Vocabulary::new(system), Samples::new(system.positions()));
        let (symmetries, rng) = (Vec::new(), fastrand::Rng::with_seed(0));
        let mut learner = Self {
            system,
            vocabulary,
            samples,
            walk: None,
            novelty: Novelty::default(),
            symmetries,
            rng,
        };
        let mut states = system.views.samples.clone();
        if let Some(mut walk) = walk {
            let (program, mut novelty) = (walk.runner.program, Novelty::default());
            let most = MOST_SAMPLES.min(MOST_SAMPLED_NUMBERS / system.variables.len().max(1));
            states = sample(&mut walk, 3);
            walk.until = walk.runner.work + SAMPLING_WORK;
            novelty.advance(&mut walk, |state| {
                states.push(program.numbers(state));
                states.len() < most
            });
            if symmetric {
                learner.symmetries = Permutation::find_all(system, program, &novelty.runs, budget);
            }
            (learner.walk, learner.novelty) = (Some(walk), novelty);
        }
        states.into_iter().for_each(|state| _ = learner.add_image(state));
        tracing::debug!("{} samples, {} symmetries", learner.samples(), learner.symmetries.len());
        learner
    }

    pub fn is_symmetric(&self) -> bool {
        !self.symmetries.is_empty()
    }

    /// How many states are known to be reachable, up to symmetry.
    pub fn samples(&self) -> usize {
        self.samples.len()
    }

    /// A known state in the cube, among those from `first` on.
    pub fn sample_in(&mut self, cube: &[Term], first: usize) -> Option<Vec<Number>> {
        self.samples.find(cube, first).cloned()
    }

    fn add_image(&mut self, mut state: Vec<Number>) -> bool {
        for _ in 0..if self.is_symmetric() { self.rng.usize(..12) } else { 0 } {
            state = self.symmetries[self.rng.usize(..self.symmetries.len())].state(&state);
        }
        self.samples.add(state)
    }

    /// Takes in a reachable state, and some that follow it. Says whether it was new.
    pub fn reach(&mut self, state: Vec<Number>) -> bool {
        let is_new = self.samples.add(state.clone());
        if let Some(mut walk) = self.walk.take() {
            let (program, until) = (walk.runner.program, self.samples() + FOLLOWERS);
            if let Some(fixed) = to_fixed(&program.state, &state) {
                let visit =
                    |it: &[i64]| self.samples() < until && self.add_image(program.numbers(it));
                explore_from(&mut walk, &fixed, visit);
            }
            // Wrong guesses show that the states so far are too few.
            if self.samples() < 4 * MOST_SAMPLES {
                let mut novelty = std::mem::take(&mut self.novelty);
                walk.until = walk.runner.work + WORK_PER_REFUTATION;
                novelty.advance(&mut walk, |state| {
                    self.add_image(program.numbers(state));
                    true
                });
                self.novelty = novelty;
            }
            self.walk = Some(walk);
        }
        is_new
    }

    pub fn cube(&mut self, literals: Vec<Term>) -> Cube {
        self.vocabulary.cube(literals)
    }

    /// The cheapest cube found that holds of the state, or of another view, and of no known state.
    /// It is about the variables of `reasons`, or about all if `wide` is set.
    pub fn guess(&mut self, values: &mut Valuation, reasons: &[Term], wide: bool) -> Option<Cube> {
        let (state, mut best, mut tried) = (self.system.state(), None, FxHashSet::default());
        for view in std::iter::once(&state).chain(&self.system.views.others) {
            let numbers: Vec<Number> = view.iter().map(|it| values.value(it)).collect();
            let mut back: Substitution = view.iter().cloned().zip(state.clone()).collect();
            let within = |it: &&Term| Term::variables([*it]).iter().all(|it| view.contains(it));
            let own = self.cube(reasons.iter().filter(within).map(|it| back.apply(it)).collect());
            if !tried.insert(numbers.clone()) {
                continue;
            }
            let variables = self.vocabulary.variables(if wide { &state } else { &own })?;
            let mut here = state.iter().cloned().zip(numbers).collect();
            let offered = self.vocabulary.offer(&own, &variables, &mut here);
            let limit = best.as_ref().map_or(u32::MAX, |(cost, _)| *cost);
            best = self.samples.separate(&offered, limit).or(best);
        }
        Some(self.widen(best?.1, |_| true))
    }

    /// Drops and weakens literals for as long as no known state enters, and `may` agrees.
    pub fn widen(&mut self, mut cube: Cube, mut may: impl FnMut(&[Term]) -> bool) -> Cube {
        for at in (0..cube.len()).rev() {
            let mut choices = vec![Term::bool(true)];
            choices.extend(self.vocabulary.weaker(&cube[at]));
            while let Some(weaker) = choices.into_iter().find(|literal| {
                let mut wider = cube.clone();
                wider[at] = literal.clone();
                wider.retain(|it| !it.is_true());
                self.samples.find(&wider, 0).is_none() && may(&wider)
            }) {
                choices = self.vocabulary.weaker(&weaker);
                cube[at] = weaker;
            }
        }
        self.cube(cube)
    }

    /// That the state is in no image of the cube under the symmetries. `None` if a known state is,
    /// whose image in the cube is then known too.
    pub fn clauses(&mut self, cube: &Cube) -> Option<Term> {
        // A hint is symmetric as a whole, though its parts come in another order in each image.
        if let [literal] = &cube[..]
            && self.system.hints.contains(&literal.not())
        {
            return self.sample_in(cube, 0).is_none().then(|| literal.not());
        }
        let images = self.orbit(cube.clone(), None);
        for image in images.keys() {
            if let Some(state) = self.sample_in(image, 0) {
                let back = self.orbit(image.clone(), Some(state)).swap_remove(cube).flatten();
                back.map(|state| self.samples.add(state));
                return None;
            }
        }
        Some(Term::all(images.into_keys().map(|image| Term::all(image).not())))
    }

    /// The images of a cube, each with the image of a state.
    fn orbit(
        &mut self,
        cube: Cube,
        state: Option<Vec<Number>>,
    ) -> IndexMap<Cube, Option<Vec<Number>>, FxBuildHasher> {
        let (mut images, mut next) = (IndexMap::from_iter([(cube, state)]), 0);
        while let Some((cube, state)) = images.get_index(next).filter(|_| next < MOST_IMAGES) {
            let (cube, state): (Cube, Option<Vec<Number>>) =
                (Vec::clone(cube), Option::clone(state));
            for symmetry in &mut self.symmetries {
                let image = images.entry(symmetry.cube(&cube, &mut self.vocabulary));
                image.or_insert_with(|| state.as_ref().map(|state| symmetry.state(state)));
            }
            next += 1;
        }
        images
    }
}
