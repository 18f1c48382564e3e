//! The methods that reason with Z3.

mod bmc;
mod discovery;
mod facts;
mod horn;
mod hull;
mod induction;
mod invariant;
mod k_induction;
mod proof;
mod small_values;
mod templates;
mod unrolling;

pub(super) use bmc::Bmc;
pub use horn::horn_clauses;
pub(super) use horn::spacer;
pub(super) use induction::induction;
pub(super) use invariant::Invariant;
pub(super) use k_induction::k_induction;
pub(super) use proof::Proof;
pub(super) use small_values::with_small_values;
