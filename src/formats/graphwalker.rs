//! GraphWalker models in JSON.

use crate::error::{Error, Result};
use crate::model::Machine;
use crate::source::Source;

pub(crate) fn read(_sources: &[Source], _name: &str) -> Result<Machine> {
    Err(Error::Internal("not built yet".into()))
}
