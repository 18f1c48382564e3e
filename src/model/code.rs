//! Checked expressions and statements. Every expression has a single value: operations on whole
//! arrays and data, `def`, `proc`, `for` and constants are expanded before they get here. What nobody
//! wrote has the default span.

use distinguo_solvers::Number;

use super::{BitOp, LocalId, OutputId, ParamId, Signature, TimerId, Type, VarId};
use super::{ComponentId, StateId, TransitionId};
use crate::ids::Id;
use crate::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum BinaryOp {
    Or,
    And,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    Add,
    Sub,
    Mul,
    /// Euclidean if the result is an integer, and exact if it is a real.
    Div,
    Rem,
}

impl BinaryOp {
    pub fn symbol(self) -> &'static str {
        ["||", "&&", "==", "!=", "<", "<=", ">", ">=", "+", "-", "*", "/", "%"][self as usize]
    }

    pub fn from_symbol(symbol: &str) -> Option<Self> {
        use BinaryOp::*;
        let all = [Or, And, Eq, Ne, Lt, Le, Gt, Ge, Add, Sub, Mul, Div, Rem];
        all.into_iter().find(|op| op.symbol() == symbol)
    }

    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Eq | Self::Ne | Self::Lt | Self::Le | Self::Gt | Self::Ge)
    }

    /// How tightly the operator binds; `||` is loosest, at 0.
    pub fn precedence(self) -> u8 {
        match self {
            Self::Or => 0,
            Self::And => 1,
            Self::Add | Self::Sub => 3,
            Self::Mul | Self::Div | Self::Rem => 4,
            _ => 2,
        }
    }

    /// The result, which has type `ty`; `None` for a division by zero.
    pub fn apply(self, left: &Number, right: &Number, ty: &Type) -> Option<Number> {
        let truth = match self {
            Self::Add => return Some(left + right),
            Self::Sub => return Some(left - right),
            Self::Mul => return Some(left * right),
            Self::Div if ty.is_real() => return left.checked_div(right),
            Self::Div => return left.div_euclid(right),
            Self::Rem => return left.rem_euclid(right),
            Self::Or => !left.is_zero() || !right.is_zero(),
            Self::And => !left.is_zero() && !right.is_zero(),
            Self::Eq => left == right,
            Self::Ne => left != right,
            Self::Lt => left < right,
            Self::Le => left <= right,
            Self::Gt => left > right,
            Self::Ge => left >= right,
        };
        Some(i64::from(truth).into())
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) enum ExprKind {
    Const(Number),
    /// A variable, with one index for each of its dimensions.
    Var(VarId, Vec<Expr>),
    /// The same, of another component.
    Peer(ComponentId, VarId, Vec<Expr>),
    /// The number of the state that the machine is in, or that another component is in.
    State(Option<ComponentId>),
    Param(ParamId),
    Local(LocalId),
    /// The first expression indexes the list, as in `[a, b][i]`.
    Select(Box<Expr>, Vec<Expr>),
    Remaining(TimerId),
    /// The state clock, which reads 0 in a state with neither `at` nor `after`. It has no syntax,
    /// and serves probes.
    Clock,
    /// The clock value at which `after` fires, or 0. It has no syntax, and serves probes.
    Deadline,
    /// `inf`. It occurs only as a state's deadline, or as an arm of an `if` that is one.
    Infinity,
    /// Any real from the first to the second. It occurs only where `Infinity` may.
    Between(Box<Expr>, Box<Expr>),
    Not(Box<Expr>),
    Neg(Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    If(Box<Expr>, Box<Expr>, Box<Expr>),
    /// With the width that [`BitOp::apply`] takes. Both sides are evaluated, and it is never a fault.
    Bits(BitOp, u32, Box<Expr>, Box<Expr>),
    /// The value that a built-in operation expands to. If there is a check, that comes first. If
    /// there is none, the value is sure to be of this expression's type.
    Expanded(Box<Expr>, Option<Box<Check>>),
    /// `all`, `any` or `sum`, by the operator that joins the values. Like `Index`, it occurs only in
    /// a [general](super::Model::general) model.
    Fold(BinaryOp, Box<Rounds>, Box<Expr>),
    /// The index of the [`Rounds`] with this number.
    Index(usize),
}

/// A condition that is a fault unless it holds.
#[derive(Clone, Debug)]
pub(crate) struct Check {
    pub hazard: Hazard,
    pub condition: Expr,
    /// Of the operation that needs it.
    pub span: Span,
}

/// What it means that a [`Check`] fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hazard {
    /// The value is an index at which a list has no item.
    Item,
    /// A map lacks a key.
    Key,
    /// A list lacks an item that is searched for.
    Absent,
    /// An optional value is `none`.
    None,
    /// A list or a map has no room.
    Capacity,
    /// The value is a negative operand of a bit operator.
    Negative,
    /// The value is outside a declared range.
    Range,
    /// A channel that loses nothing is full.
    Overflow,
    /// Two transitions of a nested state are enabled at one level.
    Overlap,
    /// A statechart goes on taking transitions of its own accord.
    Restless,
    /// A script does what its translation cannot follow.
    Script,
    /// A statechart sends a delayed event that is on its way already.
    Pending,
}

/// The values of an index, from `low` up to `high`, which is left out.
#[derive(Clone, Debug)]
pub(crate) struct Rounds {
    pub index: usize,
    pub low: Expr,
    pub high: Expr,
}

impl Expr {
    pub fn new(kind: ExprKind, ty: Type, span: Span) -> Self {
        Self { kind, ty, span }
    }

    /// An integer constant, or a real one if it is not whole.
    pub fn number(value: Number, span: Span) -> Self {
        let ty = if value.is_integer() { Type::Int } else { Type::Real };
        Self::new(ExprKind::Const(value), ty, span)
    }

    pub fn bool(value: bool, span: Span) -> Self {
        Self::new(ExprKind::Const(i64::from(value).into()), Type::Bool, span)
    }

    pub fn state(of: Option<ComponentId>) -> Self {
        Self::new(ExprKind::State(of), Type::Int, Span::default())
    }

    /// That the machine is in the state. In a written chart, that the state is active.
    pub fn is_in(state: StateId) -> Self {
        Self::state(None).is(BinaryOp::Eq, state.index() as i64)
    }

    /// The state, if this is [`Expr::is_in`].
    pub fn as_state_test(&self) -> Option<StateId> {
        let (BinaryOp::Eq, left, right) = self.as_numeric_comparison()? else { return None };
        let number = right.as_const().filter(|_| matches!(left.kind, ExprKind::State(None)))?;
        Some(StateId::new(number.to_i64()? as usize))
    }

    /// This value, after a check that nobody wrote.
    pub fn checked(self, hazard: Hazard, condition: Expr, span: Span) -> Self {
        let (ty, check) = (self.ty.clone(), Check { hazard, condition, span });
        Self::new(ExprKind::Expanded(self.into(), Some(check.into())), ty, Span::default())
    }

    /// The disjunction, without operands that are plainly false.
    pub fn any(operands: impl IntoIterator<Item = Expr>) -> Self {
        let open = operands.into_iter().filter(|it| it.as_const().is_none_or(|it| !it.is_zero()));
        Self::joined(BinaryOp::Or, open.collect()).unwrap_or(Self::bool(false, Span::default()))
    }

    /// The conjunction.
    pub fn all(operands: impl IntoIterator<Item = Expr>) -> Self {
        let operands = operands.into_iter().collect();
        Self::joined(BinaryOp::And, operands).unwrap_or(Self::bool(true, Span::default()))
    }

    /// Shows `change` the expression and all within it, innermost first.
    pub fn rewrite(&mut self, change: &mut dyn FnMut(&mut Expr)) {
        self.operands_mut().into_iter().for_each(|operand| operand.rewrite(change));
        change(self);
    }

    pub fn not(self) -> Self {
        let span = self.span;
        Self::new(ExprKind::Not(Box::new(self)), Type::Bool, span)
    }

    /// `if self { then } else { otherwise }`.
    pub fn choice(self, then: Expr, otherwise: Expr, ty: Type, span: Span) -> Self {
        Self::new(ExprKind::If(self.into(), then.into(), otherwise.into()), ty, span)
    }

    /// The comparison with a number.
    pub fn is(&self, op: BinaryOp, number: impl Into<Number>) -> Self {
        Self::binary(op, self.clone(), Self::number(number.into(), self.span))
    }

    /// Combines operands that suit the operator, and gives the result its type.
    pub fn binary(op: BinaryOp, left: Expr, right: Expr) -> Self {
        let ty = match op {
            _ if op.precedence() <= BinaryOp::Eq.precedence() => Type::Bool,
            _ if left.ty.is_real() || right.ty.is_real() => Type::Real,
            _ => Type::Int,
        };
        let span = left.span.to(right.span);
        Self::new(ExprKind::Binary(op, Box::new(left), Box::new(right)), ty, span)
    }

    /// The conjunction, without an operand that is plainly true.
    pub fn and(self, other: Expr) -> Self {
        match (self.as_const(), other.as_const()) {
            (Some(truth), _) if !truth.is_zero() => other,
            (_, Some(truth)) if !truth.is_zero() => self,
            _ => Self::binary(BinaryOp::And, self, other),
        }
    }

    pub fn plus(self, number: &Number) -> Self {
        let number = Self::number(number.clone(), self.span);
        Self::binary(BinaryOp::Add, self, number)
    }

    pub fn is_connective(&self) -> bool {
        matches!(self.kind, ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..))
    }

    /// The operator and the sides, if this compares numbers.
    pub fn as_numeric_comparison(&self) -> Option<(BinaryOp, &Expr, &Expr)> {
        match &self.kind {
            ExprKind::Binary(op, left, right) if op.is_comparison() && left.ty.is_numeric() => {
                Some((*op, left, right))
            }
            _ => None,
        }
    }

    /// The operands joined by `&&` or `||`, as a balanced tree so that long lists stay shallow.
    pub fn joined(op: BinaryOp, mut operands: Vec<Expr>) -> Option<Self> {
        if operands.len() <= 1 {
            return operands.pop();
        }
        let right = operands.split_off(operands.len().div_ceil(2));
        Some(Self::binary(op, Self::joined(op, operands)?, Self::joined(op, right)?))
    }

    pub fn as_const(&self) -> Option<&Number> {
        match &self.kind {
            ExprKind::Const(value) => Some(value),
            _ => None,
        }
    }

    pub fn operands(&self) -> Vec<&Expr> {
        match &self.kind {
            ExprKind::Var(_, indices) | ExprKind::Peer(.., indices) => indices.iter().collect(),
            ExprKind::Select(index, items) => [&**index].into_iter().chain(items).collect(),
            ExprKind::Not(operand) | ExprKind::Neg(operand) => vec![operand],
            ExprKind::Binary(_, left, right)
            | ExprKind::Between(left, right)
            | ExprKind::Bits(_, _, left, right) => vec![left, right],
            ExprKind::If(condition, then, otherwise) => vec![condition, then, otherwise],
            ExprKind::Fold(_, rounds, body) => vec![&rounds.low, &rounds.high, body],
            ExprKind::Expanded(value, check) => {
                check.iter().map(|it| &it.condition).chain([&**value]).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The expression and all within it.
    pub fn subexpressions(&self) -> Vec<&Expr> {
        let (mut all, mut next) = (vec![self], 0);
        while let Some(expr) = all.get(next) {
            all.extend(expr.operands());
            next += 1;
        }
        all
    }

    pub fn operands_mut(&mut self) -> Vec<&mut Expr> {
        match &mut self.kind {
            ExprKind::Var(_, indices) | ExprKind::Peer(.., indices) => indices.iter_mut().collect(),
            ExprKind::Select(index, items) => [&mut **index].into_iter().chain(items).collect(),
            ExprKind::Not(operand) | ExprKind::Neg(operand) => vec![operand],
            ExprKind::Binary(_, left, right)
            | ExprKind::Between(left, right)
            | ExprKind::Bits(_, _, left, right) => vec![left, right],
            ExprKind::If(condition, then, otherwise) => vec![condition, then, otherwise],
            ExprKind::Fold(_, rounds, body) => vec![&mut rounds.low, &mut rounds.high, body],
            ExprKind::Expanded(value, check) => {
                check.iter_mut().map(|it| &mut it.condition).chain([&mut **value]).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Whether two expressions are the same, wherever they were written.
    pub fn same_as(&self, other: &Expr) -> bool {
        let same_head = match (&self.kind, &other.kind) {
            (ExprKind::Const(a), ExprKind::Const(b)) => a == b,
            (ExprKind::Var(a, _), ExprKind::Var(b, _)) => a == b,
            (ExprKind::Param(a), ExprKind::Param(b)) => a == b,
            (ExprKind::Peer(of, a, _), ExprKind::Peer(other, b, _)) => (of, a) == (other, b),
            (ExprKind::State(a), ExprKind::State(b)) => a == b,
            (ExprKind::Local(a), ExprKind::Local(b)) => a == b,
            (ExprKind::Index(a), ExprKind::Index(b)) => a == b,
            (ExprKind::Fold(a, ..), ExprKind::Fold(b, ..)) => a == b,
            (ExprKind::Remaining(a), ExprKind::Remaining(b)) => a == b,
            (ExprKind::Bits(a, own, ..), ExprKind::Bits(b, other, ..)) => (a, own) == (b, other),
            (ExprKind::Binary(a, ..), ExprKind::Binary(b, ..)) => {
                a == b && (*a != BinaryOp::Div || self.ty.is_real() == other.ty.is_real())
            }
            (a, b) => std::mem::discriminant(a) == std::mem::discriminant(b),
        };
        let (own, others) = (self.operands(), other.operands());
        same_head && own.len() == others.len() && own.iter().zip(others).all(|(a, b)| a.same_as(b))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) enum StmtKind {
    /// The indices are evaluated before the value.
    Assign(VarId, Vec<Expr>, Expr),
    Let(LocalId, Expr),
    /// One expression for each cell of the output's signature.
    Emit(OutputId, Vec<Expr>),
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    Assert(Expr),
    Start(TimerId, Expr),
    Stop(TimerId),
    /// Reports the probe of this number if the condition holds, and changes nothing. A condition
    /// whose evaluation would be a fault is false. It has no syntax, and serves coverage.
    Probe(usize, Expr),
    /// Only in a general model. The rounds do not depend on each other: each array that is written is
    /// used only with the index in the dimension that is listed for it.
    For(Box<Rounds>, Vec<(VarId, usize)>, Vec<Stmt>),
    Choose(Box<Choose>),
    /// What the statements emit comes in any order.
    Unordered(Vec<Stmt>),
    /// Says what a statechart does, in the terms in which it was written, and changes nothing.
    Note(Milestone),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Milestone {
    Takes(TransitionId),
    Enters(StateId),
    /// The transition is enabled, but an earlier one of its state wins.
    Shadows(TransitionId),
    /// The same, where the one that wins is in another region.
    Preempts(TransitionId),
    /// The chart queues one of its own events. Only the code of a written chart has this.
    Raises(usize),
}

/// Any values for some locals that satisfy a condition. `either` chooses the number of its arm.
#[derive(Clone, Debug)]
pub(crate) struct Choose {
    /// The name and the type of what is chosen, as its one argument.
    pub value: Signature,
    /// The local for the first cell. The others follow it.
    pub first: LocalId,
    pub condition: Expr,
}

impl StmtKind {
    /// The statement's own expressions, without those of the statements within it.
    pub fn exprs(&self) -> Vec<&Expr> {
        match self {
            Self::Assign(_, indices, value) => indices.iter().chain([value]).collect(),
            Self::Emit(_, args) => args.iter().collect(),
            Self::Let(_, expr) | Self::If(expr, ..) | Self::Assert(expr) => vec![expr],
            Self::Start(_, expr) | Self::Probe(_, expr) => vec![expr],
            Self::For(rounds, ..) => vec![&rounds.low, &rounds.high],
            Self::Choose(choose) => vec![&choose.condition],
            Self::Stop(_) | Self::Unordered(_) | Self::Note(_) => Vec::new(),
        }
    }

    pub fn exprs_mut(&mut self) -> Vec<&mut Expr> {
        match self {
            Self::Assign(_, indices, value) => indices.iter_mut().chain([value]).collect(),
            Self::Emit(_, args) => args.iter_mut().collect(),
            Self::Let(_, expr) | Self::If(expr, ..) | Self::Assert(expr) => vec![expr],
            Self::Start(_, expr) | Self::Probe(_, expr) => vec![expr],
            Self::For(rounds, ..) => vec![&mut rounds.low, &mut rounds.high],
            Self::Choose(choose) => vec![&mut choose.condition],
            Self::Stop(_) | Self::Unordered(_) | Self::Note(_) => Vec::new(),
        }
    }
}

impl Stmt {
    pub fn new(kind: StmtKind, span: Span) -> Self {
        Self { kind, span }
    }

    /// What one statement of the file expands to, as an `if` that nobody wrote and that always holds.
    pub fn group(statements: Vec<Stmt>, span: Span) -> Self {
        Self::new(StmtKind::If(Expr::bool(true, Span::default()), statements, Vec::new()), span)
    }

    /// An `if` that nobody wrote.
    pub fn only_if(condition: Expr, then: Vec<Stmt>) -> Self {
        Self::new(StmtKind::If(condition, then, Vec::new()), Span::default())
    }

    /// Shows `change` each list of statements, innermost first.
    pub fn rewrite(statements: &mut Vec<Stmt>, change: &mut dyn FnMut(&mut Vec<Stmt>)) {
        for statement in statements.iter_mut() {
            match &mut statement.kind {
                StmtKind::If(_, then, otherwise) => {
                    [then, otherwise].into_iter().for_each(|body| Self::rewrite(body, change));
                }
                StmtKind::For(.., body) | StmtKind::Unordered(body) => Self::rewrite(body, change),
                _ => {}
            }
        }
        change(statements);
    }

    /// The statements and those within them, in the order of the text.
    pub fn flattened(statements: &[Stmt]) -> Vec<&Stmt> {
        let mut all = Vec::new();
        for statement in statements {
            all.push(statement);
            match &statement.kind {
                StmtKind::If(_, then, otherwise) => {
                    all.extend(
                        [then, otherwise].into_iter().flat_map(|body| Self::flattened(body)),
                    );
                }
                StmtKind::For(.., body) | StmtKind::Unordered(body) => {
                    all.extend(Self::flattened(body))
                }
                _ => {}
            }
        }
        all
    }
}
