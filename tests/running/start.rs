//! Outputs at the start, through every command.

use serde_json::json;

use crate::support::{BINARY, Scratch, distinguo};
use crate::{assert_has, converse, run_against};

const MODELS: &str = "
    machine Server { input ask output hello(version: int), reply init { emit hello(2) } initial state S { on ask { emit reply } } }
    machine Older { input ask output hello(version: int), reply init { emit hello(1) } initial state S { on ask { emit reply } } }
    machine Mute { input ask output reply initial state S { on ask { emit reply } } }
    machine Relay {
        input hello(version: int), reply output ready, banner(version: int), reply
        init { emit ready }
        initial state Waiting { on hello(v) -> Up { emit banner(v) } }
        state Up { on reply { emit reply } }
    }
    machine Whole {
        input ask output ready, banner(version: int), reply
        init { emit ready; emit banner(2) }
        initial state S { on ask { emit reply } }
    }
    system Behind = Server -> Relay
    system OlderBehind = Older -> Relay";

fn named<const N: usize>(scratch: &Scratch, names: [&str; N]) -> [String; N] {
    let file = scratch.file("start.dgo", MODELS);
    names.map(|name| format!("{file}:{name}"))
}

#[test]
fn comparisons_see_the_start_with_every_engine() {
    let scratch = Scratch::new();
    let [server, older, mute, behind, whole] =
        named(&scratch, ["Server", "Older", "Mute", "Behind", "Whole"]);
    for engine in ["auto", "symbolic", "explicit"] {
        let equiv = |a: &str, b: &str| distinguo(["equiv", a, b, "--engine", engine, "--json"]);
        assert_eq!(
            [equiv(&behind, &whole), equiv(&server, &older), equiv(&mute, &server)]
                .map(|it| it.exit),
            [0, 1, 1]
        );
    }
    let found = distinguo(["conforms", &server, &older, "--json"]);
    assert_eq!(found.json()["start_outputs"], json!([{"output": "hello", "args": [2]}]));
    let saved = scratch.file("difference.json", found.stdout);
    assert_eq!([&server, &older].map(|model| run_against(&saved, &[], model).exit), [0, 1]);
}

#[test]
fn every_kind_of_suite_checks_the_answer_to_a_reset() {
    let scratch = Scratch::new();
    let [server, older, mute] = named(&scratch, ["Server", "Older", "Mute"]);
    assert_eq!(converse(&[&server], &[json!({"reset": true})])[0]["outputs"][0]["output"], "hello");
    let suite = scratch.path("suite.jsonl");
    for flags in [
        ["--cover", "transitions"],
        ["--cover", "mutants"],
        ["--cover", "interface"],
        ["--extra-states", "0"],
    ] {
        assert_eq!(distinguo([&["tests", &server, "-o", &suite][..], &flags].concat()).exit, 0);
        assert_eq!([&server, &older, &mute].map(|it| run_against(&suite, &[], it).exit), [0, 1, 1]);
    }
    assert_eq!([&server, &older].map(|model| distinguo(["confirm", model, &suite]).exit), [0, 1]);
    assert_eq!(distinguo(["tests", &mute, "-o", &suite]).exit, 0);
    assert_eq!(run_against(&suite, &[], &server).exit, 1);
}

#[test]
fn what_fires_only_at_the_start_is_covered_and_located() {
    let scratch = Scratch::new();
    let [behind, older] = named(&scratch, ["Behind", "OlderBehind"]);
    for goals in ["transitions", "mutants"] {
        let ran = distinguo(["tests", &behind, "--cover", goals, "--json"]);
        assert_eq!((ran.exit, &ran.json()["undecided"]), (0, &json!(0)), "{ran:#?}");
    }
    let locate = |truth: &str| {
        distinguo([
            "locate",
            &behind,
            "--faults",
            "argument,output",
            "--",
            BINARY,
            "simulate",
            truth,
        ])
    };
    assert_eq!(locate(&behind).exit, 0);
    assert_has(&locate(&older).stdout, "emits 1 less as `version` of `banner`");
}
