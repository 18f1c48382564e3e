//! Random runs of two sides that differ only in some actions. A run starts at a known state, takes
//! steps until the sides are apart, and then goes on for as long as they stay so.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashSet;

use super::{Archive, Runner, Saved, Stepped, Walk};
use crate::reach::System;

/// How many steps may set the sides apart, and how many may then show it.
const INFECTING_STEPS: usize = 2;
const REVEALING_STEPS: usize = 12;
/// One run in this many first takes a few steps of any kind, since the known states are not all.
const ROAMING: u8 = 3;
const ROAMING_STEPS: usize = 6;
/// How many other values are tried for a variable, to see whether the lead needs it.
const OTHER_VALUES: usize = 40;
/// For each variable in which a state differs from the lead, it is extended this many times less.
const PENALTY: u64 = 4;
const MOST_CELLS: usize = 10_000;
/// An extension has up to this many actions, and ends after this many steps that show it no new cell.
const MOST_ACTIONS: usize = 3;
const PATIENCE: usize = 30;
const LONGEST_EXTENSION: usize = 100;

/// A step that sets the sides apart, from a state that need not be reachable.
pub(crate) struct Lead {
    pub state: Vec<i64>,
    pub action: usize,
    pub inputs: Vec<i64>,
}

/// The search for one system. Each way of searching walks until the walk's work is spent.
pub(crate) struct Divergence<'d> {
    pub system: &'d System,
    pub archive: &'d Archive,
    /// The positions of the actions in which the sides differ, with 0 for the start.
    pub actions: &'d [usize],
    pub lead: Option<Lead>,
    pub are_apart: &'d (dyn Fn(&[i64]) -> bool + Sync),
}

impl Divergence<'_> {
    /// Tries the differing actions after all kinds of known runs.
    pub fn scatter(&self, walk: &mut Walk) {
        while walk.may_go_on() {
            if !self.archive.resume(walk) {
                continue;
            }
            let lead = self.lead.as_ref().filter(|_| walk.rng.u8(..4) > 0);
            if lead.is_none() && walk.rng.u8(..ROAMING) == 0 {
                walk.draw_odds();
                (0..walk.rng.usize(1..=ROAMING_STEPS)).for_each(|_| _ = walk.insistent_step());
            }
            walk.take_only(self.actions);
            let is_apart = match lead {
                Some(lead) => walk.given_step(lead.action, &lead.inputs) && self.is_apart(walk),
                None => (0..INFECTING_STEPS).any(|_| walk.insistent_step() && self.is_apart(walk)),
            };
            if is_apart {
                self.reveal(walk);
            }
        }
    }

    /// Heads for the lead's state, by a best-first search over the values of just the variables
    /// that the lead needs. That finds states which take many particular steps in a row.
    pub fn approach(&self, walk: &mut Walk) {
        let Some(lead) = self.lead.as_ref().filter(|_| !self.archive.runs.is_empty()) else {
            return self.scatter(walk);
        };
        let needed: Vec<usize> =
            (0..lead.state.len() / 2).filter(|at| self.needs(lead, *at, walk)).collect();
        let helps = |action: &usize| {
            let mut written = self.system.action(*action).updates.iter().map(|it| it.0);
            *action == lead.action || written.any(|at| needed.contains(&at))
        };
        let actions: Vec<usize> = (1..=self.system.actions.len()).filter(helps).collect();
        let cell =
            |state: &[i64]| Vec::from_iter(needed.iter().map(|at| self.archive.class(*at, state)));
        let mut frontier = Frontier { goal: cell(&lead.state), ..Frontier::default() };
        let mut known = Vec::from_iter(&self.archive.runs);
        known.sort_by_key(|run| run.len());
        known.into_iter().for_each(|run| frontier.add(&cell(run.state()), || run.clone()));
        while let Some(run) = frontier.next().filter(|_| walk.may_go_on()) {
            walk.resume(run);
            // A counter goes round only on a run that has few actions, and none that resets it.
            let size = walk.rng.usize(1..=MOST_ACTIONS);
            let mut few = walk.rng.choose_multiple(actions.iter().copied(), size);
            few.extend((size == 1).then(|| walk.rng.usize(1..=self.system.actions.len())));
            few.sort_unstable();
            let (mut visited, mut idle) = (FxHashSet::default(), 0);
            while idle < PATIENCE && visited.len() < LONGEST_EXTENSION && walk.may_go_on() {
                let here = cell(walk.runner.state());
                if !visited.contains(&here) {
                    frontier.add(&here, || walk.save());
                    let mark = walk.mark();
                    if frontier.distance(&here) <= 1
                        && walk.given_step(lead.action, &lead.inputs)
                        && self.is_apart(walk)
                    {
                        self.reveal(walk);
                    }
                    walk.rewind(&mark);
                    visited.insert(here);
                    idle = 0;
                }
                walk.take_only(&few);
                idle += if walk.insistent_step() { 1 } else { 2 };
                if self.is_apart(walk) {
                    self.reveal(walk);
                    break;
                }
            }
        }
    }

    /// Whether some other value of a variable and its twin spoils the lead.
    fn needs(&self, lead: &Lead, variable: usize, walk: &mut Walk) -> bool {
        let spoils = |runner: &mut Runner, value: i64| {
            runner.state_mut().copy_from_slice(&lead.state);
            for at in [variable, variable + lead.state.len() / 2] {
                runner.state_mut()[at] = value;
            }
            if runner.step(lead.action, &lead.inputs) == Stepped::Proceeded {
                runner.commit();
            }
            runner.hits.is_empty() && !(self.are_apart)(runner.state())
        };
        let (runs, mut tried) = (&self.archive.runs, vec![lead.state[variable]]);
        (0..OTHER_VALUES).any(|_| {
            let value = runs[walk.rng.usize(..runs.len())].state()[variable];
            !tried.contains(&value) && {
                tried.push(value);
                spoils(&mut walk.runner, value)
            }
        })
    }

    fn reveal(&self, walk: &mut Walk) {
        walk.draw_odds();
        // Each longer class of runs gets about the same work.
        let steps = REVEALING_STEPS << walk.rng.u8(..).trailing_zeros().min(4);
        (0..steps).all(|_| walk.may_go_on() && (!walk.insistent_step() || self.is_apart(walk)));
    }

    fn is_apart(&self, walk: &Walk) -> bool {
        (self.are_apart)(walk.runner.state())
    }
}

/// A run for each cell, which is a list of values of the variables that matter.
#[derive(Default)]
struct Frontier {
    goal: Vec<i64>,
    seen: FxHashSet<Vec<i64>>,
    /// Each with the price of extending it once.
    runs: Vec<(Saved, u64)>,
    /// For each run, what it will have cost after the next time.
    queue: BinaryHeap<Reverse<(u64, usize)>>,
}

impl Frontier {
    fn distance(&self, cell: &[i64]) -> usize {
        cell.iter().zip(&self.goal).filter(|(own, wanted)| own != wanted).count()
    }

    fn add(&mut self, cell: &[i64], run: impl FnOnce() -> Saved) {
        if self.runs.len() < MOST_CELLS && self.seen.insert(cell.to_vec()) {
            let price = PENALTY.saturating_pow(self.distance(cell) as u32);
            self.queue.push(Reverse((price, self.runs.len())));
            self.runs.push((run(), price));
        }
    }

    fn next(&mut self) -> Option<&Saved> {
        let Reverse((paid, at)) = self.queue.pop()?;
        self.queue.push(Reverse((paid.saturating_add(self.runs[at].1), at)));
        Some(&self.runs[at].0)
    }
}
