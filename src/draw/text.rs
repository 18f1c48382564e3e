//! Measuring and wrapping text in a monospaced font.

/// The advance of common monospaced fonts at 12 px, with a little to spare.
const COLUMN: f64 = 7.3;
pub(super) const LINE: f64 = 16.0;
const MOST_COLUMNS: usize = 46;
const MOST_LINES: usize = 8;
/// No-break spaces, since SVG drops ordinary ones at the start of a line.
const HANGING_INDENT: &str = "\u{a0}\u{a0}";

/// The text without the characters that XML forbids.
pub(super) fn printable(text: &str) -> String {
    let shown = |c: char| match c {
        '\n' => c,
        '\t' | '\r' => ' ',
        '\u{fffe}' | '\u{ffff}' => char::REPLACEMENT_CHARACTER,
        _ if c.is_control() => char::REPLACEMENT_CHARACTER,
        _ => c,
    };
    text.chars().map(shown).collect()
}

/// East Asian scripts and emoji take two columns.
fn columns(text: &str) -> usize {
    text.chars().map(|c| if c >= '\u{2e80}' { 2 } else { 1 }).sum()
}

pub(super) fn width(line: &str) -> f64 {
    columns(line) as f64 * COLUMN
}

/// The text in lines of bounded number and length. It ends with `…` if something is cut.
pub(super) fn wrapped(text: &str) -> Vec<String> {
    let mut lines = Vec::new();
    for paragraph in printable(text).lines() {
        let (mut rest, mut indent) = (paragraph, "");
        while lines.len() <= MOST_LINES && !rest.is_empty() {
            let (line, after) = rest.split_at(break_point(rest));
            lines.push(format!("{indent}{}", line.trim_end()));
            (rest, indent) = (after.trim_start(), HANGING_INDENT);
        }
    }
    if lines.len() > MOST_LINES {
        lines.truncate(MOST_LINES);
        lines[MOST_LINES - 1] += " …";
    }
    lines
}

/// Prefers to break before a label's effects, then between statements, then between words.
fn break_point(text: &str) -> usize {
    let Some((end, _)) = text.char_indices().nth(MOST_COLUMNS) else { return text.len() };
    let breaks = [(" / ", 1), ("; ", 2), (" && ", 1), (" || ", 1), (" ", 1), (",", 1), ("|", 1)];
    let found = |(mark, kept): (&str, usize)| {
        text[..end].rfind(mark).filter(|at| *at >= MOST_COLUMNS / 4).map(|at| at + kept)
    };
    breaks.into_iter().find_map(found).unwrap_or(end)
}
