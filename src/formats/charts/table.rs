//! A table with one transition in each row, as a spreadsheet saves it.

use csv::{ReaderBuilder, StringRecord};

use super::label::tidied;
use super::settle::settle;
use super::sketch::{Link, Shape, Sketch};
use crate::error::Parsed;
use crate::formats::starts::Starts;
use crate::model::Machine;
use crate::model::hierarchy::Caption;
use crate::source::{Source, Span};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Column {
    From,
    Event,
    To,
    Guard,
    Action,
    Output,
    Comment,
}

/// In lower case, and without anything but letters and the word "state".
const HEADINGS: [(Column, &[&str]); 7] = [
    (Column::From, &["from", "source", "src", "current", "present", "start", "origin", "old", ""]),
    (Column::Event, &["event", "input", "trigger", "on", "stimulus", "signal"]),
    (
        Column::To,
        &["to", "target", "destination", "dest", "dst", "next", "new", "end", "resulting"],
    ),
    (Column::Guard, &["guard", "condition", "if"]),
    (Column::Action, &["action", "effect"]),
    (Column::Output, &["output", "response"]),
    (Column::Comment, &["comment", "note", "description", "remark", "id", "no", "number"]),
];
/// The headings are among the first rows, below any title.
const MOST_ROWS_ABOVE: usize = 20;

fn column(heading: &str) -> Option<Column> {
    let word = heading.to_lowercase().replace(|it: char| !it.is_alphabetic(), "");
    let bare = word.replace("state", "").replace("name", "");
    let fits =
        |names: &[&str]| names.iter().any(|it| *it == bare || Some(*it) == bare.strip_suffix('s'));
    HEADINGS.iter().find(|it| !word.is_empty() && word != "name" && fits(it.1)).map(|it| it.0)
}

fn rows(source: &Source, delimiter: u8) -> impl Iterator<Item = (StringRecord, Span)> {
    let reader = ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(source.text().as_bytes());
    // Nothing can go wrong in text that is UTF-8, with rows of any length.
    reader.into_records().flatten().map(|row| {
        let rest = source
            .text()
            .get(row.position().map_or(0, |it| it.byte() as usize)..)
            .unwrap_or_default();
        let line = rest.trim_start_matches(['\r', '\n']).split(['\r', '\n']).next().unwrap_or(rest);
        (row, source.span_of(line))
    })
}

pub(crate) fn read(source: &Source, name: &str, starts: &mut Starts) -> Parsed<Machine> {
    let is_heading = |row: &StringRecord| {
        [Column::From, Column::Event, Column::To]
            .iter()
            .all(|wanted| row.iter().any(|it| column(it) == Some(*wanted)))
    };
    let found = b",;\t|".iter().find_map(|it| {
        Some((*it, rows(source, *it).take(MOST_ROWS_ABOVE).position(|it| is_heading(&it.0))?))
    });
    let Some((delimiter, above)) = found else {
        let error =
            source.error(Span::default(), "no row has the headings `From`, `Event` and `To`");
        return Err(error.help(
            "give each transition a row. `Guard`, `Action` and `Output` are optional columns",
        ));
    };
    let mut rows = rows(source, delimiter).skip(above);
    let (headings, top) = rows.next().unwrap_or_default();
    let (columns, mut sketch) =
        (Vec::from_iter(headings.iter().map(column)), Sketch::new(source, name, top));
    for (at, heading) in headings.iter().map(str::trim).enumerate() {
        match columns[at] {
            None if !heading.is_empty() => sketch
                .assumptions
                .push((top, format!("the column `{heading}` is taken to be a comment"))),
            Some(own) if own != Column::Comment && columns[..at].contains(&columns[at]) => {
                return Err(
                    source.error(top, format!("`{heading}` means the same as an earlier column"))
                );
            }
            _ => {}
        }
    }
    let (region, mut first) = (sketch.here(), None);
    for (row, span) in rows.filter(|it| it.0 != headings) {
        let cell = |wanted| {
            columns
                .iter()
                .position(|it| *it == Some(wanted))
                .map(|at| tidied(row.get(at).unwrap_or_default()))
        };
        let [from, event, to, guard, action] =
            [Column::From, Column::Event, Column::To, Column::Guard, Column::Action]
                .map(|it| cell(it).unwrap_or_default());
        let is_beyond = |(at, text): (usize, &str)| at >= columns.len() && !text.trim().is_empty();
        if row.iter().enumerate().any(is_beyond)
            || row.iter().any(|it| {
                it.contains('\n')
                    && it
                        .lines()
                        .skip(1)
                        .any(|it| it.matches(char::from(delimiter)).count() + 1 >= columns.len())
            })
        {
            return Err(source.error(
                span,
                "this row has more cells than there are headings, or a quote that is never closed",
            ));
        } else if [&from, &event, &to, &guard].iter().all(|it| it.is_empty()) {
            continue;
        } else if let Some((what, _)) =
            [("From", &from), ("To", &to)].into_iter().find(|it| matches!(&**it.1, "" | "*" | "-"))
        {
            let error = source.error(span, format!("this row names no state under `{what}`"));
            return Err(error.help("name the state, also where it stays the same, and give no row to an event that is not allowed. `[*]` is the start, or the end"));
        }
        let mut end = |name: &str, star| {
            if name == "[*]" {
                Ok(sketch.marker(region, star, span))
            } else {
                sketch.named(name, region, true, span)
            }
        };
        let (from, to) = (end(&from, Shape::Start)?, end(&to, Shape::End)?);
        first.get_or_insert((from, span));
        let guard = guard
            .strip_prefix('[')
            .and_then(|it| it.strip_suffix(']'))
            .map_or(guard.clone(), tidied);
        let output = cell(Column::Output).map(|it| if it == "-" { String::new() } else { it });
        let caption = Caption {
            event,
            guard: if guard == "-" { String::new() } else { guard },
            action: output.clone().unwrap_or(action),
        };
        sketch.links.push(Link { from, to: Some(to), caption, output, span });
    }
    // Unless a row says otherwise, the first one leaves the initial state.
    if let Some((state, span)) =
        first.filter(|_| sketch.items.iter().all(|it| it.shape != Shape::Start))
    {
        let from = sketch.marker(region, Shape::Start, span);
        sketch.links.push(Link {
            from,
            to: Some(state),
            caption: Caption::default(),
            output: None,
            span,
        });
    }
    settle(sketch, starts, None)
}
