//! The names that a file declares, and where each is used.

use rustc_hash::FxHashMap;

use super::cursor::Name;
use crate::ids::{IdVec, ids};
use crate::source::Span;

ids! { SymbolId }

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Model,
    Const,
    Param,
    Variable,
    Local,
    Def,
    EnumValue,
    Part,
    Channel,
    Timer,
    Type,
    Field,
    Proc,
    Input,
    Output,
    Action,
    State,
    Property,
}

#[derive(Debug)]
pub(crate) struct Symbol {
    pub name: Name,
    pub kind: Kind,
    /// What it is written in.
    pub parent: Option<SymbolId>,
    /// The model or the message among whose names it is; `None` for the file.
    pub owner: Option<SymbolId>,
    /// For a local, the end of the last name in its scope.
    pub until: usize,
}

#[derive(Debug, Default)]
pub(crate) struct Symbols {
    pub all: IdVec<SymbolId, Symbol>,
    /// Declarations too.
    pub uses: Vec<(Span, SymbolId)>,
    /// The model of each part.
    pub definitions: FxHashMap<SymbolId, SymbolId>,
    /// The machines of each chain.
    pub chains: FxHashMap<SymbolId, Vec<SymbolId>>,
    by_name: FxHashMap<(Option<SymbolId>, Kind, String), SymbolId>,
}

impl Kind {
    /// Those that a bare name in an expression may have.
    pub const VALUES: [Self; 9] = [
        Self::Variable,
        Self::Param,
        Self::Const,
        Self::Def,
        Self::EnumValue,
        Self::Part,
        Self::Channel,
        Self::Timer,
        Self::Type,
    ];
}

impl Symbols {
    pub fn declare(&mut self, name: &Name, kind: Kind, owner: Option<SymbolId>) -> SymbolId {
        let id = self.all.push(Symbol { name: name.clone(), kind, parent: owner, owner, until: 0 });
        self.by_name.entry((owner, kind, name.text.clone())).or_insert(id);
        self.uses.push((name.span, id));
        id
    }

    /// A chain has the inputs of its first machine, and the outputs of its last.
    pub fn holder(&self, model: SymbolId, kind: Kind) -> SymbolId {
        let end = |it: &SymbolId| {
            let machines = self.chains.get(it)?;
            if kind == Kind::Output { machines.last() } else { machines.first() }.copied()
        };
        std::iter::successors(Some(model), end).take(self.chains.len() + 1).last().unwrap_or(model)
    }

    pub fn find(&self, name: &str, kinds: &[Kind], owner: Option<SymbolId>) -> Option<SymbolId> {
        let key = |kind: &Kind| (owner.map(|it| self.holder(it, *kind)), *kind, name.to_owned());
        kinds.iter().find_map(|kind| self.by_name.get(&key(kind))).copied()
    }

    /// Records a use, if the name is the owner's.
    pub fn refer(
        &mut self,
        name: &Name,
        kinds: &[Kind],
        owner: Option<SymbolId>,
    ) -> Option<SymbolId> {
        self.find(&name.text, kinds, owner).inspect(|id| self.uses.push((name.span, *id)))
    }

    /// Whether the symbol would be joined to another by taking this name.
    pub fn would_join(&self, id: SymbolId, name: &str) -> bool {
        let own = &self.all[id];
        self.all.iter().any(|it| {
            it.name.text == name && self.tie(it).is_some() && self.tie(it) == self.tie(own)
        })
    }

    /// For a name that is declared by its first use.
    pub fn mention(&mut self, name: &Name, kind: Kind, owner: Option<SymbolId>) -> SymbolId {
        self.refer(name, &[kind], owner).unwrap_or_else(|| self.declare(name, kind, owner))
    }

    /// The name at a place, or just before it.
    pub fn at(&self, offset: usize) -> Option<(Span, SymbolId)> {
        self.uses
            .iter()
            .copied()
            .find(|it| (it.0.range().start..=it.0.range().end).contains(&offset))
    }

    /// A chain joins messages by their names, a system does so with params, and which struct a field
    /// belongs to is a matter of types.
    fn tie(&self, it: &Symbol) -> Option<Kind> {
        match it.kind {
            Kind::Input | Kind::Output if !self.chains.is_empty() => Some(Kind::Input),
            Kind::Param if !self.chains.is_empty() || !self.definitions.is_empty() => {
                Some(Kind::Param)
            }
            Kind::Field if it.owner.is_none() => Some(Kind::Field),
            _ => None,
        }
    }

    /// Those that must keep one name with it.
    pub fn namesakes(&self, id: SymbolId) -> Vec<SymbolId> {
        let own = &self.all[id];
        let is_tied = |it: &Symbol| self.tie(it).is_some() && self.tie(it) == self.tie(own);
        let all = self
            .all
            .entries()
            .filter(|(other, it)| *other == id || it.name.text == own.name.text && is_tied(it));
        all.map(|it| it.0).collect()
    }
}
