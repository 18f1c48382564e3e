//! Statements. A keyword that `=`, `+=`, `-=`, `.` or `[` follows is a variable.

use super::expressions::{assigned, deadline, expr, postfix, range, timer, ty, typed};
use super::keywords::STATEMENTS;
use crate::error::Parsed;
use crate::model::BinaryOp;
use crate::syntax::ast::{Expr, ExprKind, Stmt, StmtKind};
use crate::syntax::cursor::Cursor;
use crate::syntax::lexer::Token;

pub(super) fn block(cursor: &mut Cursor) -> Parsed<Vec<Stmt>> {
    cursor.braced(&["emit", "assert", "let", ";"], statement)
}

fn assigns(cursor: &Cursor) -> bool {
    match cursor.peek(1).1 {
        "[" => !cursor.at("if") && !cursor.at("assert") || assigns_after_indices(cursor),
        next => matches!(next, "=" | "+=" | "-=" | "."),
    }
}

/// Tells `assert[i] = 1` from `assert [a, b] == c`.
fn assigns_after_indices(cursor: &Cursor) -> bool {
    let mut open = 0;
    let closed = (1..).map(|ahead| cursor.peek(ahead)).find(|(token, text)| {
        let outside = open == 0 && *text != "[";
        open += i32::from(*text == "[") - i32::from(*text == "]");
        outside || *token == Token::End
    });
    matches!(closed, Some((_, "=" | "+=" | "-=" | ".")))
}

fn statement(cursor: &mut Cursor) -> Parsed<Stmt> {
    let start = cursor.span();
    let kind = if cursor.peek(0).0 == Token::Name && assigns(cursor) {
        let place = match postfix(cursor)? {
            Expr { kind: ExprKind::Field(place, name), .. } if cursor.eat("(") => {
                let kind = StmtKind::Method(*place, name, cursor.list(")", expr)?);
                return Ok(Stmt { kind, span: cursor.since(start) });
            }
            place => place,
        };
        let op = match cursor.peek(0).1 {
            "=" => None,
            "+=" => Some(BinaryOp::Add),
            "-=" => Some(BinaryOp::Sub),
            _ => return Err(cursor.unexpected("`=`, `+=` or `-=`")),
        };
        cursor.advance();
        StmtKind::Assign(place, op, expr(cursor)?)
    } else if cursor.eat("emit") {
        let name = cursor.name("an output")?;
        let args = if cursor.eat("(") { cursor.list(")", expr)? } else { Vec::new() };
        let periodic = !assigns(cursor) && cursor.eat("every");
        StmtKind::Emit(name, args, periodic.then(|| expr(cursor)).transpose()?)
    } else if cursor.eat("if") {
        let (condition, then) = (expr(cursor)?, block(cursor)?);
        let otherwise = match !assigns(cursor) && cursor.eat("else") {
            true if cursor.at("if") => vec![cursor.nested(statement)?],
            true => block(cursor)?,
            false => Vec::new(),
        };
        StmtKind::If(condition, then, otherwise)
    } else if cursor.eat("for") {
        StmtKind::For(range(cursor)?, block(cursor)?)
    } else if cursor.at("let") || cursor.at("var") {
        let declare = if cursor.at("let") { StmtKind::Let } else { StmtKind::Var };
        cursor.advance();
        let name = cursor.identifier("a name")?;
        let ty = cursor.eat(":").then(|| ty(cursor)).transpose()?;
        declare(name, ty, assigned(cursor)?)
    } else if cursor.eat("choose") {
        let (name, ty) = typed(cursor)?;
        let is_limited = !assigns(cursor) && cursor.eat("where");
        if cursor.at("if") && cursor.source.line(cursor.span()) == cursor.source.line(start) {
            return Err(cursor
                .unexpected("`where`")
                .help("an `if` statement after `choose` needs a `;` or a line of its own"));
        }
        StmtKind::Choose(name, ty, is_limited.then(|| expr(cursor)).transpose()?)
    } else if cursor.eat("either") {
        let mut arms = vec![block(cursor)?];
        while cursor.peek(1).1 == "{" && cursor.eat("or") {
            arms.push(block(cursor)?);
        }
        if arms.len() == 1 {
            return Err(cursor.unexpected("`or`").help("write `either { } or { }`"));
        }
        StmtKind::Either(arms)
    } else if cursor.eat("unordered") {
        StmtKind::Unordered(block(cursor)?)
    } else if cursor.eat("assert") {
        StmtKind::Assert(expr(cursor)?)
    } else if cursor.eat("start") {
        let timer = timer(cursor)?;
        cursor.expect("=")?;
        StmtKind::Start(timer, deadline(cursor)?)
    } else if cursor.eat("stop") {
        StmtKind::Stop(timer(cursor)?)
    } else if cursor.eat("call") {
        let name = cursor.identifier("a proc")?;
        StmtKind::Call(name, if cursor.eat("(") { cursor.list(")", expr)? } else { Vec::new() })
    } else {
        let error = cursor.unexpected("a statement");
        return Err(match (cursor.peek(0).1, cursor.peek(1).1, cursor.peek(2).1) {
            ("->", ..) => error.help("the arrow goes before the block: `on go -> Next { }`"),
            (name, "+", "+") => error.help(format!("write `{name} += 1`")),
            (name, "-", "-") => error.help(format!("write `{name} -= 1`")),
            (name, op @ ("*" | "/" | "%"), "=") => {
                error.help(format!("write `{name} = {name} {op} ...`"))
            }
            (word, ..) => error.suggest(word, STATEMENTS),
        });
    };
    Ok(Stmt { kind, span: cursor.since(start) })
}
