//! Tests that users aim.

use serde_json::{Value, json};

use crate::support::{Scratch, distinguo};

const ORDER: &str = "examples/charts/order.mmd";

fn figures(model: &str, flags: &[&str]) -> [u64; 3] {
    let found = distinguo([&["tests", model, "--json"], flags].concat()).json();
    ["covered", "infeasible", "steps"].map(|it| found[it].as_u64().unwrap())
}

#[test]
fn each_aim_gets_the_shortest_test_or_a_proof() {
    assert_eq!(figures(ORDER, &["--reach", "is Refunded", "--reach", "is Open"]), [2, 0, 2]);
    assert_eq!(figures(ORDER, &["--through", "pay,inspect"]), [1, 0, 4]);
    assert_eq!(figures(ORDER, &["--through", "ship,cancel"]), [0, 1, 0]);
    assert_eq!(
        figures("examples/charts/lock.scxml", &["--reach", "tries == 2", "--reach", "tries == 4"]),
        [1, 1, 2]
    );
    assert_eq!(figures("examples/charts/oven.dgo", &["--reach", "is Ajar && is Lit"]), [1, 0, 3]);
    assert_eq!(figures("examples/charts/ticket.puml", &["--cover", "states"])[1], 1);
}

#[test]
fn a_dead_end_of_a_diagram_does_not_fail_its_suite() {
    let scratch = Scratch::new();
    let file =
        scratch.file("m.mmd", "stateDiagram\n[*] --> A\nA --> B : b\nA --> C : c\nC --> [*]");
    assert_eq!(distinguo(["tests", &file, "--cover", "transitions"]).exit, 0);
    assert_eq!(distinguo(["check", &file]).exit, 1);
}

#[test]
fn a_mistaken_aim_is_refused() {
    for (flag, aim, hint) in
        [("--reach", "is Refundd", "Refunded"), ("--through", "pay,shp", "ship")]
    {
        let ran = distinguo(["tests", ORDER, flag, aim]);
        assert!(ran.exit == 2 && ran.stderr.contains(hint), "{ran:#?}");
    }
}

#[test]
fn requirements_and_predefined_paths_are_honoured() {
    let edge = |id: &str, from: &str, to: &str, requirements: Value| json!({"id": id, "name": id, "sourceVertexId": from, "targetVertexId": to, "requirements": requirements});
    let mut model = json!({
        "name": "M", "startElementId": "a",
        "vertices": [{"id": "a", "name": "a"}, {"id": "b", "name": "b", "requirements": ["R1"]}, {"id": "c", "name": "c", "requirements": ["R3"]}],
        "edges": [edge("go", "a", "b", json!([])), edge("back", "b", "a", json!(["R1", "R2"])), edge("idle", "a", "a", json!([]))],
    });
    let scratch = Scratch::new();
    let file = |model: &Value| scratch.file("m.json", json!({"models": [model]}).to_string());
    assert_eq!(figures(&file(&model), &["--cover", "requirements"]), [2, 1, 2]);
    model["predefinedPathEdgeIds"] = json!(["idle", "idle", "go"]);
    assert_eq!(figures(&file(&model), &["--cover", "paths"]), [1, 0, 3]);
    model["predefinedPathEdgeIds"] = json!(["go", "go"]);
    assert!(distinguo(["tests", &file(&model), "--cover", "paths"]).stderr.contains("edge 2"));
}

#[test]
fn a_saved_suite_becomes_gherkin() {
    let scratch = Scratch::new();
    let (suite, feature) = (scratch.path("s.jsonl"), scratch.path("s.feature"));
    distinguo(["tests", ORDER, "--through", "cancel", "-o", &suite]);
    assert_eq!(distinguo(["run", &suite, "--", crate::support::BINARY, "simulate", ORDER]).exit, 0);
    distinguo(["convert", &suite, "-o", &feature]);
    let text = std::fs::read_to_string(feature).unwrap();
    assert!(
        text.contains("When \"cancel\" is sent\n    Then the output is \"Cancelled\""),
        "{text}"
    );
}
