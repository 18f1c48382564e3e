//! Expanding plain arrays into their cells.

use distinguo_solvers::Number;

use super::operand::{Operand, common_type, describe, size};
use super::scope::{Checked, Checker};
use crate::model::{Expr, ExprKind, Field, Type, VarId};
use crate::source::Span;
use crate::syntax::ast;

impl<'f> Checker<'f> {
    pub fn constant(&mut self, expr: &Expr) -> Checked<Number> {
        if let Some(value) = expr.as_const() {
            return Ok(value.clone());
        }
        match (expr.operands().into_iter().find(|operand| operand.as_const().is_none()), &expr.kind)
        {
            (None, ExprKind::Expanded(..)) => self.fail(expr.span, "evaluating this is a fault"),
            (_, ExprKind::Param(_)) => self.fail(expr.span, "this must be a constant, not a param"),
            (Some(operand), _) => self.constant(operand),
            (None, ExprKind::Binary(..)) => self.fail(expr.span, "the divisor is zero"),
            (None, ExprKind::Select(..)) => self.fail(expr.span, "the index is out of bounds"),
            (None, _) => self.fail(expr.span, "this must be a constant"),
        }
    }

    /// A variable, or the part of it that the indices pick.
    pub fn place(&self, variable: VarId, indices: Vec<Expr>, span: Span) -> Operand {
        let field = &self.draft.machine.variables[variable].field;
        if indices.len() < field.shape.len() {
            return Operand::Slice(variable, indices);
        }
        Operand::Scalar(Expr::new(ExprKind::Var(variable, indices), field.ty.clone(), span))
    }

    /// The lengths of an operand's dimensions, and its cells in row-major order.
    pub fn cells(&mut self, operand: Operand, span: Span) -> Checked<(Vec<usize>, Vec<Expr>)> {
        let operand = self.unwrapped(operand, span)?;
        let rows = match self.opened(operand, span)? {
            Operand::Scalar(expr) => return Ok((Vec::new(), vec![expr])),
            Operand::Array(rows) if rows.is_empty() => {
                return self.fail(span, "an array cannot be empty");
            }
            Operand::Array(rows) => rows,
            other => {
                return self.fail(
                    span,
                    format!("expected a single value or an array, found {}", other.describe()),
                );
            }
        };
        let (length, mut shape, mut cells) = (rows.len(), None, Vec::new());
        for row in rows {
            let (row_shape, row_cells) = self.cells(row, span)?;
            if *shape.get_or_insert_with(|| row_shape.clone()) != row_shape {
                return self.fail(span, "the rows of this list differ in length");
            }
            cells.extend(row_cells);
        }
        Ok(([length].into_iter().chain(shape.unwrap_or_default()).collect(), cells))
    }

    /// The cells of a value for a field. A single value stays single, and stands for all cells.
    pub fn cells_for(&mut self, expr: &'f ast::Expr, field: &Field) -> Checked<Vec<Expr>> {
        let operand = self.operand(expr)?;
        self.fitted_cells(operand, field, expr.span)
    }

    pub fn fitted_cells(
        &mut self,
        value: Operand,
        field: &Field,
        span: Span,
    ) -> Checked<Vec<Expr>> {
        let (shape, cells) = self.cells(value, span)?;
        if !shape.is_empty() && shape != field.shape {
            return self.mismatched_shapes(span, &field.shape, &shape);
        }
        cells.into_iter().map(|cell| self.fitted(cell, &field.ty)).collect()
    }

    /// Like [`Self::cells_for`], with a single value repeated for each cell.
    pub fn each_cell_for(&mut self, expr: &'f ast::Expr, field: &Field) -> Checked<Vec<Expr>> {
        let cells = self.cells_for(expr, field)?;
        self.spend((field.cells() - cells.len()) * size(&cells[0]), expr.span)?;
        Ok(cells.iter().cycle().take(field.cells()).cloned().collect())
    }

    pub fn mismatched_shapes<T>(
        &mut self,
        span: Span,
        wanted: &[usize],
        found: &[usize],
    ) -> Checked<T> {
        let words = |shape: &[usize]| match shape {
            [] => "a single value".to_owned(),
            _ => format!("an array of {}", crate::step::listed(shape).replace(", ", " by ")),
        };
        self.fail(span, format!("expected {}, found {}", words(wanted), words(found)))
    }

    /// An expression whose value may be stored in `ty`. Ranges are checked when the model runs.
    pub fn fitted(&mut self, expr: Expr, ty: &Type) -> Checked<Expr> {
        if common_type(&expr.ty, ty).is_some_and(|common| common.is_real() == ty.is_real()) {
            return Ok(expr);
        }
        let wanted = if ty.is_real() { "a number".into() } else { describe(ty) };
        self.fail(expr.span, format!("expected {wanted}, found {}", describe(&expr.ty)))
    }
}
