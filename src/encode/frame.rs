//! Symbolic execution of one machine's expressions and statements. It mirrors the interpreter's
//! frame, down to the order in which faults are met.

use distinguo_solvers::reach::Family;
use distinguo_solvers::{Number, Sort, Substitution, Term};
use rustc_hash::FxHashMap;

use super::executor::Executor;
use super::instance::Instance;
use super::store::{Changes, Place};
use super::values::{constant, convert};
use crate::ids::Id;
use crate::interpreter::FaultKind;
use crate::model::{
    BinaryOp, Expr, ExprKind, Interval, Rounds, StateId, Stmt, StmtKind, Type, VarId,
};
use crate::source::Span;

pub(super) struct Frame<'f, 'e> {
    pub executor: &'f mut Executor<'e>,
    pub instance: &'e Instance<'e>,
    pub state: StateId,
    pub locals: Vec<Term>,
    /// When the expression at hand is evaluated at all.
    pub context: Term,
    /// The variable for each index that runs up to a size, by its number.
    indices: FxHashMap<usize, Term>,
}

impl<'f, 'e> Frame<'f, 'e> {
    pub fn new(
        executor: &'f mut Executor<'e>,
        instance: &'e Instance<'e>,
        state: StateId,
        args: &[Term],
    ) -> Self {
        Self {
            executor,
            instance,
            state,
            locals: args.to_vec(),
            context: Term::bool(true),
            indices: FxHashMap::default(),
        }
    }

    pub fn get(&self, at: usize) -> Term {
        self.executor.store.get(Place::State(at))
    }

    pub fn set(&mut self, at: usize, value: Term) {
        self.executor.store.set(Place::State(at), value);
    }

    pub fn fault(&mut self, kind: FaultKind, span: Span, condition: &Term) {
        self.executor.fault(self.instance.id, kind, span, &self.context.and(condition));
    }

    /// Evaluates something that is needed only where the condition holds.
    pub fn given<T>(&mut self, condition: &Term, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        let narrowed = self.context.and(condition);
        let outer = std::mem::replace(&mut self.context, narrowed);
        let result = evaluate(self);
        self.context = outer;
        result
    }

    /// That the condition is true and its evaluation no fault. It leaves no trace in the step.
    pub fn quietly(&mut self, condition: &Expr) -> Term {
        let (mark, watch) = (self.executor.store.mark(), self.executor.watch.take());
        self.executor.store.set(Place::Alive, Term::bool(true));
        let holds = self.formula(condition).and(&self.executor.store.get(Place::Alive));
        self.executor.store.undo(mark);
        self.executor.watch = watch;
        holds
    }

    pub fn run(&mut self, statements: &[Stmt]) {
        let budget = self.executor.budget;
        statements.iter().take_while(|_| !budget.is_spent()).for_each(|it| self.execute(it));
    }

    fn execute(&mut self, statement: &Stmt) {
        match &statement.kind {
            StmtKind::Assign(variable, indices, value)
                if let Some(cell) = self.any_cell(*variable, indices) =>
            {
                let (at, field) = (
                    self.instance.layout.cells[*variable],
                    &self.instance.machine.variables[*variable].field,
                );
                let value = self.checked(value, &field.ty, FaultKind::Range, statement.span);
                let is_written = Term::all(cell.iter().map(|(any, index)| any.equals(index)));
                self.set(at, is_written.ite(&value, &self.get(at)));
            }
            StmtKind::For(rounds, written, body) => {
                let (index, [low, high], (), mut changes) =
                    self.any_round(rounds, |frame| frame.run(body));
                for (variable, dimension) in written {
                    let (at, any) =
                        (self.instance.layout.cells[*variable], Family::index(*dimension));
                    if let Some(value) = changes.remove(&Place::State(at)) {
                        let is_reached = low.le(&any).and(&any.lt(&high));
                        self.set(at, is_reached.ite(&value.with(&index, &any), &self.get(at)));
                    }
                }
            }
            StmtKind::Assign(variable, indices, value) => {
                let (cell, field) = (
                    self.cell(self.instance, *variable, indices),
                    &self.instance.machine.variables[*variable].field,
                );
                let value = self.checked(value, &field.ty, FaultKind::Range, statement.span);
                for (key, at) in candidates(self.instance, *variable, &cell) {
                    self.set(at, cell.equals(&Term::int(key)).ite(&value, &self.get(at)));
                }
            }
            StmtKind::Let(local, value) => {
                let value = self.number(value);
                self.set_locals(local.index(), vec![value]);
            }
            StmtKind::Choose(choose) => self.choose(choose, statement.span),
            StmtKind::Unordered(body) => self.unordered(body),
            StmtKind::Emit(output, args) => {
                let typed = args.iter().zip(self.instance.machine.outputs[*output].cells());
                let cells = typed
                    .map(|(arg, ty)| self.checked(arg, ty, FaultKind::Range, statement.span))
                    .collect();
                self.executor.emit(self.instance, *output, cells);
            }
            StmtKind::If(condition, then, otherwise) => {
                let condition = self.formula(condition);
                let [then, otherwise] =
                    [(then, condition.is_false()), (otherwise, condition.is_true())].map(
                        |(body, dead)| {
                            let mark = self.executor.store.mark();
                            self.run(if dead { &[] } else { body });
                            self.executor.store.undo(mark)
                        },
                    );
                self.executor.store.join_two(&condition, then, otherwise);
            }
            StmtKind::Assert(condition) => {
                let holds = self.formula(condition);
                self.fault(FaultKind::Assertion, statement.span, &holds.not());
            }
            StmtKind::Start(timer, time) => {
                self.set_timer(self.instance.layout.timers[*timer], Some(time))
            }
            StmtKind::Probe(number, condition) => {
                let holds = self.quietly(condition);
                self.executor.note(super::Event::Marked(*number), &holds);
            }
            StmtKind::Stop(timer) => self.set_timer(self.instance.layout.timers[*timer], None),
            StmtKind::Note(milestone) => {
                self.executor
                    .note(super::Event::Noted(self.instance.id, *milestone), &Term::bool(true));
            }
        }
    }

    pub fn set_locals(&mut self, first: usize, values: Vec<Term>) {
        let end = first + values.len();
        self.locals.resize(self.locals.len().max(end), Term::int(0));
        self.locals.splice(first..end, values);
    }

    fn set_timer(&mut self, at: usize, time: Option<&Expr>) {
        self.set_deadline(Some(at), time);
        self.executor.store.set(Place::Due(at), Term::bool(false));
    }

    /// Evaluates a deadline, and stores it if it has a variable.
    pub fn set_deadline(&mut self, at: Option<usize>, time: Option<&Expr>) {
        let slack = at.and_then(|at| self.instance.slack.get(&at).copied());
        let deadline = time.map_or(Term::int(0), |time| self.deadline(time, slack.is_some()));
        if let Some(slack) = slack {
            let early = time.map_or(Term::int(0), |time| self.slack(time));
            self.set(slack, early);
        }
        at.into_iter().for_each(|at| self.set(at, deadline.clone()));
    }

    /// The value of an expression that must be of type `ty`.
    pub fn checked(&mut self, expr: &Expr, ty: &Type, kind: FaultKind, span: Span) -> Term {
        let (value, fits) = self.converted(expr, ty);
        self.fault(kind, span, &fits.not());
        value
    }

    /// The value of an expression as one of type `ty`, and the condition that it is one.
    pub fn converted(&mut self, expr: &Expr, ty: &Type) -> (Term, Term) {
        let value = self.number(expr);
        if ty.is_numeric() {
            convert(&value, &self.known_type(expr), ty)
        } else {
            (value, Term::bool(true))
        }
    }

    /// A type that the value is sure to have, which spares checks that could not fail.
    fn known_type(&self, expr: &Expr) -> Type {
        let machine = self.instance.machine;
        match &expr.kind {
            ExprKind::Var(variable, _) => machine.variables[*variable].field.ty.clone(),
            ExprKind::Param(param) => machine.params[*param].ty.clone(),
            ExprKind::Local(_) | ExprKind::Peer(..) => expr.ty.clone(),
            ExprKind::Expanded(_, None) if expr.span == Span::default() && expr.ty.is_integer() => {
                expr.ty.clone()
            }
            // The position of an enum value.
            ExprKind::Expanded(value, _) if matches!(value.ty, Type::Enum(_)) => expr.ty.clone(),
            ExprKind::Expanded(value, _) => self.known_type(value),
            ExprKind::Binary(BinaryOp::Rem, _, by) if let Some(by) = by.as_const() => {
                Type::Range(Number::ZERO, &by.abs() - &Number::ONE)
            }
            _ if expr.ty.is_real() => Type::Real,
            _ => Type::Int,
        }
    }

    /// 0 stands for no deadline.
    fn deadline(&mut self, expr: &Expr, has_slack: bool) -> Term {
        match &expr.kind {
            ExprKind::Infinity => Term::int(0),
            ExprKind::If(condition, then, otherwise) => {
                self.either(condition, then, otherwise, |frame, arm| frame.deadline(arm, has_slack))
            }
            ExprKind::Between(low, high) => self.between(low, high, expr.span, has_slack),
            _ => {
                let time = self.number(expr);
                self.fault(FaultKind::Deadline, expr.span, &time.lt(&Term::int(1)));
                time
            }
        }
    }

    /// The clock value at which `after` fires in this state, or 0.
    pub fn current_deadline(&self) -> Term {
        let written = self.instance.machine.states[self.state].deadline.as_ref();
        match (written.map(Expr::as_const), self.instance.layout.deadline) {
            (Some(Some(time)), _) => constant(time),
            (Some(None), Some(at)) => self.get(at),
            _ => Term::int(0),
        }
    }

    pub fn is_within(&mut self, at: &Interval) -> Term {
        let (clock, low) = (self.get(self.instance.layout.clock), self.number(&at.low.value));
        let before = |a: &Term, b: &Term, included| if included { a.le(b) } else { a.lt(b) };
        let below =
            at.high.as_ref().map(|high| before(&clock, &self.number(&high.value), high.included));
        Term::all([before(&low, &clock, at.low.included)].into_iter().chain(below))
    }

    fn cell(&mut self, of: &Instance, variable: VarId, indices: &[Expr]) -> Term {
        let dimensions = indices.iter().zip(&of.machine.variables[variable].field.shape);
        dimensions.fold(Term::int(0), |cell, (index, length)| {
            &(&cell * &Term::int(*length as i64)) + &self.index(index, *length)
        })
    }

    /// For an array of any size, each dimension's variable with the index in it.
    fn any_cell(&mut self, variable: VarId, indices: &[Expr]) -> Option<Vec<(Term, Term)>> {
        let lengths = self.instance.machine.sizes.lengths.get(&variable)?;
        let dimension = |(at, (index, length)): (usize, (&Expr, &Expr))| {
            let (value, length) = (self.number(index), self.number(length));
            let fits = value.ge(&Term::int(0)).and(&value.lt(&length));
            self.fault(FaultKind::Index, index.span, &fits.not());
            (Family::index(at), value)
        };
        Some(indices.iter().zip(lengths).enumerate().map(dimension).collect())
    }

    /// Does one round for any index, and gives that index, the ends of its range, the result and the
    /// changes, which are undone.
    ///
    /// A fault in any round is reported, even in one that would not be reached, and it does not halt
    /// the step. Both only add runs to targets, so a proof that there is no fault at all still holds.
    fn any_round<T>(
        &mut self,
        rounds: &Rounds,
        work: impl FnOnce(&mut Self) -> T,
    ) -> (Term, [Term; 2], T, Changes) {
        let [low, high] = [&rounds.low, &rounds.high].map(|end| self.number(end));
        self.executor.vocabulary.binders += 1;
        let (index, mark) =
            (Family::bound(self.executor.vocabulary.binders), self.executor.store.mark());
        let outer = self.indices.insert(rounds.index, index.clone());
        // The hits so far are set aside, so that those of the round can be told from them.
        self.executor.store.clear_hits();
        let result = self.given(&low.le(&index).and(&index.lt(&high)), work);
        self.indices.extend(outer.map(|outer| (rounds.index, outer)));
        let changes = self.executor.store.undo(mark);
        for (place, hit) in changes.iter().filter(|change| matches!(change.0, Place::Hit(_))) {
            self.executor.store.raise(*place, &index.for_all(&hit.not()).not());
        }
        (index, [low, high], result, changes)
    }

    fn index(&mut self, index: &Expr, length: usize) -> Term {
        let within = Type::Range(Number::ZERO, (length as i64 - 1).into());
        self.checked(index, &within, FaultKind::Index, index.span)
    }

    fn read(&mut self, of: &Instance, variable: VarId, indices: &[Expr]) -> Term {
        let cell = self.cell(of, variable, indices);
        choose(
            &cell,
            candidates(of, variable, &cell).map(|(key, at)| (key, self.get(at))).collect(),
        )
    }

    pub fn either(
        &mut self,
        condition: &Expr,
        then: &Expr,
        otherwise: &Expr,
        evaluate: impl Fn(&mut Self, &Expr) -> Term,
    ) -> Term {
        let condition = self.formula(condition);
        let then = self.given(&condition, |frame| evaluate(frame, then));
        condition.ite(&then, &self.given(&condition.not(), |frame| evaluate(frame, otherwise)))
    }

    pub fn formula(&mut self, expr: &Expr) -> Term {
        let value = self.evaluate(expr);
        if value.sort() == Sort::Bool { value } else { value.equals(&Term::int(0)).not() }
    }

    pub fn number(&mut self, expr: &Expr) -> Term {
        let value = self.evaluate(expr);
        if value.sort() == Sort::Bool { value.ite(&Term::int(1), &Term::int(0)) } else { value }
    }

    /// A truth value may come as a formula or as a number.
    fn evaluate(&mut self, expr: &Expr) -> Term {
        match &expr.kind {
            ExprKind::Const(value) => self.executor.vocabulary.texts.encode(value, &expr.ty),
            ExprKind::Expanded(value, check) => {
                if let Some(check) = check {
                    let holds = self.formula(&check.condition);
                    self.fault(check.hazard.into(), check.span, &holds.not());
                }
                self.evaluate(value)
            }
            ExprKind::Bits(op, width, left, right) => {
                let (left, right) = (self.number(left), self.number(right));
                super::bits::apply(*op, *width, &left, &right)
            }
            ExprKind::Var(variable, indices)
                if let Some(cell) = self.any_cell(*variable, indices) =>
            {
                Substitution::from_iter(cell)
                    .apply(&self.get(self.instance.layout.cells[*variable]))
            }
            ExprKind::Index(number) => self.indices[number].clone(),
            ExprKind::Fold(op, rounds, body) => {
                let value = if *op == BinaryOp::Add { Self::number } else { Self::formula };
                let (index, [low, high], value, _) =
                    self.any_round(rounds, |frame| value(frame, body));
                let within = low.le(&index).and(&index.lt(&high));
                match op {
                    BinaryOp::Add => index.total(&low, &high, &value),
                    BinaryOp::And => index.for_all(&within.implies(&value)),
                    _ => index.for_all(&within.and(&value).not()).not(),
                }
            }
            ExprKind::Var(variable, indices) => self.read(self.instance, *variable, indices),
            ExprKind::Peer(of, variable, indices) => {
                self.read(&self.executor.instances[of.index()], *variable, indices)
            }
            ExprKind::State(of) => self.get(
                of.map_or(self.instance, |it| &self.executor.instances[it.index()]).layout.state,
            ),
            ExprKind::Param(param) => self.instance.params[*param].clone(),
            ExprKind::Local(local) => self.locals[local.index()].clone(),
            ExprKind::Select(index, items) => {
                let index = self.index(index, items.len());
                let item = |(key, item)| {
                    (key, self.given(&index.equals(&Term::int(key)), |frame| frame.number(item)))
                };
                choose(&index, (0..).zip(items).map(item).collect())
            }
            ExprKind::Remaining(timer) => self.get(self.instance.layout.timers[*timer]),
            ExprKind::Clock => self.get(self.instance.layout.clock),
            ExprKind::Deadline => self.current_deadline(),
            ExprKind::Infinity | ExprKind::Between(..) => Term::int(0),
            ExprKind::Not(operand) => self.formula(operand).not(),
            ExprKind::Neg(operand) => -&self.number(operand),
            ExprKind::If(condition, then, otherwise) => self.either(
                condition,
                then,
                otherwise,
                if expr.ty == Type::Bool { Self::formula } else { Self::number },
            ),
            ExprKind::Binary(op, left, right) => self.binary(*op, left, right, expr),
        }
    }

    fn binary(&mut self, op: BinaryOp, left: &Expr, right: &Expr, whole: &Expr) -> Term {
        let operand =
            if matches!(op, BinaryOp::And | BinaryOp::Or) { Self::formula } else { Self::number };
        let a = operand(self, left);
        let needed = match op {
            BinaryOp::And => a.clone(),
            BinaryOp::Or => a.not(),
            _ => Term::bool(true),
        };
        let b = self.given(&needed, |frame| operand(frame, right));
        if matches!(op, BinaryOp::Div | BinaryOp::Rem) {
            self.fault(FaultKind::Division, whole.span, &b.equals(&Term::int(0)));
        }
        match op {
            BinaryOp::Or => a.or(&b),
            BinaryOp::And => a.and(&b),
            BinaryOp::Eq => a.equals(&b),
            BinaryOp::Ne => a.equals(&b).not(),
            BinaryOp::Lt => a.lt(&b),
            BinaryOp::Le => a.le(&b),
            BinaryOp::Gt => a.gt(&b),
            BinaryOp::Ge => a.ge(&b),
            BinaryOp::Add => &a + &b,
            BinaryOp::Sub => &a - &b,
            BinaryOp::Mul => &a * &b,
            BinaryOp::Div => a.widen(super::layout::sort(&whole.ty)).div(&b),
            BinaryOp::Rem => a.modulo(&b),
        }
    }
}

/// The item at an index. An index out of bounds has halted the step, so any item will do for it.
fn choose(index: &Term, mut items: Vec<(i64, Term)>) -> Term {
    items.pop().map_or(Term::int(0), |(_, last)| index.case(items, &last))
}

/// The cells that `cell` may name, each with its position in the system.
fn candidates(
    of: &Instance,
    variable: VarId,
    cell: &Term,
) -> impl Iterator<Item = (i64, usize)> + use<> {
    let (first, cells) =
        (of.layout.cells[variable], of.machine.variables[variable].field.cells() as i64);
    let known = cell.as_number().and_then(Number::to_i64);
    let keys = known.map_or(0..cells, |key| key.max(0)..key.saturating_add(1).min(cells));
    keys.map(move |key| (key, first + key as usize))
}
