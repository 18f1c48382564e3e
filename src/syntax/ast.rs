//! A `.dgo` file as it was written.

use distinguo_solvers::Number;

use super::cursor::Name;
use crate::model::{BinaryOp, BitOp};
use crate::source::Span;

#[derive(Debug)]
pub(crate) struct Def {
    pub name: Name,
    pub params: Vec<(Name, Type)>,
    pub body: Expr,
}

#[derive(Debug)]
pub(crate) struct Proc {
    pub name: Name,
    pub params: Vec<(Name, Type)>,
    pub body: Vec<Stmt>,
}

#[derive(Debug)]
pub(crate) struct TypeDef {
    pub name: Name,
    pub body: TypeBody,
}

#[derive(Debug)]
pub(crate) enum TypeBody {
    Alias(Type),
    Struct(Vec<(Name, Type)>),
}

/// A timer, a part or a channel. In a declaration, the index is the length of an array of them.
#[derive(Debug)]
pub(crate) struct Indexed {
    pub name: Name,
    pub index: Option<Expr>,
}

#[derive(Debug)]
pub(crate) enum Member {
    Param(Name, Type, Option<Expr>),
    Inputs(Vec<Signature>),
    Outputs(Vec<Signature>),
    Var(Name, Type, Expr),
    Timers(Vec<Indexed>),
    Type(TypeDef),
    Proc(Proc),
    Const(Name, Expr),
    Def(Def),
    Init(Span, Vec<Stmt>),
    State(State),
    /// `in A, B { }`, or with `except` set, `in * except A, B { }`.
    Shared {
        states: Vec<Name>,
        except: bool,
        members: Vec<StateMember>,
    },
    Invariant(Invariant),
    Progress(Box<Progress>),
    Part(Box<Part>),
    Channel(Box<Channel>),
    Wiring(Wiring),
}

#[derive(Debug)]
pub(crate) struct Progress {
    pub name: Name,
    pub condition: Expr,
    /// For a `response`, what must follow, and the time after `within`.
    pub response: Option<(Expr, Option<Expr>)>,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) struct Part {
    pub name: Name,
    pub copies: Option<Box<Range>>,
    pub definition: Name,
    pub settings: Vec<(Name, Expr)>,
}

#[derive(Debug)]
pub(crate) struct Channel {
    pub name: Name,
    pub copies: Option<Expr>,
    pub capacity: Expr,
    pub is_lossy: bool,
    pub is_duplicating: bool,
    pub is_reordering: bool,
    pub delay: Option<(Expr, Expr)>,
}

#[derive(Debug)]
pub(crate) enum Wiring {
    Wire(Box<Wire>),
    For(Box<Range>, Vec<Wiring>),
}

#[derive(Debug)]
pub(crate) struct Wire {
    pub from: Port,
    pub binders: Option<Vec<Name>>,
    pub guard: Option<Expr>,
    pub to: Port,
    pub args: Option<Vec<Expr>>,
    pub via: Option<Indexed>,
    pub span: Span,
}

/// A message of a part, or of the system itself.
#[derive(Debug)]
pub(crate) struct Port {
    pub part: Option<Indexed>,
    pub message: Name,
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
    Defer(Vec<Name>),
    State(State),
    Entry(Vec<Stmt>, Span),
    Exit(Vec<Stmt>, Span),
}

#[derive(Debug)]
pub(crate) struct State {
    pub name: Name,
    pub initial: bool,
    pub is_final: bool,
    pub is_parallel: bool,
    pub members: Vec<StateMember>,
}

impl State {
    pub fn children(&self) -> impl Iterator<Item = &State> + Clone {
        self.members
            .iter()
            .filter_map(|it| if let StateMember::State(it) = it { Some(it) } else { None })
    }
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
    /// The arrow leads to the history of its target, which may be deep.
    pub history: Option<bool>,
    pub body: Vec<Stmt>,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) enum Trigger {
    /// Without a list of binders, the arguments are ignored.
    On(Name, Option<Vec<Name>>),
    Otherwise,
    After(Expr),
    Expiry(Indexed),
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
    /// Without it, `low` is a type, a list or a map to range over.
    pub high: Option<Expr>,
    pub high_included: bool,
}

#[derive(Debug)]
pub(crate) enum Type {
    Named(Name),
    Range(Box<Expr>, Box<Expr>),
    Array(Box<Type>, Box<Expr>),
    /// The span is that of `?`.
    Optional(Box<Type>, Span),
    List(Box<Type>, Box<Expr>),
    Map(Box<Type>, Box<Type>, Box<Expr>),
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
    Start(Indexed, Expr),
    Stop(Indexed),
    Call(Name, Vec<Expr>),
    /// `place.name(arguments)`.
    Method(Expr, Name, Vec<Expr>),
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
    Text(String),
    Field(Box<Expr>, Name),
    /// `part is State`, or without a part a test of the machine's own state.
    Is(Option<Box<Expr>>, Name),
    Struct(Name, Vec<(Name, Expr)>),
    /// Bit operators of one precedence, applied from the left.
    Bits(Box<Expr>, Vec<(BitOp, Expr)>),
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

impl Expr {
    /// Names with dots between them as one name, as a lemma has them for the parts of a machine.
    pub fn path(&self) -> Option<Name> {
        match &self.kind {
            ExprKind::Name(name) => Some(name.clone()),
            ExprKind::Index(array, index) if let ExprKind::Integer(at) = &index.kind => {
                Some(Name { text: format!("{}[{at}]", array.path()?.text), span: self.span })
            }
            ExprKind::Field(whole, name) => Some(Name {
                text: format!("{}.{}", whole.path()?.text, name.text),
                span: self.span,
            }),
            _ => None,
        }
    }
}

impl Type {
    /// Whether it is written as a range, or as an array of such.
    pub fn is_range(&self) -> bool {
        match self {
            Self::Array(cell, _) => cell.is_range(),
            ty => matches!(ty, Self::Range(..)),
        }
    }
}
