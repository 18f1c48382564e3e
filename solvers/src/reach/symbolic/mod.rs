//! Reasoning with Z3: unrollings, invariants, Horn clauses and the recheck of proofs.

mod bmc;

mod congruences;
mod discovery;
mod facts;
mod horn;
mod hull;
mod invariant;
mod partition;
mod proof;
mod small_values;
mod sums;
mod templates;
mod unrolling;

pub(super) use bmc::Bmc;
pub(super) use discovery::{Discovery, excluded};
pub(super) use horn::Clauses;
pub use horn::horn_clauses;
pub(super) use hull::Hull;
pub(super) use invariant::{Conjunction, Invariant};
pub(super) use partition::Partition;
pub(super) use proof::Proof;
pub(super) use small_values::with_small_values;
pub(super) use templates::{alternatives, pairs};
pub(super) use unrolling::Unrolling;
