//! The provers. Each implements [`prover::Prover`], and has its turns in the portfolio's schedule.

pub(super) mod induction;
pub(super) mod k_induction;
pub(super) mod prover;
pub(super) mod spacer;
#[cfg(test)]
mod tests;
