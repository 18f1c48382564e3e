//! The self-contained HTML page of `--report`.

use super::Exhibit;
use crate::error::{Error, Result};

/// `text` is the command's output without colour.
pub(crate) fn render(_command_line: &str, _text: &str, _exhibits: &[Exhibit]) -> Result<String> {
    Err(Error::Internal("not built yet".into()))
}
