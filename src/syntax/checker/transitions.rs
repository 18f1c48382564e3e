//! Checking what a state holds.

use super::operand::Operand;
use super::scope::{Binding, Checked, Checker, Reported};
use crate::model::{
    BinaryOp, Block, Bound, Expr, ExprKind, Field, Interval, StateId, Transition, Trigger, Type,
};
use crate::source::Span;
use crate::syntax::ast::{self, StateMember};
use crate::syntax::cursor::Name;

impl<'f> Checker<'f> {
    pub fn state_members(&mut self, state: StateId, members: &'f [StateMember]) {
        for member in members {
            let _ = self.state_member(state, member);
        }
    }

    fn state_member(&mut self, state: StateId, member: &'f StateMember) -> Checked<()> {
        match member {
            StateMember::Invariant(written) => {
                let invariant = self.invariant(written)?;
                self.draft.machine.states[state].invariants.push(invariant);
            }
            StateMember::For(range, members) => {
                let ends = self.ends(range)?;
                ends.iter().try_for_each(|end| self.constant(end).map(drop))?;
                self.over(range, ends, |checker| {
                    checker.state_members(state, members);
                    Ok(())
                })?;
            }
            StateMember::Transition(written) => {
                self.spend(4, written.span)?;
                let transition = self.scoped(|checker| checker.transition(state, written));
                self.draft.locals = Default::default();
                self.draft.machine.add_transition(transition?);
            }
        }
        Ok(())
    }

    fn transition(&mut self, source: StateId, written: &'f ast::Transition) -> Checked<Transition> {
        let trigger = match &written.trigger {
            ast::Trigger::On(name, binders) => self.input(name, binders.as_deref()),
            ast::Trigger::Action(name, fields) => self.action(name, fields),
            ast::Trigger::Otherwise => Ok(Trigger::Otherwise),
            ast::Trigger::After(deadline) => self.after(source, deadline),
            ast::Trigger::Expiry(timer) => self.timer(timer).map(Trigger::Expiry),
        };
        let at = written.at.as_ref().map(|at| self.interval(at)).transpose();
        let every = written.every.as_ref().map(|every| self.period_within(every)).transpose();
        let guard = written.guard.as_ref().map(|guard| self.typed(guard, &Type::Bool)).transpose();
        let target = written.target.as_ref().map(|target| self.state(target)).transpose();
        let statements = self.statements(&written.body);
        let conditions = every?.into_iter().chain(guard?).collect();
        Ok(Transition {
            source,
            trigger: trigger?,
            fallback: written.fallback,
            may: written.may,
            at: at?.map(Box::new),
            guard: Expr::joined(BinaryOp::And, conditions).map(Box::new),
            target: target?,
            body: Block { locals: std::mem::take(&mut self.draft.locals), statements },
            span: written.span,
        })
    }

    /// Makes the input's cells the first locals, and binds their names.
    fn input(&mut self, name: &Name, binders: Option<&'f [Name]>) -> Checked<Trigger> {
        let input = self.message("input", name, |checker| &checker.draft.inputs);
        let input = input.and_then(|input| {
            let wanted = self.draft.machine.inputs[input].fields.len();
            self.count_arguments(name, wanted, binders.map_or(wanted, <[Name]>::len), name.span)?;
            Ok(input)
        });
        let Ok(input) = input else {
            binders.into_iter().flatten().for_each(|binder| self.bind(binder, Err(Reported)));
            return Err(Reported);
        };
        let signature = self.draft.machine.inputs[input].clone();
        for (position, field) in signature.fields.iter().enumerate() {
            let binder = binders.map(|binders| &binders[position]);
            let field = Field { name: binder.map_or("_", |b| &b.text).into(), ..field.clone() };
            let value = self.locals_for(&field, name.span)?;
            if let Some(binder) = binder {
                self.bind(binder, Ok(value));
            }
        }
        if signature.periodic {
            let period = self.locals_for(&Field::scalar("period", Type::Period), name.span)?;
            if self.lookup("period").is_none() {
                self.inner.push(("period", name.span, Binding::Value(period)));
            }
        }
        Ok(Trigger::Input(input))
    }

    pub fn locals_for(&mut self, field: &Field, span: Span) -> Checked<Operand> {
        self.spend(field.cells(), span)?;
        let local = |cell| {
            let local =
                self.draft.locals.push(Field::scalar(field.cell_name(cell), field.ty.clone()));
            Expr::new(ExprKind::Local(local), field.ty.clone(), span)
        };
        Ok(Operand::shaped(&field.shape, (0..field.cells()).map(local)))
    }

    fn after(&mut self, state: StateId, written: &'f ast::Expr) -> Checked<Trigger> {
        let deadline = self.deadline(written)?;
        let first =
            self.draft.machine.states[state].deadline.get_or_insert_with(|| deadline.clone());
        if first.same_as(&deadline) {
            return Ok(Trigger::After);
        }
        let message =
            format!("this state's deadline is `{}` already", self.source.excerpt(first.span));
        let error = self.source.error(written.span, message);
        Err(self.report(error.help("a state has one deadline; use a named `timer` for another")))
    }

    fn interval(&mut self, written: &'f ast::Interval) -> Checked<Interval> {
        let low = self.typed(&written.low, &Type::Real);
        let high = written.high.as_ref().map(|high| self.typed(high, &Type::Real)).transpose()?;
        Ok(Interval {
            low: Bound { value: low?, included: written.low_included },
            high: high.map(|value| Bound { value, included: written.high_included }),
        })
    }

    /// `every [a, b]` is a guard on the input's period.
    fn period_within(&mut self, written: &'f ast::Interval) -> Checked<Expr> {
        let interval = self.interval(written)?;
        let Some(period) = self.draft.locals.find(|local| local.ty == Type::Period) else {
            return self.fail(written.span, "`every` needs an input that is declared `periodic`");
        };
        Ok(interval.contains(|_| Expr::new(ExprKind::Local(period), Type::Period, written.span)))
    }
}
