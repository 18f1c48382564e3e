//! `monitor`: the forms of a log, its times and its runs.

use serde_json::Value;

use crate::support::{BINARY, Ran, Scratch, distinguo};
use crate::{BROKER, assert_has};

fn monitor(log: &str, flags: &[&str]) -> Ran {
    let scratch = Scratch::new();
    let log = scratch.file("log.jsonl", log.replace('\'', "\"").replace(" | ", "\n"));
    distinguo([&["monitor", &format!("{BROKER}:Allowed"), &log, "--json"], flags].concat())
}

#[test]
fn each_log_gets_its_verdict_and_line() {
    const PING: &str = "{'time': 10, 'input': 'ping'} | {'time': 10, 'output': 'pong'}";
    let dated = |second: &str| {
        format!(
            "{{'time': '2030-01-31T12:00:00Z', 'input': 'ping'}} | {{'time': '2030-01-31T13:00:00.000+01:00', 'output': 'pong'}} | {{'time': '2030-01-31T12:00:{second}Z', 'output': 'closed'}}"
        )
    };
    for (log, flags, exit, line) in [
        (format!("{PING} | {{'time': 40, 'output': 'closed'}}"), &[][..], 0, None),
        (format!("{PING} | {{'time': 39.9, 'output': 'closed'}}"), &[], 1, Some(3)),
        (format!("{PING} | {{'time': 39.9, 'output': 'closed'}}"), &["--tolerance", "0.05"], 0, None),
        (format!("{PING} |  | {{'time': 55, 'input': 'ping'}}"), &[], 1, Some(4)),
        (format!("{PING} | {{'time': 55, 'silence': true}}"), &[], 1, Some(3)),
        (format!("{PING} | {{'time': 11, 'output': 'pong'}}"), &[], 1, Some(3)),
        ("{'time': 1, 'input': 'ping'} | {'time': 1, 'input': 'ping'}".into(), &[], 1, Some(2)),
        ("{'time': 46, 'input': 'ping'}".into(), &[], 1, Some(1)),
        ("{'time': 45, 'reset': true} | {'time': 46, 'input': 'ping'}".into(), &[], 0, None),
        ("{'time': 1900000000.5, 'input': 'ping'} | {'time': 1900000000.5, 'output': 'pong'}".into(), &[], 0, None),
        (format!("{PING} | {{'reset': true}} | {PING} | {{'reset': true}} | {{'time': 2, 'input': 'ping'}}"), &[], 0, None),
        (dated("30"), &["--time-unit", "1s"], 0, None),
        (dated("29.5"), &["--time-unit", "1s"], 1, Some(3)),
        (format!("{PING} | {{'time': 56, 'reset': true}}"), &[], 1, Some(3)),
("{'time': 1, 'input': 'ping'} | {'reset': true}".into(), &[], 1, Some(2)),
("{'c': 1, 'time': 1, 'input': 'ping'} | {'reset': true}".into(), &["--by", "c"], 1, Some(2)),
("{'c': 1, 'time': 1, 'silence': true} | {'time': 99, 'silence': true}".into(), &["--by", "c"], 1, Some(2)),
("{'input': 'ping', 'failed': 'crashed'}".into(), &[], 1, Some(1)),
// An unspecified input ends its run, and no other.
        (format!("{{'time': 1, 'input': 'ack', 'args': [3]}} | {PING}"), &[], 3, None),
        ("{'time': 1, 'input': 'what'} | {'reset': true} | {'time': 2, 'output': 'pong'}".into(), &[], 1, Some(3)),
        ("{'c': 1, 'time': 90, 'input': 'ping'} | {'c': 2, 'time': 90, 'input': 'ping'} | {'c': 1, 'time': 90, 'output': 'pong'} | {'c': 2, 'time': 90, 'output': 'pong'}".into(), &["--by", "c"], 0, None),
        ("{'c': 1, 'time': 90, 'input': 'ping'} | {'c': 2, 'time': 90, 'output': 'pong'}".into(), &["--by", "c"], 1, Some(2)),
        ("{'input': 'ping', 'outputs': [{'output': 'pong'}]} | {'wait': 35, 'outputs': [{'output': 'closed'}]}".into(), &[], 0, None),
        ("{'wait': 35, 'outputs': [{'output': 'closed', 'at': 29}]}".into(), &[], 1, Some(1)),
        ("{'wait': 44, 'outputs': []} | {'wait': 1, 'outputs': []}".into(), &[], 1, Some(2)),
    ] {
        let ran = monitor(&log, flags);
        assert_eq!((ran.exit, ran.json()["line"].as_u64()), (exit, line), "{log}\n{ran:?}");
    }
}

#[test]
fn a_violation_says_what_was_allowed() {
    let publish = "{'time': 1, 'input': 'publish', 'args': [5]} | {'time': 1, 'output': 'message', 'args': [7, 5]}";
    let found =
        monitor(&format!("{publish} | {{'time': 1, 'output': 'accepted'}} | {publish}"), &[])
            .json();
    assert_eq!(
        found["allowed"][0],
        "{accepted, message(id: 1..=65535 except 7, payload: 5)} in any order at 1"
    );
    let late =
        monitor("{'time': 1, 'input': 'ping'} | {'time': 1.02, 'output': 'pong'}", &[]).json();
    assert_has(&late["notes"].to_string(), "--tolerance");
}

#[test]
fn a_bad_line_is_named() {
    for (log, cause) in [
        ("", "holds no event"),
        ("{'time': 1, 'input': 'ping'} | nonsense", "log.jsonl:2: this is not an event"),
        ("{'input': 'ping'}", "log.jsonl:1: the model has time"),
        ("{'time': 1, 'input': 'ping', 'output': 'pong'}", "exactly one of"),
        (
            "{'time': 5, 'input': 'ping'} | {'time': 4, 'output': 'pong'}",
            "log.jsonl:2: its time is before",
        ),
        ("{'time': '2030-01-31T12:00:00Z', 'input': 'ping'}", "--time-unit"),
        ("{'wait': 35, 'outputs': [{'output': 'closed', 'at': 100}]}", "after the end of its wait"),
        ("{'time': 'noon', 'input': 'ping'}", "expected a time"),
    ] {
        let ran = monitor(log, &[]);
        assert_eq!(ran.exit, 2, "{log}");
        assert_has(&ran.stderr, cause);
    }
}

#[test]
fn hidden_data_is_matched_by_its_structure() {
    let scratch = Scratch::new();
    let text = "machine M { input draw, show  output table(t: map<string, 0..=255, 2>), low(bits: 0..=3)
        var t: map<string, 0..=255, 2> = []  var secret: 0..=255 = 0
        initial state S {
            on draw { choose s: 0..=255; choose k: string where k != \"b\"; secret = s; t = []; t[\"b\"] = s; t[k] = s >> 4; emit low(s & 3) }
            on show { emit table(t) } } }";
    let model = scratch.file("m.dgo", text);
    for (table, exit) in [
        (r#"[["a", 2], ["b", 38]]"#, 0),
        (r#"[["b", 38], ["z", 2]]"#, 0),
        (r#"[["a", 2], ["b", 39]]"#, 1),
        (r#"[["a", 3], ["b", 38]]"#, 1),
        (r#"[["b", 38]]"#, 1),
    ] {
        let log = format!(
            r#"{{"input": "draw", "outputs": [{{"output": "low", "args": [2]}}]}}
            {{"input": "show", "outputs": [{{"output": "table", "args": [{table}]}}]}}"#
        );
        let ran = distinguo(["monitor", &model, &scratch.file("log", log)]);
        assert_eq!(ran.exit, exit, "{table}: {ran:?}");
    }
}

/// Each would leave more behind with every line, and pass a limit, if the past were not forgotten.
#[test]
fn long_logs_stay_within_the_limits() {
    let scratch = Scratch::new();
    for body in [
        "on a { choose v: int where v != x; x = v }",
        "on a { choose v: 0..=3; x += v }",
        "on a { choose v: 0..=99 where v % 7 == 1; x = v }",
        "on a { }  after 1..=3 { }",
        "on a { x = (x + 1) % 3 }  action mix { choose v: 0..=2 where v != x; x = v }",
        "on a at [0, 5] { }  on a else { }  action restart -> S",
        "may on a at [0, 5] { }  may on a -> S  may on a { }",
    ] {
        let model = scratch.file(
            "m.dgo",
            format!("machine M {{ input a  var x: int = 0  initial state S {{ {body} }} }}"),
        );
        let log: String =
            (0..3_000).map(|time| format!("{{\"time\": {time}, \"input\": \"a\"}}\n")).collect();
        let input = std::fs::File::open(scratch.file("log", log)).unwrap();
        let args = ["monitor", &model, "-", "--json", "--timeout", "20"];
        let output = std::process::Command::new(BINARY).args(args).stdin(input).output().unwrap();
        let found: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(
            (&found["verdict"], &found["events"]),
            (&"holds".into(), &3_000.into()),
            "{body}: {found}"
        );
    }
}
