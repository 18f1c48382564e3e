//! The tokens of a DOT file.

use logos::{Lexer, Logos};

/// Matches bytes rather than characters, which is faster and is how DOT defines its names.
#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(utf8 = false)]
// Text that was copied from a web page has no-break spaces, which are the bytes C2 A0.
#[logos(skip br"([ \t\r\n\x0b\x0c]|\xc2\xa0)+")]
#[logos(skip(br"(//|#)[^\n\r]*", allow_greedy = true))]
#[logos(skip br"/\*([^*]|\*+[^*/])*\*+/")]
pub(super) enum Token {
    /// A name or a numeral.
    #[regex(br"([a-zA-Z0-9_.\x80-\xc1\xc3-\xff]|\xc2[\x80-\x9f\xa1-\xbf])+|-[0-9.]+")]
    Bare,
    #[regex(br#""([^"\\]|\\[\x00-\xff])*""#)]
    Quoted,
    #[token(b"<", close_html)]
    Html,
    #[token(b"->")]
    Arrow,
    #[token(b"--")]
    Dash,
    #[token(b"{")]
    OpenBrace,
    #[token(b"}")]
    CloseBrace,
    #[token(b"[")]
    OpenBracket,
    #[token(b"]")]
    CloseBracket,
    #[token(b"=")]
    Equals,
    #[token(b":")]
    Colon,
    #[token(b"+")]
    Plus,
    #[token(b";")]
    Semicolon,
    #[token(b",")]
    Comma,
    /// Text that is no token.
    Stray,
    End,
}

/// An HTML string runs to the `>` that balances its `<`.
fn close_html(lexer: &mut Lexer<Token>) -> bool {
    let mut depth = 1;
    let balanced = |byte: &u8| {
        depth += i32::from(*byte == b'<') - i32::from(*byte == b'>');
        depth == 0
    };
    lexer.remainder().iter().position(balanced).map(|end| lexer.bump(end + 1)).is_some()
}
