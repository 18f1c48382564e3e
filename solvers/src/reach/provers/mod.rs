//! The provers. Each implements [`prover::Prover`], and has its turns in the portfolio's schedule.

mod backward;
mod ic3;
mod induction;
mod k_induction;
pub(super) mod prover;
mod spacer;
#[cfg(test)]
mod tests;
mod zones;

pub(super) use backward::Backward;
pub(super) use ic3::Ic3;
pub(super) use induction::Induction;
pub(super) use k_induction::KInduction;
pub(super) use spacer::Spacer;
pub(super) use zones::Zones;
