//! The modelling language: from text to checked models.

mod ast;
mod checker;
pub(crate) mod cursor;
mod interface;
mod item;
pub(crate) mod lexer;
mod parser;
mod program;

use cursor::{Cursor, Name};
use item::Item;

use crate::error::{Error, Result, closest};
use crate::model::program::Program;
use crate::model::{Model, Settings};
use crate::source::Source;
use crate::step::listed;

/// A file whose syntax is right. Its names and types are not checked yet.
pub(crate) struct File {
    source: Source,
    items: Vec<Item>,
}

pub(crate) enum Chosen<'f> {
    Model(&'f str),
    Program(&'f program::Item),
}

pub(crate) fn parse(source: &Source) -> Result<File> {
    let mut cursor = Cursor::new(source);
    let items = parser::file(&mut cursor);
    if !cursor.errors.is_empty() {
        return Err(Error::Invalid(cursor.errors));
    }
    Ok(File { source: source.clone(), items })
}

impl File {
    /// The constants of the file and of its machines.
    pub fn constant_names(&self) -> impl Iterator<Item = &str> {
        let names = self.items.iter().flat_map(|item| match item {
            Item::Const(name, _) => vec![name],
            Item::Machine(_, members) => members
                .iter()
                .filter_map(|member| match member {
                    ast::Member::Const(name, _) => Some(name),
                    _ => None,
                })
                .collect(),
            _ => Vec::new(),
        });
        names.map(|name| name.text.as_str())
    }

    /// The item of this name, or else the last machine, system or program.
    pub fn choose(&self, wanted: Option<&str>) -> Result<Chosen<'_>> {
        let choices = self.items.iter().filter_map(|item| match item {
            Item::Machine(name, _) | Item::System(name, _) => {
                Some((name, Chosen::Model(&name.text)))
            }
            Item::Program(item) => Some((&item.name, Chosen::Program(item))),
            _ => None,
        });
        let names: Vec<&str> = choices.clone().map(|(name, _)| name.text.as_str()).collect();
        let fits = |(name, chosen): &(&Name, Chosen)| match (wanted, chosen) {
            (Some(wanted), _) => name.text == wanted,
            (None, Chosen::Program(item)) => !item.is_protocol(),
            (None, Chosen::Model(_)) => true,
        };
        choices.rev().find(fits).map(|(_, chosen)| chosen).ok_or_else(|| {
            let file = self.source.name();
            Error::Usage(match wanted.filter(|_| !names.is_empty()) {
                None => format!("{file} holds no machine, system or program"),
                Some(wanted) => match closest(wanted, names.iter().copied()) {
                    Some(meant) => format!("{file} has no `{wanted}`; did you mean `{meant}`?"),
                    None => format!("{file} has no `{wanted}`; it has {}", listed(names)),
                },
            })
        })
    }

    pub fn check_model(&self, name: &str, settings: &Settings) -> Result<Model> {
        checker::check(&self.source, &self.items, name, settings)
    }

    pub fn check_program(&self, chosen: &program::Item) -> Result<Program> {
        let items = self.items.iter().filter_map(|item| match item {
            Item::Program(item) => Some(item),
            _ => None,
        });
        program::check(&self.source, &items.collect::<Vec<_>>(), chosen)
    }
}
