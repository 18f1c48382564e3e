//! `tests --cover`.

use super::tests::Request;
use super::{Context, Outcome};
use crate::error::{Error, Result};

#[derive(clap::Args)]
#[group(id = "coverage")]
#[command(next_help_heading = "Coverage suites")]
pub(super) struct Args {
    #[arg(long, conflicts_with = "complete")]
    pub cover: Option<String>,
}

pub(super) fn derive(_request: &Request, _args: &Args, _context: &Context) -> Result<Outcome> {
    Err(Error::Internal("not built yet".into()))
}
