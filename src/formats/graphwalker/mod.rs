//! GraphWalker models in JSON. An edge is an input, and the vertex that it reaches is the output.

mod bounds;
mod definedness;
mod exclusive;
mod graph;
mod inputs;
mod json;
mod lower;
mod moves;
mod numbers;
mod quotients;
mod script;
mod variables;
mod walk;

pub use walk::WalkFormat;

use super::Starts;
use crate::error::Result;
use crate::model::Machine;
pub(crate) use crate::model::origin::Origin;
use crate::source::Source;

pub(super) fn read(sources: &[Source], name: &str, starts: &mut Starts) -> Result<Machine> {
    let source = Source::joined(sources);
    lower::lower(&json::read(&source, starts)?, &source, name)
}
