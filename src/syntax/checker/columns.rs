//! Laying a value out as the columns of a type.

use super::expressions::widened;
use super::layout::Layout;
use super::operand::Operand;
use super::parts::{count, truth};
use super::scope::{Checked, Checker, Reported};
use super::sizes::is_within;
use crate::model::{BinaryOp, Check, DataType, Expr, ExprKind, Field, Hazard, Type};
use crate::source::Span;
use crate::syntax::ast;

/// A cell after the condition that it is in use, or `None` if it never is.
pub(super) type Cell = Option<(Expr, Expr)>;

impl<'f> Checker<'f> {
    /// The cells of a value as one of type `ty`, by column. Those that are not in use are blank, or at
    /// the start of their column's range among `ranges`.
    pub fn columns(
        &mut self,
        value: Operand,
        ty: &DataType,
        ranges: &[Option<[Expr; 2]>],
        span: Span,
    ) -> Checked<Vec<Vec<Expr>>> {
        let fields = Field::columns("", ty);
        let mut columns = vec![Vec::new(); fields.len()];
        self.spread(Some((truth(true), value)), ty, &mut columns, span)?;
        let column = |(at, (cells, field)): (usize, (Vec<Cell>, &Field))| {
            let range = ranges.get(at).and_then(Option::as_ref);
            let blank = range.map_or_else(|| blank(&field.ty), |range| range[0].clone());
            let cell = |cell: Cell| match cell {
                Some((used, cell)) if used.as_const().is_some_and(|it| !it.is_zero()) => Ok(cell),
                Some((used, cell)) => self.choice(used, cell, blank.clone(), Span::default()),
                None => Ok(blank.clone()),
            };
            cells.into_iter().map(cell).collect()
        };
        columns.into_iter().zip(&fields).enumerate().map(column).collect()
    }

    /// Adds the cells of a value, which comes with the condition that it is in use, to their columns.
    pub fn spread(
        &mut self,
        value: Option<(Expr, Operand)>,
        ty: &DataType,
        columns: &mut [Vec<Cell>],
        span: Span,
    ) -> Checked<()> {
        let Some((used, value)) = value else {
            ty.tree(0, &mut |column| columns[column].push(None));
            return self.spend(ty.cells(), span);
        };
        self.spend(1 + value.size(), span)?;
        let value = self.opened(value, span)?;
        let fills =
            matches!(ty, DataType::Array(item, ..) if !value.suits(ty) && value.fills(item));
        let value = if fills || matches!(ty, DataType::Optional(_)) {
            value
        } else {
            self.unwrapped(value, span)?
        };
        let (head, parts): (_, Vec<Vec<Operand>>) = match (ty, self.opened(value, span)?) {
            (DataType::Scalar(ty), Operand::Scalar(cell)) => {
                (Some(widened(self.fitted(cell, ty)?, ty)), vec![])
            }
            (DataType::Struct(ty), Operand::Struct(own, fields)) if *ty == own => {
                (None, fields.into_iter().map(|field| vec![field]).collect())
            }
            (DataType::Optional(_), Operand::None) => (Some(truth(false)), vec![vec![]]),
            (DataType::Optional(_), Operand::Optional(there, item)) => {
                (Some(there), vec![vec![*item]])
            }
            (DataType::Optional(_), item) => (Some(truth(true)), vec![vec![item]]),
            (DataType::Array(_, length, _), value) if fills => {
                self.spend(length * value.size(), span)?;
                (None, vec![vec![value; *length]])
            }
            (DataType::Array(_, length, _), Operand::Array(rows)) if rows.len() == *length => {
                (None, vec![rows])
            }
            (DataType::Array(.., Some(index)), Operand::Table(own, rows)) if *index == own => {
                (None, vec![rows])
            }
            (DataType::List(_, most), Operand::Array(rows)) if rows.len() <= *most => {
                (Some(count(rows.len())), vec![rows])
            }
            (DataType::List(_, most), Operand::List(length, rows)) => {
                (Some(self.at_most(length, rows.len(), *most, span)?), vec![rows])
            }
            (DataType::Map(..), Operand::Array(rows)) if rows.is_empty() => {
                (Some(count(0)), vec![vec![], vec![]])
            }
            (DataType::Map(.., most), Operand::Map(length, keys, values)) => {
                (Some(self.at_most(length, keys.len(), *most, span)?), vec![keys, values])
            }
            (_, value) => {
                return self.fail(span, format!("expected `{ty}`, found {}", value.describe()));
            }
        };
        let mut column = usize::from(head.is_some());
        columns[0].extend(head.clone().map(|head| Some((used.clone(), head))));
        for (part, rows) in ty.parts().into_iter().zip(parts) {
            let mut rows = rows.into_iter();
            for at in 0..ty.room() {
                let row = rows.next().map(|row| {
                    let own = match &head {
                        Some(there) if there.ty == Type::Bool => self.copy(there, span)?,
                        Some(length) => self.reaches(length, at, span)?,
                        None => truth(true),
                    };
                    let outer = self.copy(&used, span)?;
                    Ok((self.joined(BinaryOp::And, vec![outer, own])?, row))
                });
                self.spread(row.transpose()?, part, &mut columns[column..], span)?;
            }
            column += part.width();
        }
        Ok(())
    }

    /// A length of up to `capacity`, which is a fault if it is above `most`.
    fn at_most(&mut self, length: Expr, capacity: usize, most: usize, span: Span) -> Checked<Expr> {
        if capacity <= most {
            return Ok(length);
        }
        let condition = self.derived(BinaryOp::Le, length.clone(), count(most))?;
        self.guarded(length, &Check { hazard: Hazard::Capacity, condition, span })
    }

    /// [`Self::conformed`], for an expression.
    pub fn value_of(&mut self, written: &'f ast::Expr, layout: &Layout) -> Checked<Operand> {
        let value = self.operand(written)?;
        self.conformed(value, layout, written.span)
    }

    /// The value as one of a declared type. A cell outside its range is a fault when it is evaluated.
    pub fn conformed(&mut self, value: Operand, layout: &Layout, span: Span) -> Checked<Operand> {
        if let Some(open) = layout.open_length() {
            return self.needs_size(open.span, "this must be a constant");
        }
        let mut columns = self.columns(value, &layout.ty, &layout.ranges, span)?;
        for (cells, shape) in columns.iter_mut().zip(layout.shapes("")) {
            let is_structure = shape.field.column.as_ref().is_some_and(|it| it.is_structure);
            let (ty, ends) = (
                shape.field.ty.clone(),
                shape.field.ty.bounds().filter(|_| shape.field.ty.is_integer()),
            );
            let fixed =
                ends.clone().map(|(low, high)| [low, high].map(|it| Expr::number(it, span)));
            let Some(range) = shape.range.or(fixed).filter(|_| !is_structure) else { continue };
            for cell in cells {
                let own = self.extent(cell).zip(ends.clone());
                if own.is_none_or(|(own, ends)| own.0 < ends.0 || own.1 > ends.1) {
                    let check = Check {
                        hazard: Hazard::Range,
                        condition: unwritten(is_within(cell, &range)),
                        span,
                    };
                    *cell = Expr { ty: ty.clone(), ..self.guarded(cell.clone(), &check)? };
                }
            }
        }
        Ok(Operand::assembled(&layout.ty, columns))
    }

    /// That the cells in use are within the ranges that depend on a size.
    pub fn within_ranges(
        &mut self,
        value: Operand,
        layout: &Layout,
        span: Span,
    ) -> Checked<Vec<Expr>> {
        let (mut columns, mut tests) = (vec![Vec::new(); layout.ranges.len()], Vec::new());
        if layout.ranges.iter().any(Option::is_some) {
            self.spread(Some((truth(true), value)), &layout.ty, &mut columns, span)?;
        }
        for (cells, range) in columns.into_iter().zip(&layout.ranges) {
            for ((used, cell), range) in cells.into_iter().flatten().zip(range.iter().cycle()) {
                let unused = self.derived(BinaryOp::Eq, used, truth(false))?;
                tests.push(self.derived(BinaryOp::Or, unused, is_within(&cell, range))?);
            }
        }
        Ok(tests)
    }

    /// That cells, which may hold anything, are those of a value: blank where they are not in use,
    /// and with no key twice in a map.
    pub fn well_formed(
        &mut self,
        columns: &[Vec<Expr>],
        layout: &Layout,
        span: Span,
    ) -> Checked<Expr> {
        let value = Operand::assembled(&layout.ty, columns.to_vec());
        let cleaned = self.columns(value.clone(), &layout.ty, &layout.ranges, span)?;
        let mut tests = Vec::new();
        for (cell, clean) in columns.iter().flatten().zip(cleaned.into_iter().flatten()) {
            if !cell.same_as(&clean) {
                tests.push(self.derived(BinaryOp::Eq, cell.clone(), clean)?);
            }
        }
        let mut pending = vec![value];
        while let Some(mut value) = pending.pop() {
            if let Operand::Map(length, keys, _) = &value {
                for (at, earlier) in (0..keys.len()).flat_map(|at| (0..at).map(move |it| (at, it)))
                {
                    let same = vec![
                        self.reaches(length, at, span)?,
                        self.equal(keys[at].clone(), keys[earlier].clone(), span)?,
                    ];
                    tests.push(self.joined(BinaryOp::And, same)?.not());
                }
            }
            pending.extend(
                value.parts_mut().1.into_iter().map(|it| std::mem::replace(it, Operand::None)),
            );
        }
        self.joined(BinaryOp::And, tests)
    }

    /// The type of a local variable that is declared without one.
    pub fn type_of(&mut self, value: Operand, span: Span) -> Checked<DataType> {
        let item = |checker: &mut Self, rows: Vec<Operand>| -> Checked<std::sync::Arc<DataType>> {
            if rows.is_empty() {
                return checker
                    .fail(span, "this could have many types, so write one after the name");
            }
            let rows = rows.into_iter().map(Some).collect();
            let any = checker
                .blend(rows, span, &|checker, cells| Ok(blank(&checker.joint_type(&cells)?)))?;
            checker.type_of(any, span).map(Into::into)
        };
        Ok(match self.opened(value, span)? {
            Operand::Scalar(cell) => DataType::Scalar(self.joint_type([&cell])?),
            Operand::Struct(ty, _) => DataType::Struct(ty),
            Operand::Optional(_, inner) => DataType::Optional(item(self, vec![*inner])?),
            Operand::Array(rows) => DataType::Array(item(self, rows.clone())?, rows.len(), None),
            Operand::Table(index, rows) => {
                DataType::Array(item(self, rows.clone())?, rows.len(), Some(index))
            }
            Operand::List(_, rows) => DataType::List(item(self, rows.clone())?, rows.len()),
            Operand::Map(_, keys, values) => {
                DataType::Map(item(self, keys.clone())?, item(self, values)?, keys.len())
            }
            Operand::None | Operand::Slice(..) | Operand::Stored(..) => {
                return item(self, Vec::new()).and(Err(Reported));
            }
        })
    }
}

pub(super) fn blank(ty: &Type) -> Expr {
    Expr::new(ExprKind::Const(ty.blank()), ty.clone(), Span::default())
}

/// A conjunction of comparisons that nobody wrote.
fn unwritten(condition: Expr) -> Expr {
    let kind = match condition.kind {
        ExprKind::Binary(BinaryOp::And, a, b) => {
            ExprKind::Binary(BinaryOp::And, unwritten(*a).into(), unwritten(*b).into())
        }
        kind => kind,
    };
    Expr::new(kind, Type::Bool, Span::default())
}
