//! Taking compiled steps.

use super::processor::Processor;
use super::program::{Code, Part, Program, Register, Slot};
use crate::Budget;
use crate::reach::TargetId;

/// What a step costs beyond its instructions, in instructions.
const STEP_OVERHEAD: u64 = 20;
/// [`Runner::sweep`] works out this many steps at once.
const LANES: usize = 16;
/// An instruction for all lanes costs about as much as this many for one.
const WIDE_PRICE: u64 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stepped {
    /// The inputs are not allowed, so there is no such step.
    Refused,
    /// The step may have reached targets, but the run ends with it.
    Halted,
    Proceeded,
    /// A number did not fit, so nothing is known about the step.
    Inexact,
}

/// Reads a budget only now and then, since the time costs more than a step.
pub(crate) struct BudgetPoll<'b> {
    budget: &'b Budget,
    /// In the runner's work.
    next: u64,
}

impl<'b> BudgetPoll<'b> {
    pub fn new(budget: &'b Budget) -> Self {
        Self { budget, next: 0 }
    }

    #[inline]
    pub fn is_spent(&mut self, runner: &Runner) -> bool {
        const WORK_BETWEEN_POLLS: u64 = 100_000;
        if runner.work >= self.next && !self.budget.is_spent() {
            self.next = runner.work + WORK_BETWEEN_POLLS;
        }
        runner.work >= self.next
    }
}

/// Takes trial steps from one state.
pub(crate) struct Runner<'p> {
    pub program: &'p Program,
    /// Its first registers hold the state.
    narrow: Processor<'p, 1>,
    wide: Option<Box<Processor<'p, LANES>>>,
    /// The values that the last step changed, if it proceeded.
    pub writes: Vec<(usize, i64)>,
    /// The targets that the last step reached.
    pub hits: Vec<TargetId>,
    /// Instructions run so far: a clock that is the same on every run.
    pub work: u64,
}

impl<'p> Runner<'p> {
    pub fn new(program: &'p Program) -> Self {
        let narrow = Processor::new(program);
        Self { program, narrow, wide: None, writes: Vec::new(), hits: Vec::new(), work: 0 }
    }

    pub fn state(&self) -> &[i64] {
        self.narrow.registers[..self.program.state.len()].as_flattened()
    }

    pub fn state_mut(&mut self) -> &mut [i64] {
        self.narrow.registers[..self.program.state.len()].as_flattened_mut()
    }

    /// Works out a step. The state stays as it is until [`Runner::commit`].
    pub fn step(&mut self, action: usize, inputs: &[i64]) -> Stepped {
        let code = match self.program.variants[action].as_slice() {
            [] => &self.program.actions[action],
            variants => {
                let place = |number: u64, (slot, value): (&Slot, &i64)| {
                    number * (slot.high.abs_diff(slot.low) + 1) + value.abs_diff(slot.low)
                };
                &variants[self.program.inputs[action].iter().zip(inputs).fold(0, place) as usize]
            }
        };
        self.run::<false>(code, inputs)
    }

    /// Like [`Runner::step`], and records the comparisons.
    pub(super) fn probe(&mut self, action: usize, inputs: &[i64]) -> Stepped {
        self.narrow.differences.clear();
        self.run::<true>(&self.program.actions[action], inputs)
    }

    /// For each comparison of the last probe, its result register and its sides' difference.
    pub(super) fn differences(&self) -> &[(Register, i64)] {
        &self.narrow.differences
    }

    /// Like [`Runner::step`] for each value of one input in turn, whose range must be bounded.
    /// Says whether it got to the end.
    pub fn sweep(
        &mut self,
        action: usize,
        inputs: &mut [i64],
        which: usize,
        mut visit: impl FnMut(&Self, &[i64], Stepped),
        mut goes_on: impl FnMut(&Self) -> bool,
    ) -> bool {
        let (program, slot) = (self.program, self.program.inputs[action][which]);
        let code = &program.actions[action];
        let is_worth_it =
            program.variants[action].is_empty() && slot.high.abs_diff(slot.low) >= 2 * WIDE_PRICE;
        let mut wide = is_worth_it.then(|| self.widened(code, inputs));
        for first in (slot.low..=slot.high).step_by(LANES) {
            if !goes_on(self) {
                return false;
            }
            let last = first.saturating_add(LANES as i64 - 1).min(slot.high);
            if let Some(wide) = &mut wide {
                wide.registers[code.inputs[which] as usize] =
                    std::array::from_fn(|lane| first.saturating_add(lane as i64).min(last));
                wide.begin_step();
                parts(code, self.state()).for_each(|part| wide.run::<false>(&part.code));
                self.work += WIDE_PRICE * wide.work;
            }
            for (lane, value) in (first..=last).enumerate() {
                inputs[which] = value;
                // A number that does not fit may belong to another lane, or to an arm not taken.
                let stepped = match wide.as_deref().filter(|wide| !wide.inexact) {
                    Some(wide) => self.conclude(code, Some((wide, lane))),
                    None => self.step(action, inputs),
                };
                visit(self, inputs, stepped);
            }
        }
        self.wide = wide.or(self.wide.take());
        true
    }

    /// A processor with the state and the inputs in every lane.
    fn widened(&mut self, code: &Code, inputs: &[i64]) -> Box<Processor<'p, LANES>> {
        let mut wide = self.wide.take().unwrap_or_else(|| Processor::new(self.program).into());
        let places = code.inputs.iter().map(|register| *register as usize);
        for (at, value) in self.state().iter().enumerate().chain(places.zip(inputs)) {
            wide.registers[at] = [*value; LANES];
        }
        self.work += self.program.state.len() as u64;
        wide
    }

    pub fn commit(&mut self) {
        for (at, value) in &self.writes {
            self.narrow.registers[*at] = [*value];
        }
    }

    /// The state's signed distance from the turning point of each comparison.
    pub(super) fn distances(&mut self) -> Vec<i64> {
        let distances = &self.program.distances;
        self.narrow.begin_step();
        self.narrow.run::<false>(&distances.code);
        self.work += self.narrow.work;
        distances.writes.iter().map(|write| self.narrow.registers[write.1 as usize][0]).collect()
    }

    fn run<const RECORD: bool>(&mut self, code: &Code, inputs: &[i64]) -> Stepped {
        let narrow = &mut self.narrow;
        for (register, value) in code.inputs.iter().zip(inputs) {
            narrow.registers[*register as usize] = [*value];
        }
        narrow.begin_step();
        narrow.run::<RECORD>(&code.always.code);
        for (at, parts) in &code.located {
            if let Some(part) = parts.get(narrow.registers[*at][0]) {
                narrow.run::<RECORD>(&part.code);
            }
        }
        self.work += narrow.work;
        let stepped = self.conclude(code, None);
        if self.narrow.inexact {
            self.hits.clear();
            return Stepped::Inexact;
        }
        stepped
    }

    /// Reads the results of a step, from a lane of a wide processor or else from the narrow one.
    #[inline(always)]
    fn conclude(&mut self, code: &Code, wide: Option<(&Processor<LANES>, usize)>) -> Stepped {
        let own = self.narrow.registers.as_flattened();
        let value = |register: Register| match wide {
            Some((wide, lane)) => wide.registers[register as usize][lane % LANES],
            None => own[register as usize],
        };
        let all = |conditions: &[Register]| conditions.iter().all(|register| value(*register) != 0);
        let (mut allowed, mut proceeds) = (true, true);
        self.writes.clear();
        self.hits.clear();
        self.work += STEP_OVERHEAD;
        for part in parts(code, own) {
            self.work += (part.writes.len() + part.hits.len()) as u64;
            for (at, register) in &part.writes {
                if own[*at] != value(*register) {
                    self.writes.push((*at, value(*register)));
                }
            }
            self.hits.extend(part.hits.iter().filter(|hit| value(hit.1) != 0).map(|hit| hit.0));
            (allowed, proceeds) = (allowed && all(&part.allowed), proceeds && all(&part.proceeds));
        }
        if !allowed {
            self.hits.clear();
            return Stepped::Refused;
        }
        if proceeds { Stepped::Proceeded } else { Stepped::Halted }
    }
}

/// The parts of an action's code that apply in a state.
#[inline(always)]
fn parts<'c>(code: &'c Code, state: &[i64]) -> impl Iterator<Item = &'c Part> {
    let located = code.located.iter().filter_map(|(at, parts)| parts.get(state[*at]));
    std::iter::once(&code.always).chain(located)
}
