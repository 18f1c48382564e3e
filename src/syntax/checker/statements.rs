//! Checking statements, with loops unrolled and arrays assigned cell by cell.

use super::operand::{Operand, common_type};
use super::scope::{Binding, Checked, Checker, Reported};
use crate::model::{BinaryOp, Expr, ExprKind, Field, Stmt, StmtKind, Type};
use crate::source::Span;
use crate::syntax::ast::{self, StmtKind as Written};
use crate::syntax::cursor::Name;

impl<'f> Checker<'f> {
    /// Goes on after a faulty statement, which is left out.
    pub fn statements(&mut self, written: &'f [ast::Stmt]) -> Vec<Stmt> {
        self.scoped(|checker| {
            let checked = written.iter().filter_map(|statement| checker.statement(statement).ok());
            checked.flatten().collect()
        })
    }

    fn statement(&mut self, statement: &'f ast::Stmt) -> Checked<Vec<Stmt>> {
        let span = statement.span;
        self.spend(1, span)?;
        let kind = match &statement.kind {
            Written::Assign(place, op, value) => return self.assignment(place, *op, value, span),
            Written::Let(name, ty, value) => {
                let mut statements = Vec::new();
                let bound = self.let_value(name, ty.as_ref(), value).map(|(field, cells)| {
                    let locals = self.let_bind(&field, cells, span, &mut statements);
                    Operand::shaped(&field.shape, locals.into_iter())
                });
                self.bind(name, bound);
                return Ok(statements);
            }
            Written::For(range, body) => {
                let rounds = self.unroll(range, |checker| Ok(checker.statements(body)))?;
                return Ok(rounds.into_iter().flatten().collect());
            }
            Written::Emit(name, args, period) => {
                self.emission(name, args, period.as_ref(), span)?
            }
            Written::If(condition, then, otherwise) => {
                let condition = self.typed(condition, &Type::Bool);
                let (then, otherwise) = (self.statements(then), self.statements(otherwise));
                StmtKind::If(condition?, then, otherwise)
            }
            Written::Assert(condition) => StmtKind::Assert(self.typed(condition, &Type::Bool)?),
            Written::Start(timer, time) => {
                StmtKind::Start(self.timer(timer)?, self.deadline(time)?)
            }
            Written::Stop(timer) => StmtKind::Stop(self.timer(timer)?),
        };
        Ok(vec![Stmt::new(kind, span)])
    }

    fn let_value(
        &mut self,
        name: &Name,
        ty: Option<&'f ast::Type>,
        value: &'f ast::Expr,
    ) -> Checked<(Field, Vec<Expr>)> {
        if let Some(ty) = ty {
            let field = self.field(name, ty)?;
            if matches!(field.ty, Type::Range(..)) {
                return self
                    .fail(name.span, "a `let` has no range; use `int`, and `assert` the bounds");
            }
            return Ok((field.clone(), self.each_cell_for(value, &field)?));
        }
        let operand = self.operand(value)?;
        let (shape, cells) = self.cells(operand, value.span)?;
        Ok((Field { name: name.text.clone(), ty: self.joint_type(&cells)?, shape }, cells))
    }

    /// Stores each value in a new local, and returns the locals.
    fn let_bind(
        &mut self,
        field: &Field,
        values: Vec<Expr>,
        span: Span,
        into: &mut Vec<Stmt>,
    ) -> Vec<Expr> {
        let ty = common_type(&field.ty, &field.ty).unwrap_or(Type::Int);
        let held = |(cell, value)| {
            let local = self.draft.locals.push(Field::scalar(field.cell_name(cell), ty.clone()));
            into.push(Stmt::new(StmtKind::Let(local, value), span));
            Expr::new(ExprKind::Local(local), ty.clone(), span)
        };
        values.into_iter().enumerate().map(held).collect()
    }

    fn assignment(
        &mut self,
        place: &'f ast::Expr,
        op: Option<BinaryOp>,
        value: &'f ast::Expr,
        span: Span,
    ) -> Checked<Vec<Stmt>> {
        let target = self.operand(place)?;
        if !self.is_variable(place) {
            return self.fail(place.span, "only a `var` can be assigned");
        }
        match (target, op) {
            (Operand::Scalar(old), _) => {
                let ExprKind::Var(variable, indices) = old.kind.clone() else {
                    return Err(Reported);
                };
                let mut value = self.typed(value, &old.ty)?;
                if let Some(op) = op {
                    value = self.binary(op, old, value)?;
                }
                Ok(vec![Stmt::new(StmtKind::Assign(variable, indices, value), span)])
            }
            (Operand::Slice(variable, indices), None) => {
                let mut field = self.draft.machine.variables[variable].field.clone();
                field.shape.drain(..indices.len());
                // Everything is read before anything is written, so `a = [a[1], a[0]]` swaps.
                let mut statements = Vec::new();
                let indices = self.let_bind(
                    &Field::scalar("index", Type::Int),
                    indices,
                    span,
                    &mut statements,
                );
                let mut values = self.cells_for(value, &field)?;
                if values.iter().any(|value| value.as_const().is_none()) {
                    values = self.let_bind(&field, values, span, &mut statements);
                }
                let (_, cells) = self.cells(Operand::Slice(variable, indices), span)?;
                for (cell, value) in cells.into_iter().zip(values.iter().cycle()) {
                    let ExprKind::Var(_, indices) = cell.kind else { return Err(Reported) };
                    statements
                        .push(Stmt::new(StmtKind::Assign(variable, indices, value.clone()), span));
                }
                Ok(statements)
            }
            _ => self.fail(span, "`+=` and `-=` take a single value, not an array"),
        }
    }

    fn is_variable(&self, place: &ast::Expr) -> bool {
        match &place.kind {
            ast::ExprKind::Index(array, _) => self.is_variable(array),
            ast::ExprKind::Name(name) => matches!(
                self.names.get(name.text.as_str()).map(|declared| &declared.binding),
                Some(Binding::Value(
                    Operand::Slice(..) | Operand::Scalar(Expr { kind: ExprKind::Var(..), .. })
                ))
            ),
            _ => false,
        }
    }

    fn emission(
        &mut self,
        name: &Name,
        args: &'f [ast::Expr],
        period: Option<&'f ast::Expr>,
        span: Span,
    ) -> Checked<StmtKind> {
        let output = self.message("output", name, |checker| &checker.draft.outputs)?;
        let signature = self.draft.machine.outputs[output].clone();
        self.count_arguments(name, signature.fields.len(), args.len(), span)?;
        let mut cells = Vec::new();
        for (arg, field) in args.iter().zip(&signature.fields) {
            cells.extend(self.each_cell_for(arg, field)?);
        }
        match (period, signature.periodic) {
            (Some(period), true) => cells.push(self.typed(period, &Type::Period)?),
            (None, true) => {
                return self.fail(span, "this output is periodic, so add `every PERIOD`");
            }
            (Some(_), false) => return self.fail(span, "this output is not declared `periodic`"),
            (None, false) => {}
        }
        Ok(StmtKind::Emit(output, cells))
    }
}
