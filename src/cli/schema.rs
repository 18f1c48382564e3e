//! The `schema` command.

use super::Outcome;
use crate::error::{Error, Result};

/// Not built yet
#[derive(clap::Args)]
pub(super) struct Args {}

pub(super) fn run(_args: &Args) -> Result<Outcome> {
    Err(Error::Internal("not built yet".into()))
}
