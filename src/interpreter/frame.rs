//! Running the expressions and statements of one machine.

use std::ops::Deref;
use std::sync::Arc;

use distinguo_solvers::Number;

use super::choices::NOT_A_CHOICE;
use super::{Choices, Configuration, Emission, Fault, FaultKind, Halt, Refusal};
use crate::ids::{Id, IdVec};
use crate::model::Milestone;
use crate::model::{
    BinaryOp, Check, ComponentId, Expr, ExprKind, Hazard, Interval, Machine, ParamId, Patch,
    StateId, Stmt, StmtKind, Transition, TransitionId, Trigger, Type, VarId,
};
use crate::source::Span;
use crate::step::{Choice, Value};

/// Repeated squaring would otherwise fill the memory within a few dozen steps.
const MOST_BITS: u64 = 1 << 20;
const TOO_LARGE: Halt = Halt::Limit("a number has more than a million bits");
const NO_SIZE: Halt = Halt::Limit("a model runs only at a fixed size");

/// A machine with its params set.
#[derive(Clone, Debug)]
pub(super) struct Instance<'m> {
    pub id: ComponentId,
    pub machine: &'m Machine,
    pub params: IdVec<ParamId, Number>,
    pub offsets: IdVec<VarId, usize>,
    pub reads_clock: IdVec<StateId, bool>,
    pub patch: Option<Arc<Patch>>,
}

impl Instance<'_> {
    fn transition(&self, id: TransitionId) -> &Transition {
        let patched = self.patch.as_ref().and_then(|patch| patch.transition(id));
        patched.unwrap_or(&self.machine.transitions[id])
    }

    fn deadline(&self, state: StateId) -> Option<&Expr> {
        let patched = self.patch.as_ref().and_then(|patch| patch.deadline(state));
        patched.or(self.machine.states[state].deadline.as_ref())
    }
}

/// One transition, or the initialisation, in progress. Expressions need only read the state.
pub(super) struct Frame<'a, Now = &'a mut Configuration> {
    instances: &'a IdVec<ComponentId, Instance<'a>>,
    instance: &'a Instance<'a>,
    now: Now,
    locals: Vec<Number>,
    pub emitted: Vec<Emission>,
    pub probed: Vec<usize>,
    pub noted: Vec<Milestone>,
    pub choices: Choices,
}

type Outcome<T> = Result<T, Halt>;

impl Frame<'_> {
    pub fn initialise(&mut self) -> Outcome<()> {
        let machine = self.instance.machine;
        for (id, variable) in machine.variables.entries() {
            let values = variable.initial.iter().cycle().take(variable.field.cells());
            for (cell, value) in values.enumerate() {
                let value = self.eval(value)?;
                self.store(id, cell, value, variable.span)?;
            }
        }
        self.run(&machine.init.statements)?;
        self.restart_clock()?;
        if machine.is_system() { Ok(()) } else { self.check_invariants() }
    }

    pub fn take(&mut self, trigger: Trigger, id: TransitionId) -> Outcome<()> {
        let transition = self.instance.transition(id);
        self.probe(trigger)?;
        if transition.trigger != trigger {
            self.probe(transition.trigger)?;
        }
        self.run(&transition.body.statements)?;
        self.now[self.instance.id].state = transition.destination();
        if transition.restarts_clock() {
            self.restart_clock()?;
        }
        self.check_invariants()
    }

    fn probe(&mut self, trigger: Trigger) -> Outcome<()> {
        let (Instance { machine, patch, .. }, state) =
            (self.instance, self.now[self.instance.id].state);
        let patched =
            patch.iter().flat_map(|patch| &patch.probes).filter(|it| it.0 == (state, trigger));
        let own = machine.states[state].probes.get(&trigger);
        own.into_iter().chain(patched.map(|it| &it.1)).try_for_each(|probes| self.run(probes))
    }

    fn restart_clock(&mut self) -> Outcome<()> {
        self.now[self.instance.id].clock = Number::ZERO;
        self.now[self.instance.id].deadline = None;
        if let Some(deadline) = self.instance.deadline(self.now[self.instance.id].state) {
            self.now[self.instance.id].deadline = self.deadline(deadline)?;
        }
        Ok(())
    }

    fn run(&mut self, statements: &[Stmt]) -> Outcome<()> {
        statements.iter().try_for_each(|statement| self.execute(statement))
    }

    fn execute(&mut self, statement: &Stmt) -> Outcome<()> {
        match &statement.kind {
            StmtKind::Assign(variable, indices, value) => {
                let cell = self.cell(self.instance, *variable, indices)?;
                let value = self.eval(value)?;
                self.store(*variable, cell, value, statement.span)?;
            }
            StmtKind::Let(local, value) => {
                let value = self.eval(value)?;
                self.set_local(local.index(), value);
            }
            StmtKind::Choose(choose) => {
                let cells = choose.value.cells().map(|ty| self.choices.take(ty));
                let cells: Vec<Number> = cells.collect::<Outcome<_>>()?;
                (choose.first.index()..)
                    .zip(&cells)
                    .for_each(|(at, cell)| self.set_local(at, cell.clone()));

                if !self.holds(&choose.condition)? {
                    let (component, locals) = (self.instance.id, self.locals.clone());
                    self.choices.refusal =
                        Some(Refusal { component, choose: (**choose).clone(), locals }.into());
                    let message =
                        format!("no value of `{}` satisfies the condition", choose.value.name);
                    return Err(self.fault(FaultKind::Choice, statement.span, message));
                }
                self.record(
                    &choose.value.name,
                    choose.value.message(&cells).args.remove(0),
                    statement.span,
                );
            }
            StmtKind::Unordered(body) => {
                let first = self.emitted.len();
                self.run(body)?;
                for last in first + 1..self.emitted.len() {
                    self.emitted.swap(last, last - self.choices.position(last - first + 1)?);
                }
            }
            StmtKind::Emit(output, args) => {
                let signature = &self.instance.machine.outputs[*output];
                let mut cells = Vec::with_capacity(args.len());
                for (arg, ty) in args.iter().zip(signature.cells()) {
                    let value = self.eval(arg)?;
                    let place = || format!("emitted in `{}`", signature.name);
                    self.check_range(&value, ty, statement.span, place)?;
                    cells.push(value);
                }
                // Equal messages have equal cells. Only a mutant can send a map with a key twice.
                if signature.has_structure() {
                    cells = signature.canonical(&cells).unwrap_or(cells);
                }
                self.emitted.push(Emission { output: *output, cells });
            }
            StmtKind::If(condition, then, otherwise) => {
                self.run(if self.holds(condition)? { then } else { otherwise })?;
            }
            StmtKind::Assert(condition) => {
                if !self.holds(condition)? {
                    let message = self.instance.machine.failed_assertion.into();
                    return Err(self.fault(FaultKind::Assertion, statement.span, message));
                }
            }
            StmtKind::Start(timer, time) => {
                self.now[self.instance.id].timers[*timer] = self.deadline(time)?
            }
            StmtKind::Stop(timer) => self.now[self.instance.id].timers[*timer] = None,
            StmtKind::For(..) => return Err(NO_SIZE),
            StmtKind::Note(milestone) => self.noted.push(*milestone),
            StmtKind::Probe(number, condition) => {
                if self.holds(condition) == Ok(true) {
                    self.probed.push(*number);
                }
            }
        }
        Ok(())
    }

    fn set_local(&mut self, at: usize, value: Number) {
        self.locals.resize(self.locals.len().max(at + 1), Number::ZERO);
        self.locals[at] = value;
    }

    fn store(&mut self, variable: VarId, cell: usize, value: Number, span: Span) -> Outcome<()> {
        let field = &self.instance.machine.variables[variable].field;
        let place = || format!("stored in `{}`", field.cell_name(cell));
        self.check_range(&value, &field.ty, span, place)?;
        self.now[self.instance.id].cells[self.instance.offsets[variable] + cell] = value;
        Ok(())
    }
}

impl<'a, Now: Deref<Target = Configuration>> Frame<'a, Now> {
    pub fn new(
        instances: &'a IdVec<ComponentId, Instance<'a>>,
        of: ComponentId,
        now: Now,
        args: &[Number],
    ) -> Self {
        Self {
            instances,
            instance: &instances[of],
            now,
            locals: args.to_vec(),
            emitted: Vec::new(),
            probed: Vec::new(),
            noted: Vec::new(),
            choices: Choices::default(),
        }
    }

    fn record(&mut self, name: &str, value: Value, span: Span) {
        let line = self.instance.machine.source.line(span);
        self.choices.made.push(Choice { line, name: name.into(), value });
    }

    /// The one transition that the trigger enables, or the one that is chosen among optional ones.
    pub fn choose(&mut self, trigger: Trigger) -> Outcome<TransitionId> {
        let machine = self.instance.machine;
        for level in machine.levels(self.now[self.instance.id].state, trigger) {
            for winner in self.instance.patch.iter().flat_map(|patch| &patch.winners) {
                if level.clone().any(|id| id == *winner) && self.is_enabled(*winner)? {
                    return Ok(*winner);
                }
            }
            let mut chosen: Option<TransitionId> = None;
            for id in level.clone() {
                let transition = &machine.transitions[id];
                if !self.is_enabled(id)? {
                    continue;
                }
                if let Some(earlier) = chosen.replace(id)
                    && !(transition.is_optional() && machine.transitions[earlier].is_optional())
                {
                    let lines =
                        [earlier, id].map(|t| machine.source.line(machine.transitions[t].span));
                    let [first, second] = lines;
                    let message =
                        format!("the transitions on lines {first} and {second} are both enabled");
                    return Err(self.fault(FaultKind::Overlap, transition.span, message));
                }
            }
            let Some(id) = chosen else { continue };
            let optional = level.filter(|id| machine.transitions[*id].is_optional());
            if !machine.transitions[id].is_optional() || optional.clone().count() == 1 {
                return Ok(id);
            }
            let optional: Vec<TransitionId> = optional.collect();
            let at = self.choices.position(optional.len())?;
            self.record(
                "may",
                Value::Number((at as i64 + 1).into()),
                machine.transitions[optional[at]].span,
            );
            return if self.is_enabled(optional[at])? {
                Ok(optional[at])
            } else {
                Err(NOT_A_CHOICE)
            };
        }
        let (component, state) = (self.instance.id, self.now[self.instance.id].state);
        Err(Halt::Unspecified { component, state, trigger: Some(trigger) })
    }

    pub fn is_enabled(&self, id: TransitionId) -> Outcome<bool> {
        let transition = self.instance.transition(id);
        Ok(transition.at.as_ref().map_or(Ok(true), |at| self.is_within(at))?
            && transition.guard.as_ref().map_or(Ok(true), |guard| self.holds(guard))?)
    }

    fn is_within(&self, at: &Interval) -> Outcome<bool> {
        let clock = &self.now[self.instance.id].clock;
        let low = self.eval(&at.low.value)?;
        let high = at.high.as_ref().map(|high| Ok((self.eval(&high.value)?, high.included)));
        let below = |(high, included): (Number, bool)| *clock < high || included && *clock == high;
        Ok(high.transpose()?.is_none_or(below)
            && (low < *clock || at.low.included && low == *clock))
    }

    fn deadline(&mut self, expr: &Expr) -> Outcome<Option<Number>> {
        match &expr.kind {
            ExprKind::Between(low, high) => {
                let (low, high) = (self.eval(low)?, self.eval(high)?);
                if low < Number::ONE || low > high {
                    let flaw = if low > high { "is empty" } else { "starts below 1" };
                    let message = format!("the deadline is in {low}..={high}, which {flaw}");
                    return Err(self.fault(FaultKind::Deadline, expr.span, message));
                }
                let time = self.choices.take(&Type::Real)?;
                self.record("deadline", Value::Number(time.clone()), expr.span);
                if low <= time && time <= high { Ok(Some(time)) } else { Err(NOT_A_CHOICE) }
            }
            ExprKind::Infinity => Ok(None),
            ExprKind::If(condition, then, otherwise) => {
                self.deadline(if self.holds(condition)? { then } else { otherwise })
            }
            _ => match self.eval(expr)? {
                time if time >= Number::ONE => Ok(Some(time)),
                time => {
                    let message = format!("the deadline is {time}, which is below 1");
                    Err(self.fault(FaultKind::Deadline, expr.span, message))
                }
            },
        }
    }

    pub fn check_invariants(&self) -> Outcome<()> {
        let machine = self.instance.machine;
        for invariant in machine.states[self.now[self.instance.id].state]
            .invariants
            .iter()
            .chain(&machine.invariants)
        {
            if !self.holds(&invariant.condition)? {
                let message = format!("the invariant `{}` is broken", invariant.name);
                return Err(self.fault(FaultKind::Invariant, invariant.span, message));
            }
        }
        Ok(())
    }

    fn check_range(
        &self,
        value: &Number,
        ty: &Type,
        span: Span,
        place: impl Fn() -> String,
    ) -> Outcome<()> {
        if ty.contains(value) {
            return Ok(());
        }
        Err(self.fault(FaultKind::Range, span, format!("{value} is {}, outside {ty}", place())))
    }

    fn cell(&self, of: &Instance, variable: VarId, indices: &[Expr]) -> Outcome<usize> {
        let shape = &of.machine.variables[variable].field.shape;
        let mut dimensions = indices.iter().zip(shape);
        dimensions
            .try_fold(0, |cell, (index, length)| Ok(cell * length + self.index(index, *length)?))
    }

    fn read(&self, of: &Instance, variable: VarId, indices: &[Expr]) -> Outcome<Number> {
        Ok(self.now[of.id].cells[of.offsets[variable] + self.cell(of, variable, indices)?].clone())
    }

    fn index(&self, index: &Expr, length: usize) -> Outcome<usize> {
        let value = self.eval(index)?;
        let position = value.to_i64().and_then(|at| usize::try_from(at).ok());
        position.filter(|at| *at < length).ok_or_else(|| {
            let message = format!("the index {value} is outside 0..={}", length - 1);
            self.fault(FaultKind::Index, index.span, message)
        })
    }

    pub fn holds(&self, condition: &Expr) -> Outcome<bool> {
        Ok(!self.eval(condition)?.is_zero())
    }

    pub fn eval(&self, expr: &Expr) -> Outcome<Number> {
        Ok(match &expr.kind {
            ExprKind::Const(value) => value.clone(),
            ExprKind::Var(variable, indices) => self.read(self.instance, *variable, indices)?,
            ExprKind::Peer(of, variable, indices) => {
                self.read(&self.instances[*of], *variable, indices)?
            }
            ExprKind::State(of) => {
                (self.now[of.unwrap_or(self.instance.id)].state.index() as i64).into()
            }
            ExprKind::Param(param) => self.instance.params[*param].clone(),
            ExprKind::Local(local) => self.locals[local.index()].clone(),
            ExprKind::Select(index, items) => self.eval(&items[self.index(index, items.len())?])?,
            ExprKind::Remaining(timer) => {
                self.now[self.instance.id].timers[*timer].clone().unwrap_or_default()
            }
            ExprKind::Clock => self.now[self.instance.id].clock.clone(),
            ExprKind::Deadline => self.now[self.instance.id].deadline.clone().unwrap_or_default(),
            ExprKind::Infinity | ExprKind::Between(..) => Number::ZERO,
            ExprKind::Fold(..) | ExprKind::Index(_) => return Err(NO_SIZE),
            ExprKind::Expanded(value, Some(check)) if !self.holds(&check.condition)? => {
                return Err(self.failure(check, value)?);
            }
            ExprKind::Expanded(value, _) => self.eval(value)?,
            ExprKind::Bits(op, width, left, right) => {
                let value = op.apply(*width, &self.eval(left)?, &self.eval(right)?);
                if value.bits() > MOST_BITS {
                    return Err(TOO_LARGE);
                }
                value
            }
            ExprKind::Not(operand) => i64::from(!self.holds(operand)?).into(),
            ExprKind::Neg(operand) => -&self.eval(operand)?,
            ExprKind::If(condition, then, otherwise) => {
                self.eval(if self.holds(condition)? { then } else { otherwise })?
            }
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => {
                let left = self.eval(left)?;
                if left.is_zero() == (*op == BinaryOp::And) { left } else { self.eval(right)? }
            }
            ExprKind::Binary(op, left, right) => {
                match op.apply(&self.eval(left)?, &self.eval(right)?, &expr.ty) {
                    Some(value) if value.bits() <= MOST_BITS => value,
                    Some(_) => return Err(TOO_LARGE),
                    None => {
                        let message = "the divisor is zero".into();
                        return Err(self.fault(FaultKind::Division, expr.span, message));
                    }
                }
            }
        })
    }

    /// The fault of a check that has failed. Where the value is shown, the condition has read it.
    fn failure(&self, check: &Check, value: &Expr) -> Outcome<Halt> {
        let code = self.instance.machine.source.phrase(check.span);
        let message = match check.hazard {
            Hazard::Item => {
                format!("in `{code}`, the list has no item at index {}", self.eval(value)?)
            }
            Hazard::Key => format!("in `{code}`, the map has no such key"),
            Hazard::Absent => format!("in `{code}`, the list has no such item"),
            Hazard::None => format!("`none` is used as a value in `{code}`"),
            Hazard::Capacity => format!("in `{code}`, there is no room for that many"),
            Hazard::Overflow => format!("the channel `{}` is full", self.instance.machine.name),
            Hazard::Overlap => "this transition and an earlier one are both enabled".into(),
Hazard::Restless => "the chart does not come to rest, within the limits on transitions and events in one step".into(),
Hazard::Pending => "this event is sent again before it has come, and the model holds only one; `<cancel>` it first".into(),
Hazard::Script => self.instance.machine.failed_assertion.into(),
Hazard::Negative => {
                format!("in `{code}`, the operand {} is negative", self.eval(value)?)
            }
            Hazard::Range => format!("in `{code}`, {} is outside its range", self.eval(value)?),
        };
        Ok(self.fault(check.hazard.into(), check.span, message))
    }

    pub fn fault(&self, kind: FaultKind, span: Span, message: String) -> Halt {
        Halt::Fault(Box::new(Fault { component: self.instance.id, kind, span, message }))
    }
}
