//! Fault location from the command line.

mod support;

use serde_json::json;
use support::{BINARY, Ran, Scratch, distinguo, root};

const TURNSTILE: &str = "examples/turnstile.dgo";
const GATE_STAYS_FREE: (&str, &str) = ("on void -> Barred { emit red }", "on void { emit red }");
const TILL_STAYS_SETTLED: (&str, &str) = ("on push -> Collecting {", "on push {");

fn edited(scratch: &Scratch, model: &str, edits: &[(&str, &str)]) -> String {
    let text = std::fs::read_to_string(root().join(model)).unwrap();
    let edit = |text: String, (from, to): &(&str, &str)| {
        assert!(text.contains(from), "{from}");
        text.replacen(from, to, 1)
    };
    scratch.file("faulty.dgo", edits.iter().fold(text, edit))
}

fn against(args: &[&str], implementation: &str) -> Ran {
    distinguo([args, &["--json", "--", BINARY, "simulate", implementation]].concat())
}

#[test]
fn a_fault_behind_a_counter_and_a_password_is_located() {
    let args = ["locate", "examples/rekey.dgo", "--no-confirm", "--timeout", "600"];
    let ran = against(&args, "examples/rekey.dgo:StaleTunnel");
    let result = ran.json();
    assert_eq!((ran.exit, &result["components"]), (1, &json!(["Cipher"])));
    assert_eq!(result["explanations"][0]["faults"][0]["transition"], "Cipher.Even.rekey");
    assert!(result["trace"].as_array().unwrap().len() > 200);
}

#[test]
fn nobody_is_blamed_for_what_no_hypothesis_explains() {
    let scratch = Scratch::new();
    let forgets = ("credit = 0; emit void", "emit void");
    let alarms = ("on nudge else { emit alarm }", "on nudge else { emit amber }");
    for edits in [&[forgets][..], &[alarms, TILL_STAYS_SETTLED]] {
        let faulty = edited(&scratch, TURNSTILE, edits);
        let suite = scratch.file(
            "lead.jsonl",
            format!(
                "{}\n{}",
                json!({ "version": 1, "model": "Turnstile", "guarantee": "" }),
                json!({ "steps": [
                { "input": "coin", "args": [200], "outputs": [] },
                { "input": "cancel", "outputs": [] },
                { "input": "coin", "args": [200], "outputs": [] },
            ] })
            ),
        );
        let ran = against(&["locate", TURNSTILE, "--from", &suite], &faulty);
        assert_eq!((ran.exit, &ran.json()["components"]), (1, &json!([])), "{ran:?}");
    }
}

#[test]
fn flags_choose_guard_update_and_timeout_faults() {
    let scratch = Scratch::new();
    for (model, kind, edit, transition) in [
        (TURNSTILE, "guard", (">= FARE", "> FARE"), "Till.Collecting.coin"),
        (TURNSTILE, "update", ("credit = 0; emit void", "emit void"), "Till.Collecting.cancel"),
        (
            "examples/uplink.dgo",
            "timeout",
            ("LINGER = 10000", "LINGER = 10001"),
            "Radio.Awake.after",
        ),
    ] {
        let args = ["locate", model, "--faults", kind, "--no-confirm", "--timeout", "600"];
        let result = against(&args, &edited(&scratch, model, &[edit])).json();
        assert_eq!(result["components"], json!([transition.split('.').next()]), "{result}");
        assert_eq!(result["explanations"][0]["faults"][0]["transition"], transition);
    }
}

#[test]
fn a_plan_is_run_and_drawn_and_its_failure_starts_a_session() {
    let scratch = Scratch::new();
    let (plan, picture) = (scratch.path("plan.jsonl"), scratch.path("plan.svg"));
    let written = distinguo(["locate", TURNSTILE, "-o", &plan, "--json"]);
    assert_eq!(written.exit, 0, "{written:?}");
    assert_eq!(written.json()["ambiguous"][0]["probes"], json!(["Till"]));

    let sound = against(&["run", &plan], TURNSTILE);
    assert_eq!((sound.exit, &sound.json()["components"]), (0, &json!([])));
    let faulty = edited(&scratch, TURNSTILE, &[GATE_STAYS_FREE]);
    let failed = against(&["run", &plan], &faulty);
    assert_eq!((failed.exit, &failed.json()["components"]), (1, &json!(["Gate"])));
    let saved = scratch.file("failed.json", &failed.stdout);
    let live = against(&["locate", TURNSTILE, "--from", &saved], &faulty).json();
    assert_eq!((&live["trace"], &live["components"]), (&failed.json()["trace"], &json!(["Gate"])));
    let foreign = edited(&scratch, TURNSTILE, &[("emit amber", "emit amber; emit amber")]);
    let unexplained = against(&["run", &plan], &foreign);
    assert_eq!((unexplained.exit, &unexplained.json()["components"]), (1, &json!([])));

    assert_eq!(distinguo(["draw", &plan, "-o", &picture]).exit, 0);
    assert!(std::fs::read_to_string(picture).unwrap().contains("Gate"));

    let text = std::fs::read_to_string(&plan).unwrap();
    for (broken, cause) in [
        (text.replacen("\"next\":1}", "\"next\":0}", 1), ":2: a node must lead to later nodes"),
        (text.lines().take(5).collect::<Vec<_>>().join("\n"), "the plan ends after 4 of"),
        (text.replacen("\"hypotheses\":[", "\"hypotheses\":[],\"old\":[", 1), "no such hypothesis"),
    ] {
        let ran = against(&["run", &scratch.file("broken.jsonl", broken)], TURNSTILE);
        assert!(ran.exit == 2 && ran.stderr.contains(cause), "{ran:?}");
    }
}

#[test]
fn a_bound_or_a_timeout_never_passes() {
    for limit in [&["--engine", "explicit", "--depth", "2"][..], &["--timeout", "0"]] {
        let ran = against(&[&["locate", TURNSTILE], limit].concat(), TURNSTILE);
        assert_eq!((ran.exit, &ran.json()["verdict"]), (3, &json!("unknown")));
    }
}

#[test]
fn bad_requests_are_refused() {
    let scratch = Scratch::new();
    let (model, plan) = (edited(&scratch, TURNSTILE, &[]), scratch.path("plan.jsonl"));
    for (args, cause) in [
        (&[][..], "name an adapter"),
        (&["-o", &model], "is named twice"),
        (&["-o", &plan, "--suspect", "Gate.Fre"], "did you mean `Gate.Free`?"),
        (&["-o", &plan, "--faults", "timeout"], "no fault of these kinds"),
        (&["-o", &plan, "--max-faults", "9"], "more than 250000 hypotheses"),
        (&["-o", &plan, "--depth", "5"], "needs --engine explicit"),
    ] {
        let ran = distinguo([&["locate", &model], args].concat());
        assert!(ran.exit == 2 && ran.stderr.contains(cause), "{ran:?}");
    }
}

#[test]
fn a_dropped_check_is_a_guard_fault() {
    let [site, broken] =
        ["Site", "Broken"].map(|name| format!("tests/cases/dropped_check.dgo:{name}"));
    let ran = distinguo(["locate", &site, "--faults", "guard", "--", BINARY, "simulate", &broken]);
    assert!(ran.stdout.contains("is in Gate") && ran.stdout.contains("as always true"), "{ran:#?}");

    let scratch = Scratch::new();
    let text =
        std::fs::read_to_string(support::root().join("tests/cases/dropped_check.dgo")).unwrap();
    let both = scratch.file("both.dgo", text.replace("t == 7", "t > 3 && t < 7"));
    let ran = distinguo(["locate", &both, "--faults", "guard", "--", BINARY, "simulate", &broken]);
    assert!(ran.stdout.contains("does not test its guard"), "{ran:#?}");
}
