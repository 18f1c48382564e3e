//! Statecharts in the language and in other formats.

mod aims;
mod corpus;
mod drawings;
mod language;
mod scxml;
#[path = "../support/mod.rs"]
mod support;
mod xstate;

use serde_json::{Value, json};

/// The names in an answer of `simulate`, or the kind of answer that it is instead.
fn names(answer: &Value) -> String {
    match answer["outputs"].as_array() {
        Some(all) => Vec::from_iter(all.iter().map(|it| it["output"].as_str().unwrap())).join(" "),
        None if answer.get("outputs").is_some() => "unspecified".into(),
        None => answer.as_object().unwrap().keys().next().unwrap().clone(),
    }
}

/// The answers to a reset, and to each step: a wait, or an input with any arguments after a colon.
fn walk(name: &str, text: &str, steps: &[&str]) -> Vec<String> {
    let request = |step: &&str| match (step.parse::<u64>(), step.split_once(':')) {
        (Ok(time), _) => json!({"wait": time}),
        (_, Some((input, args))) => {
            json!({"input": input, "args": serde_json::from_str::<Value>(&format!("[{args}]")).unwrap()})
        }
        _ => json!({"input": step}),
    };
    let requests =
        Vec::from_iter([json!({"reset": true})].into_iter().chain(steps.iter().map(request)));
    let scratch = support::Scratch::new();
    support::converse(&[&scratch.file(name, text)], &requests).iter().map(names).collect()
}

/// The line and the kind of each warning of `check`.
fn warnings(name: &str, text: &str) -> Vec<String> {
    let scratch = support::Scratch::new();
    let found = support::distinguo(["check", &scratch.file(name, text), "--json"]).json();
    let all = found["warnings"].as_array().unwrap_or_else(|| panic!("{found}")).iter();
    all.map(|it| format!("{} {}", it["line"], it["kind"].as_str().unwrap())).collect()
}

#[track_caller]
fn assert_refused(name: &str, text: &str, line: usize, cause: &str) {
    let scratch = support::Scratch::new();
    let ran = support::distinguo(["check", &scratch.file(name, text)]);
    let is_named = ran.stderr.contains(&format!("{name}:{line}:")) && ran.stderr.contains(cause);
    assert!(ran.exit == 2 && is_named, "{ran:#?}");
}
