//! The `schema` command.

use serde_json::Value;

use super::Outcome;
use crate::error::{Error, Result};

/// All schemas are definitions in this one document, so that they share the step.
const DEFINITIONS: &str = include_str!("../../schemas/distinguo.json");

/// Print the JSON Schema of a result, a suite's line or an adapter's line
#[derive(clap::Args)]
#[command(after_help = "Example:\n  distinguo schema answer > answer.schema.json")]
pub(super) struct Args {
    /// What the schema describes
    of: Kind,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Kind {
    /// What --json prints
    Result,
    /// The first line of a suite or a plan
    Header,
    /// Each later line of a suite
    Test,
    /// Each later line of a plan from locate
    Node,
    /// A line that an adapter reads
    Request,
    /// A line that an adapter writes
    Answer,
}

pub(super) fn run(args: &Args) -> Result<Outcome> {
    let mut schema: Value =
        serde_json::from_str(DEFINITIONS).map_err(|cause| Error::Internal(cause.to_string()))?;
    schema["$ref"] = format!("#/$defs/{:?}", args.of).to_lowercase().into();
    Ok(Outcome::plain(format!("{schema:#}\n")))
}
