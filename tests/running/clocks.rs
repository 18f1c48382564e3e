//! Real clocks: what lateness excuses, and locating faults on one.

use serde_json::json;

use crate::support::{Scratch, distinguo};
use crate::{assert_has, suite};

const DOOR: &str = "machine Door {
    input open, poll
    output opened, still, shut, jammed
    initial state Shut { on open -> Open { emit opened } on poll { emit shut } }
    state Open { on open -> Open { emit opened } on poll { emit still } after 4 -> Shut { } }
}";

/// The door on a real clock. Its arguments are the seconds by which each `poll` is held up, and what
/// it then says of an open door.
const ADAPTER: &str = r#"
import json, sys, time
delay, word = float(sys.argv[1]), sys.argv[2]
for line in sys.stdin:
    request, said = json.loads(line), None
    if "reset" in request:
        unit, due, until = request["time_unit_seconds"], time.monotonic(), 0
    elif "wait" in request:
        due += request["wait"] * unit
        time.sleep(max(0, due - time.monotonic()))
    elif request["input"] == "open":
        until, said = time.monotonic() + 4 * unit, "opened"
    else:
        time.sleep(delay)
        said = "jammed" if word == "jammed" else word if time.monotonic() < until else "shut"
    print(json.dumps({"outputs": [{"output": said}] if said else []}), flush=True)
"#;

#[test]
fn lateness_excuses_only_what_time_can_explain() {
    let scratch = Scratch::new();
    let (model, adapter) = (scratch.file("door.dgo", DOOR), scratch.file("door.py", ADAPTER));
    let says = |input: &str, output: &str| json!({"input": input, "outputs": [{"output": output}]});
    let open =
        vec![says("open", "opened"), json!({"wait": 1, "outputs": []}), says("poll", "still")];
    let shut = vec![says("poll", "shut"), json!({"wait": 1, "outputs": []}), says("poll", "shut")];
    for header in [json!({"sources": [model]}), json!({})] {
        let run = |test: &Vec<_>, word: &str, tolerance: f64| {
            let mut header = header.clone();
            (header["time_unit"], header["tolerance"]) = (json!("10ms"), json!(tolerance));
            let suite = suite(&scratch, header, &[test.clone(), shut.clone()]);
            distinguo([
                "run",
                &suite,
                "--only",
                "1",
                "--no-shrink",
                "--",
                "python3",
                &adapter,
                "0.05",
                word,
            ])
        };
        // The door has shut by the time that the poll comes.
        assert_eq!([1.0, 0.0].map(|tolerance| run(&open, "still", tolerance).exit), [3, 3]);
        assert_eq!([&open, &shut].map(|test| run(test, "jammed", 1.0).exit), [1, 1]);
    }
}

#[test]
fn an_answer_of_another_state_is_not_late() {
    let scratch = Scratch::new();
    let model = scratch.file("door.dgo", DOOR);
    let header = json!({"sources": [model], "time_unit": "1ms", "tolerance": 1});
    let test = vec![
        json!({"wait": 1, "outputs": []}),
        json!({"input": "poll", "outputs": [{"output": "shut"}]}),
    ];
    let script = r#"while read -r line; do case "$line" in
        *poll*) sleep 0.02; echo '{"outputs": [{"output": "still"}]}';; *) echo '{"outputs": []}';; esac; done"#;
    assert_eq!(
        distinguo(["run", &suite(&scratch, header, &[test]), "--", "sh", "-c", script]).exit,
        1
    );
}

#[test]
fn locate_keeps_a_tolerance_on_a_real_clock() {
    let scratch = Scratch::new();
    let (model, adapter) = (scratch.file("door.dgo", DOOR), scratch.file("door.py", ADAPTER));
    let plan = scratch.path("plan.jsonl");
    assert_eq!(distinguo(["locate", &model, "--time-unit", "100ms", "-o", &plan]).exit, 0);
    for command in
        [&["locate", &model, "--time-unit", "100ms", "--no-confirm"][..], &["run", &plan]]
    {
        let ask =
            |delay, word| distinguo([command, &["--", "python3", &adapter, delay, word]].concat());
        let correct = ask("0", "still");
        // A machine that is too busy to keep the schedule may leave it open, but never fails it.
        assert!(correct.exit == 0 || correct.stdout.contains("falling behind"), "{correct:#?}");
        let faulty = ask("0", "opened");
        assert!(faulty.stdout.contains("Door.Open.poll") && faulty.exit != 0, "{faulty:#?}");
    }
    let slow = distinguo(["run", &plan, "--", "python3", &adapter, "0.15", "still"]);
    assert_eq!(slow.exit, 3);
    assert_has(&slow.stdout, "falling behind");
}

#[test]
fn a_timeout_that_moves_is_found_within_the_tolerance() {
    let scratch = Scratch::new();
    let model = scratch.file("door.dgo", DOOR.replace("-> Shut { }", "-> Shut { emit shut }"));
    let flags =
        ["--time-unit", "100ms", "--faults", "restart", "--json", "-o", &scratch.path("plan")];
    let ran = distinguo([&["locate", &model][..], &flags].concat());
    assert_eq!((ran.exit, &ran.json()["attributed"]), (0, &json!(2)), "{ran:#?}");
}
