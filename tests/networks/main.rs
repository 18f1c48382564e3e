//! Networks, deadlock and progress, as a user meets them.

mod commands;
mod language;
mod meaning;
#[path = "../support/mod.rs"]
mod support;

const ALTERNATING_BIT: &str = "examples/networks/alternating_bit.dgo";
