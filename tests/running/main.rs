//! `run` and `simulate`, and the readers whose models are tested through them.

#[cfg(unix)]
mod adapters;
mod clocks;
mod graphwalker;
mod javascript;
mod redis;
mod register;
mod shrinking;
mod start;
mod suites;
#[path = "../support/mod.rs"]
mod support;

use serde_json::{Value, json};
use support::{BINARY, Ran, Scratch, converse, distinguo, lines, parse_lines};

/// A suite file of the tests, with further fields in its header.
fn suite(scratch: &Scratch, mut header: Value, tests: &[Vec<Value>]) -> String {
    (header["version"], header["model"], header["guarantee"]) =
        (json!(1), json!("M"), json!("all is well"));
    let tests: Vec<Value> = tests.iter().map(|steps| json!({ "steps": steps })).collect();
    scratch.file("suite.jsonl", lines(&[header]) + &lines(&tests))
}

/// The stimuli with the model's outputs, up to the first that it leaves unspecified.
fn recorded(model: &str, stimuli: &[Value]) -> Vec<Value> {
    let step = |(stimulus, answer): (&Value, Value)| {
        let mut step = stimulus.clone();
        step["outputs"] = answer["outputs"].as_array()?.clone().into();
        Some(step)
    };
    stimuli.iter().zip(converse(&[model], stimuli)).map_while(step).collect()
}

/// Runs the suite against a simulated model.
fn run_against(suite: &str, flags: &[&str], model: &str) -> Ran {
    distinguo([&["run", suite], flags, &["--", BINARY, "simulate", model]].concat())
}

/// The error that a model file is refused with.
fn refusal(name: &str, contents: &str) -> String {
    let scratch = Scratch::new();
    let loaded = distinguo::Model::load(&scratch.file(name, contents), &distinguo::Settings::new());
    loaded.expect_err(contents).to_string()
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected `{part}` in:\n{text}");
}
