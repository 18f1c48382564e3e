//! Checking types and ranges, and expanding arrays into their cells.

use distinguo_solvers::Number;

use super::operand::{Operand, common_type, describe, size};
use super::scope::{Checked, Checker};
use crate::model::{Expr, ExprKind, Field, Type, VarId};
use crate::source::Span;
use crate::syntax::ast;
use crate::syntax::cursor::Name;

const MOST_CELLS: usize = 65_536;
const MOST_ITERATIONS: i64 = 65_536;

impl<'f> Checker<'f> {
    pub fn field(&mut self, name: &Name, ty: &'f ast::Type) -> Checked<Field> {
        match ty {
            ast::Type::Named(named) => {
                Ok(Field::scalar(&name.text, self.find("type", named, |checker| &checker.types)?))
            }
            ast::Type::Range(low, high) => {
                let span = low.span.to(high.span);
                let (low, high) = (self.constant_integer(low), self.constant_integer(high));
                let (low, high) = (low?, high?);
                if low > high {
                    return self.fail(span, format!("the range {low}..={high} is empty"));
                }
                Ok(Field::scalar(&name.text, Type::Range(low, high)))
            }
            ast::Type::Array(cell, length) => {
                let (mut field, count) = (self.field(name, cell)?, self.constant_integer(length)?);
                let fits = |count: &usize| (1..=MOST_CELLS / field.cells()).contains(count);
                let Some(count) = count.to_i64().and_then(|n| usize::try_from(n).ok()).filter(fits)
                else {
                    let message =
                        format!("the length is {count}, but an array has 1 to {MOST_CELLS} cells");
                    return self.fail(length.span, message);
                };
                field.shape.insert(0, count);
                self.spend(field.cells(), length.span)?;
                Ok(field)
            }
        }
    }

    pub fn constant_integer(&mut self, expr: &'f ast::Expr) -> Checked<Number> {
        let checked = self.typed(expr, &Type::Int)?;
        self.constant(&checked)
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

    /// Checks `body` once for each value of the range's index.
    pub fn unroll<T>(
        &mut self,
        range: &'f ast::Range,
        mut body: impl FnMut(&mut Self) -> Checked<T>,
    ) -> Checked<Vec<T>> {
        let (low, high) = (self.constant_integer(&range.low)?, self.constant_integer(&range.high)?);
        let count = (&(&high - &low) + &i64::from(range.high_included).into()).max(Number::ZERO);
        let span = range.low.span.to(range.high.span);
        let Some(count) = count.to_i64().filter(|count| *count <= MOST_ITERATIONS) else {
            return self
                .fail(span, format!("this range is past the limit of {MOST_ITERATIONS} values"));
        };
        self.spend(count as usize, span)?;
        let iteration = |offset: i64| {
            let index = Expr::number(&low + &offset.into(), range.name.span);
            self.scoped(|checker| {
                checker.bind(&range.name, Ok(Operand::Scalar(index)));
                body(checker)
            })
        };
        (0..count).map(iteration).collect()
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
        let (shape, cells) = self.cells(operand, expr.span)?;
        if !shape.is_empty() && shape != field.shape {
            return self.mismatched_shapes(expr.span, &field.shape, &shape);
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
