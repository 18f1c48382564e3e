//! Definitions, hovers, the outline and renaming.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::buffer::Buffer;
use crate::source::Span;
use crate::syntax::symbols::{Kind, SymbolId};
use crate::syntax::{self, keywords, lexer};

/// Its name for people, and the protocol's numbers for a symbol and for a completion of this kind.
pub(super) fn described(kind: Kind) -> (&'static str, u8, u8) {
    match kind {
        Kind::Model => ("model", 5, 7),
        Kind::Const => ("constant", 14, 21),
        Kind::Param => ("param", 26, 25),
        Kind::Variable => ("variable", 13, 6),
        Kind::Local => ("local", 13, 6),
        Kind::Def => ("definition", 12, 3),
        Kind::EnumValue => ("value", 22, 20),
        Kind::Part => ("part", 19, 9),
        Kind::Channel => ("channel", 18, 9),
        Kind::Timer => ("timer", 8, 5),
        Kind::Type => ("type", 23, 22),
        Kind::Field => ("field", 8, 5),
        Kind::Proc => ("proc", 6, 2),
        Kind::Input => ("input", 24, 23),
        Kind::Output => ("output", 24, 23),
        Kind::Action => ("action", 24, 23),
        Kind::State => ("state", 2, 13),
        Kind::Property => ("property", 7, 10),
    }
}

impl Buffer {
    pub fn definitions(&self, offset: usize) -> Vec<Span> {
        let Some((_, id)) = self.symbols.at(offset) else { return Vec::new() };
        let all = if self.symbols.all[id].kind == Kind::Field {
            self.symbols.namesakes(id)
        } else {
            vec![id]
        };
        all.into_iter().map(|it| self.symbols.all[it].name.span).collect()
    }

    pub fn references(&self, offset: usize) -> Vec<Span> {
        let all = self.symbols.at(offset).map_or(Vec::new(), |it| self.symbols.namesakes(it.1));
        let mut spans = Vec::from_iter(
            self.symbols.uses.iter().filter(|it| all.contains(&it.1)).map(|it| it.0),
        );
        spans.sort();
        spans
    }

    /// The line of the declaration, and the comments above it.
    pub fn hover(&self, offset: usize) -> Option<Value> {
        let (span, id) = self.symbols.at(offset)?;
        let symbol = &self.symbols.all[id];
        let (number, line) =
            (self.source.line(symbol.name.span), |it| self.source.excerpt(self.line(it)));
        let first =
            (1..number).rev().take_while(|it| line(*it).starts_with("//")).last().unwrap_or(number);
        let within = symbol
            .parent
            .map_or(String::new(), |it| format!(" of {}", self.symbols.all[it].name.text));
        let text = format!(
            "{}{within}\n\n{}",
            described(symbol.kind).0,
            Vec::from_iter((first..=number).map(line)).join("\n")
        );
        Some(json!({"contents": {"kind": "plaintext", "value": text}, "range": self.range(span)}))
    }

    pub fn outline(&self) -> Value {
        let mut children = BTreeMap::<Option<SymbolId>, Vec<SymbolId>>::new();
        for (id, symbol) in self
            .symbols
            .all
            .entries()
            .filter(|it| it.1.kind != Kind::Local && !it.1.name.text.trim().is_empty())
        {
            children.entry(symbol.parent).or_default().push(id);
        }
        children.values_mut().for_each(|all| all.sort_by_key(|it| self.symbols.all[*it].name.span));
        self.outline_of(None, &children)
    }

    fn outline_of(
        &self,
        parent: Option<SymbolId>,
        children: &BTreeMap<Option<SymbolId>, Vec<SymbolId>>,
    ) -> Value {
        let entry = |id: &SymbolId| {
            let symbol = &self.symbols.all[*id];
            let (detail, kind, _) = described(symbol.kind);
            json!({
                "name": symbol.name.text, "detail": detail, "kind": kind, "range": self.range(self.extent(symbol)),
                "selectionRange": self.range(symbol.name.span), "children": self.outline_of(Some(*id), children),
            })
        };
        children.get(&parent).into_iter().flatten().map(entry).collect()
    }

    /// The edits, or why the file would not mean the same after them.
    pub fn rename(&self, offset: usize, name: &str) -> Result<Value, String> {
        let (spans, written) = (self.references(offset), lexer::quoted(name.trim_matches('"')));
        if syntax::parse(&self.source).is_err() {
            return Err("mend the syntax first, since it may hide some uses of this name".into());
        } else if spans.is_empty() {
            return Err("there is no name here that this file declares".into());
        } else if keywords::is_keyword(name) {
            return Err(format!("`{name}` is a keyword"));
        }
        if let Some((_, id)) = self.symbols.at(offset) {
            let (symbol, bare) = (&self.symbols.all[id], name.trim_matches('"'));
            // Between machines, an enum value equals the string of its name.
            let strings = [bare, &symbol.name.text].map(lexer::literal);
            let is_spelt = self
                .tokens
                .iter()
                .any(|it| strings.iter().any(|text| text == self.source.excerpt(*it)));
            if symbol.kind == Kind::EnumValue && is_spelt {
                return Err("a string in this file may stand for that value".into());
            } else if bare != symbol.name.text && self.symbols.would_join(id, bare) {
                return Err(format!("that would join it to another `{bare}`"));
            }
        }
        let mut text = self.source.text().to_owned();
        spans.iter().rev().for_each(|it| text.replace_range(it.range(), &written));
        let (renamed, meanings) = (Self::new("", &text), |it: &Self| {
            Vec::from_iter(it.symbols.uses.iter().map(|it| it.1))
        });
        let (before, after) = (self.mistakes(), renamed.mistakes());
        if let Some(new) =
            after.iter().find(|new| before.iter().all(|old| old.line() != new.line()))
        {
            return Err(format!("on line {}, {}", new.line(), new.message()));
        } else if meanings(self) != meanings(&renamed) {
            return Err(format!("`{name}` has another meaning here already"));
        }
        Ok(spans
            .into_iter()
            .map(|it| json!({"range": self.range(it), "newText": written}))
            .collect())
    }
}
