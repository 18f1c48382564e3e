//! The proof for a specification whose states are all separable.
//!
//! The bases are apart, so they take up n of the implementation's n + k states. A point is
//! *identified* if it is apart from the base of each other state. A transition is
//!
//! - *explored* if all points up to k inputs after it exist, are identified, and are apart from
//!   those before them that are in other states. A shortest failing word cannot start with it:
//!   k + 1 of its points would each need a state of their own, beside the bases.
//! - *convergent* if the same holds for the points after it and after its target's base together.
//!   Were the two not equivalent, the pairs along a shortest separating word would need k + 1 more
//!   states. What is observed after one then holds for the other.
//!
//! A suite is complete if each transition outside the state cover is one or the other.

use std::collections::VecDeque;

use bitvec::vec::BitVec;
use distinguo_solvers::Budget;

use super::Gap;
use super::observations::{Observations, Point};
use crate::complete::{Progress, go_on};
use crate::explore::mealy::{Input, State, Word};
use crate::ids::{Id, IdVec};

const MOST_IDENTIFIERS: usize = 48;

pub(super) struct Prover<'m> {
    seen: Observations<'m>,
    extra_states: usize,
    identified: BitVec,
    /// For each state, sets of words that have identified a point. Suites repeat them.
    identifiers: IdVec<State, VecDeque<Vec<Word>>>,
    /// For each state, the rivals that a point has failed on, the latest first.
    hard: IdVec<State, Vec<State>>,
}

impl<'m> Prover<'m> {
    pub fn new(seen: Observations<'m>, extra_states: usize) -> Self {
        let (mealy, identified) = (seen.mealy, BitVec::repeat(false, seen.len()));
        let (identifiers, hard) = (mealy.per_state(VecDeque::new()), mealy.per_state(Vec::new()));
        Self { seen, extra_states, identified, identifiers, hard }
    }

    pub fn prove(mut self, budget: &Budget) -> Progress<Option<Gap>> {
        let mealy = self.seen.mealy;
        for state in mealy.states().rev() {
            go_on(budget)?;
            if let Err(rival) = self.separate_base(state) {
                return Ok(Some(Gap::States(state, rival)));
            }
        }
        let from = |state| mealy.successors(state).map(move |(input, _)| (state, input));
        let mut open: Vec<(State, Input)> = mealy.states().flat_map(from).collect();
        let mut explored = vec![false; mealy.cells()];
        loop {
            let folded = self.round(&open, &mut explored, budget)?;
            open.retain(|(state, input)| !self.is_folded(*state, *input));
            let mut gaps =
                open.iter().filter(|(state, input)| !explored[mealy.cell(*state, *input)]);
            match gaps.next() {
                None => return Ok(None),
                Some(_) if folded => {}
                Some((state, input)) => return Ok(Some(Gap::Transition(*state, *input))),
            }
        }
    }

    /// Shows a base apart from all later ones, which are already apart from each other.
    fn separate_base(&self, state: State) -> Result<(), State> {
        let (seen, base) = (&self.seen, Observations::base(state));
        let later = |from, input| {
            seen.successor(from, input)
                .filter(|next| seen.is_base(*next) && seen.state(*next) > state)
        };
        let onward: Vec<Input> =
            seen.mealy.inputs().filter(|i| later(base, *i).is_some()).collect();
        // The bases form a tree, so one input leads from two of them to two different ones.
        let follows = |rival| onward.iter().any(|i| later(Observations::base(rival), *i).is_some());
        let rivals = seen.mealy.states().skip(state.index() + 1);
        self.witnesses(base, rivals.filter(|rival| !follows(*rival))).map(drop)
    }

    fn is_folded(&self, state: State, input: Input) -> bool {
        let point = self.seen.successor(Observations::base(state), input);
        point.is_some_and(|point| self.seen.is_base(point))
    }

    /// Tries each transition, and again when more is observed after it. Says whether any converged.
    fn round(
        &mut self,
        open: &[(State, Input)],
        explored: &mut [bool],
        budget: &Budget,
    ) -> Progress<bool> {
        let mealy = self.seen.mealy;
        let mut queue: VecDeque<_> = open.iter().copied().collect();
        let (mut queued, mut folded) = (vec![true; mealy.cells()], false);
        while let Some((state, input)) = queue.pop_front() {
            go_on(budget)?;
            let cell = mealy.cell(state, input);
            let point = self.seen.successor(Observations::base(state), input);
            if point.is_some_and(|point| self.seen.is_base(point)) {
                continue;
            }
            queued[cell] = false;
            let Some(point) = point else { continue };
            explored[cell] =
                explored[cell] || self.fans_out(&mut vec![point], 1, self.extra_states);
            let base = Observations::base(self.seen.state(point));
            if explored[cell] && self.fans_out(&mut vec![point, base], 2, self.extra_states) {
                (queued[cell], folded) = (true, true);
                self.seen.fold(state, input, |state, input| {
                    if !std::mem::replace(&mut queued[mealy.cell(state, input)], true) {
                        queue.push_back((state, input));
                    }
                });
            }
        }
        Ok(folded)
    }

    /// Checks the last `width` points of a trail, which are in one state, and all that lies up to
    /// `depth` inputs after them.
    fn fans_out(&mut self, trail: &mut Vec<Point>, width: usize, depth: usize) -> bool {
        let (length, mealy) = (trail.len(), self.seen.mealy);
        let state = self.seen.state(trail[length - 1]);
        let deeper = |(input, _)| {
            trail.truncate(length);
            for at in length - width..length {
                let Some(next) = self.seen.successor(trail[at], input) else { return false };
                trail.push(next);
            }
            self.fans_out(trail, width, depth - 1)
        };
        if depth > 0 && !mealy.successors(state).all(deeper) {
            return false;
        }
        let (earlier, last) = trail[..length].split_at(length - width);
        last.iter().all(|point| {
            // Identified points are apart from the bases.
            let matters =
                |other: &&Point| !self.seen.is_base(**other) && self.seen.state(**other) != state;
            let apart = |other: &Point| self.seen.witness(*point, *other).is_some();
            self.seen.is_base(*point)
                || earlier.iter().filter(matters).all(apart) && self.identify(*point).is_ok()
        })
    }

    /// Fails with a state from whose base the point is not apart.
    fn identify(&mut self, point: Point) -> Result<(), State> {
        let (seen, state) = (&self.seen, self.seen.state(point));
        let fits =
            |identifier: &Vec<Word>| identifier.iter().all(|word| seen.walk(point, word).is_some());
        if !self.identified[point.index()] && !self.identifiers[state].iter().any(fits) {
            let identifier = self.find_identifier(point).inspect_err(|rival| {
                self.hard[state].retain(|other| other != rival);
                self.hard[state].insert(0, *rival);
            })?;
            self.identifiers[state].truncate(MOST_IDENTIFIERS - 1);
            self.identifiers[state].push_front(identifier);
        }
        self.identified.set(point.index(), true);
        Ok(())
    }

    /// Words that set a point apart from the bases of some rivals; fails with one that is left.
    fn witnesses(
        &self,
        point: Point,
        rivals: impl Iterator<Item = State>,
    ) -> Result<Vec<Word>, State> {
        let (seen, state) = (&self.seen, self.seen.state(point));
        let mut words: Vec<Word> = Vec::new();
        for rival in rivals {
            let base = Observations::base(rival);
            if !words.iter().rev().any(|word| seen.shows(state, word, base)) {
                let word = seen.witness(point, base).ok_or(rival)?;
                words.retain(|shorter| !word.starts_with(shorter));
                words.push(word);
            }
        }
        Ok(words)
    }

    fn find_identifier(&self, point: Point) -> Result<Vec<Word>, State> {
        let (seen, state) = (&self.seen, self.seen.state(point));
        let rivals = || seen.mealy.states().filter(|rival| *rival != state);
        let serving = |words: &[Word], rival| {
            words.iter().position(|word| seen.shows(state, word, Observations::base(rival)))
        };
        let mut words = self.witnesses(point, self.hard[state].iter().copied().chain(rivals()))?;
        // Short words that are there by accident would keep the identifier from fitting other points.
        words.sort_by_key(|word| std::cmp::Reverse(word.len()));
        let mut needed = vec![words.len() == 1; words.len()];
        if words.len() > 1 {
            rivals().filter_map(|rival| serving(&words, rival)).for_each(|at| needed[at] = true);
        }
        Ok(words
            .into_iter()
            .zip(needed)
            .filter_map(|(word, needed)| needed.then_some(word))
            .collect())
    }
}
