//! The three questions about machines: `check`, `equiv` and `conforms`.

mod options;

pub use options::{Engine, Options, Verdict};

/// A small allowed value for each param.
pub(crate) fn pick_params(
    model: &crate::Model,
    _options: &Options,
) -> crate::Result<crate::Params> {
    Ok(model
        .params()
        .map(|p| (p.name.clone(), p.ty.value(&p.fixed.clone().unwrap_or(1.into()))))
        .collect())
}
