//! What an edge's label says, in each dialect.

use std::borrow::Cow;

use super::graph::{Edge, Parsed, text};
use crate::source::{Source, Span};

pub(super) struct Label<'s> {
    /// One edge may stand for several inputs.
    pub inputs: Vec<Cow<'s, str>>,
    /// Empty for silence.
    pub output: Cow<'s, str>,
}

/// Where the label of an edge is written.
pub(super) fn span(source: &Source, edge: &Edge) -> Parsed<Span> {
    let missing = || source.error(edge.span, "this edge has no label").help(FORM);
    edge.attributes.label.ok_or_else(missing)
}

const FORM: &str = "a transition of a Mealy machine has label=\"input/output\"";

pub(super) fn read(source: &Source, span: Span) -> Parsed<Label<'_>> {
    let label = match text(source, span) {
        html if source.excerpt(span).starts_with('<') => from_html(&html[1..html.len() - 1])
            .map_err(|cause| source.error(span, format!("this HTML label is broken: {cause}")))?,
        Cow::Borrowed(plain) => split(plain, Cow::Borrowed),
        Cow::Owned(plain) => split(&plain, owned),
    };
    match label {
        None => Err(source.error(span, "this label has no `/` before an output").help(FORM)),
        Some(label) if label.inputs.iter().any(|input| input.is_empty()) => {
            Err(source.error(span, "this label has an empty input").help(FORM))
        }
        Some(label) => Ok(label),
    }
}

fn owned(text: &str) -> Cow<'static, str> {
    text.trim().to_owned().into()
}

/// Cuts at the first `/`, as AALpy does, so an output may hold more of them.
fn split<'t, 's>(plain: &'t str, keep: impl Fn(&'t str) -> Cow<'s, str>) -> Option<Label<'s>> {
    let (input, output) = plain.split_once('/')?;
    Some(Label { inputs: vec![keep(input.trim())], output: keep(output.trim()) })
}

fn from_html(html: &str) -> Result<Option<Label<'static>>, roxmltree::Error> {
    let wrapped = format!("<label>{html}</label>");
    let document = roxmltree::Document::parse(&wrapped)?;
    let is = |node: &roxmltree::Node, tag: &str| node.tag_name().name().eq_ignore_ascii_case(tag);
    let cells = document.descendants().filter(|node| is(node, "td"));
    let cells: Vec<String> = cells.map(|cell| words(cell.descendants())).collect();
    Ok(match &cells[..] {
        [input, slash, output] if slash.trim() == "/" => {
            Some(Label { inputs: vec![owned(input)], output: owned(output) })
        }
        [] if document.descendants().any(|node| is(&node, "br")) => {
            let mut nodes = document.descendants();
            let inputs = words(nodes.by_ref().take_while(|node| !is(node, "br")));
            let inputs = inputs.split('|').map(owned).collect();
            Some(Label { inputs, output: owned(&words(nodes)) })
        }
        [] => split(&words(document.descendants()), owned),
        _ => None,
    })
}

fn words<'a, 'input: 'a>(nodes: impl Iterator<Item = roxmltree::Node<'a, 'input>>) -> String {
    nodes.filter(|node| node.is_text()).filter_map(|node| node.text()).collect()
}
