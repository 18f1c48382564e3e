//! The three questions about machines: `check`, `equiv` and `conforms`.

mod check;
mod compare;
mod deadlock;
mod fairness;
mod observations;
mod plain;
mod progress;
mod properties;
mod safety;
mod settings;
mod sizes;
mod structure;
#[cfg(test)]
mod tests;
mod unfolding;
mod violations;
mod walks;
mod warnings;

pub use check::{Check, check};
pub use compare::{Comparison, Lemma, conforms, equiv};
pub use properties::Property;
pub(crate) use safety::faults;
pub(crate) use violations::violations;
pub use warnings::{Warning, WarningKind};
