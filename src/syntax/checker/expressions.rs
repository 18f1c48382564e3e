//! Checking expressions, with constants folded .

use super::operand::{Operand, common_type, describe, size};
use super::scope::{Binding, Checked, Checker, Reported};
use crate::model::{BinaryOp, Expr, ExprKind, Type, text};
use crate::source::Span;
use crate::syntax::ast::{self, ExprKind as Written};
use crate::syntax::cursor::Name;
use crate::syntax::wording;

/// The interpreter and the encoder recurse over expressions.
const DEEPEST: usize = 2_000;
const MOST_CONSTANT_BITS: u64 = 1 << 16;

fn depth(expr: &Expr) -> usize {
    1 + expr.operands().into_iter().map(depth).max().unwrap_or(0)
}

impl<'f> Checker<'f> {
    /// A single value that fits `ty`. [`Type::Real`] takes any number.
    pub fn typed(&mut self, expr: &'f ast::Expr, ty: &Type) -> Checked<Expr> {
        let checked = self.scalar(expr)?;
        self.fitted(checked, ty)
    }

    fn scalar(&mut self, expr: &'f ast::Expr) -> Checked<Expr> {
        let value = self.operand(expr)?;
        match self.unwrapped(value, expr.span)? {
            Operand::Scalar(checked) => Ok(checked),
            Operand::Array(_) => self.fail(expr.span, "expected a single value, found an array"),
            other => {
                self.fail(expr.span, format!("expected a single value, found {}", other.describe()))
            }
        }
    }

    /// A number, a range, `inf`, or an `if` between such.
    pub fn deadline(&mut self, expr: &'f ast::Expr) -> Checked<Expr> {
        match &expr.kind {
            Written::Name(name) if name.text == "inf" => {
                Ok(Expr::new(ExprKind::Infinity, Type::Int, expr.span))
            }
            Written::If(condition, then, otherwise) => {
                let condition = self.typed(condition, &Type::Bool);
                let (then, otherwise) = (self.deadline(then), self.deadline(otherwise));
                self.choice(condition?, then?, otherwise?, expr.span)
            }
            Written::Between(_, high) if matches!(&high.kind, Written::Name(name) if name.text == "inf") => {
                self.fail(
                    high.span,
                    "a range of deadlines needs a finite end; what may never happen is an `action`",
                )
            }
            Written::Between(low, high) => {
                let (low, high) = (self.typed(low, &Type::Real), self.typed(high, &Type::Real));
                Ok(Expr::new(ExprKind::Between(low?.into(), high?.into()), Type::Real, expr.span))
            }
            _ => self.typed(expr, &Type::Real),
        }
    }

    pub fn operand(&mut self, expr: &'f ast::Expr) -> Checked<Operand> {
        let span = expr.span;
        self.spend(1, span)?;
        let scalar = match &expr.kind {
            Written::Integer(value) => Expr::number(value.clone(), span),
            Written::Decimal(value) => Expr::new(ExprKind::Const(value.clone()), Type::Real, span),
            Written::Name(name) => return self.named(name),
            Written::Between(..) => {
                return self.fail(span, "a range can only be a deadline; `choose` picks a value");
            }
            Written::Call(name, args) => return self.call(name, args, span),
            Written::Text(string) => {
                self.draft.uses_data = true;
                Expr::new(ExprKind::Const(text::number(string)), Type::Text, span)
            }
            Written::Struct(name, fields) => return self.struct_value(name, fields, span),
            Written::Is(part, state) => self.state_test(part.as_deref(), state)?,
            Written::Field(whole, name) if self.is_member(whole) => {
                return self.peer_variable(whole, name, span);
            }
            Written::Field(whole, name) => {
                // A lemma names the machine that a variable belongs to.
                let is_known = |it: &Name| self.lookup(&it.text).is_some();
                if let Some(path) = expr.path().filter(|it| {
                    is_known(it) || matches!(&whole.kind, Written::Name(it) if !is_known(it))
                }) {
                    return self.named(&path);
                }
                let whole = self.operand(whole)?;
                return self.field_of(whole, name, span);
            }
            Written::Index(array, index) => {
                let array = self.operand(array)?;
                return self.item_of(array, index, span);
            }
            Written::List(items) => return self.list(items, span),
            Written::Bits(first, rest) => {
                let mut value = self.typed(first, &Type::Int)?;
                self.limit_depth(&value, 2 * rest.len(), span)?;
                for (op, right) in rest {
                    let right = self.typed(right, &Type::Int)?;
                    value = self.bits(*op, value, right)?;
                }
                value
            }
            Written::Not(operand) => negated(self.typed(operand, &Type::Bool)?, span),
            Written::Neg(operand) => negated(self.typed(operand, &Type::Real)?, span),
            Written::Chain(first, rest) => self.chain(first, rest, span)?,
            Written::If(condition, then, otherwise) => {
                let condition = self.typed(condition, &Type::Bool);
                let arms = (self.operand(then), self.operand(otherwise));
                let (condition, arms) = (condition?, vec![Some(arms.0?), Some(arms.1?)]);
                let is_single = arms.iter().all(|arm| matches!(arm, Some(Operand::Scalar(_))));
                return self.blend(arms, span, &|checker, cells| {
                    let condition = if is_single {
                        condition.clone()
                    } else {
                        checker.copy(&condition, span)?
                    };
                    let [then, otherwise] = cells.try_into().map_err(|_| Reported)?;
                    checker.choice(condition, then, otherwise, span)
                });
            }
            Written::Fold(op, range, body) => {
                let ty = if *op == BinaryOp::Add { Type::Real } else { Type::Bool };
                let body = |checker: &mut Self| checker.typed(body, &ty);
                let (values, is_map) = match &range.high {
                    Some(high) => {
                        let ends = self.ends(range, high)?;
                        (self.over(range, ends, body)?, false)
                    }
                    None => self.over_members(range, None, body)?,
                };
                if is_map {
                    self.fold_keys(*op, values, span)?
                } else {
                    self.fold(*op, values, span)?
                }
            }
        };
        Ok(Operand::Scalar(Expr { span, ..scalar }))
    }

    /// Items of different forms, such as lists of different lengths, get their type where they are used.
    fn list(&mut self, items: &'f [ast::Expr], span: Span) -> Checked<Operand> {
        let rows = items.iter().map(|item| self.operand(item)).collect::<Checked<Vec<_>>>()?;
        let (mut shapes, mut cells) = (Vec::new(), Vec::new());
        for row in rows.iter().take_while(|row| row.is_rectangular()) {
            let (shape, own) = self.cells(row.clone(), span)?;
            shapes.push(shape);
            cells.extend(own);
        }
        if rows.is_empty() || shapes.len() < rows.len() || shapes.iter().any(|it| *it != shapes[0])
        {
            return Ok(Operand::Array(rows));
        }
        let (shape, ty) = ([&[rows.len()], &shapes[0][..]].concat(), self.joint_type(&cells)?);
        Ok(Operand::shaped(&shape, cells.into_iter().map(|it| widened(it, &ty))))
    }

    pub fn named(&mut self, name: &Name) -> Checked<Operand> {
        let span = name.span;
        match (self.lookup(&name.text).map(|found| found.1.clone()), name.text.as_str()) {
            (_, "true" | "false") => Ok(Operand::Scalar(Expr::bool(name.text == "true", span))),
            (_, "inf") => self.fail(span, "`inf` can only be a deadline or the end of an interval"),
            (Some(Binding::Value(Operand::Scalar(value))), _) => {
                self.spend(size(&value), span)?;
                Ok(Operand::Scalar(Expr { span, ..value }))
            }
            (Some(Binding::Value(array)), _) => self.spend(array.size(), span).map(|()| array),
            (Some(Binding::Pending(declared, value)), _) => {
                let value =
                    self.expand(declared, |checker| checker.constant_value(declared, value));
                if let Some(entry) = self.names.get_mut(name.text.as_str()) {
                    entry.binding = value.map_or(Binding::Faulty, Binding::Value);
                }
                self.named(name)
            }
            (Some(Binding::Def(def)), _) => self.apply(def, &[], span),
            (Some(Binding::Faulty), _) => Err(Reported),
            (Some(Binding::Member), text) => {
                let error = self.source.error(span, format!("`{text}` has no value"));
                Err(self
                    .report(error.help("write `part.variable`, `part is State` or `len(channel)`")))
            }
            (None, "none") => Ok(Operand::None),
            (None, timer) if !self.timers_called(timer).is_empty() => {
                self.fail(span, format!("a timer has no value; write `remaining({})`", name.text))
            }
            (None, state) if self.draft.states.contains_key(state) => {
                let error =
                    self.source.error(span, format!("`{state}` is a state, which has no value"));
                Err(self.report(error.help("`->` leads to a state, and `is` tests for one")))
            }
            (None, "null" | "nil") => {
                self.fail(span, "a value that is not there is written `none`")
            }
            (None, _) => self.unknown("variable or constant", name, self.visible_names()),
        }
    }

    fn constant_value(&mut self, name: &Name, written: &'f ast::Expr) -> Checked<Operand> {
        let value = self.operand(written)?;
        let value = self.map_cells(value, written.span, &mut |checker, cell| {
            checker.constant(&cell).map(|_| cell)
        })?;
        if let Some(given) = self.draft.given.get(&*name.text).filter(|_| self.in_machine).cloned()
        {
            return self.given_constant(name, value, given);
        }
        let (Some(setting), Some(given)) =
            (self.settings.get(&name.text), self.settings.text(&name.text))
        else {
            return Ok(value);
        };
        let set = match &value {
            Operand::Scalar(Expr { ty: Type::Text, .. }) => Some((text::number(given), Type::Text)),
            Operand::Scalar(Expr { ty, .. }) if ty.is_numeric() => Type::Real
                .number(&setting)
                .map(|it| (it.clone(), if it.is_integer() { ty.clone() } else { Type::Real })),
            Operand::Scalar(Expr { ty, .. }) => ty.number(&setting).map(|it| (it, ty.clone())),
            _ => None,
        };
        let Some((number, ty)) = set else {
            let kind =
                if let Operand::Array(_) = value { "an array".into() } else { value.describe() };
            return self
                .fail(name.span, format!("this is {kind}, so it cannot be set to {setting}"));
        };
        self.settled_constants.insert(written.span, wording::constant(&number, &ty));
        Ok(Operand::Scalar(Expr::new(ExprKind::Const(number), ty, written.span)))
    }

    /// The value that `part` gives to a constant, in place of the one that is written.
    fn given_constant(
        &mut self,
        name: &Name,
        written: Operand,
        given: Operand,
    ) -> Checked<Operand> {
        let given = self.map_cells(given, name.span, &mut |checker, cell| {
            checker.constant(&cell).map(|_| cell)
        })?;
        match (written, given) {
            (Operand::Scalar(Expr { ty, .. }), Operand::Scalar(given)) => {
                let given = self.fitted(given, if ty.is_numeric() { &Type::Real } else { &ty })?;
                Ok(Operand::Scalar(widened(given, &ty)))
            }
            (_, given) => Ok(given),
        }
    }

    /// The type that all the expressions fit. There must be at least one.
    pub fn joint_type<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Checked<Type> {
        let mut joint: Option<Type> = None;
        for expr in exprs {
            let so_far = joint.unwrap_or_else(|| expr.ty.clone());
            joint = common_type(&so_far, &expr.ty);
            if joint.is_none() {
                let message =
                    format!("expected {}, found {}", describe(&so_far), describe(&expr.ty));
                return self.fail(expr.span, message);
            }
        }
        joint.ok_or(Reported)
    }

    pub fn choice(&mut self, test: Expr, then: Expr, otherwise: Expr, span: Span) -> Checked<Expr> {
        let ty = self.joint_type([&then, &otherwise])?;
        Ok(match test.as_const() {
            Some(value) => widened(if value.is_zero() { otherwise } else { then }, &ty),
            None => test.choice(then, otherwise, ty, span),
        })
    }

    fn chain(
        &mut self,
        first: &'f ast::Expr,
        rest: &'f [(BinaryOp, ast::Expr)],
        span: Span,
    ) -> Checked<Expr> {
        if let [(op @ (BinaryOp::Eq | BinaryOp::Ne), second)] = rest {
            let (first, second) = (self.operand(first), self.operand(second));
            return self.compared(*op, first?, second?, span);
        }
        let written = [first].into_iter().chain(rest.iter().map(|link| &link.1));
        let operands: Vec<Checked<Expr>> = written.map(|operand| self.scalar(operand)).collect();
        let mut operands: Vec<Expr> = operands.into_iter().collect::<Checked<_>>()?;
        if let Some((op @ (BinaryOp::And | BinaryOp::Or), _)) = rest.first() {
            return self.balanced(*op, operands)?.ok_or(Reported);
        }
        let first = operands.remove(0);
        self.limit_depth(&first, rest.len(), span)?;
        rest.iter()
            .zip(operands)
            .try_fold(first, |left, ((op, _), right)| self.binary(*op, left, right))
    }

    /// `==` or `!=`. Plain arrays are compared cell by cell.
    fn compared(&mut self, op: BinaryOp, a: Operand, b: Operand, span: Span) -> Checked<Expr> {
        if !a.is_rectangular() || !b.is_rectangular() {
            let same = self.equal(a, b, span)?;
            let result = if op == BinaryOp::Eq { same } else { negated(same, Span::default()) };
            return Ok(self.expanded(result, span));
        }
        let joint = if op == BinaryOp::Eq { BinaryOp::And } else { BinaryOp::Or };
        if let Some(ends) = self.open_row(&a).filter(|_| matches!(b, Operand::Slice(..))) {
            let rows = self.each(ends.clone(), span, &mut |checker, index| {
                let [a, b] =
                    [&a, &b].map(|array| checker.row(array, &ends[1], index.clone(), span));
                checker.compared(op, a?, b?, span)
            })?;
            return self.fold(joint, rows, span);
        }
        let ((shape, left), (other, right)) = (self.cells(a, span)?, self.cells(b, span)?);
        if shape != other {
            return self.mismatched_shapes(span, &shape, &other);
        }
        let tests = left
            .into_iter()
            .zip(right)
            .map(|(a, b)| self.binary(op, a, b))
            .collect::<Checked<_>>()?;
        self.balanced(joint, tests)?.ok_or(Reported)
    }

    pub fn limit_depth(&mut self, expr: &Expr, more: usize, span: Span) -> Checked<()> {
        if depth(expr) + more <= DEEPEST {
            return Ok(());
        }
        self.fail(
            span,
            format!("this expression is past the limit of {DEEPEST} operators in a row"),
        )
    }

    /// Joins operands by an associative operator, keeping their order.
    pub fn balanced(&mut self, op: BinaryOp, mut operands: Vec<Expr>) -> Checked<Option<Expr>> {
        if operands.len() <= 1 {
            return Ok(operands.pop());
        }
        let right = operands.split_off(operands.len().div_ceil(2));
        let halves = self.balanced(op, operands)?.zip(self.balanced(op, right)?);
        halves.map(|(left, right)| self.binary(op, left, right)).transpose()
    }

    pub fn binary(&mut self, op: BinaryOp, left: Expr, right: Expr) -> Checked<Expr> {
        let wanted = match op {
            BinaryOp::And | BinaryOp::Or => Type::Bool,
            BinaryOp::Eq | BinaryOp::Ne => self.joint_type([&left, &right])?,
            BinaryOp::Rem => Type::Int,
            _ => Type::Real,
        };
        let (left, right) = (self.fitted(left, &wanted), self.fitted(right, &wanted));
        let (left, right) = (left?, right?);
        // Folding must keep every fault. A constant on the left decides whether the right side is
        // evaluated at all, while `x && false` stays, since `x` may fail. So does a division by
        // zero.
        if let (BinaryOp::And | BinaryOp::Or, Some(known)) = (op, left.as_const()) {
            return Ok(if known.is_zero() == (op == BinaryOp::And) { left } else { right });
        }
        let known = left.as_const().cloned().zip(right.as_const().cloned());
        let expr = Expr::binary(op, left, right);
        match known.and_then(|(left, right)| op.apply(&left, &right, &expr.ty)) {
            Some(value) if value.bits() > MOST_CONSTANT_BITS => self.fail(
                expr.span,
                format!("this constant is past the limit of {MOST_CONSTANT_BITS} bits"),
            ),
            Some(value) => Ok(Expr { kind: ExprKind::Const(value), ..expr }),
            None => Ok(expr),
        }
    }
}

/// `!operand` or `-operand`, as its type demands.
pub(super) fn negated(operand: Expr, span: Span) -> Expr {
    let ty = common_type(&operand.ty, &operand.ty).unwrap_or(Type::Int);
    let kind = match (operand.as_const(), &ty) {
        (Some(value), Type::Bool) => ExprKind::Const(i64::from(value.is_zero()).into()),
        (Some(value), _) => ExprKind::Const(-value),
        (None, Type::Bool) => ExprKind::Not(Box::new(operand)),
        (None, _) => ExprKind::Neg(Box::new(operand)),
    };
    Expr::new(kind, ty, span)
}

/// An integer as a real where `ty` is one, so that a later `/` is exact.
pub(super) fn widened(expr: Expr, ty: &Type) -> Expr {
    match expr.kind {
        _ if !ty.is_real() || expr.ty.is_real() => expr,
        ExprKind::Const(_) | ExprKind::Infinity => Expr { ty: Type::Real, ..expr },
        // An arm may be `inf`, which cannot be multiplied.
        ExprKind::If(condition, then, otherwise) => {
            condition.choice(widened(*then, ty), widened(*otherwise, ty), Type::Real, expr.span)
        }
        _ => {
            let one = Expr::new(ExprKind::Const(1.into()), Type::Real, expr.span);
            Expr::binary(BinaryOp::Mul, expr, one)
        }
    }
}
