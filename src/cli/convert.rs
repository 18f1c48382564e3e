//! The `convert` command.

use std::path::PathBuf;

use super::{Context, Outcome, abstraction, program};
use crate::error::{Error, Result};
use crate::files::write_atomically;
use crate::formats::Subject;

/// Write a model in another format
#[derive(clap::Args)]
pub(super) struct Args {
    /// FILE or FILE:Name
    model: String,
    /// The file to write; its extension picks the format
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Write the minimal abstraction of a timed machine, or the Combined Abstraction of a program
    #[arg(long)]
    abstraction: bool,
    #[command(flatten)]
    grid: abstraction::Args,
}

pub(super) fn run(args: &Args, context: &Context) -> Result<Outcome> {
    let dot =
        args.output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("dot"));
    let text = match context.subject(&args.model)? {
        Subject::Program(subject) => program::convert(&subject, args.abstraction)?,
        Subject::Machine(model) if dot => {
            abstraction::to_dot(&model, args.abstraction, &args.grid, context)?
        }
        _ => return Err(Error::Internal("not built yet".into())),
    };
    write_atomically(&args.output, &text)?;
    let json = serde_json::json!({ "verdict": "holds", "file": args.output.display().to_string() });
    Ok(Outcome::new(crate::Verdict::Holds, format!("wrote {}\n", args.output.display()), json))
}
