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
mod warnings;

pub use check::{Check, Property, check};
pub(crate) use compare::violations;
pub use compare::{Comparison, Lemma, conforms, equiv};
pub use warnings::{Warning, WarningKind};
