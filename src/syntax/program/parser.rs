//! Recursive descent over protocols, programs and rewrite systems.

use super::ast::{
    Block, Body, Catch, Clause, Item, OperationName, Procedure, State, Stmt, StmtKind, Term,
    TermKind,
};
use crate::error::Parsed;
use crate::source::Span;
use crate::syntax::cursor::Cursor;
use crate::syntax::lexer::Token;

const STATES: [&str; 3] = ["initial", "final", "state"];
const STATEMENTS: [&str; 8] =
    ["call", "return", "throw", "either", "loop", "try", "spawn", "scope"];
const CLAUSES: [&str; 4] = ["initial", "final", "error", ";"];

/// Parses one item. The cursor is at one of the keywords that start one.
pub(in crate::syntax) fn item(cursor: &mut Cursor) -> Parsed<Item> {
    let keyword = cursor.peek(0).1;
    cursor.advance();
    let name = cursor.name(&format!("a name for the {keyword}"))?;
    let body = match keyword {
        "protocol" => Body::Protocol(cursor.braced(&STATES, state)?),
        "program" => Body::Program(cursor.braced(&["proc"], procedure)?),
        _ => Body::Prs(cursor.braced(&CLAUSES, clause)?),
    };
    Ok(Item { name, body })
}

fn state(cursor: &mut Cursor) -> Parsed<State> {
    let (is_final, initial) = (cursor.eat("final"), cursor.eat("initial"));
    let is_final = is_final || cursor.eat("final");
    if !cursor.eat("state") {
        return Err(cursor.unexpected_keyword(&STATES));
    }
    let name = cursor.name("the state's name")?;
    let moves = cursor.braced(&[";"], |cursor| {
        let operation = cursor.name("an operation")?;
        cursor.expect("->")?;
        Ok((operation, cursor.name("a state")?))
    })?;
    Ok(State { name, initial, is_final, moves })
}

fn procedure(cursor: &mut Cursor) -> Parsed<Procedure> {
    cursor.expect("proc")?;
    Ok(Procedure { name: cursor.name("the procedure's name")?, body: block(cursor)? })
}

fn block(cursor: &mut Cursor) -> Parsed<Block> {
    cursor.braced(&STATEMENTS, statement)
}

/// Takes a keyword, unless a dot shows it to be the name of a protocol.
fn keyword(cursor: &mut Cursor, word: &str) -> Option<Span> {
    (cursor.at(word) && cursor.peek(1).1 != ".").then(|| cursor.advance())
}

fn statement(cursor: &mut Cursor) -> Parsed<Stmt> {
    let span = cursor.span();
    let word = STATEMENTS.into_iter().find(|word| keyword(cursor, word).is_some());
    let kind = match word {
        Some("call") => StmtKind::Call(cursor.name("a procedure")?),
        Some("return") => StmtKind::Return,
        Some("throw") => StmtKind::Throw(cursor.name("an exception")?),
        Some("either") => {
            let mut arms = vec![block(cursor)?];
            while keyword(cursor, "or").is_some() {
                arms.push(block(cursor)?);
            }
            StmtKind::Either(arms)
        }
        Some("loop") => StmtKind::Loop(block(cursor)?),
        Some("try") => try_statement(cursor)?,
        Some("spawn") => StmtKind::Spawn(block(cursor)?),
        Some(_) => StmtKind::Scope(block(cursor)?),
        None if cursor.peek(1).1 == "." => StmtKind::Operation(operation(cursor)?),
        None => {
            let error = cursor.unexpected("a statement, such as `Protocol.operation` or `call p`");
            return Err(error.suggest(cursor.peek(0).1, STATEMENTS));
        }
    };
    Ok(Stmt { kind, span })
}

fn try_statement(cursor: &mut Cursor) -> Parsed<StmtKind> {
    let (body, mut catches) = (block(cursor)?, Vec::new());
    while let Some(span) = keyword(cursor, "catch") {
        let exception =
            (!cursor.at("{")).then(|| cursor.name("an exception or `{`")).transpose()?;
        catches.push(Catch { exception, body: block(cursor)?, span });
    }
    let finally = keyword(cursor, "finally").map(|span| block(cursor).map(|body| (span, body)));
    Ok(StmtKind::Try { body, catches, finally: finally.transpose()? })
}

fn operation(cursor: &mut Cursor) -> Parsed<OperationName> {
    let protocol = cursor.name("a protocol")?;
    cursor.expect(".")?;
    Ok(OperationName { protocol, operation: cursor.name("an operation")? })
}

fn clause(cursor: &mut Cursor) -> Parsed<Clause> {
    // An atom may have a keyword's name, but then an operator follows it.
    if matches!(cursor.peek(1), (Token::Name | Token::Quoted, _) | (_, "(")) {
        if cursor.eat("initial") {
            return parallel(cursor).map(Clause::Initial);
        } else if cursor.eat("final") {
            return parallel(cursor).map(Clause::Final);
        } else if cursor.eat("error") {
            return parallel(cursor).map(Clause::Error);
        }
    }
    let (left, mut label) = (parallel(cursor)?, None);
    if cursor.eat("-") {
        cursor.expect("[")?;
        label = Some(operation(cursor)?);
        cursor.expect("]")?;
    }
    cursor.expect("->")?;
    Ok(Clause::Rule { left, operation: label, right: parallel(cursor)? })
}

fn parallel(cursor: &mut Cursor) -> Parsed<Term> {
    let sequence = |cursor: &mut Cursor| chain(cursor, ".", factor, TermKind::Sequence);
    chain(cursor, "||", sequence, TermKind::Parallel)
}

fn chain(
    cursor: &mut Cursor,
    operator: &str,
    operand: fn(&mut Cursor) -> Parsed<Term>,
    compose: fn(Vec<Term>) -> TermKind,
) -> Parsed<Term> {
    let (start, parts) = (cursor.span(), cursor.separated(operator, operand)?);
    Ok(match <[Term; 1]>::try_from(parts) {
        Ok([only]) => only,
        Err(parts) => Term { kind: compose(parts), span: cursor.since(start) },
    })
}

fn factor(cursor: &mut Cursor) -> Parsed<Term> {
    let start = cursor.span();
    let kind = if !cursor.eat("(") {
        TermKind::Atom(cursor.name("an atom, or `()` for the empty process")?.text)
    } else if cursor.eat(")") {
        TermKind::Sequence(Vec::new())
    } else {
        let inner = cursor.nested(parallel)?;
        cursor.expect(")")?;
        inner.kind
    };
    Ok(Term { kind, span: cursor.since(start) })
}
