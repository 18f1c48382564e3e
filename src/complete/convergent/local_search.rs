//! Identifiers made for one state each, by local search: drop some words, and regrow the rest.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::complete::identifiers::Identifier;
use crate::complete::separation::Separation;
use crate::explore::mealy::{Input, State, Word};
use crate::ids::IdVec;

const KEPT: usize = 24;
/// The search ends after this many rounds for each word, if none of them brings a gain.
const PATIENCE: usize = 400;
/// How many rivals suggest their separating sequence at each point of a word.
const SUGGESTIONS: usize = 5;

/// A word, and for each rival the length of the prefix that separates it, or 0.
#[derive(Clone)]
struct Probe {
    word: Word,
    lengths: Vec<u32>,
}

pub(super) struct LocalSearch<'a> {
    pub separation: &'a Separation<'a>,
    pub state: State,
    /// The inputs and resets that bring a test to the point where a word starts.
    pub overhead: f32,
    /// What it is worth that a test ends in a state.
    pub worth: &'a IdVec<State, f32>,
    pub random: Rng,
    pub work_left: i64,
}

impl LocalSearch<'_> {
    /// Good identifiers, the best first. They differ in how they start or end, so that one of them
    /// is likely to fit the tests that exist.
    pub fn improve(&mut self, start: &Identifier) -> Vec<Identifier> {
        if self.work_left <= 0 || start.is_empty() {
            return vec![start.clone()];
        }
        let rivals: Vec<State> = self.separation.rivals(self.state).collect();
        let mut current: Vec<Probe> =
            start.iter().map(|w| self.probe(w.clone(), &rivals)).collect();
        self.trim(&mut current);
        let mut kinds: BTreeMap<_, (f32, Identifier)> = BTreeMap::new();
        let (mut least, mut idle, mut trial) = (f32::INFINITY, 0, current.clone());
        while let Some(longest) =
            trial.iter().map(|probe| &probe.word).max_by_key(|w| (w.len(), *w))
        {
            let cost = self.cost(&trial);
            let end = self.separation.mealy.after(self.state, longest);
            let kind =
                kinds.entry((longest[0], end, trial.len())).or_insert((f32::INFINITY, Vec::new()));
            if cost < kind.0 {
                *kind = (cost, trial.iter().map(|probe| probe.word.clone()).collect());
            }
            (least, idle) = if cost < least { (cost, 0) } else { (least, idle + 1) };
            if cost <= self.cost(&current).max(least + 3.0 * self.random.f32()) {
                current = trial;
            }
            if idle > PATIENCE * current.len() {
                break;
            }
            let Some(next) = self.neighbour(current.clone(), &rivals) else { break };
            trial = next;
        }
        let mut found: Vec<_> = kinds.into_values().collect();
        found.sort_by(|a, b| a.0.total_cmp(&b.0));
        found.into_iter().take(KEPT).map(|(_, identifier)| identifier).collect()
    }

    fn cost(&self, probes: &[Probe]) -> f32 {
        let end = |word| self.worth[self.separation.mealy.after(self.state, word)];
        probes.iter().map(|p| (self.overhead - end(&p.word)).max(1.0) + p.word.len() as f32).sum()
    }

    fn probe(&mut self, word: Word, rivals: &[State]) -> Probe {
        let length = |rival: &State| self.separation.mealy.difference(self.state, *rival, &word);
        let lengths: Vec<u32> = rivals.iter().map(|r| length(r).unwrap_or(0) as u32).collect();
        self.work_left -= lengths.iter().map(|length| 2 + i64::from(*length)).sum::<i64>();
        Probe { word, lengths }
    }

    /// `None` once the work is spent.
    fn neighbour(&mut self, mut probes: Vec<Probe>, rivals: &[State]) -> Option<Vec<Probe>> {
        let mut stem = Word::new();
        for _ in 0..self.random.usize(1..=probes.len().min(3)) {
            stem = probes.swap_remove(self.random.usize(..probes.len())).word;
        }
        stem.truncate(if self.random.bool() { self.random.usize(..stem.len()) } else { 0 });
        if self.random.usize(..3) == 0 {
            self.wander(self.separation.mealy.after(self.state, &stem), &mut stem);
        }
        let merge_cost = [0.1, 0.5, 2.0, 10.0][self.random.usize(..4)];
        while self.work_left > 0 {
            self.work_left -= (50 + rivals.len() * probes.len()) as i64;
            let is_open = |at: &usize| probes.iter().all(|probe| probe.lengths[*at] == 0);
            let open: Vec<State> = (0..rivals.len()).filter(is_open).map(|at| rivals[at]).collect();
            if open.is_empty() {
                self.trim(&mut probes);
                return Some(probes);
            }
            let word = self.grow(std::mem::take(&mut stem), open, merge_cost)?;
            probes.push(self.probe(word, rivals));
        }
        None
    }

    /// Appends a random input, if the state specifies it.
    fn wander(&mut self, state: State, word: &mut Word) {
        let mealy = self.separation.mealy;
        let input = self.random.choice(mealy.inputs());
        word.extend(input.filter(|input| mealy.step(state, *input).is_some()));
    }

    /// Extends a word until each rival is separated, or beyond the reach of any extension.
    fn grow(&mut self, mut word: Word, mut rivals: Vec<State>, merge_cost: f32) -> Option<Word> {
        let (mut state, mut done) = (self.state, 0);
        while self.work_left > 0 {
            rivals.retain_mut(|rival| match self.fate(state, *rival, &word[done..]) {
                Fate::Open(now) => {
                    *rival = now;
                    true
                }
                _ => false,
            });
            (state, done) = (self.separation.mealy.after(state, &word[done..]), word.len());
            if rivals.is_empty() {
                return Some(word);
            }
            word.extend(self.next_piece(state, &rivals, merge_cost));
        }
        None
    }

    fn next_piece(&mut self, state: State, rivals: &[State], merge_cost: f32) -> Word {
        let mealy = self.separation.mealy;
        let mut best = (0.0, Word::new());
        let mut piece = Word::new();
        for choice in 0..mealy.inputs().len() + SUGGESTIONS {
            piece.clear();
            match mealy.inputs().nth(choice) {
                Some(input) if mealy.step(state, input).is_none() => continue,
                Some(input) => piece.push(input),
                None => self.suggest(state, rivals, choice % 2 == 0, &mut piece),
            }
            let (mut separated, mut lost) = (0.0, 0.0);
            for rival in rivals {
                match self.fate(state, *rival, &piece) {
                    Fate::Separated => separated += 1.0,
                    Fate::Lost => lost += 1.0,
                    Fate::Open(_) => {}
                }
            }
            self.work_left -= (4 + rivals.len() * piece.len()) as i64;
            let rate =
                separated / (piece.len() as f32 + merge_cost * lost) * (1.0 + self.random.f32());
            if rate > best.0 {
                best = (rate, piece.clone());
            }
        }
        best.1
    }

    /// The separating sequence of a random rival, perhaps after a detour that might save others.
    fn suggest(&mut self, state: State, rivals: &[State], detour: bool, piece: &mut Word) {
        let mealy = self.separation.mealy;
        let rival = rivals[self.random.usize(..rivals.len())];
        if detour {
            self.wander(state, piece);
        }
        if let Fate::Open(now) = self.fate(state, rival, piece) {
            let preferred = self.random.usize(..mealy.inputs().len());
            self.separation.append(mealy.after(state, piece), now, preferred, piece);
            self.work_left -= (piece.len() * mealy.inputs().len() / 2) as i64;
        }
    }

    #[inline]
    fn fate(&self, mut state: State, mut rival: State, word: &[Input]) -> Fate {
        let mealy = self.separation.mealy;
        for input in word {
            match mealy.step(state, *input).zip(mealy.step(rival, *input)) {
                Some((own, other)) if own.output != other.output => return Fate::Separated,
                Some((own, other)) => (state, rival) = (own.target, other.target),
                None => return Fate::Lost,
            }
        }
        if self.separation.separable(state, rival) { Fate::Open(rival) } else { Fate::Lost }
    }

    /// Cuts each word back to the last input that no other word makes redundant.
    fn trim(&mut self, probes: &mut Vec<Probe>) {
        self.random.shuffle(probes);
        let mut counts = vec![0; probes.first().map_or(0, |probe| probe.lengths.len())];
        for probe in probes.iter() {
            counts.iter_mut().zip(&probe.lengths).for_each(|(n, at)| *n += u32::from(*at > 0));
        }
        for probe in probes.iter_mut() {
            let alone = probe.lengths.iter().zip(&counts).filter(|(_, count)| **count == 1);
            let needed = alone.map(|(length, _)| *length).max().unwrap_or(0);
            probe.word.truncate(needed as usize);
            for (length, count) in probe.lengths.iter_mut().zip(&mut counts) {
                if *length > needed {
                    (*length, *count) = (0, *count - 1);
                }
            }
        }
        self.work_left -= (counts.len() * probes.len()) as i64;
        probes.retain(|probe| !probe.word.is_empty());
    }
}

/// What a word does with a rival.
enum Fate {
    Separated,
    /// No extension separates it.
    Lost,
    /// It has come to this state.
    Open(State),
}
