//! Assignments, done cell by cell, and the locals that keep what they read.

use super::columns::blank;
use super::operand::{Operand, common_type};
use super::parts::{later, truth};
use super::scope::{Binding, Checked, Checker, Reported};
use super::sizes::kept_within;
use crate::model::{
    BinaryOp, Check, DataType, Expr, ExprKind, Field, Hazard, Stmt, StmtKind, Type, VarId,
};
use crate::source::Span;
use crate::syntax::ast::{self, ExprKind as Written};

impl<'f> Checker<'f> {
    pub fn assignment(
        &mut self,
        place: &'f ast::Expr,
        op: Option<BinaryOp>,
        value: &'f ast::Expr,
        span: Span,
    ) -> Checked<Vec<Stmt>> {
        let mut statements = Vec::new();
        let target = match (&place.kind, op) {
            (_, Some(_)) => self.present_target(place, &mut statements)?,
            (Written::Index(whole, index), None) => {
                match self.present_target(whole, &mut statements)? {
                    map @ Operand::Stored(DataType::Map(..), ..) => {
                        self.insert(map, [index, value], span, &mut statements)?;
                        return Ok(vec![Stmt::group(statements, span)]);
                    }
                    whole => self.item_of(whole, index, place.span)?,
                }
            }
            _ => self.target(place, &mut statements)?,
        };
        let value = match (&target, op) {
            (Operand::Scalar(old), _) => {
                let value = self.typed(value, &old.ty)?;
                Operand::Scalar(
                    op.map_or(Ok(value.clone()), |op| self.binary(op, old.clone(), value))?,
                )
            }
            (_, None) => self.operand(value)?,
            _ => {
                return self.fail(
                    span,
                    format!("`+=` and `-=` take a single value, not {}", target.describe()),
                );
            }
        };
        let is_whole = matches!(target, Operand::Stored(..));
        statements.extend(self.store(target, value, span)?);
        Ok(if is_whole { vec![Stmt::group(statements, span)] } else { statements })
    }

    /// A variable or a part of one. The statements check that the optional values around it are there.
    fn target(&mut self, place: &'f ast::Expr, statements: &mut Vec<Stmt>) -> Checked<Operand> {
        match &place.kind {
            Written::Index(whole, index) => {
                let whole = self.present_target(whole, statements)?;
                self.item_of(whole, index, place.span)
            }
            Written::Field(whole, name) => {
                let whole = self.present_target(whole, statements)?;
                self.field_of(whole, name, place.span)
            }
            kind => {
                let target = self.operand(place)?;
                let binding =
                    if let Written::Name(name) = kind { self.lookup(&name.text) } else { None };
                match binding {
                    Some((_, Binding::Value(it))) if it.variable().is_some() => Ok(target),
                    _ => self.fail(place.span, "only a `var` can be assigned"),
                }
            }
        }
    }

    /// The same, or what it holds if it is optional.
    pub fn present_target(
        &mut self,
        place: &'f ast::Expr,
        statements: &mut Vec<Stmt>,
    ) -> Checked<Operand> {
        let (target, span) = (self.target(place, statements)?, place.span);
        let Operand::Stored(DataType::Optional(item), first, indices) = target else {
            return Ok(target);
        };
        let check = Check {
            hazard: Hazard::None,
            condition: self.head(first, &indices, Span::default()),
            span,
        };
        let is_there = self.guarded(truth(true), &check)?;
        self.hold(is_there, span, statements);
        Ok(self.stored(&item, later(first, 1), indices, span))
    }

    /// Everything is read before anything is written, so `a = [a[1], a[0]]` swaps.
    pub fn store(&mut self, target: Operand, value: Operand, span: Span) -> Checked<Vec<Stmt>> {
        let (Some(variable), mut statements) = (target.variable(), Vec::new()) else {
            return Err(Reported);
        };
        let mut field = self.draft.machine.variables[variable].field.clone();
        let target = match target {
            Operand::Stored(ty, _, indices) => {
                return self.store_whole(&ty, variable, indices, value, span);
            }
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
            let value = match self.unwrapped(value, span)? {
                Operand::Scalar(it) => Operand::Scalar(self.held(it, &mut statements)),
                array => array,
            };
            statements.extend(self.store_rows(ends, &target, &value, span)?);
            return Ok(statements);
        }
        let mut values = self.fitted_cells(value, &field, span)?;
        if !field.shape.is_empty() && values.iter().any(|value| value.as_const().is_none()) {
            values = self.let_bind(&field, values, span, &mut statements);
        }
        self.assign(target, &values, span, &mut statements)?;
        Ok(statements)
    }

    fn store_whole(
        &mut self,
        ty: &DataType,
        first: VarId,
        indices: Vec<Expr>,
        value: Operand,
        span: Span,
    ) -> Checked<Vec<Stmt>> {
        let mut statements = Vec::new();
        let indices: Vec<Expr> =
            indices.into_iter().map(|it| self.hold(it, span, &mut statements)).collect();
        let target = Operand::Stored(ty.clone(), first, indices.clone());
        if let Some(ends) = self.open_length(&target) {
            // At a fixed size, an array with fewer levels would fill the rows, and not be spread over them.
            let is_copy = match &value {
                Operand::Slice(source, indices) => {
                    let Field { ty: cell, shape, .. } =
                        &self.draft.machine.variables[*source].field;
                    Operand::Stored(
                        DataType::array(cell.clone(), &shape[indices.len()..]),
                        *source,
                        Vec::new(),
                    )
                    .suits(ty)
                }
                value => value.suits(ty),
            };
            let refusal =
                "an array of any size can only be filled with a value, or copied from one like it";
            let value = match value {
                Operand::Stored(DataType::Array(..), ..) | Operand::Slice(..) if !is_copy => {
                    return self.needs_size(span, refusal);
                }
                Operand::Stored(ty @ DataType::Array(..), first, indices) => Operand::Stored(
                    ty,
                    first,
                    indices.into_iter().map(|it| self.hold(it, span, &mut statements)).collect(),
                ),
                Operand::Slice(..) => value,
                Operand::Array(_) if is_copy => return self.needs_size(span, refusal),
                item => self.hold_all(item, span, &mut statements)?,
            };
            statements.extend(self.store_rows(ends, &target, &value, span)?);
            return Ok(statements);
        }
        let range = |at| self.draft.ranges.get(&later(first, at)).cloned();
        let ranges: Vec<_> = (0..ty.width()).map(range).collect();
        let mut columns = self.columns(value, ty, &ranges, span)?;
        for cell in columns.iter_mut().flatten() {
            *cell = self.hold(std::mem::replace(cell, truth(true)), span, &mut statements);
        }
        for (at, values) in columns.iter().enumerate() {
            self.assign(
                self.place(later(first, at), indices.clone(), span),
                values,
                span,
                &mut statements,
            )?;
        }
        Ok(statements)
    }

    fn store_rows(
        &mut self,
        ends: [Expr; 2],
        target: &Operand,
        value: &Operand,
        span: Span,
    ) -> Checked<Vec<Stmt>> {
        let rows = self.each(ends.clone(), span, &mut |checker, index| {
            let fills = matches!(target, Operand::Stored(..)) && value.variable().is_none();
            let value = if fills {
                value.clone()
            } else {
                checker.row(value, &ends[1], index.clone(), span)?
            };
            let row = checker.row(target, &ends[1], index, span)?;
            checker.store(row, value, span)
        })?;
        self.repeat(rows, span)
    }

    /// Gives the cells of one column their values, which repeat if there are too few.
    fn assign(
        &mut self,
        target: Operand,
        values: &[Expr],
        span: Span,
        statements: &mut Vec<Stmt>,
    ) -> Checked<()> {
        for (cell, value) in self.cells(target, span)?.1.into_iter().zip(values.iter().cycle()) {
            let ExprKind::Var(variable, indices) = cell.kind else { return Err(Reported) };
            let range = self.draft.ranges.get(&variable).filter(|_| span != Span::default());
            statements.extend(kept_within(value, range, span));
            statements.push(Stmt::new(StmtKind::Assign(variable, indices, value.clone()), span));
        }
        Ok(())
    }

    /// What a column holds where it is not in use.
    pub fn blank_in(&self, column: VarId) -> Expr {
        let plain = || blank(&self.draft.machine.variables[column].field.ty);
        self.draft.ranges.get(&column).map_or_else(plain, |range| range[0].clone())
    }

    /// Stores each value in a new local, and returns the locals.
    pub fn let_bind(
        &mut self,
        field: &Field,
        values: Vec<Expr>,
        span: Span,
        into: &mut Vec<Stmt>,
    ) -> Vec<Expr> {
        let ty = common_type(&field.ty, &field.ty).unwrap_or(Type::Int);
        let held = |(cell, value): (usize, Expr)| {
            let local = self.draft.locals.push(Field::scalar(field.cell_name(cell), ty.clone()));
            let limits = value.ty.is_integer().then(|| self.limits(&value));
            self.draft.limits.extend(limits.map(|limits| (local, limits)));
            into.push(Stmt::new(StmtKind::Let(local, value), span));
            Expr::new(ExprKind::Local(local), ty.clone(), span)
        };
        values.into_iter().enumerate().map(held).collect()
    }

    /// The value that an expression has now, if a statement could change it.
    pub fn held(&mut self, value: Expr, into: &mut Vec<Stmt>) -> Expr {
        let reads =
            value.subexpressions().iter().any(|part| matches!(part.kind, ExprKind::Var(..)));
        if reads { self.hold(value.clone(), value.span, into) } else { value }
    }

    /// Evaluates an expression here and now. The result has its range, if it has one.
    pub fn hold(&mut self, value: Expr, span: Span, into: &mut Vec<Stmt>) -> Expr {
        if matches!(
            value.kind,
            ExprKind::Const(_) | ExprKind::Local(_) | ExprKind::Param(_) | ExprKind::Index(_)
        ) {
            return value;
        }
        let range = self.extent(&value).filter(|_| value.ty.is_integer());
        let local = self
            .let_bind(&Field::scalar("held", value.ty.clone()), vec![value], span, into)
            .remove(0);
        Expr { ty: range.map_or(local.ty.clone(), |(low, high)| Type::Range(low, high)), ..local }
    }

    pub fn hold_all(
        &mut self,
        value: Operand,
        span: Span,
        into: &mut Vec<Stmt>,
    ) -> Checked<Operand> {
        self.map_cells(value, span, &mut |checker, cell| Ok(checker.hold(cell, span, into)))
    }
}
