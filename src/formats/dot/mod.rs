//! Mealy machines, Moore machines, DFAs and MMLTs in DOT.

mod attributes;
mod graph;
mod label;
mod lexer;
mod mmlt;
mod plain;
mod states;
mod write;

use attributes::Key;
use states::States;
pub(crate) use write::{Table, write};

use super::Starts;
use crate::error::Result;
use crate::model::Machine;
use crate::source::{Source, Span};

/// How the DOT of `draw` sets its style, by which it is told from a model.
pub(crate) const PICTURE_STYLE: [&str; 2] =
    ["node [shape=box style=rounded fontname=monospace]", "edge [fontname=monospace fontsize=11]"];

pub(crate) fn is_picture(text: &str) -> bool {
    text.lines().skip(2).take(2).map(str::trim).eq(PICTURE_STYLE)
}

/// A graph in which some node has the attribute `timers` is an MMLT.
pub(super) fn read(source: &Source, name: &str, starts: &mut Starts) -> Result<Machine> {
    if is_picture(source.text()) {
        let error = source.error(Span::default(), "this is a picture from `draw`, not a model");
        return Err(error.help("`distinguo convert` writes DOT that can be read again").into());
    }
    let graph = graph::parse(source)?;
    let mut machine = Machine::new(name, source.clone());
    let states = States::new(source, &graph, &mut machine);
    machine.initial = states.ids[states.initial(starts)?].unwrap_or_default();
    if graph.nodes.iter().any(|node| node.attributes.get(Key::Timers).is_some()) {
        mmlt::add_transitions(&mut machine, &states)?;
    } else {
        plain::add_transitions(&mut machine, &states)?;
    }
    Ok(machine)
}
