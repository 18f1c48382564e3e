//! `tests --cover`.

mod commands;
mod exhaustion;
mod goals;
mod mutants;
#[path = "../support/mod.rs"]
mod support;

use std::time::Duration;

use distinguo::{CoverOptions, CoverSuite, Criterion, Fate, Model, Settings, cover_suite};

/// The suite for the last machine of a text, with no goal left undecided.
fn suite(text: &str, criterion: Criterion, adjust: impl Fn(&mut CoverOptions)) -> CoverSuite {
    let model =
        Model::parse(text, None, &Settings::new()).unwrap_or_else(|e| panic!("{e}\n{text}"));
    let mut options = CoverOptions::default();
    options.search.timeout = Duration::from_secs(600);
    adjust(&mut options);
    let suite = cover_suite(&model, criterion, &options).unwrap();
    assert_eq!(suite.count(Fate::Undecided), 0, "{text}");
    suite
}
