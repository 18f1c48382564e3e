//! Putting probes beside each comparison of numbers in a model's transitions and deadlines.

use rustc_hash::FxHashMap;

use super::watch::{Mark, Watch};
use crate::model::form::defined;
use crate::model::{
    BinaryOp, ComponentId, Expr, ExprKind, LocalId, Probe, Stmt, StmtKind, TimerId, TransitionId,
};
use crate::source::Span;

pub(super) struct Comparison<'e> {
    pub component: ComponentId,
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
type Marker<'f> = &'f mut dyn FnMut(&mut Watch, TransitionId, &Comparison) -> Vec<(Mark, Expr)>;

/// Assertions are left out, since no test makes one false.
pub(super) fn watch_each(watch: &mut Watch, marker: Marker) {
    for component in watch.model.components.ids() {
        for id in watch.model.components[component].transitions.ids() {
            let transition = watch.model.components[component].transitions[id].clone();
            let mut walk = Walk { watch, marker, component, id, lets: FxHashMap::default() };
            let (state, trigger, span) = (transition.source, transition.trigger, transition.span);
            for (mark, condition) in walk.marks(&transition.enabled()) {
                walk.watch.probe(component, Probe { state, trigger, condition, span }, mark);
            }
            let entered = &walk.watch.model.components[component].states[transition.destination()];
            let deadline = entered.deadline.clone().filter(|_| transition.restarts_clock());
            let mut body = walk.body(transition.body.statements);
            let marks = deadline.iter().flat_map(|deadline| walk.marks(deadline));
            body.extend(marks.map(|(mark, condition)| mark.statement(condition)));
            watch.model.components[component].transitions[id].body.statements = body;
        }
    }
}

struct Walk<'w> {
    watch: &'w mut Watch,
    marker: Marker<'w>,
    component: ComponentId,
    id: TransitionId,
    /// The timers that each `let` has read.
    lets: FxHashMap<LocalId, Vec<TimerId>>,
}

impl Walk<'_> {
    fn body(&mut self, statements: Vec<Stmt>) -> Vec<Stmt> {
        let mut body = Vec::new();
        for mut statement in statements {
            if !matches!(statement.kind, StmtKind::Assert(_) | StmtKind::Probe(..)) {
                let marks = statement.kind.exprs().into_iter().flat_map(|expr| self.marks(expr));
                body.extend(marks.map(|(mark, condition)| mark.statement(condition)));
            }
            match &mut statement.kind {
                StmtKind::Let(local, value) => _ = self.lets.insert(*local, self.timers(value)),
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

    fn marks(&mut self, expr: &Expr) -> Vec<(Mark, Expr)> {
        let mut marks = Vec::new();
        self.visit(expr, &mut Vec::new(), &mut marks);
        marks
    }

    /// `context` has the conditions under which the expression is evaluated and counts.
    fn visit(&mut self, expr: &Expr, context: &mut Vec<Expr>, marks: &mut Vec<(Mark, Expr)>) {
        if let Some((op, left, right)) = expr.as_numeric_comparison() {
            let start = matches!((op, &left.kind), (BinaryOp::Ge, ExprKind::Clock))
                && right.as_const().is_some_and(|bound| bound.is_zero());
            if !start && left.as_const().and(right.as_const()).is_none() {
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
                let (component, span, timers) = (self.component, expr.span, self.timers(expr));
                let comparison =
                    Comparison { component, op, left, right, span, decides, may_decide, timers };
                marks.extend((self.marker)(self.watch, self.id, &comparison));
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
                    let machine = &self.watch.model.components[self.component];
                    let sound = (at == 0).then(|| defined(operands[1], machine)).flatten();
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
