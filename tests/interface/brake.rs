//! The braking system, recounted from the written suite by a brake and a table of our own.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{BINARY, Scratch, distinguo, root};

const BRAKE: &str = "examples/brake.dgo";

/// Writes `suite.jsonl`, and returns the summary and the steps of each test.
fn derive(scratch: &Scratch, flags: &[&str]) -> (Value, Vec<Vec<Value>>) {
    let path = scratch.path("suite.jsonl");
    let ran = distinguo(
        [&["tests", BRAKE, "--cover", "interface", "--json", "-o", &path], flags].concat(),
    );
    assert_eq!(ran.exit, 0, "{ran:#?}");
    let text = std::fs::read_to_string(path).unwrap();
    let steps = |line: &str| line.parse::<Value>().unwrap()["steps"].as_array().unwrap().clone();
    (ran.json(), text.lines().skip(1).map(steps).collect())
}

/// The exit code of a run against a model.
fn run(scratch: &Scratch, model: &str) -> i32 {
    distinguo(["run", &scratch.path("suite.jsonl"), "--", BINARY, "simulate", model]).exit
}

/// Times and periods are in hundredths of a second.
fn hundredths(number: &Value) -> i64 {
    (number.as_f64().unwrap() * 100.0).round() as i64
}

type Classes = &'static [(&'static str, i64, i64)];

/// The table of signals: for each axis, its normal classes in rising order.
fn table(signal: &str) -> &'static [(&'static str, Classes)] {
    match signal {
        "start" => {
            &[("mode", &[("automatic", 1, 1), ("manual", 2, 2)]), ("time", &[("", 100, 500)])]
        }
        "self_test" => &[("supply", &[("valid", 22_000, 30_000)]), ("time", &[("", 50, 200)])],
        "landing" => &[
            ("load", &[("light", 50_000, 400_000), ("heavy", 400_001, 700_000)]),
            ("speed", &[("valid", 30, 90)]),
            ("period", &[("", 100, 200)]),
            ("time", &[("", 200, 600)]),
        ],
        _ => &[
            ("rpm", &[("slow", 0, 20_000), ("fast", 20_001, 45_000)]),
            ("period", &[("", 400, 600)]),
            ("time", &[("", 200, 300)]),
        ],
    }
}

#[derive(Default)]
struct Count {
    classes: BTreeSet<String>,
    /// Each axis with a value that it had.
    values: BTreeSet<(String, i64)>,
    transitions: BTreeSet<&'static str>,
    most_abnormal: usize,
}

impl Count {
    fn add(&mut self, test: &[Value]) {
        let (mut state, mut clock, mut abnormal) = ("Off", 0, 0);
        for (position, step) in test.iter().enumerate() {
            let Some(signal) = step["input"].as_str() else {
                clock += hundredths(&step["wait"]);
                for (waiting, deadline, name, next) in [
                    ("Testing", 400, "no self-test", "Failed"),
                    ("Braking", 3_000, "stop", "Stopped"),
                ] {
                    if state == waiting && clock >= deadline {
                        self.transitions.insert(name);
                        (state, clock) = (next, clock - deadline);
                    }
                }
                continue;
            };
            let args = step["args"].as_array().unwrap().iter().map(|arg| arg.as_i64().unwrap());
            let word: Vec<i64> =
                args.chain(step.get("period").map(hundredths)).chain([clock]).collect();
            let (normal, faults) = self.classify(signal, &word);
            assert!(faults.len() <= 1, "{step}");
            abnormal += faults.len();
            let listed: Vec<&str> = step["class"].as_str().unwrap().split(", ").collect();
            for class in if faults.is_empty() { &normal } else { &faults } {
                assert!(listed.contains(&class.as_str()), "{step} is in {class}");
                self.classes.insert(format!("{signal} {class}"));
            }
            if signal == "landing" && clock == 700 {
                self.classes.insert("landing a_second_late".into());
            }
            let fault = faults.first().map_or("", String::as_str);
            let (name, next) = match (state, signal, fault) {
                ("Off", "start", "") => ("start", "Testing"),
                ("Off", "start", _) => ("bad start", state),
                ("Testing", "self_test", "") => ("self-test", "Ready"),
                ("Testing", "self_test", _) => ("bad self-test", "Failed"),
                ("Ready", "landing", "") => ("landing", "Landing"),
                ("Ready", "landing", "time.too_late") => ("late landing", "Landing"),
                ("Ready", "landing", "time.too_early") => ("early landing", state),
                ("Ready", "landing", _) => ("bad landing", state),
                ("Landing", "wheel_speed", "") if word[0] <= 20_000 => ("slow", "Braking"),
                ("Landing", "wheel_speed", "") => ("fast", "Braking"),
                ("Landing", "wheel_speed", "period.too_long") => ("slow period", "Braking"),
                ("Landing", "wheel_speed", "time.too_late") => ("late speed", "Failed"),
                ("Landing", "wheel_speed", "rpm.too_small" | "rpm.too_large") => {
                    ("bad speed", "Failed")
                }
                ("Landing", "wheel_speed", _) => {
                    assert!(step["outputs"].is_null() && position + 1 == test.len(), "{step}");
                    continue;
                }
                _ => panic!("{step} is sent in {state}"),
            };
            self.transitions.insert(name);
            (state, clock) = (next, if next == state { clock } else { 0 });
        }
        self.most_abnormal = self.most_abnormal.max(abnormal);
    }

    /// The normal classes of a word, and the abnormal ones.
    fn classify(&mut self, signal: &str, word: &[i64]) -> (Vec<String>, Vec<String>) {
        let (mut normal, mut faults) = (Vec::new(), Vec::new());
        for ((axis, classes), value) in table(signal).iter().zip(word) {
            self.values.insert((format!("{signal} {axis}"), *value));
            let [below, above] = match *axis {
                "time" => ["too_early", "too_late"],
                "period" => ["too_short", "too_long"],
                _ => ["too_small", "too_large"],
            };
            match classes.iter().find(|(_, low, high)| (low..=high).contains(&value)) {
                Some(("", ..)) => {}
                Some((name, ..)) => normal.push(format!("{axis}.{name}")),
                None => faults
                    .push(format!("{axis}.{}", if *value < classes[0].1 { below } else { above })),
            }
        }
        (normal, faults)
    }
}

fn recount(tests: &[Vec<Value>]) -> Count {
    let mut count = Count::default();
    tests.iter().for_each(|test| count.add(test));
    count
}

#[test]
fn the_suite_covers_every_class_boundary_and_transition() {
    let scratch = Scratch::new();
    let (summary, tests) = derive(&scratch, &[]);
    let count = recount(&tests);
    // 8 normal classes, 2 abnormal ones on each of 11 axes, and the landing that is a second late.
    assert_eq!((count.classes.len(), count.transitions.len(), count.most_abnormal), (31, 15, 1));
    for signal in ["start", "self_test", "landing", "wheel_speed"] {
        for (axis, classes) in table(signal) {
            let step = match (*axis, signal) {
                ("time", "self_test") => 1,
                ("time" | "period", _) => 10,
                _ => 1,
            };
            let ends = classes.iter().flat_map(|class| [class.1, class.2]);
            for value in ends.chain([classes[0].1 - step, classes[classes.len() - 1].2 + step]) {
                assert!(
                    count.values.contains(&(format!("{signal} {axis}"), value)),
                    "{signal} {axis} {value}"
                );
            }
        }
    }
    let kinds = &summary["by_kind"];
    assert_eq!(
        (&kinds["classes"]["covered"], &kinds["transitions"]["covered"]),
        (&json!(31), &json!(15))
    );
    assert_eq!((&summary["optimal"], &summary["undecided"]), (&json!(true), &json!(0)));
    assert_eq!((&summary["tests"], &summary["fewest_tests"]), (&json!(tests.len()), &json!(23)));
    assert_eq!(summary["missed"].as_array().unwrap().len(), 1);
    assert_eq!(summary["missed"][0]["class"], "slow_after_late");
    assert_eq!(run(&scratch, BRAKE), 0);
    assert_eq!(derive(&scratch, &[]).1, tests, "the same model gives the same suite");
}

#[test]
fn faulty_brakes_fail() {
    let scratch = Scratch::new();
    derive(&scratch, &[]);
    let brake = std::fs::read_to_string(root().join(BRAKE)).unwrap();
    for (fault, right, wrong) in [
        ("takes a speed out of range", "MAX_RPM = 45_000", "MAX_RPM = 45_001"),
        ("takes a late landing", "LANDING_DEADLINE = 6 ", "LANDING_DEADLINE = 6.5 "),
        (
            "misses a slow period",
            "at [2, 3] every (LONGEST_PERIOD, inf)",
            "at [2, 3] every (7, inf)",
        ),
        ("takes a slow period as normal", "emit alarm(BadPeriod)\n", "\n"),
        ("skips the self-test", "mode == 2 -> Testing", "mode == 2 -> Ready"),
        ("passes every self-test", "MIN_SUPPLY = 22_000", "MIN_SUPPLY = 0"),
        ("takes a fast wheel for a slow one", "MAX_SLOW = 20_000", "MAX_SLOW = 20_001"),
        (
            "sends at the wrong period",
            "pressure(4_000) every period",
            "pressure(4_000) every 2 * period",
        ),
    ] {
        assert!(brake.contains(right), "{right}");
        let faulty = scratch.file("faulty.dgo", brake.replace(right, wrong));
        assert_eq!(run(&scratch, &faulty), 1, "a brake that {fault}");
    }
}

#[test]
fn two_abnormal_inputs_give_the_sequence_of_the_paper() {
    let scratch = Scratch::new();
    let (summary, tests) = derive(&scratch, &["--abnormal-inputs", "2"]);
    let count = recount(&tests);
    assert_eq!((count.classes.len(), count.transitions.len(), count.most_abnormal), (31, 15, 2));
    assert_eq!((&summary["infeasible"], &summary["undecided"]), (&json!(0), &json!(0)));
    assert!(tests.len() < 23, "{}", tests.len());
    let is_the_sequence = |steps: &[Value]| {
        (&steps[0]["wait"], &steps[1]["input"]) == (&json!(7), &json!("landing"))
            && (&steps[3]["args"], &steps[3]["period"]) == (&json!([43_000]), &json!(8))
            && steps[3]["outputs"][1]
                == json!({ "output": "pressure", "args": [2_000], "period": 6 })
    };
    assert!(tests.iter().any(|test| test.windows(4).any(is_the_sequence)));
    assert_eq!(run(&scratch, BRAKE), 0);
}

#[test]
fn a_tolerance_keeps_inputs_off_the_time_bounds() {
    let scratch = Scratch::new();
    let (summary, tests) = derive(&scratch, &["--tolerance", "0.2"]);
    let count = recount(&tests);
    assert_eq!((count.classes.len(), count.transitions.len()), (30, 15));
    assert_eq!((&summary["skipped"], &summary["infeasible"]), (&json!(1), &json!(1)));
    for (axis, time) in count.values.iter().filter(|(axis, _)| axis.ends_with("time")) {
        let (_, low, high) = table(axis.trim_end_matches(" time")).last().unwrap().1[0];
        assert!((time - low).abs() >= 20 && (time - high).abs() >= 20, "{axis} {time}");
    }
    assert_eq!(run(&scratch, BRAKE), 0);
}

#[test]
fn input_automata_are_drawn() {
    let scratch = Scratch::new();
    let path = scratch.path("automata.dot");
    assert_eq!(distinguo(["draw", BRAKE, "--inputs=wheel_speed", "-o", &path]).exit, 0);
    let dot = std::fs::read_to_string(&path).unwrap();
    for label in
        ["needs self_test_ok", "rpm: 0..=20000", "rpm: 45001..", "at (3, inf)", "every (0, 4)"]
    {
        assert!(dot.contains(label), "{label} in {dot}");
    }
    assert!(!dot.contains("supply"));
    assert!(
        distinguo(["draw", BRAKE, "--inputs=landin", "-o", &path]).stderr.contains("`landing`")
    );
}
