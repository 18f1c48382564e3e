//! Models with choices: proofs, adaptive runs and logs.

mod adaptive;
mod brute_force;
mod logs;
mod proofs;
#[path = "../support/mod.rs"]
mod support;

const BROKER: &str = "examples/choices/broker.dgo";

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected `{part}` in:\n{text}");
}
