//! The command line. Each command returns an [`Outcome`], and only this file prints results.

mod abstraction;
mod compatible;
mod complete;
mod context;
mod convert;
mod cover;
mod draw;
mod engines;
mod interface;
mod locate;
mod outputs;
mod program;
mod run;
mod schema;
mod simulate;
mod tests;
mod verify;

use std::io::{BufWriter, ErrorKind, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use context::{Context, Exit, Outcome};

use crate::error::{self, Error, Result};
use crate::files::write_atomically;
use crate::report::page;
use crate::step::Step;

/// Prove, distinguish and test state machines with data and timeouts
#[derive(Parser)]
#[command(name = "distinguo", version, after_help = OVERVIEW)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: context::Common,
}

const OVERVIEW: &str = "\
MODEL is FILE or FILE:Name. Without a name it is the file's last machine, system or program.

Exit codes: 0 holds or passed, 1 violated or failed, 2 bad input or usage, 3 unknown";

#[derive(Subcommand)]
enum Command {
    Check(verify::CheckArgs),
    Equiv(verify::EquivArgs),
    Conforms(verify::ConformsArgs),
    Engines(engines::Args),
    Compatible(compatible::Args),
    Tests(tests::Args),
    Confirm(complete::ConfirmArgs),
    Run(run::Args),
    Simulate(simulate::Args),
    Locate(locate::Args),
    Draw(draw::Args),
    Convert(convert::Args),
    Schema(schema::Args),
    /// Print a completion script for a shell
    #[command(after_help = "Example, for ~/.bashrc:\n  source <(distinguo completions bash)")]
    Completions {
        /// The shell that will read the script
        shell: clap_complete::Shell,
    },
}

impl Command {
    fn vet_outputs(&self, context: &Context) -> Result<()> {
        let (model, own) = match self {
            Self::Draw(args) => (Some(&args.output), Vec::new()),
            Self::Convert(args) => (Some(&args.output), Vec::new()),
            Self::Tests(args) => (None, vec![&args.output, &args.walk]),
            Self::Run(args) => (None, vec![&args.junit, &args.save]),
            Self::Locate(args) => (None, vec![&args.output]),
            _ => (None, Vec::new()),
        };
        let others = own.into_iter().chain([&context.report, &context.certificate]).flatten();
        outputs::vet(model, &others.collect::<Vec<_>>())
    }

    fn has_certificates(&self) -> bool {
        use Command::{Check, Conforms, Equiv, Locate};
        matches!(self, Check(_) | Equiv(_) | Conforms(_) | Locate(_))
    }
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let Cli { command, common } = Cli::parse();
    let context = Context::new(common);
    let work = || match dispatch(command, &context) {
        Err(Error::Undecided(reason)) => present(&Outcome::unknown(&reason), &context),
        outcome => present(&outcome?, &context),
    };
    let exit = distinguo_solvers::with_deep_stack(work).unwrap_or_else(|error| {
        complain(&error);
        Exit::BadInput
    });
    ExitCode::from(exit as u8)
}

fn dispatch(command: Command, context: &Context) -> Result<Outcome> {
    command.vet_outputs(context)?;
    if context.certificate.is_some() && !command.has_certificates() {
        remark("note: only check, equiv, conforms and locate write a certificate");
    }
    match command {
        Command::Check(args) => verify::check(&args, context),
        Command::Equiv(args) => verify::equiv(&args, context),
        Command::Conforms(args) => verify::conforms(&args, context),
        Command::Engines(args) => engines::run(&args, context),
        Command::Compatible(args) => compatible::run(&args, context),
        Command::Tests(args) => tests::run(&args, context),
        Command::Confirm(args) => complete::confirm(&args, context),
        Command::Run(args) => run::run(&args, context),
        Command::Simulate(args) => simulate::run(&args, context),
        Command::Locate(args) => locate::run(&args, context),
        Command::Draw(args) => draw::run(&args, context),
        Command::Convert(args) => convert::run(&args, context),
        Command::Schema(args) => schema::run(&args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "distinguo", &mut script);
            Ok(Outcome::plain(String::from_utf8_lossy(&script)))
        }
    }
}

fn present(outcome: &Outcome, context: &Context) -> Result<Exit> {
    let printed = match &outcome.json {
        Some(json) if context.json => print_json(json, outcome.trace.as_deref()),
        _ => anstream::stdout().write_all(outcome.text.as_bytes()),
    };
    if let Some(cause) = printed.err().filter(|cause| cause.kind() != ErrorKind::BrokenPipe) {
        return Err(Error::writing("standard output".as_ref())(cause));
    }
    if let Some(path) = &context.report {
        let words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
        let command_line = format!("distinguo {}", words.collect::<Vec<_>>().join(" "));
        let text = anstream::adapter::strip_str(&outcome.text).to_string();
        write_atomically(path, &page::render(&command_line, &text, &outcome.exhibits)?)?;
    }
    Ok(outcome.exit)
}

fn print_json(fields: &serde_json::Value, trace: Option<&[Step]>) -> std::io::Result<()> {
    #[derive(serde::Serialize)]
    struct Object<'o> {
        #[serde(flatten)]
        fields: &'o serde_json::Value,
        #[serde(skip_serializing_if = "Option::is_none")]
        trace: Option<&'o [Step]>,
    }
    let mut out = BufWriter::new(std::io::stdout().lock());
    serde_json::to_writer(&mut out, &Object { fields, trace })?;
    writeln!(out).and_then(|()| out.flush())
}

fn complain(error: &Error) {
    let text = match error {
        Error::Invalid(found) => error::render(found, &annotate_snippets::Renderer::styled()),
        _ => format!("{}: {error}", crate::report::painted("error", crate::Verdict::Violated)),
    };
    remark(&text);
}

/// Writes a line to standard error. With that closed, the exit code is all that is left.
fn remark(text: &str) {
    let _ = writeln!(anstream::stderr(), "{text}");
}
