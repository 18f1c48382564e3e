//! The variables and transitions of the machine that stands for a channel.

use std::sync::Arc;

use distinguo_solvers::Number;

use super::channel::{Channel, Fate, Kind, int, local};
use super::wiring::Role;
use super::{
    ActionId, BinaryOp, Expr, ExprKind, Field, Hazard, InputId, Machine, OutputId, Signature,
    State, StateId, Stmt, StmtKind, TimerId, Transition, Trigger, Type, VarId, Variable,
};
use crate::ids::Id;
use crate::source::Span;
use crate::step::Stimulus;

fn typed(value: Number, ty: &Type) -> Expr {
    Expr::new(ExprKind::Const(value), ty.clone(), Span::default())
}

impl Channel {
    /// Gives a machine that has only its name and its params all the rest.
    pub fn build(mut self, machine: &mut Machine) {
        let span = self.span;
        let mut declare = |name: String, ty: &Type, shape: Vec<usize>| {
            let initial = vec![typed(ty.blank(), ty)];
            let field = Field::array(name, ty.clone(), shape);
            machine.variables.push(Variable { field, initial, span })
        };
        declare("len".into(), &self.length().ty, Vec::new());
        if self.kinds.len() > 1 {
            declare("kind".into(), &Type::positions(self.kinds.len()), vec![self.capacity]);
        }
        let mut columns: Vec<(VarId, Type)> = Vec::new();
        for Kind { signature, columns: own, .. } in self.kinds.iter_mut() {
            for ty in signature.cells() {
                let free = columns.iter().find(|it| it.1 == *ty && !own.contains(&it.0));
                own.push(free.map(|it| it.0).unwrap_or_else(|| {
                    let column = declare(format!("arg{}", columns.len()), ty, vec![self.capacity]);
                    columns.push((column, ty.clone()));
                    column
                }));
            }
        }
        self.is_sorted = self.is_reordering && self.delay.is_none() && self.has_few_messages();
        if let Some([least, most]) = &self.delay {
            machine.timers = (0..self.capacity).map(|place| format!("due[{place}]")).collect();
            machine.failed_assertion = "the delay starts below 0, or is empty";
            let is_range = least.is(BinaryOp::Ge, 0).and(Expr::binary(
                BinaryOp::Le,
                least.clone(),
                most.clone(),
            ));
            if least.as_const().zip(most.as_const()).is_none() {
                machine.init.statements.push(Stmt::new(StmtKind::Assert(is_range), span));
            }
        }
        machine.inputs = self.kinds.iter().map(|kind| kind.signature.clone()).collect();
        machine.outputs = self.kinds.iter().map(|kind| kind.signature.clone()).collect();
        let state = machine.states.push(State { is_final: true, ..State::new("", span) });
        let code = Code { channel: &self, machine, state };
        let sends = self.kinds.ids().map(|kind| code.send(kind));
        let actions =
            self.fates().entries().map(|(id, fate)| code.action(id, *fate)).collect::<Vec<_>>();
        for transition in Vec::from_iter(sends.chain(actions)) {
            machine.add_transition(transition);
        }
        for fate in self.fates().iter() {
            let mut action =
                Signature::plain(["deliver", "duplicate", "lose"][*fate as usize], span);
            let places = self.places(*fate);
            action
                .fields
                .extend((places > 1).then(|| Field::scalar("place", Type::positions(places))));
            machine.actions.push(action);
        }
        machine.placement.role = Role::Channel(Arc::new(self));
    }
}

/// Writes the transitions. Every index is a constant, so that they have no room for faults.
struct Code<'c> {
    channel: &'c Channel,
    machine: &'c Machine,
    state: StateId,
}

impl Code<'_> {
    fn arrays(&self) -> impl Iterator<Item = (VarId, &Type)> {
        self.machine.variables.entries().skip(1).map(|(id, it)| (id, &it.field.ty))
    }

    fn store(&self, column: VarId, place: usize, value: Expr) -> Stmt {
        Stmt::new(StmtKind::Assign(column, vec![int(place)], value), self.channel.span)
    }

    fn timer(&self, place: usize, time: Option<Expr>) -> Option<Stmt> {
        let timer = TimerId::new(place);
        let kind = time.map_or(StmtKind::Stop(timer), |time| StmtKind::Start(timer, time));
        self.channel.delay.is_some().then(|| Stmt::new(kind, self.channel.span))
    }

    fn remaining(place: usize) -> Expr {
        Expr::new(ExprKind::Remaining(TimerId::new(place)), Type::Real, Span::default())
    }

    /// Copies the message of one place to another.
    fn shift(&self, from: usize, to: usize) -> Vec<Stmt> {
        let copy = |(column, ty)| self.store(column, to, self.channel.cell(column, ty, from));
        self.arrays().map(copy).chain(self.timer(to, Some(Self::remaining(from)))).collect()
    }

    fn clear(&self, place: usize) -> Vec<Stmt> {
        let blank = |(column, ty): (_, &Type)| self.store(column, place, typed(ty.blank(), ty));
        self.arrays().map(blank).chain(self.timer(place, None)).collect()
    }

    /// Adds a number to the length, where that stays within its range.
    fn resize(&self, by: i64) -> Stmt {
        let (length, capacity) = (self.channel.length(), self.channel.capacity as i64);
        let fits =
            if by > 0 { length.is(BinaryOp::Lt, capacity) } else { length.is(BinaryOp::Gt, 0) };
        let (ty, value) = (length.ty.clone(), length.plus(&by.into()));
        let value = Expr::new(ExprKind::Expanded(value.into(), None), ty, Span::default());
        let kind = StmtKind::Assign(Channel::length_variable(), Vec::new(), value);
        Stmt::only_if(fits, vec![Stmt::new(kind, self.channel.span)])
    }

    fn send(&self, kind: InputId) -> Transition {
        let Self { channel, .. } = self;
        let Kind { signature, columns, span, .. } = &channel.kinds[kind];
        let args = Vec::from_iter(signature.cells().enumerate().map(|(at, ty)| local(at, ty)));
        let put = |place: usize| {
            let value = |(column, ty): (VarId, &Type)| match columns
                .iter()
                .position(|it| *it == column)
            {
                Some(at) => args[at].clone(),
                None if column == Channel::tags() && channel.kinds.len() > 1 => int(kind.index()),
                None => typed(ty.blank(), ty),
            };
            let due = channel.delay.as_ref().map(|[_, most]| most.clone().plus(&Number::ONE));
            let cells = self.arrays().map(|it| self.store(it.0, place, value(it)));
            cells.chain(self.timer(place, due)).collect()
        };
        // That the place has a message that comes after the new one.
        let is_greater = |place: usize| {
            let own = [int(kind.index())].into_iter().chain(args.clone());
            let pairs = [channel.tag(place)].into_iter().chain(channel.cells(kind, place)).zip(own);
            let compare = |op, (a, b): &(Expr, Expr)| Expr::binary(op, a.clone(), b.clone());
            let pairs: Vec<_> = pairs.collect();
            let greater =
                pairs.iter().rev().fold(Expr::bool(false, Span::default()), |rest, pair| {
                    Expr::any([compare(BinaryOp::Gt, pair), compare(BinaryOp::Eq, pair).and(rest)])
                });
            channel.is_used(place).and(greater)
        };
        let mut statements = Vec::new();
        for place in (0..channel.capacity).rev() {
            let is_end = channel.length().is(BinaryOp::Eq, place as i64);
            statements.push(match place.checked_sub(1) {
                _ if !channel.is_sorted => Stmt::only_if(is_end, put(place)),
                None => Stmt::only_if(Expr::any([is_end, is_greater(place)]), put(place)),
                Some(before) => {
                    let here = Stmt::only_if(Expr::any([is_end, is_greater(place)]), put(place));
                    let kind =
                        StmtKind::If(is_greater(before), self.shift(before, place), vec![here]);
                    Stmt::new(kind, Span::default())
                }
            });
        }
        statements.push(self.resize(1));
        let has_room = channel.length().is(BinaryOp::Lt, channel.capacity as i64);
        let condition = if channel.is_lossy {
            has_room
        } else {
            Expr::bool(true, *span).checked(Hazard::Overflow, has_room, *span)
        };
        let mut transition = Transition::new(self.state, Trigger::Input(kind), *span);
        transition.body.locals =
            signature.cells().map(|ty| Field::scalar("_", ty.clone())).collect();
        transition.body.statements = vec![Stmt::only_if(condition, statements)];
        transition
    }

    fn action(&self, action: ActionId, fate: Fate) -> Transition {
        let Self { channel, .. } = self;
        let places = channel.places(fate);
        let (mut ready, mut statements) = (Vec::new(), Vec::new());
        let mut is_first = Expr::bool(true, Span::default());
        for place in 0..places {
            let mut condition = channel.works_on(fate, place).and(channel.is_used(place));
            if fate != Fate::Lose {
                condition = condition.and(is_first.clone()).and(channel.is_deferred(place).not());
                if !channel.is_reordering {
                    is_first = is_first.and(channel.is_deferred(place));
                }
                if let Some([least, most]) = &channel.delay {
                    let left =
                        Expr::binary(BinaryOp::Sub, most.clone(), least.clone()).plus(&Number::ONE);
                    condition =
                        condition.and(Expr::binary(BinaryOp::Le, Self::remaining(place), left));
                }
                statements.push(Stmt::only_if(channel.works_on(fate, place), self.emit(place)));
            }
            ready.push(condition);
        }
        for place in (0..channel.capacity).filter(|_| fate != Fate::Duplicate) {
            let moves = match places {
                1 => Expr::bool(true, Span::default()),
                _ => local(0, &Type::positions(places)).is(BinaryOp::Le, place as i64),
            };
            let body = match place + 1 {
                next if next == channel.capacity => self.clear(place),
                next if channel.delay.is_none() => self.shift(next, place),
                next => {
                    let kind = StmtKind::If(
                        channel.is_used(next),
                        self.shift(next, place),
                        self.clear(place),
                    );
                    vec![Stmt::new(kind, Span::default())]
                }
            };
            statements.push(Stmt::only_if(moves, body));
        }
        statements.extend((fate != Fate::Duplicate).then(|| self.resize(-1)));
        let mut transition = Transition::new(self.state, Trigger::Action(action), channel.span);
        transition.may = fate != Fate::Deliver;
        transition.guard = Some(Expr::any(ready).into());
        transition.body.locals = (places > 1)
            .then(|| Field::scalar("place", Type::positions(places)))
            .into_iter()
            .collect();
        transition.body.statements = statements;
        transition
    }

    fn emit(&self, place: usize) -> Vec<Stmt> {
        let Self { channel, .. } = self;
        let emit = |kind: InputId| {
            let message = StmtKind::Emit(OutputId::new(kind.index()), channel.cells(kind, place));
            vec![Stmt::new(message, channel.span)]
        };
        let mut kinds = channel.kinds.ids().rev();
        let last = kinds.next().map(emit).unwrap_or_default();
        kinds.fold(last, |rest, kind| {
            let is_it = channel.tag(place).is(BinaryOp::Eq, kind.index() as i64);
            vec![Stmt::new(StmtKind::If(is_it, emit(kind), rest), Span::default())]
        })
    }
}

impl Machine {
    /// For a channel, what a step of a trace does to which of its messages, if anything.
    pub fn fate(&self, stimulus: &Stimulus) -> Option<(Fate, usize)> {
        let (Stimulus::Action(message), Some(channel)) = (stimulus, self.channel()) else {
            return None;
        };
        let name = message.name.strip_prefix(&self.name)?.strip_prefix('.')?;
        let action = self.actions.find(|it| it.name == name)?;
        let place = self.actions[action].accept(message)?.first().and_then(Number::to_i64);
        Some((channel.fates()[action], place.unwrap_or(0) as usize))
    }
}
