//! The expressions and statements of one machine, on one branch. It mirrors the interpreter's frame.

use std::rc::Rc;

use distinguo_solvers::Number;

use super::branch::Branch;
use super::constraints::Sign;
use super::linear::Linear;
use super::possibility::{Owed, Part};
use super::rules::Purpose;
use super::stop::{Outcome, Stop};
use crate::explore::Mark;
use crate::ids::Id;
use crate::interpreter::{Fault, FaultKind};
use crate::model::{
    BinaryOp, Check, Choose, ComponentId, Expr, ExprKind, Machine, Stmt, StmtKind, Type, VarId,
};
use crate::source::Span;

const MOST_BITS: u64 = 1 << 20;
const NO_SIZE: Stop = Stop::Limit("a model runs only at a fixed size");

pub(super) struct Frame<'f, 'b> {
    pub branch: &'f mut Branch<'b>,
    pub of: ComponentId,
    pub machine: &'b Machine,
    pub locals: Vec<Linear>,
    pub emitted: Vec<Owed>,
}

impl<'f, 'b> Frame<'f, 'b> {
    pub fn new(branch: &'f mut Branch<'b>, of: ComponentId, locals: Vec<Linear>) -> Self {
        let machine = &branch.rules.model().components[of];
        Self { branch, of, machine, locals, emitted: Vec::new() }
    }

    pub fn part(&mut self) -> &mut Part {
        &mut self.branch.at.parts[self.of]
    }

    pub fn fault(&self, kind: FaultKind, span: Span, message: impl Into<String>) -> Stop {
        Stop::Fault(Box::new(Fault { component: self.of, kind, span, message: message.into() }))
    }

    pub fn run(&mut self, statements: &[Stmt]) -> Outcome<()> {
        statements.iter().try_for_each(|statement| self.execute(statement))
    }

    fn execute(&mut self, Stmt { kind, span }: &Stmt) -> Outcome<()> {
        match kind {
            StmtKind::Assign(variable, indices, value) => {
                let cell = self.cell(self.of, *variable, indices)?;
                self.store(*variable, cell, value, *span)?;
            }
            StmtKind::Let(local, value) => {
                let value = self.eval(value)?;
                self.set_local(local.index(), value);
            }
            StmtKind::Emit(output, args) => {
                let typed = args.iter().zip(self.machine.outputs[*output].cells());
                let cells =
                    typed.map(|(arg, ty)| self.checked(arg, ty, *span)).collect::<Outcome<_>>()?;
                self.emitted.push(Owed { output: *output, cells, may_overtake: false });
            }
            StmtKind::If(condition, then, otherwise) => {
                let holds = self.holds(condition)?;
                self.branch.note(holds.into())?;
                self.run(if holds { then } else { otherwise })?;
            }
            StmtKind::Assert(condition) if !self.holds(condition)? => {
                return Err(self.fault(FaultKind::Assertion, *span, self.machine.failed_assertion));
            }
            StmtKind::Assert(_) => {}
            StmtKind::Start(timer, time) => {
                self.part().timeouts[timer.index()] = self.deadline(time)?
            }
            StmtKind::Stop(timer) => self.part().timeouts[timer.index()] = None,
            StmtKind::Choose(choose) => self.choose(choose)?,
            StmtKind::Unordered(body) => {
                let first = self.emitted.len();
                self.run(body)?;
                self.emitted.iter_mut().skip(first + 1).for_each(|it| it.may_overtake = true);
            }
            StmtKind::Probe(number, condition) => self.probe(Mark::of(*number), condition)?,
            StmtKind::Note(_) => {}
            StmtKind::For(..) => return Err(NO_SIZE),
        }
        Ok(())
    }

    /// Where no value satisfies the condition, no branch is left.
    pub fn choose(&mut self, choose: &Choose) -> Outcome<()> {
        for (at, ty) in (choose.first.index()..).zip(choose.value.cells()) {
            let value = self.branch.any(ty)?;
            self.set_local(at, value);
        }
        self.insist(&choose.condition, true)
    }

    fn set_local(&mut self, at: usize, value: Linear) {
        self.locals.resize(self.locals.len().max(at + 1), Linear::default());
        self.locals[at] = value;
    }

    fn probe(&mut self, mark: Mark, condition: &Expr) -> Outcome<()> {
        let rules = self.branch.rules;
        let Some(goal) =
            mark.goal().filter(|it| rules.is_watched(*it) && !self.branch.at.passed.contains(it))
        else {
            return Ok(());
        };
        let is_time = |it: &&Expr| {
            matches!(it.kind, ExprKind::Clock | ExprKind::Deadline | ExprKind::Remaining(_))
        };
        let is_planning = rules.purpose.get() == Purpose::Planning;
        // No observation tells how long a timer had left, so there it is enough that it may hold.
        let holds = if is_planning || condition.subexpressions().iter().any(is_time) {
            let (of, locals) = (self.of, &self.locals);
            self.branch.can(is_planning, |branch| {
                Frame::new(branch, of, locals.clone()).insist(condition, true)
            })
        } else {
            match self.holds(condition) {
                Err(Stop::Fault(_)) => false,
                holds => holds?,
            }
        };
        self.branch.at.passed.extend(holds.then_some(goal));
        Ok(())
    }

    /// `cell` counts from the start of all the machine's cells.
    pub fn store(&mut self, variable: VarId, cell: usize, value: &Expr, span: Span) -> Outcome<()> {
        let value = self.checked(value, &self.machine.variables[variable].field.ty, span)?;
        if self.part().cells[cell] != value {
            Rc::make_mut(&mut self.part().cells)[cell] = value;
        }
        Ok(())
    }

    pub fn fits(&mut self, value: &Linear, ty: &Type) -> Outcome<bool> {
        match ty {
            Type::Range(low, high) => self.branch.is_within(value, (low, high)),
            Type::Period => self.branch.decide(-value, Sign::Negative),
            _ => Ok(true),
        }
    }

    fn checked(&mut self, expr: &Expr, ty: &Type, span: Span) -> Outcome<Linear> {
        let value = self.eval(expr)?;
        if self.fits(&value, ty)? {
            Ok(value)
        } else {
            Err(self.fault(FaultKind::Range, span, format!("a value is outside {ty}")))
        }
    }

    /// The instant at which a deadline that starts now runs out.
    pub fn deadline(&mut self, expr: &Expr) -> Outcome<Option<Linear>> {
        let (low, high) = match &expr.kind {
            ExprKind::Infinity => return Ok(None),
            ExprKind::If(condition, then, otherwise) => {
                let holds = self.holds(condition)?;
                return self.deadline(if holds { then } else { otherwise });
            }
            ExprKind::Between(low, high) => (self.eval(low)?, Some(self.eval(high)?)),
            _ => (self.eval(expr)?, None),
        };
        let is_empty = high
            .as_ref()
            .map_or(Ok(false), |high| self.branch.decide(high - &low, Sign::Negative))?;
        if is_empty || self.branch.decide(low.plus(&Number::from(-1)), Sign::Negative)? {
            return Err(self.fault(
                FaultKind::Deadline,
                expr.span,
                "the deadline is below 1, or its range is empty",
            ));
        }
        let (low, high) =
            (&self.branch.at.now + &low, high.map(|high| &self.branch.at.now + &high));
        if high.is_some() {
            self.branch.between(&low, high.as_ref()).map(Some)
        } else {
            Ok(Some(low))
        }
    }

    fn cell(&mut self, of: ComponentId, variable: VarId, indices: &[Expr]) -> Outcome<usize> {
        let mut dimensions = indices
            .iter()
            .zip(&self.branch.rules.model().components[of].variables[variable].field.shape);
        let cell = dimensions.try_fold(0, |cell, (index, length)| {
            Ok::<_, Stop>(cell * length + self.index(index, *length)?)
        })?;
        Ok(self.branch.rules.offsets[of][variable] + cell)
    }

    pub fn index(&mut self, index: &Expr, length: usize) -> Outcome<usize> {
        let (value, last) = (self.eval(index)?, Number::from(length as i64 - 1));
        if !self.branch.is_within(&value, (&Number::ZERO, &last))? {
            return Err(self.fault(
                FaultKind::Index,
                index.span,
                format!("the index is outside 0..={last}"),
            ));
        }
        let at = self.number(&value)?.to_i64().unwrap_or_default() as usize;
        if index.as_const().is_some() { Ok(at) } else { self.branch.note(at) }
    }

    pub fn number(&mut self, value: &Linear) -> Outcome<Number> {
        value.known().map_or_else(|| self.branch.known(value), |known| Ok(known.clone()))
    }

    /// The value whose sign tells whether the expression holds.
    fn test(&mut self, condition: &Expr) -> Outcome<(Linear, Sign)> {
        let (op, left, right) = match &condition.kind {
            ExprKind::Binary(op, left, right) if op.is_comparison() => {
                (*op, self.eval(left)?, self.eval(right)?)
            }
            _ => return Ok((self.eval(condition)?, Sign::NotZero)),
        };
        Ok(match op {
            BinaryOp::Eq => (&left - &right, Sign::Zero),
            BinaryOp::Ne => (&left - &right, Sign::NotZero),
            BinaryOp::Lt => (&left - &right, Sign::Negative),
            BinaryOp::Le => (&left - &right, Sign::NotPositive),
            BinaryOp::Gt => (&right - &left, Sign::Negative),
            _ => (&right - &left, Sign::NotPositive),
        })
    }

    pub fn holds(&mut self, condition: &Expr) -> Outcome<bool> {
        match &condition.kind {
            ExprKind::Not(operand) => Ok(!self.holds(operand)?),
            ExprKind::Expanded(value, check) => self.check(check).and_then(|()| self.holds(value)),
            ExprKind::Binary(BinaryOp::And, left, right) => {
                Ok(self.holds(left)? && self.holds(right)?)
            }
            ExprKind::Binary(BinaryOp::Or, left, right) => {
                Ok(self.holds(left)? || self.holds(right)?)
            }
            _ => self.test(condition).and_then(|(value, sign)| self.branch.decide(value, sign)),
        }
    }

    /// Follows only the branches on which the condition has this value.
    pub fn insist(&mut self, condition: &Expr, wanted: bool) -> Outcome<()> {
        match &condition.kind {
            ExprKind::Not(operand) => self.insist(operand, !wanted),
            ExprKind::Expanded(value, check) => {
                self.check(check).and_then(|()| self.insist(value, wanted))
            }
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => {
                if wanted == (*op == BinaryOp::And) {
                    self.insist(left, wanted)?;
                } else if self.holds(left)? == wanted {
                    return Ok(());
                }
                self.insist(right, wanted)
            }
            _ => self
                .test(condition)
                .and_then(|(value, sign)| self.branch.insist(value, sign, wanted)),
        }
    }

    pub fn clock(&mut self) -> Linear {
        let (at, rules) = (&self.branch.at, self.branch.rules);
        let part = &at.parts[self.of];
        if rules.reads_clock[self.of][part.state] {
            &at.now - &part.entered
        } else {
            Linear::default()
        }
    }

    pub fn eval(&mut self, expr: &Expr) -> Outcome<Linear> {
        Ok(match &expr.kind {
            ExprKind::Const(value) => value.clone().into(),
            ExprKind::Var(variable, indices) => {
                let cell = self.cell(self.of, *variable, indices)?;
                self.part().cells[cell].clone()
            }
            ExprKind::Peer(of, variable, indices) => {
                let cell = self.cell(*of, *variable, indices)?;
                self.branch.at.parts[*of].cells[cell].clone()
            }
            ExprKind::State(of) => {
                Number::from(self.branch.at.parts[of.unwrap_or(self.of)].state.index() as i64)
                    .into()
            }
            ExprKind::Param(param) => {
                self.branch.rules.interpreter.param(self.of, *param).clone().into()
            }
            ExprKind::Local(local) => self.locals[local.index()].clone(),
            ExprKind::Select(index, items) => {
                let at = self.index(index, items.len())?;
                self.eval(&items[at])?
            }
            ExprKind::Remaining(timer) => {
                let at = &self.branch.at;
                at.parts[self.of].timeouts[timer.index()]
                    .as_ref()
                    .map(|end| end - &at.now)
                    .unwrap_or_default()
            }
            ExprKind::Clock => self.clock(),
            ExprKind::Deadline => {
                let part = &*self.part();
                part.timeouts
                    .last()
                    .into_iter()
                    .flatten()
                    .next()
                    .map(|end| end - &part.entered)
                    .unwrap_or_default()
            }
            ExprKind::Infinity | ExprKind::Between(..) => Linear::default(),
            ExprKind::Fold(..) | ExprKind::Index(_) => return Err(NO_SIZE),
            ExprKind::Neg(operand) => -&self.eval(operand)?,
            ExprKind::Expanded(value, check) => {
                self.check(check).and_then(|()| self.eval(value))?
            }
            ExprKind::Bits(op, width, left, right) => {
                let (left, right) = (self.eval(left)?, self.eval(right)?);
                bounded(self.bits(*op, *width, left, right)?)?
            }
            ExprKind::If(condition, then, otherwise) => {
                let holds = self.holds(condition)?;
                self.eval(if holds { then } else { otherwise })?
            }
            ExprKind::Not(_) => self.holds(expr)?.into(),
            ExprKind::Binary(op, ..) if op.is_comparison() || expr.is_connective() => {
                self.holds(expr)?.into()
            }
            ExprKind::Binary(op, left, right) => {
                let (left, right) = (self.eval(left)?, self.eval(right)?);
                bounded(self.arithmetic(*op, left, right, expr)?)?
            }
        })
    }

    fn check(&mut self, check: &Option<Box<Check>>) -> Outcome<()> {
        match check {
            Some(check) if !self.holds(&check.condition)? => {
                let message = format!("`{}` fails", self.machine.source.phrase(check.span));
                Err(self.fault(check.hazard.into(), check.span, message))
            }
            _ => Ok(()),
        }
    }
}

fn bounded(value: Linear) -> Outcome<Linear> {
    if value.constant.bits() > MOST_BITS {
        Err(Stop::Limit("a number has more than a million bits"))
    } else {
        Ok(value)
    }
}
