//! The `interface` item as it is written, and its parser.

use super::ast::{Expr, Interval};
use super::cursor::{Cursor, Name};
use super::lexer::Token;
use super::parser::{expr, interval};
use crate::error::Parsed;
use crate::source::Span;

const CLAUSES: [&str; 3] = ["at", "every", "needs"];
const SEGMENTS: [&str; 3] = ["normal", "abnormal", "on"];
const MEMBERS: [&str; 10] =
    ["at", "every", "needs", "since", "step", "normal", "abnormal", "on", "initial", "state"];

#[derive(Debug)]
pub(crate) struct Item {
    /// Of the machine or system.
    pub name: Name,
    pub signals: Vec<(Name, Vec<Member>)>,
}

#[derive(Debug)]
pub(crate) enum Member {
    Clause(Clause),
    Since(Vec<Cue>),
    Step(Expr),
    /// One more class, beside the derived ones.
    Segment(Segment),
    State {
        name: Name,
        initial: bool,
        segments: Vec<Segment>,
    },
}

#[derive(Debug)]
pub(crate) enum Clause {
    /// Ranges on one axis, each perhaps with the name of its class. The span is the axis's.
    Ranges(Axis, Span, Vec<(Option<Name>, Range)>),
    Needs(Vec<Cue>),
}

#[derive(Debug)]
pub(crate) enum Axis {
    Argument(Name),
    Time,
    Period,
}

#[derive(Debug)]
pub(crate) enum Range {
    Single(Expr),
    Interval(Box<Interval>),
}

/// `output(args)` or `input.class`.
#[derive(Debug)]
pub(crate) struct Cue {
    pub name: Name,
    /// `None` stands for `_`.
    pub args: Option<Vec<Option<Expr>>>,
    pub class: Vec<Name>,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) struct Segment {
    /// `None` for `on`, whose cues are its first clause.
    pub label: Option<Name>,
    pub abnormal: bool,
    pub target: Option<Name>,
    pub clauses: Vec<Clause>,
    pub span: Span,
}

/// Parses one item. The cursor is at `interface`.
pub(crate) fn item(cursor: &mut Cursor) -> Parsed<Item> {
    cursor.advance();
    let name = cursor.name("the name of a machine or system")?;
    let signal =
        |cursor: &mut Cursor| Ok((cursor.name("an input")?, cursor.braced(&MEMBERS, member)?));
    Ok(Item { name, signals: cursor.braced(&[], signal)? })
}

fn member(cursor: &mut Cursor) -> Parsed<Member> {
    if at_argument(cursor, 0) || CLAUSES.iter().any(|keyword| cursor.at(keyword)) {
        clause(cursor).map(Member::Clause)
    } else if cursor.eat("since") {
        cursor.separated(",", cue).map(Member::Since)
    } else if cursor.eat("step") {
        expr(cursor).map(Member::Step)
    } else if cursor.at("normal") || cursor.at("abnormal") {
        segment(cursor).map(Member::Segment)
    } else if cursor.at("initial") || cursor.at("state") {
        let initial = cursor.eat("initial");
        cursor.expect("state")?;
        let name = cursor.name("a state")?;
        Ok(Member::State { name, initial, segments: cursor.braced(&SEGMENTS, segment)? })
    } else {
        let keywords = MEMBERS.into_iter().filter(|keyword| *keyword != "on");
        let error = cursor.unexpected("`argument: classes`, `at`, `every`, `needs` or a class");
        Err(error.suggest(cursor.peek(0).1, keywords))
    }
}

fn at_argument(cursor: &Cursor, ahead: usize) -> bool {
    cursor.peek(ahead).0 == Token::Name && cursor.peek(ahead + 1).1 == ":"
}

fn clause(cursor: &mut Cursor) -> Parsed<Clause> {
    let span = cursor.span();
    let axis = if at_argument(cursor, 0) {
        let name = cursor.identifier("an argument")?;
        cursor.advance();
        Axis::Argument(name)
    } else if cursor.eat("at") {
        Axis::Time
    } else if cursor.eat("every") {
        Axis::Period
    } else if cursor.eat("needs") {
        return cursor.separated(",", cue).map(Clause::Needs);
    } else {
        let error = cursor.unexpected("`argument: range`, `at`, `every` or `needs`");
        return Err(error.suggest(cursor.peek(0).1, CLAUSES));
    };
    let class = |cursor: &mut Cursor| {
        let label = at_label(cursor).then(|| cursor.identifier("a class")).transpose()?;
        Ok((label, range(cursor)?))
    };
    Ok(Clause::Ranges(axis, span, cursor.separated(",", class)?))
}

/// Whether the next name labels a range, rather than starting one. Spaces tell `cold -5..=0` from
/// `MAX - 5..=MAX`, and `warm [0, 1]` from `LIMITS[0]`.
fn at_label(cursor: &Cursor) -> bool {
    let after = &cursor.source.text()[cursor.span().range().end..];
    let starts_range = match cursor.peek(1) {
        (Token::Integer | Token::Decimal, _) | (_, "[" | "(") => true,
        (_, "-") => {
            !after.trim_start().get(1..).is_some_and(|r| r.starts_with(char::is_whitespace))
        }
        (Token::Name, word) => !MEMBERS.contains(&word) && !at_argument(cursor, 1),
        _ => false,
    };
    cursor.peek(0).0 == Token::Name && after.starts_with(char::is_whitespace) && starts_range
}

fn range(cursor: &mut Cursor) -> Parsed<Range> {
    if cursor.at("[") || cursor.at("(") && opens_interval(cursor) {
        return Ok(Range::Interval(Box::new(interval(cursor)?)));
    }
    let low = expr(cursor)?;
    let high_included = cursor.eat("..=");
    if !high_included && !cursor.eat("..") {
        return Ok(Range::Single(low));
    }
    let (high, span) = (Some(expr(cursor)?), cursor.since(low.span));
    Ok(Range::Interval(Box::new(Interval { low, low_included: true, high, high_included, span })))
}

/// Tells `(0, 5]` from `(A + B) / 2`.
fn opens_interval(cursor: &Cursor) -> bool {
    let mut depth = 1;
    for ahead in 1.. {
        match cursor.peek(ahead) {
            (_, ",") if depth == 1 => return true,
            (_, "(" | "[") => depth += 1,
            (_, ")" | "]") if depth > 1 => depth -= 1,
            (Token::End, _) | (_, ")" | "]") => break,
            _ => {}
        }
    }
    false
}

fn cue(cursor: &mut Cursor) -> Parsed<Cue> {
    let name = cursor.name("an output or an input")?;
    let arg = |cursor: &mut Cursor| (!cursor.eat("_")).then(|| expr(cursor)).transpose();
    let args = cursor.eat("(").then(|| cursor.list(")", arg)).transpose()?;
    let mut class = Vec::new();
    while args.is_none() && cursor.eat(".") {
        class.push(cursor.name("a class")?);
    }
    Ok(Cue { span: cursor.since(name.span), name, args, class })
}

fn segment(cursor: &mut Cursor) -> Parsed<Segment> {
    let (start, abnormal) = (cursor.span(), cursor.at("abnormal"));
    let (label, mut clauses) = if cursor.eat("on") {
        (None, vec![Clause::Needs(cursor.separated(",", cue)?)])
    } else if cursor.eat("normal") || cursor.eat("abnormal") {
        (Some(cursor.identifier("the name of a class")?), Vec::new())
    } else {
        return Err(cursor.unexpected_keyword(&SEGMENTS));
    };
    let target = cursor.eat("->").then(|| cursor.name("a state")).transpose()?;
    let span = cursor.since(start);
    if cursor.at("{") {
        clauses.extend(cursor.braced(&CLAUSES, clause)?);
    }
    Ok(Segment { label, abnormal, target, clauses, span })
}
