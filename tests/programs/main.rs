//! Programs, rewrite systems and Petri nets.

mod commands;
mod direct;
mod nets;
mod protocols;
mod rewriting;
#[path = "../support/mod.rs"]
mod support;

use std::time::Duration;

use distinguo::{Conformance, Engine, Options, Program};

/// `DISTINGUO_SEEDS` asks for more random cases than the usual number.
fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("DISTINGUO_SEEDS").map_or(usual, |count| count.parse().unwrap())
}

fn check(text: &str, engine: Engine, timeout: Duration) -> Conformance {
    let mut options = Options::default();
    (options.engine, options.timeout) = (engine, timeout);
    let checked = Program::parse(text, None).and_then(|program| program.check(&options));
    checked.unwrap_or_else(|error| panic!("{error}\n{text}"))
}
