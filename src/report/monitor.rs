//! The answer of `monitor`, for people.

use super::{Table, counted, headline};
use crate::monitor::Monitoring;
use crate::query::Verdict;

pub(super) fn text(model: &str, answer: &Monitoring) -> String {
    let size = format!("{} in {}", counted(answer.events, "line"), counted(answer.runs, "run"));
    let mut text = match answer.line {
        Some(line) => headline(Verdict::Violated, format!("{model} does not allow line {line}")),
        None if answer.verdict == Verdict::Holds => {
            headline(answer.verdict, format!("{model} allows the log: {size}"))
        }
        None => headline(
            answer.verdict,
            format!("{model} allows {size}, and the rest could not be judged"),
        ),
    };
    if answer.line.is_some() {
        text += &format!("\n{}\nin {}, it allows:\n", context(answer), answer.states.join(" or "));
        text.extend(answer.allowed.iter().map(|allowed| format!("  {allowed}\n")));
    }
    text.extend(answer.notes.iter().map(|note| format!("note: {note}\n")));
    text
}

fn context(answer: &Monitoring) -> Table {
    let mut table = Table::default();
    answer.context.iter().for_each(|(number, line)| table.row([&number.to_string(), line]));
    table
}
