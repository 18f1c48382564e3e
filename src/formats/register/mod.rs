//! Register automata in the XML of RALib and the Automata Wiki.

mod automaton;
mod guard;
mod lower;
mod reals;
mod xml;

use crate::error::Result;
use crate::model::Machine;
use crate::source::Source;

pub(crate) fn read(source: &Source, name: &str) -> Result<Machine> {
    lower::machine(&xml::read(source)?, source, name)
}
