//! Mealy machines, Moore machines, DFAs and MMLTs in DOT.

mod alphabet;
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
use crate::ids::IdVec;
use crate::model::{Machine, State};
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
    let (states, mut machine) = (States::new(source, &graph), Machine::new(name, source.clone()));
    let state = |(id, node): (_, &graph::Node)| {
        (!states.is_marker[id]).then(|| machine.states.push(State::new(&*node.name, node.span)))
    };
    let ids: IdVec<_, _> = graph.nodes.entries().map(state).collect();
    machine.initial = ids[states.initial(starts)?].unwrap_or_default();
    if graph.nodes.iter().any(|node| node.attributes.get(Key::Timers).is_some()) {
        mmlt::add_transitions(&mut machine, (&graph, &states), &ids)?;
    } else {
        plain::add_transitions(&mut machine, (&graph, &states), &ids)?;
    }
    Ok(machine)
}
