//! Expressions, and the types, intervals and ranges that are built from them.

use distinguo_solvers::Number;

use crate::error::Parsed;
use crate::model::BinaryOp::{self, Add, And, Mul, Or};
use crate::model::BitOp;
use crate::syntax::ast::{Expr, ExprKind, Indexed, Interval, Range, Type};
use crate::syntax::cursor::{Cursor, Name};
use crate::syntax::lexer::Token;

const MOST_OPERANDS: usize = 10_000;
const MOST_DIGITS: usize = 10_000;

pub(crate) fn expr(cursor: &mut Cursor) -> Parsed<Expr> {
    let premise = cursor.nested(|cursor| chain(cursor, 0))?;
    if !cursor.eat("=>") {
        return Ok(premise);
    }
    let (start, conclusion) = (premise.span, cursor.nested(expr)?);
    let denied = Expr { kind: ExprKind::Not(Box::new(premise)), span: start };
    Ok(Expr {
        kind: ExprKind::Chain(Box::new(denied), vec![(Or, conclusion)]),
        span: cursor.since(start),
    })
}

/// An expression, or a range of times. The checker refuses a range that is no deadline.
pub(super) fn deadline(cursor: &mut Cursor) -> Parsed<Expr> {
    let low = expr(cursor)?;
    if cursor.at("..") {
        return Err(cursor.unexpected("`..=`").help("a range of deadlines includes its end"));
    }
    if !cursor.eat("..=") {
        return Ok(low);
    }
    let (start, high) = (low.span, expr(cursor)?);
    Ok(Expr { kind: ExprKind::Between(Box::new(low), Box::new(high)), span: cursor.since(start) })
}

pub(super) fn assigned(cursor: &mut Cursor) -> Parsed<Expr> {
    cursor.expect("=")?;
    expr(cursor)
}

fn chain(cursor: &mut Cursor, precedence: u8) -> Parsed<Expr> {
    if precedence > Mul.precedence() {
        return unary(cursor);
    }
    let operand = |cursor: &mut Cursor| match precedence + 1 == Add.precedence() {
        true => bits(cursor, 0),
        false => chain(cursor, precedence + 1),
    };
    let (first, mut rest) = (operand(cursor)?, Vec::new());
    while let Some(op) = BinaryOp::from_symbol(cursor.peek(0).1)
        && op.precedence() == precedence
    {
        let at = cursor.advance();
        if op.is_comparison() && !rest.is_empty() {
            let error = cursor.source.error(at, "comparisons do not chain");
            return Err(error.help("write `a < b && b < c`"));
        }
        if rest.len() == MOST_OPERANDS {
            let message = format!("this expression is past the limit of {MOST_OPERANDS} operands");
            return Err(cursor.source.error(at, message));
        }
        rest.push((op, operand(cursor)?));
    }
    if rest.is_empty() {
        return Ok(first);
    }
    let span = cursor.since(first.span);
    Ok(Expr { kind: ExprKind::Chain(Box::new(first), rest), span })
}

/// The bit operators bind between comparisons and sums.
fn bits(cursor: &mut Cursor, level: usize) -> Parsed<Expr> {
    const LEVELS: [&[BitOp]; 4] =
        [&[BitOp::Or], &[BitOp::Xor], &[BitOp::And], &[BitOp::Left, BitOp::Right]];
    let Some(ops) = LEVELS.get(level) else { return chain(cursor, Add.precedence()) };
    let (first, mut rest) = (bits(cursor, level + 1)?, Vec::new());
    while let Some(op) = ops.iter().find(|op| cursor.eat(op.symbol())) {
        rest.push((*op, bits(cursor, level + 1)?));
    }
    if rest.is_empty() {
        return Ok(first);
    }
    let span = cursor.since(first.span);
    Ok(Expr { kind: ExprKind::Bits(Box::new(first), rest), span })
}

fn unary(cursor: &mut Cursor) -> Parsed<Expr> {
    let start = cursor.span();
    let operator = match cursor.peek(0).1 {
        "!" => ExprKind::Not,
        "-" => ExprKind::Neg,
        _ => return state_test(cursor),
    };
    cursor.advance();
    let kind = operator(Box::new(cursor.nested(unary)?));
    Ok(Expr { kind, span: cursor.since(start) })
}

/// Whether `is` and a state come next. A variable may be called `is` too, and the next item may
/// begin with it.
fn tests_state(cursor: &Cursor) -> bool {
    let (token, name) = cursor.peek(1);
    let is_state =
        token == Token::Quoted || token == Token::Name && !super::keywords::is_keyword(name);
    cursor.at("is") && is_state && cursor.is_on_one_line(1)
}

fn state_test(cursor: &mut Cursor) -> Parsed<Expr> {
    let start = cursor.span();
    let part = match tests_state(cursor) && !matches!(cursor.peek(2).1, "=" | "+=" | "-=") {
        true => None,
        false => match postfix(cursor)? {
            part if tests_state(cursor) => Some(Box::new(part)),
            value => return Ok(value),
        },
    };
    cursor.advance();
    let kind = ExprKind::Is(part, cursor.name("a state")?);
    Ok(Expr { kind, span: cursor.since(start) })
}

pub(super) fn postfix(cursor: &mut Cursor) -> Parsed<Expr> {
    let operand = primary(cursor)?;
    indices(cursor, operand)
}

fn indices(cursor: &mut Cursor, array: Expr) -> Parsed<Expr> {
    if cursor.eat(".") {
        let name = cursor.name("a field")?;
        let field =
            Expr { span: cursor.since(array.span), kind: ExprKind::Field(Box::new(array), name) };
        return cursor.nested(|cursor| indices(cursor, field));
    }
    if !cursor.eat("[") {
        return Ok(array);
    }
    let index = expr(cursor)?;
    let span = array.span.to(cursor.expect("]")?);
    let indexed = Expr { kind: ExprKind::Index(Box::new(array), Box::new(index)), span };
    cursor.nested(|cursor| indices(cursor, indexed))
}

fn primary(cursor: &mut Cursor) -> Parsed<Expr> {
    let start = cursor.span();
    let folds = cursor.peek(1).0 == Token::Name
        && cursor.peek(2).1 == "in"
        && !matches!(cursor.peek(1).1, "for" | "on" | "emit" | "state" | "var");
    let kind = match cursor.peek(0) {
        (Token::Integer, _) => ExprKind::Integer(literal(cursor)?),
        (Token::Decimal, _) => ExprKind::Decimal(literal(cursor)?),
        (Token::Quoted, _) => ExprKind::Text(cursor.name("a string")?.text),
        (_, "(") => {
            cursor.advance();
            let inner = expr(cursor)?;
            cursor.expect(")")?;
            inner.kind
        }
        (_, "[") => {
            cursor.advance();
            ExprKind::List(cursor.list("]", expr)?)
        }
        (_, "if") => {
            cursor.advance();
            let (condition, then) = (expr(cursor)?, in_braces(cursor)?);
            cursor
                .expect("else")
                .map_err(|error| error.help("an `if` that gives a value needs both arms"))?;
            let otherwise =
                if cursor.at("if") { cursor.nested(primary)? } else { in_braces(cursor)? };
            ExprKind::If(Box::new(condition), Box::new(then), Box::new(otherwise))
        }
        (_, word @ ("all" | "any" | "sum" | "count")) if folds => {
            cursor.advance();
            let op = match word {
                "all" => And,
                "any" => Or,
                _ => Add,
            };
            let (range, mut body) = (range(cursor)?, in_braces(cursor)?);
            if word == "count" {
                let span = body.span;
                let [one, none] =
                    [1, 0].map(|it| Box::new(Expr { kind: ExprKind::Integer(it.into()), span }));
                body = Expr { kind: ExprKind::If(Box::new(body), one, none), span };
            }
            ExprKind::Fold(op, range, Box::new(body))
        }
        _ => {
            let name = cursor.identifier("an expression")?;
            // No block starts with `name:`.
            if cursor.at("{") && cursor.peek(1).0 == Token::Name && cursor.peek(2).1 == ":" {
                cursor.advance();
                let field = |cursor: &mut Cursor| {
                    let name = cursor.identifier("a field")?;
                    cursor.expect(":")?;
                    Ok((name, expr(cursor)?))
                };
                ExprKind::Struct(name, cursor.list("}", field)?)
            } else if cursor.eat("(") {
                ExprKind::Call(name, cursor.list(")", expr)?)
            } else {
                ExprKind::Name(name)
            }
        }
    };
    Ok(Expr { kind, span: cursor.since(start) })
}

fn in_braces(cursor: &mut Cursor) -> Parsed<Expr> {
    cursor.expect("{")?;
    let inner = deadline(cursor)?;
    cursor.expect("}")?;
    Ok(inner)
}

fn literal(cursor: &mut Cursor) -> Parsed<Number> {
    let digits = cursor.peek(0).1.replace('_', "").to_lowercase();
    let span = cursor.advance();
    let number = match digits.strip_prefix("0x") {
        _ if digits.len() > MOST_DIGITS => None,
        Some(hexadecimal) => Number::from_radix(hexadecimal, 16),
        None => digits.parse().ok(),
    };
    let message = || format!("this number is past the limit of {MOST_DIGITS} digits");
    number.ok_or_else(|| cursor.source.error(span, message()))
}

/// An expression without comparisons, as the bound of a range.
pub(super) fn bound(cursor: &mut Cursor) -> Parsed<Expr> {
    cursor.nested(|cursor| bits(cursor, 0))
}

pub(super) fn typed(cursor: &mut Cursor) -> Parsed<(Name, Type)> {
    let name = cursor.identifier("a name")?;
    cursor.expect(":").map_err(|error| error.help("write `name: type`, as in `count: 0..=9`"))?;
    Ok((name, ty(cursor)?))
}

pub(super) fn timer(cursor: &mut Cursor) -> Parsed<Indexed> {
    indexed(cursor, "a timer")
}

pub(super) fn indexed(cursor: &mut Cursor, what: &str) -> Parsed<Indexed> {
    let name = cursor.name(what)?;
    let index = cursor.eat("[").then(|| expr(cursor)).transpose()?;
    if index.is_some() {
        cursor.expect("]")?;
    }
    Ok(Indexed { name, index })
}

pub(crate) fn ty(cursor: &mut Cursor) -> Parsed<Type> {
    let ty = required_type(cursor)?;
    Ok(if cursor.at("?") { Type::Optional(Box::new(ty), cursor.advance()) } else { ty })
}

/// Tells `(0..=3)?` from `(N - 1)..=N`.
fn opens_type(cursor: &Cursor) -> bool {
    let mut open = 0;
    let end = (0..).map(|ahead| cursor.peek(ahead)).position(|(token, text)| {
        open += i32::from(text == "(") - i32::from(text == ")");
        open == 0 || token == Token::End
    });
    cursor.at("(") && end.is_some_and(|end| cursor.peek(end + 1).1 == "?")
}

fn required_type(cursor: &mut Cursor) -> Parsed<Type> {
    if opens_type(cursor) {
        cursor.advance();
        let inner = cursor.nested(ty)?;
        return cursor.expect(")").map(|_| inner);
    }
    if let (kind @ ("list" | "map"), "<") = (cursor.peek(0).1, cursor.peek(1).1) {
        let form = if kind == "list" {
            "write `list<type, capacity>`"
        } else {
            "write `map<key, value, capacity>`"
        };
        let part = |cursor: &mut Cursor| -> Parsed<_> {
            let part = cursor.nested(ty)?;
            cursor.expect(",").map_err(|error| error.help(form))?;
            Ok(Box::new(part))
        };
        cursor.advance();
        cursor.advance();
        let (first, second) = (part(cursor)?, (kind == "map").then(|| part(cursor)).transpose()?);
        let capacity = Box::new(bound(cursor)?);
        cursor.expect(">").map_err(|error| error.help(form))?;
        return Ok(match second {
            Some(value) => Type::Map(first, value, capacity),
            None => Type::List(first, capacity),
        });
    }

    if cursor.eat("[") {
        let cell = cursor.nested(ty)?;
        cursor.expect(";").map_err(|error| error.help("write `[type; length]`"))?;
        let length = expr(cursor)?;
        cursor.expect("]")?;
        return Ok(Type::Array(Box::new(cell), Box::new(length)));
    }
    match bound(cursor)? {
        Expr { kind: ExprKind::Name(name), .. } if !cursor.at("..=") && !cursor.at("..") => {
            Ok(Type::Named(name))
        }
        low => {
            cursor.expect("..=").map_err(|error| error.help("a range type is `low..=high`"))?;
            Ok(Type::Range(Box::new(low), Box::new(bound(cursor)?)))
        }
    }
}

pub(super) fn range(cursor: &mut Cursor) -> Parsed<Box<Range>> {
    let name = cursor.identifier("a name")?;
    cursor.expect("in")?;
    let low = bound(cursor)?;
    let high_included = cursor.at("..=");
    let high = (cursor.eat("..=") || cursor.eat("..")).then(|| bound(cursor)).transpose()?;
    Ok(Box::new(Range { name, low, high, high_included }))
}

pub(crate) fn interval(cursor: &mut Cursor) -> Parsed<Interval> {
    let start = cursor.span();
    let (low_included, low) = (bracket(cursor, "[", "(")?, expr(cursor)?);
    cursor.expect(",")?;
    let high = if cursor.eat("inf") { None } else { Some(expr(cursor)?) };
    let high_included = bracket(cursor, "]", ")")?;
    Ok(Interval { low, low_included, high, high_included, span: cursor.since(start) })
}

/// Takes one of two symbols, and says whether it was the first.
fn bracket(cursor: &mut Cursor, including: &str, excluding: &str) -> Parsed<bool> {
    let included = cursor.eat(including);
    if included || cursor.eat(excluding) {
        return Ok(included);
    }
    Err(cursor.unexpected(&format!("`{including}` or `{excluding}`")))
}
