//! The modelling language: from text to checked models.

mod ast;
mod checker;
pub(crate) mod cursor;
mod interface;
mod item;
pub(crate) mod lexer;
mod parser;
mod program;
mod resolver;
pub(crate) mod symbols;
pub(crate) mod wording;

use distinguo_solvers::Number;

use cursor::{Cursor, Name};
use item::Item;
pub(crate) use parser::keywords;

use crate::error::{Diagnostic, Error, Result, closest};
use crate::ids::Id;
use crate::model::program::Program;
use crate::model::{Expr, ExprKind};
use crate::model::{Machine, Model, Settings};
use crate::source::{Source, Span};
use crate::step::{Params, Value, listed};

/// A file whose syntax is right. Its names and types are not checked yet.
pub(crate) struct File {
    source: Source,
    items: Vec<Item>,
    /// Where each item is.
    spans: Vec<Span>,
}

pub(crate) enum Chosen<'f> {
    Model(&'f str),
    Program(&'f program::Item),
}

pub(crate) fn parse(source: &Source) -> Result<File> {
    let mut cursor = Cursor::new(source);
    let (items, spans) = parser::file(&mut cursor).into_iter().unzip();
    if !cursor.errors.is_empty() {
        return Err(Error::Invalid(cursor.errors));
    }
    Ok(File { source: source.clone(), items, spans })
}

/// The names in a file, as far as it can be parsed. Braces that are left open close at its end.
pub(crate) fn symbols(text: &str) -> symbols::Symbols {
    let closing = "}".repeat(text.matches('{').count().min(200));
    let source = Source::new("", format!("{text}\n{closing}"));
    let items = parser::file(&mut Cursor::new(&source)).into_iter().map(|it| it.0);
    resolver::resolve(&Vec::from_iter(items))
}

impl Model {
    /// The file of a model in the language, its name there, and its settings.
    fn reread(&self) -> Option<Result<(File, &str, &Settings)>> {
        let (name, settings) = self.reading.as_ref()?;
        Some(parse(&self.first().source).map(|file| (file, name.as_str(), settings)))
    }

    /// The model as it would be read with more settings. Sizes that these leave open stay open.
    pub(crate) fn with_settings(&self, more: &Params) -> Result<Self> {
        let Some((file, name, settings)) = self.reread().transpose()? else {
            return Ok(self.with_params(more));
        };
        let settings =
            more.iter().fold(settings.clone(), |all, (name, value)| all.set(name, value));
        Ok(Self { name: self.name.clone(), ..file.check_model(name, &settings)? })
    }

    /// The instance with the sizes among these params. Other sizes stay as they are in this one.
    pub(crate) fn at_size(&self, params: &Params) -> Result<Self> {
        let (general, open) = (self.in_general(), self.in_general().open_sizes());
        let own =
            self.params().filter_map(|it| Some((it.name.clone(), it.ty.value(it.fixed.as_ref()?))));
        let sizes: Params =
            own.chain(params.clone()).filter(|(name, _)| open.contains(&**name)).collect();
        if sizes.is_empty() {
            return Ok(self.clone());
        }
        let (instance, name) = (general.with_settings(&sizes)?, self.name.clone());
        match instance.open_sizes().first() {
            None => Ok(Self { name, general: Some(general.clone().into()), ..instance }),
            Some(open) => Err(Error::Usage(format!(
                "the param `{open}` gives a size, so it needs a whole number"
            ))),
        }
    }

    /// Its file, with its settings written in and the model last. `None` unless a machine of it has a
    /// [wording](Machine::wording).
    pub(crate) fn settled_text(&self) -> Result<Option<String>> {
        let wording = self.components.iter().find_map(|machine| machine.wording.as_ref());
        let Some((wording, (file, name, _))) = wording.zip(self.reread().transpose()?) else {
            return Ok(None);
        };
        let (text, mut edits, mut own) = (file.source.text(), wording.settings.clone(), 0..0);
        for (item, span) in file.items.iter().zip(&file.spans) {
            if matches!(item, Item::Machine(it, _) | Item::System(it, _) | Item::Network(it, _) if it.text == name)
            {
                own = span.range();
            }
            let (Item::Machine(_, members) | Item::Network(_, members)) = item else { continue };
            for (member, span) in members {
                let ast::Member::Param(name, ..) = member else { continue };
                let param = self.params().find(|it| it.span == name.span);
                let value =
                    param.and_then(|it| Some(wording::constant(it.fixed.as_ref()?, &it.ty)));
                edits.extend(value.map(|value| (*span, format!("const {} = {value}", name.text))));
            }
        }
        let edited = |range: std::ops::Range<usize>| {
            let mut part = text[range.clone()].to_owned();
            for (at, new) in edits.iter().rev().filter(|it| range.contains(&it.0.range().start)) {
                part.replace_range(
                    at.range().start - range.start..at.range().end - range.start,
                    new,
                );
            }
            Some(format!("{}\n", part.trim())).filter(|it| it.len() > 1)
        };
        let parts = [0..own.start, own.end..text.len(), own].into_iter().filter_map(edited);
        Ok(Some(parts.collect::<Vec<_>>().join("\n")))
    }

    /// Its constants that are written as whole numbers or have a setting, with their values.
    pub(crate) fn integer_constants(&self) -> Vec<(String, Number)> {
        let Some(Ok((file, _, settings))) = self.reread() else { return Vec::new() };
        let value = |(name, written): (&str, &ast::Expr)| match (settings.get(name), &written.kind)
        {
            (Some(Value::Number(value)), _) => Some((name.to_owned(), value)),
            (None, ast::ExprKind::Integer(value)) => Some((name.to_owned(), value.clone())),
            _ => None,
        };
        file.constants().filter_map(value).collect()
    }
}

/// A condition about two models, as the invariant of a machine that has the variables of both.
pub(crate) fn lemma(text: &str, models: [&Model; 2]) -> Result<Machine> {
    outside(Source::new("--lemma", text), &models)
}

/// A condition about a model whose params are fixed, as its first component reads it.
pub(crate) fn condition(flag: &str, text: &str, model: &mut Model) -> Result<Expr> {
    let mirror = outside(Source::new(flag, text), &[model])?;
    let places = Vec::from_iter(model.components.entries().flat_map(|(of, machine)| {
        [None].into_iter().chain(machine.variables.ids().map(Some)).map(move |it| (of, it))
    }));
    let mut condition = mirror.invariants[0].condition.clone();
    if let Some(timer) =
        condition.subexpressions().iter().find(|it| matches!(it.kind, ExprKind::Remaining(_)))
    {
        return Err(mirror.source.error(timer.span, "this condition cannot read a timer").into());
    }
    condition.rewrite(&mut |it| match &mut it.kind {
        ExprKind::Param(id) => {
            it.kind = ExprKind::Const(mirror.params[*id].fixed.clone().unwrap_or_default())
        }
        ExprKind::Var(id, indices) => {
            let (of, variable) = places[id.index()];
            let kind = variable
                .map_or(ExprKind::State(None), |it| ExprKind::Var(it, std::mem::take(indices)));
            *it = model.components[of].watch(of, Expr::new(kind, it.ty.clone(), it.span));
        }
        _ => {}
    });
    Ok(condition)
}

fn outside(source: Source, models: &[&Model]) -> Result<Machine> {
    let cursor = &mut Cursor::new(&source);
    let condition = parser::expr(cursor)?;
    if !cursor.at_end() {
        return Err(cursor.unexpected("the end of the condition").into());
    }
    let files: Vec<_> = models.iter().filter_map(|model| model.reread()).collect::<Result<_>>()?;
    let files: Vec<_> =
        files.iter().map(|(file, _, settings)| (&file.source, &*file.items, *settings)).collect();
    checker::lemma(&source, &condition, models, &files)
}

impl File {
    /// The constants of the file and of its machines.
    pub fn constant_names(&self) -> impl Iterator<Item = &str> {
        self.constants().map(|constant| constant.0)
    }

    fn constants(&self) -> impl Iterator<Item = (&str, &ast::Expr)> {
        let constants = self.items.iter().flat_map(|item| match item {
            Item::Const(name, value) => vec![(name, value)],
            Item::Machine(_, members) | Item::Network(_, members) => members
                .iter()
                .filter_map(|member| match &member.0 {
                    ast::Member::Const(name, value) => Some((name, value)),
                    _ => None,
                })
                .collect(),
            _ => Vec::new(),
        });
        constants.map(|(name, value)| (name.text.as_str(), value))
    }

    /// The item of this name, or else the last machine, system or program.
    pub fn choose(&self, wanted: Option<&str>) -> Result<Chosen<'_>> {
        let choices = self.items.iter().filter_map(|item| match item {
            Item::Machine(name, _) | Item::System(name, _) | Item::Network(name, _) => {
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

    /// The mistakes of names and types in all its items.
    pub fn mistakes(&self) -> Vec<Diagnostic> {
        let program = self
            .items
            .iter()
            .find_map(|item| if let Item::Program(it) = item { Some(it) } else { None });
        let errors = [
            self.check_model("", &Settings::new()).err(),
            program.and_then(|it| self.check_program(it).err()),
        ];
        errors.into_iter().flatten().flat_map(Error::into_diagnostics).collect()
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
