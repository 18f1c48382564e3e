//! The declarations of messages, worked out from the messages themselves.

use std::collections::BTreeSet;
use std::sync::Arc;

use distinguo_solvers::Number;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::error::Parsed;
use crate::ids::{Id, IdVec};
use crate::model::{Enum, Field, OutputId, Signature, Stmt, StmtKind, Type};
use crate::source::{Source, Span};
use crate::step::{Message, Value};

#[derive(Default)]
pub(super) struct Alphabet<I> {
    pub signatures: IdVec<I, Signature>,
    ids: IndexSet<String, FxBuildHasher>,
}

impl<I: Id> Alphabet<I> {
    /// Each argument gets the least type that holds all its values.
    pub fn of<'m>(messages: impl Iterator<Item = (&'m Message, Span)>) -> Self {
        let mut by_name: IndexMap<&str, (Vec<&Message>, Span), FxBuildHasher> = IndexMap::default();
        for (message, span) in messages {
            by_name.entry(&message.name).or_insert((Vec::new(), span)).0.push(message);
        }
        let signature = |(name, (uses, span)): (&&str, &(Vec<&Message>, Span))| {
            let field =
                |at| field(name, at, uses.iter().filter_map(|it| it.args.get(at)).collect());
            let (fields, periodic) = ((0..uses[0].args.len()).map(field), uses[0].period.is_some());
            Signature { fields: fields.collect(), periodic, ..Signature::plain(*name, *span) }
        };
        let ids = by_name.keys().map(|name| name.to_string()).collect();
        Self { signatures: by_name.iter().map(signature).collect(), ids }
    }

    /// The message of this name, without arguments. Its first use declares it.
    pub fn declare(&mut self, name: &str, span: Span) -> I {
        let (at, is_new) = self.ids.insert_full(name.into());
        if is_new { self.signatures.push(Signature::plain(name, span)) } else { I::new(at) }
    }

    /// The declaration of a message that was among those given, and its cells.
    pub fn find(&self, message: &Message, source: &Source, span: Span) -> Parsed<(I, Vec<Number>)> {
        let id = self.ids.get_index_of(&message.name).map(I::new);
        id.and_then(|id| Some((id, self.signatures[id].accept(message)?))).ok_or_else(|| {
            source.error(span, format!("`{}` has other kinds of arguments elsewhere", message.name))
        })
    }
}

impl Alphabet<OutputId> {
    pub fn emit(&mut self, name: &str, span: Span) -> Stmt {
        Stmt::new(StmtKind::Emit(self.declare(name, span), Vec::new()), span)
    }
}

/// A value belongs to one enum only, so arguments that share a value get one type.
pub(super) fn unite_enums<'s>(signatures: impl Iterator<Item = &'s mut Signature>) {
    let mut types: Vec<&mut Type> =
        signatures.flat_map(|it| &mut it.fields).map(|field| &mut field.ty).collect();
    let mut users: FxHashMap<String, Vec<usize>> = FxHashMap::default();
    let mut enums: Vec<Option<Arc<Enum>>> = Vec::new();
    for (at, ty) in types.iter().enumerate() {
        enums.push(if let Type::Enum(own) = ty { Some(own.clone()) } else { None });
        for value in enums[at].iter().flat_map(|own| &own.values) {
            users.entry(value.clone()).or_default().push(at);
        }
    }
    for first in 0..enums.len() {
        let Some(name) = enums[first].as_ref().map(|own| own.name.clone()) else { continue };
        let (mut pending, mut members, mut values) = (vec![first], Vec::new(), BTreeSet::new());
        while let Some(at) = pending.pop() {
            let Some(own) = enums[at].take() else { continue };
            pending.extend(own.values.iter().filter_map(|value| users.remove(value)).flatten());
            values.extend(own.values.iter().cloned());
            members.push(at);
        }
        let united = Arc::new(Enum { name, values: values.into_iter().collect() });
        members.into_iter().for_each(|at| *types[at] = Type::Enum(united.clone()));
    }
}

/// The first value gives the shape and the kind. Values that differ in those are not accepted later.
fn field(message: &str, position: usize, mut values: Vec<&Value>) -> Field {
    let mut shape = Vec::new();
    while let Some(Value::Array(row)) =
        values.first().filter(|first| ***first != Value::Array(vec![]))
    {
        shape.push(row.len());
        let rows =
            values.into_iter().map(|it| if let Value::Array(row) = it { &row[..] } else { &[] });
        values = rows.flatten().collect();
    }
    let (mut numbers, mut names) = (BTreeSet::new(), BTreeSet::new());
    for value in &values {
        match value {
            Value::Number(number) => drop(numbers.insert(number.clone())),
            Value::Enum(name) | Value::Text(name) => drop(names.insert(name.clone())),
            _ => {}
        }
    }
    let ty = match numbers.first().zip(numbers.last()) {
        Some(_) if !numbers.iter().all(Number::is_integer) => Type::Real,
        Some((low, high)) => Type::Range(low.clone(), high.clone()),
        None if names.is_empty() => Type::Bool,
        None => {
            let name = format!("{message}_{position}");
            Type::Enum(Arc::new(Enum { name, values: names.into_iter().collect() }))
        }
    };
    Field::array(format!("arg{position}"), ty, shape)
}
