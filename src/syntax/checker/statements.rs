//! Checking statements, with loops unrolled .

use super::columns::blank;
use super::layout::{Layout, Shape};
use super::operand::Operand;
use super::parts::later;
use super::scope::{Binding, Checked, Checker, Reported};
use super::sizes::kept_within;
use crate::model::{Expr, Field, Stmt, StmtKind, Type, VarId, Variable, Whole};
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
                    && let Some(first) = place.variable()
                {
                    let width = if let Operand::Stored(ty, ..) = place { ty.width() } else { 1 };
                    for column in (0..width).map(|at| later(first, at)) {
                        let blank = Operand::Scalar(
                            checker.draft.machine.variables[column].initial[0].clone(),
                        );
                        let place = checker.place(column, Vec::new(), Span::default());
                        statements.extend(
                            checker.store(place, blank, Span::default()).unwrap_or_default(),
                        );
                    }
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
                let bound = self.let_value(name, ty.as_ref(), value, span, &mut statements);
                self.bind(name, bound);
                return Ok(statements);
            }
            Written::Var(name, ty, value) => {
                let place = self.local_variable(name, ty.as_ref(), value);
                let (bound, value) =
                    (place.as_ref().cloned().map_err(|_| Reported), self.operand(value));
                self.bind(name, bound);
                let place = place?;
                let is_whole = matches!(place, Operand::Stored(..));
                let statements = self.store(place, value?, span)?;
                return Ok(if is_whole { vec![Stmt::group(statements, span)] } else { statements });
            }
            Written::For(range, body) => {
                // The ends are read once, before the first round.
                let mut statements = Vec::new();
                let body = |checker: &mut Self| Ok(checker.statements(body));
                let bodies = match &range.high {
                    Some(high) => {
                        let ends =
                            self.ends(range, high)?.map(|end| self.held(end, &mut statements));
                        self.over(range, ends, body)?
                    }
                    None => self.over_members(range, Some(&mut statements), body)?.0,
                };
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
            Written::Start(timer, time) => return self.control(timer, Some(time), span),
            Written::Stop(timer) => return self.control(timer, None, span),
            Written::Call(name, args) => return self.call_proc(name, args, span),
            Written::Method(place, name, args) => return self.method(place, name, args, span),
        };
        Ok(vec![Stmt::new(kind, span)])
    }

    fn let_value(
        &mut self,
        name: &Name,
        ty: Option<&'f ast::Type>,
        written: &'f ast::Expr,
        span: Span,
        into: &mut Vec<Stmt>,
    ) -> Checked<Operand> {
        let value = match ty {
            Some(ty) => {
                let layout = self.layout(ty)?;
                if ty.is_range() {
                    return self.fail(
                        name.span,
                        "a `let` has no range; use `int`, and `assert` the bounds",
                    );
                }
                self.value_of(written, &layout)?
            }
            None => self.operand(written)?,
        };
        if !value.is_rectangular() {
            return self.hold_all(value, span, into);
        }
        let (shape, cells) = self.cells(value, written.span)?;
        let field = Field::array(&name.text, self.joint_type(&cells)?, shape);
        Ok(Operand::shaped(&field.shape, self.let_bind(&field, cells, span, into).into_iter()))
    }

    /// All copies of a block, as in a loop or in several states, share its variables.
    fn local_variable(
        &mut self,
        name: &Name,
        ty: Option<&'f ast::Type>,
        value: &'f ast::Expr,
    ) -> Checked<Operand> {
        let layout = match ty {
            Some(ty) => self.layout(ty)?,
            None => {
                let operand = self.operand(value)?;
                Layout::fixed(self.type_of(operand, value.span)?)
            }
        };
        let key = (name.span, layout.ty.clone());
        if !self.draft.local_variables.contains_key(&key) {
            let mut free = name.text.clone();
            while self.draft.machine.variables.iter().any(|other| other.field.whole_name() == free)
            {
                free.push('_');
            }
            let blanks = layout
                .shapes("")
                .into_iter()
                .map(|it| vec![it.range.map_or_else(|| blank(&it.field.ty), |[low, _]| low)]);
            let first = self.add_variable(&free, &layout, blanks.collect(), name.span);
            self.draft.local_variables.insert(key.clone(), first);
        }
        Ok(self.stored(&layout.ty, self.draft.local_variables[&key], Vec::new(), name.span))
    }

    /// Adds a variable for each column, with its initial values, and gives the first.
    pub fn add_variable(
        &mut self,
        name: &str,
        layout: &Layout,
        initial: Vec<Vec<Expr>>,
        span: Span,
    ) -> VarId {
        let add = |(shape, initial): (Shape, _)| {
            let is_open = shape.is_open();
            let variable =
                self.draft.machine.variables.push(Variable { field: shape.field, initial, span });
            self.draft.machine.sizes.lengths.extend(is_open.then_some((variable, shape.lengths)));
            self.draft.ranges.extend(shape.range.map(|range| (variable, range)));
            variable
        };
        layout.shapes(name).into_iter().zip(initial).map(add).min().unwrap_or_default()
    }

    /// The cells of an argument, by column.
    pub fn argument(
        &mut self,
        written: &'f ast::Expr,
        whole: &Whole,
        ranges: &[Option<[Expr; 2]>],
    ) -> Checked<Vec<Vec<Expr>>> {
        if whole.ty.is_plain() {
            return Ok(vec![self.each_cell_for(written, whole.columns[0])?]);
        }
        let value = self.operand(written)?;
        self.columns(value, &whole.ty, ranges, written.span)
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
        self.count_arguments(name, signature.arguments().count(), args.len(), span)?;
        let (mut cells, mut statements) = (Vec::new(), Vec::new());
        let all = self.draft.output_ranges[&output].clone();
        let mut rest = &all[..];
        for (arg, whole) in args.iter().zip(signature.arguments()) {
            let ranges = rest.split_off(..whole.columns.len()).unwrap_or_default();
            for (own, range) in self.argument(arg, &whole, ranges)?.into_iter().zip(ranges) {
                statements
                    .extend(own.iter().filter_map(|cell| kept_within(cell, range.as_ref(), span)));
                cells.extend(own);
            }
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
