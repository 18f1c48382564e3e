//! The `protocol`, `program` and `prs` items.

mod ast;
mod compile;
mod names;
mod parser;
mod prs;
mod symbols;

use ast::Body;
pub(crate) use ast::Item;
use names::Names;
pub(super) use parser::item;

use crate::error::Result;
use crate::ids::{Id, IdVec};
use crate::model::program::{Program, ProtocolId, Shape, System};
use crate::source::Source;

pub(crate) const KEYWORDS: [&str; 3] = ["protocol", "program", "prs"];

/// Checks the names of all items, and returns the chosen one.
pub(crate) fn check(source: &Source, items: &[&Item], chosen: &Item) -> Result<Program> {
    let mut names = Names::of(source, items);
    let mut system = None;
    for &item in items {
        let built = match &item.body {
            Body::Protocol(_) => continue,
            Body::Program(procedures) => compile::program(&item.name, procedures, &mut names),
            Body::Prs(clauses) => prs::system(&item.name, clauses, &mut names),
        };
        if std::ptr::eq(item, chosen) {
            system = Some(built);
        }
    }
    let all = names.finish()?;

    // A protocol that stays in a final state cannot be violated.
    let mut applies: Vec<bool> = match system {
        Some(_) => all.iter().map(|protocol| !protocol.states[protocol.initial].is_final).collect(),
        None => all.iter().map(|protocol| protocol.name == chosen.name.text).collect(),
    };
    system.iter().flat_map(used).for_each(|protocol| applies[protocol.index()] = true);
    let mut protocols = IdVec::default();
    let renumbered: IdVec<ProtocolId, Option<ProtocolId>> = all
        .iter()
        .zip(applies)
        .map(|(each, kept)| kept.then(|| protocols.push(each.clone())))
        .collect();
    for rule in system.iter_mut().flat_map(|system| system.rules.iter_mut()) {
        if let Shape::Step { operation: Some(operation), .. } = &mut rule.shape {
            operation.protocol = renumbered[operation.protocol].unwrap_or_default();
        }
    }
    Ok(Program { name: chosen.name.text.clone(), source: source.clone(), protocols, system })
}

fn used(system: &System) -> impl Iterator<Item = ProtocolId> {
    system.rules.iter().filter_map(|rule| Some(rule.shape.operation()?.protocol))
}
