//! From terms to register code.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::program::{
    BlockId, Code, Instruction, Lazy, Lookup, Part, Program, Register, SCALE, Slot, unit,
};
use crate::reach::{Action, Role, System, TargetId, Variable};
use crate::term::Op;
use crate::{Number, Sort, Substitution, Term};

/// Terms with at most this many operations are computed again wherever they are needed.
const LARGEST_REPEATED: u32 = 12;
const MOST_DISTANCES: usize = 2_000;
/// An action gets code for each input value only if its terms times those values stay below this.
const MOST_VARIED_TERMS: u64 = 20_000;

impl Program {
    /// `None` if a constant or a range does not fit, or the system has arrays or views.
    pub fn compile(system: &System) -> Option<Self> {
        if system.has_arrays() || !system.views.others.is_empty() {
            return None;
        }
        let beyond = |end: &Number| end.to_i64().is_none();
        let mut ranges = system.inputs().filter_map(|input| input.range.as_ref());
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
            let read: FxHashSet<&Term> = Term::subterms(action.terms()).into_iter().collect();
            let slots =
                action.inputs.iter().map(|input| Slot::of(input, read.contains(&input.term)));
            compiler.program.inputs.push(slots.collect());
            let code = compiler.action(system, action)?;
            compiler.program.actions.push(code);
            let variants = variants(action).into_iter().flatten();
            let variants =
                variants.map(|variant| compiler.action(system, &variant)).collect::<Option<_>>()?;
            compiler.program.variants.push(variants);
        }
        let mut distances = Builder::default();
        for distance in distance_terms(system) {
            if let Some(register) = compiler.emit(&distance, &mut distances) {
                distances.part.writes.push((distances.part.writes.len(), register));
            }
        }
        Some(Self { distances: distances.part, ..compiler.program })
    }
}

/// The action for each combination of its inputs' values, with the last input changing fastest, if
/// that makes it much smaller, as it does where they are indices.
fn variants(action: &Action) -> Option<Vec<Action>> {
    let counts =
        action.inputs.iter().map(|input| input.values().filter(|_| Slot::of(input, true).bounded));
    let counts: Vec<u64> = counts.collect::<Option<_>>().filter(|_| !action.inputs.is_empty())?;
    let size = |action: &Action| Term::subterms(action.terms()).len() as u64;
    let (values, general) = (counts.iter().copied().fold(1, u64::saturating_mul), size(action));
    let variant = |mut number: u64| {
        let fixed = action.inputs.iter().zip(&counts).rev().map(|(input, count)| {
            let (rest, offset) = (number / count, (number % count) as i64);
            number = rest;
            Some((input.term.clone(), Term::constant(&(&input.range.as_ref()?.0 + &offset.into()))))
        });
        let mut variant = action.substituted(&mut fixed.collect::<Option<_>>()?);
        variant.inputs.clear();
        (3 * size(&variant) <= 2 * general).then_some(variant)
    };
    (values.saturating_mul(general) <= MOST_VARIED_TERMS)
        .then(|| (0..values).map(variant).collect())?
}

/// The result of a comparison with a number that no register can hold, as the range check of a
/// 64-bit variable is. The left side must still be computed, since it may not fit either.
fn beyond_reach(term: &Term) -> Option<bool> {
    let (Op::Eq | Op::Le | Op::Lt, [left, right]) = (term.op(), term.args()) else { return None };
    let bound = right.as_number()? * &unit(left.sort()).into();
    let is_beyond = bound.is_integer() && bound.to_i64().is_none();
    is_beyond.then(|| *term.op() != Op::Eq && !bound.is_negative())
}

/// The two sides' difference in each comparison, with inputs set to the ends of their ranges.
fn distance_terms(system: &System) -> Vec<Term> {
    let inputs = || system.actions.iter().flat_map(|action| &action.inputs);
    let mut ends = [false, true].map(|upper| {
        let end = |(low, high): &(Number, Number)| if upper { high.clone() } else { low.clone() };
        let value = |input: &Variable| {
            Term::number(input.range.as_ref().map(end).unwrap_or_default(), Sort::Int)
        };
        inputs().map(|input| (input.term.clone(), value(input))).collect::<Substitution>()
    });
    let (mut distances, mut seen) = (Vec::new(), FxHashSet::default());
    let terms = Term::subterms(system.actions.iter().flat_map(Action::terms));
    for atom in terms.into_iter().filter(|term| term.is_comparison()) {
        for end in &mut ends {
            let distance = end.apply(&(&atom.args()[0] - &atom.args()[1]));
            if distance.as_number().is_none() && seen.insert(distance.clone()) {
                distances.push((atom.args()[1].as_number().map(Number::abs), distance));
            }
        }
    }
    // Where there are too many, those with the largest constants are the ones that chance misses.
    distances.sort_by(|a, b| b.0.cmp(&a.0));
    distances.into_iter().take(MOST_DISTANCES).map(|distance| distance.1).collect()
}

#[derive(Default)]
struct Builder {
    part: Part,
    ready: FxHashSet<Term>,
    /// The register that holds the `&&` (true) or `||` of two others.
    joined: FxHashMap<(bool, Register, Register), Register>,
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
    fn action(&mut self, system: &System, action: &Action) -> Option<Code> {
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
                        let builder = located.entry(at).or_default().entry(*key).or_default();
                        self.root(purpose, arm, builder)?;
                    }
                }
                _ if idle(term) => {}
                _ => self.root(purpose, term, &mut always)?,
            }
        }
        let inputs =
            action.inputs.iter().map(|input| self.register(&input.term)).collect::<Option<_>>()?;
        let lookup = |(at, parts): (usize, BTreeMap<i64, Builder>)| {
            let (keys, parts) = parts.into_iter().map(|(key, builder)| (key, builder.part)).unzip();
            (at, Lookup::new(keys, parts))
        };
        let located = located.into_iter().map(lookup).collect();
        Some(Code { inputs, always: always.part, located })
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
        let settled = beyond_reach(term);
        let is_lazy = term.selector().is_some() || settled.is_some();
        let eager = if is_lazy { &term.args()[..1] } else { term.args() };
        let args: Vec<Register> =
            eager.iter().map(|arg| self.emit(arg, builder)).collect::<Option<_>>()?;
        let (to, real) = (self.register(term)?, term.sort() == Sort::Real);
        let code = &mut builder.part.code;
        match term.op() {
            _ if let Some(truth) = settled => code.push(I::Not(to, self.constant((!truth).into()))),
            Op::Bool(_) | Op::Number(_) | Op::Var(_) => {}
            Op::Not => code.push(I::Not(to, args[0])),
            Op::And | Op::Or => {
                // The conditions along one path of the model begin alike, and share that work.
                let is_and = *term.op() == Op::And;
                let join = if is_and { I::And } else { I::Or };
                let (mut left, last) = (args[0], args[args.len() - 1]);
                for right in args[1..args.len() - 1].iter().copied() {
                    left = *builder.joined.entry((is_and, left, right)).or_insert_with(|| {
                        let both = self.fresh(0);
                        code.push(join(both, left, right));
                        both
                    });
                }
                code.push(join(to, left, last));
                builder.joined.insert((is_and, left, last), to);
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
            Op::Select | Op::Store | Op::Fill | Op::Same | Op::All | Op::Total => return None,
        }
        let below = eager.iter().filter_map(|arg| self.sizes.get(arg));
        let size = below.fold(eager.len() as u32, |sum, size| sum.saturating_add(*size));
        self.sizes.insert(term.clone(), size);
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
