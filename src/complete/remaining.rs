//! What a model's use of `remaining` asks of the grid.
//!
//! A comparison that reads a timer is a timed guard. It turns at times that are multiples of a
//! number, which follows from the forms of its sides.

use distinguo_solvers::Number;
use rustc_hash::FxHashMap;

use crate::error::{Error, Result};
use crate::ids::IdVec;
use crate::model::form::progression;
use crate::model::{
    BinaryOp, Block, Expr, ExprKind, LocalId, Machine, Model, Stmt, StmtKind, VarId,
};
use crate::source::Span;

/// A variable whose form still changes after so many rounds has none.
const MOST_ROUNDS: usize = 16;

#[derive(Clone, Debug, Default)]
pub(super) struct Readings {
    /// Whether a timer is compared with anything but 0, which only asks whether it runs.
    pub are_guards: bool,
    /// It divides every time at which such a comparison turns; 0 if there is none.
    pub divisor: Number,
    /// Whether a timer or a deadline is set from the time that is left on one. It then takes any
    /// value on the grid, which says nothing of the constants, so `divisor` covers those too.
    pub set_timeouts: bool,
}

/// A sum of timers' readings, each times a divisor of `rate`, plus a multiple of `grain`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Form {
    /// 0 if no timer is read.
    rate: Number,
    /// `None` if nothing is known of it, or if the readings do not enter linearly.
    grain: Option<Number>,
}

impl Form {
    fn multiple_of(grain: Number) -> Self {
        Self { rate: Number::ZERO, grain: Some(grain.abs()) }
    }

    /// That of a sum, and of a choice.
    fn with(&self, other: &Self) -> Self {
        let multiple =
            (&self.rate * &other.rate).checked_div(&common_divisor(&self.rate, &other.rate));
        let rate = multiple.unwrap_or_default().max(self.rate.clone()).max(other.rate.clone());
        let grains = self.grain.as_ref().zip(other.grain.as_ref());
        Self { rate, grain: grains.map(|(own, other)| common_divisor(own, other)) }
    }

    fn scaled(&self, by: &Number) -> Self {
        Self { rate: (&self.rate * by).abs(), grain: self.grain.as_ref().map(|it| (it * by).abs()) }
    }
}

struct Forms<'m> {
    machine: &'m Machine,
    variables: IdVec<VarId, Form>,
    locals: FxHashMap<LocalId, Form>,
    /// That of the real arguments that the component may be sent.
    received: Form,
}

impl Readings {
    /// The model's params must be fixed.
    pub fn of(model: &Model) -> Result<Self> {
        let (mut readings, mut received) = (Self::default(), Form::multiple_of(Number::ZERO));
        let mut timeouts = Vec::new();
        for machine in model.components.iter() {
            // In a network, anything may come from anywhere.
            received.grain.take_if(|_| model.is_network());
            let mut forms = Forms::new(machine, received.clone());
            let mut sent = Form::multiple_of(Number::ZERO);
            let mut turns = Vec::new();
            forms.visit(&mut |forms, statement, expr| {
                match statement {
                    Some(StmtKind::Emit(..)) => sent = sent.with(&forms.of(expr)),
                    Some(StmtKind::Start(..)) => {
                        timeouts.push((forms.of(expr), machine, expr.span))
                    }
                    _ => {}
                }
                let compared = expr.subexpressions().into_iter();
                for (whole, (_, a, b)) in
                    compared.filter_map(|it| Some((it, it.as_numeric_comparison()?)))
                {
                    let asks_if_running = |timer: &Expr, zero: &Expr| {
                        matches!(timer.kind, ExprKind::Remaining(_))
                            && zero.as_const().is_some_and(Number::is_zero)
                    };
                    let form = forms.of(a).with(&forms.of(b));
                    if !form.rate.is_zero() && !asks_if_running(a, b) && !asks_if_running(b, a) {
                        turns.push((form, machine, whole.span));
                    }
                }
            });
            let deadlines = machine.states.iter().flat_map(|state| &state.deadline);
            timeouts.extend(deadlines.map(|time| (forms.of(time), machine, time.span)));
            let is_read = |it: &VarId| !forms.variables[*it].rate.is_zero();
            if model.is_network()
                && (!sent.rate.is_zero() || machine.placement.watched.iter().any(is_read))
            {
                let cause = "no grid is known to fit, since this part shows `remaining` to others";
                return Err(machine
                    .source
                    .error(machine.states[machine.initial].span, cause)
                    .into());
            }
            readings.are_guards |= !turns.is_empty();
            turns.into_iter().try_for_each(|turn| readings.note(turn))?;
            received = sent;
        }
        readings.set_timeouts =
            readings.are_guards && timeouts.iter().any(|it| !it.0.rate.is_zero());
        if readings.set_timeouts {
            timeouts.into_iter().try_for_each(|timeout| readings.note(timeout))?;
        }
        Ok(readings)
    }

    fn note(&mut self, (form, machine, span): (Form, &Machine, Span)) -> Result<()> {
        let Some(grain) = form.grain else {
            let error = machine
                .source
                .error(span, "no grid of ticks is sure to hold the times at which this changes");
            return Err(Error::from(error.help("use --cover, which needs no grid")));
        };
        let step = grain.checked_div(&form.rate).unwrap_or(grain);
        self.divisor = common_divisor(&self.divisor, &step);
        Ok(())
    }
}

impl<'m> Forms<'m> {
    /// Widens the form of each variable until it holds all that is stored there.
    fn new(machine: &'m Machine, received: Form) -> Self {
        let variables = machine.variables.iter().map(|_| Form::multiple_of(Number::ZERO)).collect();
        let mut forms = Self { machine, variables, locals: FxHashMap::default(), received };
        for round in 0.. {
            let mut wider = forms.variables.clone();
            for (id, variable) in machine.variables.entries() {
                variable
                    .initial
                    .iter()
                    .for_each(|value| wider[id] = wider[id].with(&forms.of(value)));
            }
            forms.visit(&mut |forms, statement, expr| {
                if let Some(StmtKind::Assign(id, ..)) = statement {
                    wider[*id] = wider[*id].with(&forms.of(expr));
                }
            });
            if round >= MOST_ROUNDS {
                let changed =
                    wider.iter_mut().zip(forms.variables.iter()).filter(|it| it.0 != it.1);
                for (new, old) in changed {
                    let rate = if old.rate.is_zero() { &new.rate } else { &old.rate };
                    *new = Form { rate: rate.clone(), grain: None };
                }
            }
            if std::mem::replace(&mut forms.variables, wider) == forms.variables {
                break;
            }
        }
        forms
    }

    /// Shows each guard, deadline and expression of a statement, with the locals in its scope.
    fn visit(&mut self, seen: &mut dyn FnMut(&Self, Option<&StmtKind>, &Expr)) {
        let machine = self.machine;
        machine.states.iter().flat_map(|it| &it.deadline).for_each(|time| seen(self, None, time));
        let transitions = machine.transitions.iter().map(|it| (it.guard.as_deref(), &it.body));
        for (guard, Block { statements, .. }) in transitions.chain([(None, &machine.init)]) {
            self.locals.clear();
            guard.into_iter().for_each(|guard| seen(self, None, guard));
            for Stmt { kind, .. } in Stmt::flattened(statements) {
                let exprs =
                    kind.exprs().into_iter().filter(|_| !matches!(kind, StmtKind::Assert(_)));
                exprs.for_each(|expr| seen(self, Some(kind), expr));
                if let StmtKind::Let(local, value) = kind {
                    self.locals.insert(*local, self.of(value));
                }
            }
        }
    }

    fn of(&self, expr: &Expr) -> Form {
        if let Some(value) = self.machine.constant(expr) {
            return Form::multiple_of(value);
        }
        let any = |arms: &[&Expr]| {
            arms.iter().fold(Form::multiple_of(Number::ZERO), |all, arm| all.with(&self.of(arm)))
        };
        match &expr.kind {
            _ if !expr.ty.is_real() => {
                let (stride, offset) = progression(expr);
                Form::multiple_of(stride.gcd(&offset))
            }
            ExprKind::Remaining(_) => Form { rate: Number::ONE, grain: Some(Number::ZERO) },
            ExprKind::Var(id, _) => self.variables[*id].clone(),
            ExprKind::Local(id) => self.locals.get(id).unwrap_or(&self.received).clone(),
            ExprKind::If(..) | ExprKind::Select(..) => any(&expr.operands()[1..]),
            ExprKind::Binary(op @ (BinaryOp::Mul | BinaryOp::Div), left, right) => {
                let (a, b) = (self.of(left), self.of(right));
                match (op, self.machine.constant(left), self.machine.constant(right)) {
                    (BinaryOp::Div, _, Some(by)) => {
                        a.scaled(&Number::ONE.checked_div(&by).unwrap_or_default())
                    }
                    (BinaryOp::Mul, _, Some(by)) => a.scaled(&by),
                    (BinaryOp::Mul, Some(by), _) => b.scaled(&by),
                    _ => {
                        let rate = a.with(&b).rate;
                        let grains =
                            a.grain.zip(b.grain).filter(|_| *op == BinaryOp::Mul && rate.is_zero());
                        Form { rate, grain: grains.map(|(a, b)| &a * &b) }
                    }
                }
            }
            _ => any(&expr.operands()),
        }
    }
}

/// The largest rational of which both are multiples.
pub(super) fn common_divisor(one: &Number, other: &Number) -> Number {
    let scale = &one.denominator() * &other.denominator();
    (one * &scale).gcd(&(other * &scale)).checked_div(&scale).unwrap_or_default()
}
