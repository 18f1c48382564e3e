//! Messages between models whose types differ. What counts is the value, as JSON has it.

use distinguo::Verdict::{Holds, Violated};
use distinguo::{Value, Verdict, conforms, equiv};

use super::{TYPES, options};
use crate::model;

fn compare(a: &str, b: &str) -> [Verdict; 3] {
    let text = format!(
        "{TYPES} struct Swapped {{ cost: int, owner: string }} struct Short {{ owner: string }}
         struct Longer {{ owner: string, cost: int? }} machine A {{ {a} }} machine B {{ {b} }}"
    );
    let (a, b) = (model(&text, "A"), model(&text, "B"));
    [equiv(&a, &b, &options()), conforms(&a, &b, &options()), conforms(&b, &a, &options())]
        .map(|answer| answer.unwrap().verdict)
}

#[test]
fn an_input_is_taken_where_its_value_fits() {
    let echo = |ty| {
        format!("input a(x: {ty}) output b(x: {ty}) initial state S {{ on a(x) {{ emit b(x) }} }}")
    };
    let narrower = [Violated, Holds, Violated];
    for (a, b, expected) in [
        ("Node", "Node", [Holds; 3]),
        ("Job", "Swapped", narrower),
        ("Job", "Longer", narrower),
        ("Job", "Short", [Violated; 3]),
        ("int", "int?", narrower),
        ("Colour", "string", narrower),
        ("string", "int", [Violated; 3]),
        ("[int; 2]", "list<real, 2>", narrower),
        ("[bool; Colour]", "[bool; 3]", [Holds; 3]),
        ("list<Id, 2>", "list<int, 3>", narrower),
        ("list<int, 2>", "list<bool, 2>", [Violated; 3]),
        ("map<Colour, Id, 2>", "map<string, int?, 3>", narrower),
        ("map<bool, int, 2>", "map<bool, int, 3>", [Holds; 3]),
    ] {
        assert_eq!(compare(&echo(a), &echo(b)), expected, "{a} and {b}");
    }
}

#[test]
fn outputs_are_equal_where_their_values_are() {
    let sending = |(ty, body)| {
        format!(
            "input a(k: string, l: string) output b(x: {ty}) initial state S {{ on a(k, l) {{ {body} }} }}"
        )
    };
    let map = "map<string, int, 2>";
    for (a, b, expected) in [
        (
            (map, "var m: map<string, int, 2> = []; m[k] = 1; m[l] = 1; emit b(m)"),
            (map, "var m: map<string, int, 2> = []; m[l] = 1; m[k] = 1; emit b(m)"),
            Holds,
        ),
        (
            (map, "var m: map<string, int, 2> = []; m[k] = 1; m[l] = 2; emit b(m)"),
            (map, "var m: map<string, int, 2> = []; m[l] = 2; m[k] = 1; emit b(m)"),
            Violated,
        ),
        (("list<string, 2>", "emit b([k, l])"), ("[string; 2]", "emit b([l, k])"), Violated),
        (("list<1..=2, 2>", "emit b([1])"), ("[real; 1]", "emit b([1.0])"), Holds),
        (("int?", "emit b(none)"), ("int", "emit b(0)"), Violated),
        (("int?", "emit b(none)"), ("Job?", "emit b(none)"), Holds),
        (("Colour", "emit b(Red)"), ("string", r#"emit b("Red")"#), Holds),
        (
            ("string", "emit b(k)"),
            ("string", r#"emit b(if k == "1/2" { "2/4" } else { k })"#),
            Violated,
        ),
        (
            ("Short", "emit b(Short { owner: k })"),
            ("Longer", "emit b(Longer { owner: k, cost: none })"),
            Violated,
        ),
    ] {
        assert_eq!(compare(&sending(a), &sending(b)), [expected; 3], "{a:?} and {b:?}");
    }
}

#[test]
fn unordered_outputs_keep_their_strings() {
    let sending = |body| {
        format!("input a(k: string) output b(x: Job?) initial state S {{ on a(k) {{ {body} }} }}")
    };
    let (job, none) = ("emit b(Job { owner: k, cost: 1 })", "emit b(none)");
    let verdicts = compare(
        &sending(format!("unordered {{ {job}; {none} }}")),
        &sending(format!("{none}; {job}")),
    );
    assert_eq!(verdicts, [Violated, Holds, Violated]);
}

#[test]
fn a_system_passes_data_on() {
    let text = "machine Pack { input a(k: int) output b(pairs: list<[int; 2], 2>) initial state S { on a(k) { emit b([[k, 1], [5, 2]]) } } }
        machine Look { input b(m: map<int, int, 2>) output c(v: int) initial state S { on b(m) { emit c(m[5] + len(m)) } } }
        machine Four { input a(k: int) output c(v: int) initial state S { on a(k) if k != 5 { emit c(4) } } }
        system Both = Pack -> Look";
    let answer = equiv(&model(text, "Both"), &model(text, "Four"), &options()).unwrap();
    assert_eq!(answer.verdict, Holds);
}

#[test]
fn invented_strings_are_plain_and_differ_from_those_written() {
    let text = r#"machine M { input a(k: string, l: string) initial state S {
        on a(k, l) { assert k == "s0" || k == "t2" || k == "" || l != "<&>\n" } } }"#;
    let found = distinguo::check(&model(text, "M"), &options()).unwrap().counterexample.unwrap();
    let json = serde_json::json!(found.steps[0]);
    assert!(json["args"][0].as_str().unwrap().chars().all(char::is_alphanumeric), "{json}");
    assert_eq!(json["args"][1], "<&>\n");
}

#[test]
fn reading_json_loses_nothing() {
    let json = r#"["1/2","2/6","1/3","Red","",null,{"b":[["k",1]],"a":0.5}]"#;
    let value: Value = serde_json::from_str(json).unwrap();
    assert_eq!(serde_json::to_string(&value).unwrap(), json);
}
