//! Register automata in XML.

use crate::error::{Error, Result};
use crate::model::Machine;
use crate::source::Source;

pub(crate) fn read(_source: &Source, _name: &str) -> Result<Machine> {
    Err(Error::Internal("not built yet".into()))
}
