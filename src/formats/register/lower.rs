//! From an automaton to a machine: an input transition and an output transition become one.

use rustc_hash::{FxHashMap, FxHashSet};

use super::automaton::{Automaton, Edge, Symbol};
use super::guard::{Comparison, Guard, Operand};
use super::reals::{Place, Reals};
use crate::error::{Error, Result};
use crate::ids::Id;
use crate::model::{
    BinaryOp, Block, Choose, Expr, ExprKind, Field, InputId, LocalId, Machine, OutputId, Probe,
    Signature, State, StateId, Stmt, StmtKind, Transition, Trigger, Type, VarId, Variable,
};
use crate::source::{Source, Span};

/// Exclusions grow with the square of the number of rivals.
const MOST_RIVALS: usize = 256;

pub(super) fn machine(automaton: &Automaton, source: &Source, name: &str) -> Result<Machine> {
    let reals = Reals::of(automaton, source)?;
    let mut machine = Machine::new(name, source.clone());
    machine.inputs = signatures(&automaton.inputs, |s, at| reals.ty(Place::Input(s, at))).collect();
    machine.outputs =
        signatures(&automaton.outputs, |s, at| reals.ty(Place::Output(s, at))).collect();
    for (index, register) in automaton.registers.iter().enumerate() {
        machine.variables.push(Variable {
            field: Field::scalar(&register.name, reals.ty(Place::Register(index))),
            initial: vec![Expr::number(register.initial.clone(), register.span)],
            span: register.span,
        });
    }
    let locations = || automaton.locations.iter().enumerate().filter(|(_, l)| l.takes_input);
    let states: FxHashMap<usize, StateId> = locations()
        .map(|(at, location)| (at, machine.states.push(State::new(&location.name, location.span))))
        .collect();
    machine.initial = states[&automaton.initial];
    for (at, location) in locations() {
        let mut rivals: FxHashMap<usize, Vec<&Guard>> = FxHashMap::default();
        for input in &location.edges {
            let earlier = rivals.entry(input.symbol).or_default();
            let outputs = &automaton.locations[input.target].edges;
            if earlier.len() >= MOST_RIVALS || outputs.len() > MOST_RIVALS {
                let message = format!("more than {MOST_RIVALS} transitions compete for this step");
                return Err(Error::from(source.error(input.span, message)));
            }
            let step = Step { automaton, reals: &reals, state: states[&at], input };
            step.add(earlier, outputs, &states, &mut machine);
            earlier.push(&input.guard);
        }
    }
    Ok(machine)
}

fn signatures(
    symbols: &[Symbol],
    ty: impl Fn(usize, usize) -> Type,
) -> impl Iterator<Item = Signature> {
    symbols.iter().enumerate().map(move |(index, symbol)| {
        let field = |(at, name)| Field::scalar(name, ty(index, at));
        let fields = symbol.params.iter().enumerate().map(field).collect();
        Signature { fields, ..Signature::plain(&symbol.name, symbol.span) }
    })
}

/// An input transition in its state. Its expressions read the registers before the step.
struct Step<'a> {
    automaton: &'a Automaton,
    reals: &'a Reals,
    state: StateId,
    input: &'a Edge,
}

impl Step<'_> {
    fn add(
        &self,
        earlier: &[&Guard],
        outputs: &[Edge],
        states: &FxHashMap<usize, StateId>,
        machine: &mut Machine,
    ) {
        let Edge { guard, assignments, span, .. } = self.input;
        let chosen = self.first_enabled(&[], guard, earlier.iter().copied(), *span, machine);
        let guards: Vec<Guard> = outputs.iter().map(|edge| edge.guard.after(assignments)).collect();
        for (rank, (output, guard)) in outputs.iter().zip(&guards).enumerate() {
            let all = self.first_enabled(&chosen, guard, &guards[..rank], output.span, machine);
            // Transitions that share a span count as one, so each alternative ends a byte earlier.
            let own = span.range().start..(span.range().end - rank).max(span.range().start);
            machine.add_transition(Transition {
                guard: Expr::joined(BinaryOp::And, all).map(Box::new),
                target: Some(states[&output.target]),
                body: self.body(output, machine),
                ..Transition::new(self.state, self.trigger(), own.into())
            });
        }
    }

    /// The conditions under which `guard` is the first that holds, given the `context`.
    fn first_enabled<'g>(
        &self,
        context: &[Expr],
        guard: &Guard,
        earlier: impl IntoIterator<Item = &'g Guard>,
        span: Span,
        machine: &mut Machine,
    ) -> Vec<Expr> {
        let own: Vec<Expr> = context.iter().cloned().chain(self.condition(guard)).collect();
        let rivals = earlier.into_iter().filter(|rival| rival.may_overlap(guard));
        let rivals = rivals.map(|rival| self.condition(rival).unwrap_or(Expr::bool(true, span)));
        let Some(shadow) = Expr::joined(BinaryOp::Or, rivals.collect()) else { return own };
        let with = |last: Expr| own.iter().cloned().chain([last]).collect::<Vec<_>>();
        let (state, trigger) = (self.state, self.trigger());
        let both = Expr::joined(BinaryOp::And, with(shadow.clone()));
        let probe = |condition| Probe { state, trigger, condition, span };
        machine.settled_overlaps.extend(both.map(probe));
        with(shadow.not())
    }

    fn trigger(&self) -> Trigger {
        Trigger::Input(InputId::new(self.input.symbol))
    }

    /// `None` for a guard that always holds.
    fn condition(&self, guard: &Guard) -> Option<Expr> {
        let comparison = |Comparison { left, op, right, span }: &Comparison| {
            Expr::binary(*op, self.value(left, *span), self.value(right, *span))
        };
        let conjunction =
            |all: &Vec<_>| Expr::joined(BinaryOp::And, all.iter().map(comparison).collect());
        Expr::joined(BinaryOp::Or, guard.0.iter().map(conjunction).collect::<Option<_>>()?)
    }

    fn value(&self, operand: &Operand, span: Span) -> Expr {
        let (kind, place) = match *operand {
            Operand::Constant(ref value) => return Expr::number(value.clone(), span),
            Operand::Register(at) => (ExprKind::Var(VarId::new(at), vec![]), Place::Register(at)),
            Operand::Fresh(at) => {
                (ExprKind::Local(LocalId::new(self.input.binders.len() + at)), Place::Register(at))
            }
            Operand::Parameter(at) => {
                (ExprKind::Local(LocalId::new(at)), Place::Input(self.input.symbol, at))
            }
        };
        Expr::new(kind, self.reals.ty(place), span)
    }

    /// As RALib accepts it, a fresh value differs from the registers, the constants and the other
    /// fresh values. Each register has a local for it, after those of the input.
    fn choose_fresh(&self, output: &Edge, machine: &Machine, block: &mut Block) {
        let fresh = output.assignments.iter().filter(|(to, value)| *value == Operand::Fresh(*to));
        let registers = (0..machine.variables.len())
            .map(|at| Operand::Register(at).after(&self.input.assignments));
        let mut known: Vec<Operand> = registers
            .chain(self.automaton.constants.iter().cloned().map(Operand::Constant))
            .collect();
        for Variable { field, .. } in
            machine.variables.iter().filter(|_| fresh.clone().next().is_some())
        {
            block.locals.push(Field::scalar(format!("fresh_{}", field.name), field.ty.clone()));
        }
        for (to, new) in fresh {
            let (first, span) = (LocalId::new(self.input.binders.len() + to), output.span);
            let differs =
                |old| Expr::binary(BinaryOp::Ne, self.value(new, span), self.value(old, span));
            let condition = Expr::joined(BinaryOp::And, known.iter().map(differs).collect())
                .unwrap_or(Expr::bool(true, span));
            let field = block.locals[first].clone();
            let value =
                Signature { fields: vec![field.clone()], ..Signature::plain(field.name, span) };
            block
                .statements
                .push(Stmt::new(StmtKind::Choose(Choose { value, first, condition }.into()), span));
            known.push(new.clone());
        }
    }

    fn body(&self, output: &Edge, machine: &Machine) -> Block {
        let (input, mut block) = (self.input, Block::default());
        for (at, name) in input.binders.iter().enumerate() {
            block.locals.push(Field::scalar(name, self.reals.ty(Place::Input(input.symbol, at))));
        }
        self.choose_fresh(output, machine, &mut block);
        let sent =
            output.sent.iter().map(|v| self.value(&v.after(&input.assignments), output.span));
        let emit = StmtKind::Emit(OutputId::new(output.symbol), sent.collect());
        block.statements.push(Stmt::new(emit, output.span));

        let (mut seen, mut overwritten) = (FxHashSet::default(), FxHashSet::default());
        let mut stores = Vec::new();
        for edge in [output, input] {
            for &(to, _) in edge.assignments.iter().filter(|(to, _)| seen.insert(*to)) {
                let operand = Operand::Register(to).after(&output.assignments);
                let operand = operand.after(&input.assignments);
                let mut value = self.value(&operand, edge.span);
                match operand {
                    Operand::Register(from) if from == to => continue,
                    Operand::Register(from) if overwritten.contains(&from) => {
                        let Field { name, ty, .. } = &machine.variables[VarId::new(from)].field;
                        let name = format!("old_{name}_{}", block.locals.len());
                        let local = block.locals.push(Field::scalar(name, ty.clone()));
                        let old = std::mem::replace(&mut value.kind, ExprKind::Local(local));
                        let keep = StmtKind::Let(local, Expr::new(old, ty.clone(), edge.span));
                        block.statements.push(Stmt::new(keep, edge.span));
                    }
                    _ => {}
                }
                overwritten.insert(to);
                stores.push(Stmt::new(StmtKind::Assign(VarId::new(to), vec![], value), edge.span));
            }
        }
        block.statements.extend(stores);
        block
    }
}
