//! `check`, `conforms` and `equiv` on each form of choice, and the commands that refuse choices.

use distinguo::{Cause, FaultKind, Model, Options, Settings, Verdict};

use crate::support::{Scratch, distinguo};
use crate::{BROKER, assert_has};

fn machine(states: &str) -> Model {
    let text = format!(
        "machine M {{ input a, b(n: int)  output p, q, r(n: int)  var x: int = 0  timer t  {states} }}"
    );
    Model::parse(&text, None, &Settings::new()).unwrap()
}

fn one_state(body: &str) -> Model {
    machine(&format!("initial state S {{ {body} }}"))
}

#[test]
fn check_covers_every_choice() {
    for (body, fault) in [
        ("on a { choose v: 0..=1000; assert v != 777 }", Some(FaultKind::Assertion)),
        ("on a { choose v: int where v > x; x = v; assert x > 0 }", None),
        ("on b(n) { choose v: int where x <= v && v < n }", Some(FaultKind::Choice)),
        ("on b(n) { choose v: 0..=9 where v > n }", Some(FaultKind::Choice)),
        ("on b(n) if n > 0 { choose v: real where 0 < v && v * 2 < n }", None),
        ("on b(n) { choose v: int where v > n && v % 4 == 1 }", None),
        ("on a { choose v: 0..=100 where v * v == 49; assert v == 7 }", None),
        ("on a { choose v: 0..=65535 where v & 0xff == 0x80 && v >> 8 == 0x7b }", None),
        ("on a { choose v: 0..=100 where v * v == 50 }", Some(FaultKind::Choice)),
        (
            "on a { either { x = 1 } or { x = 2 } or { x = 3 }; assert x < 3 }",
            Some(FaultKind::Assertion),
        ),
        ("may on a { }  may on a { assert x == 0 }", None),
        ("may on a { }  on a if x == 0 { }", Some(FaultKind::Overlap)),
        ("on b(n) { start t = n..=5 }  expiry t", Some(FaultKind::Deadline)),
        (
            "on a { start t = 2..=5; assert remaining(t) != 3.25 }  expiry t",
            Some(FaultKind::Assertion),
        ),
        ("after 2..=5 { }  on a at (5, inf) { assert false }", None),
        ("after 2..=5 { }  on a at (4, inf) { assert false }", Some(FaultKind::Assertion)),
        (
            "action up(by: 1..=3) at [2, 3] if x < 9 -> S { x += by; assert x < 11 }  on a",
            Some(FaultKind::Assertion),
        ),
        ("action up(by: 1..=3) if x < 9 { x += by; assert x < 12 }  on a", None),
    ] {
        let found = distinguo::check(&one_state(body), &Options::default()).unwrap();
        let kind = found
            .counterexample
            .map(|it| if let Cause::Fault { kind, .. } = it.cause { kind } else { panic!() });
        let verdict = if fault.is_some() { Verdict::Violated } else { Verdict::Holds };
        assert_eq!((found.verdict, kind), (verdict, fault), "{body}");
    }
}

#[test]
fn conforms_compares_observations() {
    for (specification, implementation, holds) in [
        (
            "on a { unordered { emit p; emit q; emit r(1) } }",
            "on a { emit r(1); emit p; emit q }",
            true,
        ),
        (
            "on a { emit p; unordered { emit q; emit r(1) } }",
            "on a { emit q; emit p; emit r(1) }",
            false,
        ),
        ("on a { emit p; emit q }", "on a { unordered { emit p; emit q } }", false),
        (
            "on a { choose v: int where v > x; x = v; emit r(v) }",
            "on a { x += 2; emit r(x) }",
            true,
        ),
        (
            "on a { choose v: int where v > x; x = v; emit r(v) }",
            "on a { x = min(x + 2, 5); emit r(x) }",
            false,
        ),
        // The specification's choice shows only in the next step.
        (
            "on a { emit r(x); choose v: 0..=9999; x = v }",
            "on a { emit r(x); x = (x + 7) % 100 }",
            true,
        ),
        (
            "on a { emit r(x); choose v: 0..=50; x = v }",
            "on a { emit r(x); x = (x + 7) % 100 }",
            false,
        ),
        (
            "on a { emit r(x); choose v: int; x = v }  on b { emit r(x) }",
            "on a { emit r(0); x = 1 }  on b { choose v: 0..=99999; emit r(x * v) }",
            false,
        ),
        ("after 2..=5 { emit p }", "after 3..=4 { emit p }", true),
        ("after 3..=4 { emit p }", "after 3..=4.5 { emit p }", false),
        (
            "on a { start t = 2..=5 }  expiry t { emit p }",
            "on a { start t = 5 }  expiry t { emit p }",
            true,
        ),
        (
            "on a { start t = 2..=5; emit r(if remaining(t) > 4 { 1 } else { 0 }) }  expiry t { emit p }",
            "on a { start t = 3; emit r(1) }  expiry t { emit p }",
            false,
        ),
        // An action need not happen, but may not be counted on.
        ("on a { }  action speak { emit p }", "on a { emit p }", true),
        ("on a { }  action speak { emit p }", "on a { }", true),
        ("on a { emit p }", "on a { x = 1 }  action speak if x == 1 { x = 0; emit p }", false),
        ("on a { }  action speak at [1, 5] -> S { emit p }", "on a { }  after 2 { emit p }", true),
        ("on a { }  action speak at [3, 5] -> S { emit p }", "on a { }  after 2 { emit p }", false),
        // An input that one configuration leaves unspecified is not asked for.
        ("on a { either { x = 1 } or { x = 2 } }  on b if x == 1 { emit p }", "on a { }", true),
        ("on a { either { x = 1 } or { x = 2 } }  on b if x > 0 { emit p }", "on a { }", false),
        ("on a { either { } or { assert false } }", "on a { }", false),
    ] {
        let found = distinguo::conforms(
            &one_state(specification),
            &one_state(implementation),
            &Options::default(),
        );
        let expected = if holds { Verdict::Holds } else { Verdict::Violated };
        assert_eq!(found.unwrap().verdict, expected, "{specification}\n{implementation}");
    }
}

#[test]
fn a_fault_at_a_large_size_is_not_proved_away() {
    let scratch = Scratch::new();
    let machine = |name: &str, body: &str| {
        format!(
            "machine {name} {{ param n: int where n >= 1  input a  output p, q  var seen: [bool; n] = false  initial state S {{ on a {{ {body} }} }} }}\n"
        )
    };
    let file = scratch.file(
        "m.dgo",
        machine("A", "either { emit p } or { }")
            + &machine("B", "if n == 1000 { emit q } else { emit p }"),
    );
    let ran = distinguo(["conforms", &format!("{file}:A"), &format!("{file}:B"), "--timeout", "2"]);
    assert!([1, 3].contains(&ran.exit), "{ran:?}");
}

#[test]
fn a_trace_records_its_choices_and_actions() {
    let scratch = Scratch::new();
    let text = "machine M { input a  var x: int = 0
        init { choose first: 4..=4; x = first }
        initial state S { action up(by: 2..=2) { x += by }  on a { choose v: 0..=9; assert v + x != 15 } } }";
    let model = scratch.file("m.dgo", text);
    let found = distinguo(["check", &model, "--json"]).json();
    assert_eq!(found["start_choices"][0]["value"], 4);
    let saved = distinguo(["run", &scratch.file("trace.json", found.to_string()), "--", "true"]);
    assert!(saved.exit == 2 && saved.stderr.contains("is no test"), "{saved:?}");
    let trace = found["trace"].as_array().unwrap();
    assert_eq!(
        (&trace[0]["action"], &trace.last().unwrap()["choices"][0]["name"]),
        (&"up".into(), &"v".into())
    );
    let shown = distinguo(["check", &model, "--report", &scratch.path("m.html")]);
    assert_eq!(shown.exit, 1, "{shown:?}");
    assert_has(&shown.stdout, "action up(2)");
}

#[test]
fn what_needs_determinism_names_the_choice() {
    let (model, scratch) = (format!("{BROKER}:Allowed"), Scratch::new());
    for command in [
        &["tests", &model][..],
        &["tests", &model, "--cover", "mutants"],
        &["tests", &model, "--cover", "interface"],
        &["compatible", &model],
        &["locate", &model, "-o", &scratch.path("plan.jsonl")],
        &["convert", &model, "-o", &scratch.path("m.dot")],
    ] {
        let ran = distinguo(command);
        assert_eq!(ran.exit, 2, "{command:?}: {ran:?}");
        ["without choices", "broker.dgo:11:", "run MODEL"]
            .iter()
            .for_each(|part| assert_has(&ran.stderr, part));
    }
}

#[test]
fn edges_with_one_input_are_a_choice_that_check_points_out() {
    let scratch = Scratch::new();
    let graph = |edges: &str| {
        format!("digraph {{ __start0 -> s0\n s0 -> s0 [label=\"toss/heads\"]\n {edges} }}")
    };
    let fair = scratch.file("fair.dot", graph("s0 -> s0 [label=\"toss/tails\"]"));
    let loaded = scratch.file("loaded.dot", graph(""));
    let checked = distinguo(["check", &fair]);
    assert_eq!(checked.exit, 0);
    assert_has(&checked.stdout, "fair.dot:2: in state s0, `toss` has several answers");
    assert_eq!(
        [
            distinguo(["conforms", &fair, &loaded]).exit,
            distinguo(["conforms", &loaded, &fair]).exit
        ],
        [0, 1]
    );
    assert_eq!(distinguo(["convert", &fair, "-o", &scratch.path("fair.dgo")]).exit, 0);
    assert_eq!(distinguo(["equiv", &fair, &scratch.path("fair.dgo")]).exit, 0);
}

#[test]
fn a_fresh_value_differs_from_the_registers() {
    let scratch = Scratch::new();
    let keys = scratch.file(
        "keys.xml",
        "<register-automaton><alphabet><inputs><symbol name='get'/></inputs>
        <outputs><symbol name='key'><param type='int' name='k'/></symbol></outputs></alphabet>
        <globals><variable type='int' name='last'>0</variable></globals>
        <locations><location name='l0' initial='true'/><location name='l1'/></locations><transitions>
        <transition from='l0' to='l1' symbol='get'/><transition from='l1' to='l0' symbol='key' params='last'>
        <assignments><assign to='last'>__fresh__</assign></assignments></transition></transitions></register-automaton>",
    );
    assert_has(&distinguo(["check", &keys]).stdout, "`get` gives a fresh value");
    for (next, exit) in [("n + 1", 0), ("min(n + 1, 3)", 1)] {
        let text = format!(
            "machine M {{ input get  output key(k: int)  var n: int = 0  initial state S {{ on get {{ n = {next}; emit key(n) }} }} }}"
        );
        assert_eq!(
            distinguo(["conforms", &keys, &scratch.file("m.dgo", text)]).exit,
            exit,
            "{next}"
        );
    }
    assert_eq!(distinguo(["convert", &keys, "-o", &scratch.path("keys.dgo")]).exit, 0);
    assert_eq!(distinguo(["equiv", &keys, &scratch.path("keys.dgo")]).exit, 0);
}
