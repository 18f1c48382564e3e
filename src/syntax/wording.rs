//! Models as their files have them, for those whose checked code no longer shows what was written.

use distinguo_solvers::Number;
use logos::Logos;

use super::ast::State;
use super::ast::{Member, StateMember};

use super::lexer::{Token, literal};

use crate::model::{Type, Wording};
use crate::source::{Source, Span};

/// The code on one line, without comments. `;` takes the place of a line end between statements.
pub(super) fn one_line(code: &str) -> String {
    let (mut line, mut end, mut last) = (String::new(), 0, "{");
    for (token, at) in Token::lexer(code).spanned() {
        let (gap, text) = (&code[end..at.start], &code[at.clone()]);
        let has_ended = last.ends_with(|it: char| it.is_alphanumeric() || "_)]}\"".contains(it));
        let begins =
            token == Ok(Token::Name) && !matches!(text, "else" | "or" | "where" | "every" | "at");
        if !gap.is_empty() && !line.is_empty() {
            line += if gap.contains('\n') && has_ended && begins { "; " } else { " " };
        }
        line += text;
        (end, last) = (at.end, text);
    }
    line
}

/// The same for code that holds no statements.
fn phrase(source: &Source, span: Span) -> String {
    let lines = source.excerpt(span).lines().map(one_line).filter(|line| !line.is_empty());
    lines.collect::<Vec<_>>().join(" ")
}

pub(super) fn wording(source: &Source, members: &[(Member, Span)]) -> Wording {
    let (mut wording, mut pending) = (Wording::default(), Vec::new());
    for (member, span) in members {
        match member {
            Member::State(State { members, .. }) | Member::Shared { members, .. } => {
                pending.extend(members)
            }
            Member::Inputs(_) | Member::Outputs(_) | Member::Const(..) => {}
            Member::Part(_) | Member::Channel(_) | Member::Wiring(_) => {}
            Member::Init(..) | Member::Proc(_) => {
                wording.declarations.push(one_line(source.excerpt(*span)))
            }
            _ => wording.declarations.push(phrase(source, *span)),
        }
    }
    while let Some(member) = pending.pop() {
        match member {
            StateMember::For(_, members) | StateMember::State(State { members, .. }) => {
                pending.extend(members)
            }
            StateMember::Entry(..) | StateMember::Exit(..) => {}
            StateMember::Defer(_) => {}
            StateMember::Invariant(it) => _ = wording.code.insert(it.span, phrase(source, it.span)),
            StateMember::Transition(it) => {
                let end =
                    it.target.as_ref().map_or(it.span.range().end, |name| name.span.range().start);
                let head = phrase(source, (it.span.range().start..end).into());
                let head = head
                    .rsplit_once("->")
                    .filter(|_| it.target.is_some())
                    .map_or(&*head, |it| it.0)
                    .trim_end();
                let mut label = match head.strip_prefix("may on ") {
                    Some(rest) => format!("may {rest}"),
                    None => head.strip_prefix("on ").unwrap_or(head).to_owned(),
                };
                let effects: Vec<_> =
                    it.body.iter().map(|it| one_line(source.excerpt(it.span))).collect();
                if !effects.is_empty() {
                    let effects = effects.join("; ");
                    let only = effects.strip_prefix("emit ").filter(|_| it.body.len() == 1);
                    label += &format!(" / {}", only.unwrap_or(&effects));
                }
                wording.code.insert(it.span, label);
            }
        }
    }
    wording
}

/// A constant as it is written.
pub(crate) fn constant(value: &Number, ty: &Type) -> String {
    match ty {
        Type::Text => literal(&crate::model::text::string(value)),
        _ if ty.is_real() && value.is_integer() => format!("{value}.0"),
        _ if value.decimal().is_none() => {
            let denominator = value.denominator();
            format!("({}.0 / {denominator})", value * &denominator)
        }
        _ => ty.value(value).to_string(),
    }
}
