//! The tokens of a `.dgo` file. Keywords are names: the parser knows where they are reserved.

use logos::Logos;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[\s\u{feff}]+")]
#[logos(skip(r"//[^\n\r]*", allow_greedy = true))]
pub(crate) enum Token {
    #[regex(r"[\p{XID_Start}_]\p{XID_Continue}*")]
    Name,
    #[regex(r#""([^"\\\n]|\\[^\n])*""#)]
    Quoted,
    #[regex(r"[0-9][0-9_]*|0[xX][0-9a-fA-F][0-9a-fA-F_]*")]
    Integer,
    #[regex(r"[0-9][0-9_]*\.[0-9][0-9_]*")]
    Decimal,
    #[regex(r"[-=~]>|\.\.=?|\|\||&&|<<|>>|[=!<>+\-]=|[{}()\[\],;:.=<>+\-*/%!&|^?]")]
    Symbol,
    /// Text that is no token.
    Stray,
    End,
}

pub(crate) fn is_identifier(name: &str) -> bool {
    let mut tokens = Token::lexer(name);
    tokens.next() == Some(Ok(Token::Name)) && tokens.slice() == name
}

/// A name as it is written: in quotes unless it is an identifier.
pub(crate) fn quoted(name: &str) -> String {
    if is_identifier(name) { name.into() } else { literal(name) }
}

/// A string as it is written.
pub(crate) fn literal(name: &str) -> String {
    format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}
