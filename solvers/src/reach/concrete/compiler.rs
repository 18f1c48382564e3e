//! From terms to register code.
//!
//! Code comes in blocks, each run at most once in a step. The arms of a `case` are blocks, so a
//! step costs only what the current location needs.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::reach::{Action, Move, Role, System, TargetId, Variable};
use crate::term::Op;
use crate::{Number, Sort, Substitution, Term};

/// The fixed-point value of the real 1. It has the factors of thirds and of four decimal places.
pub(super) const SCALE: i64 = 3 * 256 * 625;
/// Terms with at most this many operations are computed again wherever they are needed.
const LARGEST_REPEATED: u32 = 12;
const MOST_GAUGES: usize = 2_000;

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
    fn new(keys: Vec<i64>, entries: Vec<T>) -> Self {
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
    fn of(variable: &Variable, used: bool) -> Self {
        let unit = unit(variable.term.sort());
        let end = |end: &Number| (end * &unit.into()).to_i64();
        let (low, high) =
            variable.range.as_ref().map_or((None, None), |(low, high)| (end(low), end(high)));
        let bounded = low.is_some() && high.is_some();
        Self { unit, low: low.unwrap_or(i64::MIN), high: high.unwrap_or(i64::MAX), bounded, used }
    }

    pub fn number(self, value: i64) -> Number {
        match value % self.unit {
            0 => (value / self.unit).into(),
            _ => Number::from(value).checked_div(&self.unit.into()).unwrap_or_default(),
        }
    }

    pub fn fixed(self, number: &Number) -> Option<i64> {
        (number * &self.unit.into()).to_i64()
    }

    /// The allowed value nearest to 0.
    pub fn smallest(self) -> i64 {
        0.clamp(self.low, self.high)
    }
}

fn unit(sort: Sort) -> i64 {
    if sort == Sort::Real { SCALE } else { 1 }
}

/// A compiled system. The state lives in the first registers.
#[derive(Debug, Default)]
pub(crate) struct Program {
    pub state: Vec<Slot>,
    /// By action, with the start first.
    pub inputs: Vec<Vec<Slot>>,
    pub(super) actions: Vec<Code>,
    /// Computes how far the state is from each comparison's turning point, as `writes`.
    pub(super) gauges: Part,
    pub(super) blocks: Vec<Vec<Instruction>>,
    pub(super) switches: Vec<(Lookup<Lazy>, Lazy)>,
    /// The initial contents, which hold the constants.
    pub(super) registers: Vec<i64>,
}

impl Program {
    /// `None` if a constant or a range does not fit.
    pub fn compile(system: &System) -> Option<Self> {
        let beyond = |end: &Number| end.to_i64().is_none();
        let inputs = system.all_actions().flat_map(|action| &action.inputs);
        let mut ranges = inputs.filter_map(|input| input.range.as_ref());
        if ranges.any(|(low, high)| {
            beyond(low) && !low.is_negative() || beyond(high) && high.is_negative()
        }) {
            return None;
        }
        let mut compiler = Compiler::default();
        for variable in &system.variables {
            compiler.register(&variable.term)?;
            compiler.program.state.push(Slot::of(variable, true));
        }
        for action in system.all_actions() {
            compiler.action(system, action)?;
        }
        let mut gauges = Builder::default();
        for gauge in gauge_terms(system) {
            if let Some(register) = compiler.emit(&gauge, &mut gauges) {
                gauges.part.writes.push((gauges.part.writes.len(), register));
            }
        }
        Some(Self { gauges: gauges.part, ..compiler.program })
    }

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

/// The two sides' difference in each comparison, with inputs set to the ends of their ranges.
fn gauge_terms(system: &System) -> Vec<Term> {
    let inputs = || system.actions.iter().flat_map(|action| &action.inputs);
    let mut ends = [false, true].map(|upper| {
        let end = |(low, high): &(Number, Number)| if upper { high.clone() } else { low.clone() };
        let value = |input: &Variable| {
            Term::number(input.range.as_ref().map(end).unwrap_or_default(), Sort::Int)
        };
        inputs().map(|input| (input.term.clone(), value(input))).collect::<Substitution>()
    });
    let (mut gauges, mut seen) = (Vec::new(), FxHashSet::default());
    let terms = Term::subterms(system.actions.iter().flat_map(Action::terms));
    for atom in terms.into_iter().filter(|term| matches!(term.op(), Op::Eq | Op::Le | Op::Lt)) {
        for end in &mut ends {
            let gauge = end.apply(&(&atom.args()[0] - &atom.args()[1]));
            if gauge.as_number().is_none() && seen.insert(gauge.clone()) {
                gauges.push((atom.args()[1].as_number().map(Number::abs), gauge));
            }
        }
    }
    // Where there are too many, those with the largest constants are the ones that chance misses.
    gauges.sort_by(|a, b| b.0.cmp(&a.0));
    gauges.into_iter().take(MOST_GAUGES).map(|gauge| gauge.1).collect()
}

#[derive(Default)]
struct Builder {
    part: Part,
    ready: FxHashSet<Term>,
}

#[derive(Default)]
struct Compiler {
    program: Program,
    registers: FxHashMap<Term, Register>,
    constants: FxHashMap<i64, Register>,
    /// The operations of each term that has been emitted somewhere, counted as a tree.
    sizes: FxHashMap<Term, u32>,
    blocks: FxHashMap<Term, BlockId>,
    switches: FxHashMap<Term, u32>,
}

#[derive(Clone, Copy)]
enum Use {
    Allowed,
    Proceeds,
    Write(usize),
    Hit(TargetId),
}

impl Compiler {
    fn action(&mut self, system: &System, action: &Action) -> Option<()> {
        let mut always = Builder::default();
        let mut located: BTreeMap<usize, BTreeMap<i64, Builder>> = BTreeMap::new();
        let roots =
            [(Use::Allowed, &action.allowed), (Use::Proceeds, &action.proceeds)].into_iter();
        let roots = roots.chain(action.updates.iter().map(|(at, value)| (Use::Write(*at), value)));
        for (purpose, term) in
            roots.chain(action.hits.iter().map(|(target, hit)| (Use::Hit(*target), hit)))
        {
            let idle = |term: &Term| match purpose {
                Use::Allowed | Use::Proceeds => term.is_true(),
                Use::Write(at) => *term == system.variables[at].term,
                Use::Hit(_) => term.is_false(),
            };
            let selector = term.selector().and_then(|selector| self.registers.get(selector));
            let is_control =
                |at: &usize| system.variables.get(*at).is_some_and(|v| v.role == Role::Control);
            match (selector.map(|register| *register as usize).filter(is_control), term.op()) {
                (Some(at), Op::Case(keys)) if idle(&term.args()[1]) => {
                    for (key, arm) in keys.iter().zip(&term.args()[2..]) {
                        self.root(
                            purpose,
                            arm,
                            located.entry(at).or_default().entry(*key).or_default(),
                        )?;
                    }
                }
                _ if idle(term) => {}
                _ => self.root(purpose, term, &mut always)?,
            }
        }
        let read: FxHashSet<&Term> = match action.inputs.is_empty() {
            true => FxHashSet::default(),
            false => Term::subterms(action.terms()).into_iter().collect(),
        };
        let slots = action.inputs.iter().map(|input| Slot::of(input, read.contains(&input.term)));
        self.program.inputs.push(slots.collect());
        let inputs =
            action.inputs.iter().map(|input| self.register(&input.term)).collect::<Option<_>>()?;
        let lookup = |(at, parts): (usize, BTreeMap<i64, Builder>)| {
            let (keys, parts) = parts.into_iter().map(|(key, builder)| (key, builder.part)).unzip();
            (at, Lookup::new(keys, parts))
        };
        let located = located.into_iter().map(lookup).collect();
        self.program.actions.push(Code { inputs, always: always.part, located });
        Some(())
    }

    fn root(&mut self, purpose: Use, term: &Term, builder: &mut Builder) -> Option<()> {
        let register = self.emit(term, builder)?;
        match purpose {
            Use::Allowed => builder.part.allowed.push(register),
            Use::Proceeds => builder.part.proceeds.push(register),
            Use::Write(at) => builder.part.writes.push((at, register)),
            Use::Hit(target) => builder.part.hits.push((target, register)),
        }
        Some(())
    }

    fn fresh(&mut self, contents: i64) -> Register {
        self.program.registers.push(contents);
        self.program.registers.len() as Register - 1
    }

    fn constant(&mut self, value: i64) -> Register {
        let known = self.constants.get(&value).copied().unwrap_or_else(|| self.fresh(value));
        *self.constants.entry(value).or_insert(known)
    }

    fn register(&mut self, term: &Term) -> Option<Register> {
        let register = match (self.registers.get(term), term.op()) {
            (Some(known), _) => return Some(*known),
            (_, Op::Bool(value)) => self.constant(i64::from(*value)),
            (_, Op::Number(value)) => self.constant((value * &unit(term.sort()).into()).to_i64()?),
            _ => self.fresh(0),
        };
        self.registers.insert(term.clone(), register);
        Some(register)
    }

    /// A large term is inlined where it is first needed, and gets a block if it is needed again.
    /// So no term is computed more than twice in a step, and most need no block at all.
    fn emit(&mut self, term: &Term, builder: &mut Builder) -> Option<Register> {
        if !term.args().is_empty() && !builder.ready.contains(term) {
            if self.sizes.get(term).is_some_and(|size| *size > LARGEST_REPEATED) {
                builder.part.code.extend(self.lazy(term)?.0.map(Instruction::Run));
            } else {
                self.compute(term, builder)?;
            }
            builder.ready.insert(term.clone());
        }
        self.register(term)
    }

    fn lazy(&mut self, term: &Term) -> Option<Lazy> {
        if !term.args().is_empty() && !self.blocks.contains_key(term) {
            let mut builder = Builder::default();
            self.compute(term, &mut builder)?;
            self.blocks.insert(term.clone(), self.program.blocks.len() as BlockId);
            self.program.blocks.push(builder.part.code);
        }
        Some((self.blocks.get(term).copied(), self.register(term)?))
    }

    fn compute(&mut self, term: &Term, builder: &mut Builder) -> Option<()> {
        use Instruction as I;
        let eager = if term.selector().is_some() { &term.args()[..1] } else { term.args() };
        let args: Vec<Register> =
            eager.iter().map(|arg| self.emit(arg, builder)).collect::<Option<_>>()?;
        let (to, real) = (self.register(term)?, term.sort() == Sort::Real);
        let code = &mut builder.part.code;
        match term.op() {
            Op::Bool(_) | Op::Number(_) | Op::Var(_) => {}
            Op::Not => code.push(I::Not(to, args[0])),
            Op::And | Op::Or => {
                let join = if *term.op() == Op::And { I::And } else { I::Or };
                code.push(join(to, args[0], args[1]));
                code.extend(args[2..].iter().map(|arg| join(to, to, *arg)));
            }
            Op::Ite => code.push(I::Select(to, args[0], args[1], args[2])),
            Op::Case(keys) => code.push(I::Switch(to, args[0], self.switch(term, keys)?)),
            Op::Sum(constant, coefficients) => {
                self.sum(term, constant, coefficients, &args, code)?
            }
            Op::Mul if real => code.push(I::Scale(to, args[0], args[1], self.constant(SCALE))),
            Op::Mul => code.push(I::Mul(to, args[0], args[1])),
            Op::Div if real => code.push(I::Scale(to, args[0], self.constant(SCALE), args[1])),
            Op::Div => code.push(I::Div(to, args[0], args[1])),
            Op::Mod => code.push(I::Mod(to, args[0], args[1])),
            Op::Floor => code.push(I::Div(to, args[0], self.constant(SCALE))),
            Op::Eq => code.push(I::Eq(to, args[0], args[1])),
            Op::Le => code.push(I::Le(to, args[0], args[1])),
            Op::Lt => code.push(I::Lt(to, args[0], args[1])),
        }
        let below = eager.iter().filter_map(|arg| self.sizes.get(arg));
        self.sizes.insert(
            term.clone(),
            below.fold(eager.len() as u32, |sum, size| sum.saturating_add(*size)),
        );
        Some(())
    }

    fn switch(&mut self, term: &Term, keys: &[i64]) -> Option<u32> {
        if !self.switches.contains_key(term) {
            let arms = term.args()[2..].iter().map(|arm| self.lazy(arm)).collect::<Option<_>>()?;
            let switch = (Lookup::new(keys.to_vec(), arms), self.lazy(&term.args()[1])?);
            self.switches.insert(term.clone(), self.program.switches.len() as u32);
            self.program.switches.push(switch);
        }
        self.switches.get(term).copied()
    }

    fn sum(
        &mut self,
        term: &Term,
        constant: &Number,
        coefficients: &[Number],
        args: &[Register],
        code: &mut Vec<Instruction>,
    ) -> Option<()> {
        let to = self.register(term)?;
        let mut total = self.register(&Term::number(constant.clone(), term.sort()))?;
        for ((coefficient, arg), register) in coefficients.iter().zip(term.args()).zip(args) {
            let factor = coefficient * &(unit(term.sort()) / unit(arg.sort())).into();
            let instruction = match factor.to_i64() {
                Some(1) => Instruction::Add(to, total, *register),
                Some(-1) => Instruction::Sub(to, total, *register),
                _ => {
                    let (below, scaled) = (factor.denominator(), self.fresh(0));
                    let above = self.constant((&factor * &below).to_i64()?);
                    code.push(match below.to_i64()? {
                        1 => Instruction::Mul(scaled, *register, above),
                        below => Instruction::Scale(scaled, *register, above, self.constant(below)),
                    });
                    Instruction::Add(to, total, scaled)
                }
            };
            code.push(instruction);
            total = to;
        }
        Some(())
    }
}
