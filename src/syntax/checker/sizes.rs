//! Lengths and ranges that depend on params. A param with a setting counts as a constant there.

use super::operand::Operand;
use super::scope::{Checked, Checker};
use crate::model::{BinaryOp, DataType, Expr, ExprKind, Stmt, StmtKind, Type, VarId};
use crate::source::Span;
use crate::step::listed;
use crate::syntax::ast;

impl<'f> Checker<'f> {
    /// A constant, or an integer that depends on params alone.
    pub fn size(&mut self, written: &'f ast::Expr) -> Checked<Expr> {
        let size = self.typed(written, &Type::Int)?;
        let size = self.settled(size)?;
        let is_plain = |part: &&Expr| match &part.kind {
            ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, _, by) => {
                by.as_const().is_some_and(|it| !it.is_zero())
            }
            ExprKind::Param(_) => part.ty.is_integer(),
            kind => matches!(
                kind,
                ExprKind::Const(_) | ExprKind::Neg(_) | ExprKind::Binary(..) | ExprKind::If(..)
            ),
        };
        match size.subexpressions().into_iter().find(|part| !is_plain(part)) {
            Some(part) if matches!(part.kind, ExprKind::Binary(..) | ExprKind::Select(..)) => {
                self.constant(part).map(drop)?
            }
            Some(part) => {
                return self.fail(part.span, "this must be a constant or an integer param");
            }
            None => self.note_sizes(&size),
        }
        Ok(size)
    }

    pub fn note_sizes(&mut self, expr: &Expr) {
        for part in expr.subexpressions() {
            if let ExprKind::Param(param) = part.kind {
                let machine = &mut self.draft.machine;
                machine.sizes.params.insert(machine.params[param].name.clone());
            }
        }
    }

    /// With the params that have a setting replaced by it.
    pub fn settled(&mut self, expr: Expr) -> Checked<Expr> {
        let span = expr.span;
        let settled = match expr.kind {
            ExprKind::Param(param) => {
                let setting = self.settings.get(&self.draft.machine.params[param].name);
                setting
                    .and_then(|value| Type::Int.number(&value))
                    .map_or(expr, |it| Expr::number(it, span))
            }
            ExprKind::Neg(operand) => {
                let operand = self.settled(*operand)?;
                self.binary(BinaryOp::Sub, Expr::number(0.into(), span), operand)?
            }
            ExprKind::Binary(op, left, right) if left.ty.is_integer() && right.ty.is_integer() => {
                let (left, right) = (self.settled(*left)?, self.settled(*right)?);
                self.binary(op, left, right)?
            }
            ExprKind::If(test, then, otherwise) => {
                let [test, then, otherwise] = [test, then, otherwise].map(|it| self.settled(*it));
                self.choice(test?, then?, otherwise?, span)?
            }
            _ => expr,
        };
        Ok(Expr { span, ..settled })
    }

    /// The error for something that could be done at a fixed size.
    pub fn needs_size<T>(&mut self, span: Span, message: &str) -> Checked<T> {
        let settings =
            self.draft.machine.sizes.params.iter().map(|name| format!("`--set {name}=3`"));
        let help = format!("it works at a fixed size, as with {}", listed(settings));
        Err(self.report(self.source.error(span, message).help(help)))
    }

    /// An error that the value of a param may have caused.
    pub fn fail_at_size<T>(&mut self, span: Span, message: String) -> Checked<T> {
        let (error, text) = (self.source.error(span, message), self.source.excerpt(span));
        let words = || text.split(|next: char| !next.is_alphanumeric() && next != '_');
        let mut params = self.draft.machine.params.iter().map(|param| &param.name);
        let setting = params.find_map(|name| {
            Some((name, self.settings.get(name).filter(|_| words().any(|it| it == name))?))
        });
        Err(self.report(match setting {
            Some((name, value)) => {
                error.help(format!("this is with {name} = {value}, which a `where` can rule out"))
            }
            None => error,
        }))
    }

    pub fn length(&self, variable: VarId, dimension: usize) -> Expr {
        let machine = &self.draft.machine;
        let fixed = || {
            Expr::number(
                (machine.variables[variable].field.shape[dimension] as i64).into(),
                Span::default(),
            )
        };
        machine
            .sizes
            .lengths
            .get(&variable)
            .map_or_else(fixed, |lengths| lengths[dimension].clone())
    }

    /// The ends of a row's indices, if this is part of an array of any size.
    pub fn open_row(&self, operand: &Operand) -> Option<[Expr; 2]> {
        let Operand::Slice(variable, indices) = operand else { return None };
        let length = self.draft.machine.sizes.lengths.get(variable)?[indices.len()].clone();
        Some([Expr::number(0.into(), length.span), length])
    }

    /// The same, if this or an array within it has a length that is open.
    pub fn open_length(&self, operand: &Operand) -> Option<[Expr; 2]> {
        let (Operand::Slice(first, indices) | Operand::Stored(DataType::Array(..), first, indices)) =
            operand
        else {
            return None;
        };
        let lengths = &self.draft.machine.sizes.lengths.get(first)?[indices.len()..];
        lengths
            .iter()
            .any(|it| it.as_const().is_none())
            .then(|| [Expr::number(0.into(), lengths[0].span), lengths[0].clone()])
    }

    /// A row of a second array, which must be as long as the first. A single value stays as it is.
    pub fn row(
        &mut self,
        array: &Operand,
        length: &Expr,
        index: Expr,
        span: Span,
    ) -> Checked<Operand> {
        match array {
            Operand::Scalar(_) => Ok(array.clone()),
            Operand::Slice(first, indices)
            | Operand::Stored(DataType::Array(..), first, indices)
                if self.length(*first, indices.len()).same_as(length) =>
            {
                self.item_at(array.clone(), index, span)
            }
            _ => self.needs_size(span, "these arrays must have lengths that are written alike"),
        }
    }

    /// That a condition holds of each cell.
    pub fn all_cells(
        &mut self,
        array: Operand,
        span: Span,
        holds: &dyn Fn(Expr) -> Expr,
    ) -> Checked<Expr> {
        let (variable, indices) = match array {
            Operand::Slice(variable, indices) => (variable, indices),
            cell => return Ok(holds(self.cells(cell, span)?.1.remove(0))),
        };
        let ends = [Expr::number(0.into(), span), self.length(variable, indices.len())];
        let rows = self.each(ends, span, &mut |checker, index| {
            checker.all_cells(
                checker.place(variable, [&indices[..], &[index]].concat(), span),
                span,
                holds,
            )
        })?;
        self.fold(BinaryOp::And, rows, span)
    }
}

pub(super) fn is_within(value: &Expr, [low, high]: &[Expr; 2]) -> Expr {
    let side = |op, end: &Expr| Expr::binary(op, value.clone(), end.clone());
    side(BinaryOp::Ge, low).and(side(BinaryOp::Le, high))
}

/// The statement that a value is within a range that depends on a size, if there is such a range.
pub(super) fn kept_within(value: &Expr, range: Option<&[Expr; 2]>, span: Span) -> Option<Stmt> {
    Some(Stmt::new(StmtKind::Assert(is_within(value, range?)), span))
}
