//! Every command ends with its budget, and says which one that was.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::{BINARY, Ran, Scratch, distinguo, root};

const FAN: &str = "tests/cases/fan.dgo";
/// A command has a second. The rest is for a machine that runs other tests at the same time.
const PATIENCE: Duration = Duration::from_secs(5);

/// A wide machine whose invariant no engine decides, and one that differs from it only beyond that.
const HARD: &str = "
    machine Cubes {
        input put(x: int), root(x: int, y: int, z: int) output found
        var cells: [int; 1000] = 0
        initial state S {
            for i in 0..1000 { on put(x) if x % 1000 == i { cells[i] += x } }
            on root(x, y, z) if x * x * x + y * y * y + z * z * z == 33 + cells[0] * 0 -> T { emit found }
            otherwise { }
        }
        state T { invariant never: false }
    }
    machine Blind { input put(x: int), root(x: int, y: int, z: int) initial state S { otherwise { } } }";

fn large_mealy(states: u64) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let edge = |at: u64| {
        format!(
            "s{} -> s{} [label=\"i{}/{}\"]\n",
            at / 20,
            random.u64(..states),
            at % 20,
            random.u8(..2)
        )
    };
    format!("digraph {{\n{}}}", (0..20 * states).map(edge).collect::<String>())
}

#[track_caller]
fn assert_stopped(ran: &Ran, budget: &str) {
    let result = if ran.stdout.is_empty() { &ran.stderr } else { &ran.stdout };
    assert!(ran.exit == 3 && result.contains(&format!(r#""stopped":"{budget}""#)), "{ran:#?}");
}

#[test]
fn every_command_ends_at_its_time_out() {
    let scratch = Scratch::new();
    let (hard, mealy) =
        (scratch.file("hard.dgo", HARD), scratch.file("large.dot", large_mealy(5_000)));
    let [cubes, blind] = ["Cubes", "Blind"].map(|name| format!("{hard}:{name}"));
    let (suite, plan, out) =
        (scratch.path("suite.jsonl"), scratch.path("plan.jsonl"), scratch.path("out.jsonl"));
    assert_eq!(distinguo(["tests", "tests/cases/kettle.dgo", "-o", &suite]).exit, 0);
    assert_eq!(distinguo(["locate", "tests/cases/kettle.dgo", "-o", &plan]).exit, 0);
    let stubborn = ["--", "sh", "-c", "trap '' TERM; sleep 100"];
    // Reading a pipe that nobody writes to takes as long as the largest model could.
    let endless = scratch.path("endless.dgo");
    assert!(Command::new("mkfifo").arg(&endless).status().unwrap().success());
    let waiting = scratch.file(
        "waiting.dgo",
        HARD.replace("otherwise { }\n", "after 3 if cells[1] * cells[2] * cells[2] != 12345 { }\n"),
    );
    for words in [
        &["check", &cubes][..],
        &["equiv", &cubes, &blind],
        &["conforms", &blind, &cubes],
        &["engines", &cubes],
        &["compatible", &format!("{waiting}:Cubes")],
        &["tests", &mealy, "--extra-states", "1", "-o", &out],
        &["tests", &cubes, "--cover", "transitions", "-o", &out],
        &["tests", FAN, "--cover", "boundaries", "-o", &out],
        &["tests", FAN, "--cover", "mutants", "-o", &out],
        &["tests", FAN, "--set", "N=400", "--cover", "pairs", "-o", &out],
        &["tests", &cubes, "--cover", "interface", "-o", &out],
        &["confirm", &endless, &suite],
        &[&["run", &suite][..], &stubborn].concat(),
        &[&["run", &plan][..], &stubborn].concat(),
        &["locate", FAN, "--faults", "guard,update", "-o", &out],
        &["locate", FAN, "--faults", "guard,update", "--", BINARY, "simulate", FAN],
        &["simulate", FAN, "--listen", "127.0.0.1:0"],
        &["draw", &endless, "-o", &scratch.path("out.svg")],
        &["convert", &endless, "-o", &scratch.path("out.smt2")],
    ] {
        let began = Instant::now();
        let ran = distinguo([&["--timeout", "0.5", "--json"], words].concat());
        assert!(began.elapsed() < PATIENCE, "{words:?} took {:?}", began.elapsed());
        if words[0] != "compatible" || ran.exit != 0 {
            assert_stopped(&ran, "time");
        }
    }
    let mut left = std::fs::read_dir(scratch.path("")).unwrap().map(|it| it.unwrap().file_name());
    assert!(left.all(|name| !name.to_string_lossy().starts_with('.')));
}

#[test]
fn a_command_stops_short_of_its_memory() {
    let scratch = Scratch::new();
    let mealy = scratch.file("large.dot", large_mealy(5_000));
    let complete = ["tests", &mealy, "--extra-states", "2", "--max-size", "4000000000"];
    for words in [&complete[..], &["tests", FAN, "--cover", "boundaries"]] {
        assert_stopped(&distinguo([words, &["--memory", "120M", "--json"]].concat()), "memory");
    }
    // The model is small, so that the estimate comes long before the memory could run out.
    let small = scratch.file("small.dot", large_mealy(20));
    let refused = distinguo(["tests", &small, "--extra-states", "6", "--memory", "120M"]);
    assert!(refused.exit == 2 && refused.stderr.contains("--memory"), "{refused:#?}");
}

#[test]
#[cfg(unix)]
fn a_signal_leaves_the_tests_so_far_but_replaces_no_suite() {
    let scratch = Scratch::new();
    let (fresh, earlier) = (scratch.path("fresh.jsonl"), scratch.file("earlier.jsonl", "kept"));
    let hard =
        scratch.file("hard.dgo", HARD.replace("1000", "3").replace("invariant never: false", ""));
    for suite in [&fresh, &earlier] {
        let mut command = Command::new(BINARY);
        command.args([
            "tests",
            &format!("{hard}:Cubes"),
            "--cover",
            "transitions",
            "--timeout=12",
            "--json",
            "-v",
            "-o",
            suite,
        ]);
        let mut child = command
            .current_dir(root())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut log =
            std::io::BufRead::lines(std::io::BufReader::new(child.stderr.take().unwrap()));
        assert!(log.any(|line| line.unwrap().contains("chaining reaches")));
        rustix::process::kill_process(
            rustix::process::Pid::from_child(&child),
            rustix::process::Signal::TERM,
        )
        .unwrap();
        let (began, output) = (Instant::now(), child.wait_with_output().unwrap());
        let (exit, stdout) =
            (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap());
        assert_stopped(&Ran { exit, stdout, stderr: String::new() }, "signal");
        assert!(began.elapsed() < PATIENCE);
    }
    assert!(crate::read(&fresh).contains("\"put\"") && crate::read(&earlier) == "kept");
}
