//! `run MODEL`, and suites for models with choices.

use serde_json::Value;

use crate::support::{BINARY, Ran, Scratch, distinguo};
use crate::{BROKER, assert_has};

fn run(subject: &str, flags: &[&str], implementation: &[&str]) -> Ran {
    distinguo([&["run", subject], flags, &["--", BINARY, "simulate"], implementation].concat())
}

fn fates(result: &Value, fate: &str) -> Vec<u64> {
    let missed = result["missed"].as_array().unwrap().iter().filter(|goal| goal["fate"] == fate);
    missed.map(|goal| goal["line"].as_u64().unwrap()).collect()
}

#[test]
fn every_allowed_broker_passes_and_each_bug_fails_in_a_few_steps() {
    let [allowed, broker] = ["Allowed", "Broker"].map(|name| format!("{BROKER}:{name}"));
    for seed in ["0", "1", "2"] {
        let flags = ["--cover", "boundaries", "--steps", "300", "--json", "--seed", seed];
        for implementation in [&allowed, &broker] {
            let ran = run(&allowed, &flags, &[implementation, "--seed", seed]);
            assert_eq!((ran.exit, &ran.json()["steps"]), (0, &300.into()), "{ran:?}");
        }
        for (bug, expected) in
            [("BUG=1", "except 7"), ("BUG=2", "(nothing)"), ("BUG=3", "closed at")]
        {
            let found = run(&allowed, &flags, &[&broker, "--set", bug]).json();
            assert!(
                found["verdict"] == "violated" && found["trace"].as_array().unwrap().len() <= 2,
                "{found}"
            );
            assert_has(&found["allowed"].to_string(), expected);
        }
    }
}

#[test]
fn a_goal_that_is_never_chosen_is_told_from_one_that_is_not_reached() {
    let (allowed, broker) = (format!("{BROKER}:Allowed"), format!("{BROKER}:Broker"));
    let whole = run(&allowed, &["--json"], &[&broker]).json();
    assert_eq!(
        (fates(&whole, "never_chosen"), fates(&whole, "not_reached")),
        (vec![21], vec![]),
        "{whole}"
    );
    assert_eq!((&whole["covered"], &whole["goals"]), (&5.into(), &6.into()));
    let cut = run(&allowed, &["--json", "--steps", "1"], &[&broker]).json();
    assert!(
        fates(&cut, "never_chosen").is_empty() && fates(&cut, "not_reached").len() >= 5,
        "{cut}"
    );
}

#[test]
fn inputs_are_solved_for_across_steps_and_choices() {
    let scratch = Scratch::new();
    let text = "const BUG = 0  machine Vault {
        input hello, answer(n: int), set(n: int), tick, open  output challenge(n: 1..=1000000), yes, no
        var asked: int = 0  var code: int = 0  var ticks: int = 0
        initial state Out { on hello -> Asked { choose n: 1..=1000000; asked = n; emit challenge(n) } }
        state Asked { on answer(n) if n == 3 * asked + 1 -> In  on answer else -> Out }
        state In {
            on set(n) { code = n }
            on tick { ticks += 1 }
            on open if code % 1000 == 123 && code > 50000 && ticks == 40 { if BUG == 1 { emit no } else { emit yes } }
            on open if code < code { }
        } }";
    let model = scratch.file("vault.dgo", text);
    let sound = run(&model, &["--json", "--jobs", "2"], &[&model]).json();
    assert_eq!((&sound["covered"], fates(&sound, "infeasible")), (&6.into(), vec![10]), "{sound}");
    // Each repetition gets another challenge, so this failure cannot be shrunk, but stands.
    assert_eq!(run(&model, &["--shrink-time", "0.2"], &[&model, "--set", "BUG=1"]).exit, 1);
}

#[test]
fn a_failure_is_saved_reported_and_run_again() {
    let (scratch, allowed, broker) =
        (Scratch::new(), format!("{BROKER}:Allowed"), format!("{BROKER}:Broker"));
    let [saved, junit, page] =
        ["saved.jsonl", "junit.xml", "page.html"].map(|name| scratch.path(name));
    let ran = run(
        &allowed,
        &["--save", &saved, "--junit", &junit, "--report", &page],
        &[&broker, "--set", "BUG=1"],
    );
    for text in [
        ran.stdout,
        std::fs::read_to_string(junit).unwrap(),
        std::fs::read_to_string(page).unwrap(),
    ] {
        assert_has(&text, "message(id: 1..=65535 except 7, payload: 0)");
    }
    assert_eq!(run(&saved, &[], &[&broker, "--set", "BUG=1"]).exit, 1);
    assert_eq!(run(&saved, &[], &[&broker]).exit, 0);
}

#[test]
fn a_suite_carries_its_model_and_is_planned_again() {
    let scratch = Scratch::new();
    let (model, suite) =
        (scratch.file("m.dgo", std::fs::read(BROKER).unwrap()), scratch.path("suite.jsonl"));
    let derived =
        distinguo(["tests", &format!("{model}:Allowed"), "--cover", "boundaries", "-o", &suite]);
    assert_eq!(derived.exit, 0, "{derived:?}");
    std::fs::remove_file(model).unwrap();
    let header: Value =
        serde_json::from_str(std::fs::read_to_string(&suite).unwrap().lines().next().unwrap())
            .unwrap();
    assert!(header["requires"].as_array().unwrap().contains(&"choices".into()));

    let broker = format!("{BROKER}:Broker");
    let ran = run(&suite, &["--json", "--jobs", "2"], &[&broker]);
    assert!(
        ran.exit == 0 && fates(&ran.json(), "never_chosen").iter().all(|line| *line == 21),
        "{ran:?}"
    );
    assert!(
        fates(&ran.json(), "not_reached").iter().all(|line| !(22..=24).contains(line)),
        "{ran:?}"
    );
    for bug in ["BUG=1", "BUG=2", "BUG=3"] {
        assert_eq!(run(&suite, &[], &[&broker, "--set", bug]).exit, 1, "{bug}");
    }
}

#[test]
fn models_without_choices_pass_themselves_and_fail_their_faulty_twins() {
    for (model, twin) in [
        ("examples/retransmit.dgo:Client", "examples/retransmit.dgo:RestartingClient"),
        ("examples/window.dgo:Sender", "examples/window.dgo:GreedySender"),
        ("examples/timeouts.dgo:OneTimeout", "examples/timeouts.dgo:ClosedBound"),
    ] {
        let flags = ["--cover", "boundaries", "--steps", "2000", "--shrink-time", "1"];
        assert_eq!([model, twin].map(|it| run(model, &flags, &[it]).exit), [0, 1], "{model}");
    }
}

#[test]
fn goals_reach_into_choices_and_suites_pin_both_ends_of_a_range() {
    let scratch = Scratch::new();
    let text = "const LOW = 20  const HIGH = 30  machine M { input go  output done(v: int), late  var n: 0..=3 = 0
        initial state Idle { action warm if n < 3 { n += 1 }  on go -> Busy }
        state Busy { after LOW..=HIGH -> Idle { choose v: 0..=9 where v >= n; unordered { emit done(v); if n == 3 { emit late } } } } }";
    let (model, suite) = (scratch.file("m.dgo", text), scratch.path("suite.jsonl"));
    let own = run(&model, &["--cover", "boundaries", "--steps", "300", "--json"], &[&model]).json();
    assert!(own["verdict"] == "holds" && own["goals"].as_u64() > Some(8), "{own}");
    assert!(!own["missed"].to_string().contains("\"Idle: action warm\""), "{own}");

    assert_eq!(distinguo(["tests", &model, "--cover", "boundaries", "-o", &suite]).exit, 0);
    for (deadline, exit) in [("19.9", 1), ("20", 0), ("30", 0), ("30.1", 1)] {
        let text = format!(
            "machine M {{ input go  output done(v: int)  initial state Idle {{ on go -> Busy }}  state Busy {{ after {deadline} -> Idle {{ emit done(9) }} }} }}"
        );
        assert_eq!(run(&suite, &[], &[&scratch.file("fixed.dgo", text)]).exit, exit, "{deadline}");
    }
}

#[test]
fn a_real_clock_allows_the_range_and_no_more() {
    let scratch = Scratch::new();
    let text = "machine Door { input open  output shut
        initial state Shut { on open -> Open }  state Open { after 30..=50 -> Shut { emit shut } } }";
    let model = scratch.file("door.dgo", text);
    let adapter = scratch.file(
        "adapter.py",
        "import json, sys, time
for request in map(json.loads, sys.stdin):
    if request.get('reset'): due, shuts = time.monotonic(), None
    if 'input' in request: shuts = time.monotonic() + float(sys.argv[1])
    due += request.get('wait', 0) / 100
    time.sleep(max(0, due - time.monotonic()))
    is_due = shuts and shuts <= time.monotonic()
    print(json.dumps({'outputs': [{'output': 'shut'}] if is_due else []}), flush=True)
    if is_due: shuts = None",
    );
    for (seconds, exit) in [("0.31", 0), ("0.49", 0), ("9", 1)] {
        let ran = distinguo([
            "run",
            &model,
            "--time-unit",
            "10ms",
            "--no-shrink",
            "--fail-fast",
            "--",
            "python3",
            &adapter,
            seconds,
        ]);
        assert_eq!(ran.exit, exit, "{seconds}: {ran:?}");
    }
    let virtual_clock = run(&model, &["--time-unit", "1s", "--steps", "50"], &[&model]);
    assert_eq!(virtual_clock.exit, 0, "{virtual_clock:?}");
}

#[test]
fn a_failure_that_needs_a_real_wait_is_shrunk_without_waiting_for_each_deletion() {
    let scratch = Scratch::new();
    let text = "machine Lease { input take, a, b, c, d, e, f, ask  output free(answer: bool)
        initial state Free { on take -> Held }
        state Held { on a {}  on b {}  on c {}  on d {}  on e {}  on f {}  after 50..=51 -> Lapsed }
        state Lapsed { on ask { emit free(true) } } }";
    let adapter = "import json, sys, time
for request in map(json.loads, sys.stdin):
    if request.get('reset'): due, steps = time.monotonic(), -1
    due, steps = due + request.get('wait', 0) / 100, steps + 1
    time.sleep(max(0, due - time.monotonic()))
    asks = request.get('input') == 'ask'
    if asks: print(steps, file=open(sys.argv[1], 'a'), flush=True)
    print(json.dumps({'outputs': [{'output': 'free', 'args': [False]}] * asks}), flush=True)";
    let (model, log) = (scratch.file("lease.dgo", text), scratch.path("lengths"));
    let flags = ["--time-unit", "10ms", "--fail-fast", "--json", "--", "python3", "-c", adapter];
    let result = distinguo([&["run", &model], &flags[..], &[&log]].concat()).json();
    assert_eq!(result["trace"].as_array().unwrap().len(), 3, "{result}");
    let log = std::fs::read_to_string(log).unwrap();
    let mut lengths = Vec::from_iter(log.lines().map(|it| it.parse::<usize>().unwrap()));
    lengths.dedup();
    assert!(lengths[0] > 3 && lengths[1] == 3, "{lengths:?}");
}

const MQTT: &str = "examples/mosquitto/broker.dgo";

fn against_mosquitto(flags: &[&str], adapter: &[&str]) -> Ran {
    let clock = ["--time-unit", "1s", "--tolerance", "500ms", "--json"];
    distinguo([&["run", MQTT], &clock[..], flags, &["--", "python3", "-B"], adapter].concat())
}

#[test]
#[ignore]
fn tool_mosquitto_passes_twenty_runs_and_their_logs_pass_too() {
    let scratch = &Scratch::new();
    std::thread::scope(|scope| {
        for seed in (0..20).map(|seed| seed.to_string()) {
            scope.spawn(move || {
                let log = scratch.path(&seed);
                let ran = against_mosquitto(
                    &["--steps", "300", "--seed", &seed],
                    &["examples/mosquitto/adapter.py", "--record", &log],
                );
                assert_eq!(ran.exit, 0, "seed {seed}: {}{}", ran.stdout, ran.stderr);
                let judged = distinguo(["monitor", MQTT, &log, "--tolerance", "1"]);
                assert_eq!(judged.exit, 0, "seed {seed}: {}{}", judged.stdout, judged.stderr);
            });
        }
    });
}

#[test]
#[ignore]
fn tool_each_fault_in_front_of_mosquitto_is_found_and_shrunk() {
    std::thread::scope(|scope| {
        for fault in [
            "loses_retain_flag",
            "loses_dup_flag",
            "loses_wills",
            "loses_sessions",
            "keeps_subscriptions",
        ] {
            scope.spawn(move || {
                let ran = against_mosquitto(
                    &["--steps", "20000", "--fail-fast", "--shrink-time", "150"],
                    &["examples/mosquitto/faulty_adapter.py", fault],
                );
                assert!(
                    ran.exit == 1 && ran.json()["trace"].as_array().unwrap().len() <= 7,
                    "{fault}: {ran:?}"
                );
            });
        }
    });
}
