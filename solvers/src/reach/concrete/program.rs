//! A system as register code over fixed-point numbers.
//!
//! Code comes in blocks, each run at most once in a step. The arms of a `case` are blocks, so a
//! step costs only what the current location needs.

use crate::reach::{Move, TargetId, Variable};
use crate::{Number, Sort};

/// The fixed-point value of the real 1. It has the factors of thirds and of four decimal places.
pub(super) const SCALE: i64 = 3 * 256 * 625;

pub(super) type Register = u32;
pub(super) type BlockId = u32;

#[derive(Clone, Copy, Debug)]
pub(super) enum Instruction {
    Add(Register, Register, Register),
    Sub(Register, Register, Register),
    Mul(Register, Register, Register),
    /// The first operand times the second, divided by the third, which must come out even.
    Scale(Register, Register, Register, Register),
    Div(Register, Register, Register),
    Mod(Register, Register, Register),
    Eq(Register, Register, Register),
    Le(Register, Register, Register),
    Lt(Register, Register, Register),
    Not(Register, Register),
    And(Register, Register, Register),
    Or(Register, Register, Register),
    Select(Register, Register, Register, Register),
    /// The result, the selector, and an index into [`Program::switches`].
    Switch(Register, Register, u32),
    Run(BlockId),
}

/// A value that may need a block to be run first.
pub(super) type Lazy = (Option<BlockId>, Register);

/// Entries by key, in an array where the keys are dense.
#[derive(Debug)]
pub(super) struct Lookup<T> {
    keys: Vec<i64>,
    dense: bool,
    entries: Vec<T>,
}

impl<T> Lookup<T> {
    pub fn new(keys: Vec<i64>, entries: Vec<T>) -> Self {
        Self { dense: keys.iter().copied().eq(0..keys.len() as i64), keys, entries }
    }

    #[inline]
    pub fn get(&self, key: i64) -> Option<&T> {
        let position =
            if self.dense { key as usize } else { self.keys.binary_search(&key).ok()? };
        self.entries.get(position)
    }
}

/// A share of an action's work.
#[derive(Debug, Default)]
pub(super) struct Part {
    pub code: Vec<Instruction>,
    pub allowed: Vec<Register>,
    pub proceeds: Vec<Register>,
    pub writes: Vec<(usize, Register)>,
    pub hits: Vec<(TargetId, Register)>,
}

#[derive(Debug)]
pub(super) struct Code {
    pub inputs: Vec<Register>,
    pub always: Part,
    /// The parts that matter only at one value of a state variable.
    pub located: Vec<(usize, Lookup<Part>)>,
}

/// A variable's place in fixed-point arithmetic.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot {
    /// The value that stands for 1.
    pub unit: i64,
    pub low: i64,
    pub high: i64,
    /// `low` and `high` are the variable's own bounds, not just those of 64 bits.
    pub bounded: bool,
    /// For an input, whether anything reads it.
    pub used: bool,
}

impl Slot {
    pub(super) fn of(variable: &Variable, used: bool) -> Self {
        let unit = unit(variable.term.sort());
        let end = |end: &Number| (end * &unit.into()).to_i64();
        let (low, high) =
            variable.range.as_ref().map_or((None, None), |(low, high)| (end(low), end(high)));
        let bounded = low.is_some() && high.is_some();
        Self { unit, low: low.unwrap_or(i64::MIN), high: high.unwrap_or(i64::MAX), bounded, used }
    }

    pub fn number(self, value: i64) -> Number {
        Number::from(value).checked_div(&self.unit.into()).unwrap_or_default()
    }

    pub fn fixed(self, number: &Number) -> Option<i64> {
        (number * &self.unit.into()).to_i64()
    }

    /// The allowed value nearest to 0.
    pub fn smallest(self) -> i64 {
        0.clamp(self.low, self.high)
    }
}

/// `None` if a number does not fit its slot.
pub(crate) fn to_fixed(slots: &[Slot], numbers: &[Number]) -> Option<Vec<i64>> {
    slots.iter().zip(numbers).map(|(slot, number)| slot.fixed(number)).collect()
}

pub(super) fn unit(sort: Sort) -> i64 {
    if sort == Sort::Real { SCALE } else { 1 }
}

/// A compiled system. The state lives in the first registers.
#[derive(Debug, Default)]
pub(crate) struct Program {
    pub state: Vec<Slot>,
    /// By action, with the start first.
    pub inputs: Vec<Vec<Slot>>,
    pub(super) actions: Vec<Code>,
    /// For an action with few input values, code for each of them where that is much shorter.
    pub(super) variants: Vec<Vec<Code>>,
    /// Computes how far the state is from each comparison's turning point, as `writes`.
    pub(super) distances: Part,
    pub(super) blocks: Vec<Vec<Instruction>>,
    pub(super) switches: Vec<(Lookup<Lazy>, Lazy)>,
    /// The initial contents, which hold the constants.
    pub(super) registers: Vec<i64>,
}

impl Program {
    /// A measure of how large the system is.
    pub fn size(&self) -> usize {
        self.registers.len()
    }

    pub fn numbers(&self, state: &[i64]) -> Vec<Number> {
        self.state.iter().zip(state).map(|(slot, value)| slot.number(*value)).collect()
    }

    pub fn to_move(&self, action: usize, inputs: &[i64]) -> Move {
        let numbers =
            self.inputs[action].iter().zip(inputs).map(|(slot, value)| slot.number(*value));
        Move { action, inputs: numbers.collect() }
    }
}
