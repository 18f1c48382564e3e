//! One concrete run, which can be extended at random, repeated in part, and cut back.

use bitvec::vec::BitVec;
use fastrand::Rng;

use super::boundaries::{beside, boundaries};
use super::program::{Program, Register, Slot};
use super::{BudgetPoll, Runner, Stepped};
use crate::Budget;
use crate::reach::{MOST_MOVES, System, TargetId, Witness};

/// Why an input got its value, so that a repetition can choose likewise in another state.
#[derive(Clone, Copy, Debug)]
enum Rule {
    Constant,
    /// On the boundary of this comparison (0), or just below (-1) or above it (1).
    Boundary(Register, i64),
    /// On the first boundary above 0. For a wait, that is the next timeout, whichever it is.
    First,
}

/// A point of the run to come back to.
pub(super) struct Mark {
    pub moves: usize,
    pub state: Vec<i64>,
}

/// A whole run to come back to.
#[derive(Clone)]
pub(crate) struct Saved {
    moves: Vec<(u32, u32)>,
    values: Vec<i64>,
    rules: Vec<Rule>,
    state: Vec<i64>,
}

impl Saved {
    pub fn len(&self) -> usize {
        self.moves.len()
    }

    pub fn state(&self) -> &[i64] {
        &self.state
    }

    /// Each action, with values that begin with its inputs.
    pub fn moves(&self) -> impl Iterator<Item = (usize, &[i64])> {
        self.moves.iter().map(|(action, first)| (*action as usize, &self.values[*first as usize..]))
    }
}

pub(crate) struct Walk<'p> {
    pub runner: Runner<'p>,
    pub rng: Rng,
    poll: BudgetPoll<'p>,
    /// Each move's action, and where its inputs start in `values` and `rules`.
    moves: Vec<(u32, u32)>,
    values: Vec<i64>,
    rules: Vec<Rule>,
    inputs: Vec<i64>,
    chosen: Vec<Rule>,
    /// The targets that have not been reached yet.
    pub open: BitVec,
    /// Targets reached on the current run, each with the number of moves up to it.
    pending: Vec<(TargetId, usize)>,
    found: Vec<(TargetId, Witness)>,
    /// The value of the runner's clock at which to stop.
    pub until: u64,
    /// The odds of each action, summed up.
    odds: Vec<u32>,
    /// An input with few values is drawn at random, which is cheaper than aiming it at a boundary.
    pub(super) draws_uniformly: bool,
}

impl<'p> Walk<'p> {
    pub fn new(program: &'p Program, open: BitVec, seed: u64, budget: &'p Budget) -> Self {
        Self {
            runner: Runner::new(program),
            rng: Rng::with_seed(seed),
            poll: BudgetPoll::new(budget),
            moves: Vec::new(),
            values: Vec::new(),
            rules: Vec::new(),
            inputs: Vec::new(),
            chosen: Vec::new(),
            open,
            pending: Vec::new(),
            found: Vec::new(),
            until: 0,
            draws_uniformly: false,
            odds: (1..program.inputs.len() as u32).collect(),
        }
    }

    /// A walk that looks for states, and for no target.
    pub fn aimless(program: &'p Program, system: &System, budget: &'p Budget) -> Self {
        Self::new(program, BitVec::repeat(false, system.targets), 0, budget)
    }

    /// Whether there is work left to spend.
    pub fn may_go_on(&mut self) -> bool {
        self.runner.work += 1;
        self.runner.work < self.until && !self.poll.is_spent(&self.runner)
    }

    pub fn len(&self) -> usize {
        self.moves.len()
    }

    /// The witnesses found since the last call.
    pub fn take_witnesses(&mut self) -> Vec<(TargetId, Witness)> {
        self.record_witnesses();
        std::mem::take(&mut self.found)
    }

    fn record_witnesses(&mut self) {
        let Some((_, longest)) = self.pending.last() else { return };
        let to_move = |(action, first): &(u32, u32)| {
            self.runner.program.to_move(*action as usize, &self.values[*first as usize..])
        };
        let run = Witness::new(self.moves[..*longest].iter().map(to_move).collect(), false);
        self.found
            .extend(self.pending.drain(..).map(|(target, length)| (target, run.prefix(length))));
    }

    pub(super) fn mark(&self) -> Mark {
        Mark { moves: self.moves.len(), state: self.runner.state().to_vec() }
    }

    pub(super) fn rewind(&mut self, mark: &Mark) {
        self.cut(mark.moves);
        self.runner.state_mut().copy_from_slice(&mark.state);
    }

    pub(super) fn save(&self) -> Saved {
        let (moves, values, rules) = (self.moves.clone(), self.values.clone(), self.rules.clone());
        Saved { moves, values, rules, state: self.runner.state().to_vec() }
    }

    pub(super) fn resume(&mut self, run: &Saved) {
        self.cut(0);
        self.moves.clone_from(&run.moves);
        self.values.clone_from(&run.values);
        self.rules.clone_from(&run.rules);
        self.runner.state_mut().copy_from_slice(&run.state);
        self.runner.work += (run.moves.len() + run.state.len()) as u64;
    }

    fn cut(&mut self, moves: usize) {
        if self.pending.last().is_some_and(|(_, length)| *length > moves) {
            self.record_witnesses();
        }
        if let Some((_, first)) = self.moves.get(moves) {
            self.values.truncate(*first as usize);
            self.rules.truncate(*first as usize);
            self.moves.truncate(moves);
        }
    }

    /// Starts a new run with new parameters. Like a swarm test it favours a few actions, since a
    /// buffer fills only on a run that seldom drains it.
    pub fn restart(&mut self) -> bool {
        const TRIES: usize = 20;
        self.cut(0);
        self.draw_odds();
        (0..TRIES).any(|_| self.random_move(0, true))
    }

    pub(super) fn draw_odds(&mut self) {
        let (actions, skewed) = (self.odds.len(), self.rng.u8(..3) > 0);
        let mut total = 0;
        for odds in &mut self.odds {
            total += if skewed && self.rng.usize(..actions.min(4)) == 0 { 60 } else { 1 };
            *odds = total;
        }
        self.runner.work += actions as u64;
    }

    /// Favours no action on this run.
    pub(super) fn even_odds(&mut self) {
        self.odds.iter_mut().zip(1..).for_each(|(odds, total)| *odds = total);
    }

    /// Takes no actions but those at these positions, unless there are none such.
    pub(super) fn take_only(&mut self, actions: &[usize]) {
        let mut total = 0;
        for (odds, action) in self.odds.iter_mut().zip(1..) {
            total += u32::from(actions.binary_search(&action).is_ok());
            *odds = total;
        }
        if total == 0 {
            self.even_odds();
        }
    }

    /// Tries a random step, and says whether the run grew. Steps that change nothing are dropped.
    pub fn random_step(&mut self) -> bool {
        self.draw_action().is_some_and(|action| self.random_move(action, true))
    }

    /// Like [`Walk::random_step`], but tries more inputs for the action while that is cheap. An
    /// action that few inputs bring to life is then taken as often as the others.
    pub fn insistent_step(&mut self) -> bool {
        const MOST_TRIES: usize = 24;
        let Some(action) = self.draw_action() else { return false };
        let program = self.runner.program;
        let enough = self.runner.work + program.size() as u64 / 4;
        for _ in 0..if program.inputs[action].is_empty() { 1 } else { MOST_TRIES } {
            self.draws_uniformly = self.rng.u8(..16) > 0;
            // Aiming an input costs two more steps. A wait is of little use without it.
            let is_timed = program.inputs[action].iter().any(|slot| slot.unit > 1);
            let may_aim = is_timed || !self.draws_uniformly || self.rng.u8(..5) == 0;
            let grew = self.random_move(action, may_aim);
            if grew || !self.runner.hits.is_empty() || self.runner.work >= enough {
                return grew;
            }
        }
        false
    }

    fn draw_action(&mut self) -> Option<usize> {
        let drawn = self.rng.u32(..*self.odds.last()?);
        Some(1 + self.odds.partition_point(|odds| *odds <= drawn))
    }

    fn random_move(&mut self, action: usize, may_aim: bool) -> bool {
        let slots = &self.runner.program.inputs[action];
        self.inputs.clear();
        self.chosen.clear();
        for slot in slots {
            let value = self.plain_value(*slot);
            self.inputs.push(value);
            self.chosen.push(Rule::Constant);
        }
        let aimed = self.rng.u8(..5) > 0 && may_aim;
        let shift = self.rng.usize(..slots.len().max(1));
        for which in (0..slots.len()).map(|which| (which + shift) % slots.len()) {
            if self.is_uniform(slots[which]) {
                self.inputs[which] = self.rng.i64(slots[which].low..=slots[which].high);
            } else if aimed && slots[which].used && self.rng.u8(..8) > 0 {
                let is_first = slots[which].unit > 1 && self.rng.bool();
                self.aim(action, which, is_first.then_some(Rule::First));
            }
        }
        self.take(action)
    }

    fn is_uniform(&self, slot: Slot) -> bool {
        const FEW_VALUES: u64 = 32;
        self.draws_uniformly && slot.high.abs_diff(slot.low) < FEW_VALUES
    }

    fn plain_value(&mut self, slot: Slot) -> i64 {
        let state = self.runner.program.state.as_slice();
        let near = |count: i64| slot.smallest().saturating_add(count * slot.unit);
        let value = match self.rng.u8(..16) {
            _ if !slot.used => slot.smallest(),
            0 if slot.bounded => slot.high,
            1 if slot.bounded => slot.low,
            2..=5 if slot.bounded => self.rng.i64(slot.low..=slot.high),
            0 | 2 => near(self.rng.i64(0..1000)),
            1 => near(-self.rng.i64(1..4)),
            6 if !state.is_empty() => {
                let at = self.rng.usize(..state.len());
                (self.runner.state()[at] / state[at].unit).saturating_mul(slot.unit)
            }
            3..=9 => near(self.rng.i64(0..16)),
            _ => near(self.rng.i64(0..4)),
        };
        value.clamp(slot.low, slot.high)
    }

    /// Moves an input to the boundary of a rule, or to any.
    fn aim(&mut self, action: usize, which: usize, wanted: Option<Rule>) {
        let slot = self.runner.program.inputs[action][which];
        let found = boundaries(&mut self.runner, action, &mut self.inputs, which);
        let (boundary, side) = match wanted {
            Some(Rule::Constant) => return,
            Some(Rule::First) => (found.iter().filter(|it| it.1 > 0).min_by_key(|it| it.1), 0),
            Some(Rule::Boundary(comparison, side)) => {
                (found.iter().find(|other| other.0 == comparison), side)
            }
            None => (self.rng.choice(&found), [-1, 0, 0, 1][self.rng.usize(..4)]),
        };
        if let Some((comparison, root)) = boundary {
            let value = if side == 0 { *root } else { beside(slot, *root, side, &found) };
            if (slot.low..=slot.high).contains(&value) {
                (self.inputs[which], self.chosen[which]) =
                    (value, wanted.unwrap_or(Rule::Boundary(*comparison, side)));
            }
        }
    }

    /// Takes an action with these inputs, and says whether the run grew.
    pub(super) fn given_step(&mut self, action: usize, inputs: &[i64]) -> bool {
        inputs.clone_into(&mut self.inputs);
        self.chosen.clear();
        self.chosen.resize(inputs.len(), Rule::Constant);
        self.take(action)
    }

    /// Takes the action of an earlier move again, with its inputs chosen by the same rules.
    pub(super) fn repeat(&mut self, earlier: usize) -> bool {
        let (action, first) = (self.moves[earlier].0 as usize, self.moves[earlier].1 as usize);
        let inputs = first..first + self.runner.program.inputs[action].len();
        self.values[inputs.clone()].clone_into(&mut self.inputs);
        self.rules[inputs].clone_into(&mut self.chosen);
        for which in 0..self.inputs.len() {
            if !matches!(self.chosen[which], Rule::Constant) {
                self.aim(action, which, Some(self.chosen[which]));
            }
        }
        self.take(action)
    }

    fn take(&mut self, action: usize) -> bool {
        let length = self.moves.len();
        if length >= MOST_MOVES {
            return false;
        }
        let stepped = self.runner.step(action, &self.inputs);
        self.moves.push((action as u32, self.values.len() as u32));
        self.values.extend(&self.inputs);
        self.rules.extend(&self.chosen);
        for target in &self.runner.hits {
            if self.open.replace(target.0, false) {
                self.pending.push((*target, length + 1));
                if self.open.not_any() {
                    self.until = 0;
                }
            }
        }
        let grew = stepped == Stepped::Proceeded && (action == 0 || !self.runner.writes.is_empty());
        if grew {
            self.runner.commit()
        } else {
            self.cut(length)
        }
        grew
    }
}
