//! A `.dgo` file as it was written.

use distinguo_solvers::Number;

use super::cursor::Name;
use crate::model::BinaryOp;
use crate::source::Span;

#[derive(Debug)]
pub(crate) struct Def {
    pub name: Name,
    pub params: Vec<(Name, Type)>,
    pub body: Expr,
}

#[derive(Debug)]
pub(crate) enum Member {
    Param(Name, Type, Option<Expr>),
    Inputs(Vec<Signature>),
    Outputs(Vec<Signature>),
    Var(Name, Type, Expr),
    Timers(Vec<Name>),
    Const(Name, Expr),
    Def(Def),
    Init(Span, Vec<Stmt>),
    State {
        name: Name,
        initial: bool,
        is_final: bool,
        members: Vec<StateMember>,
    },
    /// `in A, B { }`, or with `except` set, `in * except A, B { }`.
    Shared {
        states: Vec<Name>,
        except: bool,
        members: Vec<StateMember>,
    },
    Invariant(Invariant),
}

#[derive(Debug)]
pub(crate) struct Signature {
    pub name: Name,
    pub fields: Vec<(Name, Type)>,
    pub periodic: bool,
}

#[derive(Debug)]
pub(crate) struct Invariant {
    pub name: Name,
    pub condition: Expr,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) enum StateMember {
    Transition(Box<Transition>),
    Invariant(Invariant),
    For(Box<Range>, Vec<StateMember>),
}

#[derive(Debug)]
pub(crate) struct Transition {
    pub trigger: Trigger,
    pub at: Option<Interval>,
    pub every: Option<Interval>,
    pub guard: Option<Expr>,
    pub fallback: bool,
    pub may: bool,
    pub target: Option<Name>,
    pub body: Vec<Stmt>,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) enum Trigger {
    /// Without a list of binders, the arguments are ignored.
    On(Name, Option<Vec<Name>>),
    Otherwise,
    After(Expr),
    Expiry(Name),
    Action(Name, Vec<(Name, Type)>),
}

#[derive(Debug)]
pub(crate) struct Interval {
    pub low: Expr,
    pub low_included: bool,
    /// `None` for `inf`.
    pub high: Option<Expr>,
    pub high_included: bool,
    pub span: Span,
}

/// `name in low..high` or `name in low..=high`.
#[derive(Debug)]
pub(crate) struct Range {
    pub name: Name,
    pub low: Expr,
    pub high: Expr,
    pub high_included: bool,
}

#[derive(Debug)]
pub(crate) enum Type {
    Named(Name),
    Range(Box<Expr>, Box<Expr>),
    Array(Box<Type>, Box<Expr>),
}

#[derive(Debug)]
pub(crate) struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) enum StmtKind {
    /// With an operator, `+=` or `-=`.
    Assign(Expr, Option<BinaryOp>, Expr),
    Let(Name, Option<Type>, Expr),
    /// A local variable.
    Var(Name, Option<Type>, Expr),
    /// The last expression is the period after `every`.
    Emit(Name, Vec<Expr>, Option<Expr>),
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    For(Box<Range>, Vec<Stmt>),
    Assert(Expr),
    Start(Name, Expr),
    Stop(Name),
    Choose(Name, Type, Option<Expr>),
    Either(Vec<Vec<Stmt>>),
    Unordered(Vec<Stmt>),
}

#[derive(Debug)]
pub(crate) struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) enum ExprKind {
    Integer(Number),
    Decimal(Number),
    Name(Name),
    Call(Name, Vec<Expr>),
    Index(Box<Expr>, Box<Expr>),
    List(Vec<Expr>),
    Not(Box<Expr>),
    Neg(Box<Expr>),
    /// Operators of one precedence, applied from the left.
    Chain(Box<Expr>, Vec<(BinaryOp, Expr)>),
    If(Box<Expr>, Box<Expr>, Box<Expr>),
    /// `low..=high`, as a deadline.
    Between(Box<Expr>, Box<Expr>),
    /// `all`, `any` or `sum` over a range, by the operator that joins the values.
    Fold(BinaryOp, Box<Range>, Box<Expr>),
}
