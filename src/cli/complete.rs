//! Complete suites: `tests` without `--cover`, and `confirm`.

use super::tests::Request;
use super::{Context, Outcome};
use crate::error::{Error, Result};

#[derive(clap::Args)]
#[group(id = "complete")]
#[command(next_help_heading = "Complete suites")]
pub(super) struct Args {}

pub(super) fn derive(_request: &Request, _args: &Args, _context: &Context) -> Result<Outcome> {
    Err(Error::Internal("not built yet".into()))
}

/// Not built yet
#[derive(clap::Args)]
pub(super) struct ConfirmArgs {}

pub(super) fn confirm(_args: &ConfirmArgs, _context: &Context) -> Result<Outcome> {
    Err(Error::Internal("not built yet".into()))
}
