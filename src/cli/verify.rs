//! `check`, `equiv` and `conforms`.

use super::program;
use super::{Context, Outcome};
use crate::error::{Error, Result};
use crate::formats::Subject;

#[derive(clap::Args)]
pub(super) struct CheckArgs {
    model: String,
}
#[derive(clap::Args)]
pub(super) struct EquivArgs {}
#[derive(clap::Args)]
pub(super) struct ConformsArgs {}

pub(super) fn check(args: &CheckArgs, context: &Context) -> Result<Outcome> {
    let subject = context.subject(&args.model)?;
    context.catch_interrupts();
    match subject {
        Subject::Program(subject) => program::check(&subject, context),
        Subject::Net(net) => program::check_net(&net, context),
        Subject::Machine(_) => Err(Error::Internal("not built yet".into())),
    }
}
pub(super) fn equiv(_args: &EquivArgs, _context: &Context) -> Result<Outcome> {
    Err(Error::Internal("not built yet".into()))
}
pub(super) fn conforms(_args: &ConformsArgs, _context: &Context) -> Result<Outcome> {
    Err(Error::Internal("not built yet".into()))
}
