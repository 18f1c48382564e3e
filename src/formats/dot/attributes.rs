//! The attributes that can carry meaning, and the text that their values stand for.

use std::borrow::Cow;

use logos::Logos;

use super::lexer::Token;
use crate::source::{Source, Span};

#[derive(Clone, Copy)]
pub(super) enum Key {
    Label,
    Resets,
    Timers,
    Shape,
    Style,
    Peripheries,
    /// Which ends of an edge have arrowheads.
    Direction,
    /// A second label, beside the node.
    Aside,
    /// Names one of several edges between two nodes.
    Name,
    /// What a label stands for, where its text alone would not say.
    Json,
}

const KEYS: [&str; 10] =
    ["label", "resets", "timers", "shape", "style", "peripheries", "dir", "xlabel", "key", "json"];

/// Where each value is written, with its quotes. A large machine has a million edges with a label
/// alone, so the rest is kept aside.
#[derive(Clone, Default)]
pub(super) struct Attributes {
    label: Span,
    others: Option<Box<[Span; KEYS.len()]>>,
}

impl Attributes {
    pub fn get(&self, key: Key) -> Option<Span> {
        let span = match key {
            Key::Label => self.label,
            _ => self.others.as_ref()?[key as usize],
        };
        Some(span).filter(|span| *span != Span::default())
    }

    /// The text of a value; empty if there is none.
    pub fn text<'s>(&self, key: Key, source: &'s Source) -> Cow<'s, str> {
        self.get(key).map_or(Cow::Borrowed(""), |span| text(source, span))
    }

    pub fn set(&mut self, key: &str, value: Span) {
        match KEYS.iter().position(|known| *known == key) {
            Some(at) if at == Key::Label as usize => self.label = value,
            Some(at) => self.others.get_or_insert_default()[at] = value,
            None => {}
        }
    }

    pub fn update(&mut self, given: &Self) {
        self.label = given.get(Key::Label).unwrap_or(self.label);
        if let Some(given) = &given.others {
            let pairs = self.others.get_or_insert_default().iter_mut().zip(**given);
            pairs.filter(|pair| pair.1 != Span::default()).for_each(|(own, given)| *own = given);
        }
    }
}

/// The text that a name or a value stands for. HTML loses only its outer brackets.
pub(super) fn text(source: &Source, span: Span) -> Cow<'_, str> {
    decoded(source.excerpt(span), false)
}

/// The same for a label, in which `\n`, `\l` and `\r` end a line.
pub(super) fn label_text(source: &Source, span: Span) -> Cow<'_, str> {
    decoded(source.excerpt(span), true)
}

fn decoded(written: &str, is_label: bool) -> Cow<'_, str> {
    let Some(inner) = written.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else {
        let html = written.strip_prefix('<').and_then(|rest| rest.strip_suffix('>'));
        return html.unwrap_or(written).into();
    };
    if !inner.bytes().any(|byte| byte == b'\\' || byte == b'"') {
        return inner.into();
    }
    let pieces = Token::lexer(written.as_bytes()).spanned();
    let pieces = pieces.filter(|(token, _)| *token == Ok(Token::Quoted));
    let plain = pieces.map(|(_, at)| unescape(&written[at.start + 1..at.end - 1], is_label));
    plain.collect::<String>().into()
}

fn unescape(quoted: &str, is_label: bool) -> String {
    let escapes = if is_label { "\"\\\r\nnlr" } else { "\"\\\r\n" };
    let (mut plain, mut characters) = (String::new(), quoted.chars().peekable());
    while let Some(character) = characters.next() {
        match characters.next_if(|next| character == '\\' && escapes.contains(*next)) {
            None => plain.push(character),
            Some('\r') => drop(characters.next_if_eq(&'\n')),
            Some('\n') => {}
            Some('n' | 'l' | 'r') => plain.push('\n'),
            Some(escaped) => plain.push(escaped),
        }
    }
    plain
}
