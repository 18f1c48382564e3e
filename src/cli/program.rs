//! `check` and `convert` for programs and nets.

use super::{Context, Outcome};
use crate::error::{Error, Result};
use crate::formats::spec::Net;
use crate::model::program::Program;

pub(super) fn check(_program: &Program, _context: &Context) -> Result<Outcome> {
    Err(Error::Internal("not built yet".into()))
}

pub(super) fn check_net(_net: &Net, _context: &Context) -> Result<Outcome> {
    Err(Error::Internal("not built yet".into()))
}

/// The program as `prs` text: its rewrite system, or that system's Combined Abstraction.
pub(super) fn convert(_program: &Program, _abstraction: bool) -> Result<String> {
    Err(Error::Internal("not built yet".into()))
}
