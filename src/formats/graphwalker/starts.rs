//! Where the walks begin.

use super::graph::{Element, Graph, Start};
use crate::error::Result;
use crate::formats::starts::Starts;
use crate::source::{Source, Span};

/// Applies `--start`. With `is_free`, a graph without a start may begin at any vertex.
pub(super) fn choose(
    graph: &mut Graph,
    source: &Source,
    given: &mut Starts,
    is_free: bool,
) -> Result<()> {
    let found = |name: &str| Some(named(graph, name)).filter(|all| !all.is_empty());
    let chosen = given.among(!graph.starts.is_empty(), found);
    if let Some([(_, first), (_, second), ..]) =
        chosen.iter().map(Vec::as_slice).find(|it| it.len() > 1)
    {
        let (model, id) = (&graph.models[first.model], &first.id);
        let error = source.error(second.span, "--start names this element and an earlier one");
        return Err(error.help(format!("give its model and its id, as in `{model}.{id}`")).into());
    }
    let mut starts: Vec<Start> = chosen.iter().map(|only| only[0].0).collect();
    starts.sort_unstable();
    starts.dedup();
    if !starts.is_empty() {
        graph.starts = starts;
    }
    if graph.starts.is_empty() && is_free {
        graph.starts = graph.vertices.ids().map(Start::Vertex).collect();
    }
    if graph.starts.is_empty() {
        let wish = given.names.first().map(|wish| format!(", and none is named `{wish}`"));
        let message = format!(
            "no `startElementId` names a vertex or an edge that is not blocked{}",
            wish.unwrap_or_default()
        );
        let help = "name the start with --start, or if it is in another file, all files together";
        return Err(source.error(Span::default(), message).help(help).into());
    }
    Ok(())
}

/// The elements with this name or id, which may follow the name of their model and a dot.
fn named<'g>(graph: &'g Graph, name: &str) -> Vec<(Start, &'g Element)> {
    let vertices =
        graph.vertices.entries().map(|(id, vertex)| (Start::Vertex(id), &vertex.element));
    let edges = graph.edges.entries().map(|(id, edge)| (Start::Edge(id), &edge.element));
    let fits = |(_, element): &(Start, &Element)| {
        let within =
            name.strip_prefix(&graph.models[element.model]).and_then(|it| it.strip_prefix('.'));
        [name].into_iter().chain(within).any(|name| element.id == name || element.label() == name)
    };
    vertices.chain(edges).filter(fits).collect()
}
