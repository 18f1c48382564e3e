//! Checking types, and expanding arrays into their cells.

use distinguo_solvers::Number;

use super::operand::{Operand, common_type, describe, size};
use super::scope::{Checked, Checker};
use crate::model::{Expr, ExprKind, Field, Type, VarId};
use crate::source::Span;
use crate::syntax::ast;
use crate::syntax::cursor::Name;

const MOST_CELLS: usize = 65_536;

/// A field whose lengths and range may depend on sizes that are open.
pub(super) struct Shape {
    pub field: Field,
    pub lengths: Vec<Expr>,
    /// The ends of the cells' range, unless the field's type has them.
    pub range: Option<[Expr; 2]>,
}

impl Shape {
    pub fn is_open(&self) -> bool {
        self.lengths.iter().any(|length| length.as_const().is_none())
    }
}

impl<'f> Checker<'f> {
    /// A field in a place where all sizes must be known.
    pub fn field(&mut self, name: &Name, ty: &'f ast::Type) -> Checked<Field> {
        let Shape { field, lengths, range } = self.shape(name, ty)?;
        match lengths.iter().chain(range.iter().flatten()).find(|it| it.as_const().is_none()) {
            Some(open) => self.needs_size(open.span, "this must be a constant"),
            None => Ok(field),
        }
    }

    pub fn shape(&mut self, name: &Name, ty: &'f ast::Type) -> Checked<Shape> {
        let scalar =
            |ty, range| Shape { field: Field::scalar(&name.text, ty), lengths: Vec::new(), range };
        match ty {
            ast::Type::Named(named) => {
                Ok(scalar(self.find("type", named, |checker| &checker.types)?, None))
            }
            ast::Type::Range(low, high) => {
                let (span, ends) = (low.span.to(high.span), (self.size(low), self.size(high)));
                let ends = [ends.0?, ends.1?];
                let (Some(low), Some(high)) = (ends[0].as_const(), ends[1].as_const()) else {
                    return Ok(scalar(Type::Int, Some(ends)));
                };
                if low > high {
                    return self.fail_at_size(span, format!("the range {low}..={high} is empty"));
                }
                Ok(scalar(Type::Range(low.clone(), high.clone()), None))
            }
            ast::Type::Array(cell, written) => {
                let (mut shape, length) = (self.shape(name, cell)?, self.size(written)?);
                let count = length.as_const().unwrap_or(&Number::ONE);
                let fits = |count: &usize| (1..=MOST_CELLS / shape.field.cells()).contains(count);
                let Some(count) = count.to_i64().and_then(|n| usize::try_from(n).ok()).filter(fits)
                else {
                    let message =
                        format!("the length is {count}, but an array has 1 to {MOST_CELLS} cells");
                    return self.fail_at_size(written.span, message);
                };
                shape.field.shape.insert(0, count);
                shape.lengths.insert(0, length);
                self.spend(shape.field.cells(), written.span)?;
                Ok(shape)
            }
        }
    }

    pub fn constant(&mut self, expr: &Expr) -> Checked<Number> {
        if let Some(value) = expr.as_const() {
            return Ok(value.clone());
        }
        match (expr.operands().into_iter().find(|operand| operand.as_const().is_none()), &expr.kind)
        {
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
        let rows = match operand {
            Operand::Scalar(expr) => return Ok((Vec::new(), vec![expr])),
            Operand::List(rows) => rows,
            Operand::Slice(variable, indices)
                if self.length(variable, indices.len()).as_const().is_none() =>
            {
                return self.needs_size(
                    span,
                    "an array of any size can only be indexed, assigned and compared",
                );
            }
            Operand::Slice(variable, indices) => {
                let length = self.draft.machine.variables[variable].field.shape[indices.len()];
                self.spend(length * (2 + indices.iter().map(size).sum::<usize>()), span)?;
                let row = |at: i64| {
                    let indices = indices.iter().cloned().chain([Expr::number(at.into(), span)]);
                    self.place(variable, indices.collect(), span)
                };
                (0..length as i64).map(row).collect()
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
