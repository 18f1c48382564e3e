//! Goals on both sides of each comparison, time bound and deadline.

use distinguo_solvers::Number;
use rustc_hash::FxHashSet;

use super::goals::{Label, add, name, state_name};
use crate::error::Result;
use crate::explore::{Comparison, Replay, mark_comparisons, tolerance};
use crate::interpreter::Interpreter;
use crate::model::form::progression;
use crate::model::{
    BinaryOp, ComponentId, Expr, ExprKind, Machine, Model, TransitionId, Trigger, Type,
};
use crate::source::Span;
use crate::step::{Params, Step, Stimulus};

pub(super) fn goals(model: &Model, marked: &mut Model, tolerance: &Number) -> Vec<Label> {
    let mut labels = super::goals::transitions(model, marked);
    let mut marks = |component: ComponentId, id, comparison: &Comparison| {
        let span = comparison.span;
        let text = model.components[component].source.phrase(span);
        let mark = |(condition, what): (Expr, String)| {
            let description = format!("{}, {what}", name(model, component, id));
            let label = Label {
                component,
                transitions: super::goals::written(model, component, id),
                span,
                description,
            };
            (add(&mut labels, label), comparison.decides.clone().and(condition))
        };
        let placed = |(condition, place)| match comparison.is_bound() {
            true => (condition, format!("the clock {place} `{text}`")),
            false => (condition, format!("`{text}` with its left side {place} its right")),
        };
        // The values may skip the boundary, as those of a counter that goes up in eights do.
        let holds = Expr::binary(comparison.op, comparison.left.clone(), comparison.right.clone());
        let results =
            [(holds.clone(), format!("`{text}` true")), (holds.not(), format!("`{text}` false"))];
        let results = results.into_iter().filter(|_| !comparison.is_bound());
        sides(comparison, tolerance).into_iter().map(placed).chain(results).map(mark).collect()
    };
    for (component, _) in model.machines() {
        mark_comparisons(&mut marked.components[component], |id, it| marks(component, id, it));
    }
    for (component, _) in model.machines() {
        deadlines((model, component), &mut marked.components[component], tolerance, &mut labels);
    }
    labels
}

/// The conditions that put a comparison on its boundary and beside it, each with its words.
fn sides(comparison: &Comparison, tolerance: &Number) -> Vec<(Expr, String)> {
    use BinaryOp::{Eq, Ge, Gt, Le, Lt};
    let is = |op, value: Number| {
        Expr::binary(op, comparison.difference(), Expr::number(value, comparison.span))
    };
    let whole = comparison.difference().ty.is_integer();
    let (stride, offset) =
        if whole { progression(&comparison.difference()) } else { Default::default() };
    let stride = stride.abs().max(Number::ONE);
    let apart = |by: Number| {
        let words = format!("{} {}", by.abs(), if by.is_negative() { "below" } else { "above" });
        (is(Eq, by), words)
    };
    if let Some(rest) = offset.rem_euclid(&stride).filter(|rest| !rest.is_zero()) {
        return vec![apart(&rest - &stride), apart(rest)];
    }
    let beside = |low: i64, word: &str| match whole {
        true => apart(&stride * &(2 * low + 1).into()),
        false => (is(Gt, low.into()).and(is(Lt, (low + 1).into())), format!("just {word}")),
    };
    let mut sides = vec![(is(Eq, Number::ZERO), "equal to".into())];
    sides.extend((!matches!(comparison.op, Le | Gt)).then(|| beside(-1, "below")));
    sides.extend((!matches!(comparison.op, Lt | Ge)).then(|| beside(0, "above")));
    if comparison.is_timed() && !tolerance.is_zero() {
        sides.push((is(Eq, -tolerance), format!("{tolerance} below")));
        sides.push((is(Eq, tolerance.clone()), format!("{tolerance} above")));
    }
    sides
}

/// An input just before each deadline and each timer runs out. The other side of these boundaries
/// is a timeout's own transition.
fn deadlines(
    (model, component): (&Model, ComponentId),
    marked: &mut Machine,
    tolerance: &Number,
    labels: &mut Vec<Label>,
) {
    let machine = &model.components[component];
    let time = |kind| Expr::new(kind, Type::Real, Span::default());
    let mut before = |left: Expr, among: &[TransitionId], timeout: Trigger, what: String| {
        let with = |wanted: &dyn Fn(Trigger) -> bool| -> Vec<TransitionId> {
            among.iter().copied().filter(|id| wanted(machine.transitions[*id].trigger)).collect()
        };
        let inputs = with(&|trigger| matches!(trigger, Trigger::Input(_) | Trigger::Otherwise));
        let transitions = with(&|trigger| trigger == timeout);
        let Some(first) = transitions.first().filter(|_| !inputs.is_empty()) else { return };
        let span = machine.transitions[*first].span;
        let is = |op, value: Number| Expr::binary(op, left.clone(), Expr::number(value, span));
        let just =
            (is(BinaryOp::Gt, Number::ZERO).and(is(BinaryOp::Lt, Number::ONE)), "just".into());
        let safely = (*tolerance >= Number::ONE)
            .then(|| (is(BinaryOp::Eq, tolerance.clone()), tolerance.to_string()));
        for (condition, distance) in [just].into_iter().chain(safely) {
            let description = format!("an input {distance} before {what}");
            let goal = add(
                labels,
                Label {
                    component,
                    transitions: transitions
                        .iter()
                        .flat_map(|id| super::goals::written(model, component, *id))
                        .collect(),
                    span,
                    description,
                },
            );
            inputs
                .iter()
                .for_each(|id| goal.put_on(&mut marked.transitions[*id], condition.clone()));
        }
    };
    for (id, state) in machine.states.entries() {
        let left = Expr::binary(BinaryOp::Sub, time(ExprKind::Deadline), time(ExprKind::Clock));
        let what = format!("the deadline of `{}`", state_name(model, component, id));
        before(left, &state.transitions, Trigger::After, what);
    }
    let all: Vec<TransitionId> = machine.transitions.ids().collect();
    for (id, timer) in machine.timers.entries() {
        before(
            time(ExprKind::Remaining(id)),
            &all,
            Trigger::Expiry(id),
            format!("`{timer}` runs out"),
        );
    }
}

/// A wait does not say when its outputs came. So the first wait in which a timeout emits is split
/// just before that, where nothing may have come yet.
pub(super) fn pin_timeouts(
    model: &Model,
    tests: &mut [Vec<Step>],
    tolerance: &Number,
) -> Result<()> {
    let (interpreter, gap) = (Interpreter::new(model, &Params::new())?, tolerance::gap(tolerance));
    let mut pinned = FxHashSet::default();
    for test in tests.iter_mut().filter(|test| !test.iter().all(Step::is_input)) {
        let mut replay = Replay::new(&interpreter).0;
        for Step { stimulus, .. } in std::mem::take(test) {
            let Stimulus::Wait(mut rest) = stimulus else {
                test.push(replay.step(stimulus)?);
                continue;
            };
            let (mut ahead, mut passed) = (replay.clone(), Number::ZERO);
            while let Some((next, reaction)) = ahead.time_out(&rest) {
                let room = if passed.is_zero() { next > gap } else { next >= &gap + tolerance };
                (passed, rest) = (&passed + &next, &rest - &next);
                if room && !reaction.outputs.is_empty() && pinned.insert(reaction.fired) {
                    test.push(replay.step(Stimulus::Wait(&passed - &gap))?);
                    passed = gap.clone();
                }
            }
            test.push(replay.step(Stimulus::Wait(&passed + &rest))?);
        }
    }
    Ok(())
}
