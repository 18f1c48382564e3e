//! The examples and the public models, through the command line.

use std::process::Command;

use serde_json::Value;

use crate::support::{Scratch, corpus, distinguo, rows};

fn assert_answer(args: &[String], verdict: &str, shortest: &str) {
    let ran = distinguo(args.iter().map(String::as_str).chain(["--json"]));
    let result = ran.json();
    assert_eq!(result["verdict"], verdict, "{args:?}");
    assert_eq!(ran.exit, i32::from(verdict == "violated"), "{args:?}");
    if let Ok(length) = shortest.parse::<usize>() {
        assert_eq!(
            (inputs(&result), &result["shortest"]),
            (length, &Value::Bool(true)),
            "{args:?}"
        );
    }
}

fn inputs(result: &Value) -> usize {
    result["trace"].as_array().unwrap().iter().filter(|step| step.get("input").is_some()).count()
}

fn words(command: &str) -> Vec<String> {
    let word =
        |word: &str| if word.contains(".dgo") { format!("examples/{word}") } else { word.into() };
    command.split(' ').map(word).collect()
}

/// The command, the verdict and the shortest length of each row about machines.
fn expected() -> impl Iterator<Item = (Vec<String>, String, String)> {
    let rows =
        rows("examples/expected.tsv").into_iter().filter(|row| !row[0].contains("programs/"));
    rows.map(|row| (words(&row[0]), row[1].clone(), row[2].clone()))
}

#[test]
fn every_example_gives_its_verdict_and_shortest_length() {
    expected().for_each(|(args, verdict, shortest)| assert_answer(&args, &verdict, &shortest));
}

#[test]
fn a_witness_is_the_same_on_every_run() {
    let args = words("equiv window.dgo:Sender window.dgo:GlitchingSender --json");
    assert_eq!(distinguo(&args).json()["trace"], distinguo(&args).json()["trace"]);
}

#[test]
fn a_long_trace_is_folded_in_text_and_whole_in_json() {
    let command = "equiv window.dgo:Sender window.dgo:GlitchingSender --set GLITCH=20000";
    let text = distinguo(words(command)).stdout;
    assert!(text.contains("... repeat step") && text.lines().count() < 80, "{text}");
    assert!(inputs(&distinguo(words(&format!("{command} --json"))).json()) > 20_000);
}

#[test]
fn a_search_that_cannot_end_is_unknown_and_says_how_deep_it_got() {
    let ran = distinguo(words("check window.dgo:Sender --engine explicit --timeout 0.3"));
    assert_eq!(ran.exit, 3, "{ran:?}");
    assert!(ran.stdout.starts_with("unknown") && ran.stdout.contains("ruled out"), "{ran:?}");
    let counter = "machine M { input up  var n: int = 0  initial state S { on up { n += 1 } }  invariant i: n >= 0 }";
    let scratch = Scratch::new();
    let file = scratch.file("counter.dgo", counter);
    let result =
        distinguo(["check", &file, "--engine", "explicit", "--timeout", "0.5", "--json"]).json();
    assert!(result["verdict"] == "unknown" && result["depth"].as_u64() > Some(0), "{result}");
}

#[test]
fn a_finite_pair_never_asks_z3() {
    let scratch = Scratch::new();
    let ring = |name: &str, size: usize| {
        let edges: String = (0..size)
            .map(|n| format!("s{n} -> s{} [label=\"a/{}\"];\n", (n + 1) % size, n % 2))
            .collect();
        scratch.file(name, format!("digraph g {{\n__start0 -> s0;\n{edges}}}"))
    };
    let result = distinguo(["equiv", &ring("a.dot", 4), &ring("b.dot", 6), "--json"]).json();
    assert_eq!(
        (&result["verdict"], &result["statistics"]["queries"]),
        (&"holds".into(), &0.into())
    );
}

#[test]
fn settings_that_do_not_fit_are_bad_input() {
    for (setting, complaint) in
        [("daily_limit=0", "does not allow"), ("daily_limt=5", "did you mean `daily_limit`")]
    {
        let ran = distinguo(words(&format!("check wallet.dgo:Wallet --set {setting}")));
        assert!(ran.exit == 2 && ran.stderr.contains(complaint), "{ran:?}");
    }
}

#[cfg(unix)]
#[test]
fn an_interrupt_ends_the_search_as_unknown() {
    use std::io::{BufRead, BufReader};
    use std::process::Stdio;
    let scratch = Scratch::new();
    let cubes = "machine M { input pick(a: int, b: int, c: int)  initial state S {
        on pick(a, b, c) { assert a < 1 || b < 1 || a * a * a + b * b * b != c * c * c } } }";
    let mut command = Command::new(crate::support::BINARY);
    command.args(["check", &scratch.file("cubes.dgo", cubes), "--timeout", "600", "-vv"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
    log.find(|line| line.as_ref().unwrap().contains("searching")).unwrap().unwrap();
    Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(3));
    assert!(String::from_utf8(output.stdout).unwrap().contains("interrupted"));
}

#[test]
#[ignore = "needs cvc5"]
fn tool_cvc5_confirms_every_certificate() {
    let scratch = Scratch::new();
    // cvc5 needs minutes for these. It confirms smaller models of the same kinds.
    let sizes = ["SIZE=32", "N=16", "N=8", "N=7", "ROOM=6"];
    let models = [
        "go_back_n.dgo",
        "election.dgo",
        "check examples/networks/alternating_bit.dgo",
        "broker.dgo:Broker",
    ];
    let is_large = |args: &[String]| {
        args.iter().any(|it| sizes.contains(&&**it))
            || models.iter().any(|it| args.join(" ").contains(it))
    };
    let proofs = expected().filter(|row| row.1 == "holds" && !is_large(&row.0)).map(|row| row.0);
    let stepwise = "machine M { input go  var a: 0..=3 = 0  var b: 0..=3 = 1
        initial state S { on go { let old = a  a = b  b = old  assert a != b } } }";
    let unfolded =
        ["check", &scratch.file("swap.dgo", stepwise), "--engine", "explicit"].map(String::from);
    for args in proofs.chain([unfolded.to_vec()]) {
        let path = scratch.path("proof.smt2");
        assert_eq!(
            distinguo(args.iter().map(String::as_str).chain(["--certificate", &path])).exit,
            0
        );
        let queries = std::fs::read_to_string(&path).unwrap().matches("\n(check-sat)").count();
        let answers = Command::new("cvc5")
            .args(["--incremental", "--tlimit=120000", &path])
            .output()
            .unwrap();
        assert!(queries > 0, "{args:?}");
        assert_eq!(
            String::from_utf8(answers.stdout).unwrap(),
            "unsat\n".repeat(queries),
            "{args:?}"
        );
        std::fs::remove_file(path).unwrap();
    }
}

#[test]
#[ignore = "needs the corpus"]
fn corpus_pairs_give_their_verdicts_and_shortest_lengths() {
    for row in rows(corpus("pairs.tsv")) {
        assert_answer(&["equiv".into(), corpus(&row[0]), corpus(&row[1])], &row[2], &row[3]);
    }
}

#[test]
#[ignore = "needs the corpus"]
fn corpus_machines_all_load() {
    let files =
        ["mealy", "register"].iter().flat_map(|folder| std::fs::read_dir(corpus(folder)).unwrap());
    let mut loaded = 0;
    for path in files.map(|entry| entry.unwrap().path().display().to_string()) {
        match distinguo::Model::load(&path, &distinguo::Settings::new()) {
            Ok(_) => loaded += 1,
            Err(error) => assert!(error.to_string().contains("__fresh__"), "{path}: {error}"),
        }
    }
    assert!(loaded > 40);
}
