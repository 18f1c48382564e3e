//! Diagrams as DOT for Graphviz to lay out. Nothing is left out.

use super::Diagram;
use super::text::printable;
use crate::formats::dot::PICTURE_STYLE;

pub(crate) fn dot(heading: Option<&str>, diagrams: &[Diagram]) -> String {
    let mut lines = vec![format!("label={} labelloc=t fontname=monospace", quoted(heading))];
    lines.extend(PICTURE_STYLE.map(String::from));
    for (number, diagram) in diagrams.iter().enumerate() {
        lines.push(format!("subgraph cluster_{number} {{"));
        lines.extend(cluster(diagram, &format!("n{number}_")).map(|line| format!("    {line}")));
        lines.push("}".into());
    }
    format!("digraph {{\n    {}\n}}\n", lines.join("\n    "))
}

fn cluster(diagram: &Diagram, prefix: &str) -> impl Iterator<Item = String> {
    let graph = &diagram.graph;
    let caption = [&graph.title].into_iter().chain(&diagram.legend);
    let outermost = (0..graph.nodes.len())
        .filter(|it| diagram.nesting.is_shown(*it) && diagram.nesting.parent(*it).is_none());
    let nodes = outermost.flat_map(move |index| node(diagram, prefix, index));
    let edges = graph.edges.iter().enumerate().map(move |(index, edge)| {
        let style = if diagram.timeouts.contains(&index) { " style=dashed" } else { "" };
        let label = quoted([&edge.label]);
        format!("{prefix}{} -> {prefix}{} [label={label}{style}]", edge.from, edge.to)
    });
    [format!("label={}", quoted(caption))].into_iter().chain(nodes).chain(edges)
}

/// A node, in a cluster with those that lie within it.
fn node(diagram: &Diagram, prefix: &str, index: usize) -> Vec<String> {
    let (own, name, inner) =
        (&diagram.graph.nodes[index], format!("{prefix}{index}"), diagram.nesting.children(index));
    let label = quoted([&own.label].into_iter().chain(&diagram.remarks[index]));
    let border = if own.accepting { " peripheries=2" } else { "" };
    let mut lines = vec![format!("{name} [label={label}{border}]")];
    if !inner.is_empty() {
        lines.insert(0, format!("subgraph cluster_{name} {{ label=\"\" style=rounded"));
        lines.extend(inner.iter().flat_map(|it| node(diagram, prefix, *it)).chain(["}".into()]));
    }
    lines.extend(own.initial.then(|| format!("start_{name} [shape=point] start_{name} -> {name}")));
    lines
}

/// Graphviz reads entities and backslash escapes in every label.
fn quoted<T: AsRef<str>>(lines: impl IntoIterator<Item = T>) -> String {
    let escaped = |line: &str| {
        printable(line).replace('&', "&amp;").replace('\\', "\\\\").replace('"', "\\\"")
    };
    let mut parts = Vec::new();
    lines.into_iter().for_each(|text| parts.extend(text.as_ref().lines().map(escaped)));
    format!("\"{}\"", parts.join("\\n"))
}
