//! The nested lists of SMT-LIB.

use logos::Logos;

use crate::error::Parsed;
use crate::source::{Source, Span};

/// Generated files nest `let`s deeply, and all later stages recurse.
const DEEPEST_NESTING: usize = 20_000;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[\s\u{feff}]+")]
#[logos(skip(r";[^\n\r]*", allow_greedy = true))]
enum Token {
    #[token("(")]
    Open,
    #[token(")")]
    Close,
    #[regex(r"\|[^|]*\|")]
    Quoted,
    #[regex(r#""([^"]|"")*""#)]
    #[regex(r#"[^\s\u{feff}()|;"]+"#)]
    Word,
}

pub(super) struct Tree<'s> {
    pub kind: Kind<'s>,
    pub span: Span,
}

pub(super) enum Kind<'s> {
    /// A symbol without its bars, a keyword or a string.
    Word(&'s str),
    /// Anything else that begins with a digit.
    Numeral(&'s str),
    List(Vec<Tree<'s>>),
}

impl<'s> Tree<'s> {
    pub fn word(&self) -> Option<&'s str> {
        if let Kind::Word(word) = self.kind { Some(word) } else { None }
    }

    /// Nothing, if this is no list.
    pub fn items(&self) -> &[Self] {
        if let Kind::List(items) = &self.kind { items } else { &[] }
    }

    /// The word that a list begins with and what follows it, or a word alone.
    pub fn call(&self) -> Option<(&'s str, &[Self])> {
        match self.items().split_first() {
            Some((first, rest)) => Some((first.word()?, rest)),
            None => Some((self.word()?, &[])),
        }
    }
}

pub(super) fn parse(source: &Source) -> Parsed<Vec<Tree<'_>>> {
    let (mut open, mut items) = (Vec::<(Span, Vec<Tree>)>::new(), Vec::new());
    for (token, range) in Token::lexer(source.text()).spanned() {
        let (text, mut span) = (&source.text()[range.clone()], Span::from(range));
        let kind = match token.map_err(|()| source.error(span, "this quote is never closed"))? {
            Token::Open if open.len() == DEEPEST_NESTING => {
                let message =
                    format!("this nests deeper than the limit of {DEEPEST_NESTING} levels");
                return Err(source.error(span, message));
            }
            Token::Open => {
                open.push((span, std::mem::take(&mut items)));
                continue;
            }
            Token::Close => {
                let (start, outer) =
                    open.pop().ok_or_else(|| source.error(span, "this `)` closes nothing"))?;
                span = start.to(span);
                Kind::List(std::mem::replace(&mut items, outer))
            }
            Token::Quoted => Kind::Word(&text[1..text.len() - 1]),
            Token::Word if text.starts_with(|first: char| first.is_ascii_digit()) => {
                Kind::Numeral(text)
            }
            Token::Word => Kind::Word(text),
        };
        items.push(Tree { kind, span });
    }
    open.first().map_or(Ok(items), |(span, _)| Err(source.error(*span, "this `(` is never closed")))
}
