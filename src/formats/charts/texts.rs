//! Finding the state diagrams in a file of Mermaid, PlantUML or Markdown.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use super::settle::settle;
use super::sketch::Sketch;
use super::uml::{self, Flavour};
use crate::error::{Error, Result};
use crate::formats::starts::Starts;
use crate::model::Machine;
use crate::source::{Source, Span};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wrapping {
    Mermaid,
    Plantuml,
    Markdown,
}

type Lines<'t> = Vec<&'t str>;

/// The line that begins a diagram, and those that follow.
struct Diagram<'t> {
    flavour: Flavour,
    header: &'t str,
    lines: Lines<'t>,
}

/// Of several diagrams, `wanted` picks one by its number.
pub(crate) fn read(
    source: &Source,
    name: &str,
    wrapping: Wrapping,
    wanted: Option<&str>,
    starts: &mut Starts,
) -> Result<Machine> {
    let lines = || source.text().split(['\n', '\r']).collect();
    let (mut all, cause) = match wrapping {
        Wrapping::Mermaid if source.text().trim_start().starts_with("```") => {
            (fenced(source.text()), "this holds no state diagram")
        }
        Wrapping::Mermaid => (
            Vec::from_iter(mermaid(lines())),
            "a state diagram in Mermaid begins with `stateDiagram-v2`",
        ),
        Wrapping::Plantuml => (plantuml(lines()), "a diagram in PlantUML begins with `@startuml`"),
        Wrapping::Markdown => (
            fenced(source.text()),
            "this has no `mermaid` or `plantuml` block with a state diagram",
        ),
    };
    let count = all.len();
    if count == 0 {
        return Err(source.error(Span::default(), cause).into());
    }
    let number = wanted
        .map_or(Some(1), |it| it.parse().ok())
        .filter(|it| (1..=count).contains(it))
        .ok_or_else(|| {
            Error::Usage(format!(
                "the state diagrams of {} go by their numbers, from `:1` to `:{count}`",
                source.name()
            ))
        })?;
    let Diagram { flavour, header, lines } = all.swap_remove(number - 1);
    let mut sketch = Sketch::new(source, name, source.span_of(header.trim()));
    if count > 1 && wanted.is_none() {
        let text = format!(
            "this is the first of {count} state diagrams; `{}:2` names the next",
            source.name()
        );
        sketch.assumptions.push((source.span_of(header), text));
    }
    uml::read(&mut sketch, flavour, lines.into_iter().map(|it| (it, source.span_of(it.trim()))))?;
    Ok(settle(sketch, starts, (count > 1).then_some(number))?)
}

fn mermaid(lines: Lines) -> Option<Diagram> {
    let at = lines.iter().position(|it| it.trim_start().starts_with("stateDiagram"))?;
    // Before it there may be only settings and comments.
    let mut is_within = false;
    let is_preamble = |line: &&str| {
        let (line, was_within) = (line.trim(), is_within);
        is_within =
            (is_within ^ (line == "---") || line.starts_with("%%{")) && !line.ends_with("}%%");
        was_within || is_within || line.is_empty() || line.starts_with("%%")
    };
    let rest = lines[at].trim_start().trim_start_matches("stateDiagram").trim_start_matches("-v2");
    lines[..at].iter().all(is_preamble).then(|| Diagram {
        flavour: Flavour::Mermaid,
        header: lines[at],
        lines: [&[rest], &lines[at + 1..]].concat(),
    })
}

fn plantuml(lines: Lines) -> Vec<Diagram> {
    let is = |word: &'static str| move |line: &&str| line.trim_start().starts_with(word);
    let headers = lines.iter().copied().filter(is("@startuml"));
    let bodies = lines
        .split(is("@startuml"))
        .skip(1)
        .map(|rest| rest.split(is("@enduml")).next().unwrap_or(rest));
    headers
        .zip(bodies)
        .map(|(header, lines)| Diagram { flavour: Flavour::Plantuml, header, lines: lines.into() })
        .collect()
}

fn fenced(text: &str) -> Vec<Diagram<'_>> {
    let (mut all, mut block) = (Vec::new(), None::<(String, Lines)>);
    for (event, range) in Parser::new(text).into_offset_iter() {
        match (event, &mut block) {
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))), _) => {
                block = Some((language.to_lowercase(), Vec::new()))
            }
            (Event::Text(_), Some((_, lines))) => {
                lines.extend(text[range].split(['\n', '\r']).filter(|it| !it.trim().is_empty()))
            }
            (Event::End(TagEnd::CodeBlock), _) => match block.take() {
                Some((language, lines)) if language.contains("mermaid") => {
                    all.extend(mermaid(lines))
                }
                // PlantUML does not say which kind of diagram it is.
                Some((language, lines))
                    if language.contains("uml")
                        && lines.iter().any(|it| {
                            it.contains("[*]") || it.trim_start().starts_with("state ")
                        }) =>
                {
                    let found = plantuml(lines.clone());
                    all.extend(found.is_empty().then(|| Diagram {
                        flavour: Flavour::Plantuml,
                        header: lines[0],
                        lines,
                    }));
                    all.extend(found);
                }
                _ => {}
            },
            _ => {}
        }
    }
    all
}
