//! From a `FILE` or `FILE:Name` argument to what it names. A model whose params give sizes is still
//! general here.

mod alphabet;
mod charts;
pub(crate) mod dot;
pub(crate) mod graphwalker;
mod javascript;
mod register;
pub(crate) mod smtlib;
pub(crate) mod spec;
mod starts;
mod syntaxes;

use charts::Wrapping;
use serde_json::value::RawValue;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::path::Path;

use distinguo_solvers::side_by_side;

use starts::Starts;

use crate::error::{Error, Result, closest};
use crate::files::extension;
use crate::model::program::Program;
use crate::model::{Model, Settings};
use crate::source::Source;
use crate::suite::Carried;
use crate::syntax;

/// The largest model file that is read.
const MOST_BYTES: u64 = 128 << 20;

/// Anything that a file can hold.
#[derive(Debug)]
#[non_exhaustive]
pub enum Subject {
    /// A machine or a system.
    Machine(Model),
    /// A program, or a protocol.
    Program(Program),
    /// A Petri net.
    Net(spec::Net),
    /// Linear Horn clauses.
    Horn(smtlib::HornClauses),
}

impl Subject {
    /// Whether an argument such as `FILE:Name` has the extension of a model. A `.json` file may be a
    /// model or a saved result, so it counts only if it holds `models` or `states`.
    pub fn is_named_by(reference: &str) -> bool {
        let path = split(reference).0;
        let has_models = |source: Source| {
            has_member(&source, "models", '[') || has_member(&source, "states", '{')
        };
        Format::of(path).is_ok_and(|format| {
            format != Format::Json || path.is_file() && Source::read(path).is_ok_and(has_models)
        })
    }

    /// It is an error if this is no machine or system.
    pub fn into_model(self) -> Result<Model> {
        let found = match self {
            Self::Machine(model) => return Ok(model),
            Self::Program(_) => "a program",
            Self::Net(_) => "a Petri net",
            Self::Horn(_) => "a set of Horn clauses",
        };
        Err(Error::Usage(format!("this needs a machine or a system, but the model is {found}")))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Language,
    Dot,
    /// A register automaton, or SCXML.
    Xml,
    Scxml,
    /// A GraphWalker model, or an XState machine.
    Json,
    Graphml,
    Text(Wrapping),
    Table,
    Net,
    Horn,
}

impl Format {
    fn of(path: &Path) -> Result<Self> {
        match extension(path).as_str() {
            "dgo" | "prs" => Ok(Self::Language),
            "dot" | "gv" => Ok(Self::Dot),
            "xml" => Ok(Self::Xml),
            "scxml" => Ok(Self::Scxml),
            "json" => Ok(Self::Json),
            "graphml" => Ok(Self::Graphml),
            "mmd" | "mermaid" => Ok(Self::Text(Wrapping::Mermaid)),
            "puml" | "plantuml" | "pu" | "wsd" | "iuml" => Ok(Self::Text(Wrapping::Plantuml)),
            "md" | "markdown" => Ok(Self::Text(Wrapping::Markdown)),
            "csv" | "tsv" => Ok(Self::Table),
            "spec" => Ok(Self::Net),
            "smt2" => Ok(Self::Horn),
            _ => Err(Error::Usage(format!(
                "{} is not a model: the name must end in .dgo, .prs, .dot, .scxml, .json, .mmd, .md, .puml, .graphml, .csv, .xml, .spec or .smt2",
                path.display()
            ))),
        }
    }
}

impl Source {
    /// Reads UTF-8, or UTF-16 where a byte-order mark says so.
    pub fn read(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes))
            .map_err(Error::reading(path))?;
        if bytes.len() as u64 > MOST_BYTES {
            let (path, limit) = (path.display(), MOST_BYTES >> 20);
            return Err(Error::Limit(format!("{path} is larger than the limit of {limit} MiB")));
        }
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        let source = Self::new(path.display().to_string(), text);
        if malformed && let Some(at) = source.text().find(char::REPLACEMENT_CHARACTER) {
            let span = (at..at + char::REPLACEMENT_CHARACTER.len_utf8()).into();
            let error = source.error(span, "this is not UTF-8");
            return Err(error.help("save the file with the UTF-8 encoding").into());
        }
        Ok(source)
    }
}

/// Loads one model, and ignores settings that name nothing in its file.
pub(crate) fn load_one(reference: &str, settings: &Settings) -> Result<Model> {
    load(reference, settings, &mut Starts::new(settings, true), &mut BTreeSet::new())?.into_model()
}

pub(crate) fn parse(text: &str, name: Option<&str>, settings: &Settings) -> Result<Model> {
    from_language(&Source::new("<text>", text), name, settings, &mut BTreeSet::new())?.into_model()
}

/// Reads text in the format of a file with this extension.
pub(crate) fn parse_as(
    extension: &str,
    text: &str,
    name: Option<&str>,
    settings: &Settings,
) -> Result<Subject> {
    let (file, mut settable) = (format!("text.{extension}"), BTreeSet::new());
    let (format, mut starts) = (Format::of(Path::new(&file))?, Starts::new(settings, true));
    let subject =
        read(format, Source::new(file, text), name, settings, &mut starts, &mut settable)?;
    refuse_unused(settings, &settable)?;
    Starts::refuse_unused(&[starts]).map(|()| subject)
}

/// Loads each reference, and refuses settings that none of them has a use for.
pub(crate) fn load_all<const N: usize>(
    references: [&str; N],
    settings: &Settings,
) -> Result<[Subject; N]> {
    load_each(references, settings, N == 1)
}

fn load_each<const N: usize>(
    references: [&str; N],
    settings: &Settings,
    overrides: bool,
) -> Result<[Subject; N]> {
    let read = |reference: &str| {
        let (mut starts, mut settable) = (Starts::new(settings, overrides), BTreeSet::new());
        let subject = load(reference, settings, &mut starts, &mut settable);
        subject.map(|subject| (subject, starts, settable))
    };
    let (mut subjects, mut starts, mut settable) = (Vec::new(), Vec::new(), BTreeSet::new());
    for loaded in side_by_side(references, read) {
        let (subject, taken, mut own) = loaded?;
        starts.push(taken);
        subjects.push(subject);
        settable.append(&mut own);
    }
    refuse_unused(settings, &settable)?;
    // No file lacks a start, so `--start` must be meant to replace one.
    if !overrides && !settings.starts().is_empty() && starts.iter().all(|it| it.taken.is_empty()) {
        return load_each(references, settings, true);
    }
    Starts::refuse_unused(&starts)?;
    subjects.try_into().map_err(|_| Error::Internal("a model went missing".into()))
}

/// Loads one model, or several GraphWalker files as one.
pub(crate) fn load_together(references: &[String], settings: &Settings) -> Result<Model> {
    if let [only] = references {
        return load_all([only.as_str()], settings).and_then(|[subject]| subject.into_model());
    }
    let paths: Vec<&Path> = references.iter().map(Path::new).collect();
    if paths.iter().any(|path| !matches!(Format::of(path), Ok(Format::Json | Format::Graphml))) {
        return Err(Error::Usage(format!(
            "`{}` is one argument too many: only GraphWalker files can be loaded together",
            references.last().map_or("", String::as_str)
        )));
    }
    refuse_unused(settings, &BTreeSet::new())?;
    let sources: Vec<Source> =
        paths.iter().map(|path| Source::read(path)).collect::<Result<_>>()?;
    let mut starts = Starts::new(settings, true);
    let machine = graphwalker::read(&sources, &stem(paths[0]), &mut starts)?;
    Starts::refuse_unused(&[starts]).map(|()| machine.into())
}

fn refuse_unused(settings: &Settings, settable: &BTreeSet<String>) -> Result<()> {
    let Some(name) = settings.names().find(|name| !settable.contains(*name)) else { return Ok(()) };
    let meant = closest(name, settable.iter().map(String::as_str));
    let hint = meant.map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default();
    Err(Error::Usage(format!("--set {name}: the model has no const or param of that name{hint}")))
}

/// A colon starts a name only after a known extension, since paths may hold colons too.
fn split(reference: &str) -> (&Path, Option<&str>) {
    let mut cuts = reference.match_indices(':').map(|(at, _)| (&reference[..at], at));
    match cuts.find(|(file, _)| Format::of(Path::new(file)).is_ok()) {
        Some((file, at)) if !Path::new(reference).exists() => {
            (Path::new(file), Some(&reference[at + 1..]))
        }
        _ => (Path::new(reference), None),
    }
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn load(
    reference: &str,
    settings: &Settings,
    starts: &mut Starts,
    settable: &mut BTreeSet<String>,
) -> Result<Subject> {
    let (path, name) = split(reference);
    path.metadata().map_err(Error::reading(path))?;
    read(Format::of(path)?, Source::read(path)?, name, settings, starts, settable)
}

/// Loads the model that a suite carries.
pub(crate) fn load_carried(
    Carried { file, text, name, settings, start }: &Carried,
) -> Result<Model> {
    let settings = settings.iter().fold(Settings::new(), |all, (name, to)| all.set(name, to));
    let settings = start.iter().fold(settings, Settings::start);
    let format = Format::of(Path::new(file))
        .or_else(|error| name.as_ref().map(|_| Format::Language).ok_or(error))?;
    let starts = &mut Starts::new(&settings, true);
    read(format, Source::new(file, text), name.as_deref(), &settings, starts, &mut BTreeSet::new())?
        .into_model()
}

fn read(
    format: Format,
    source: Source,
    name: Option<&str>,
    settings: &Settings,
    starts: &mut Starts,
    settable: &mut BTreeSet<String>,
) -> Result<Subject> {
    let file = source.name().to_owned();
    let path = Path::new(&file);
    let machine = match (format, name) {
        (Format::Language, _) => return from_language(&source, name, settings, settable),
        (Format::Text(wrapping), _) => {
            charts::read_text(&source, &stem(path), wrapping, name, starts)?
        }
        (_, Some(name)) => {
            let path = path.display();
            return Err(Error::Usage(format!("{path} holds one model, so leave out `:{name}`")));
        }
        (Format::Net, _) => return Ok(Subject::Net(spec::read(&source)?)),
        (Format::Horn, _) => return Ok(Subject::Horn(smtlib::read(&source)?)),
        (Format::Dot, _) => dot::read(&source, &stem(path), starts)?,
        (Format::Xml, _) if !source.text().contains("<scxml") => {
            register::read(&source, &stem(path))?
        }
        (Format::Xml | Format::Scxml, _) => charts::read_scxml(&source, &stem(path))?,
        (Format::Json, _) if is_xstate(&source) => charts::read_xstate(&source, &stem(path))?,
        (Format::Json | Format::Graphml, _) => graphwalker::read(&[source], &stem(path), starts)?,
        (Format::Table, _) => charts::read_table(&source, &stem(path), starts)?,
    };
    let mut model = Model::from(machine);
    model.fix_params(settings)?;
    settable.extend(model.params().map(|param| param.name.clone()));
    Ok(Subject::Machine(model))
}

/// Whether the text is a JSON object with a member whose value starts with this bracket.
fn has_member(source: &Source, key: &str, bracket: char) -> bool {
    let members = serde_json::from_str::<BTreeMap<String, &RawValue>>(source.text());
    members.is_ok_and(|all| all.get(key).is_some_and(|it| it.get().starts_with(bracket)))
}

/// A file that is no JSON gets the error of the format that it looks like.
fn is_xstate(source: &Source) -> bool {
    has_member(source, "states", '{')
        || source.text().contains("\"states\"") && !source.text().contains("\"models\"")
}

fn from_language(
    source: &Source,
    name: Option<&str>,
    settings: &Settings,
    settable: &mut BTreeSet<String>,
) -> Result<Subject> {
    let file = syntax::parse(source)?;
    settable.extend(file.constant_names().map(String::from));
    match file.choose(name)? {
        syntax::Chosen::Program(item) => Ok(Subject::Program(file.check_program(item)?)),
        syntax::Chosen::Model(name) => {
            let model = file.check_model(name, settings)?;
            settable.extend(model.params().map(|param| param.name.clone()));
            Ok(Subject::Machine(model))
        }
    }
}
