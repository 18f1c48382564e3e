//! A position in the tokens of a file, with what every recursive-descent parser needs.

use logos::Logos;

use super::lexer::Token;
use crate::error::{Diagnostic, Parsed};
use crate::source::{Source, Span};

/// How deeply expressions, blocks and terms may nest.
const DEEPEST_NESTING: usize = 200;

/// A name as it was written, without its quotes.
#[derive(Clone, Debug)]
pub(crate) struct Name {
    pub text: String,
    pub span: Span,
}

pub(crate) struct Cursor<'s> {
    pub source: &'s Source,
    /// Ends with [`Token::End`].
    tokens: Vec<(Token, Span)>,
    position: usize,
    depth: usize,
    /// Mistakes that the parser has recovered from.
    pub errors: Vec<Diagnostic>,
}

impl<'s> Cursor<'s> {
    pub fn new(source: &'s Source) -> Self {
        let lexed = Token::lexer(source.text()).spanned();
        let mut tokens: Vec<(Token, Span)> =
            lexed.map(|(token, range)| (token.unwrap_or(Token::Stray), range.into())).collect();
        let end = tokens.last().map_or(0, |last| last.1.range().end);
        tokens.push((Token::End, (end..end).into()));
        Self { source, tokens, position: 0, depth: 0, errors: Vec::new() }
    }

    /// The token `ahead` places after the next one, and its text.
    pub fn peek(&self, ahead: usize) -> (Token, &'s str) {
        let (token, span) = self.tokens[(self.position + ahead).min(self.tokens.len() - 1)];
        (token, self.source.excerpt(span))
    }

    /// The span of the next token.
    pub fn span(&self) -> Span {
        self.tokens[self.position].1
    }

    /// From `start` to the end of the last token taken.
    pub fn since(&self, start: Span) -> Span {
        start.to(self.tokens[self.position.saturating_sub(1)].1)
    }

    /// Whether no line ends between the next token and the one `ahead` places after it.
    pub fn is_on_one_line(&self, ahead: usize) -> bool {
        let last = self.tokens[(self.position + ahead).min(self.tokens.len() - 1)].1;
        self.source.line(self.span()) == self.source.line(last)
    }

    pub fn at_end(&self) -> bool {
        self.peek(0).0 == Token::End
    }

    /// Whether the next token is this keyword or symbol.
    pub fn at(&self, text: &str) -> bool {
        self.peek(0).1 == text
    }

    pub fn advance(&mut self) -> Span {
        let span = self.span();
        self.position += usize::from(!self.at_end());
        span
    }

    pub fn eat(&mut self, text: &str) -> bool {
        self.at(text).then(|| self.advance()).is_some()
    }

    pub fn expect(&mut self, text: &str) -> Parsed<Span> {
        if self.at(text) { Ok(self.advance()) } else { Err(self.unexpected(&format!("`{text}`"))) }
    }

    /// An identifier. `what` completes "expected ...".
    pub fn identifier(&mut self, what: &str) -> Parsed<Name> {
        match self.peek(0) {
            (Token::Name, text) => Ok(Name { text: text.into(), span: self.advance() }),
            _ => Err(self.unexpected(what)),
        }
    }

    /// An identifier, or any text in double quotes.
    pub fn name(&mut self, what: &str) -> Parsed<Name> {
        let (Token::Quoted, quoted) = self.peek(0) else { return self.identifier(what) };
        let (mut text, mut chars) = (String::new(), quoted[1..quoted.len() - 1].chars());
        while let Some(next) = chars.next() {
            match (next, chars.clone().next()) {
                ('\\', Some('"' | '\\')) => text.extend(chars.next()),
                ('\\', Some('n')) => text.extend(chars.next().map(|_| '\n')),
                _ => text.push(next),
            }
        }
        Ok(Name { text, span: self.advance() })
    }

    /// The error "expected `what`, found ...".
    pub fn unexpected(&self, what: &str) -> Diagnostic {
        let found = match self.peek(0) {
            (Token::End, _) => "the end of the file".into(),
            (Token::Stray, text) if text.starts_with('"') => "a quote that is never closed".into(),
            (_, text) => format!("`{}`", text.chars().take(40).collect::<String>().escape_debug()),
        };
        let error = self.source.error(self.span(), format!("expected {what}, found {found}"));
        match (self.peek(0).1, self.peek(1).1) {
            ("#", _) | ("/", "*") => error.help("comments start with `//`"),

            ("~>", _) => error.help("`~>` stands once in a `response`; for each copy of a part, state it in the part's machine"),
("=>", _) => error.help("write `->`"),
            _ => error,
        }
    }

    /// The error for a token that is none of the keywords, with a suggestion.
    pub fn unexpected_keyword(&self, keywords: &[&str]) -> Diagnostic {
        let quoted = crate::step::listed(keywords.iter().map(|keyword| format!("`{keyword}`")));
        self.unexpected(&format!("one of {quoted}")).suggest(self.peek(0).1, keywords.to_vec())
    }

    /// Runs a parser one level deeper, within the limit on nesting.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == DEEPEST_NESTING {
            let message = format!("this nests deeper than the limit of {DEEPEST_NESTING} levels");
            return Err(self.source.error(self.span(), message));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// One or more items with this symbol between them.
    pub fn separated<T>(
        &mut self,
        by: &str,
        item: impl Fn(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(by) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Items with commas between them, up to and including `close`. A last comma is allowed.
    pub fn list<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(",") && !self.at(close) {
                return Err(self.unexpected(&format!("`,` or `{close}`")));
            }
        }
        Ok(items)
    }

    /// `{ item* }` with optional semicolons. After a mistake in an item it goes on at the next of
    /// the `keywords` in the same braces, so that one run reports several.
    pub fn braced<T>(
        &mut self,
        keywords: &[&str],
        item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let open = self.expect("{")?;
        let items = self.nested(|cursor| Ok(cursor.items(keywords, item)))?;
        if !self.eat("}") {
            return Err(self.source.error(open, "this `{` is never closed"));
        }
        Ok(items)
    }

    /// Items up to a closing brace or the end of the file, with the recovery of [`Self::braced`].
    pub fn items<T>(
        &mut self,
        keywords: &[&str],
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Vec<T> {
        let mut items = Vec::new();
        loop {
            while self.eat(";") {}
            if self.at_end() || self.at("}") {
                return items;
            }
            let start = self.position;
            match item(self) {
                Ok(parsed) => items.push(parsed),
                Err(error) => {
                    // A missing brace fails every enclosing item too, which is no news.
                    if !self.at_end() || self.errors.is_empty() {
                        self.errors.push(error);
                    }
                    self.recover(start, keywords);
                }
            }
        }
    }

    fn recover(&mut self, start: usize, keywords: &[&str]) {
        let failed_at = std::mem::replace(&mut self.position, start).max(start + 1);
        let mut open = 0usize;
        while !self.at_end() {
            let text = self.peek(0).1;
            if open == 0 && self.position >= failed_at && (text == "}" || keywords.contains(&text))
            {
                return;
            }
            open = (open + usize::from(text == "{")).saturating_sub(usize::from(text == "}"));
            self.advance();
        }
    }
}
