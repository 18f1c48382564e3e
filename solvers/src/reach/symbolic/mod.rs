//! Reasoning with Z3: unrollings, invariants, Horn clauses and the recheck of proofs.

mod bmc;
mod discovery;
mod facts;
mod horn;
mod hull;
mod invariant;
mod proof;
mod small_values;
mod templates;
mod unrolling;

pub(super) use bmc::Bmc;
pub(super) use discovery::{Discovery, excluded};
pub use horn::horn_clauses;
pub(super) use horn::{PREDICATE, clauses};
pub(super) use invariant::{Conjunction, Invariant};
pub(super) use proof::Proof;
pub(super) use small_values::with_small_values;
pub(super) use templates::Shape;
pub(super) use unrolling::Unrolling;
