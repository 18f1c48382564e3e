//! Checking expressions, with constants folded and `def`s expanded.

use super::operand::{Operand, common_type, describe, size};
use super::scope::{Binding, Checked, Checker, Reported};
use crate::model::{BinaryOp, Expr, ExprKind, LocalId, TimerId, Type};
use crate::source::Span;
use crate::syntax::ast::{self, ExprKind as Written};
use crate::syntax::cursor::Name;

/// The interpreter and the encoder recurse over expressions.
const DEEPEST: usize = 2_000;
const MOST_CONSTANT_BITS: u64 = 1 << 16;

fn depth(expr: &Expr) -> usize {
    1 + expr.operands().into_iter().map(depth).max().unwrap_or(0)
}

/// The shape that two operands share, and their cells side by side.
type Paired = (Vec<usize>, Vec<(Expr, Expr)>);

impl<'f> Checker<'f> {
    /// A single value that fits `ty`. [`Type::Real`] takes any number.
    pub fn typed(&mut self, expr: &'f ast::Expr, ty: &Type) -> Checked<Expr> {
        let checked = self.scalar(expr)?;
        self.fitted(checked, ty)
    }

    fn scalar(&mut self, expr: &'f ast::Expr) -> Checked<Expr> {
        match self.operand(expr)? {
            Operand::Scalar(checked) => Ok(checked),
            _ => self.fail(expr.span, "expected a single value, found an array"),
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
            Written::Index(array, index) => {
                let (array, index) = (self.operand(array), self.typed(index, &Type::Int));
                return self.indexed(array?, index?, span);
            }
            Written::List(items) if items.is_empty() => {
                return self.fail(span, "a list cannot be empty");
            }
            Written::List(items) => {
                let rows = items.iter().map(|item| self.operand(item));
                let list = Operand::List(rows.collect::<Checked<_>>()?);
                let (shape, cells) = self.cells(list, span)?;
                let ty = self.joint_type(&cells)?;
                return Ok(Operand::shaped(&shape, cells.into_iter().map(|it| widened(it, &ty))));
            }
            Written::Not(operand) => negated(self.typed(operand, &Type::Bool)?, span),
            Written::Neg(operand) => negated(self.typed(operand, &Type::Real)?, span),
            Written::Chain(first, rest) => self.chain(first, rest, span)?,
            Written::If(condition, then, otherwise) => {
                let condition = self.typed(condition, &Type::Bool);
                let arms = (self.operand(then), self.operand(otherwise));
                let condition = condition?;
                let (shape, pairs) = self.paired(arms.0?, arms.1?, span)?;
                self.spend((pairs.len() - 1) * size(&condition), span)?;
                let cell = |(a, b)| self.choice(condition.clone(), a, b, span);
                let cells: Vec<Expr> = pairs.into_iter().map(cell).collect::<Checked<_>>()?;
                return Ok(Operand::shaped(&shape, cells.into_iter()));
            }
            Written::Fold(op, range, body) => {
                let (ty, ends) =
                    (if *op == BinaryOp::Add { Type::Real } else { Type::Bool }, self.ends(range)?);
                let values = self.over(range, ends, |checker| checker.typed(body, &ty))?;
                self.fold(*op, values, span)?
            }
        };
        Ok(Operand::Scalar(Expr { span, ..scalar }))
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
            (None, _) if self.draft.machine.timers.contains(&name.text) => {
                self.fail(span, format!("a timer has no value; write `remaining({})`", name.text))
            }
            (None, state) if self.draft.states.contains_key(state) => {
                let error =
                    self.source.error(span, format!("`{state}` is a state, which has no value"));
                Err(self.report(error.help("`->` leads to a state")))
            }
            (None, _) => self.unknown("variable or constant", name, self.visible_names()),
        }
    }

    fn constant_value(&mut self, name: &Name, value: &'f ast::Expr) -> Checked<Operand> {
        let operand = self.operand(value)?;
        let (shape, mut cells) = self.cells(operand, value.span)?;
        cells.iter().try_for_each(|cell| self.constant(cell).map(drop))?;
        if let Some(setting) = self.settings.get(&name.text) {
            let declared = cells[0].ty.clone();
            let allowed = if declared.is_numeric() { Type::Real } else { declared.clone() };
            let Some(number) = allowed.number(&setting).filter(|_| shape.is_empty()) else {
                let kind = if shape.is_empty() { describe(&declared) } else { "an array".into() };
                return self
                    .fail(name.span, format!("this is {kind}, so it cannot be set to {setting}"));
            };
            let ty = if number.is_integer() { declared } else { Type::Real };
            cells = vec![Expr::new(ExprKind::Const(number), ty, value.span)];
        }
        Ok(Operand::shaped(&shape, cells.into_iter()))
    }

    pub fn timer(&mut self, name: &Name) -> Checked<TimerId> {
        let timers = self.draft.machine.timers.clone();
        match timers.find(|timer| *timer == name.text).filter(|_| self.in_machine) {
            Some(timer) => Ok(timer),
            None => self.unknown("timer", name, timers.iter().map(String::as_str)),
        }
    }

    fn call(&mut self, name: &Name, args: &'f [ast::Expr], span: Span) -> Checked<Operand> {
        let scalar = match (self.lookup(&name.text).map(|found| found.1), name.text.as_str(), args)
        {
            (Some(&Binding::Def(def)), ..) => return self.apply(def, args, span),
            (_, "remaining", [ast::Expr { kind: Written::Name(timer), .. }]) => {
                Expr::new(ExprKind::Remaining(self.timer(timer)?), Type::Real, span)
            }
            (_, "min" | "max", [a, b]) => {
                let (a, b) = (self.typed(a, &Type::Real)?, self.typed(b, &Type::Real)?);
                let op = if name.text == "min" { BinaryOp::Le } else { BinaryOp::Ge };
                self.first_if(op, a, b, span)?
            }
            (_, "abs", [value]) => {
                let value = self.typed(value, &Type::Real)?;
                self.first_if(BinaryOp::Ge, value.clone(), negated(value, span), span)?
            }
            (_, "remaining", _) => return self.fail(span, "`remaining` takes the name of a timer"),
            (_, "min" | "max", _) => return self.fail(span, "this takes two numbers"),
            (_, "abs", _) => return self.fail(span, "`abs` takes one number"),
            _ => {
                let is_def = |name: &&str| matches!(self.lookup(name), Some((_, Binding::Def(_))));
                let defs: Vec<&str> = self.visible_names().into_iter().filter(is_def).collect();
                let known = defs.into_iter().chain(["remaining", "min", "max", "abs"]);
                return self.unknown("function", name, known);
            }
        };
        Ok(Operand::Scalar(scalar))
    }

    /// `if a op b { a } else { b }`.
    fn first_if(&mut self, op: BinaryOp, a: Expr, b: Expr, span: Span) -> Checked<Expr> {
        self.spend(size(&a) + size(&b), span)?;
        let condition = self.binary(op, a.clone(), b.clone())?;
        self.choice(condition, a, b, span)
    }

    fn apply(&mut self, def: &'f ast::Def, args: &'f [ast::Expr], span: Span) -> Checked<Operand> {
        self.count_arguments(&def.name, def.params.len(), args.len(), span)?;
        let mut values = Vec::new();
        for ((name, ty), arg) in def.params.iter().zip(args) {
            let field = self.field(name, ty)?;
            let cells =
                self.each_cell_for(arg, &field)?.into_iter().map(|cell| widened(cell, &field.ty));
            values.push(Operand::shaped(&field.shape, cells));
        }
        self.body(def, values)
    }

    /// Checks a `def` where it is declared, so that an unused one is checked too.
    pub fn check_def(&mut self, def: &'f ast::Def) -> Checked<Operand> {
        let mut values = Vec::new();
        for (name, ty) in &def.params {
            let field = self.field(name, ty)?;
            if matches!(field.ty, Type::Range(..)) {
                return self.fail(name.span, "a `def` checks no range, so write `int` for it");
            }
            let unknown =
                Expr::new(ExprKind::Local(LocalId::default()), field.ty.clone(), name.span);
            values.push(Operand::shaped(&field.shape, std::iter::repeat_n(unknown, field.cells())));
        }
        self.body(def, values)
    }

    fn body(&mut self, def: &'f ast::Def, values: Vec<Operand>) -> Checked<Operand> {
        let result = self.expand(&def.name, |checker| {
            for ((name, _), value) in def.params.iter().zip(values) {
                checker.bind(name, Ok(value));
            }
            checker.operand(&def.body)
        })?;
        if let Operand::Scalar(expr) = &result {
            self.limit_depth(depth(expr), def.name.span)?;
        }
        Ok(result)
    }

    pub fn count_arguments(
        &mut self,
        name: &Name,
        wanted: usize,
        found: usize,
        span: Span,
    ) -> Checked<()> {
        if wanted == found {
            return Ok(());
        }
        let plural = if wanted == 1 { "" } else { "s" };
        self.fail(span, format!("`{}` takes {wanted} argument{plural}, not {found}", name.text))
    }

    fn indexed(&mut self, array: Operand, index: Expr, span: Span) -> Checked<Operand> {
        let position = index.as_const().and_then(|at| usize::try_from(at.to_i64()?).ok());
        match (array, position) {
            (Operand::Scalar(value), _) => self.fail(value.span, "this is not an array"),
            (Operand::Slice(variable, mut indices), _) => {
                indices.push(index);
                Ok(self.place(variable, indices, span))
            }
            (Operand::List(mut rows), Some(at)) if at < rows.len() => Ok(rows.swap_remove(at)),
            (list, _) => {
                let (shape, cells) = self.cells(list, span)?;
                let (width, ty) = (cells.len() / shape[0], self.joint_type(&cells)?);
                self.spend(width * size(&index), span)?;
                let column = |first: usize| {
                    let items = cells[first..].iter().step_by(width).cloned().collect();
                    Expr::new(ExprKind::Select(Box::new(index.clone()), items), ty.clone(), span)
                };
                Ok(Operand::shaped(&shape[1..], (0..width).map(column)))
            }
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

    fn paired(&mut self, a: Operand, b: Operand, span: Span) -> Checked<Paired> {
        let ((shape, left), (other, right)) = (self.cells(a, span)?, self.cells(b, span)?);
        if shape != other {
            return self.mismatched_shapes(span, &shape, &other);
        }
        Ok((shape, left.into_iter().zip(right).collect()))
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
        self.limit_depth(depth(&first) + rest.len(), span)?;
        rest.iter()
            .zip(operands)
            .try_fold(first, |left, ((op, _), right)| self.binary(*op, left, right))
    }

    /// `==` or `!=`, cell by cell.
    fn compared(&mut self, op: BinaryOp, a: Operand, b: Operand, span: Span) -> Checked<Expr> {
        let joint = if op == BinaryOp::Eq { BinaryOp::And } else { BinaryOp::Or };
        if let Some(ends) = self.open_row(&a).filter(|_| matches!(b, Operand::Slice(..))) {
            let rows = self.each(ends.clone(), span, &mut |checker, index| {
                let [a, b] =
                    [&a, &b].map(|array| checker.row(array, &ends[1], index.clone(), span));
                checker.compared(op, a?, b?, span)
            })?;
            return self.fold(joint, rows, span);
        }
        let pairs = self.paired(a, b, span)?.1.into_iter();
        let tests = pairs.map(|(a, b)| self.binary(op, a, b)).collect::<Checked<_>>()?;
        self.balanced(joint, tests)?.ok_or(Reported)
    }

    fn limit_depth(&mut self, depth: usize, span: Span) -> Checked<()> {
        if depth <= DEEPEST {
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
fn negated(operand: Expr, span: Span) -> Expr {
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
fn widened(expr: Expr, ty: &Type) -> Expr {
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
