//! The machine that runs compiled steps.

use super::program::{BlockId, Instruction, Part, Program, Register};
use crate::reach::TargetId;

/// What a step costs beyond its instructions, in instructions.
const STEP_OVERHEAD: u64 = 20;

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

/// Takes trial steps from one state.
pub(crate) struct Runner<'p> {
    pub program: &'p Program,
    registers: Vec<i64>,
    /// The step in which each block last ran.
    stamps: Vec<u64>,
    epoch: u64,
    inexact: bool,
    /// The values that the last step changed, if it proceeded.
    pub writes: Vec<(usize, i64)>,
    /// The targets that the last step reached.
    pub hits: Vec<TargetId>,
    /// For each comparison that [`Runner::probe`] ran, its result register and its sides' difference.
    pub(super) differences: Vec<(Register, i64)>,
    /// Instructions run so far: a clock that is the same on every run.
    pub work: u64,
}

impl<'p> Runner<'p> {
    pub fn new(program: &'p Program) -> Self {
        Self {
            program,
            registers: program.registers.clone(),
            stamps: vec![0; program.blocks.len()],
            epoch: 0,
            inexact: false,
            writes: Vec::new(),
            hits: Vec::new(),
            differences: Vec::new(),
            work: 0,
        }
    }

    pub fn state(&self) -> &[i64] {
        &self.registers[..self.program.state.len()]
    }

    pub fn state_mut(&mut self) -> &mut [i64] {
        &mut self.registers[..self.program.state.len()]
    }

    /// Works out a step. The state stays as it is until [`Runner::commit`].
    pub fn step(&mut self, action: usize, inputs: &[i64]) -> Stepped {
        self.run_action::<false>(action, inputs)
    }

    /// Like [`Runner::step`], and records the comparisons.
    pub(super) fn probe(&mut self, action: usize, inputs: &[i64]) -> Stepped {
        self.differences.clear();
        self.run_action::<true>(action, inputs)
    }

    /// Whether the last step would change the state.
    pub fn changes_state(&self) -> bool {
        !self.writes.is_empty()
    }

    pub fn commit(&mut self) {
        for (at, value) in &self.writes {
            self.registers[*at] = *value;
        }
    }

    /// The state's signed distance from the turning point of each comparison.
    pub(super) fn gauges(&mut self) -> Vec<i64> {
        let gauges = &self.program.gauges;
        self.epoch += 1;
        self.run::<false>(&gauges.code);
        gauges.writes.iter().map(|(_, register)| self.registers[*register as usize]).collect()
    }

    fn run_action<const RECORD: bool>(&mut self, action: usize, inputs: &[i64]) -> Stepped {
        let code = match self.program.variants[action].as_slice() {
            variants @ [_, ..] if !RECORD => {
                &variants[inputs[0].abs_diff(self.program.inputs[action][0].low) as usize]
            }
            _ => &self.program.actions[action],
        };
        for (register, value) in code.inputs.iter().zip(inputs) {
            self.registers[*register as usize] = *value;
        }
        (self.epoch, self.work, self.inexact) = (self.epoch + 1, self.work + STEP_OVERHEAD, false);
        self.writes.clear();
        self.hits.clear();
        let (mut allowed, mut proceeds) = self.run_part::<RECORD>(&code.always);
        for (at, parts) in &code.located {
            if let Some(part) = parts.get(self.registers[*at]) {
                let (also_allowed, also_proceeds) = self.run_part::<RECORD>(part);
                (allowed, proceeds) = (allowed && also_allowed, proceeds && also_proceeds);
            }
        }
        if self.inexact || !allowed {
            self.hits.clear();
        }
        match (self.inexact, allowed, proceeds) {
            (true, ..) => Stepped::Inexact,
            (_, false, _) => Stepped::Refused,
            (.., false) => Stepped::Halted,
            _ => Stepped::Proceeded,
        }
    }

    #[inline]
    fn run_part<const RECORD: bool>(&mut self, part: &Part) -> (bool, bool) {
        self.run::<RECORD>(&part.code);
        self.work += (part.writes.len() + part.hits.len()) as u64;
        let value = |register: Register| self.registers[register as usize];
        for (at, register) in &part.writes {
            if self.registers[*at] != value(*register) {
                self.writes.push((*at, value(*register)));
            }
        }
        self.hits.extend(part.hits.iter().filter(|hit| value(hit.1) != 0).map(|hit| hit.0));
        let all = |conditions: &[Register]| conditions.iter().all(|register| value(*register) != 0);
        (all(&part.allowed), all(&part.proceeds))
    }

    fn run_block<const RECORD: bool>(&mut self, block: BlockId) {
        if std::mem::replace(&mut self.stamps[block as usize], self.epoch) != self.epoch {
            self.run::<RECORD>(&self.program.blocks[block as usize]);
        }
    }

    fn run<const RECORD: bool>(&mut self, code: &[Instruction]) {
        use Instruction as I;
        self.work += code.len() as u64;
        for instruction in code {
            let get = |register: Register| self.registers[register as usize];
            if RECORD && let I::Eq(to, a, b) | I::Le(to, a, b) | I::Lt(to, a, b) = *instruction {
                self.differences.push((to, get(a).saturating_sub(get(b))));
            }
            // A division by zero may give any value, since terms leave it unspecified.
            let (to, value) = match *instruction {
                I::Add(to, a, b) => (to, get(a).checked_add(get(b))),
                I::Sub(to, a, b) => (to, get(a).checked_sub(get(b))),
                I::Mul(to, a, b) => (to, get(a).checked_mul(get(b))),
                I::Div(to, _, by) | I::Mod(to, _, by) | I::Scale(to, _, _, by) if get(by) == 0 => {
                    (to, Some(0))
                }
                I::Scale(to, a, b, by) => (to, exact_ratio(get(a), get(b), get(by))),
                I::Div(to, a, by) => (to, get(a).checked_div_euclid(get(by))),
                I::Mod(to, a, by) => (to, get(a).checked_rem_euclid(get(by))),
                I::Eq(to, a, b) => (to, Some(i64::from(get(a) == get(b)))),
                I::Le(to, a, b) => (to, Some(i64::from(get(a) <= get(b)))),
                I::Lt(to, a, b) => (to, Some(i64::from(get(a) < get(b)))),
                I::Not(to, a) => (to, Some(get(a) ^ 1)),
                I::And(to, a, b) => (to, Some(get(a) & get(b))),
                I::Or(to, a, b) => (to, Some(get(a) | get(b))),
                I::Select(to, test, a, b) => (to, Some(get(if get(test) == 0 { b } else { a }))),
                I::Switch(to, selector, switch) => {
                    let (arms, default) = &self.program.switches[switch as usize];
                    let (block, register) = *arms.get(get(selector)).unwrap_or(default);
                    if let Some(block) = block {
                        self.run_block::<RECORD>(block);
                    }
                    (to, Some(self.registers[register as usize]))
                }
                I::Run(block) => {
                    self.run_block::<RECORD>(block);
                    continue;
                }
            };
            self.inexact |= value.is_none();
            self.registers[to as usize] = value.unwrap_or(0);
        }
    }
}

fn exact_ratio(a: i64, b: i64, by: i64) -> Option<i64> {
    let (product, by) = (i128::from(a) * i128::from(b), i128::from(by));
    i64::try_from(product / by).ok().filter(|_| product % by == 0)
}
