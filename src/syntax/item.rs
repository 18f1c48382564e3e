//! What can stand at the top level of a file.

use super::ast::{Def, Expr, Member, TypeDef};
use super::cursor::Name;
use super::{interface, program};
use crate::source::Span;

#[derive(Debug)]
pub(crate) enum Item {
    Const(Name, Expr),
    Enum(Name, Vec<Name>),
    Def(Def),
    Type(TypeDef),
    Machine(Name, Vec<(Member, Span)>),
    /// A chain.
    System(Name, Vec<Name>),
    Network(Name, Vec<(Member, Span)>),
    Interface(interface::Item),
    Program(program::Item),
}
