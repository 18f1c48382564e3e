//! Petri nets in the `.spec` format.

use crate::error::{Error, Result};
use crate::source::Source;
#[derive(Debug)]
pub(crate) struct Net {}

pub(crate) fn read(_source: &Source) -> Result<Net> {
    Err(Error::Internal("not built yet".into()))
}
