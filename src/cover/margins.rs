//! Keeping steps a tolerance away from time bounds and timeouts, for clocks that are not exact.

use distinguo_solvers::reach::{Action, Role, Variable};
use distinguo_solvers::{Number, Sort, Substitution, Term};

use super::comparisons::{self, Comparison};
use super::watch::{Mark, Watch, Watched};
use crate::encode::Encoding;
use crate::interpreter::{Configuration, Interpreter};
use crate::model::{BinaryOp, Expr, ExprKind, Model, Type};
use crate::step::Stimulus;

/// A wait is drawn out past at most this many timeouts that follow each other closely.
const MOST_PASSED: usize = 64;

pub(super) fn half() -> Number {
    Number::ONE.checked_div(&2.into()).unwrap_or_default()
}

/// How far from a bound a step is put that should be just beside it.
pub(super) fn gap(tolerance: &Number) -> Number {
    if tolerance.is_zero() { half() } else { tolerance.clone() }
}

/// Marks the steps that compare a clock or a running timer with something too close to it.
pub(crate) fn avoiding_bounds(watched: &Watched, tolerance: &Number) -> Watched {
    let mut watch = Watch::from(watched.clone());
    comparisons::watch_each(&mut watch, &mut |_, _, comparison: &Comparison| {
        if !comparison.is_timed() {
            return Vec::new();
        }
        let number = |value: Number| Expr::number(value, comparison.span);
        let is = |op, value| Expr::binary(op, comparison.difference(), number(value));
        let running = comparison.timers.iter().map(|timer| {
            let left = Expr::new(ExprKind::Remaining(*timer), Type::Real, comparison.span);
            Expr::binary(BinaryOp::Gt, left, number(Number::ZERO))
        });
        let close = is(BinaryOp::Gt, -tolerance).and(is(BinaryOp::Lt, tolerance.clone()));
        let close =
            Expr::joined(BinaryOp::Or, running.collect()).into_iter().fold(close, Expr::and);
        vec![(Mark::Avoid, comparison.may_decide.clone().and(close))]
    });
    watch.finish()
}

/// The model with a probe in each such step.
pub(crate) fn cautious(model: &Model, tolerance: &Number) -> Model {
    avoiding_bounds(&Watch::new(model.clone()).finish(), tolerance).model
}

/// Whether no timeout fires less than the tolerance before or after the end of a step.
pub(super) fn ends_clear(
    interpreter: &Interpreter,
    before: &Configuration,
    stimulus: &Stimulus,
    after: &Configuration,
    tolerance: &Number,
) -> bool {
    if tolerance.is_zero() {
        return true;
    }
    let quiet_end = |time: &Number| {
        let (mut now, end) = (before.clone(), time.min(tolerance));
        interpreter.wait(&mut now, &(time - end));
        interpreter.next_timeout(&now).is_none_or(|next| next > *end)
    };
    interpreter.next_timeout(after).is_none_or(|next| next >= *tolerance)
        && if let Stimulus::Wait(time) = stimulus { quiet_end(time) } else { true }
}

/// A wait of at least this length that ends a tolerance after one timeout and before the next.
pub(crate) fn clear_wait(
    interpreter: &Interpreter,
    from: &Configuration,
    least: &Number,
    tolerance: &Number,
) -> Option<Number> {
    let (mut now, mut time) = (from.clone(), least.clone());
    let mut halt = interpreter.wait(&mut now, least).halt;
    for _ in 0..MOST_PASSED {
        let close = |next: &Number| *next < tolerance + tolerance;
        match interpreter.next_timeout(&now).filter(close) {
            _ if halt.is_some() => return None,
            None => return Some(&time + tolerance),
            Some(next) => {
                halt = interpreter.wait(&mut now, &next).halt;
                time = &time + &next;
            }
        }
    }
    None
}

/// For each action: whether it is an input, or a wait that can go on for the tolerance and still
/// end that far from the next timeout.
pub(crate) fn can_end_clear(encoding: &Encoding, tolerance: &Number) -> Vec<Term> {
    let (system, clear) = (&encoding.system, clear(encoding, &(tolerance + tolerance)));
    let can = |action: &Action| {
        if action.counts || tolerance.is_zero() {
            Term::bool(true)
        } else {
            after(action, &system.variables, &clear)
        }
    };
    system.actions.iter().map(can).collect()
}

/// No timeout is nearer than the margin.
fn clear(encoding: &Encoding, margin: &Number) -> Term {
    let (zero, margin) = (Term::int(0), Term::number(margin.clone(), Sort::Real));
    Term::all(encoding.timeouts.iter().map(|left| left.le(&zero).or(&left.ge(&margin))))
}

fn after(action: &Action, variables: &[Variable], condition: &Term) -> Term {
    let updated = |(at, value): &(usize, Term)| (variables[*at].term.clone(), value.clone());
    action.updates.iter().map(updated).collect::<Substitution>().apply(condition)
}

/// Allows an input only where [`ends_clear`] holds before and after it.
pub(crate) fn constrain(encoding: &mut Encoding, tolerance: &Number) {
    let (zero, margin) = (Term::int(0), Term::number(tolerance.clone(), Sort::Real));
    let clear = clear(encoding, tolerance);
    let (system, timeouts) = (&mut encoding.system, &encoding.timeouts);
    // How long the last timeout still keeps inputs away.
    let (calm, at) = (Term::var("#calm", Sort::Real), system.variables.len());
    let no_time = zero.widen(Sort::Real);
    system.variables.push(Variable { term: calm.clone(), range: None, role: Role::Clock });
    system.start.updates.push((at, no_time.clone()));
    for action in &mut system.actions {
        if action.counts {
            let afterwards = after(action, &system.variables, &clear);
            action.allowed =
                Term::all([action.allowed.clone(), clear.clone(), afterwards, calm.le(&zero)]);
        } else {
            let delay = &action.inputs[0].term;
            let fires = Term::any(timeouts.iter().map(|left| left.equals(delay)));
            let rest = calm.le(delay).ite(&no_time, &(&calm - delay));
            action.updates.push((at, fires.ite(&margin, &rest)));
        }
    }
}
