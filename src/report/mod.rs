//! Results as text and as a page.

mod exhibit;
mod folding;
pub(crate) mod junit;
mod locate;
pub(crate) mod page;
mod run;
mod table;
mod trace;

pub(crate) use exhibit::{Exhibit, Standing};
pub(crate) use table::Table;
pub(crate) use trace::{first_few, trace_table};

use anstyle::{AnsiColor, Style};

pub(crate) use crate::step::counted;
use crate::verify::Verdict;

/// The text in the colour of a verdict. Printing drops the colour where it is not wanted.
pub(crate) fn painted(text: impl std::fmt::Display, verdict: Verdict) -> String {
    let colour = match verdict {
        Verdict::Holds => AnsiColor::Green,
        Verdict::Unknown => AnsiColor::Yellow,
        Verdict::Violated => AnsiColor::Red,
    };
    let style = Style::new().bold().fg_color(Some(colour.into()));
    format!("{style}{text}{style:#}")
}
