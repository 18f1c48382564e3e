//! The command line. Each command returns an [`Outcome`], and only the [`Presenter`] prints results.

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
mod memory;
mod outputs;
mod presenter;
mod program;
mod run;
mod schema;
mod simulate;
mod supervisor;
mod tests;
mod verify;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{CommandFactory, Parser, Subcommand};
use context::{Context, Exit, Outcome};
use outputs::Output;
use presenter::Presenter;

use crate::error::{self, Error, Result};
use crate::files::STANDARD_OUTPUT;
use crate::verify::Options;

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
    fn outputs<'c>(&'c self, context: &'c Context) -> Vec<(Output, &'c PathBuf)> {
        let mut all = match self {
            Self::Draw(args) => vec![(Output::Picture, Some(&args.output))],
            Self::Convert(args) => vec![(Output::Conversion, Some(&args.output))],
            Self::Tests(args) => {
                vec![(Output::Suite, args.output.as_ref()), (Output::Walk, args.walk.as_ref())]
            }
            Self::Run(args) => vec![
                (Output::Junit, args.junit.as_ref()),
                (Output::Suite, args.save.as_ref()),
                (Output::Journal, args.options.resume.as_ref()),
            ],
            Self::Locate(args) => vec![(Output::Suite, args.output.as_ref())],
            _ => Vec::new(),
        };
        all.push((Output::Report, context.report.as_ref()));
        all.push((Output::Certificate, context.certificate.as_ref()));
        all.into_iter().filter_map(|(kind, path)| Some((kind, path?))).collect()
    }

    fn has_certificates(&self) -> bool {
        use Command::{Check, Conforms, Equiv, Locate};
        matches!(self, Check(_) | Equiv(_) | Conforms(_) | Locate(_))
    }

    /// The time that it gets without `--timeout`. Work that is sure to end has no limit.
    fn usual_timeout(&self) -> Option<Duration> {
        let proof = Options::default().timeout;
        match self {
            Self::Check(_) | Self::Equiv(_) | Self::Conforms(_) | Self::Compatible(_) => {
                Some(proof)
            }
            Self::Engines(_) => Some(proof * engines::COUNT),
            Self::Tests(args) => args.cover.cover.map(|_| proof),
            Self::Locate(args) => args.output.as_ref().map(|_| proof),
            _ => None,
        }
    }
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let Cli { command, common } = Cli::parse();
    let context = &Context::new(common, command.usual_timeout());
    let is_server = matches!(command, Command::Simulate(_));
    let outputs = command.outputs(context);
    let is_piped = outputs.iter().any(|(_, path)| path.as_os_str() == STANDARD_OUTPUT);
    let presenter = &Presenter::new(context, command.has_certificates(), is_server || is_piped);
    if let Err(error) = outputs::vet(&outputs).and_then(|()| presenter.revoke()) {
        complain(&error);
        return ExitCode::from(Exit::BadInput as u8);
    }
    if !is_server {
        context.catch_interrupts();
    }
    let work = || match dispatch(&command, context) {
        Ok(outcome) => presenter.present(outcome),
        Err(Error::Undecided(reason)) => presenter.present(Outcome::unknown(&reason)),
        Err(error) => {
            complain(&error);
            Exit::BadInput
        }
    };
    ExitCode::from(supervisor::supervise(context, work, || presenter.abandon()) as u8)
}

fn dispatch(command: &Command, context: &Context) -> Result<Outcome> {
    if context.certificate.is_some() && !command.has_certificates() {
        remark("note: only check, equiv, conforms and locate write a certificate");
    }
    match command {
        Command::Check(args) => verify::check(args, context),
        Command::Equiv(args) => verify::equiv(args, context),
        Command::Conforms(args) => verify::conforms(args, context),
        Command::Engines(args) => engines::run(args, context),
        Command::Compatible(args) => compatible::run(args, context),
        Command::Tests(args) => tests::run(args, context),
        Command::Confirm(args) => complete::confirm(args, context),
        Command::Run(args) => run::run(args, context),
        Command::Simulate(args) => simulate::run(args, context),
        Command::Locate(args) => locate::run(args, context),
        Command::Draw(args) => draw::run(args, context),
        Command::Convert(args) => convert::run(args, context),
        Command::Schema(args) => schema::run(args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::command(), "distinguo", &mut script);
            Ok(Outcome::plain(String::from_utf8_lossy(&script)))
        }
    }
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
