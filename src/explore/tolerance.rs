//! The one rule for clocks that are not exact. A step keeps a tolerance if it compares no clock with
//! anything nearer than that, and ends at least that far from the timeouts before and after it.

use std::borrow::Cow;

use distinguo_solvers::Number;

use super::comparisons::{Comparison, mark_comparisons, mark_transition};
use super::marks::Mark;
use crate::interpreter::{Configuration, Interpreter, Reaction};
use crate::model::{BinaryOp, Expr, ExprKind, Model, Patch, Type};
use crate::step::Stimulus;

/// A wait is drawn out past at most this many timeouts that follow each other closely.
const MOST_PASSED: usize = 64;

pub(crate) fn half() -> Number {
    Number::ONE.checked_div(&2.into()).unwrap_or_default()
}

/// How far from a bound a step is put that should be just beside it.
pub(crate) fn gap(tolerance: &Number) -> Number {
    if tolerance.is_zero() { half() } else { tolerance.clone() }
}

/// The model with [`Mark::TooClose`] on each step that compares a clock with something too near.
pub(crate) fn marked<'m>(model: &'m Model, tolerance: &Number) -> Cow<'m, Model> {
    let mut model = Cow::Borrowed(model);
    if !tolerance.is_zero() {
        for machine in model.to_mut().components.iter_mut() {
            mark_comparisons(machine, |_, comparison| too_close(comparison, tolerance));
        }
    }
    model
}

/// The same for a patch of the model, which is then laid over the marked model.
pub(super) fn mark_patch(patch: &mut Patch, model: &Model, tolerance: &Number) {
    let machine = &model.components[patch.component];
    for (_, transition) in patch.transitions.iter_mut().filter(|_| !tolerance.is_zero()) {
        let probes = mark_transition(machine, transition, &mut |it| too_close(it, tolerance));
        patch.probes.push(((transition.source, transition.trigger), probes));
    }
}

fn too_close(comparison: &Comparison, tolerance: &Number) -> Vec<(Mark, Expr)> {
    if !comparison.is_timed() {
        return Vec::new();
    }
    let number = |value: Number| Expr::number(value, comparison.span);
    let is = |op, value| Expr::binary(op, comparison.difference(), number(value));
    // A timer that is stopped reads 0 whenever the step comes.
    let running = comparison.timers.iter().map(|timer| {
        let left = Expr::new(ExprKind::Remaining(*timer), Type::Real, comparison.span);
        Expr::binary(BinaryOp::Gt, left, number(Number::ZERO))
    });
    let close = is(BinaryOp::Gt, -tolerance).and(is(BinaryOp::Lt, tolerance.clone()));
    let close = Expr::joined(BinaryOp::Or, running.collect()).into_iter().fold(close, Expr::and);
    vec![(Mark::TooClose, comparison.may_decide.clone().and(close))]
}

/// Whether a step of a [`marked`] model keeps the tolerance.
pub(crate) fn is_kept(
    interpreter: &Interpreter,
    (before, stimulus): (&Configuration, &Stimulus),
    after: (&Reaction, &Configuration),
    tolerance: &Number,
) -> bool {
    let quiet_end = |time: &Number| {
        let (mut now, end) = (before.clone(), time.min(tolerance));
        interpreter.wait(&mut now, &(time - end));
        interpreter.next_timeout(&now).is_none_or(|next| next > *end)
    };
    ends_clear(interpreter, after, tolerance)
        && (tolerance.is_zero() || stimulus.time().is_none_or(quiet_end))
}

/// [`is_kept`] for an input, which fires no timeout.
pub(crate) fn ends_clear(
    interpreter: &Interpreter,
    (reaction, after): (&Reaction, &Configuration),
    tolerance: &Number,
) -> bool {
    tolerance.is_zero()
        || !Mark::all_in(reaction).any(|mark| mark == Mark::TooClose)
            && interpreter.next_timeout(after).is_none_or(|next| next >= *tolerance)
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

/// A witness's waits end on timeouts, and only its inputs keep the tolerance. So waits in a row
/// become one, and the last goes on for the tolerance.
pub(crate) fn joined(
    witness: impl IntoIterator<Item = Stimulus>,
    tolerance: &Number,
) -> Vec<Stimulus> {
    let mut stimuli: Vec<Stimulus> = Vec::new();
    for stimulus in witness {
        match (stimuli.last_mut(), stimulus) {
            (Some(Stimulus::Wait(time)), Stimulus::Wait(more)) if !tolerance.is_zero() => {
                *time = &*time + &more;
            }
            (_, stimulus) => stimuli.push(stimulus),
        }
    }
    if let Some(Stimulus::Wait(time)) = stimuli.last_mut() {
        *time = &*time + tolerance;
    }
    stimuli
}
