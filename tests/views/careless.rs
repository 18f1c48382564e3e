//! Slips on the command line, which must cost nothing.

use std::process::{Command, Stdio};

use crate::support::{BINARY, Scratch, distinguo, root};

const FAULTY: &str = "machine M { input go  var n: int = 0  invariant low: n == 0
    initial state S { on go -> T } state T { on go { } after 5 -> S { n = 1 } } }";

#[test]
fn no_output_replaces_an_input_or_another_output() {
    let scratch = Scratch::new();
    let text = std::fs::read_to_string(root().join("examples/formats/lock.xml")).unwrap();
    let (model, other) = (scratch.file("lock.xml", &text), scratch.file("other.dgo", FAULTY));
    let (page, attached) = (scratch.path("page.html"), format!("--report={model}"));
    for words in [
        &["tests", &model, "--cover", "transitions", "-o", &model][..],
        &["check", &model, &attached],
        &["check", &model, "--certificate", &model],
        &["check", "--report", &other, &model],
        &["tests", &model, "--cover", "transitions", "-o", &page, "--report", &page],
    ] {
        assert_eq!(distinguo(words).exit, 2, "{words:?}");
    }
    assert_eq!([model, other].map(|path| std::fs::read_to_string(path).unwrap()), [&*text, FAULTY]);
    let lost = distinguo(["draw", "examples/turnstile.dgo", "-o", &scratch.path("none/x.svg")]);
    assert!(lost.stderr.contains("its folder does not exist"), "{lost:?}");
}

#[test]
fn logs_into_a_closed_pipe_leave_the_exit_code_alone() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut check = Command::new(BINARY);
    check.args(["check", "examples/wallet.dgo:Wallet", "-vv"]).current_dir(root());
    assert_eq!(check.stdout(Stdio::null()).stderr(writer).status().unwrap().code(), Some(0));
}

#[test]
fn a_goal_behind_a_fault_of_the_model_comes_with_a_warning() {
    let scratch = Scratch::new();
    let ran = distinguo(["tests", &scratch.file("m.dgo", FAULTY), "--cover", "transitions"]);
    assert!(ran.stdout.contains("the model is faulty"), "{ran:?}");
}

#[test]
fn a_suite_that_is_cut_off_or_foreign_is_refused() {
    let scratch = Scratch::new();
    let (model, suite) = (scratch.file("m.dgo", FAULTY), scratch.path("suite.jsonl"));
    assert_eq!(distinguo(["tests", &model, "--cover", "transitions", "-o", &suite]).exit, 0);
    let foreign = ["locate", "examples/turnstile.dgo", "--from", &suite];
    let ran = distinguo(foreign.into_iter().chain(["--", BINARY, "simulate", &model]));
    assert!(ran.exit == 2 && ran.stderr.contains("`go`"), "{ran:?}");
    let text = std::fs::read_to_string(&suite).unwrap();
    let cut = scratch.file("cut.jsonl", text.lines().next().unwrap());
    let ran = distinguo(["run", &cut, "--", BINARY, "simulate", &model]);
    assert!(ran.exit == 2 && ran.stderr.contains("cut off"), "{ran:?}");
}
