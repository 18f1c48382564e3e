//! The protocols of a file, and the mistakes in its names.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::ast::{Body, Item, OperationName, State};
use crate::error::{Diagnostic, Error, Result};
use crate::ids::{Id, IdVec};
use crate::model::program::{Operation, OperationId, PhaseId, Protocol, ProtocolId, ProtocolState};
use crate::source::{Source, Span};
use crate::syntax::cursor::Name;

/// Later mistakes get no suggestion, since each one takes a look at every name.
const MOST_SUGGESTIONS: usize = 50;

/// The names of one kind, numbered in the order of their declaration.
pub(super) type Table<'f, I> = FxHashMap<&'f str, I>;

pub(super) struct Names<'f> {
    pub protocols: IdVec<ProtocolId, Protocol>,
    protocol_ids: Table<'f, ProtocolId>,
    operation_ids: IdVec<ProtocolId, Table<'f, OperationId>>,
    pub mistakes: Mistakes<'f>,
}

/// One diagnostic for each place, in the order of the file.
pub(super) struct Mistakes<'f> {
    source: &'f Source,
    found: BTreeMap<Span, Diagnostic>,
}

impl Mistakes<'_> {
    pub fn add(&mut self, span: Span, message: impl Into<String>, help: Option<&str>) {
        let error = self.source.error(span, message);
        self.found.insert(span, help.into_iter().fold(error, Diagnostic::help));
    }

    pub fn declare<'n, I: Id>(
        &mut self,
        kind: &str,
        names: impl IntoIterator<Item = &'n Name>,
    ) -> Table<'n, I> {
        let mut table = Table::default();
        for (index, name) in names.into_iter().enumerate() {
            if table.insert(name.text.as_str(), I::new(index)).is_some() {
                self.add(name.span, format!("there is already {kind} `{}`", name.text), None);
            }
        }
        table
    }

    /// `lacks` is a sentence that the name completes.
    pub fn look_up<I: Id>(
        &mut self,
        table: &Table<I>,
        name: &Name,
        lacks: impl FnOnce() -> String,
    ) -> Option<I> {
        let found = table.get(name.text.as_str()).copied();
        if found.is_none() && !self.found.contains_key(&name.span) {
            let error = self.source.error(name.span, format!("{} `{}`", lacks(), name.text));
            let known = table.keys().copied().take_while(|_| self.found.len() < MOST_SUGGESTIONS);
            self.found.insert(name.span, error.suggest(&name.text, known));
        }
        found
    }
}

impl<'f> Names<'f> {
    pub fn of(source: &'f Source, items: &[&'f Item]) -> Self {
        let mut mistakes = Mistakes { source, found: BTreeMap::new() };
        let named = |protocols: bool| {
            items.iter().filter(move |item| item.is_protocol() == protocols).map(|item| &item.name)
        };
        let protocol_ids = mistakes.declare("a protocol", named(true));
        mistakes.declare::<ProtocolId>("a program", named(false));
        let (protocols, operation_ids) = (IdVec::default(), IdVec::default());
        let mut names = Self { protocols, protocol_ids, operation_ids, mistakes };
        for item in items {
            if let Body::Protocol(states) = &item.body {
                names.protocol(&item.name, states);
            }
        }
        names
    }

    fn protocol(&mut self, name: &Name, written: &'f [State]) {
        let mistakes = &mut self.mistakes;
        let state_ids = mistakes.declare("a state", written.iter().map(|state| &state.name));
        let (mut operations, mut operation_ids) = (IdVec::default(), Table::default());
        let mut states = IdVec::default();
        for state in written {
            mistakes.declare::<OperationId>("a move for", state.moves.iter().map(|step| &step.0));
            let mut moves: Vec<(OperationId, PhaseId)> = Vec::new();
            for (operation, target) in &state.moves {
                let id = operation_ids.entry(operation.text.as_str());
                let id = *id.or_insert_with(|| operations.push(operation.text.clone()));
                let lacks = || format!("`{}` has no state", name.text);
                moves.extend(mistakes.look_up(&state_ids, target, lacks).map(|to| (id, to)));
            }
            moves.sort_unstable();
            let (name, is_final) = (state.name.text.clone(), state.is_final);
            states.push(ProtocolState { name, is_final, moves });
        }
        let mut initials = written.iter().enumerate().filter(|(_, state)| state.initial);
        let initial = initials.next().map(|(index, _)| PhaseId::new(index));
        if initial.is_none() {
            let help = Some("write `initial` before one of its states");
            mistakes.add(name.span, format!("`{}` has no initial state", name.text), help);
        }
        for (_, state) in initials {
            mistakes.add(state.name.span, "there is already an initial state", None);
        }
        let (name, initial) = (name.text.clone(), initial.unwrap_or_default());
        self.protocols.push(Protocol { name, operations, states, initial });
        self.operation_ids.push(operation_ids);
    }

    pub fn operation(&mut self, name: &OperationName) -> Option<Operation> {
        let lacks = || "there is no protocol".into();
        let protocol = self.mistakes.look_up(&self.protocol_ids, &name.protocol, lacks)?;
        let lacks = || format!("no state of `{}` has an operation", name.protocol.text);
        let id = self.mistakes.look_up(&self.operation_ids[protocol], &name.operation, lacks)?;
        Some(Operation { protocol, id })
    }

    pub fn finish(self) -> Result<IdVec<ProtocolId, Protocol>> {
        match self.mistakes.found.is_empty() {
            true => Ok(self.protocols),
            false => Err(Error::Invalid(self.mistakes.found.into_values().collect())),
        }
    }
}
