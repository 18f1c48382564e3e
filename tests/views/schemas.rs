//! What the commands really print fits the schemas, and completions know every command.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{BINARY, Scratch, distinguo, root};
use crate::{FEATURES, python, read, succeed, tool};

const VALIDATE: &str = "import json, sys, jsonschema
schema, documents = json.load(open(sys.argv[1]))
jsonschema.Draft202012Validator.check_schema(schema)
validator = jsonschema.Draft202012Validator(schema)
print(json.dumps([it for it in documents if not validator.is_valid(it)]))";

/// The documents that do not fit the schema.
fn misfits(kind: &str, documents: &[Value]) -> Vec<Value> {
    let (scratch, schema) = (Scratch::new(), succeed(["schema", kind]).json());
    let file = scratch.file("documents.json", json!([schema, documents]).to_string());
    serde_json::from_str(&tool(python().args(["-c", VALIDATE, &file]))).unwrap()
}

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| line.parse().unwrap()).collect()
}

/// The results of many commands. They leave `suite.jsonl` and `plan.jsonl` behind.
fn results(scratch: &Scratch) -> Vec<Value> {
    let net = "vars a b rules a >= 1 -> a' = a - 1, b' = b + 1; init a = 1, b = 0 target b >= 1";
    scratch.file("net.spec", net);
    let pair = "machine A { input a output x, y initial state S { on a { emit x } } }
        machine B { input x, y output p, q initial state S { on x { emit p } on y { emit q } } }
        system Pair = A -> B";
    scratch.file("pair.dgo", pair);
    let run = |command: &str| {
        let word = |word: &str| match word {
            "ME" => BINARY.into(),
            _ => word.replace("TMP/", &scratch.path("")).replace("TIMED", "examples/timeouts.dgo"),
        };
        distinguo(["--json"].into_iter().chain(command.split(' ')).map(word)).json()
    };
    let commands = [
        "check examples/wallet.dgo:Wallet",
        "check examples/wallet.dgo:ForgetfulWallet",
        "check examples/window.dgo:Sender --engine explicit --timeout 0",
        &format!("check {FEATURES}:Sampler"),
        "equiv TIMED:OneTimeout TIMED:ClosedBound",
        "conforms TIMED:OneTimeout TIMED:ThreeTimeouts",
        "conforms tests/cases/narrowed.dgo:Spec tests/cases/narrowed.dgo:Impl",
        "equiv tests/cases/moore_labels.dot TIMED:OneTimeout",
        "tests examples/wallet.dgo:ForgetfulWallet --cover transitions",
        "check examples/programs/readers_race.dgo",
        "check examples/programs/readers_joined.dgo",
        "check TMP/net.spec",
        "check examples/halves.smt2",
        "tests TIMED:OneTimeout --time-unit 1ms -o TMP/suite.jsonl",
        "confirm TIMED:OneTimeout TMP/suite.jsonl",
        "run TMP/suite.jsonl -- ME simulate TIMED:OneTimeout",
        "run TMP/suite.jsonl -- ME simulate TIMED:ClosedBound",
        "locate TMP/pair.dgo -o TMP/plan.jsonl",
        "locate TMP/pair.dgo -- ME simulate TMP/pair.dgo",
        "compatible examples/gear.dgo",
        "tests examples/gear.dgo --cover interface",
        "engines TIMED:OneTimeout --timeout 1",
        "draw TIMED -o TMP/picture.svg",
        "convert TIMED -o TMP/model.pml",
    ];
    commands.map(run).into()
}

/// The names of the properties that a schema allows at its top level.
fn fields<'s>(schema: &'s Value, root: &'s Value) -> BTreeSet<&'s String> {
    let named = schema["$ref"].as_str().map(|name| root.pointer(&name[1..]).unwrap());
    let parts = ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|it| schema[it].as_array());
    let own = schema["properties"].as_object().into_iter().flat_map(|all| all.keys());
    parts.flatten().chain(named).flat_map(|part| fields(part, root)).chain(own).collect()
}

#[test]
fn the_schema_describes_every_field_of_a_result() {
    let (schema, results) = (succeed(["schema", "result"]).json(), results(&Scratch::new()));
    let printed: BTreeSet<_> =
        results.iter().flat_map(|it| it.as_object().unwrap().keys()).collect();
    assert_eq!(&printed - &fields(&schema, &schema), BTreeSet::new());
}

#[test]
fn the_saved_schema_is_the_derived_one() {
    let (path, derived) =
        (root().join("schemas/distinguo.json"), format!("{:#}\n", distinguo::schema(None)));
    if std::env::var_os("SNAPSHOTS").is_some_and(|it| it == "overwrite") {
        std::fs::write(&path, &derived).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == derived, "run with SNAPSHOTS=overwrite");
}

#[test]
#[ignore = "needs Python's jsonschema"]
fn tool_results_suites_and_adapter_lines_fit_their_schemas() {
    let scratch = Scratch::new();
    let results = results(&scratch);
    let [suite, requests, answers] =
        ["suite.jsonl", "requests", "answers"].map(|name| scratch.path(name));
    let recorder = r#"tee "$1" | "$0" simulate examples/timeouts.dgo:OneTimeout | tee "$2""#;
    succeed(["run", &suite, "--", "sh", "-c", recorder, BINARY, &requests, &answers]);
    let (suite, plan) = (lines(&read(&suite)), lines(&read(&scratch.path("plan.jsonl"))));
    for (kind, mut documents, wrong) in [
        ("result", results, json!({ "verdict": "violated", "trace": [] })),
        ("node", plan[1..].into(), json!({ "node": 0, "send": {} })),
        ("header", vec![suite[0].clone(), plan[0].clone()], json!({ "version": 1 })),
        ("test", suite[1..].into(), json!({ "steps": [{ "wait": -1, "outputs": [] }] })),
        ("request", lines(&read(&requests)), json!({ "input": "a", "wait": 1 })),
        ("answer", lines(&read(&answers)), json!({ "outputs": ["a"] })),
    ] {
        assert!(!documents.is_empty(), "{kind}");
        documents.push(wrong.clone());
        assert_eq!(misfits(kind, &documents), [wrong], "{kind}");
    }
}

#[test]
fn completions_offer_commands_and_flags() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let script = succeed(["completions", shell]).stdout;
        assert!(["conforms", "extra-states"].iter().all(|it| script.contains(it)), "{shell}");
    }
}
