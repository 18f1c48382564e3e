//! Running register code, for one set of values or for several side by side.

use super::program::{BlockId, Instruction, Program, Register};

/// Each register holds one value for each lane. With several lanes, an instruction is decoded once
/// for all of them, and every arm of a `case` that some lane needs is run for all.
pub(super) struct Processor<'p, const LANES: usize> {
    program: &'p Program,
    pub registers: Vec<[i64; LANES]>,
    /// The step in which each block last ran.
    stamps: Vec<u64>,
    epoch: u64,
    /// A number of this step did not fit, in some lane.
    pub inexact: bool,
    /// For each comparison that was recorded, its result register and its sides' difference.
    pub differences: Vec<(Register, i64)>,
    /// Instructions run in this step.
    pub work: u64,
}

impl<'p, const LANES: usize> Processor<'p, LANES> {
    pub fn new(program: &'p Program) -> Self {
        Self {
            program,
            registers: program.registers.iter().map(|value| [*value; LANES]).collect(),
            stamps: vec![0; program.blocks.len()],
            epoch: 0,
            inexact: false,
            differences: Vec::new(),
            work: 0,
        }
    }

    pub fn begin_step(&mut self) {
        (self.epoch, self.inexact, self.work) = (self.epoch + 1, false, 0);
    }

    fn run_block<const RECORD: bool>(&mut self, block: BlockId) {
        if std::mem::replace(&mut self.stamps[block as usize], self.epoch) != self.epoch {
            self.run::<RECORD>(&self.program.blocks[block as usize]);
        }
    }

    /// `RECORD` records the comparisons of the first lane.
    pub fn run<const RECORD: bool>(&mut self, code: &[Instruction]) {
        use Instruction as I;
        let truth = |holds: bool| (i64::from(holds), false);
        // A division by zero may give any value, since terms leave it unspecified.
        let divided =
            |by: i64, result: Option<i64>| (result.unwrap_or(0), result.is_none() && by != 0);
        self.work += code.len() as u64;
        for instruction in code {
            if RECORD && let I::Eq(to, a, b) | I::Le(to, a, b) | I::Lt(to, a, b) = *instruction {
                let [a, b] = [a, b].map(|side| self.registers[side as usize][0]);
                self.differences.push((to, a.saturating_sub(b)));
            }
            match *instruction {
                I::Add(to, a, b) => self.set(to, [a, b], |[a, b]| a.overflowing_add(b)),
                I::Sub(to, a, b) => self.set(to, [a, b], |[a, b]| a.overflowing_sub(b)),
                I::Mul(to, a, b) => self.set(to, [a, b], |[a, b]| a.overflowing_mul(b)),
                I::Scale(to, a, b, by) => {
                    self.set(to, [a, b, by], |[a, b, by]| divided(by, exact_ratio(a, b, by)))
                }
                I::Div(to, a, by) => {
                    self.set(to, [a, by], |[a, by]| divided(by, a.checked_div_euclid(by)))
                }
                I::Mod(to, a, by) => {
                    self.set(to, [a, by], |[a, by]| divided(by, a.checked_rem_euclid(by)))
                }
                I::Eq(to, a, b) => self.set(to, [a, b], |[a, b]| truth(a == b)),
                I::Le(to, a, b) => self.set(to, [a, b], |[a, b]| truth(a <= b)),
                I::Lt(to, a, b) => self.set(to, [a, b], |[a, b]| truth(a < b)),
                I::Not(to, a) => self.set(to, [a], |[a]| (a ^ 1, false)),
                I::And(to, a, b) => self.set(to, [a, b], |[a, b]| (a & b, false)),
                I::Or(to, a, b) => self.set(to, [a, b], |[a, b]| (a | b, false)),
                I::Select(to, test, a, b) => self.set(to, [test, a, b], |[test, a, b]| {
                    (std::hint::select_unpredictable(test == 0, b, a), false)
                }),
                I::Switch(to, selector, switch) => self.switch::<RECORD>(to, selector, switch),
                I::Run(block) => self.run_block::<RECORD>(block),
            }
        }
    }

    /// `operation` gives a lane's value, and whether that did not fit.
    #[inline(always)]
    fn set<const N: usize>(
        &mut self,
        to: Register,
        operands: [Register; N],
        operation: impl Fn([i64; N]) -> (i64, bool),
    ) {
        let operands: [_; N] = std::array::from_fn(|at| &self.registers[operands[at] as usize]);
        let mut inexact = false;
        let values = std::array::from_fn(|lane| {
            let (value, lost) = operation(std::array::from_fn(|at| operands[at][lane]));
            inexact |= lost;
            value
        });
        self.registers[to as usize] = values;
        self.inexact |= inexact;
    }

    fn switch<const RECORD: bool>(&mut self, to: Register, selector: Register, switch: u32) {
        let (arms, default) = &self.program.switches[switch as usize];
        for lane in 0..LANES {
            let (block, register) =
                *arms.get(self.registers[selector as usize][lane]).unwrap_or(default);
            if let Some(block) = block {
                self.run_block::<RECORD>(block);
            }
            self.registers[to as usize][lane] = self.registers[register as usize][lane];
        }
    }
}

fn exact_ratio(a: i64, b: i64, by: i64) -> Option<i64> {
    let (product, by) = (i128::from(a) * i128::from(b), i128::from(by));
    i64::try_from(product.checked_div(by)?).ok().filter(|_| product % by == 0)
}
