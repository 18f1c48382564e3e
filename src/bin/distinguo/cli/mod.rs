//! The `distinguo` command: arguments, exit codes, and all that concerns the whole process. Each
//! command calls the library, and hands its answer to the [`Presenter`].

mod context;
mod documents;
mod engines;
mod locate;
pub mod memory;
mod monitor;
#[cfg(target_os = "linux")]
mod orphans;
mod presenter;
mod run;
mod suites;
mod supervisor;
mod values;
mod verify;

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use clap::{CommandFactory, Parser, Subcommand};
use context::Context;
use distinguo::{Options, Output, Result, SchemaKind};
use presenter::{Presenter, remark, unless_broken_pipe};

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
    Compatible(verify::CompatibleArgs),
    Tests(suites::Args),
    Confirm(suites::ConfirmArgs),
    Run(run::Args),
    Monitor(monitor::Args),
    Simulate(run::SimulateArgs),
    Locate(locate::Args),
    Draw(documents::DrawArgs),
    Convert(documents::ConvertArgs),
    /// Serve an editor as a language server, on standard input and output
    #[command(
        after_help = "Each save gets a check of --timeout seconds, 10 by default.\n\nExample:\n  distinguo lsp --timeout 30"
    )]
    Lsp {
        /// Some editors give this flag
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Print the JSON Schema of a result, a suite's line or an adapter's line
    #[command(after_help = "Example:\n  distinguo schema answer > answer.schema.json")]
    Schema {
        /// What the schema describes
        #[arg(value_parser = values::choice::<SchemaKind>())]
        of: SchemaKind,
    },
    /// Print a completion script for a shell
    #[command(after_help = "Example, for ~/.bashrc:\n  source <(distinguo completions bash)")]
    Completions {
        /// The shell that will read the script
        shell: clap_complete::Shell,
    },
}

impl Command {
    fn outputs(&self, common: &context::Common) -> Vec<(Output, PathBuf)> {
        let mut all = match self {
            Self::Draw(args) => vec![(Output::Picture, Some(&args.output))],
            Self::Convert(args) => vec![(Output::Conversion, Some(&args.output))],
            Self::Tests(args) => {
                let kind = if args.is_gherkin() { Output::Conversion } else { Output::Suite };
                vec![(kind, args.output.as_ref()), (Output::Walk, args.walk.as_ref())]
            }
            Self::Run(args) => vec![
                (Output::Junit, args.junit.as_ref()),
                (Output::Suite, args.save.as_ref()),
                (Output::Journal, args.resume.as_ref()),
            ],
            Self::Locate(args) => vec![(Output::Suite, args.output.as_ref())],
            _ => Vec::new(),
        };
        all.push((Output::Report, common.report.as_ref()));
        all.push((
            Output::Certificate,
            common.certificate.as_ref().filter(|_| self.has_certificates()),
        ));
        all.into_iter().filter_map(|(kind, path)| Some((kind, path?.clone()))).collect()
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
            Self::Engines(_) => Some(proof * 3),
            Self::Lsp { .. } => Some(Duration::from_secs(10)),
            Self::Tests(args) => args.coverage.is_wanted().then_some(proof),
            Self::Locate(args) => args.output.as_ref().map(|_| proof),
            _ => None,
        }
    }
}

/// `program` is a command that starts it anew, and `words` are its arguments.
pub fn run(program: Vec<OsString>, words: Vec<OsString>) {
    let Cli { command, common } = Cli::parse_from(["distinguo".into()].iter().chain(&words));
    let (outputs, is_server) =
        (command.outputs(&common), matches!(command, Command::Simulate(_) | Command::Lsp { .. }));
    let context = Context::new(common, command.usual_timeout(), program);
    let words = words.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let presenter = &*Box::leak(Box::new(Presenter::new(context, words, outputs, is_server)));
    presenter.prepare().unwrap_or_else(|error| presenter.fail(error));
    if !is_server {
        supervisor::catch_interrupts(presenter);
    }
    if presenter.context.common.certificate.is_some() && !command.has_certificates() {
        remark("note: only check, equiv, conforms and locate write a certificate");
    }
    // The time-out of a language server is that of each check.
    if !matches!(command, Command::Lsp { .. }) {
        std::thread::spawn(|| supervisor::supervise(presenter));
    }
    distinguo_solvers::with_deep_stack(|| {
        dispatch(&command, presenter).unwrap_or_else(|error| presenter.fail(error))
    });
}

/// It returns only from a command without a result, or with an error.
fn dispatch(command: &Command, presenter: &Presenter) -> Result<()> {
    let print = |text: &[u8]| unless_broken_pipe(std::io::stdout().write_all(text));
    match command {
        Command::Check(args) => verify::check(args, presenter),
        Command::Equiv(args) => verify::equiv(args, presenter),
        Command::Conforms(args) => verify::conforms(args, presenter),
        Command::Engines(args) => engines::run(args, presenter),
        Command::Compatible(args) => verify::compatible(args, presenter),
        Command::Tests(args) => suites::derive(args, presenter),
        Command::Confirm(args) => suites::confirm(args, presenter),
        Command::Run(args) => run::run(args, presenter),
        Command::Monitor(args) => monitor::run(args, presenter),
        Command::Simulate(args) => run::simulate(args, &presenter.context),
        Command::Locate(args) => locate::run(args, presenter),
        Command::Draw(args) => documents::draw(args, presenter),
        Command::Convert(args) => documents::convert(args, presenter),
        Command::Lsp { .. } => {
            let mut options = presenter.context.options.clone();
            (options.timeout, options.interrupt) = (presenter.context.timeout, Default::default());
            distinguo::language_server(&options)
        }
        Command::Schema { of } => print(format!("{:#}\n", distinguo::schema(Some(*of))).as_bytes()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::command(), "distinguo", &mut script);
            print(&script)
        }
    }
}
