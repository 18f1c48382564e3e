//! The clock of each nested state, as timers that its entry starts and its exit stops.

use super::code::{all, number, unwritten};
use crate::error::Parsed;
use crate::ids::Id;
use crate::model::{
    BinaryOp, Bound, Chart, Expr, ExprKind, Stmt, StmtKind, TimerId, Trigger, Type,
};
use crate::source::Span;

/// Replaces each `after` and `at`. It gives the timers that run out unseen.
pub(super) fn replace(Chart { written, hierarchy, .. }: &mut Chart) -> Parsed<Vec<TimerId>> {
    // At one instant, the timeout of an inner state comes first.
    let mut states = Vec::from_iter(written.states.ids());
    states.sort_by_key(|it| (hierarchy.last_within(*it), usize::MAX - it.index()));
    let mut silent = Vec::new();
    for state in states {
        let (own, name) =
            (written.states[state].transitions.clone(), written.states[state].name.clone());
        let mut timers: Vec<(TimerId, Expr)> = Vec::new();
        let deadline = written.states[state].deadline.take();
        let deadline = deadline.map(|it| (written.timers.push(format!("deadline of {name}")), it));
        timers.extend(deadline.clone());
        let bounds =
            Vec::from_iter(own.iter().flat_map(|it| written.transitions[*it].bounds()).cloned());
        let varies = |it: &&Expr| {
            it.subexpressions().iter().any(|it| {
                matches!(
                    it.kind,
                    ExprKind::Var(..)
                        | ExprKind::Local(_)
                        | ExprKind::State(_)
                        | ExprKind::Remaining(_)
                )
            })
        };
        if let Some(bound) = bounds.iter().find(varies) {
            let message =
                "among nested states, the bounds of `at` may depend only on constants and params";
            return Err(written.source.error(bound.span, message));
        }
        // The timer runs past every bound, so once it has run out, the clock is beyond them all.
        let clock = (!bounds.is_empty()).then(|| {
            let length = folded(BinaryOp::Add, greatest(bounds), number(1));
            (written.timers.push(format!("clock of {name}")), length)
        });
        silent.extend(clock.as_ref().map(|it| it.0));
        timers.extend(clock.clone());
        let start = |(timer, time): &(TimerId, Expr)| {
            let is_deadline = deadline.as_ref().is_some_and(|it| it.0 == *timer);
            Stmt::new(
                StmtKind::Start(*timer, time.clone()),
                if is_deadline { time.span } else { Span::default() },
            )
        };
        hierarchy.nodes[state].entry.statements.extend(timers.iter().map(start));
        hierarchy.nodes[state]
            .exit
            .statements
            .extend(timers.iter().map(|it| unwritten(StmtKind::Stop(it.0))));
        for id in own {
            let transition = &mut written.transitions[id];
            if let Some((at, (timer, length))) = transition.at.take().zip(clock.as_ref()) {
                let side = |Bound { value, included }: &Bound, ops: [BinaryOp; 2]| {
                    let left = Expr::new(ExprKind::Remaining(*timer), Type::Real, value.span);
                    let right = folded(BinaryOp::Sub, length.clone(), value.clone());
                    Expr {
                        span: value.span,
                        ..Expr::binary(ops[usize::from(*included)], left, right)
                    }
                };
                let low = side(&at.low, [BinaryOp::Lt, BinaryOp::Le]);
                let high = at.high.iter().map(|it| side(it, [BinaryOp::Gt, BinaryOp::Ge]));
                let guard = transition.guard.take().map(|it| *it);
                transition.guard = Some(all([low].into_iter().chain(high).chain(guard)).into());
            }
            if let (Trigger::After, Some((timer, _))) = (transition.trigger, &deadline) {
                transition.trigger = Trigger::Expiry(*timer);
                if hierarchy.arrows[id].targets.is_empty() {
                    transition.body.statements.extend(timers.iter().map(start));
                }
            }
        }
    }
    Ok(silent)
}

fn folded(op: BinaryOp, left: Expr, right: Expr) -> Expr {
    let value =
        left.as_const().zip(right.as_const()).and_then(|(a, b)| op.apply(a, b, &Type::Real));
    let unfolded = Expr { span: Span::default(), ..Expr::binary(op, left, right) };
    value.map_or(unfolded, |it| Expr::number(it, Span::default()))
}

/// A value that is at least 0, and at least each of the bounds.
fn greatest(bounds: Vec<Expr>) -> Expr {
    let fixed = bounds.iter().filter_map(Expr::as_const).cloned().fold(0.into(), Ord::max);
    let open = bounds.into_iter().filter(|it| it.as_const().is_none());
    open.fold(Expr::number(fixed, Span::default()), |sum, bound| {
        let is_positive = Expr { span: Span::default(), ..bound.is(BinaryOp::Gt, 0) };
        folded(
            BinaryOp::Add,
            sum,
            is_positive.choice(bound, number(0), Type::Real, Span::default()),
        )
    })
}
