//! Taking values apart: fields, items, and what an optional value holds.

use super::operand::{Operand, size};
use super::scope::{Checked, Checker};
use crate::ids::Id;
use crate::model::{BinaryOp, Check, DataType, Expr, ExprKind, Hazard, Type, VarId};
use crate::source::Span;
use crate::syntax::ast;
use crate::syntax::cursor::Name;

/// A number that nobody wrote.
pub(super) fn count(value: usize) -> Expr {
    Expr::number((value as i64).into(), Span::default())
}

pub(super) fn truth(value: bool) -> Expr {
    Expr::bool(value, Span::default())
}

/// The column that is `by` after this one.
pub(super) fn later(column: VarId, by: usize) -> VarId {
    VarId::new(column.index() + by)
}

impl<'f> Checker<'f> {
    /// An operation that nobody wrote, so that it gets no mutants and no goals.
    pub fn derived(&mut self, op: BinaryOp, left: Expr, right: Expr) -> Checked<Expr> {
        self.spend(1, left.span)?;
        let is_folded = matches!(op, BinaryOp::And | BinaryOp::Or) && left.as_const().is_some();
        let result = self.binary(op, left, right)?;
        Ok(if is_folded { result } else { Expr { span: Span::default(), ..result } })
    }

    /// A copy, which counts against the limit.
    pub fn copy(&mut self, expr: &Expr, span: Span) -> Checked<Expr> {
        self.spend(size(expr), span).map(|()| expr.clone())
    }

    /// What a built-in operation expands to, as one expression.
    pub fn expanded(&mut self, value: Expr, span: Span) -> Expr {
        self.draft.uses_data = true;
        match value.as_const() {
            Some(_) => Expr { span, ..value },
            None => Expr::new(ExprKind::Expanded(value.clone().into(), None), value.ty, span),
        }
    }

    /// The value, which is a fault unless the condition holds.
    pub fn guarded(&mut self, value: Expr, check: &Check) -> Checked<Expr> {
        self.draft.uses_data = true;
        if check.condition.as_const().is_some_and(|holds| !holds.is_zero()) {
            return Ok(value);
        }
        self.spend(size(&check.condition), check.span)?;
        let ty = value.ty.clone();
        Ok(Expr::new(ExprKind::Expanded(value.into(), Some(check.clone().into())), ty, check.span))
    }

    pub fn all_guarded(&mut self, value: Operand, check: &Check) -> Checked<Operand> {
        self.map_cells(value, check.span, &mut |checker, cell| checker.guarded(cell, check))
    }

    /// A variable from its first column on, or the part of it that the indices pick.
    pub fn stored(&self, ty: &DataType, first: VarId, indices: Vec<Expr>, span: Span) -> Operand {
        match ty.is_plain() {
            true => self.place(first, indices, span),
            false => Operand::Stored(ty.clone(), first, indices),
        }
    }

    /// The length of a list or a map in a variable, or whether its optional value is there.
    pub fn head(&self, first: VarId, indices: &[Expr], span: Span) -> Expr {
        let ty = self.draft.machine.variables[first].field.ty.clone();
        Expr::new(ExprKind::Var(first, indices.to_vec()), ty, span)
    }

    /// The same value, with its outermost level no longer in a variable.
    pub fn opened(&mut self, value: Operand, span: Span) -> Checked<Operand> {
        let (ty, first, indices) = match value {
            Operand::Stored(ty, first, indices) => (ty, first, indices),
            Operand::Slice(first, indices) => {
                let field = &self.draft.machine.variables[first].field;
                (DataType::array(field.ty.clone(), &field.shape[indices.len()..]), first, indices)
            }
            value => return Ok(value),
        };
        let parts = match &ty {
            DataType::Array(..) if self.length(first, indices.len()).as_const().is_none() => {
                let message = "an array of any size can only be indexed, assigned and compared";
                return self.needs_size(span, message);
            }
            DataType::Array(_, length, _)
            | DataType::List(_, length)
            | DataType::Map(.., length) => *length,
            ty => ty.parts().len(),
        };
        self.spend(parts * (2 + indices.iter().map(size).sum::<usize>()), span)?;
        let part =
            |ty: &DataType, column| self.stored(ty, later(first, column), indices.clone(), span);
        let row = |ty: &DataType, column: usize, at: usize| {
            let at = Expr::number((at as i64).into(), span);
            self.stored(ty, later(first, column), [&indices[..], &[at]].concat(), span)
        };
        let rows = |ty: &DataType, column| (0..parts).map(|at| row(ty, column, at)).collect();
        let head = || self.head(first, &indices, Span::default());
        Ok(match &ty {
            DataType::Scalar(_) => part(&ty, 0),
            DataType::Array(item, _, None) => Operand::Array(rows(item, 0)),
            DataType::Array(item, _, Some(index)) => Operand::Table(index.clone(), rows(item, 0)),
            DataType::Struct(it) => {
                Operand::Struct(it.clone(), it.columns().map(|(at, ty)| part(ty, at)).collect())
            }
            DataType::Optional(item) => Operand::Optional(head(), part(item, 1).into()),
            DataType::List(item, _) => Operand::List(head(), rows(item, 1)),
            DataType::Map(key, value, _) => {
                Operand::Map(head(), rows(key, 1), rows(value, 1 + key.width()))
            }
        })
    }

    /// The same value with each cell replaced, in order. Nothing of it is left in a variable.
    pub fn map_cells(
        &mut self,
        value: Operand,
        span: Span,
        change: &mut dyn FnMut(&mut Self, Expr) -> Checked<Expr>,
    ) -> Checked<Operand> {
        let mut value = self.opened(value, span)?;
        let (head, parts) = value.parts_mut();
        if let Some(head) = head {
            *head = change(self, std::mem::replace(head, truth(true)))?;
        }
        for part in parts {
            *part = self.map_cells(std::mem::replace(part, Operand::None), span, change)?;
        }
        Ok(value)
    }

    /// What an optional value holds, which is a fault for `none`. Any other value stays as it is.
    pub fn unwrapped(&mut self, value: Operand, span: Span) -> Checked<Operand> {
        match value {
            Operand::None => self.fail(span, "`none` can only stand for an optional value"),
            Operand::Stored(DataType::Optional(_), ..) => {
                let value = self.opened(value, span)?;
                self.unwrapped(value, span)
            }
            Operand::Optional(condition, item) => {
                self.all_guarded(*item, &Check { hazard: Hazard::None, condition, span })
            }
            value => Ok(value),
        }
    }

    /// `value.name`.
    pub fn field_of(&mut self, value: Operand, name: &Name, span: Span) -> Checked<Operand> {
        let value = self.unwrapped(value, span)?;
        let Operand::Struct(ty, mut fields) = self.opened(value.clone(), span)? else {
            return self.fail(span, format!("{} has no fields", value.describe()));
        };
        match ty.fields.iter().position(|field| field.0 == name.text) {
            Some(at) => Ok(fields.swap_remove(at)),
            None => self.unknown("field", name, ty.fields.iter().map(|field| &*field.0)),
        }
    }

    /// `value[index]`.
    pub fn item_of(
        &mut self,
        value: Operand,
        index: &'f ast::Expr,
        span: Span,
    ) -> Checked<Operand> {
        let value = self.unwrapped(value, span)?;
        let position = match &value {
            Operand::Stored(DataType::Map(..), ..) | Operand::Map(..) => {
                let key = self.operand(index)?;
                self.position(value.clone(), &key, Hazard::Key, span)?
            }
            Operand::Stored(DataType::List(..), ..) | Operand::List(..) => {
                let (length, index) =
                    (self.length_of(value.clone(), span)?, self.typed(index, &Type::Int)?);
                self.list_index(index, length, span)?
            }
            Operand::Stored(DataType::Array(.., Some(names)), ..) | Operand::Table(names, _) => {
                let index = self.typed(index, &Type::Enum(names.clone()))?;
                self.ordinal(index)
            }
            Operand::Stored(DataType::Array(..), ..) | Operand::Slice(..) | Operand::Array(_) => {
                self.typed(index, &Type::Int)?
            }
            Operand::Scalar(value) => return self.fail(value.span, "this is not an array"),
            _ => return self.fail(span, format!("{} has no items", value.describe())),
        };
        self.item_at(value, position, span)
    }

    /// The index, which is a fault unless it is below the length.
    pub fn list_index(&mut self, index: Expr, length: Expr, span: Span) -> Checked<Expr> {
        let copy = self.copy(&index, span)?;
        let mut condition = self.derived(BinaryOp::Lt, copy, length)?;
        if !self.is_natural(&index) {
            let copy = self.copy(&index, span)?;
            let from = self.derived(BinaryOp::Ge, copy, count(0))?;
            condition = self.derived(BinaryOp::And, from, condition)?;
        }
        self.guarded(index, &Check { hazard: Hazard::Item, condition, span })
    }

    /// The position of an enum value.
    pub fn ordinal(&mut self, value: Expr) -> Expr {
        let (span, (low, high)) = (value.span, value.ty.bounds().unwrap_or_default());
        Expr { ty: Type::Range(low, high), ..self.expanded(value, span) }
    }

    /// An item of an array or a list, or a value of a map, by its position.
    pub fn item_at(&mut self, value: Operand, position: Expr, span: Span) -> Checked<Operand> {
        let mut rows = match value {
            Operand::Slice(variable, indices) => {
                return Ok(self.place(variable, [indices, vec![position]].concat(), span));
            }
            Operand::Stored(ty, first, indices) => {
                let item = ty.parts().pop().unwrap_or(&ty);
                let first = later(first, ty.width() - item.width());
                return Ok(self.stored(item, first, [indices, vec![position]].concat(), span));
            }
            Operand::Array(rows)
            | Operand::Table(_, rows)
            | Operand::List(_, rows)
            | Operand::Map(_, _, rows) => rows,
            _ => Vec::new(),
        };
        match position.as_const().and_then(|at| usize::try_from(at.to_i64()?).ok()) {
            Some(at) if at < rows.len() => Ok(rows.swap_remove(at)),
            _ if rows.is_empty() => self.fail(span, "this has no items"),
            _ => self.blend(rows.into_iter().map(Some).collect(), span, &|checker, items| {
                let (ty, position) = (checker.joint_type(&items)?, checker.copy(&position, span)?);
                Ok(Expr::new(ExprKind::Select(position.into(), items), ty, span))
            }),
        }
    }

    /// `Name { field: value, … }`.
    pub fn struct_value(
        &mut self,
        name: &Name,
        given: &'f [(Name, ast::Expr)],
        span: Span,
    ) -> Checked<Operand> {
        let layout = self.named_layout(name)?;
        let DataType::Struct(ty) = &layout.ty else {
            return self.fail(name.span, format!("`{}` is not a struct", name.text));
        };
        let mut values: Vec<Option<(Span, Operand)>> = vec![None; ty.fields.len()];
        for (field, written) in given {
            let Some(at) = ty.fields.iter().position(|it| it.0 == field.text) else {
                return self.unknown("field", field, ty.fields.iter().map(|it| &*it.0));
            };
            let (value, ty) = (self.operand(written)?, &ty.fields[at].1);
            let columns = self.columns(value, ty, &[], written.span)?;
            if let Some((earlier, _)) =
                values[at].replace((field.span, Operand::assembled(ty, columns)))
            {
                self.report_twice(field, earlier);
            }
        }
        match values.iter().position(Option::is_none) {
            Some(at) => self.fail(span, format!("the field `{}` needs a value", ty.fields[at].0)),
            None => Ok(Operand::Struct(
                ty.clone(),
                values.into_iter().flatten().map(|it| it.1).collect(),
            )),
        }
    }
}
