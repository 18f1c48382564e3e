//! Translating expressions. The checks that must pass before one is evaluated are collected apart.

use super::code::Code;
use super::component::Component;
use super::value::{LIMIT, Value};
use crate::error::{Error, Result};
use crate::ids::Id;
use crate::model::{BinaryOp, Expr, ExprKind, VarId};

impl Component<'_> {
    pub fn value(&self, expr: &Expr, checks: &mut Vec<Code>) -> Result<Value> {
        Ok(match &expr.kind {
            ExprKind::Const(number) => Value::constant(number, self.ticks).ok_or_else(|| {
                let why = if number.is_integer() { "past 32 bits" } else { "off the --ticks grid" };
                self.refuse(expr, &format!("{number}, which is {why}"))
            })?,
            ExprKind::Var(id, indices) => {
                let ty = &self.machine.variables[*id].field.ty;
                Value::of_type(self.place(*id, indices, checks)?, ty)
            }
            ExprKind::Param(id) => self.params[*id].clone(),
            ExprKind::Local(id) => self.locals[id.index()].clone(),
            ExprKind::Remaining(id) => {
                let text = format!("({0} > 0 -> {0} - 1 : 0)", self.timers[*id]);
                Value { scaled: true, ..Value::new(text, (0, LIMIT)) }
            }
            ExprKind::Select(index, items) => {
                let index = self.index(index, items.len(), checks)?;
                let item = |(at, item)| {
                    self.arm(&format!("{} == {at}", index.text), item, expr.ty.is_real(), checks)
                };
                index.select(&items.iter().enumerate().map(item).collect::<Result<Vec<_>>>()?, 0)
            }
            ExprKind::If(condition, then, otherwise) => {
                let (condition, real) = (self.value(condition, checks)?.text, expr.ty.is_real());
                let then = self.arm(&condition, then, real, checks)?;
                let otherwise = self.arm(&format!("!{condition}"), otherwise, real, checks)?;
                Value::choice(&condition, &then, &otherwise)
            }
            ExprKind::Not(operand) => {
                Value::truth(format!("(!{})", self.value(operand, checks)?.text))
            }
            ExprKind::Neg(operand) => {
                let operand = self.value(operand, checks)?;
                Value::integer(0).arithmetic(BinaryOp::Sub, &operand, checks)
            }
            ExprKind::Binary(op, left, right) => self.binary(expr, *op, left, right, checks)?,
            ExprKind::Clock
            | ExprKind::Deadline
            | ExprKind::Infinity
            | ExprKind::Between(..)
            | ExprKind::Bits(..)
            | ExprKind::Expanded(..)
            | ExprKind::Peer(..)
            | ExprKind::State(_)
            | ExprKind::Fold(..)
            | ExprKind::Index(_) => {
                return Err(self.refuse(expr, "this expression"));
            }
        })
    }

    /// The value, in ticks if `real` is set.
    pub fn widened(&self, expr: &Expr, real: bool, checks: &mut Vec<Code>) -> Result<Value> {
        Ok(self.value(expr, checks)?.scale(real, self.ticks, checks))
    }

    /// An expression that is evaluated only under a condition.
    pub fn arm(
        &self,
        when: &str,
        expr: &Expr,
        real: bool,
        checks: &mut Vec<Code>,
    ) -> Result<Value> {
        let mut own = Vec::new();
        let value = self.widened(expr, real, &mut own)?;
        checks.extend(Code::when(when, own));
        Ok(value)
    }

    fn binary(
        &self,
        whole: &Expr,
        op: BinaryOp,
        left: &Expr,
        right: &Expr,
        checks: &mut Vec<Code>,
    ) -> Result<Value> {
        let left = self.value(left, checks)?;
        let right = match op {
            BinaryOp::And => self.arm(&left.text, right, false, checks)?,
            BinaryOp::Or => self.arm(&format!("!{}", left.text), right, false, checks)?,
            _ => self.value(right, checks)?,
        };
        match op {
            BinaryOp::Div if whole.ty.is_real() => Err(self.refuse(whole, "a quotient of reals")),
            BinaryOp::Div | BinaryOp::Rem => Ok(left.divide(op, &right, checks)),
            BinaryOp::Mul if left.scaled && right.scaled => {
                Err(self.refuse(whole, "a product of reals"))
            }
            BinaryOp::Mul => Ok(left.arithmetic(op, &right, checks)),
            _ => {
                let real = left.scaled || right.scaled;
                let [left, right] = [left, right].map(|side| side.scale(real, self.ticks, checks));
                Ok(match op {
                    BinaryOp::Add | BinaryOp::Sub => left.arithmetic(op, &right, checks),
                    _ => Value::truth(format!("({} {} {})", left.text, op.symbol(), right.text)),
                })
            }
        }
    }

    /// A variable or one of its cells. Arrays are flat, in row-major order.
    pub fn place(&self, id: VarId, indices: &[Expr], checks: &mut Vec<Code>) -> Result<String> {
        let mut cell: Option<String> = None;
        for (index, length) in indices.iter().zip(&self.machine.variables[id].field.shape) {
            let index = self.index(index, *length, checks)?.text;
            cell = Some(cell.map_or(index.clone(), |row| format!("({row} * {length} + {index})")));
        }
        let name = &self.variables[id];
        Ok(cell.map_or(name.clone(), |cell| format!("{name}[{cell}]")))
    }

    fn index(&self, index: &Expr, length: usize, checks: &mut Vec<Code>) -> Result<Value> {
        let value = self.value(index, checks)?;
        let inside = value.within((0, length as i64 - 1));
        checks.extend(inside.map(|inside| Code::assert(&inside, "index")));
        Ok(value)
    }

    pub fn refuse(&self, expr: &Expr, what: &str) -> Error {
        self.machine.source.error(expr.span, format!("Promela cannot express {what}")).into()
    }
}
