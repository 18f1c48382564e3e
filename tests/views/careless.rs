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
fn a_suite_for_a_faulty_model_is_written_but_is_no_success() {
    let scratch = Scratch::new();
    let hidden = "machine M { input go var n: 0..=5000 = 0 initial state S { on go { n += 1 } } }";
    for (text, goals) in [(FAULTY, "transitions"), (hidden, "transitions")] {
        let (model, suite) = (scratch.file("m.dgo", text), scratch.file("suite.jsonl", ""));
        let ran = distinguo(["tests", &model, "--cover", goals, "-o", &suite]);
        assert!(ran.exit == 3 && ran.stdout.contains("the model is faulty"), "{ran:?}");
        assert!(crate::read(&suite).contains("steps"));
    }
}

#[test]
fn a_suite_that_is_cut_off_or_foreign_is_refused() {
    let scratch = Scratch::new();
    let (model, suite) = (scratch.file("m.dgo", FAULTY), scratch.path("suite.jsonl"));
    assert_eq!(distinguo(["tests", &model, "--cover", "transitions", "-o", &suite]).exit, 3);
    let foreign = ["locate", "examples/turnstile.dgo", "--from", &suite];
    let ran = distinguo(foreign.into_iter().chain(["--", BINARY, "simulate", &model]));
    assert!(ran.exit == 2 && ran.stderr.contains("`go`"), "{ran:?}");
    let text = std::fs::read_to_string(&suite).unwrap();
    let cut = scratch.file("cut.jsonl", text.lines().next().unwrap());
    let ran = distinguo(["run", &cut, "--", BINARY, "simulate", &model]);
    assert!(ran.exit == 2 && ran.stderr.contains("cut off"), "{ran:?}");
}

#[test]
fn no_output_replaces_a_model_that_the_command_does_not_name() {
    let scratch = Scratch::new();
    let (model, suite) = ("examples/timeouts.dgo:OneTimeout", scratch.path("suite.jsonl"));
    assert_eq!(distinguo(["tests", model, "-o", &suite]).exit, 0);
    let (lock, shop) = ("examples/formats/lock.xml", "examples/formats/library.json");
    for (words, name, original) in [
        (&["run", &suite, "--junit", "OUT", "--", BINARY, "simulate", model][..], "lock.xml", lock),
        (&["tests", model, "-o", "OUT"], "shop.json", shop),
        (
            &["tests", shop, "--cover", "transitions", "-o", &scratch.path("s"), "--walk", "OUT"],
            "walk.json",
            shop,
        ),
        (&["draw", model, "-o", "OUT"], "learned.dot", "tests/cases/moore.dot"),
        (&["convert", model, "-o", "OUT"], "mine.dgo", "tests/cases/moore.dgo"),
        (&["check", model, "--report", "OUT"], "page.xml", lock),
        (&["check", model, "--certificate", "OUT"], "horn.smt2", lock),
    ] {
        let path = scratch.path(name);
        let run = || distinguo(words.iter().map(|word| if *word == "OUT" { &*path } else { word }));
        // Its own earlier output is replaced.
        assert_eq!([run().exit, run().exit], [0, 0], "{words:?}");
        scratch.file(name, crate::read(original));
        assert_eq!((run().exit, crate::read(&path)), (2, crate::read(original)), "{words:?}");
    }
}

#[test]
fn a_converted_model_is_the_users_once_it_is_edited() {
    let scratch = Scratch::new();
    let copy = scratch.path("copy.dgo");
    let convert = || distinguo(["convert", "tests/cases/moore.dot", "-o", &copy]).exit;
    assert_eq!(convert(), 0);
    scratch.file("copy.dgo", format!("// Mine\n{}", crate::read(&copy)));
    assert_eq!(convert(), 2);
}

#[test]
fn a_certificate_does_not_outlive_its_verdict() {
    let scratch = Scratch::new();
    let (proof, notes) = (scratch.path("proof.smt2"), scratch.file("notes", "mine"));
    let check = |model, path: &str| distinguo(["check", model, "--certificate", path]).exit;
    for faulty in ["examples/wallet.dgo:ForgetfulWallet", "examples/programs/uncaught.dgo"] {
        assert_eq!(
            (check("examples/wallet.dgo:Wallet", &proof), std::fs::exists(&proof).unwrap()),
            (0, true)
        );
        assert_eq!((check(faulty, &proof), std::fs::exists(&proof).unwrap()), (1, false));
        assert_eq!((check(faulty, &notes), &*crate::read(&notes)), (1, "mine"));
    }
}

#[test]
fn a_dash_is_standard_output() {
    let ran = distinguo(["tests", "tests/cases/kettle.dgo", "-o", "-"]);
    assert!(
        ran.stdout.lines().all(|line| line.starts_with('{')) && ran.stderr.contains("confirmed"),
        "{ran:#?}"
    );
    assert!(ran.stdout.contains("steps") && !root().join("-").exists());
}

#[test]
fn a_plan_refuses_the_flags_of_a_suite() {
    let scratch = Scratch::new();
    let (model, plan) = ("tests/cases/kettle.dgo", scratch.path("plan.jsonl"));
    assert_eq!(distinguo(["locate", model, "-o", &plan]).exit, 0);
    for flags in [
        ["--only", "1"],
        ["--jobs", "2"],
        ["--resume", &scratch.path("journal")],
        ["--retries", "1"],
    ] {
        let ran =
            distinguo([&["run", &plan][..], &flags, &["--", BINARY, "simulate", model]].concat());
        assert!(ran.exit == 2 && ran.stderr.contains(flags[0]), "{ran:#?}");
    }
}
