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
    let nodes = graph.nodes.iter().enumerate().flat_map(move |(index, node)| {
        let label = quoted([&node.label].into_iter().chain(&diagram.remarks[index]));
        let border = if node.accepting { " peripheries=2" } else { "" };
        let name = format!("{prefix}{index}");
        let start = || format!("start_{name} [shape=point] start_{name} -> {name}");
        let start = node.initial.then(start);
        [format!("{name} [label={label}{border}]")].into_iter().chain(start)
    });
    let edges = graph.edges.iter().enumerate().map(move |(index, edge)| {
        let style = if diagram.timeouts.contains(&index) { " style=dashed" } else { "" };
        let label = quoted([&edge.label]);
        format!("{prefix}{} -> {prefix}{} [label={label}{style}]", edge.from, edge.to)
    });
    [format!("label={}", quoted(caption))].into_iter().chain(nodes).chain(edges)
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
