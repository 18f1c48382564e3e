//! Adapters that misbehave, written as shell scripts.

use std::io::Write;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::{BINARY, Ran, Scratch, distinguo};
use crate::{assert_has, suite};

/// A suite whose tests each send one of the inputs and expect no output.
fn silent(scratch: &Scratch, header: Value, inputs: &[&str]) -> String {
    let tests: Vec<_> =
        inputs.iter().map(|input| vec![json!({"input": input, "outputs": []})]).collect();
    suite(scratch, header, &tests)
}

/// A script that works in the scratch folder, logs its requests, and answers `odd` by `reaction`.
fn adapter(scratch: &Scratch, reaction: &str) -> String {
    let script = format!(
        r#"cd "$(dirname "$0")"
good() {{ echo '{{"outputs": []}}'; }}
wrong() {{ echo '{{"outputs": [{{"output": "<a&b>\u0001\uffff"}}]}}'; }}
first() {{ mkdir seen 2>/dev/null; }}
while read -r line; do
    echo "$line" >> requests
    case "$line" in *odd*) {reaction};; *) good;; esac
done"#
    );
    scratch.file("adapter.sh", script)
}

fn run(suite: &str, flags: &[&str], adapter: &str) -> Ran {
    distinguo([&["run", suite, "--json"], flags, &["--", "sh", adapter]].concat())
}

fn start(suite: &str, flags: &[&str], adapter: &str) -> Child {
    let mut command = Command::new(BINARY);
    command.args(["run", suite, "--json"]).args(flags).args(["--", "sh", adapter]);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()
}

fn counts(ran: &Ran) -> (i32, [u64; 5]) {
    let fields = ["passed", "failed", "flaky", "errors", "not_run"];
    (ran.exit, fields.map(|field| ran.json()[field].as_u64().unwrap()))
}

fn read(scratch: &Scratch, name: &str) -> String {
    std::fs::read_to_string(scratch.path(name)).unwrap_or_default()
}

#[track_caller]
fn eventually(holds: impl Fn() -> bool) {
    let pause = || std::thread::sleep(Duration::from_millis(20));
    assert!((0..1500).any(|_| holds() || (pause(), false).1));
}

#[test]
fn verdicts_are_told_apart() {
    let crash_once = r#"if first; then echo '{"failed": "boom"}'; exit 1; else good; fi"#;
    for (reaction, flags, expected) in [
        ("good", &[][..], (0, [3, 0, 0, 0, 0])),
        ("wrong", &[], (1, [2, 1, 0, 0, 0])),
        (r#"echo '{"outputs": null}'"#, &[], (1, [2, 1, 0, 0, 0])),
        (r#"echo '{"failed": "boom"}'; exit 1"#, &[], (1, [2, 1, 0, 0, 0])),
        (crash_once, &[], (1, [2, 0, 1, 0, 0])),
        (crash_once, &["--allow-flaky"], (0, [2, 0, 1, 0, 0])),
        (crash_once, &["--retries", "0"], (1, [2, 1, 0, 0, 0])),
        ("exit 1", &[], (2, [1, 0, 0, 1, 1])),
        ("exit 1", &["--keep-going"], (2, [2, 0, 0, 1, 0])),
    ] {
        let scratch = Scratch::new();
        let suite = silent(&scratch, json!({}), &["a", "odd", "b"]);
        let ran = run(&suite, flags, &adapter(&scratch, reaction));
        assert_eq!(counts(&ran), expected, "{reaction} {flags:?}: {ran:?}");
    }
}

#[test]
fn an_unspecified_step_passes_on_anything_but_a_crash() {
    for (reaction, exit) in [("wrong", 0), (r#"echo '{"failed": "boom"}'"#, 1)] {
        let scratch = Scratch::new();
        let suite = suite(&scratch, json!({}), &[vec![json!({"input": "odd", "outputs": null})]]);
        assert_eq!(run(&suite, &[], &adapter(&scratch, reaction)).exit, exit);
    }
}

#[test]
fn adapter_errors_give_the_cause_and_the_last_words() {
    for (reaction, cause) in [
        ("exit 3", "ended (exit status: 3)"),
        ("sleep 600", "hung"),
        ("echo hello", "logs belong on standard error"),
        (r#"echo '{"output": []}'"#, "expected `outputs`, `failed` or `error`"),
        (r#"echo '{"error": "no database"}'"#, "reported an error: no database"),
        (r"printf '\377\n'", "broke the protocol"),
    ] {
        let scratch = Scratch::new();
        let adapter = adapter(&scratch, &format!("echo farewell >&2; {reaction}"));
        let patience = if cause == "hung" { "2" } else { "60" };
        let ran =
            run(&silent(&scratch, json!({}), &["odd"]), &["--step-timeout", patience], &adapter);
        assert_eq!((ran.exit, &ran.json()["verdict"]), (2, &json!("unknown")));
        assert_has(&ran.stderr, cause);
        assert_has(&ran.stderr, "farewell");
    }
}

#[test]
fn a_reset_carries_the_params_and_the_time_unit() {
    let scratch = Scratch::new();
    let suite = silent(&scratch, json!({"params": {"limit": 3}, "time_unit": "10ms"}), &["a"]);
    run(&suite, &[], &adapter(&scratch, "good"));
    let reset =
        r#"{"reset":true,"params":{"limit":3},"time_unit":"10ms","time_unit_seconds":0.01}"#;
    assert_eq!(read(&scratch, "requests"), format!("{reset}\n{{\"input\":\"a\"}}\n"));
}

#[test]
fn a_failure_behind_schedule_is_repeated_and_gives_unknown_if_it_stays() {
    for (reaction, expected, note) in [
        ("if first; then sleep 0.01; wrong; else good; fi", (0, [1, 0, 0, 0, 0]), "repeated: 1"),
        ("sleep 0.01; wrong", (3, [0, 1, 0, 0, 0]), r#""late":true"#),
    ] {
        let scratch = Scratch::new();
        // The answer is one that the suite expects of this input at another time.
        let (wait, other) = (json!({"wait": 20, "outputs": []}), json!([{"output": "later"}]));
        let (early, late) =
            (json!({"input": "odd", "outputs": []}), json!({"input": "odd", "outputs": other}));
        let header = json!({"time_unit": "1ms", "tolerance": 5});
        let suite = suite(&scratch, header, &[vec![early], vec![wait, late]]);
        let reaction = reaction.replace("wrong", &format!("echo '{}'", json!({"outputs": other})));
        let ran = run(&suite, &["--only", "1"], &adapter(&scratch, &reaction));
        assert_eq!(counts(&ran), expected);
        assert_has(&ran.stdout, note);
    }
}

#[test]
fn junit_xml_has_every_test_and_keeps_text_as_text() {
    let scratch = Scratch::new();
    let suite = silent(&scratch, json!({}), &["a", "odd1", "odd2", "odd3", "b"]);
    let reaction =
        "case $line in *1*) if first; then wrong; else good; fi;; *2*) wrong;; *) exit;; esac";
    run(&suite, &["--junit", &scratch.path("results.xml")], &adapter(&scratch, reaction));
    let text = read(&scratch, "results.xml");
    let xml = roxmltree::Document::parse(&text).unwrap();
    let cases = xml.descendants().filter(|node| node.has_tag_name("testcase"));
    let verdicts: Vec<_> = cases.map(|case| case.first_element_child()).collect();
    let tags: Vec<_> = verdicts.iter().map(|v| v.map_or("", |v| v.tag_name().name())).collect();
    assert_eq!(tags, ["", "failure", "failure", "error", "skipped"]);
    assert_eq!(verdicts[1].unwrap().attribute("type"), Some("flaky"));
    assert_eq!(
        verdicts[2].unwrap().attribute("message"),
        Some("odd2: expected (nothing), got <a&b>")
    );
}

#[test]
fn a_suite_may_come_through_a_pipe() {
    let scratch = Scratch::new();
    let text = std::fs::read(silent(&scratch, json!({}), &["a", "odd"])).unwrap();
    let mut runner = start("/dev/stdin", &[], &adapter(&scratch, "wrong"));
    runner.stdin.take().unwrap().write_all(&text).unwrap();
    assert_eq!(runner.wait_with_output().unwrap().status.code(), Some(1));
}

#[test]
fn an_interrupted_run_resumes_where_it_stopped() {
    for (signal, exit) in [(Signal::INT, Some(3)), (Signal::KILL, None)] {
        let scratch = Scratch::new();
        let suite = silent(&scratch, json!({}), &["a", "b", "odd", "c"]);
        let adapter = adapter(&scratch, "if first; then echo > stuck; sleep 600; fi; good");
        let flags = ["--resume", &scratch.path("progress"), "--step-timeout", "600"];
        let runner = start(&suite, &flags, &adapter);
        eventually(|| !read(&scratch, "stuck").is_empty());
        assert_has(&run(&suite, &flags, &adapter).stderr, "another run is using this file");
        kill_process(Pid::from_child(&runner), signal).unwrap();
        assert_eq!(runner.wait_with_output().unwrap().status.code(), exit);

        scratch.file("progress", read(&scratch, "progress") + r#"{"test":3,"ste"#);
        assert_eq!(run(&suite, &[&flags[..], &["--only", "1"]].concat(), &adapter).exit, 2);
        assert_eq!(counts(&run(&suite, &flags, &adapter)), (0, [4, 0, 0, 0, 0]));
        let sent = ["\"a\"", "\"b\"", "odd", "\"c\""]
            .map(|i| read(&scratch, "requests").matches(i).count());
        assert_eq!(sent, [1, 1, 2, 1]);
        assert_eq!(read(&scratch, "progress"), "");
    }
}

#[test]
fn a_time_limit_gives_unknown() {
    let scratch = Scratch::new();
    let suite = silent(&scratch, json!({}), &["odd"]);
    let ran = run(&suite, &["--timeout", "0.2"], &adapter(&scratch, "sleep 600"));
    assert_eq!(counts(&ran), (3, [0, 0, 0, 0, 1]));
}

#[test]
#[cfg(target_os = "linux")]
fn no_process_is_left_behind() {
    let child = "(trap '' TERM; exec sleep 600) & echo $! >> ids; echo $$ >> ids";
    let daemon = format!("{child}; (setsid sleep 600 >/dev/null 2>&1 & echo $! >> ids)");
    for (family, end, signal) in [
        (&*daemon, "good", None),
        (&daemon, "exit 1", None),
        (&daemon, "sleep 600", Some(Signal::TERM)),
        (child, "sleep 600", Some(Signal::KILL)),
    ] {
        let scratch = Scratch::new();
        let adapter = adapter(&scratch, &format!("{family}; echo > ready; {end}"));
        let runner = start(&silent(&scratch, json!({}), &["odd"]), &[], &adapter);
        eventually(|| !read(&scratch, "ready").is_empty());
        signal
            .into_iter()
            .for_each(|signal| kill_process(Pid::from_child(&runner), signal).unwrap());
        runner.wait_with_output().unwrap();
        let has_ended = |id: &str| {
            let status = std::fs::read_to_string(format!("/proc/{id}/stat"));
            status.map_or(true, |status| status.contains(") Z "))
        };
        eventually(|| read(&scratch, "ids").lines().all(has_ended));
    }
}

#[test]
fn an_adapter_that_crashes_after_its_last_answer_does_not_pass() {
    let scratch = Scratch::new();
    let (suite, journal) = (silent(&scratch, json!({}), &["a", "odd"]), scratch.path("journal"));
    for (reaction, exit) in [("good; exit 1", 2), ("good; kill -SEGV $$", 2), ("good; exit 0", 0)] {
        let ran = run(&suite, &["--resume", &journal], &adapter(&scratch, reaction));
        assert_eq!(
            (ran.exit, ran.stderr.contains("after its last answer")),
            (exit, exit == 2),
            "{ran:#?}"
        );
    }
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        let socket = server.accept().unwrap().0;
        for _ in std::io::BufRead::lines(std::io::BufReader::new(&socket)).take(4) {
            writeln!(&socket, "{}", json!({"outputs": []})).unwrap();
        }
    });
    assert_eq!(distinguo(["run", &suite, "--connect", &address]).exit, 2);
}

#[test]
fn a_run_of_no_tests_or_of_a_part_of_a_file_does_not_pass() {
    let scratch = Scratch::new();
    let good = adapter(&scratch, "good");
    assert_eq!(run(&suite(&scratch, json!({}), &[]), &[], &good).exit, 2);
    assert_eq!(run(&suite(&scratch, json!({}), &[vec![]]), &[], &good).exit, 2);
    assert_eq!(run(&silent(&scratch, json!({}), &["a"]), &["--shard", "2/2"], &good).exit, 2);
    assert_eq!(run(&silent(&scratch, json!({"tests": 2}), &["a"]), &[], &good).exit, 2);
}

#[test]
fn a_resumed_run_has_the_guarantee_only_for_one_named_build() {
    let scratch = Scratch::new();
    let (suite, journal) = (silent(&scratch, json!({}), &["a", "odd"]), scratch.path("journal"));
    let (old, new) = (["--build", "old"], ["--build", "new"]);
    // The flags of both runs, whether the second repeats the first test, and whether it guarantees.
    for (first, second, repeats, guarantees) in [
        (&[][..], &[][..], false, false),
        (&old, &[], false, false),
        (&old, &old, false, true),
        (&old, &new, true, true),
        (&[], &new, true, true),
    ] {
        let resume = |flags: &[&str], reaction| {
            run(&suite, &[&["--resume", &journal], flags].concat(), &adapter(&scratch, reaction))
        };
        assert_eq!(resume(first, "exit").exit, 2);
        scratch.file("requests", "");
        let ran = resume(second, "good");
        assert_eq!((ran.exit, ran.json()["guarantee"].is_string()), (0, guarantees), "{ran:#?}");
        assert_eq!(read(&scratch, "requests").contains("\"a\""), repeats);
    }
}

#[test]
fn a_failed_write_loses_neither_the_verdict_nor_the_journal() {
    let scratch = Scratch::new();
    let (suite, journal) = (silent(&scratch, json!({}), &["odd"]), scratch.path("journal"));
    std::fs::create_dir(scratch.path("out")).unwrap();
    let flags = ["--resume", &journal, "--junit", &scratch.path("out/results.xml")];
    let adapter = adapter(&scratch, "rm -rf out; wrong");
    let ran = run(&suite, &flags, &adapter);
    assert_eq!((ran.exit, &ran.json()["verdict"]), (2, &json!("violated")));
    scratch.file("requests", "");
    assert_has(&run(&suite, &flags, &adapter).stderr, "its folder does not exist");
    std::fs::create_dir(scratch.path("out")).unwrap();
    assert_eq!((run(&suite, &flags, &adapter).exit, &*read(&scratch, "requests")), (1, ""));
    assert_has(&read(&scratch, "out/results.xml"), "<failure");
}
