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

/// Where each value is written, with its quotes.
#[derive(Clone, Copy, Default)]
pub(super) struct Attributes([Span; KEYS.len()]);

impl Attributes {
    pub fn get(&self, key: Key) -> Option<Span> {
        Some(self.0[key as usize]).filter(|span| *span != Span::default())
    }

    /// The text of a value; empty if there is none.
    pub fn text<'s>(&self, key: Key, source: &'s Source) -> Cow<'s, str> {
        text(source, self.0[key as usize])
    }

    pub fn set(&mut self, key: &str, value: Span) {
        if let Some(at) = KEYS.iter().position(|known| *known == key) {
            self.0[at] = value;
        }
    }

    pub fn update(&mut self, given: &Self) {
        let pairs = self.0.iter_mut().zip(given.0).filter(|pair| pair.1 != Span::default());
        pairs.for_each(|(own, given)| *own = given);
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
