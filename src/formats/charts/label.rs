//! The words on an arrow of a diagram: `event [guard] / action`, each of them optional.

use crate::formats::syntaxes::closing;
use crate::model::hierarchy::Caption;

pub(super) fn tidied(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

pub(super) fn parse(text: &str) -> Caption {
    // The slash of `GET /cart` belongs to the event.
    let divides = |at: usize| {
        let is_path = text[..=at].rsplit_once(' ').is_some_and(|it| it.1.starts_with('/'));
        !is_path
            || text[at + 1..].chars().next().is_none_or(|it| it == ' ') && text[..at].ends_with(' ')
    };
    // So do the brackets of `items[0] removed`.
    let guards = |at: usize| {
        closing(&text[at..]).is_some_and(|end| {
            !text[..at].ends_with(char::is_alphanumeric)
                || !text[at + end + 1..].trim_start().starts_with(char::is_alphanumeric)
        })
    };
    let mut depth = 0;
    let first = text.char_indices().find(|(at, it)| {
        depth += i32::from(*it == '(') - i32::from(*it == ')');
        depth <= 0 && (*it == '[' && guards(*at) || *it == '/' && divides(*at))
    });
    let (event, rest) = text.split_at(first.map_or(text.len(), |it| it.0));
    let (guard, rest) = match closing(rest).filter(|_| rest.starts_with('[')) {
        Some(end) => (&rest[1..end], rest[end + 1..].trim_start()),
        None => ("", rest),
    };
    let (more, action) = rest.split_once('/').unwrap_or((rest, ""));
    Caption {
        event: tidied(&format!("{event} {more}")),
        guard: tidied(guard),
        action: tidied(action),
    }
}

/// `open, unlock` lists two events, but a comma in prose or among arguments does not.
pub(super) fn events(text: &str) -> Vec<&str> {
    let pieces = Vec::from_iter(text.split(',').map(str::trim));
    let is_word = |it: &&str| {
        !it.is_empty()
            && it
                .trim_end_matches("()")
                .chars()
                .all(|it| it.is_alphanumeric() || "_.-".contains(it))
    };
    if pieces.iter().all(is_word) { pieces } else { vec![text] }
}
