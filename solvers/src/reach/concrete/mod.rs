//! Running a system on 64-bit numbers: the ground for simulation and for explicit unfolding.
//!
//! Reals are fixed-point numbers. A step whose exact result does not fit is reported as such and
//! never rounded.

mod acceleration;
mod archive;
mod boundaries;
mod compiler;
mod divergence;
mod hill_climbing;
mod novelty;
mod processor;
mod program;
mod runner;
mod shrink;
mod simulation;
mod walk;

pub(super) use acceleration::Acceleration;
pub(super) use archive::Archive;
pub(super) use boundaries::samples;
pub(super) use divergence::{Divergence, Lead};
pub(super) use hill_climbing::climb;
pub(super) use novelty::Novelty;
pub(super) use program::{Program, Slot, to_fixed};
pub(super) use runner::{BudgetPoll, Runner, Stepped};
pub(super) use shrink::{confirmed, shrink};
pub(super) use simulation::{explore_from, sample, simulate};
pub(super) use walk::{Saved, Walk};
