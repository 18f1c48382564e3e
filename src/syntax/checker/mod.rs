use crate::error::{Error, Result};
pub(super) fn check(
    _: &crate::source::Source,
    _: &[super::ast::Item],
    _: &str,
    _: &crate::Settings,
) -> Result<crate::Model> {
    Err(Error::Internal("not built yet".into()))
}
