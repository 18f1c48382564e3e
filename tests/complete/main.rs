//! Complete suites, and the DOT files that they are mostly made for.

mod commands;
mod domains;
mod dot;
mod exhaustion;
mod graphviz;
mod mutants;
#[path = "../support/mod.rs"]
mod support;

use distinguo::{CompleteOptions, CompleteSuite, Model, Settings, complete_suite};

fn derive(model: &Model, configure: impl FnOnce(&mut CompleteOptions)) -> CompleteSuite {
    let mut options = CompleteOptions::default();
    options.effort = 0.1;
    configure(&mut options);
    complete_suite(model, &options).unwrap().unwrap()
}

fn load(path: &str) -> Model {
    Model::load(path, &Settings::new()).unwrap()
}
