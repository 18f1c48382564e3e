//! Conversions to `.dgo` and DOT keep the behaviour.

use crate::support::{Scratch, corpus, distinguo};
use crate::{AWKWARD, FEATURES, corpus_models, files, models, python, read, succeed, tool};

/// Converts the model to `.dgo`, and proves the two equivalent.
fn round_trip(model: &str, scratch: &Scratch) {
    let copy = scratch.path("copy.dgo");
    succeed(["convert", model, "-o", &copy]);
    let ran = distinguo(["equiv", model, &copy, "--json"]);
    if ran.exit != 0 {
        // A faulty model is equivalent to nothing. Its copy must then have the same fault.
        let faults = [model, &copy].map(|it| distinguo(["check", it, "--json"]).json());
        let [original, copied] = faults.each_ref().map(|result| &result["fault"]["kind"]);
        assert!(ran.json()["fault"].is_object(), "{model}: {ran:#?}");
        assert!(original.is_string() && original == copied, "{model}: {faults:#?}");
    }
}

#[test]
fn every_construct_survives_a_round_trip() {
    let scratch = Scratch::new();
    for name in ["Store", "Alarm", "Sampler"] {
        round_trip(&format!("{FEATURES}:{name}"), &scratch);
    }
    round_trip(&scratch.file("awkward.dgo", AWKWARD), &scratch);
}

#[test]
fn converting_a_copy_changes_nothing() {
    let scratch = Scratch::new();
    let (once, twice) = (scratch.path("once.dgo"), scratch.path("twice.dgo"));
    for model in models() {
        succeed(["convert", &model, "-o", &once]);
        succeed(["convert", &once, "-o", &twice]);
        assert_eq!(read(&once), read(&twice), "{model}");
    }
}

#[test]
#[ignore = "reads the corpus"]
fn corpus_models_survive_a_round_trip() {
    let (scratch, models) = (Scratch::new(), corpus_models());
    assert!(models.len() >= 70, "only {} models load", models.len());
    for model in models {
        round_trip(&model, &scratch);
    }
}

#[test]
#[ignore = "reads the corpus"]
fn corpus_mealy_machines_survive_a_round_trip_through_dot() {
    let scratch = Scratch::new();
    let copy = scratch.path("copy.dot");
    for model in files(&corpus("mealy")) {
        succeed(["convert", &model, "-o", &copy]);
        succeed(["equiv", &model, &copy]);
    }
}

#[test]
#[ignore = "needs AALpy"]
fn tool_aalpy_loads_our_dot_and_sees_the_same_behaviour() {
    let scratch = Scratch::new();
    let model = scratch.file(
        "counter.dgo",
        r#"machine Counter {
            input up, "go down"
            output level(n: int), "at the top"
            var n: 0..=2 = 0
            initial state Counting {
                on up if n < 2 { n += 1; emit level(n) }
                on up else { emit "at the top" }
                on "go down" { n = 0 }
            }
        }"#,
    );
    let dot = scratch.path("counter.dot");
    succeed(["convert", &model, "-o", &dot]);
    let script = "import sys, aalpy
machine = aalpy.load_automaton_from_file(sys.argv[1], 'mealy')
print(machine.size, machine.execute_sequence(machine.initial_state, sys.argv[2:]))";
    let printed = tool(python().args(["-c", script, &dot, "up", "up", "up", "go down", "up"]));
    assert_eq!(printed.trim(), "3 ['level(1)', 'level(2)', 'at the top', '', 'level(1)']");
}

#[test]
fn settings_are_written_into_the_copy() {
    let scratch = Scratch::new();
    let copy = scratch.path("copy.DGO");
    succeed(["convert", &format!("{FEATURES}:Store"), "--set", "limit=2", "-o", &copy]);
    assert!(read(&copy).contains("const limit = 2"));
}

#[test]
fn mistakes_are_refused_and_write_nothing() {
    let scratch = Scratch::new();
    let model = scratch.file("model.dgo", AWKWARD);
    let sampler = format!("{FEATURES}:Sampler");
    for (args, cause) in [
        (vec!["convert", &model, "-o", &model], "is named twice"),
        (vec!["convert", &model, "-o", &scratch.path("out.txt")], "must end in"),
        (vec!["convert", &model, "--against", &model, "-o", &scratch.path("out.dgo")], "--against"),
        (vec!["convert", &sampler, "-o", &scratch.path("out.pml")], "Promela cannot express"),
        (vec!["convert", &model, "-o", &scratch.path("missing/out.dgo")], "cannot write"),
        (vec!["draw", &model, "-o", &scratch.path("out.png")], "must end in"),
        (vec!["draw", &model, "--from", "Idle", "-o", &scratch.path("out.svg")], "no such state"),
    ] {
        let ran = distinguo(&args);
        assert!(ran.exit == 2 && ran.stderr.contains(cause), "{args:?}: {ran:#?}");
    }
    assert_eq!((files(&scratch.path("")), read(&model)), (vec![model], AWKWARD.into()));
}
