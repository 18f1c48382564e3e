//! Finite machines and abstractions of timed ones as Mealy DOT, for `convert`.

use super::Context;
use crate::error::{Error, Result};
use crate::model::Model;

/// The grid of a timed machine's abstraction.
#[derive(clap::Args)]
#[group(id = "grid")]
pub(super) struct Args {}

/// The unfolding of a finite model, or the minimal abstraction if the model is timed or
/// `minimal` is set.
pub(super) fn to_dot(
    _model: &Model,
    _minimal: bool,
    _args: &Args,
    _context: &Context,
) -> Result<String> {
    Err(Error::Internal("not built yet".into()))
}
