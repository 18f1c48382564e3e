//! JSON, XML and brackets, with mistakes at their places in the file.

use roxmltree::{Document, ParsingOptions};
use serde::Deserialize;

use crate::error::Parsed;
use crate::source::{Source, Span};

const MOST_NODES: u32 = 1_000_000;

/// `slice` is a part of the source's text. `what` completes "this is no ...".
pub(super) fn parse_json<'t, T: Deserialize<'t>>(
    source: &Source,
    slice: &'t str,
    what: &str,
) -> Parsed<T> {
    serde_json::from_str(slice).map_err(|cause| {
        let place = format!(" at line {} column {}", cause.line(), cause.column());
        let message = format!("this is no {what}: {cause}").replace(&place, "");
        source.error(position(source, slice, cause.line(), cause.column()), message)
    })
}

/// The document in a part of the source, which must have this root. Its ranges count from that part.
pub(super) fn parse_xml<'s>(source: &'s Source, part: Span, root: &str) -> Parsed<Document<'s>> {
    let text = source.excerpt(part);
    let options = ParsingOptions { nodes_limit: MOST_NODES, ..ParsingOptions::default() };
    let document = Document::parse_with_options(text, options).map_err(|cause| {
        let at = position(source, text, cause.pos().row as usize, cause.pos().col as usize);
        source.error(at, format!("this XML cannot be read: {cause}"))
    })?;
    match document.root_element().tag_name().name() {
        name if name == root => Ok(document),
        name => Err(source.error(
            source.span_of(&text[document.root_element().range()][..=name.len()]),
            format!("expected `<{root}>`, found `<{name}>`"),
        )),
    }
}

fn position(source: &Source, slice: &str, line: usize, column: usize) -> Span {
    let before =
        slice.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum::<usize>();
    let at = slice.floor_char_boundary(before + column.saturating_sub(1));
    source.span_of(&slice[at..at])
}

/// The position of the `]` that closes the `[` with which the text starts.
pub(super) fn closing(text: &str) -> Option<usize> {
    let mut open = 0;
    text.find(|it| {
        open += i32::from(it == '[') - i32::from(it == ']');
        open == 0
    })
}
