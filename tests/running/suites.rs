//! Suites and saved counterexamples against simulated models.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use distinguo::{Message, Stimulus, Verdict};
use serde_json::json;

use crate::support::{self, BINARY, Scratch, distinguo};
use crate::{assert_has, converse, parse_lines, run_against, suite};

const SPEC: &str = "examples/timeouts.dgo:OneTimeout";
const EQUAL: &str = "examples/timeouts.dgo:ThreeTimeouts";
const FAULTY: &str = "examples/timeouts.dgo:ClosedBound";

/// A complete suite for `SPEC`, and the number of its tests.
fn derived(scratch: &Scratch) -> (String, u64) {
    let path = scratch.path("suite.jsonl");
    let size = distinguo(["tests", SPEC, "--method", "wp", "--json", "-o", &path]).json();
    (path, size["tests"].as_u64().unwrap())
}

fn failed_tests(result: &serde_json::Value) -> Vec<u64> {
    let tests = result["failures"].as_array().unwrap().iter().flat_map(|f| f["tests"].as_array());
    let mut tests: Vec<u64> = tests.flatten().map(|test| test.as_u64().unwrap()).collect();
    tests.sort_unstable();
    tests
}

#[test]
fn an_equivalent_model_passes_and_a_faulty_one_fails() {
    let scratch = Scratch::new();
    let (suite, _) = derived(&scratch);
    let passed = run_against(&suite, &[], EQUAL);
    assert_eq!(passed.exit, 0, "{passed:?}");
    assert_has(&passed.stdout, "guarantee: Every implementation");

    let saved = scratch.path("failures.jsonl");
    let failed = run_against(&suite, &["--json", "--save", &saved], FAULTY);
    let steps =
        json!([{"wait": 2, "outputs": []}, {"input": "poll", "outputs": [{"output": "late"}]}]);
    assert_eq!((failed.exit, &failed.json()["trace"]), (1, &steps));
    assert_eq!(failed.json()["actual"], json!({"outputs": [{"output": "early"}]}));
    for replay in [saved, scratch.file("result.json", &failed.stdout)] {
        assert_eq!([EQUAL, FAULTY].map(|model| run_against(&replay, &[], model).exit), [0, 1]);
    }
}

#[test]
fn shards_and_jobs_divide_the_same_tests() {
    let scratch = Scratch::new();
    let (suite, count) = derived(&scratch);
    let run = |flags: &[&str]| run_against(&suite, &[flags, &["--json"]].concat(), FAULTY).json();
    let whole = run(&[]);
    assert_eq!(run(&["--jobs", "3"]), whole);
    let shards = ["1/3", "2/3", "3/3"].map(|shard| run(&["--shard", shard]));
    assert_eq!(shards.iter().map(|shard| shard["tests"].as_u64().unwrap()).sum::<u64>(), count);
    let mut failed: Vec<u64> = shards.iter().flat_map(failed_tests).collect();
    failed.sort_unstable();
    assert_eq!(failed, failed_tests(&whole));
    assert_eq!(run(&["--only", "2,4-5,7-"])["tests"], count - 3);
    assert_eq!(run(&["--fail-fast"])["not_run"], count - failed[0]);
}

#[test]
fn part_of_a_suite_has_no_guarantee() {
    let scratch = Scratch::new();
    let (suite, _) = derived(&scratch);
    let text = std::fs::read_to_string(&suite).unwrap();
    let cut = scratch.file("cut.jsonl", text.split_inclusive('\n').take(3).collect::<String>());
    let [cut, shard] =
        [run_against(&cut, &[], EQUAL), run_against(&suite, &["--shard", "1/2"], EQUAL)];
    assert!(cut.exit == 2 && cut.stderr.contains("is cut off"), "{cut:?}");
    assert!(shard.exit == 0 && !shard.stdout.contains("guarantee:"), "{shard:?}");
}

#[test]
fn a_saved_counterexample_runs_however_it_was_saved() {
    let scratch = Scratch::new();
    let [client, restarting] =
        ["Client", "RestartingClient"].map(|m| format!("examples/retransmit.dgo:{m}"));
    let found = distinguo(["equiv", &client, &restarting, "--json"]);
    let pretty = format!("\u{feff}{:#}", found.json()).replace('\n', "\r\n");
    let utf16: Vec<u8> = pretty.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [found.stdout.into_bytes(), pretty.into_bytes(), utf16] {
        let saved = scratch.file("counterexample.json", bytes);
        assert_eq!(
            [&client, &restarting].map(|model| run_against(&saved, &[], model).exit),
            [0, 1]
        );
    }
}

#[test]
fn a_counterexample_of_check_carries_its_params() {
    let scratch = Scratch::new();
    let model = scratch.file(
        "limit.dgo",
        "machine M { param limit: int where limit >= 1  input go  output ok
           initial state S { on go { assert limit != 7; emit ok } } }",
    );
    let saved = scratch.file("fault.json", distinguo(["check", &model, "--json"]).stdout);
    let ran = run_against(&saved, &[], &model);
    assert_eq!(ran.exit, 1, "{ran:?}");
    assert_has(&ran.stdout, "limit = 7");
    assert_has(&ran.stdout, "limit.dgo:2");
}

#[test]
fn bad_suites_are_refused_before_an_adapter_starts() {
    let scratch = Scratch::new();
    let header = r#"{"version": 1, "model": "M", "guarantee": ""}"#;
    let test = "\n{\"steps\": [{\"input\": \"i\", \"outputs\": []}]}";
    for (text, complaint) in [
        (String::new(), "the file is empty"),
        (header.replace('1', "9"), "needs a newer Distinguo"),
        (header.replace('}', r#", "requires": ["telepathy"]}"#), "`telepathy` is unknown"),
        (header.replace('}', r#", "time_unit": "soon"}"#) + test, "the suite's time unit"),
        (header.into(), "would test nothing"),
        (
            format!("{header}\n{{\"steps\": []}}\n{{\"steps\": [{{\"inp"),
            "bad:3: this is not a test",
        ),
        (r#"{"verdict": "violated", "trace": []}"#.into(), "would test nothing"),
        (r#"{"verdict": "holds"}"#.into(), "has no `trace`"),
        (
            r#"{"verdict": "violated", "trace": [{"wait": -1, "outputs": []}]}"#.into(),
            "in its trace",
        ),
    ] {
        let ran = distinguo(["run", &scratch.file("bad", text), "--", "no-such-adapter"]);
        assert_eq!(ran.exit, 2);
        assert_has(&ran.stderr, complaint);
    }
    let good = suite(&scratch, json!({}), &[vec![json!({"wait": 0, "outputs": []})]]);
    for (flags, complaint) in [
        (["--shard", "0/2"], "I from 1 to N"),
        (["--only", "2"], "the last test is number 1"),
        (["--set", "N=1"], "keeps the values"),
        (["--save", &good], "is named twice"),
        (["--resume", &scratch.file("notes", "mine")], "not the progress of this suite"),
        (["--junit", &scratch.path("missing/results.xml")], "cannot write"),
    ] {
        let ran = run_against(&good, &flags, SPEC);
        assert_eq!(ran.exit, 2);
        assert_has(&ran.stderr, complaint);
    }
    assert_eq!(run_against(&good, &[], SPEC).exit, 0);
    assert_has(&distinguo(["run", &good]).stderr, "name an adapter");
}

#[test]
fn the_header_records_how_the_suite_was_derived() {
    let scratch = Scratch::new();
    let path = scratch.path("suite.jsonl");
    distinguo([
        "tests",
        SPEC,
        "--method",
        "wp",
        "--set",
        "UNIT=2",
        "--time-unit",
        "1ms",
        "-o",
        &path,
    ]);
    let header = &parse_lines(&std::fs::read_to_string(path).unwrap())[0];
    let recorded = ["sources", "settings", "time_unit"].map(|field| header[field].clone());
    assert_eq!(recorded, [json!([SPEC]), json!({"UNIT": "2"}), json!("1ms")]);
}

#[test]
fn each_job_has_a_connection_of_its_own() {
    let scratch = Scratch::new();
    let (suite, count) = derived(&scratch);
    let mut server = Command::new(BINARY);
    server.args(["simulate", EQUAL, "--listen", "127.0.0.1:0"]).current_dir(support::root());
    let mut server = server.stderr(Stdio::piped()).spawn().unwrap();
    let greeting = BufReader::new(server.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let address = greeting.rsplit(' ').next().unwrap();
    let ran = distinguo(["run", &suite, "--json", "--jobs", "3", "--connect", address]);
    server.kill().and_then(|()| server.wait()).unwrap();
    assert_eq!(ran.json()["passed"], count, "{ran:?}");
}

#[test]
fn a_simulated_model_stays_unspecified_until_the_next_reset() {
    let (put, reset) =
        (|data| json!({"input": "put", "args": [data]}), json!({"reset": true, "x": 1}));
    let requests = [put(256), put(7), reset, put(7), json!({"wait": "1001/2"}), json!({})];
    let answers = converse(&["examples/retransmit.dgo:Client"], &requests);
    let (unspecified, packet) =
        (json!({"outputs": null}), json!({"outputs": [{"output": "packet", "args": [1, 7]}]}));
    assert_eq!(
        answers[..5],
        [unspecified.clone(), unspecified, json!({"outputs": []}), packet.clone(), packet]
    );
    assert!(answers[5]["error"].is_string());
}

#[test]
fn rust_code_is_tested_and_shrunk_in_process() {
    let scratch = Scratch::new();
    let (suite, _) = derived(&scratch);
    let always_early = |stimulus: &Stimulus| match stimulus {
        Stimulus::Input(_) => vec![Message::new("early", vec![])],
        _ => vec![],
    };
    let report = distinguo::run_suite(&suite, |_| always_early).unwrap();
    assert_eq!(report.verdict(), Verdict::Violated);
    assert_has(&report.to_string(), "2  poll    late       early");
}
