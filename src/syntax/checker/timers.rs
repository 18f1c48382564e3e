//! Named timers. An array of them is as many timers, called `retry[0]`, `retry[1]` and so on.

use super::operand::Operand;
use super::parts::count;
use super::scope::{Checked, Checker};
use super::types::within;
use crate::model::{BinaryOp, Expr, ExprKind, Stmt, StmtKind, TimerId, Type};
use crate::source::Span;
use crate::syntax::ast;
use crate::syntax::cursor::Name;

const MOST_TIMERS: usize = 1_024;

/// One of the timers that an `expiry` stands for.
pub(super) struct Expiry<'f> {
    pub timer: TimerId,
    /// The name that its index binds.
    pub binder: Option<(&'f Name, Operand)>,
    /// That its index is the one written.
    pub condition: Option<Expr>,
}

impl<'f> Checker<'f> {
    pub fn declare_timer(&mut self, ast::Indexed { name, index }: &'f ast::Indexed) -> Checked<()> {
        if !self.timers_called(&name.text).is_empty() {
            return self.fail(name.span, format!("`{}` is a timer already", name.text));
        }
        let Some(written) = index else {
            self.draft.machine.timers.push(name.text.clone());
            return Ok(());
        };
        let (length, names) = self.dimension(written)?;
        let Some(length) = length.as_const() else {
            return self.needs_size(written.span, "a param cannot count timers");
        };
        let Some(length) = within(length, MOST_TIMERS) else {
            let message =
                format!("the length is {length}, but an array has 1 to {MOST_TIMERS} timers");
            return self.fail_at_size(written.span, message);
        };
        let ty = names.map_or(Type::Int, Type::Enum);
        for at in 0..length as i64 {
            self.draft.machine.timers.push(format!("{}[{}]", name.text, ty.value(&at.into())));
        }
        self.draft.timer_indices.insert(&name.text, ty);
        self.draft.uses_data = true;
        Ok(())
    }

    /// The timer of this name, or those of the array.
    pub fn timers_called(&self, name: &str) -> Vec<TimerId> {
        let is_called = |it: &str| {
            it.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('['))
        };
        let timers =
            self.draft.machine.timers.entries().filter(|it| self.in_machine && is_called(it.1));
        timers.map(|it| it.0).collect()
    }

    /// Those timers, and the type of their index if they have one.
    fn timers(&mut self, name: &Name, index: Option<&ast::Expr>) -> Checked<(Vec<TimerId>, Type)> {
        let (timers, text) = (self.timers_called(&name.text), &name.text);
        let Some(first) = timers.first() else {
            let all = self.draft.machine.timers.clone();
            return self.unknown("timer", name, all.iter().filter_map(|it| it.split('[').next()));
        };
        self.spend(timers.len(), name.span)?;
        match (self.draft.machine.timers[*first] == *text, index) {
            (true, Some(index)) => self.fail(index.span, format!("`{text}` is a single timer")),
            (false, None) => self
                .fail(name.span, format!("`{text}` is an array of timers, so write `{text}[i]`")),
            _ => Ok((timers, self.draft.timer_indices.get(&**text).cloned().unwrap_or(Type::Int))),
        }
    }

    /// The one of `items` that the index picks. An index out of bounds is a fault.
    fn picked(
        &mut self,
        mut items: Vec<Expr>,
        index: Option<&'f ast::Expr>,
        ty: &Type,
        span: Span,
    ) -> Checked<Expr> {
        let Some(index) = index else { return Ok(items.swap_remove(0)) };
        let index = self.typed(index, ty)?;
        let position = if ty.is_integer() { index } else { self.ordinal(index) };
        let item = self.item_at(
            Operand::Array(items.into_iter().map(Operand::Scalar).collect()),
            position,
            span,
        )?;
        Ok(self.cells(item, span)?.1.swap_remove(0))
    }

    /// `remaining(timer)`.
    pub fn remaining(&mut self, timer: &'f ast::Expr, span: Span) -> Checked<Expr> {
        let (name, index) = match &timer.kind {
            ast::ExprKind::Index(array, index) => (array.path(), Some(&**index)),
            _ => (timer.path(), None),
        };
        let Some(name) = name else {
            return self.fail(span, "`remaining` takes the name of a timer");
        };
        let (timers, ty) = self.timers(&name, index)?;
        let left = |timer| Expr::new(ExprKind::Remaining(timer), Type::Real, span);
        self.picked(timers.into_iter().map(left).collect(), index, &ty, span)
    }

    /// `start timer = time`, or without a time `stop timer`.
    pub fn control(
        &mut self,
        timer: &'f ast::Indexed,
        time: Option<&'f ast::Expr>,
        span: Span,
    ) -> Checked<Vec<Stmt>> {
        let (timers, ty) = self.timers(&timer.name, timer.index.as_ref())?;
        let position =
            self.picked((0..timers.len()).map(count).collect(), timer.index.as_ref(), &ty, span)?;
        let (time, mut statements) =
            (time.map(|time| self.deadline(time)).transpose()?, Vec::new());
        let position = self.hold(position, span, &mut statements);
        for (at, timer) in timers.into_iter().enumerate() {
            let is_meant = self.derived(BinaryOp::Eq, position.clone(), count(at))?;
            if is_meant.as_const().is_some_and(|it| it.is_zero()) {
                continue;
            }
            let time = time.as_ref().map(|time| self.copy(time, span)).transpose()?;
            let own = Stmt::new(
                time.map_or(StmtKind::Stop(timer), |it| StmtKind::Start(timer, it)),
                span,
            );
            statements.push(match is_meant.as_const() {
                Some(_) => own,
                None => Stmt::new(StmtKind::If(is_meant, vec![own], Vec::new()), span),
            });
        }
        Ok(statements)
    }

    /// As an index, a name that is not in scope binds, and any other expression must match.
    pub fn expiries(
        &mut self,
        ast::Indexed { name, index }: &'f ast::Indexed,
    ) -> Checked<Vec<Expiry<'f>>> {
        let (timers, ty) = self.timers(name, index.as_ref())?;
        let mut all = Vec::new();
        for (at, timer) in timers.into_iter().enumerate() {
            let (own, mut expiry) = (
                Expr { ty: ty.clone(), ..count(at) },
                Expiry { timer, binder: None, condition: None },
            );
            match index {
                Some(ast::Expr { kind: ast::ExprKind::Name(name), .. })
                    if self.lookup(&name.text).is_none() =>
                {
                    expiry.binder = Some((name, Operand::Scalar(own)));
                }
                Some(index) => {
                    let index = self.typed(index, &ty)?;
                    let (span, is_meant) = (index.span, self.derived(BinaryOp::Eq, index, own)?);
                    match is_meant.as_const() {
                        Some(holds) if holds.is_zero() => continue,
                        Some(_) => {}
                        None => expiry.condition = Some(self.expanded(is_meant, span)),
                    }
                }
                None => {}
            }
            all.push(expiry);
        }
        match index {
            Some(index) if all.is_empty() => self.fail(index.span, "the index is out of bounds"),
            _ => Ok(all),
        }
    }
}
