//! Interfaces, their suites, and optimistic compatibility.

mod brake;
mod compatibility;
mod language;
mod random;
#[path = "../support/mod.rs"]
mod support;

use distinguo::{Fate, InterfaceGoalKind, InterfaceOptions, InterfaceSuite, Model, Settings};

fn model(text: &str) -> Model {
    Model::parse(text, None, &Settings::new()).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn suite(text: &str) -> InterfaceSuite {
    let suite = distinguo::interface_suite(&model(text), &InterfaceOptions::default());
    suite.unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// The classes that have a fate, each as `signal class`.
fn classes(suite: &InterfaceSuite, fate: Fate) -> Vec<String> {
    let goals = suite.goals().iter().filter(|goal| goal.fate == fate);
    let name = |kind: &InterfaceGoalKind| match kind {
        InterfaceGoalKind::Class { signal, class, .. } => Some(format!("{signal} {class}")),
        _ => None,
    };
    goals.filter_map(|goal| name(&goal.kind)).collect()
}
