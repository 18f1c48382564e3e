//! Making a witness shorter and its values smaller by trial.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Program, Runner, Stepped, to_fixed};
use crate::reach::{Move, TargetId, Witness};

const MOST_WORK: u64 = 6_000_000;
/// In a longer witness, the repetition that lets it be shown folded is worth more than a few steps.
const MOST_MOVES: usize = 600;

type Moves = Vec<(usize, Vec<i64>)>;

struct Shrinker<'p> {
    runner: Runner<'p>,
    target: TargetId,
    moves: Moves,
}

/// A witness for the target that has no more moves than the given one.
pub(crate) fn shrink(program: &Program, target: TargetId, witness: &Witness) -> Witness {
    let Some(moves) = fixed(program, witness) else { return witness.clone() };
    let mut shrinker = Shrinker { runner: Runner::new(program), target, moves };
    shrinker.drop_cycles();
    shrinker.lower_everywhere();
    while shrinker.moves.len() <= MOST_MOVES {
        let before = shrinker.moves.clone();
        shrinker.drop_moves();
        shrinker.lower_values();
        if shrinker.moves == before {
            break;
        }
    }
    let moves = shrinker.moves.iter().map(|(action, inputs)| program.to_move(*action, inputs));
    Witness::new(moves.collect(), witness.shortest)
}

/// The witness up to the move that reaches the target, if one does.
pub(crate) fn confirmed(program: &Program, target: TargetId, witness: &Witness) -> Option<Witness> {
    let mut shrinker = Shrinker { runner: Runner::new(program), target, moves: Vec::new() };
    shrinker.adopt(fixed(program, witness)?).then(|| witness.prefix(shrinker.moves.len()))
}

fn fixed(program: &Program, witness: &Witness) -> Option<Moves> {
    let fixed = |it: &Move| Some((it.action, to_fixed(&program.inputs[it.action], &it.inputs)?));
    witness.moves().iter().map(fixed).collect()
}

impl Shrinker<'_> {
    /// Adopts the moves, up to the first that reaches the target, if one does. Every change passes
    /// this replay, so a wrong guess, such as two states with one hash, loses nothing.
    fn adopt(&mut self, mut moves: Moves) -> bool {
        for (position, (action, inputs)) in moves.iter().enumerate() {
            let stepped = self.runner.step(*action, inputs);
            if self.runner.hits.contains(&self.target) {
                moves.truncate(position + 1);
                self.moves = moves;
                return true;
            }
            if stepped != Stepped::Proceeded {
                break;
            }
            self.runner.commit();
        }
        false
    }

    /// Leaves out what lies between two visits to the same state.
    fn drop_cycles(&mut self) {
        let (mut kept, mut visits) =
            (Vec::<(u64, usize)>::new(), FxHashMap::<u64, usize>::default());
        let Some((last, earlier)) = self.moves.split_last() else { return };
        for (position, (action, inputs)) in earlier.iter().enumerate() {
            self.runner.step(*action, inputs);
            self.runner.commit();
            let state = FxBuildHasher.hash_one(self.runner.state());
            let is_kept = |at: &&usize| kept.get(**at).is_some_and(|visit| visit.0 == state);
            match visits.get(&state).filter(is_kept) {
                Some(at) => kept.truncate(at + 1),
                None => {
                    visits.insert(state, kept.len());
                    kept.push((state, position));
                }
            }
        }
        if kept.len() < earlier.len() {
            self.adopt(kept.iter().map(|visit| &earlier[visit.1]).chain([last]).cloned().collect());
        }
    }

    fn drop_moves(&mut self) {
        let mut width = self.moves.len() / 2;
        while width > 0 {
            let mut first = 1;
            while first + width < self.moves.len() && self.runner.work < MOST_WORK {
                if !self.adopt([&self.moves[..first], &self.moves[first + width..]].concat()) {
                    first += if width > 4 { width } else { 1 };
                }
            }
            width = if width > 4 { width / 2 } else { width - 1 };
        }
    }

    /// Tries the smallest value for one input in all moves of its action at once.
    fn lower_everywhere(&mut self) {
        let inputs = &self.runner.program.inputs;
        for (action, slots) in inputs.iter().enumerate() {
            for (which, slot) in slots.iter().enumerate() {
                let differs =
                    |step: &(usize, Vec<i64>)| step.0 == action && step.1[which] != slot.smallest();
                if self.runner.work < 10 * MOST_WORK && self.moves.iter().any(differs) {
                    let mut moves = self.moves.clone();
                    let own = moves.iter_mut().filter(|step| step.0 == action);
                    own.for_each(|step| step.1[which] = slot.smallest());
                    self.adopt(moves);
                }
            }
        }
    }

    fn lower_values(&mut self) {
        for position in 0..self.moves.len() {
            let inputs = self.moves.get(position).map_or(0, |step| step.1.len());
            (0..inputs).for_each(|which| self.lower(position, which));
        }
    }

    /// Tries smaller values for one input: alone, and together with all that equal it.
    fn lower(&mut self, position: usize, which: usize) {
        let Some((action, inputs)) = self.moves.get(position) else { return };
        let (slots, old) = (&self.runner.program.inputs, inputs[which]);
        let slot = slots[*action][which];
        let small = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, -1]
            .map(|count| slot.smallest().saturating_add(count * slot.unit));
        let rounded = [old / 2, old.saturating_sub(old.signum() * slot.unit), old]
            .map(|v| v / slot.unit * slot.unit);
        let weight = |value: i64| (value % slot.unit != 0, value.unsigned_abs(), value < 0);
        let lower = |new: &i64| weight(*new) < weight(old) && (slot.low..=slot.high).contains(new);
        for new in small.into_iter().chain(rounded).filter(lower) {
            if self.runner.work >= 2 * MOST_WORK {
                return;
            }
            let (mut alone, mut together) = (self.moves.clone(), self.moves.clone());
            self.runner.work += 20 * alone.len() as u64;
            alone[position].1[which] = new;
            for (action, inputs) in &mut together[position..] {
                for (value, other) in inputs.iter_mut().zip(&slots[*action]) {
                    if *value == old
                        && other.unit == slot.unit
                        && (other.low..=other.high).contains(&new)
                    {
                        *value = new;
                    }
                }
            }
            let differ = alone != together;
            if self.adopt(alone) || differ && self.adopt(together) {
                return;
            }
        }
    }
}
