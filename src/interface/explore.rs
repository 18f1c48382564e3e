//! Looking for ways through the controller with the words of the input fields alone.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hash::BuildHasher;

use distinguo_solvers::Budget;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::tester::{Move, Record, Situation, Tester};
use crate::error::Result;
use crate::ids::IdVec;
use crate::model::{InputId, Machine, StateId, Trigger};

/// The moves worth trying.
pub(super) struct Explorer<'t> {
    pub tester: &'t Tester<'t>,
    pub budget: &'t Budget,
    /// Each with the class that it was chosen for.
    pub fields: IdVec<InputId, Vec<(usize, Move)>>,
    inputs: IdVec<StateId, Vec<InputId>>,
}

/// A situation that one move leads to.
pub(super) struct Arrival<'a> {
    pub situation: &'a Situation,
    /// What the last move covers.
    pub record: &'a Record,
    nodes: &'a [(usize, &'a Move)],
    last: (usize, &'a Move),
}

impl Arrival<'_> {
    /// The moves from where the search began.
    pub fn plan(&self) -> Vec<Move> {
        let parent = |(node, _): &(usize, &Move)| Some(self.nodes[node.checked_sub(1)?]);
        let mut plan: Vec<Move> =
            std::iter::successors(Some(self.last), parent).map(|node| node.1.clone()).collect();
        plan.reverse();
        plan
    }
}

impl<'t> Explorer<'t> {
    /// `machine` is the model's first, as it was written.
    pub fn new(tester: &'t Tester, machine: &Machine, budget: &'t Budget) -> Self {
        let mut inputs: IdVec<StateId, Vec<InputId>> =
            machine.states.iter().map(|_| Vec::new()).collect();
        let mut field = |input: InputId| {
            let mut moves: Vec<(usize, Move)> = Vec::new();
            let takes = |state: &StateId| {
                machine.levels(*state, Trigger::Input(input)).into_iter().flatten().next().is_some()
            };
            let mut states: FxHashSet<StateId> = machine.states.ids().filter(takes).collect();
            // Typical words go first, so that they are the ones that lead on.
            let mut goals: Vec<_> = tester.goals.of_input(input).map(|(_, goal)| goal).collect();
            goals.sort_by_key(|goal| goal.pin.is_some());
            for goal in goals {
                states.extend(&goal.states);
                let send = goal.word.clone().map(|word| (goal.class, Move::Send(input, word)));
                moves.extend(send.filter(|send| !moves.contains(send)));
            }
            states.into_iter().for_each(|state| inputs[state].push(input));
            moves
        };
        let fields = machine.inputs.ids().map(&mut field).collect();
        Self { tester, budget, fields, inputs }
    }

    /// How many words the fields have.
    pub fn words(&self) -> usize {
        self.fields.iter().map(Vec::len).sum()
    }

    /// Tries at most `effort` moves, until `is_done` says so. Situations with few abnormal inputs
    /// go first, then those in new states, then the near ones. A situation is followed up only if
    /// something about it is new, which keeps independent signals from multiplying.
    pub fn search(
        &self,
        from: &Situation,
        effort: usize,
        is_done: impl FnMut(&Arrival) -> bool,
    ) -> Result<()> {
        self.walk(from, effort, false, is_done)
    }

    /// The same search, but it leaves no states before it has seen every constraint input that can
    /// be had in them. That finds the ways that need many at once, though with detours.
    pub fn search_thoroughly(
        &self,
        effort: usize,
        is_done: impl FnMut(&Arrival) -> bool,
    ) -> Result<()> {
        self.walk(&self.tester.start, effort, true, is_done)
    }

    fn walk(
        &self,
        from: &Situation,
        mut effort: usize,
        gathers: bool,
        mut is_done: impl FnMut(&Arrival) -> bool,
    ) -> Result<()> {
        // Node 0 is the start, and node n is `nodes[n - 1]`: its parent, and the move from there.
        let mut nodes: Vec<(usize, &Move)> = Vec::new();
        let mut expanded = rustc_hash::FxHashMap::<usize, Situation>::default();
        let mut known = FxHashSet::default();
        novelty(from, &mut known);
        let mut queue = BinaryHeap::from([Reverse((0, Novelty::States, 0, 0usize))]);
        let mut record = Record::default();
        while let Some(Reverse((.., node))) = queue.pop().filter(|_| !self.budget.is_spent()) {
            let here = match node.checked_sub(1).map(|index| nodes[index]) {
                None => from.clone(),
                Some((parent, next)) => {
                    let mut here = expanded[&parent].clone();
                    self.tester.follow(&mut here, std::slice::from_ref(next), &mut record)?;
                    here
                }
            };
            if gathers && let Some(next) = self.gathering_move(&here)? {
                nodes.push((node, next));
                queue.push(Reverse((here.abnormal, Novelty::States, 0, nodes.len())));
                expanded.insert(node, here);
                continue;
            }
            for next in self.moves(&here) {
                let Some(left) = effort.checked_sub(1) else { return Ok(()) };
                effort = left;
                let mut there = here.clone();
                record.goals.clear();
                if !self.tester.follow(&mut there, std::slice::from_ref(next), &mut record)? {
                    continue;
                }
                if is_done(&Arrival {
                    situation: &there,
                    record: &record,
                    nodes: &nodes,
                    last: (node, next),
                }) {
                    return Ok(());
                }
                if let Some(novelty) = (!there.ended).then(|| novelty(&there, &mut known)).flatten()
                {
                    nodes.push((node, next));
                    queue.push(Reverse((there.abnormal, novelty, there.length, nodes.len())));
                }
            }
            expanded.insert(node, here);
        }
        Ok(())
    }

    /// A move that stays in the same states, and after which more has been seen.
    fn gathering_move(&self, here: &Situation) -> Result<Option<&Move>> {
        let seen = |now: &Situation| now.seen.iter().flatten().count();
        for next in self.moves(here) {
            let mut there = here.clone();
            if self.tester.follow(&mut there, std::slice::from_ref(next), &mut Record::default())?
                && control(&there) == control(here)
                && seen(&there) > seen(here)
            {
                return Ok(Some(next));
            }
        }
        Ok(None)
    }

    fn moves<'s>(&'s self, now: &Situation) -> Vec<&'s Move> {
        let released = |input: &'s InputId| {
            let field = self.fields[*input].iter();
            field.filter(move |(class, _)| self.tester.is_released(now, *input, *class))
        };
        let sends = self.inputs[now.state()].iter().flat_map(released).map(|(_, send)| send);
        sends.chain([&Move::Timeout]).collect()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Novelty {
    States,
    /// Within its states: a constraint input, the value of a cell, or the time left on a timer.
    Detail,
}

/// Facts are kept as hashes. A collision only hides a situation from this search.
fn novelty(now: &Situation, known: &mut FxHashSet<u64>) -> Option<Novelty> {
    let (states, before) = (control(now), known.len());
    let is_new = known.insert(states);
    for (sight, _) in now.seen.iter().enumerate().filter(|(_, seen)| seen.is_some()) {
        known.insert(FxBuildHasher.hash_one((states, sight)));
    }
    let values = now.configuration.iter().flat_map(|machine| {
        machine.cells.iter().map(Some).chain(machine.timers.iter().map(Option::as_ref))
    });
    known.extend(values.enumerate().map(|value| FxBuildHasher.hash_one((states, value))));
    (known.len() > before).then_some(if is_new { Novelty::States } else { Novelty::Detail })
}

/// A hash of the machines' states and the number of abnormal inputs.
pub(super) fn control(now: &Situation) -> u64 {
    let states = now.configuration.iter().map(|machine| machine.state);
    states.fold(now.abnormal as u64 + 1, |hash, state| FxBuildHasher.hash_one((hash, state)))
}
