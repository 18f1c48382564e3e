//! The text of an open file, and its places as the protocol counts them.

use line_index::{LineIndex, TextSize, WideEncoding, WideLineCol};
use logos::Logos;
use serde::{Deserialize, Serialize};

use crate::error::{Diagnostic, Error};
use crate::source::{Source, Span};
use crate::syntax;
use crate::syntax::lexer::Token;
use crate::syntax::symbols::{Kind, Symbol, Symbols};

/// Both count from 0, and the second in units of UTF-16.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Position {
    line: u32,
    character: u32,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub(super) struct Range {
    start: Position,
    end: Position,
}

#[derive(Clone, Copy)]
pub(super) enum Severity {
    Error = 1,
    Warning,
    Information,
    Hint,
}

/// What the editor shows at a place.
#[derive(Serialize)]
pub(super) struct Mark {
    range: Range,
    severity: u8,
    source: &'static str,
    message: String,
}

pub(super) struct Buffer {
    pub source: Source,
    pub symbols: Symbols,
    pub tokens: Vec<Span>,
    lines: LineIndex,
}

impl Buffer {
    pub fn new(name: &str, text: &str) -> Self {
        let tokens = Token::lexer(text).spanned().map(|it| it.1.into()).collect();
        Self {
            source: Source::new(name, text),
            symbols: syntax::symbols(text),
            tokens,
            lines: LineIndex::new(text),
        }
    }

    /// Names and types are checked once the syntax is right.
    pub fn mistakes(&self) -> Vec<Diagnostic> {
        syntax::parse(&self.source).map_or_else(Error::into_diagnostics, |file| file.mistakes())
    }

    pub fn mark(&self, span: Span, severity: Severity, message: String) -> Mark {
        Mark { range: self.range(span), severity: severity as u8, source: "distinguo", message }
    }

    pub fn range(&self, span: Span) -> Range {
        let [start, end] = [span.range().start, span.range().end].map(|offset| {
            let offset = self.source.text().floor_char_boundary(offset);
            let place = self
                .lines
                .to_wide(WideEncoding::Utf16, self.lines.line_col(TextSize::new(offset as u32)));
            place.map_or(Position::default(), |it| Position { line: it.line, character: it.col })
        });
        Range { start, end }
    }

    /// A position past the end of its line means that end.
    pub fn offset(&self, Position { line, character }: Position) -> usize {
        let (text, Some(whole)) = (self.source.text(), self.lines.line(line)) else {
            return self.source.text().len();
        };
        let length = text[whole].trim_end_matches(['\r', '\n']).len();
        let place = WideLineCol { line, col: character.min(length as u32) };
        let column = self.lines.to_utf8(WideEncoding::Utf16, place).map_or(0, |it| it.col as usize);
        text.floor_char_boundary(usize::from(whole.start()) + column.min(length))
    }

    /// A line that is counted from 1, without the space around it.
    pub fn line(&self, number: usize) -> Span {
        let whole = self.lines.line(number.saturating_sub(1) as u32);
        whole.map_or(Span::default(), |it| self.source.span_of(self.source.text()[it].trim()))
    }

    /// The tokens that start at the place or later.
    pub fn tokens_from(&self, offset: usize) -> &[Span] {
        &self.tokens[self.tokens.partition_point(|it| it.range().start < offset)..]
    }

    /// From its name to the end of its braces, if it has any.
    pub fn extent(&self, Symbol { name, kind, .. }: &Symbol) -> Span {
        let (rest, mut depth) = (self.tokens_from(name.span.range().end), 0);
        let text = |span: &Span| self.source.excerpt(*span);
        let has_braces = *kind == Kind::Proc
            || matches!(kind, Kind::Model | Kind::State | Kind::Type)
                && rest.first().map(text) == Some("{");
        if !has_braces {
            return name.span;
        }
        let closing = rest.iter().find(|it| {
            depth += i32::from(text(it) == "{") - i32::from(text(it) == "}");
            depth <= 0 && text(it) == "}"
        });
        name.span.to(closing.copied().unwrap_or((0..self.source.text().len()).into()))
    }
}
