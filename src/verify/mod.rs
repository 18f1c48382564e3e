//! The three questions about machines: `check`, `equiv` and `conforms`.

mod check;
mod compare;
mod observations;
mod plain;
mod settings;
mod sizes;
#[cfg(test)]
mod tests;
mod unfolding;
mod violations;
mod walks;
mod warnings;

pub use check::{Check, Property, check};
pub use compare::{Comparison, Lemma, conforms, equiv};
pub(crate) use violations::violations;
pub use warnings::{Warning, WarningKind};
