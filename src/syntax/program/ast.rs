//! Protocols, programs and rewrite systems as they were written.

use crate::source::Span;
use crate::syntax::cursor::Name;

#[derive(Debug)]
pub(crate) struct Item {
    pub name: Name,
    pub(super) body: Body,
}

impl Item {
    /// A protocol can be named, for drawing, but is not what a file stands for by default.
    pub fn is_protocol(&self) -> bool {
        matches!(self.body, Body::Protocol(_))
    }
}

#[derive(Debug)]
pub(super) enum Body {
    Protocol(Vec<State>),
    Program(Vec<Procedure>),
    Prs(Vec<Clause>),
}

#[derive(Debug)]
pub(super) struct State {
    pub name: Name,
    pub initial: bool,
    pub is_final: bool,
    /// Each operation with its target.
    pub moves: Vec<(Name, Name)>,
}

#[derive(Debug)]
pub(super) struct Procedure {
    pub name: Name,
    pub body: Block,
}

#[derive(Debug)]
pub(super) struct OperationName {
    pub protocol: Name,
    pub operation: Name,
}

pub(super) type Block = Vec<Stmt>;

#[derive(Debug)]
pub(super) struct Stmt {
    pub kind: StmtKind,
    /// The first token.
    pub span: Span,
}

#[derive(Debug)]
pub(super) enum StmtKind {
    Operation(OperationName),
    Call(Name),
    Return,
    Throw(Name),
    Either(Vec<Block>),
    Loop(Block),
    Try { body: Block, catches: Vec<Catch>, finally: Option<(Span, Block)> },
    Spawn(Block),
    Scope(Block),
}

#[derive(Debug)]
pub(super) struct Catch {
    /// `None` takes every exception.
    pub exception: Option<Name>,
    pub body: Block,
    pub span: Span,
}

#[derive(Debug)]
pub(super) enum Clause {
    Initial(Term),
    Final(Term),
    Error(Term),
    Rule { left: Term, operation: Option<OperationName>, right: Term },
}

#[derive(Debug)]
pub(super) struct Term {
    pub kind: TermKind,
    pub span: Span,
}

#[derive(Debug)]
pub(super) enum TermKind {
    Atom(String),
    /// Without parts, the empty process.
    Sequence(Vec<Term>),
    Parallel(Vec<Term>),
}
