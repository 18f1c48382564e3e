//! The part of JavaScript that guards and actions may use. Scripts are parsed, never run.

use logos::Logos;

use crate::error::{Diagnostic, Parsed};
use crate::ids::ids;
use crate::model::BinaryOp;
use crate::source::{Source, Span};

ids! { ModelId }

/// This also bounds the depth of a term.
const MOST_TOKENS_IN_A_STATEMENT: usize = 1000;
const SUBSET: &str = "scripts may hold assignments, numbers, strings, Booleans and operators";

/// Names that a script cannot take for a variable of its own.
const RESERVED: [&str; 17] = [
    "true",
    "false",
    "null",
    "undefined",
    "NaN",
    "Infinity",
    "new",
    "this",
    "typeof",
    "void",
    "delete",
    "in",
    "if",
    "else",
    "var",
    "const",
    "function",
];

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"\s+|global\.|/\*([^*]|\*+[^*/])*\*+/")]
#[logos(skip(r"//[^\n]*", allow_greedy = true))]
enum Token {
    #[regex(r"[\p{XID_Start}_$][\p{XID_Continue}$]*")]
    Name,
    #[regex(r"((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][+\-]?[0-9]+)?")]
    Number,
    #[regex(r#""[^"\\\n]*"|'[^'\\\n]*'"#)]
    Text,
    #[regex(r"\|\||&&|[=!]==?|\+\+|--|[<>+\-*/%]=?|[()=!?:;,]")]
    Symbol,
}

/// A variable of one model, or of the global scope.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Name {
    pub model: Option<ModelId>,
    pub text: String,
}

#[derive(Clone, Debug)]
pub(super) struct Term {
    pub kind: TermKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(super) enum TermKind {
    Bool(bool),
    Number(f64),
    Text(String),
    Variable(Name),
    Not(Box<Term>),
    Binary(BinaryOp, Box<Term>, Box<Term>),
    If(Box<Term>, Box<Term>, Box<Term>),
}

impl Term {
    /// Arithmetic on literals is done here, in floating point as JavaScript does it.
    fn binary(op: BinaryOp, left: Term, right: Term) -> Self {
        let span = left.span.to(right.span);
        let kind = match (op, &left.kind, &right.kind) {
            (BinaryOp::Add, TermKind::Number(a), TermKind::Number(b)) => TermKind::Number(a + b),
            (BinaryOp::Sub, TermKind::Number(a), TermKind::Number(b)) => TermKind::Number(a - b),
            (BinaryOp::Mul, TermKind::Number(a), TermKind::Number(b)) => TermKind::Number(a * b),
            (BinaryOp::Div, TermKind::Number(a), TermKind::Number(b)) => TermKind::Number(a / b),
            (BinaryOp::Rem, TermKind::Number(a), TermKind::Number(b)) => TermKind::Number(a % b),
            (BinaryOp::Div, _, &TermKind::Number(b))
                if is_power_of_two(b) && (1.0 / b).is_normal() =>
            {
                let inverse = Term { kind: TermKind::Number(1.0 / b), span: right.span };
                TermKind::Binary(BinaryOp::Mul, left.into(), inverse.into())
            }
            _ => TermKind::Binary(op, left.into(), right.into()),
        };
        Self { kind, span }
    }

    pub fn literal(&self) -> Option<f64> {
        if let TermKind::Number(value) = self.kind { Some(value) } else { None }
    }

    /// This term and all that are inside it.
    pub fn parts(&self) -> Vec<&Term> {
        let (mut parts, mut next) = (vec![self], 0);
        while let Some(part) = parts.get(next) {
            match &part.kind {
                TermKind::Not(operand) => parts.push(operand),
                TermKind::Binary(_, left, right) => parts.extend([&**left, right]),
                TermKind::If(condition, then, otherwise) => {
                    parts.extend([&**condition, then, otherwise]);
                }
                _ => {}
            }
            next += 1;
        }
        parts
    }

    /// The variables that the term mentions.
    pub fn reads(&self) -> impl Iterator<Item = (&Name, Span)> {
        self.parts().into_iter().filter_map(|part| match &part.kind {
            TermKind::Variable(name) => Some((name, part.span)),
            _ => None,
        })
    }
}

/// Whether to multiply by this changes only the sign and the exponent of a float.
pub(super) fn is_power_of_two(value: f64) -> bool {
    value.is_normal() && value.to_bits().trailing_zeros() >= f64::MANTISSA_DIGITS - 1
}

#[derive(Clone, Debug)]
pub(super) struct Assignment {
    pub target: Name,
    pub value: Term,
    pub span: Span,
}

pub(super) struct Script<'a> {
    source: &'a Source,
    text: &'a str,
    /// The JSON string that holds the text, with its quotes.
    literal: Span,
    scope: Option<ModelId>,
    tokens: Vec<(Option<Token>, std::ops::Range<usize>)>,
    position: usize,
    statement_start: usize,
}

impl<'a> Script<'a> {
    pub fn new(source: &'a Source, text: &'a str, literal: Span, model: ModelId) -> Self {
        let tokens = Token::lexer(text).spanned().map(|(token, at)| (token.ok(), at)).collect();
        let scope = Some(model).filter(|_| !text.contains("global."));
        Self { source, text, literal, scope, tokens, position: 0, statement_start: 0 }
    }

    pub fn actions(mut self) -> Parsed<Vec<Assignment>> {
        let mut actions = Vec::new();
        while self.position < self.tokens.len() {
            if self.eat(";") {
                continue;
            }
            self.statement_start = self.position;
            actions.push(self.assignment()?);
            if !(self.eat(",") || self.eat(";") || self.starts_line()) {
                return Err(self.unexpected("`;`"));
            }
        }
        Ok(actions)
    }

    /// The condition, unless the guard is empty. A guard such as `ok = true` also has an effect.
    pub fn guard(mut self) -> Parsed<(Option<Term>, Option<Assignment>)> {
        let mut guard = (None, None);
        if self.peek(1).1 == "=" {
            let effect = self.assignment()?;
            if !matches!(effect.value.kind, TermKind::Bool(_)) {
                let error = self.source.error(effect.span, "this guard is an assignment");
                return Err(error.help("write `==` to compare"));
            }
            guard = (Some(effect.value.clone()), Some(effect));
        } else if !matches!(self.peek(0).1, "" | ";") {
            guard.0 = Some(self.term()?);
        }
        while self.eat(";") {}
        match self.position < self.tokens.len() {
            true => Err(self.unexpected("the end of the guard")),
            false => Ok(guard),
        }
    }

    fn assignment(&mut self) -> Parsed<Assignment> {
        let start = self.span();
        if matches!(self.peek(0).1, "var" | "let") && self.peek(1).0 == Some(Token::Name) {
            self.position += 1;
        }
        let prefix = ["++", "--"].into_iter().find(|symbol| self.eat(symbol));
        let (span, (token, text)) = (self.span(), self.peek(0));
        if token != Some(Token::Name) || RESERVED.contains(&text) {
            return Err(self.unexpected("an assignment"));
        }
        self.position += 1;
        let target = Name { model: self.scope, text: text.into() };
        let symbols = ["=", "++", "--", "+=", "-=", "*=", "/=", "%="];
        let symbol = prefix.or_else(|| symbols.into_iter().find(|symbol| self.eat(symbol)));
        let operand = match symbol.ok_or_else(|| self.unexpected("`=`, `+=` or `++`"))? {
            "++" | "--" => Term { kind: TermKind::Number(1.0), span },
            _ => self.term()?,
        };
        let old = Term { kind: TermKind::Variable(target.clone()), span };
        let value = match symbol.and_then(|symbol| operator(&symbol[..1])) {
            Some(op) => Term::binary(op, old, operand),
            None => operand,
        };
        Ok(Assignment { target, span: start.to(value.span), value })
    }

    fn term(&mut self) -> Parsed<Term> {
        let condition = self.operation(0)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let then = self.term()?;
        self.expect(":")?;
        let otherwise = self.term()?;
        let span = condition.span.to(otherwise.span);
        Ok(Term { kind: TermKind::If(condition.into(), then.into(), otherwise.into()), span })
    }

    fn operation(&mut self, loosest: u8) -> Parsed<Term> {
        // In JavaScript `<` binds more tightly than `==`.
        let level = |op: BinaryOp| 2 * op.precedence() + u8::from(op.symbol().contains(['<', '>']));
        let mut left = self.operand()?;
        while let Some(op) = operator(self.peek(0).1).filter(|op| level(*op) >= loosest) {
            self.position += 1;
            left = Term::binary(op, left, self.operation(level(op) + 1)?);
        }
        Ok(left)
    }

    fn operand(&mut self) -> Parsed<Term> {
        let (span, token) = (self.span(), self.peek(0));
        if self.position - self.statement_start > MOST_TOKENS_IN_A_STATEMENT {
            let message = format!("a statement has more than {MOST_TOKENS_IN_A_STATEMENT} tokens");
            return Err(self.source.error(span, message));
        }
        self.position += 1;
        let kind = match token {
            (_, "(") => return self.term().and_then(|inner| self.expect(")").map(|()| inner)),
            (_, "!") => {
                let operand = self.operand()?;
                let span = span.to(operand.span);
                return Ok(Term { kind: TermKind::Not(operand.into()), span });
            }
            (_, sign @ ("-" | "+")) => {
                // Unlike a difference, a product gives zero its sign.
                let one =
                    Term { kind: TermKind::Number(if sign == "-" { -1.0 } else { 1.0 }), span };
                return Ok(Term::binary(BinaryOp::Mul, one, self.operand()?));
            }
            (_, truth @ ("true" | "false")) => TermKind::Bool(truth == "true"),
            (Some(Token::Number), digits) => TermKind::Number(digits.parse().unwrap_or(f64::NAN)),
            (Some(Token::Text), quoted) => {
                TermKind::Text(quoted[1..quoted.len() - 1].replace("global.", ""))
            }
            (Some(Token::Name), text) if !RESERVED.contains(&text) => {
                TermKind::Variable(Name { model: self.scope, text: text.into() })
            }
            _ => {
                self.position -= 1;
                return Err(self.unexpected("a value"));
            }
        };
        Ok(Term { kind, span })
    }

    fn peek(&self, ahead: usize) -> (Option<Token>, &'a str) {
        let token = self.tokens.get(self.position + ahead);
        token.map_or((None, ""), |(token, at)| (*token, &self.text[at.clone()]))
    }

    /// Whether a statement may end here without a semicolon.
    fn starts_line(&self) -> bool {
        let before = self.tokens[self.position - 1].1.end;
        let next = self.tokens.get(self.position);
        next.is_none_or(|(_, at)| self.text[before..at.start].contains('\n'))
    }

    /// The next token; the whole script where JSON's escapes have moved its characters.
    fn span(&self) -> Span {
        let literal = self.literal.range();
        match self.tokens.get(self.position) {
            Some((_, at)) if literal.len() == self.text.len() + 2 => {
                (literal.start + 1 + at.start..literal.start + 1 + at.end).into()
            }
            _ => self.literal,
        }
    }

    fn eat(&mut self, symbol: &str) -> bool {
        let found = self.peek(0).1 == symbol;
        self.position += usize::from(found);
        found
    }

    fn expect(&mut self, symbol: &str) -> Parsed<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.unexpected(&format!("`{symbol}`"))) }
    }

    fn unexpected(&self, what: &str) -> Diagnostic {
        let rest = self.tokens.get(self.position).map_or("", |(_, at)| &self.text[at.start..]);
        if self.peek(0).0.is_none() && rest.starts_with(['"', '\'']) && rest.contains('\\') {
            let error = self.source.error(self.span(), "a string cannot have escapes with `\\`");
            return error.help("write the character itself; `'` and `\"` can enclose each other");
        }
        let message = match self.peek(0).1 {
            "" => format!("expected {what}, but the script ends"),
            found => format!("expected {what}, found `{}`", found.escape_debug()),
        };
        self.source.error(self.span(), message).help(SUBSET)
    }
}

fn operator(symbol: &str) -> Option<BinaryOp> {
    // Operands must be of one kind, so `===` and `==` mean the same.
    BinaryOp::from_symbol(if matches!(symbol, "===" | "!==") { &symbol[..2] } else { symbol })
}
