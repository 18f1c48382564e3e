//! Comparing whole values, and choosing among them.

use super::columns::blank;
use super::operand::Operand;
use super::parts::{count, truth};
use super::scope::{Checked, Checker};
use crate::model::{BinaryOp, Expr, ExprKind};
use crate::source::Span;

/// Makes one cell from the same cell of several values.
type Join<'j, 'f> = &'j dyn Fn(&mut Checker<'f>, Vec<Expr>) -> Checked<Expr>;

impl<'f> Checker<'f> {
    /// The operands, which nobody wrote, joined by `&&`, `||` or `+`.
    pub fn joined(&mut self, op: BinaryOp, mut operands: Vec<Expr>) -> Checked<Expr> {
        let neutral = if op == BinaryOp::Add { count(0) } else { truth(op == BinaryOp::And) };
        operands.retain(|operand| !operand.same_as(&neutral));
        if operands.len() <= 1 {
            return Ok(operands.pop().unwrap_or(neutral));
        }
        let right = operands.split_off(operands.len().div_ceil(2));
        let (left, right) = (self.joined(op, operands)?, self.joined(op, right)?);
        self.derived(op, left, right)
    }

    /// That a list of this length has an item at the position.
    pub fn reaches(&mut self, length: &Expr, at: usize, span: Span) -> Checked<Expr> {
        let length = self.copy(length, span)?;
        self.derived(BinaryOp::Gt, length, count(at))
    }

    /// That two values are equal. Cells that are not in use play no part, nor does a map's order.
    pub fn equal(&mut self, a: Operand, b: Operand, span: Span) -> Checked<Expr> {
        use BinaryOp::{And, Eq, Or};
        if let Some(ends) = self
            .open_length(&a)
            .filter(|_| b.variable().is_some() && !matches!(b, Operand::Scalar(_)))
        {
            let rows = self.each(ends.clone(), span, &mut |checker, index| {
                let [a, b] =
                    [&a, &b].map(|array| checker.row(array, &ends[1], index.clone(), span));
                checker.equal(a?, b?, span)
            })?;
            return self.fold(And, rows, span);
        }
        let unless = |checker: &mut Self, skipped: Expr, test| checker.derived(Or, skipped, test);
        let tests = match (self.opened(a, span)?, self.opened(b, span)?) {
            (Operand::Scalar(a), Operand::Scalar(b)) => return self.derived(Eq, a, b),
            (Operand::None, Operand::None) => Vec::new(),
            (Operand::Optional(there, _), Operand::None)
            | (Operand::None, Operand::Optional(there, _)) => {
                vec![self.derived(Eq, there, truth(false))?]
            }
            (Operand::Optional(there, a), Operand::Optional(also, b)) => {
                let (copy, same) = (self.copy(&there, span)?, self.equal(*a, *b, span)?);
                let absent = self.derived(Eq, copy, truth(false))?;
                vec![self.derived(Eq, there, also)?, unless(self, absent, same)?]
            }
            // The other side is evaluated even beside `none`, so that its faults count.
            (Operand::Optional(there, a), b) | (b, Operand::Optional(there, a)) => {
                vec![self.evaluated(&b, span)?, there, self.equal(*a, b, span)?]
            }
            (Operand::Struct(ty, a), Operand::Struct(other, b)) if ty == other => {
                self.pairwise(a, b, span)?
            }
            (Operand::Table(index, a), Operand::Table(other, b)) if index == other => {
                self.pairwise(a, b, span)?
            }
            (Operand::Array(a) | Operand::Table(_, a), Operand::Array(b))
            | (Operand::Array(a), Operand::Table(_, b))
                if a.len() == b.len() =>
            {
                self.pairwise(a, b, span)?
            }
            (Operand::Map(length, ..), Operand::Array(none))
            | (Operand::Array(none), Operand::Map(length, ..))
                if none.is_empty() =>
            {
                vec![self.derived(Eq, length, count(0))?]
            }
            // Keys are distinct, so with equal lengths it is enough that one has all of the other's.
            (Operand::Map(length, keys, values), Operand::Map(other, other_keys, other_values)) => {
                let mut tests = vec![self.derived(Eq, length.clone(), other.clone())?];
                for (at, (key, value)) in keys.iter().zip(&values).enumerate() {
                    let mut found = vec![self.reaches(&length, at, span)?.not()];
                    for (at, theirs) in other_keys.iter().zip(&other_values).enumerate() {
                        self.spend(
                            key.size() + value.size() + theirs.0.size() + theirs.1.size(),
                            span,
                        )?;
                        let [own, theirs] =
                            [(key, value), theirs].map(|it| vec![it.0.clone(), it.1.clone()]);
                        let same = [
                            vec![self.reaches(&other, at, span)?],
                            self.pairwise(own, theirs, span)?,
                        ];
                        found.push(self.joined(And, same.concat())?);
                    }
                    tests.push(self.joined(Or, found)?);
                }
                tests
            }
            (a, b) => {
                let (Some((length, own)), Some((other, theirs))) = (a.as_list(), b.as_list())
                else {
                    return self
                        .fail(span, format!("{} cannot equal {}", a.describe(), b.describe()));
                };
                let mut tests = vec![self.derived(Eq, length.clone(), other.clone())?];
                let length = if other.as_const().is_some() { other } else { length };
                for (at, same) in
                    self.pairwise(own.to_vec(), theirs.to_vec(), span)?.into_iter().enumerate()
                {
                    let copy = self.copy(&length, span)?;
                    let beyond = self.derived(BinaryOp::Le, copy, count(at))?;
                    tests.push(unless(self, beyond, same)?);
                }
                tests
            }
        };
        self.joined(And, tests)
    }

    fn pairwise(&mut self, a: Vec<Operand>, b: Vec<Operand>, span: Span) -> Checked<Vec<Expr>> {
        a.into_iter().zip(b).map(|(a, b)| self.equal(a, b, span)).collect()
    }

    /// A condition that is true, unless evaluating the value is a fault.
    pub fn evaluated(&mut self, value: &Operand, span: Span) -> Checked<Expr> {
        let mut tests = Vec::new();
        self.map_cells(value.clone(), span, &mut |checker, cell| {
            if checker.may_fault(&cell) {
                let copy = checker.copy(&cell, span)?;
                tests.push(checker.derived(BinaryOp::Eq, copy, cell.clone())?);
            }
            Ok(cell)
        })?;
        self.joined(BinaryOp::And, tests)
    }

    pub fn may_fault(&self, expr: &Expr) -> bool {
        expr.subexpressions().into_iter().any(|part| match &part.kind {
            ExprKind::Var(variable, indices) => indices.iter().enumerate().any(|(at, index)| {
                let length = self.length(*variable, at);
                let ends = index.as_const().zip(length.as_const());
                ends.is_none_or(|(index, length)| index.is_negative() || index >= length)
            }),
            ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, _, by) => {
                by.as_const().is_none_or(|it| it.is_zero())
            }
            kind => matches!(kind, ExprKind::Select(..) | ExprKind::Expanded(_, Some(_))),
        })
    }

    /// One value from several, cell by cell. `None` stands for a part that is not in use.
    pub fn blend(
        &mut self,
        values: Vec<Option<Operand>>,
        span: Span,
        join: Join<'_, 'f>,
    ) -> Checked<Operand> {
        self.spend(values.len(), span)?;
        let opened = values.into_iter().map(|it| it.map(|it| self.opened(it, span)).transpose());
        let mut values: Vec<Option<Operand>> = opened.collect::<Checked<_>>()?;
        let any = |wanted: fn(&Operand) -> bool| values.iter().flatten().find(|it| wanted(it));
        if any(|it| matches!(it, Operand::None | Operand::Optional(..))).is_some() {
            let split = |value| match value {
                None | Some(Operand::None) => (truth(false), None),
                Some(Operand::Optional(there, item)) => (there, Some(*item)),
                item => (truth(true), item),
            };
            let (there, items) = values.into_iter().map(split).unzip();
            return Ok(Operand::Optional(
                join(self, there)?,
                self.blend(items, span, join)?.into(),
            ));
        }
        // Beside a map or a list, what is written like an array is one too.
        let model = any(|it| !matches!(it, Operand::Array(_))).or(any(|_| true));
        let Some(mut whole) = model.cloned() else {
            return self.fail(span, "this is always `none`, so it has no type");
        };
        let (mut heads, mut rows) = (Vec::new(), Vec::new());
        let lengths = values.iter().flatten().filter_map(Operand::as_list).map(|it| it.1.len());
        let (shortest, longest) = (lengths.clone().min(), lengths.max().unwrap_or(0));
        if matches!(whole, Operand::Array(_)) && (shortest != Some(longest) || longest == 0) {
            whole = Operand::List(count(0), Vec::new());
        }
        for value in values.drain(..) {
            let (head, parts) = match (&whole, value) {
                (Operand::Scalar(it), None) => (Some(blank(&it.ty)), [vec![], vec![]]),
                (_, None) => (Some(count(0)), [vec![], vec![]]),
                (Operand::Scalar(_), Some(Operand::Scalar(it))) => (Some(it), [vec![], vec![]]),
                (Operand::Struct(ty, _), Some(Operand::Struct(own, parts))) if *ty == own => {
                    (None, [parts, vec![]])
                }
                (Operand::Table(index, _), Some(Operand::Table(own, rows))) if *index == own => {
                    (None, [rows, vec![]])
                }
                (Operand::Array(own) | Operand::Table(_, own), Some(Operand::Array(rows)))
                    if rows.len() == own.len() =>
                {
                    (None, [rows, vec![]])
                }
                (Operand::List(..), Some(Operand::Array(rows))) => {
                    (Some(count(rows.len())), [rows, vec![]])
                }
                (Operand::List(..), Some(Operand::List(length, rows))) => {
                    (Some(length), [rows, vec![]])
                }
                (Operand::Map(..), Some(Operand::Array(rows))) if rows.is_empty() => {
                    (Some(count(0)), [rows, vec![]])
                }
                (Operand::Map(..), Some(Operand::Map(length, keys, values))) => {
                    (Some(length), [keys, values])
                }
                (_, Some(other)) => {
                    return self.fail(
                        span,
                        format!("expected {}, found {}", whole.describe(), other.describe()),
                    );
                }
            };
            heads.extend(head);
            rows.push(parts.map(Vec::into_iter));
        }
        let mut across = |checker: &mut Self, side: usize| -> Checked<Vec<Operand>> {
            let most = rows.iter().map(|row| row[side].len()).max().unwrap_or(0);
            let next = |_| {
                checker.blend(rows.iter_mut().map(|row| row[side].next()).collect(), span, join)
            };
            (0..most).map(next).collect()
        };
        Ok(match whole {
            Operand::Scalar(_) => Operand::Scalar(join(self, heads)?),
            Operand::Struct(ty, _) => Operand::Struct(ty, across(self, 0)?),
            Operand::Table(index, _) => Operand::Table(index, across(self, 0)?),
            Operand::List(..) => Operand::List(join(self, heads)?, across(self, 0)?),
            Operand::Map(..) => {
                Operand::Map(join(self, heads)?, across(self, 0)?, across(self, 1)?)
            }
            _ => Operand::Array(across(self, 0)?),
        })
    }
}
