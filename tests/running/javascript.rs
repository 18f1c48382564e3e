//! GraphWalker's scripts beside JavaScript itself.

use std::process::Command;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::converse;
use crate::support::Scratch;

const STEPS: usize = 70;
const GUARDS: usize = 4;
const LITERALS: [&str; 16] = [
    "0",
    "1",
    "2",
    "3",
    "7",
    "10",
    "-1",
    "-3",
    "0.5",
    "0.25",
    "0.1",
    "0.3",
    "(2 / 3)",
    "(1 / 3)",
    "9007199254740990",
    "-0",
];

struct Scripts(Rng);

impl Scripts {
    fn pick(&mut self, items: &[&str]) -> String {
        items[self.0.usize(..items.len())].into()
    }

    fn whole(&mut self, depth: usize) -> String {
        match self.0.usize(..if depth == 0 { 3 } else { 7 }) {
            0 => self.pick(&LITERALS[..8]),
            1 | 2 => self.pick(&["a", "b"]),
            3 => match self.0.usize(..6) {
                0 => format!(
                    "Math.{}({}, {})",
                    self.pick(&["min", "max"]),
                    self.whole(depth - 1),
                    self.whole(depth - 1)
                ),
                1 => format!("Math.abs({})", self.whole(depth - 1)),
                2 => self.pick(&[
                    "(a ** 2)",
                    "Math.pow(b, 3)",
                    "Math.floor(a / 2)",
                    "Math.floor(b / -3)",
                    "list.length",
                ]),
                _ => format!("-({})", self.whole(depth - 1)),
            },
            _ => format!(
                "({} {} {})",
                self.whole(depth - 1),
                self.pick(&["+", "-", "*", "%"]),
                self.whole(depth - 1)
            ),
        }
    }

    fn number(&mut self) -> String {
        match self.0.usize(..8) {
            0 | 1 => self.pick(&LITERALS),
            2 => self.pick(&["q", "f", "(f + a)", "(f * 2)", "(a / 4)"]),
            3 => self.whole(2),
            4 => format!("({} ? {} : q)", self.pick(&["q", "a", "a > b"]), self.whole(1)),
            _ => format!("{} / {}", self.whole(1), self.whole(1)),
        }
    }

    fn guard(&mut self) -> String {
        format!(
            "{} {} {}",
            self.number(),
            self.pick(&["<", "<=", "==", "!=", ">=", ">"]),
            self.number()
        )
    }

    fn action(&mut self) -> String {
        let a = self.pick(&["a++", "a--", "a += b", "a *= 3", "a = (a + 2) % 5", "a *= -2"]);
        let b = self.pick(&["b++", "b = -b", "b = 3", "b -= 2", "b = a % 4"]);
        let f = self.pick(&["f /= 2", "f += 0.25", "f = 0.1", "f = a / 8", "f = -f"]);
        let more = self.pick(&[
            "",
            "if (a > b) { b++ } else if (a == b) a--",
            "a = b = a + 1",
            "if (list.length < 3) list.push(a); else b = list.pop()",
            "if (last === null) { last = a } else { b = last; last = null }",
            "if (list.length > 0) b = list[0]",
        ]);
        format!("q = {}; {a}; {b}; {f}; {more}", self.number())
    }
}

/// A model whose edge `step` runs the action, and whose other edges each have one of the guards.
fn model(first: &str, action: &str, guards: &[String]) -> Value {
    let edge = |name: &str, guard: &str, action: &str| json!({"id": name, "name": name, "sourceVertexId": "v", "targetVertexId": "v", "guard": guard, "actions": [action]});
    let sides = guards.iter().enumerate().map(|(at, guard)| edge(&format!("g{at}"), guard, ""));
    let edges: Vec<Value> = sides.chain([edge("step", "", action)]).collect();
    json!({"models": [{"startElementId": "v", "actions": [first], "vertices": [{"id": "v"}], "edges": edges}]})
}

#[test]
#[ignore = "needs Node.js"]
fn tool_node_computes_what_the_scripts_do() {
    let (scratch, mut cases, mut program) = (Scratch::new(), Vec::new(), String::new());
    for seed in 0..600 {
        let mut scripts = Scripts(Rng::with_seed(seed));
        let first = format!(
            "a = {}; b = {}; f = 1.5; q = a / b; list = [1]; last = null",
            scripts.pick(&["0", "1", "-2"]),
            scripts.pick(&["0", "3"])
        );
        let (action, guards) =
            (scripts.action(), Vec::from_iter((0..GUARDS).map(|_| scripts.guard())));
        let file =
            scratch.file(&format!("{seed}.json"), model(&first, &action, &guards).to_string());
        if distinguo::Model::load(&file, &distinguo::Settings::new()).is_ok() {
            program += &format!(
                "{first}; rows = []; for (i = 0; i < {STEPS}; i++) {{ rows.push([{}]); {action} }} console.log(JSON.stringify(rows));\n",
                guards.join(", ")
            );
            cases.push((file, format!("{first} | {action}"), guards));
        }
    }
    let output = Command::new("node").arg(scratch.file("all.js", program)).output().unwrap();
    let (printed, mut compared) = (String::from_utf8(output.stdout).unwrap(), 0);
    assert_eq!(printed.lines().count(), cases.len());
    for ((file, scripts, guards), rows) in cases.iter().zip(printed.lines()) {
        let rows: Vec<Vec<bool>> = serde_json::from_str(rows).unwrap();
        let (mut requests, mut asked) = (Vec::new(), Vec::new());
        for steps in [0, 1, 2, 3, 4, 7, 20, 40, STEPS - 1] {
            for guard in 0..GUARDS {
                requests.push(json!({"reset": true}));
                requests.extend(std::iter::repeat_n(json!({"input": "step"}), steps));
                asked.push((requests.len(), steps, guard));
                requests.push(json!({"input": format!("g{guard}")}));
            }
        }
        // A model that is at fault from the start is refused, and one that is later says so then.
        if crate::support::distinguo(["simulate", file]).exit != 0 {
            continue;
        }
        let answers = converse(&[file], &requests);
        for (at, steps, guard) in asked.into_iter().filter(|it| answers[it.0]["failed"].is_null()) {
            let holds = answers[at]["outputs"].is_array();
            assert_eq!(holds, rows[steps][guard], "{scripts} | {} after {steps}", guards[guard]);
            compared += 1;
        }
    }
    assert!(compared > 5_000, "only {compared} guards of {} models were compared", cases.len());
}
