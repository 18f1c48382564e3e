//! Putting probes beside each comparison of numbers in a model's transitions and deadlines.

use rustc_hash::FxHashMap;

use super::marks::Mark;
use crate::model::form::defined;
use crate::model::{
    BinaryOp, Expr, ExprKind, LocalId, Machine, Stmt, StmtKind, TimerId, Transition, TransitionId,
};
use crate::source::Span;

pub(crate) struct Comparison<'e> {
    pub op: BinaryOp,
    pub left: &'e Expr,
    pub right: &'e Expr,
    pub span: Span,
    /// That it is evaluated, and that no other operand of `&&` or `||` hides its result.
    pub decides: Expr,
    /// The same, whatever the time is: near a bound, operands that read a clock may go either way.
    pub may_decide: Expr,
    /// The timers whose remaining time it reads.
    pub timers: Vec<TimerId>,
}

impl Comparison<'_> {
    pub fn difference(&self) -> Expr {
        Expr::binary(BinaryOp::Sub, self.left.clone(), self.right.clone())
    }

    /// Whether it stands for an end of an `at` interval.
    pub fn is_bound(&self) -> bool {
        matches!(self.left.kind, ExprKind::Clock)
    }

    pub fn is_timed(&self) -> bool {
        self.is_bound() || !self.timers.is_empty()
    }
}

/// Gives the marks for a comparison, each with its condition.
type Marker<'f> = &'f mut dyn FnMut(&Comparison) -> Vec<(Mark, Expr)>;

/// Assertions and the conditions of `choose` are left out, since no test makes one false.
pub(crate) fn mark_comparisons(
    machine: &mut Machine,
    mut marker: impl FnMut(TransitionId, &Comparison) -> Vec<(Mark, Expr)>,
) {
    for id in machine.transitions.ids() {
        let mut transition = machine.transitions[id].clone();
        let probes = mark_transition(machine, &mut transition, &mut |it| marker(id, it));
        if !probes.is_empty() {
            let all = &mut machine.states[transition.source].probes;
            all.entry(transition.trigger).or_default().extend(probes);
        }
        machine.transitions[id] = transition;
    }
}

/// Marks the body. The probes for the guard are returned: they belong to the state, since they
/// count whichever transition fires.
pub(super) fn mark_transition(
    machine: &Machine,
    transition: &mut Transition,
    marker: Marker,
) -> Vec<Stmt> {
    let mut walk = Walk { machine, marker, lets: FxHashMap::default() };
    let probes = walk.marks(&transition.enabled());
    let mut body = walk.body(std::mem::take(&mut transition.body.statements));
    let deadline = machine.states[transition.destination()].deadline.iter();
    body.extend(deadline.filter(|_| transition.restarts_clock()).flat_map(|it| walk.marks(it)));
    transition.body.statements = body;
    probes
}

struct Walk<'w> {
    machine: &'w Machine,
    marker: Marker<'w>,
    /// The timers that each `let` has read.
    lets: FxHashMap<LocalId, Vec<TimerId>>,
}

impl Walk<'_> {
    fn body(&mut self, statements: Vec<Stmt>) -> Vec<Stmt> {
        let mut body = Vec::new();
        for mut statement in statements {
            if !matches!(
                statement.kind,
                StmtKind::Assert(_) | StmtKind::Probe(..) | StmtKind::Choose(_)
            ) {
                body.extend(statement.kind.exprs().into_iter().flat_map(|expr| self.marks(expr)));
            }
            match &mut statement.kind {
                StmtKind::Let(local, value) => _ = self.lets.insert(*local, self.timers(value)),
                StmtKind::Unordered(inner) => *inner = self.body(std::mem::take(inner)),
                StmtKind::If(_, then, otherwise) => {
                    *then = self.body(std::mem::take(then));
                    *otherwise = self.body(std::mem::take(otherwise));
                }
                _ => {}
            }
            body.push(statement);
        }
        body
    }

    fn timers(&self, expr: &Expr) -> Vec<TimerId> {
        let read = |expr: &Expr| match &expr.kind {
            ExprKind::Remaining(timer) => vec![*timer],
            ExprKind::Local(local) => self.lets.get(local).cloned().unwrap_or_default(),
            _ => Vec::new(),
        };
        expr.subexpressions().into_iter().flat_map(read).collect()
    }

    fn marks(&mut self, expr: &Expr) -> Vec<Stmt> {
        let mut marks = Vec::new();
        self.visit(expr, &mut Vec::new(), &mut marks);
        marks.into_iter().map(|(mark, condition)| mark.statement(condition)).collect()
    }

    /// `context` has the conditions under which the expression is evaluated and counts.
    fn visit(&mut self, expr: &Expr, context: &mut Vec<Expr>, marks: &mut Vec<(Mark, Expr)>) {
        if let Some((op, left, right)) = expr.as_numeric_comparison() {
            let start = matches!((op, &left.kind), (BinaryOp::Ge, ExprKind::Clock))
                && right.as_const().is_some_and(|bound| bound.is_zero());
            // What a built-in operation compares is no boundary of the model's, unless it reads a time.
            let is_hidden = expr.span == Span::default()
                && !matches!(left.kind, ExprKind::Clock)
                && self.timers(expr).is_empty();
            if !start && !is_hidden && left.as_const().and(right.as_const()).is_none() {
                let all = |conditions: &mut dyn Iterator<Item = &Expr>| {
                    conditions.cloned().fold(Expr::bool(true, expr.span), Expr::and)
                };
                let is_clock = |part: &&Expr| matches!(part.kind, ExprKind::Clock);
                let is_untimed = |condition: &&Expr| {
                    self.timers(condition).is_empty()
                        && !condition.subexpressions().iter().any(is_clock)
                };
                let (decides, may_decide) =
                    (all(&mut context.iter()), all(&mut context.iter().filter(is_untimed)));
                let (span, timers) = (expr.span, self.timers(expr));
                let comparison = Comparison { op, left, right, span, decides, may_decide, timers };
                marks.extend((self.marker)(&comparison));
            }
        }
        let operands = expr.operands();
        for (at, operand) in operands.iter().enumerate() {
            let depth = context.len();
            let being = |condition: &Expr, truth| {
                if truth { condition.clone() } else { condition.clone().not() }
            };
            context.extend(match expr.kind {
                ExprKind::Binary(op, ..) if expr.is_connective() => {
                    let neutral = being(operands[1 - at], op == BinaryOp::And);
                    // A later operand that would be a fault hides nothing: this one guards it.

                    let sound = (at == 0).then(|| defined(operands[1], self.machine)).flatten();
                    Some(sound.into_iter().fold(neutral, |neutral, sound| {
                        Expr::binary(BinaryOp::Or, sound.not(), neutral)
                    }))
                }
                ExprKind::If(..) if at > 0 => Some(being(operands[0], at == 1)),
                _ => None,
            });
            self.visit(operand, context, marks);
            context.truncate(depth);
        }
    }
}
