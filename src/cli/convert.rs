//! The `convert` command.

use std::path::{Path, PathBuf};

use super::outputs::sealed;
use super::{Context, Outcome, abstraction, program};
use crate::encode::Relation;
use crate::error::{Error, Result};
use crate::export::{language, promela};
use crate::files::{STANDARD_OUTPUT, extension, write_atomically};
use crate::formats::{self, Subject};
use crate::model::{Model, Settings};
use crate::report::Exhibit;
use crate::step::describe_params;
use crate::verify::{Narrowing, Verdict, horn_clauses, narrowing};

const FORMATS: &str = "\
Formats:
  .dgo   the modelling language, from any machine; rewrite rules, from a program
  .dot   a Mealy or Moore machine for AALpy or LearnLib, from a finite machine
  .pml   Promela for Spin
  .smt2  Horn clauses for Z3's Spacer

Examples:
  distinguo convert learned.dot -o learned.dgo
  distinguo convert examples/window.dgo:Sender --against examples/window.dgo:GreedySender -o w.pml";

/// Write a model in another format
#[derive(clap::Args)]
#[command(after_help = FORMATS)]
pub(super) struct Args {
    /// FILE or FILE:Name, or several GraphWalker files
    #[arg(required = true)]
    model: Vec<String>,
    /// The file to write; its extension picks the format. `-` prints the modelling language
    #[arg(short, long, value_name = "FILE")]
    pub output: PathBuf,
    /// For .pml and .smt2: ask whether the two are equivalent, instead of whether one has faults
    #[arg(long, value_name = "MODEL")]
    against: Option<String>,
    /// For .pml: the values tried for arguments and params whose type has no bounds
    #[arg(long, value_name = "LOW..=HIGH", value_parser = range, allow_hyphen_values = true)]
    #[arg(default_value = "-1..=16")]
    range: (i16, i16),
    /// For .pml: the number of ticks in a unit of time
    #[arg(long, value_name = "N", default_value_t = 2)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=10_000))]
    ticks: u16,
    /// Write the minimal abstraction of a timed machine, or the Combined Abstraction of a program
    #[arg(long)]
    abstraction: bool,
    #[command(flatten)]
    grid: abstraction::Args,
}

fn range(text: &str) -> Result<(i16, i16), &'static str> {
    let bounds = |(low, high): (&str, &str)| Some((low.parse().ok()?, high.parse().ok()?));
    let bounds = text.split_once("..=").and_then(bounds).filter(|(low, high)| low <= high);
    bounds.ok_or("expected a range within -32768..=32767, such as 0..=9")
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Language,
    Dot,
    Promela,
    Horn,
}

pub(super) fn run(args: &Args, context: &Context) -> Result<Outcome> {
    let usage = |message: &str| Err(Error::Usage(message.into()));
    let format = match extension(&args.output).as_str() {
        "dgo" | "prs" => Format::Language,
        _ if args.output.as_os_str() == STANDARD_OUTPUT => Format::Language,
        "dot" | "gv" => Format::Dot,
        "pml" => Format::Promela,
        "smt2" => Format::Horn,
        _ => return usage("the name after -o must end in .dgo, .prs, .dot, .gv, .pml or .smt2"),
    };
    if args.against.is_some() && !matches!(format, Format::Promela | Format::Horn) {
        return usage("--against applies to .pml and .smt2 only");
    }
    let (model, other) = match load(args, context)? {
        (Subject::Program(subject), None) if format == Format::Language => {
            let text = program::convert(&subject, args.abstraction)?;
            return written(&args.output, &sealed(text, &args.output), &[]);
        }
        (subject, other) => (subject.into_model()?, other),
    };
    if args.abstraction && format != Format::Dot {
        return usage("the abstraction of a machine is written as .dot");
    }
    other.iter().try_for_each(|other| refuse_narrowing(&model, other, context))?;
    let (text, notes) = match format {
        Format::Language => {
            let note = model.interface.iter().map(|_| "the `interface` item is left out".into());
            (reread(language::print(&model)?)?, note.collect())
        }
        Format::Dot => {
            (abstraction::to_dot(&model, args.abstraction, &args.grid, context)?, vec![])
        }
        Format::Horn => match horn_clauses(&model, other.as_ref(), context.budget()) {
            Some(clauses) => (clauses, Vec::new()),
            None => return Ok(Outcome::unfinished()),
        },
        Format::Promela => {
            let range = (args.range.0.into(), args.range.1.into());
            let cuts = promela::Cuts { range, ticks: args.ticks.into() };
            promela::print(&model, other.as_ref(), cuts)?
        }
    };
    let exhibits = [model].into_iter().chain(other).map(Exhibit::Model).collect();
    Ok(Outcome { exhibits, ..written(&args.output, &sealed(text, &args.output), &notes)? })
}

/// The file would ask only about the params that both allow, and its answer could be a false proof.
fn refuse_narrowing(model: &Model, other: &Model, context: &Context) -> Result<()> {
    match narrowing(model, other, Relation::Equivalent, &context.options.budget())? {
        Narrowing::None => Ok(()),
        Narrowing::Found(found) => Err(Error::Usage(format!(
            "the two are not equivalent: only one of them allows {}",
            describe_params(&found.params)
        ))),
        Narrowing::Undecided => {
            Err(Error::Undecided("the two may not allow the same params".into()))
        }
    }
}

fn load(args: &Args, context: &Context) -> Result<(Subject, Option<Model>)> {
    match (args.model.as_slice(), &args.against) {
        ([only], None) => Ok((context.subject(only)?, None)),
        ([only], Some(other)) => {
            let [first, second] = formats::load_all([only, other], &context.settings)?;
            Ok((first, Some(second.into_model()?)))
        }
        (several, other) => {
            let first = formats::load_together(several, &context.settings)?;
            let second = other.as_ref().map(|other| context.model(other)).transpose()?;
            Ok((Subject::Machine(first), second))
        }
    }
}

/// Passes on `.dgo` text only if the language accepts it.
fn reread(text: String) -> Result<String> {
    match Model::parse(&text, None, &Settings::new()) {
        Ok(_) => Ok(text),
        Err(cause) => Err(Error::Limit(format!("the language cannot hold this model:\n{cause}"))),
    }
}

/// Writes the file and says so.
pub(super) fn written(path: &Path, contents: &str, notes: &[String]) -> Result<Outcome> {
    let file = path.display().to_string();
    write_atomically(path, contents)?;
    let lines: String = notes.iter().map(|note| format!("note: {note}\n")).collect();
    let json = serde_json::json!({ "verdict": "holds", "file": file, "notes": notes });
    let wrote = if file == STANDARD_OUTPUT { String::new() } else { format!("wrote {file}\n") };
    Ok(Outcome::new(Verdict::Holds, wrote + &lines, json))
}
