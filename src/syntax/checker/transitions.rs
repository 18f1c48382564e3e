//! Checking what a state holds.

use super::operand::Operand;
use super::scope::{Binding, Checked, Checker, Reported};
use super::timers::Expiry;
use crate::model::{
    BinaryOp, Block, Bound, DataType, Expr, ExprKind, Field, Interval, StateId, Transition,
    Trigger, Type,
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

    /// A state either takes a message or defers it.
    pub fn check_deferrals(&mut self) {
        let machine = &self.draft.machine;
        let taken = machine.transitions.iter().filter_map(|it| match it.trigger {
            Trigger::Input(input) if machine.states[it.source].deferred.contains(&input) => {
                let (state, input) = (&machine.states[it.source].name, &machine.inputs[input].name);
                Some(
                    self.source
                        .error(it.span, format!("the state `{state}` also defers `{input}`")),
                )
            }
            _ => None,
        });
        Vec::from_iter(taken).into_iter().for_each(|error| _ = self.report(error));
    }

    fn state_member(&mut self, state: StateId, member: &'f StateMember) -> Checked<()> {
        match member {
            StateMember::Invariant(written) => {
                let invariant = self.invariant(written)?;
                self.draft.machine.states[state].invariants.push(invariant);
            }
            StateMember::State(ast::State { name: Name { span, .. }, .. })
            | StateMember::Entry(_, span)
            | StateMember::Exit(_, span) => {
                return self.fail(*span, "this must stand directly in a state");
            }
            StateMember::Defer(names) => {
                self.draft.uses_data = true;
                for name in names {
                    let input = self.message("input", name, |checker| &checker.draft.inputs)?;
                    self.draft.machine.states[state].deferred.push(input);
                }
            }
            StateMember::For(range, members) => {
                let round = |checker: &mut Self| {
                    checker.state_members(state, members);
                    Ok(())
                };
                match &range.high {
                    Some(high) => {
                        let ends = self.ends(range, high)?;
                        ends.iter().try_for_each(|end| self.constant(end).map(drop))?;
                        self.over(range, ends, round)?;
                    }
                    None => {
                        if self.type_named_by(&range.low)?.is_none() {
                            let list = self.operand(&range.low)?;
                            self.map_cells(list, range.low.span, &mut |checker, it| {
                                checker.constant(&it).map(|_| it)
                            })?;
                        }
                        self.over_members(range, None, round)?;
                    }
                }
            }
            StateMember::Transition(written) => {
                let copies = match &written.trigger {
                    ast::Trigger::Expiry(timer) => {
                        self.expiries(timer)?.into_iter().map(Some).collect()
                    }
                    _ => vec![None],
                };
                for expiry in copies {
                    self.spend(4, written.span)?;
                    let transition =
                        self.scoped(|checker| checker.transition(state, written, expiry));
                    self.take_locals();
                    self.add_transition(transition?, written.history)?;
                }
            }
        }
        Ok(())
    }

    fn transition(
        &mut self,
        source: StateId,
        written: &'f ast::Transition,
        expiry: Option<Expiry<'f>>,
    ) -> Checked<Transition> {
        let mut is_meant = None;
        let trigger = match &written.trigger {
            ast::Trigger::On(name, binders) => self.input(name, binders.as_deref()),
            ast::Trigger::Action(name, fields) => self.action(name, fields),
            ast::Trigger::Otherwise => Ok(Trigger::Otherwise),
            ast::Trigger::After(deadline) => self.after(source, deadline),
            ast::Trigger::Expiry(_) => {
                expiry.ok_or(Reported).map(|Expiry { timer, binder, condition }| {
                    binder.into_iter().for_each(|(name, index)| self.bind(name, Ok(index)));
                    is_meant = condition;
                    Trigger::Expiry(timer)
                })
            }
        };
        let at = written.at.as_ref().map(|at| self.interval(at)).transpose();
        let every = written.every.as_ref().map(|every| self.period_within(every)).transpose();
        let guard = written.guard.as_ref().map(|guard| self.typed(guard, &Type::Bool)).transpose();
        let target = written.target.as_ref().map(|target| self.state(target)).transpose();
        let statements = self.statements(&written.body);
        let conditions = is_meant.into_iter().chain(every?).chain(guard?).collect();
        Ok(Transition {
            source,
            trigger: trigger?,
            fallback: written.fallback,
            may: written.may,
            at: at?.map(Box::new),
            guard: Expr::joined(BinaryOp::And, conditions).map(Box::new),
            target: target?,
            body: Block { locals: self.take_locals(), statements },
            span: written.span,
        })
    }

    /// Makes the input's cells the first locals, and binds their names.
    fn input(&mut self, name: &Name, binders: Option<&'f [Name]>) -> Checked<Trigger> {
        let input = self.message("input", name, |checker| &checker.draft.inputs);
        let input = input.and_then(|input| {
            let wanted = self.draft.machine.inputs[input].arguments().count();
            self.count_arguments(name, wanted, binders.map_or(wanted, <[Name]>::len), name.span)?;
            Ok(input)
        });
        let Ok(input) = input else {
            binders.into_iter().flatten().for_each(|binder| self.bind(binder, Err(Reported)));
            return Err(Reported);
        };
        let signature = self.draft.machine.inputs[input].clone();
        for (position, whole) in signature.arguments().enumerate() {
            let binder = binders.map(|binders| &binders[position]);
            let columns =
                self.locals_for(binder.map_or("_", |it| &it.text), &whole.ty, name.span)?;
            let value = Operand::assembled(&whole.ty, columns);
            if let Some(binder) = binder {
                self.bind(binder, Ok(value));
            }
        }
        if signature.periodic {
            let ty = DataType::Scalar(Type::Period);
            let period = Operand::assembled(&ty, self.locals_for("period", &ty, name.span)?);
            if self.lookup("period").is_none() {
                self.inner.push(("period", name.span, Binding::Value(period)));
            }
        }
        Ok(Trigger::Input(input))
    }

    /// A new local for each cell of a value, by column.
    pub fn locals_for(&mut self, name: &str, ty: &DataType, span: Span) -> Checked<Vec<Vec<Expr>>> {
        self.spend(ty.cells(), span)?;
        let column = |field: Field| {
            let local = |cell| {
                let local =
                    self.draft.locals.push(Field::scalar(field.cell_name(cell), field.ty.clone()));
                Expr::new(ExprKind::Local(local), field.ty.clone(), span)
            };
            (0..field.cells()).map(local).collect()
        };
        Ok(Field::columns(name, ty).into_iter().map(column).collect())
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
