//! Translating statements.

use super::code::Code;
use super::component::Component;
use super::value::Value;
use crate::error::Result;
use crate::ids::Id;
use crate::model::{Expr, ExprKind, LocalId, OutputId, Stmt, StmtKind, Type};

impl Component<'_> {
    pub fn statements(&mut self, statements: &[Stmt]) -> Result<Vec<Code>> {
        let mut code = Vec::new();
        statements.iter().try_for_each(|statement| self.statement(statement, &mut code))?;
        Ok(code)
    }

    fn statement(&mut self, statement: &Stmt, code: &mut Vec<Code>) -> Result<()> {
        match &statement.kind {
            StmtKind::Assign(id, indices, value) => {
                let place = self.place(*id, indices, code)?;
                self.store(&place, &self.machine.variables[*id].field.ty, value, code)?;
            }
            StmtKind::Let(local, value) => self.bind(*local, value, code)?,
            StmtKind::Emit(output, args) => self.emit(*output, args, code)?,
            StmtKind::If(condition, then, otherwise) => {
                let condition = self.value(condition, code)?.text;
                let (then, otherwise) = (self.statements(then)?, self.statements(otherwise)?);
                code.push(Code::either(&condition, then, otherwise));
            }
            StmtKind::Assert(condition) => {
                let condition = self.value(condition, code)?.text;
                code.push(Code::assert(&condition, "assertion"));
            }
            StmtKind::Start(timer, time) => {
                self.arm_timeout(&self.timers[*timer], 1, time, code).map(drop)?
            }
            StmtKind::Probe(..) | StmtKind::Note(_) => {}
            StmtKind::For(..) | StmtKind::Choose(_) | StmtKind::Unordered(_) => {
                unreachable!("only instances without choices are written")
            }
            StmtKind::Stop(timer) => code.push(Code::set(&self.timers[*timer], 0)),
        }
        Ok(())
    }

    fn checked(&self, expr: &Expr, ty: &Type, code: &mut Vec<Code>) -> Result<Value> {
        let value = self.widened(expr, ty.is_real(), code)?;
        code.extend(value.belongs(ty).map(|inside| Code::assert(&inside, "range")));
        Ok(value)
    }

    pub fn store(&self, place: &str, ty: &Type, expr: &Expr, code: &mut Vec<Code>) -> Result<()> {
        let mut value = self.checked(expr, ty, code)?;
        if !super::value::extent(ty).1 {
            value = value.storable(code);
        }
        code.push(Code::set(place, value.text));
        Ok(())
    }

    fn bind(&mut self, local: LocalId, expr: &Expr, code: &mut Vec<Code>) -> Result<()> {
        let value = self.widened(expr, self.locals[local.index()].scaled, code)?;
        let slot = &mut self.locals[local.index()];
        (slot.low, slot.high) = (slot.low.min(value.low), slot.high.max(value.high));
        code.push(Code::set(&slot.text, value.text));
        Ok(())
    }

    /// Appends the message's number and its cells to the buffer.
    fn emit(&self, output: OutputId, args: &[Expr], code: &mut Vec<Code>) -> Result<()> {
        let signature = &self.machine.outputs[output];
        let (number, cells) = self.alphabet.message(signature);
        let mut words = vec![number.to_string()];
        for ((arg, ty), cell) in args.iter().zip(signature.cells()).zip(cells) {
            let value = self.checked(arg, ty, code)?;
            if self.capacity > 0 {
                words.push(cell.send(value, ty, self.ticks, code).text);
            }
        }
        if self.capacity > 0 {
            let (out, sent) = (self.name("out"), self.name("sent"));
            let stored = words.iter().enumerate();
            code.extend(stored.map(|(at, word)| Code::set(format!("{out}[{sent} + {at}]"), word)));
            code.push(Code::set(&sent, format!("{sent} + {}", words.len())));
        }
        Ok(())
    }

    /// Sets `place` to the time plus `offset`, or to 0 for `inf`. Returns the longest such time.
    pub fn arm_timeout(
        &self,
        place: &str,
        offset: i64,
        time: &Expr,
        code: &mut Vec<Code>,
    ) -> Result<i64> {
        match &time.kind {
            ExprKind::Infinity => {
                code.push(Code::set(place, 0));
                Ok(0)
            }
            ExprKind::If(condition, then, otherwise) => {
                let condition = self.value(condition, code)?.text;
                let (mut first, mut second) = (Vec::new(), Vec::new());
                let then = self.arm_timeout(place, offset, then, &mut first)?;
                let otherwise = self.arm_timeout(place, offset, otherwise, &mut second)?;
                code.push(Code::either(&condition, first, second));
                Ok(then.max(otherwise))
            }
            _ => {
                let time = self.widened(time, true, code)?;
                let allowed = time.within((self.ticks, i64::MAX));
                code.extend(allowed.map(|allowed| Code::assert(&allowed, "deadline")));
                let time = time.storable(code);
                code.push(Code::set(place, format!("{} + {offset}", time.text)));
                Ok(time.high)
            }
        }
    }
}

/// The most messages that the statements can emit, each counting as `size` says.
pub(super) fn most_emitted(statements: &[Stmt], size: fn(&[Expr]) -> usize) -> usize {
    let emitted = |statement: &Stmt| match &statement.kind {
        StmtKind::Emit(_, cells) => size(cells),
        StmtKind::If(_, then, otherwise) => {
            most_emitted(then, size).max(most_emitted(otherwise, size))
        }
        _ => 0,
    };
    statements.iter().map(emitted).sum()
}
