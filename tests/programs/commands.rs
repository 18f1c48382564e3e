//! The command line, and programs that each need one particular method.

use std::time::Duration;

use distinguo::{Conformance, Engine, Verdict};
use serde_json::json;

use crate::support::{Scratch, distinguo, rows};

const LOCK: &str =
    "protocol L { initial final state Free { take -> Held } state Held { give -> Free } }\n";

fn check(protocol: &str, procedures: &str) -> Conformance {
    let text = format!("{protocol} program P {{ {procedures} }}");
    crate::check(&text, Engine::Auto, Duration::from_secs(120))
}

/// `take` is allowed while fewer than `most` are out.
fn semaphore(most: usize) -> String {
    let state = |out: usize| {
        let take = if out < most { format!("take -> S{}", out + 1) } else { String::new() };
        let give = out.checked_sub(1).map(|less| format!("give -> S{less}")).unwrap_or_default();
        format!("state S{out} {{ {take} {give} }}")
    };
    format!("protocol L {{ initial final {} }}", (0..=most).map(state).collect::<String>())
}

#[test]
fn the_examples_give_their_verdicts() {
    let mut rows = rows("examples/expected.tsv");
    rows.retain(|row| row[0].starts_with("check programs/"));
    assert!(rows.len() >= 19);
    for row in rows {
        let ran = distinguo(["check", &row[0].replace("check ", "examples/"), "--json"]);
        assert_eq!(ran.json()["verdict"], row[1], "{}", row[0]);
    }
}

#[test]
fn a_counterexample_names_threads_lines_and_what_was_allowed() {
    let found = distinguo(["check", "examples/programs/readers_race.dgo", "--json"]).json();
    assert_eq!(found["calls"], json!(["File.open", "File.close", "File.read"]));
    assert_eq!(found["violation"]["allowed"], json!(["open"]));
    let last = json!({"thread": 2, "line": 10, "depth": 0, "step": "File.read", "state": null});
    assert_eq!(found["events"][3], last);
}

#[test]
fn counting_proves_what_neither_abstraction_nor_unfolding_can() {
    let user = "proc use { either { } or { L.take; call lend; L.give } }
                proc lend { either { } or { L.give; call use; L.take } }";
    let threads = |count| format!("proc main {{ {} }} {user}", "spawn { call use } ".repeat(count));
    let found = check(&semaphore(3), &threads(3));
    assert!(found.verdict == Verdict::Holds && found.proofs[0].contains("counting"), "{found:?}");
    assert_eq!(check(&semaphore(3), &threads(4)).calls, ["L.take"; 4]);
}

#[test]
fn a_fault_that_needs_many_threads_is_found() {
    let found = check(&semaphore(100), "proc main { loop { spawn { L.take; L.give } } }");
    assert_eq!(found.calls, ["L.take"; 101]);
}

#[test]
fn a_solution_of_the_counts_leads_to_a_fine_interleaving() {
    // Only twelve `a` and then twelve `b` are wrong, so all threads must be half done at once.
    let state = |at: usize| {
        let (due, other) = if at < 12 { ("a", "b") } else { ("b", "a") };
        format!("final state S{at} {{ {due} -> S{} {other} -> Ok }}", at + 1)
    };
    let rest = "state S24 { a -> Ok b -> Ok } final state Ok { a -> Ok b -> Ok }";
    let protocol =
        format!("protocol R {{ initial {} {rest} }}", (0..24).map(state).collect::<String>());
    let tree = "proc main { either { R.a; R.b } or { spawn { call main } spawn { call main } } }";
    assert_eq!(check(&protocol, tree).calls, [["R.a"; 12], ["R.b"; 12]].concat());
}

#[test]
fn exponentially_long_runs_are_shortened_or_admitted() {
    let doubling: String =
        (0..50).map(|n| format!("proc p{n} {{ call p{0}; call p{0} }}", n + 1)).collect();
    let program =
        |leaf: &str| format!("proc main {{ call p0; L.give }} {doubling} proc p50 {{ {leaf} }}");
    assert_eq!(check(LOCK, &program("")).calls, ["L.give"]);
    let found = check(LOCK, &program("L.take; L.give"));
    assert!(found.verdict == Verdict::Unknown && found.doubts[0].contains("longer"), "{found:?}");
}

#[test]
fn running_out_of_time_is_unknown() {
    let ran = distinguo(["check", "examples/programs/one_vote_each.dgo", "--timeout", "0"]);
    assert!(ran.exit == 3 && ran.stdout.contains("the time ran out"), "{ran:?}");
}

#[test]
fn mistakes_are_reported_with_their_line() {
    let scratch = Scratch::new();
    for (item, message) in [
        ("program P { proc main { L.tak } }", "did you mean `take`?"),
        ("program P { proc main { M.take } }", "there is no protocol `M`"),
        ("program P { proc main { call other } }", "there is no procedure `other`"),
        ("program P { proc other { } }", "`P` has no `main`"),
        ("program P { proc main { } proc main { } }", "there is already a procedure `main`"),
        ("protocol M { state A { } } program P { proc main { } }", "no initial state"),
        ("protocol M { initial state A { x -> A x -> A } } prs R { initial a }", "already a move"),
        ("prs R { a -> b }", "no initial term"),
        ("prs R { initial a; () -> a }", "cannot rewrite the empty process"),
        ("prs R { initial a; a . (b || c) -> a }", "cannot be matched below"),
    ] {
        let ran = distinguo(["check", &scratch.file("bad.dgo", format!("{LOCK}{item}"))]);
        assert!(
            ran.exit == 2 && ran.stderr.contains(message) && ran.stderr.contains(":2:"),
            "{ran:?}"
        );
    }
}

#[test]
fn odd_names_survive_conversion() {
    let scratch = Scratch::new();
    let text = r#"protocol "a b" { initial state final { "x\"y" -> "é:1" } final state "é:1" { } }
        program "P Q" { proc main { try { call initial } catch final { call error } }
                        proc initial { throw final } proc error { "a b"."x\"y" } }"#;
    let (input, output) = (scratch.file("in.dgo", text), scratch.path("out.prs"));
    // The unrestricted abstraction accuses even this correct program.
    for (flags, exit) in [(&[][..], 0), (&["--abstraction"], 1)] {
        assert_eq!(distinguo([&["convert", &input, "-o", &output], flags].concat()).exit, 0);
        assert_eq!(distinguo(["check", &output]).exit, exit);
    }
}

#[test]
#[ignore = "needs cvc5"]
fn tool_cvc5_accepts_the_certificates() {
    let scratch = Scratch::new();
    let script = scratch.path("proof.smt2");
    let examples = std::fs::read_dir(crate::support::root().join("examples/programs")).unwrap();
    let models = examples.map(|entry| entry.unwrap().path().display().to_string());
    let mut all = String::new();
    for model in models.chain(["examples/programs/booking.dgo:Agency".into()]) {
        for engine in ["auto", "symbolic"] {
            let ran = distinguo(["check", &model, "--engine", engine, "--certificate", &script]);
            assert_ne!(ran.exit, 2, "{ran:#?}");
            if ran.exit == 0 {
                all += &std::fs::read_to_string(&script).unwrap();
                assert!(cvc5(&script).iter().all(|answer| answer == "unsat"), "{model}");
            }
        }
    }
    for claim in [
        "sides that end in one phase join",
        "has a silent side",
        "no step leaves its markings",
        "in each phase is among its ends",
    ] {
        assert!(all.contains(claim), "{claim}");
    }
}

fn cvc5(script: &str) -> Vec<String> {
    let output = std::process::Command::new("cvc5").args(["--incremental", script]).output();
    let answers = String::from_utf8(output.unwrap().stdout).unwrap();
    assert!(!answers.is_empty());
    answers.lines().map(String::from).collect()
}

#[test]
fn another_program_in_the_file_excuses_no_protocol() {
    let scratch = Scratch::new();
    let file = scratch.file(
        "two.dgo",
        "protocol Notify { initial state Owed { send -> Sent } final state Sent { } }
        program Good { proc main { Notify.send } }  program Forgets { proc main { } }",
    );
    assert_eq!([format!("{file}:Good"), file].map(|it| distinguo(["check", &it]).exit), [0, 1]);
}
