//! The choices that steer one attempt at a suite.

use fastrand::Rng;

use crate::complete::state_cover::StateCover;
use crate::explore::mealy::{Mealy, State};
use crate::ids::IdVec;

#[derive(Clone)]
pub(super) struct Plan {
    pub cover: StateCover,
    /// The harmonised family that separates the access sequences; `None` chooses state by state.
    pub family: Option<usize>,
    /// Whether tests are added just so that a transition counts as verified. With extra states
    /// that is optional, and pays only if later tests can go on from there.
    pub converge: bool,
    /// Whether transitions that tests have run into are taken first.
    pub follow_tests: bool,
    /// Whether the transitions of states where tests end are taken before the rest.
    pub follow_ends: bool,
    pub weights: Weights,
    /// What it is expected to cost to bring a test to each state.
    pub access_costs: IdVec<State, f32>,
    /// For each transition, noise for its place in the order and for its choice of identifier.
    pub noise: Vec<u16>,
}

#[derive(Clone, Copy)]
pub(super) struct Weights {
    /// Of a word that a rival must run too, if the suite would not need it otherwise.
    pub debt: f32,
    /// Of such a word, if it only comes earlier than it would have.
    pub advance: f32,
    /// Of the access cost of the state where a word ends, as a gain.
    pub end: f32,
    /// Of that cost, against taking the test away to another state.
    pub reserve: f32,
    /// In the order of transitions: of the source's depth, of a target that is a sink, of how much
    /// identifiers use the transition, and of noise.
    pub depth: f32,
    pub sink: f32,
    pub usage: f32,
    pub shuffle: f32,
    /// Of noise in the choice of an identifier.
    pub noise: f32,
}

impl Plan {
    pub fn new(mealy: &Mealy, random: &mut Rng) -> Self {
        let cover = StateCover::new(mealy, None);
        Self {
            access_costs: first_access_costs(mealy, &cover),
            cover,
            family: None,
            converge: true,
            follow_tests: true,
            follow_ends: true,
            weights: Weights {
                debt: 1.0,
                advance: 0.3,
                end: 0.5,
                reserve: 0.5,
                depth: 0.5,
                sink: 1.0,
                usage: 1.0,
                shuffle: 0.3,
                noise: 0.1,
            },
            noise: (0..mealy.cells()).map(|_| random.u16(..)).collect(),
        }
    }

    /// Changes one of the choices that bear on the whole suite. `paid` are the access costs of an attempt.
    pub fn vary(
        &mut self,
        mealy: &Mealy,
        families: usize,
        paid: &IdVec<State, f32>,
        random: &mut Rng,
    ) {
        let (weights, share) = (&mut self.weights, random.f32());
        match random.usize(..16) {
            0 => self.cover = StateCover::new(mealy, Some(random.u64(..))),
            1 => self.family = random.bool().then(|| random.usize(..families)),
            2 => self.converge ^= true,
            3 => self.follow_tests ^= true,
            4 => self.follow_ends ^= true,
            5 => weights.debt = 4.0 * share * share,
            6 => weights.advance = share,
            7 => weights.end = 1.2 * share,
            8 => weights.reserve = 1.5 * share,
            9 => weights.depth = 3.0 * share - 1.0,
            10 => weights.sink = 3.0 * share - 1.0,
            11 => weights.usage = 3.0 * share,
            12 => weights.shuffle = 2.0 * share * share,
            13 => weights.noise = 2.0 * share * share,
            _ => self
                .access_costs
                .iter_mut()
                .zip(paid.iter())
                .for_each(|(f, to)| *f += share * (to - *f)),
        }
    }

    /// Changes the noise of a few transitions.
    pub fn nudge(&mut self, random: &mut Rng) {
        for _ in 0..random.usize(1..=3 + self.noise.len() / 50).min(self.noise.len()) {
            let cell = random.usize(..self.noise.len());
            self.noise[cell] = random.u16(..);
        }
    }
}

/// A reset and the access sequence, except in a sink, where more tests end than can be used.
pub(super) fn first_access_costs(mealy: &Mealy, cover: &StateCover) -> IdVec<State, f32> {
    let cost = |state| if mealy.is_sink(state) { 0.0 } else { cover.depths[state] as f32 + 1.0 };
    mealy.states().map(cost).collect()
}
