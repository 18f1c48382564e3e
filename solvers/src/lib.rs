//! The solvers behind Distinguo. This crate knows no model: it works on terms, transition systems,
//! Horn clauses, Petri nets and integer programs.
//!
//! It is an implementation detail of the `distinguo` crate, whose API is the one that stays stable.

mod budget;
pub mod coverability;
pub mod horn;
pub mod ilp;
mod number;
pub mod reach;
mod smt;
mod term;
mod threads;

pub use budget::{Budget, Statistics, StopReason};
pub use number::{Number, ParseNumberError};
pub use smt::{Answer, Model, Script, Smt, take_z3_from, z3_version};
pub use term::{ArraySort, Names, PromelaPrinter, Sort, Substitution, Term};
pub use threads::{side_by_side, with_deep_stack};
