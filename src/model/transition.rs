//! Transitions, with their triggers, intervals and blocks.

use super::{
    ActionId, BinaryOp, Expr, ExprKind, Field, InputId, LocalId, StateId, Stmt, TimerId, Type,
};
use crate::ids::IdVec;
use crate::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Trigger {
    Input(InputId),
    Otherwise,
    Expiry(TimerId),
    After,
    Action(ActionId),
}

#[derive(Clone, Debug)]
pub(crate) struct Transition {
    pub source: StateId,
    pub trigger: Trigger,
    /// Marked `else`: tried only when no other transition of the trigger is enabled.
    pub fallback: bool,
    /// Marked `may`: it may be enabled together with others that are.
    pub may: bool,
    pub at: Option<Box<Interval>>,
    /// Evaluated only where `at` holds.
    pub guard: Option<Box<Expr>>,
    /// `None` stays in the state and, except for `after`, leaves the clock running.
    pub target: Option<StateId>,
    pub body: Block,
    /// Copies of one written transition, such as those shared by several states, share a span.
    pub span: Span,
}

impl Transition {
    /// A transition that is always enabled and does nothing.
    pub fn new(source: StateId, trigger: Trigger, span: Span) -> Self {
        let body = Block::default();
        Self {
            source,
            trigger,
            fallback: false,
            may: false,
            at: None,
            guard: None,
            target: None,
            body,
            span,
        }
    }

    /// That `at` and the guard hold.
    pub fn enabled(&self) -> Expr {
        let always = || Expr::bool(true, self.span);
        let within = self.at.as_ref().map_or_else(always, |at| at.condition());
        within.and(self.guard.as_deref().cloned().unwrap_or_else(always))
    }

    /// The bounds of `at`.
    pub fn bounds(&self) -> impl Iterator<Item = &Expr> {
        self.at.iter().flat_map(|at| [&at.low].into_iter().chain(&at.high)).map(|it| &it.value)
    }

    /// All its outermost expressions, in the order of the text.
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.bounds().chain(self.guard.as_deref()).chain(self.body.exprs())
    }

    /// Puts a condition in front of the guard.
    pub fn require(&mut self, condition: Expr) {
        let own = self.guard.take().map(|guard| *guard);
        self.guard = Some(own.into_iter().fold(condition, Expr::and).into());
    }

    /// Whether it is a matter of choice to take this one, where several such are enabled.
    pub fn is_optional(&self) -> bool {
        self.may || matches!(self.trigger, Trigger::Action(_))
    }

    pub fn restarts_clock(&self) -> bool {
        self.target.is_some() || self.trigger == Trigger::After
    }

    pub fn destination(&self) -> StateId {
        self.target.unwrap_or(self.source)
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Block {
    /// For an input or an action the first locals are its cells, all of them. The
    /// others are set by `let`.
    pub locals: IdVec<LocalId, Field>,
    pub statements: Vec<Stmt>,
}

impl Block {
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        Stmt::flattened(&self.statements).into_iter().flat_map(|it| it.kind.exprs())
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Interval {
    pub low: Bound,
    /// `None` for `inf`.
    pub high: Option<Bound>,
}

impl Interval {
    /// That the clock is within the interval.
    pub fn condition(&self) -> Expr {
        self.contains(|span| Expr::new(ExprKind::Clock, Type::Real, span))
    }

    /// That a value is within the interval. `value` is given the place of each bound.
    pub fn contains(&self, value: impl Fn(Span) -> Expr) -> Expr {
        let side = |bound: &Bound, strict, inclusive| {
            let op = if bound.included { inclusive } else { strict };
            Expr::binary(op, value(bound.value.span), bound.value.clone())
        };
        let below = self.high.iter().map(|high| side(high, BinaryOp::Lt, BinaryOp::Le));
        below.fold(side(&self.low, BinaryOp::Gt, BinaryOp::Ge), Expr::and)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Bound {
    pub value: Expr,
    pub included: bool,
}
