//! What can stand at the top level of a file.

use super::ast::{Def, Expr, Member};
use super::cursor::Name;
use super::{interface, program};

#[derive(Debug)]
pub(crate) enum Item {
    Const(Name, Expr),
    Enum(Name, Vec<Name>),
    Def(Def),
    Machine(Name, Vec<Member>),
    System(Name, Vec<Name>),
    Interface(interface::Item),
    Program(program::Item),
}
