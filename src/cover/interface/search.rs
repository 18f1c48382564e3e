//! Looking for runs of the controller with the words of the input fields alone.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hash::BuildHasher;

use distinguo_solvers::Budget;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::tester::{Move, Record, Situation, Tester};
use crate::explore::Tree;
use crate::ids::IdVec;
use crate::model::{InputId, Machine, StateId, Trigger};

/// The moves worth trying.
pub(super) struct Explorer<'t> {
    pub tester: &'t Tester<'t>,
    pub budget: Budget,
    /// Each with the class that it was chosen for.
    pub fields: IdVec<InputId, Vec<(usize, Move)>>,
    inputs: IdVec<StateId, Vec<InputId>>,
}

/// A situation that one move leads to.
pub(super) struct Arrival<'a> {
    pub situation: &'a Situation,
    /// What the last move covers.
    pub record: &'a Record,
    tree: &'a Tree<usize, &'a Move>,
    last: (usize, &'a Move),
}

impl Arrival<'_> {
    /// The moves from where the search began.
    pub fn plan(&self) -> Vec<Move> {
        self.tree.path(self.last.0, [self.last.1]).into_iter().cloned().collect()
    }
}

impl<'t> Explorer<'t> {
    /// `machine` is the model's first, as it was written.
    pub fn new(tester: &'t Tester, machine: &Machine, budget: Budget) -> Self {
        let mut inputs: IdVec<StateId, Vec<InputId>> =
            machine.states.iter().map(|_| Vec::new()).collect();
        let mut field = |input: InputId| {
            let mut moves: Vec<(usize, Move)> = Vec::new();
            let takes = |state: &StateId| {
                machine.levels(*state, Trigger::Input(input)).into_iter().flatten().next().is_some()
            };
            let mut states: FxHashSet<StateId> = machine.states.ids().filter(takes).collect();
            // Typical words go first, so that they are the ones that lead on.
            let mut goals: Vec<_> =
                tester.automata.goals.of_input(input).map(|(_, goal)| goal).collect();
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
    ///
    /// A search that `gathers` leaves no states before it has seen every constraint input that can
    /// be had in them. That finds the goals that need many at once, though with detours.
    pub fn search(
        &self,
        from: &Situation,
        (mut effort, gathers): (usize, bool),
        mut is_done: impl FnMut(&Arrival) -> bool,
    ) {
        // Situations are large, so a node is a number, and only those that are expanded are kept.
        let (mut tree, mut expanded) = (Tree::new([0]), FxHashMap::<usize, Situation>::default());
        let (mut known, mut record) = (FxHashSet::default(), Record::default());
        novelty(from, &mut known);
        let mut queue = BinaryHeap::from([Reverse((0, Novelty::States, 0, 0))]);
        while let Some(Reverse((.., node))) = queue.pop().filter(|_| !self.budget.is_spent()) {
            let parent = tree.parent(node);
            let mut here = parent.map_or(from, |(parent, _)| &expanded[&parent]).clone();
            if let Some((_, last)) = parent {
                self.tester.follow(&mut here, std::slice::from_ref(last), &mut record);
            }
            if gathers && let Some(next) = self.gathering_move(&here) {
                queue.push(Reverse((here.abnormal, Novelty::States, 0, tree.len())));
                tree.add(tree.len(), Some((node, next)));
                expanded.insert(node, here);
                continue;
            }
            for next in self.moves(&here) {
                let Some(left) = effort.checked_sub(1) else { return };
                effort = left;
                let mut there = here.clone();
                record.goals.clear();
                if !self.tester.follow(&mut there, std::slice::from_ref(next), &mut record) {
                    continue;
                }
                if is_done(&Arrival {
                    situation: &there,
                    record: &record,
                    tree: &tree,
                    last: (node, next),
                }) {
                    return;
                }
                if let Some(novelty) = (!there.ended).then(|| novelty(&there, &mut known)).flatten()
                {
                    queue.push(Reverse((there.abnormal, novelty, there.length, tree.len())));
                    tree.add(tree.len(), Some((node, next)));
                }
            }
            expanded.insert(node, here);
        }
    }

    /// A move that stays in the same states, and after which more has been seen.
    fn gathering_move(&self, here: &Situation) -> Option<&Move> {
        let seen = |now: &Situation| now.seen.iter().flatten().count();
        self.moves(here).into_iter().find(|next| {
            let after = self.tester.after(here, std::slice::from_ref(next));
            after.is_some_and(|(there, _)| {
                control(&there) == control(here) && seen(&there) > seen(here)
            })
        })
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
