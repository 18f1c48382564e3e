//! `tests`, `confirm` and `convert` as a user runs them.

use std::fs::read_to_string;

use serde_json::{Value, json};

use crate::support::{Ran, Scratch, distinguo};

const ONE: &str = "examples/timeouts.dgo:OneTimeout";
const THREE: &str = "examples/timeouts.dgo:ThreeTimeouts";

const LOCK: &str = "machine Lock {
    param code: 0..=2 where code > 0
    input key(digit: 0..=2), push
    output click, open(tries: int)
    var tries: 0..=2 = 0
    initial state Shut {
        on key(d) if d == code -> Free { emit click }
        on key(_) else { if tries < 2 { tries += 1 } }
        on push { }
    }
    state Free { on push -> Shut { emit open(tries); tries = 0 } otherwise { } }
}";

/// Derives a suite into a file, with little search.
fn save(model: &str, suite: &str, flags: &[&str]) -> Value {
    let ran =
        distinguo([&["tests", model, "--json", "--effort", "0.1", "-o", suite], flags].concat());
    assert_eq!(ran.exit, 0, "{ran:#?}");
    ran.json()
}

fn lines(suite: &str) -> Vec<Value> {
    read_to_string(suite).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn steps(suite: &str) -> Vec<Value> {
    lines(suite)[1..].iter().flat_map(|test| test["steps"].as_array().unwrap().clone()).collect()
}

fn rewrite(scratch: &Scratch, lines: &[Value]) -> String {
    scratch.file("edited.jsonl", lines.iter().map(|line| format!("{line}\n")).collect::<String>())
}

#[track_caller]
fn assert_says(ran: Ran, exit: i32, words: &[&str]) {
    let said = ran.stdout.clone() + &ran.stderr;
    assert!(ran.exit == exit && words.iter().all(|word| said.contains(word)), "{ran:#?}");
}

#[test]
fn a_saved_suite_is_confirmed_and_a_damaged_one_is_not() {
    let scratch = Scratch::new();
    let (model, suite) = (scratch.file("lock.dgo", LOCK), scratch.path("suite.jsonl"));
    let summary = save(&model, &suite, &["--extra-states", "1", "--set", "code=2"]);
    let saved = lines(&suite);
    assert_eq!(
        (&summary["tests"], &summary["steps"]),
        (&json!(saved.len() - 1), &json!(steps(&suite).len()))
    );
    assert_eq!(
        (&saved[0]["params"], &saved[0]["fault_domain"]["max_states"]),
        (&json!({"code": 2}), &json!(7))
    );
    assert_says(distinguo(["confirm", &model, &suite]), 0, &["at most 7 states"]);
    assert_says(distinguo(["confirm", &model, &suite, "--extra-states", "2"]), 3, &["unconfirmed"]);

    let half = rewrite(&scratch, &saved[..saved.len() / 2]);
    assert_says(distinguo(["confirm", &model, &half]), 3, &["unconfirmed"]);
    let mut wrong = saved.clone();
    wrong[2]["steps"][0]["outputs"] = json!([{"output": "bang"}]);
    assert_says(
        distinguo(["confirm", &model, &rewrite(&scratch, &wrong)]),
        1,
        &["jsonl:3: step 1", "bang"],
    );
    let mut broken = saved;
    broken[0]["fault_domain"] = json!("all");
    assert_says(
        distinguo(["confirm", &model, &rewrite(&scratch, &broken)]),
        2,
        &["jsonl:1", "fault_domain"],
    );
}

#[test]
fn a_suite_from_another_tool_needs_no_hints() {
    let scratch = Scratch::new();
    let (model, suite) = (scratch.file("lock.dgo", LOCK), scratch.path("suite.jsonl"));
    save(&model, &suite, &["--extra-states", "1", "--method", "Wp"]);
    let mut foreign = lines(&suite);
    for proof in [Value::Null, json!({"state_cover": [[9, {"input": "push"}]]})] {
        foreign[0] = json!({"version": 1, "model": "", "guarantee": "", "proof": proof});
        foreign[0].as_object_mut().unwrap().retain(|_, value| !value.is_null());
        let ran = distinguo(["confirm", &model, &rewrite(&scratch, &foreign), "--max-states", "7"]);
        assert_says(ran, 0, &["at most 7 states"]);
    }
}

#[test]
fn the_same_request_gives_the_same_file() {
    let scratch = Scratch::new();
    let [first, second] = ["1.jsonl", "2.jsonl"].map(|name| {
        save(ONE, &scratch.path(name), &["--extra-states", "1"]);
        read_to_string(scratch.path(name)).unwrap()
    });
    assert_eq!(first, second);
}

/// Both machines are minimal, and have two and three states.
#[test]
fn equivalent_timed_machines_of_different_sizes_have_one_minimal_abstraction() {
    let scratch = Scratch::new();
    let [one, three, closed] = [ONE, THREE, "examples/timeouts.dgo:ClosedBound"].map(|model| {
        let file = scratch.path("abstraction.dot");
        let convert = ["convert", model, "--max-bound", "5", "-o", &file, "--abstraction"];
        assert_eq!([distinguo(&convert[..6]).exit, distinguo(convert).exit], [2, 0]);
        read_to_string(file).unwrap()
    });
    assert_eq!(one, three);
    assert_ne!(one, closed);
    let suite = scratch.path("suite.jsonl");
    save(ONE, &suite, &[]);
    assert_says(distinguo(["confirm", THREE, &suite, "--max-bound", "5"]), 0, &["FD_14(5)"]);
    assert_says(distinguo(["confirm", "examples/timeouts.dgo:ClosedBound", &suite]), 1, &["wrong"]);
}

#[test]
fn a_time_step_scales_the_suite() {
    let scratch = Scratch::new();
    let suite = scratch.path("suite.jsonl");
    let small = save(THREE, &suite, &[]);
    let waited: u64 = steps(&suite).iter().filter_map(|step| step["wait"].as_u64()).sum();
    assert_eq!(small["waiting_time"], waited);
    let large = save(THREE, &suite, &["--set", "UNIT=100000", "--time-step", "100000"]);
    assert_eq!(
        (&large["steps"], &large["waiting_time"]),
        (&small["steps"], &json!(waited * 100_000))
    );
    assert_eq!(distinguo(["confirm", THREE, &suite, "--set", "UNIT=100000"]).exit, 0);
}

#[test]
fn a_tolerance_keeps_inputs_between_the_instants() {
    let scratch = Scratch::new();
    let suite = scratch.path("suite.jsonl");
    save(ONE, &suite, &["--tolerance", "0.25"]);
    for test in &lines(&suite)[1..] {
        let mut delay = 0.0;
        for step in test["steps"].as_array().unwrap() {
            delay += step["wait"].as_f64().unwrap_or(0.0);
            assert_eq!(delay % 1.0, 0.5, "{test}");
            delay = if step["wait"].is_null() { 0.0 } else { delay };
        }
    }
    assert_says(distinguo(["confirm", ONE, &suite]), 0, &["skipped"]);
    assert_says(distinguo(["tests", ONE, "--tolerance", "0.75"]), 2, &["--time-step"]);
}

#[test]
fn a_wait_that_hides_the_moment_of_an_output_confirms_nothing() {
    let scratch = Scratch::new();
    let text = "machine M { output beep initial state S { after 2 { emit beep } } }";
    let (model, suite) = (scratch.file("beeper.dgo", text), scratch.path("suite.jsonl"));
    save(&model, &suite, &[]);
    assert_eq!(distinguo(["confirm", &model, &suite]).exit, 0);
    let beep = json!({"wait": 2, "outputs": [{"output": "beep"}]});
    let coarse = [lines(&suite).remove(0), json!({"steps": [beep, beep, beep, beep]})];
    assert_eq!(distinguo(["confirm", &model, &rewrite(&scratch, &coarse)]).exit, 3);
}

#[test]
fn the_grid_follows_fractions_and_moving_bounds() {
    let domain = |body: &str| {
        let scratch = Scratch::new();
        let text = format!(
            "machine M {{ input a, b output x var n: 1..=3 = 1 initial state S {{ {body} }} }}"
        );
        save(&scratch.file("m.dgo", text), &scratch.path("suite.jsonl"), &[])["fault_domain"].take()
    };
    let fraction = domain("after 1.5 { emit x } otherwise -> S");
    assert_eq!((&fraction["time"]["tick"], &fraction["states"]), (&json!(0.5), &json!(3)));
    // The clock runs on while the bound grows, so it matters up to 3 from the start: six
    // half units for each bound, and one state for all that is later.
    let moving = domain("on a at [0, n) { emit x } on b if n < 3 { n += 1 } otherwise { }");
    assert_eq!(
        (&moving["states"], &moving["time"]["delays_off_grid"]),
        (&json!(19), &json!(false))
    );
}

#[test]
fn what_is_too_large_is_refused_with_a_way_out() {
    let scratch = Scratch::new();
    let (lock, suite) = (scratch.file("lock.dgo", LOCK), scratch.path("suite.jsonl"));
    let counter = "machine M { input a var n: int = 1 initial state S { on a { n = 2 * n } } }";
    let partial = "machine M { input a, b(n: 0..=9), c var n: 0..=20 = 0 initial state S {
        on a { n = (n + 1) % 21 } on b(_) { } on c if n == 0 { } } }";
    let (counter, partial) =
        (scratch.file("counter.dgo", counter), scratch.file("partial.dgo", partial));
    for (args, words) in [
        (&[&lock, "--extra-states", "20"][..], &["estimated at", "--extra-states 19"][..]),
        (&[&lock, "--extra-states", "4000000000"], &["--extra-states"]),
        (&[&lock, "--extra-states", "1", "--cover", "transitions"], &["cannot be used with"]),
        (&[&lock, "--max-size", "10"], &["--max-size"]),
        (&[&lock, "--max-states", "5"], &["6 states"]),
        (&[ONE, "--set", "UNIT=1000"], &["estimated at", "--time-step 1000"]),
        (&[THREE, "--set", "UNIT=1000000000"], &["--time-step"]),
        (&[ONE, "--max-bound", "3"], &["below the model's own 4"]),
        (&["examples/retransmit.dgo"], &["`ack`", "--cover"]),
        (&[&counter], &["infinite or too large", "--cover"]),
        (&[&partial, "--max-size", "100000"], &["only 1 of the 21 states", "otherwise"]),
    ] {
        assert_says(distinguo([&["tests", "-o", &suite], args].concat()), 2, words);
    }
    assert_says(
        distinguo(["tests", ONE, "-o", &suite, "--timeout", "0"]),
        3,
        &["nothing is written"],
    );
    assert!(!std::fs::exists(suite).unwrap());
}

#[test]
fn machines_with_next_to_nothing_have_suites() {
    let scratch = Scratch::new();
    for (body, steps) in [
        ("input a initial state S { }", 0),
        ("initial state S { }", 0),
        ("input a initial state S { on a { } }", 2),
    ] {
        let model = scratch.file("m.dgo", format!("machine M {{ {body} }}"));
        for method in ["convergent", "w", "wp", "hsi", "h"] {
            let suite = scratch.path("suite.jsonl");
            assert_eq!(
                save(&model, &suite, &["--method", method, "--extra-states", "1"])["steps"],
                steps
            );
            assert_eq!(distinguo(["confirm", &model, &suite]).exit, 0);
        }
    }
}
