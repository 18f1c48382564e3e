//! The three questions about machines: `check`, `equiv` and `conforms`.

mod check;
mod compare;
mod plain;
#[cfg(test)]
mod tests;
mod warnings;

pub use check::{Check, Property, check};
pub(crate) use compare::violations;
pub use compare::{Comparison, conforms, equiv};
pub use warnings::{Warning, WarningKind};
