//! XState's JSON, and random charts beside XState itself.

use std::collections::BTreeSet;
use std::process::Command;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{Scratch, converse, distinguo, parse_lines, root};
use crate::{assert_refused, names, walk, warnings};

const INPUTS: [&str; 3] = ["a", "b", "c"];
const RAISED: [&str; 2] = ["r", "q"];

#[test]
fn guards_are_arguments_and_invocations_are_inputs() {
    let chart = r##"{"initial": "idle", "states": {
        "idle": {"on": {"go": [{"guard": "isValid", "target": "loading"}, {"target": "failed"}]}},
        "loading": {"invoke": {"src": "fetch", "onDone": "ready", "onError": "failed"}, "after": {"500": "failed"}},
        "failed": {"on": {"retry": "idle"}},
        "ready": {"type": "final"}}}"##;
    let steps =
        ["go:false", "retry", "other", "go:true", "499", "1", "retry", "go:true", "fetch.done"];
    let answers =
        ["idle", "failed", "idle", "idle", "loading", "", "failed", "idle", "loading", "ready"];
    assert_eq!(walk("m.json", chart, &steps), answers);
    assert_eq!(warnings("m.json", chart), [""; 0]);
}

#[test]
fn what_cannot_be_followed_is_refused() {
    let chart = |state: &str| format!("{{\"initial\": \"a\", \"states\": {{\n\"a\": {state}}}}}");
    assert_refused("m.json", &chart(r#"{"on": {"go": "b"}}"#), 2, "no state `b`");
    assert_refused("m.json", &chart(r#"{"entry": {"type": "xstate.choose"}}"#), 2, "may raise");
}

struct Charts {
    random: Rng,
    /// Version 4 has rules of its own for parallel states and history, so its charts have neither.
    is_old: bool,
    /// Those of states and histories, which are also their keys.
    ids: Vec<String>,
}

impl Charts {
    fn one_in(&mut self, count: usize) -> bool {
        self.random.usize(..count) == 0
    }

    fn name(&mut self, prefix: &str) -> String {
        self.ids.push(format!("{prefix}{}", self.ids.len()));
        self.ids[self.ids.len() - 1].clone()
    }

    fn states(&mut self, id: &str, depth: usize, may_end: bool) -> Value {
        let mut state = json!({"id": id});
        if depth == 0 || id != "top" && self.random.bool() {
            if may_end && self.one_in(5) {
                state["type"] = json!("final");
            }
            return state;
        }
        let is_parallel = self.one_in(3) && !self.is_old;
        for at in 0..self.random.usize(2..4) {
            let child = self.name("s");
            state["states"][&child] = self.states(&child, depth - 1, !is_parallel && at > 0);
            if at == 0 && !is_parallel {
                state["initial"] = json!(child);
            }
        }
        if is_parallel {
            state["type"] = json!("parallel");
        } else if id != "top" && !self.is_old && self.one_in(2) {
            let (id, depth) = (self.name("h"), if self.random.bool() { "deep" } else { "shallow" });
            state["states"][&id] = json!({"id": id, "type": "history", "history": depth});
        }
        state
    }

    /// `count` lets the script stop a chart that never comes to rest.
    fn actions(&mut self, rarity: usize) -> Value {
        let raise =
            json!({"type": "xstate.raise", "event": {"type": RAISED[self.random.usize(..2)]}});
        if self.one_in(rarity) { json!(["count", raise]) } else { json!(["count"]) }
    }

    fn transition(&mut self, is_input: bool) -> Value {
        let mut transition = json!({"actions": self.actions(6)});
        let mut other = || format!("#{}", self.ids[self.random.usize(..self.ids.len())]);
        let (target, tested) = (other(), other());
        if !is_input || !self.one_in(8) {
            transition["target"] = json!(target);
        }
        if !self.is_old && self.one_in(4) {
            transition["reenter"] = json!(true);
        }
        if is_input && self.one_in(3) {
            transition[if self.is_old { "cond" } else { "guard" }] =
                json!(if self.random.bool() { "g" } else { "h" });
        } else if self.one_in(4) && tested.starts_with("#s") {
            match self.is_old {
                true => transition["in"] = json!(tested),
                false => {
                    transition["guard"] =
                        json!({"type": "xstate.stateIn", "params": {"stateValue": tested}})
                }
            }
        }
        transition
    }

    fn connect(&mut self, state: &mut Value) {
        let inner = state.get_mut("states").and_then(Value::as_object_mut);
        inner.into_iter().flat_map(|it| it.values_mut()).for_each(|it| self.connect(it));
        if state["type"] == "history" || state["type"] == "final" || state["id"] == "top" {
            return;
        }
        (state["entry"], state["exit"]) = (self.actions(12), self.actions(12));
        for (at, event) in INPUTS.iter().chain(&RAISED).enumerate() {
            let is_input = at < INPUTS.len();
            if self.one_in(if is_input { 2 } else { 5 }) {
                state["on"][event] =
                    (0..self.random.usize(1..3)).map(|_| self.transition(is_input)).collect();
            }
        }
        if self.one_in(12) {
            state["always"] = self.transition(false);
        }
        if self.one_in(6) {
            state["after"][self.random.usize(1..6).to_string()] = self.transition(false);
        }
        if state["states"].is_object() && self.one_in(2) {
            state["onDone"] = self.transition(false);
        }
    }

    fn case(seed: u64, is_old: bool) -> Value {
        let mut charts = Self { random: Rng::with_seed(seed), is_old, ids: Vec::new() };
        let mut chart = charts.states("top", 3, false);
        charts.connect(&mut chart);
        if is_old {
            chart["predictableActionArguments"] = json!(true);
        }
        let random = &mut charts.random;
        let step = |_| match random.usize(..6) {
            0 => json!({"wait": random.usize(1..4)}),
            _ => {
                json!({"input": INPUTS[random.usize(..3)], "g": random.bool(), "h": random.bool()})
            }
        };
        json!({"chart": chart, "steps": Value::from_iter((0..30).map(step)), "isOld": is_old})
    }
}

/// A step, with a value for each argument that the input has in the model's text.
fn request(model: &str, step: &Value) -> Value {
    let Some(input) = step["input"].as_str() else { return step.clone() };
    let declared = model.split("output ").next().unwrap().split_once(&format!(" {input}("));
    let fields = declared.into_iter().flat_map(|it| it.1.split(')').next().unwrap().split(", "));
    json!({"input": input, "args": Value::from_iter(fields.map(|it| step[&it[..1]].clone()))})
}

/// How many steps were compared.
fn compare(seeds: std::ops::Range<u64>, is_old: bool) -> usize {
    let (scratch, cases) =
        (Scratch::new(), Vec::from_iter(seeds.map(|it| Charts::case(it, is_old))));
    let all = scratch.file("cases.json", json!(cases).to_string());
    let output =
        Command::new("node").arg(root().join("tests/charts/xstate.cjs")).arg(all).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let mut compared = 0;
    for (case, rows) in cases.iter().zip(parse_lines(&String::from_utf8(output.stdout).unwrap())) {
        let rows: Vec<BTreeSet<String>> = serde_json::from_value(rows).unwrap();
        if rows.is_empty() {
            continue;
        }
        let file = scratch.file("chart.json", case["chart"].to_string());
        let model = distinguo(["convert", &file, "-o", "-"]).stdout;
        let steps = case["steps"].as_array().unwrap().iter().map(|it| request(&model, it));
        let requests =
            Vec::from_iter([json!({"reset": true})].into_iter().chain(steps).take(rows.len()));
        let mut active = BTreeSet::new();
        for (at, answer) in converse(&[&file], &requests).iter().enumerate() {
            // A wait answers once for each timeout in it, and the last answer counts.
            let named = Vec::from_iter(names(answer).split_whitespace().map(String::from));
            if !named.is_empty() {
                let count =
                    if requests[at]["wait"].is_null() { named.len() } else { rows[at].len() };
                active = named.into_iter().rev().take(count).collect();
            }
            assert_eq!(
                active,
                rows[at],
                "{answer} after {}\n{}",
                json!(requests[..=at]),
                case["chart"]
            );
            compared += 1;
        }
    }
    compared
}

#[test]
#[ignore = "needs Node.js, and `npm install` in tests"]
fn tool_xstate_takes_the_same_steps() {
    let more = std::env::var("DISTINGUO_SEEDS").map_or(1, |it| it.parse().unwrap());
    assert!(compare(0..40 * more, false) > 600);
}

#[test]
#[ignore = "needs Node.js, and `npm install` in tests"]
fn tool_xstate_4_takes_the_same_steps() {
    assert!(compare(0..20, true) > 300);
}
