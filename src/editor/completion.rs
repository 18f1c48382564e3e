//! The names and keywords that fit a place. The words before it decide, since the text there is seldom whole.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::buffer::Buffer;
use super::navigation::described;
use crate::source::Span;
use crate::syntax::keywords::{ITEMS, MEMBERS, OTHERS, STATE_MEMBERS, STATEMENTS};
use crate::syntax::lexer::{is_identifier, quoted};
use crate::syntax::symbols::{Kind, Symbol, SymbolId};

const KEYWORD: u8 = 14;

impl Buffer {
    pub fn completions(&self, offset: usize) -> Value {
        let text = |span: &Span| self.source.excerpt(*span);
        let mut before = &self.tokens[..self.tokens.len() - self.tokens_from(offset).len()];
        if let [rest @ .., last] = before
            && last.range().end >= offset
            && is_identifier(text(last))
        {
            before = rest;
        }
        let is_around = |it: &(SymbolId, &Symbol)| {
            it.1.kind == Kind::Model
                && self.extent(it.1).range().contains(&offset.saturating_sub(1))
        };
        let model = self.symbols.all.entries().find(is_around).map(|it| it.0);
        let line =
            self.source.text()[..offset].rsplit('\n').next().unwrap_or_default().trim_start();
        let (last, part) = before
            .split_last()
            .map_or(("", None), |(last, rest)| (text(last), self.part_before(rest, model)));
        let (kinds, owner): (&[Kind], _) = match last {
            _ if line.contains("//") => return json!([]),
            "." if line.starts_with("wire") => {
                (if line.contains("->") { &[Kind::Input] } else { &[Kind::Output] }, part)
            }
            "." if part.is_some() => (&[Kind::Variable, Kind::Param, Kind::Part], part),
            "." => (&[Kind::Field], None),
            "wire" => (&[Kind::Part, Kind::Input], model),
            "->" if line.starts_with("wire") => (&[Kind::Part, Kind::Output], model),
            "->" | "=" if line.starts_with("system") => (&[Kind::Model], None),
            ":" if line.starts_with("part") => (&[Kind::Model], None),
            "->" | "is" | "history" | "except" => (&[Kind::State], part.or(model)),
            "in" if line.starts_with("in") => (&[Kind::State], model),
            "on" | "defer" => (&[Kind::Input], model),
            "emit" => (&[Kind::Output], model),
            "start" | "stop" | "expiry" => (&[Kind::Timer], model),
            "call" => (&[Kind::Proc], model),
            "via" => (&[Kind::Channel], model),
            _ => (&Kind::VALUES, model),
        };
        let is_open = kinds == Kind::VALUES;
        let fits = |it: &&Symbol| match it.kind {
            Kind::Local => is_open && it.owner == model && self.is_in_scope(it, offset),
            kind => {
                kinds.contains(&kind)
                    && (it.owner == owner.map(|it| self.symbols.holder(it, kind))
                        || is_open && it.owner.is_none())
            }
        };
        let keywords: &[&[&str]] = match model {
            _ if !is_open => &[],
            None => &[&ITEMS, &OTHERS],
            Some(_) => &[&MEMBERS, &STATE_MEMBERS, &STATEMENTS, &OTHERS],
        };
        let keywords =
            keywords.concat().into_iter().map(|it| (it.to_owned(), ("keyword", 0, KEYWORD)));
        let names = self
            .symbols
            .all
            .iter()
            .filter(fits)
            .map(|it| (quoted(&it.name.text), described(it.kind)));
        let all = BTreeMap::from_iter(keywords.chain(names)).into_iter();
        all.map(
            |(label, (detail, _, kind))| json!({"label": label, "detail": detail, "kind": kind}),
        )
        .collect()
    }

    /// The model of the part that the tokens end with, as in `node[i]`.
    fn part_before(&self, tokens: &[Span], model: Option<SymbolId>) -> Option<SymbolId> {
        let mut depth = 0;
        let name = tokens.iter().map(|it| self.source.excerpt(*it)).rfind(|text| {
            depth += i32::from(*text == "]") - i32::from(*text == "[");
            depth <= 0 && *text != "["
        })?;
        self.symbols.definitions.get(&self.symbols.find(name, &[Kind::Part], model)?).copied()
    }

    /// A scope ends at the first `}` after its last name.
    fn is_in_scope(&self, local: &Symbol, offset: usize) -> bool {
        let closing =
            self.tokens_from(local.until).iter().find(|it| self.source.excerpt(**it) == "}");
        local.name.span.range().end < offset && closing.is_none_or(|it| offset <= it.range().start)
    }
}
