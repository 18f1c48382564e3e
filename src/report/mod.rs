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

/// `1 input` or `20,000 inputs`.
pub(crate) fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{} {noun}{}", indicatif::HumanCount(count), if count == 1 { "" } else { "s" })
}
