//! Driving an implementation through an adapter, and acting as one.

mod adapter;
mod link;
mod process;
mod protocol;
mod simulator;

pub(crate) use adapter::{Adapter, AdapterArgs, Trouble};
pub(crate) use protocol::Answer;
pub(crate) use simulator::Simulator;
