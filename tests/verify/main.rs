//! `check`, `equiv` and `conforms`.

mod cases;
mod data;
mod examples;
mod horn;
mod language;
mod params;
mod proofs;
mod semantics;
mod sizes;
#[path = "../support/mod.rs"]
mod support;

use distinguo::{Model, Settings};

/// The named machine or system of a text.
fn model(text: &str, name: &str) -> Model {
    Model::parse(text, Some(name), &Settings::new())
        .unwrap_or_else(|error| panic!("{error}\n{text}"))
}
