//! GraphWalker models, in JSON or as yEd's GraphML. An edge is an input, and the vertex that it
//! reaches is the output.

mod definedness;
mod exclusive;
mod graph;
mod graphml;
mod inputs;
mod json;
mod lower;
mod moves;
mod starts;
mod walk;

pub use walk::WalkFormat;

use super::starts::Starts;
use crate::error::Result;
use crate::model::Machine;
pub(crate) use crate::model::origin::Origin;
use crate::source::Source;

pub(super) fn read(sources: &[Source], name: &str, starts: &mut Starts) -> Result<Machine> {
    let (source, mut graph) = (Source::joined(sources), graph::Graph::default());
    let is_drawn = |part| source.excerpt(part).trim_start().starts_with('<');
    for part in source.parts() {
        let read = if is_drawn(part) { graphml::read } else { json::read };
        read(&source, part, &mut graph)?;
    }
    // A drawing need not have a start, since test code can name any.
    starts::choose(&mut graph, &source, starts, source.parts().all(is_drawn))?;
    graph.simplify(&source)?;
    lower::lower(&graph, &source, name)
}
