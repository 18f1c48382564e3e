//! Checking statements, with loops unrolled and arrays assigned cell by cell.

use super::arrays::Shape;
use super::operand::{Operand, common_type};
use super::scope::{Binding, Checked, Checker, Reported};
use super::sizes::kept_within;
use crate::model::{BinaryOp, Expr, ExprKind, Field, Stmt, StmtKind, Type, VarId, Variable};
use crate::source::Span;
use crate::syntax::ast::{self, StmtKind as Written};
use crate::syntax::cursor::Name;

impl<'f> Checker<'f> {
    /// Goes on after a faulty statement, which is left out.
    pub fn statements(&mut self, written: &'f [ast::Stmt]) -> Vec<Stmt> {
        self.scoped(|checker| {
            let outer = checker.inner.len();
            let checked = written.iter().filter_map(|statement| checker.statement(statement).ok());
            let mut statements: Vec<Stmt> = checked.flatten().collect();
            // A local variable is one of the machine's that is blank between steps.
            for (.., binding) in checker.inner.split_off(outer) {
                if let Binding::Value(place) = binding
                    && let Some(variable) = place.variable()
                {
                    let blank = Operand::Scalar(
                        checker.draft.machine.variables[variable].initial[0].clone(),
                    );
                    statements
                        .extend(checker.store(place, blank, Span::default()).unwrap_or_default());
                }
            }
            statements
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
            Written::Var(name, ty, value) => {
                let place = self.local_variable(name, ty.as_ref(), value);
                let (bound, value) =
                    (place.as_ref().cloned().map_err(|_| Reported), self.operand(value));
                self.bind(name, bound);
                return self.store(place?, value?, span);
            }
            Written::For(range, body) => {
                // The ends are read once, before the first round.
                let mut statements = Vec::new();
                let ends = self.ends(range)?.map(|end| self.held(end, &mut statements));
                let bodies = self.over(range, ends, |checker| Ok(checker.statements(body)))?;
                statements.extend(self.repeat(bodies, span)?);
                return Ok(statements);
            }
            Written::Emit(name, args, period) => {
                return self.emission(name, args, period.as_ref(), span);
            }
            Written::If(condition, then, otherwise) => {
                let condition = self.typed(condition, &Type::Bool);
                let (then, otherwise) = (self.statements(then), self.statements(otherwise));
                StmtKind::If(condition?, then, otherwise)
            }
            Written::Choose(name, ty, condition) => {
                return self.choose(name, ty, condition.as_ref(), span);
            }
            Written::Either(arms) => return Ok(self.either(arms, span)),
            Written::Unordered(body) => StmtKind::Unordered(self.statements(body)),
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
        let value = match (&target, op) {
            (Operand::Scalar(old), _) => {
                let value = self.typed(value, &old.ty)?;
                Operand::Scalar(
                    op.map_or(Ok(value.clone()), |op| self.binary(op, old.clone(), value))?,
                )
            }
            (_, None) => self.operand(value)?,
            _ => return self.fail(span, "`+=` and `-=` take a single value, not an array"),
        };
        self.store(target, value, span)
    }

    /// Everything is read before anything is written, so `a = [a[1], a[0]]` swaps.
    pub fn store(&mut self, target: Operand, value: Operand, span: Span) -> Checked<Vec<Stmt>> {
        let (Some(variable), mut statements) = (target.variable(), Vec::new()) else {
            return Err(Reported);
        };
        let mut field = self.draft.machine.variables[variable].field.clone();
        let target = match target {
            Operand::Slice(_, indices) => {
                field.shape.drain(..indices.len());
                let is_loop = |index: &Expr| matches!(index.kind, ExprKind::Index(_));
                let index = Field::scalar("index", Type::Int);
                let held = |it| {
                    if is_loop(&it) {
                        it
                    } else {
                        self.let_bind(&index, vec![it], span, &mut statements).remove(0)
                    }
                };
                Operand::Slice(variable, indices.into_iter().map(held).collect())
            }
            cell => {
                field.shape.clear();
                cell
            }
        };
        if let Some(ends) = self.open_row(&target) {
            let value = match value {
                Operand::Scalar(it) => Operand::Scalar(self.held(it, &mut statements)),
                array => array,
            };
            let rows = self.each(ends.clone(), span, &mut |checker, index| {
                let [row, value] =
                    [&target, &value].map(|it| checker.row(it, &ends[1], index.clone(), span));
                checker.store(row?, value?, span)
            })?;
            statements.extend(self.repeat(rows, span)?);
            return Ok(statements);
        }
        let mut values = self.fitted_cells(value, &field, span)?;
        if !field.shape.is_empty() && values.iter().any(|value| value.as_const().is_none()) {
            values = self.let_bind(&field, values, span, &mut statements);
        }
        for (cell, value) in self.cells(target, span)?.1.into_iter().zip(values.iter().cycle()) {
            let ExprKind::Var(_, indices) = cell.kind else { return Err(Reported) };
            let range = self.draft.ranges.get(&variable).filter(|_| span != Span::default());
            statements.extend(kept_within(value, range, span));
            statements.push(Stmt::new(StmtKind::Assign(variable, indices, value.clone()), span));
        }
        Ok(statements)
    }

    /// The value that an expression has now, with its range if it has one.
    fn held(&mut self, value: Expr, into: &mut Vec<Stmt>) -> Expr {
        if !value.subexpressions().iter().any(|part| matches!(part.kind, ExprKind::Var(..))) {
            return value;
        }
        let range = self.extent(&value).filter(|_| value.ty.is_integer());
        let local = self
            .let_bind(
                &Field::scalar("held", value.ty.clone()),
                vec![value.clone()],
                value.span,
                into,
            )
            .remove(0);
        Expr { ty: range.map_or(local.ty.clone(), |(low, high)| Type::Range(low, high)), ..local }
    }

    /// All copies of a block, as in a loop or in several states, share its variables.
    fn local_variable(
        &mut self,
        name: &Name,
        ty: Option<&'f ast::Type>,
        value: &'f ast::Expr,
    ) -> Checked<Operand> {
        let mut shape = match ty {
            Some(ty) => self.shape(name, ty)?,
            None => Shape {
                field: self.let_value(name, None, value)?.0,
                lengths: Vec::new(),
                range: None,
            },
        };
        let key = (name.span, shape.field.ty.clone(), shape.field.shape.clone());
        if !self.draft.local_variables.contains_key(&key) {
            while self
                .draft
                .machine
                .variables
                .iter()
                .any(|other| other.field.name == shape.field.name)
            {
                shape.field.name.push('_');
            }
            let blank = Expr::new(
                ExprKind::Const(shape.field.ty.blank()),
                shape.field.ty.clone(),
                name.span,
            );
            let variable = self.add_variable(shape, vec![blank], name.span);
            self.draft.local_variables.insert(key.clone(), variable);
        }
        Ok(self.place(self.draft.local_variables[&key], Vec::new(), name.span))
    }

    pub fn add_variable(&mut self, shape: Shape, initial: Vec<Expr>, span: Span) -> VarId {
        let is_open = shape.is_open();
        let variable =
            self.draft.machine.variables.push(Variable { field: shape.field, initial, span });
        self.draft.machine.sizes.lengths.extend(is_open.then_some((variable, shape.lengths)));
        self.draft.ranges.extend(shape.range.map(|range| (variable, range)));
        variable
    }

    fn is_variable(&self, place: &ast::Expr) -> bool {
        match &place.kind {
            ast::ExprKind::Index(array, _) => self.is_variable(array),
            ast::ExprKind::Name(name) => {
                matches!(self.lookup(&name.text), Some((_, Binding::Value(it))) if it.variable().is_some())
            }
            _ => false,
        }
    }

    fn emission(
        &mut self,
        name: &Name,
        args: &'f [ast::Expr],
        period: Option<&'f ast::Expr>,
        span: Span,
    ) -> Checked<Vec<Stmt>> {
        let output = self.message("output", name, |checker| &checker.draft.outputs)?;
        let signature = self.draft.machine.outputs[output].clone();
        self.count_arguments(name, signature.fields.len(), args.len(), span)?;
        let (mut cells, mut statements) = (Vec::new(), Vec::new());
        for (at, (arg, field)) in args.iter().zip(&signature.fields).enumerate() {
            let own = self.each_cell_for(arg, field)?;
            let range = self.draft.output_ranges[&output][at].as_ref();
            statements.extend(own.iter().filter_map(|cell| kept_within(cell, range, span)));
            cells.extend(own);
        }
        match (period, signature.periodic) {
            (Some(period), true) => cells.push(self.typed(period, &Type::Period)?),
            (None, true) => {
                return self.fail(span, "this output is periodic, so add `every PERIOD`");
            }
            (Some(_), false) => return self.fail(span, "this output is not declared `periodic`"),
            (None, false) => {}
        }
        statements.push(Stmt::new(StmtKind::Emit(output, cells), span));
        Ok(statements)
    }
}
