//! Colour, and lines that all texts share.

use anstyle::{AnsiColor, Style};

use crate::error::{self, Error};
use crate::query::Verdict;
use crate::step::{Params, describe_params};

/// The text in the colour of a verdict. Printing drops the colour where it is not wanted.
pub(super) fn painted(text: impl std::fmt::Display, verdict: Verdict) -> String {
    let colour = match verdict {
        Verdict::Holds => AnsiColor::Green,
        Verdict::Unknown => AnsiColor::Yellow,
        Verdict::Violated => AnsiColor::Red,
    };
    let style = Style::new().bold().fg_color(Some(colour.into()));
    format!("{style}{text}{style:#}")
}

/// The verdict, and what follows it on the first line.
pub(super) fn headline(verdict: Verdict, rest: impl std::fmt::Display) -> String {
    format!("{}: {rest}\n", painted(verdict, verdict))
}

/// A line with the values of the params after some words, if there are any.
pub(super) fn for_params(words: &str, params: &Params) -> String {
    if params.is_empty() { String::new() } else { format!("{words} {}\n", describe_params(params)) }
}

impl Error {
    /// The message for a terminal, with ANSI colour.
    pub fn in_colour(&self) -> String {
        match self {
            Self::Invalid(found) => error::render(found, &annotate_snippets::Renderer::styled()),
            _ => format!("{}: {self}", painted("error", Verdict::Violated)),
        }
    }
}
