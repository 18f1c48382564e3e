//! The methods that reason with Z3.

mod bmc;
mod discovery;
mod facts;
mod horn;
mod hull;
mod invariant;
mod k_induction;
mod ladder;
mod polish;
mod proof;
mod templates;
mod unrolling;

pub(super) use bmc::Bmc;
pub use horn::horn_clauses;
pub(super) use horn::spacer;
pub(super) use invariant::Invariant;
pub(super) use k_induction::k_induction;
pub(super) use ladder::induction;
pub(super) use polish::polish;
pub(super) use proof::Proof;
