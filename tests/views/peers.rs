//! Spin and Spacer, on the files that `convert` writes, agree with our own verdicts.

use std::io::Write;
use std::process::{Command, Stdio};

use fastrand::Rng;

use crate::support::{BINARY, Scratch, distinguo};
use crate::{AWKWARD, FEATURES, read, succeed, tool};

fn spin_finds_an_error(args: &[&str]) -> bool {
    let scratch = Scratch::new();
    let ran = distinguo(["convert", "-o", &scratch.path("model.pml")].iter().chain(args));
    assert_eq!(ran.exit, 0, "{args:?}: {ran:#?}");
    let script = "spin -a model.pml && cc -w -DSAFETY -o pan pan.c && ./pan -m200000 -w18";
    let output = tool(Command::new("sh").args(["-c", script]).current_dir(scratch.path("")));
    assert!(!output.contains("too small") && !output.contains("within_32_bits)"), "{output}");
    assert_ne!(output.contains("assertion violated"), output.contains("errors: 0"), "{output}");
    output.contains("assertion violated")
}

/// An integer expression over `x` and `y` that divides by nothing that can be 0.
fn number(random: &mut Rng, depth: u32) -> String {
    let Some(depth) = depth.checked_sub(1) else {
        return ["x", "y", "x", "y", "2", "(-3)"][random.usize(..6)].into();
    };
    let (a, b) = (number(random, depth), number(random, depth));
    match random.u8(..7) {
        0 => format!("(-{a})"),
        1 => format!("[{a}, {b}, 7][(x - y) % 3]"),
        2 => format!("({a} {} (2 * {b} + 1))", ["/", "%"][random.usize(..2)]),
        3 => {
            let comparison = ["<", "<=", "==", "!="][random.usize(..4)];
            let lazy = ["x != 0 && 4 / x < y", "y == 0 || x % y == 1"][random.usize(..2)];
            format!("(if !({a} {comparison} {b}) == ({lazy}) {{ {a} }} else {{ {b} }})")
        }
        op => format!("({a} {} {b})", ["+", "-", "*"][usize::from(op - 4)]),
    }
}

fn calculator(results: &[String]) -> String {
    let emits: String = results.iter().map(|result| format!("emit result({result})\n")).collect();
    format!(
        "machine Calculator {{ input go(x: -2..=2, y: -2..=2) output result(n: int)
         initial state On {{ on go(x, y) {{ {emits} }} }} }}"
    )
}

/// Random expressions as a machine, and the interpreter's values of them as tables in another.
fn expressions_and_tables(scratch: &Scratch) -> [String; 2] {
    let mut random = Rng::with_seed(1);
    let expressions: Vec<String> = (0..60).map(|_| number(&mut random, 3)).collect();
    let computed = scratch.file("computed.dgo", calculator(&expressions));
    let mut simulator = Command::new(BINARY);
    simulator.args(["simulate", &computed]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut simulator = simulator.spawn().unwrap();
    for (x, y) in (0..25).map(|at| (at / 5 - 2, at % 5 - 2)) {
        let request = serde_json::json!({ "input": "go", "args": [x, y] });
        writeln!(simulator.stdin.as_mut().unwrap(), "{request}").unwrap();
    }
    let answers = String::from_utf8(simulator.wait_with_output().unwrap().stdout).unwrap();
    let answers: Vec<serde_json::Value> = answers.lines().map(|it| it.parse().unwrap()).collect();
    let table = |index: usize| {
        let values = answers.iter().map(|answer| answer["outputs"][index]["args"][0].to_string());
        format!("[{}][5 * x + y + 12]", values.collect::<Vec<_>>().join(", "))
    };
    let tables: Vec<String> = (0..expressions.len()).map(table).collect();
    [computed, scratch.file("tables.dgo", calculator(&tables))]
}

#[test]
fn printed_expressions_keep_their_values() {
    let scratch = Scratch::new();
    let ([computed, tables], copy) = (expressions_and_tables(&scratch), scratch.path("copy.dgo"));
    succeed(["convert", &computed, "-o", &copy]);
    succeed(["equiv", &copy, &tables]);
}

#[test]
#[ignore = "needs Spin"]
fn tool_spin_computes_what_the_interpreter_does() {
    let scratch = Scratch::new();
    let [computed, tables] = expressions_and_tables(&scratch);
    assert!(!spin_finds_an_error(&[&computed, "--against", &tables]));
    assert!(spin_finds_an_error(&[&scratch.file("awkward.dgo", AWKWARD)]));
}

/// A model, a change to its text, and whether that changes its behaviour or makes it faulty.
const MUTANTS: [(&str, &str, &str, bool); 14] = [
    ("Store", "Off, Slow, Fast", "Fast, Off, Slow", false),
    ("Store", "v * v <= limit", "v * v <= 2", false),
    ("Store", "v * v <= limit", "v * v < limit", true),
    ("Store", "emit ok; emit ok", "emit ok", true),
    ("Store", "value: -1..=1", "value: -1..=0", true),
    ("Store", "i == n", "i >= n", true),
    ("Store", "grid[größe % 2]", "grid[größe]", true),
    ("Store", "mode != Off &&", "", true),
    ("Alarm", "at [0, 1)", "at (0, 1)", true),
    ("Alarm", "2 + misses", "misses + 2", false),
    ("Alarm", "t > 1.5", "t >= 1.5", true),
    ("Alarm", "after 1 -> Quiet", "after 2 -> Quiet", true),
    ("Alarm", "start alive = 2", "start alive = 2 - misses", true),
    ("Alarm", "stop alive;", "", true),
];

/// Calls `check` with the original, the mutant, and whether they differ.
fn each_mutant(check: impl Fn(&str, &str, bool)) {
    let (scratch, text) = (Scratch::new(), read(FEATURES));
    for (name, old, new, differs) in MUTANTS {
        eprintln!("{name}: `{old}` becomes `{new}`");
        assert_eq!(text.matches(old).count(), 1);
        let mutant = scratch.file("mutant.dgo", text.replace(old, new));
        check(&format!("{FEATURES}:{name}"), &format!("{mutant}:{name}"), differs);
    }
}

#[test]
#[ignore = "needs Spin"]
fn tool_spin_agrees_on_mutants() {
    each_mutant(|original, mutant, differs| {
        assert_eq!(spin_finds_an_error(&[original, "--against", mutant]), differs);
        assert_eq!(distinguo(["equiv", original, mutant]).exit, i32::from(differs));
    });
}

#[test]
#[ignore = "needs the z3 program"]
fn tool_spacer_agrees_on_the_examples() {
    let scratch = Scratch::new();
    let file = scratch.path("model.smt2");
    for (example, first, second, answer) in [
        ("wallet", "Wallet", None, "sat"),
        ("wallet", "ForgetfulWallet", None, "unsat"),
        ("timeouts", "OneTimeout", Some("ThreeTimeouts"), "sat"),
        ("timeouts", "OneTimeout", Some("ClosedBound"), "unsat"),
    ] {
        let model = |name| format!("examples/{example}.dgo:{name}");
        let against = second.map(|name| format!("--against={}", model(name)));
        let args = ["convert".into(), model(first), format!("-o{file}")];
        assert_eq!(distinguo(args.into_iter().chain(against)).exit, 0);
        let output = tool(Command::new("z3").args(["-T:60", &file]));
        assert_eq!(output.lines().next(), Some(answer), "{first}");
    }
}
