//! The DOT reader beside Graphviz itself.

use std::collections::BTreeSet;
use std::process::Command;

use fastrand::Rng;
use serde_json::Value;

use crate::support::Scratch;

/// Random graphs in which each label has an input of its own.
struct Writer {
    random: Rng,
    labels: usize,
    /// Whether it writes a DFA, and not a Mealy machine.
    accepts: bool,
}

impl Writer {
    fn pick(&mut self, items: &[&str]) -> String {
        items[self.random.usize(..items.len())].into()
    }

    fn label(&mut self) -> String {
        self.labels += 1;
        let output = if self.accepts { String::new() } else { self.pick(&["/x", "/y", "/"]) };
        let (one, other) =
            (format!("i{}{output}", self.labels), format!("j{}{output}", self.labels));
        match self.random.usize(..6) {
            0 => format!("label=\"{one}\\n{other}\""),
            1 => format!("label=\"{one}\\l{other}\\l\""),
            2 => format!("color=red; \"label\"=\"\" + \"{one}\""),
            _ => format!("label=\"{one}\""),
        }
    }

    fn shape(&mut self) -> String {
        let shapes: &[&str] = if self.accepts { &["doublecircle", "circle"] } else { &["box"] };
        format!("[shape={}]", self.pick(shapes))
    }

    fn operand(&mut self, depth: usize) -> String {
        let node = |writer: &mut Self| {
            writer.pick(&["s0", "a", "\"a\"", "b", "b:n", "c:p:e", "7", "\"d e\""])
        };
        match self.random.usize(..if depth == 0 { 5 } else { 8 }) {
            0 => format!("{}, {}", node(self), node(self)),
            1..5 => node(self),
            _ => format!(
                "{} {{ {} }}",
                self.pick(&["", "subgraph", "subgraph one", "SubGraph two"]),
                self.statements(depth - 1, 2)
            ),
        }
    }

    fn statements(&mut self, depth: usize, most: usize) -> String {
        let count = self.random.usize(1..=most);
        let statement = |_| {
            let text = match self.random.usize(..10) {
                0 => format!("edge [{}]", self.label()),
                1 => format!("node {}", self.shape()),
                2 => format!("{} {}", self.operand(0), self.shape()),
                3 => self.operand(depth),
                4 => format!("{} -> {}", self.operand(depth), self.operand(0)),
                5 => format!(
                    "{} -> {} -> {} [{}]",
                    self.operand(0),
                    self.operand(depth),
                    self.operand(0),
                    self.label()
                ),
                _ => format!("{} -> {} [{}]", self.operand(depth), self.operand(0), self.label()),
            };
            text + &self.pick(&["\n", "; ", " /* ; */ ", " // ,\n"])
        };
        (0..count).map(statement).collect()
    }
}

/// Each transition as its source, its line of the label and its target; and the accepting states.
type Seen = (BTreeSet<[String; 3]>, BTreeSet<String>);

fn graphviz(file: &str) -> Seen {
    let output = Command::new("dot").args(["-Tdot_json", file]).output().unwrap();
    let graph: Value =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let name = |at: &Value| text(&graph["objects"][at.as_u64().unwrap() as usize]["name"]);
    let mut transitions = BTreeSet::new();
    for edge in graph["edges"].as_array().into_iter().flatten() {
        for line in text(&edge["label"]).replace("\\l", "\\n").split_terminator("\\n") {
            transitions.insert([name(&edge["tail"]), line.into(), name(&edge["head"])]);
        }
    }
    let nodes = graph["objects"].as_array().unwrap().iter();
    (
        transitions,
        nodes
            .filter(|node| node["shape"] == "doublecircle")
            .map(|node| text(&node["name"]))
            .collect(),
    )
}

/// The transitions of a file as `convert` prints them, whether or not they are choices.
fn ours(file: &str) -> BTreeSet<String> {
    let ran = crate::support::distinguo(["convert", file, "-o", "-"]);
    assert_eq!(ran.exit, 0, "{ran:#?}");
    let mut state = "";
    let transition = |line| {
        let line: &str = str::trim(line).trim_start_matches("may ");
        state = if line.contains("state ") { line } else { state };
        (line.starts_with("on ") || line.starts_with("init "))
            .then(|| format!("{} {line}", if line.starts_with("on") { state } else { "" }))
    };
    ran.stdout.lines().filter_map(transition).collect()
}

#[test]
#[ignore = "needs Graphviz"]
fn tool_graphviz_reads_the_same_edges_and_states() {
    let scratch = Scratch::new();
    for seed in 0..400 {
        let mut writer = Writer { random: Rng::with_seed(seed), labels: 0, accepts: seed % 3 == 0 };
        let (strict, first) = (writer.pick(&["strict", ""]), writer.label());
        let last = if writer.accepts { "z [shape=doublecircle]" } else { "" };
        let text = format!(
            "{strict} digraph {{ edge [{first}] s0\n{}\n{last} }}",
            writer.statements(2, 8)
        );
        let file = scratch.file("written.dot", &text);
        let (transitions, accepting) = graphviz(&file);
        let nodes = accepting.iter().map(|node| format!("\"{node}\" [shape=doublecircle]\n"));
        let edges = transitions
            .iter()
            .map(|[from, label, to]| format!("\"{from}\" -> \"{to}\" [label=\"{label}\"]\n"));
        let flat = scratch.file(
            "flat.dot",
            format!("digraph {{ s0\n{} }}", nodes.chain(edges).collect::<String>()),
        );
        assert_eq!(ours(&file), ours(&flat), "{text}");
    }
}
