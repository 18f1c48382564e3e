//! The command, and its suites against implementations.

use crate::support::{BINARY, Scratch, corpus, distinguo, rows};

fn derive(models: &[&str], criterion: &str, flags: &[&str]) -> serde_json::Value {
    let common = ["tests", "--json", "--cover", criterion];
    let ran = distinguo([&common, models, flags].concat());
    let is_settled = ran.json()["undecided"] == 0 && ran.json()["free_of_faults"] != "violated";
    assert_eq!(ran.exit, if is_settled { 0 } else { 3 }, "{ran:#?}");
    ran.json()
}

#[test]
fn suites_pass_their_model_and_fail_a_faulty_one() {
    let (scratch, example) = (Scratch::new(), |name| format!("examples/{name}"));
    let suite = scratch.path("suite.jsonl");
    let client =
        std::fs::read_to_string(crate::support::root().join("examples/retransmit.dgo")).unwrap();
    let hasty =
        scratch.file("hasty.dgo", client.replace("after wait", "after wait - 1")) + ":Client";
    for (model, criterion, faulty) in [
        ("window.dgo:Sender", "mutants", example("window.dgo:GreedySender")),
        ("window.dgo:Sender", "boundaries", example("window.dgo:GreedySender")),
        ("retransmit.dgo:Client", "mutants", example("retransmit.dgo:RestartingClient")),
        ("retransmit.dgo:Client", "boundaries", hasty),
        ("timeouts.dgo:OneTimeout", "mutants", example("timeouts.dgo:ClosedBound")),
    ] {
        assert_eq!(derive(&[&example(model)], criterion, &["-o", &suite])["undecided"], 0);
        let run = |model: &str| distinguo(["run", &suite, "--", BINARY, "simulate", model]).exit;
        assert_eq!((run(&example(model)), run(&faulty)), (0, 1), "{criterion} of {model}");
    }
}

#[test]
fn the_same_seed_gives_the_same_suite() {
    let scratch = Scratch::new();
    let [first, second] = ["a", "b"].map(|name| {
        derive(&["examples/turnstile.dgo"], "pairs", &["-o", &scratch.path(name)]);
        std::fs::read_to_string(scratch.path(name)).unwrap()
    });
    assert_eq!(first, second);
}

#[test]
fn goals_left_open_are_listed_with_their_lines() {
    let result = derive(&["examples/retransmit.dgo:Client"], "transitions", &["--timeout", "0"]);
    assert_eq!([&result["undecided"], &result["infeasible"], &result["tests"]], [7, 0, 0]);
    assert_eq!(result["missed"][0]["line"], 15);
}

#[test]
#[ignore = "reads the public models"]
fn corpus_graphwalker_edges_are_covered_or_proved_infeasible() {
    let listed = rows(corpus("reachable.tsv"));
    for row in listed.iter().filter(|row| row[0].starts_with("graphwalker/") && row[1] == "ok") {
        let others = row.iter().filter_map(|note| note.strip_prefix("load together with "));
        let files: Vec<String> = [row[0].as_str()].into_iter().chain(others).map(corpus).collect();
        let result =
            derive(&files.iter().map(String::as_str).collect::<Vec<_>>(), "transitions", &[]);
        let [edges, reachable] = [2, 3].map(|column| row[column].parse::<u64>().unwrap());
        assert_eq!(
            [&result["covered"], &result["infeasible"]],
            [reachable, edges - reachable],
            "{row:?}"
        );
    }
}

#[test]
#[ignore = "reads the public models"]
fn corpus_mutants_of_register_automata_are_all_decided() {
    for name in ["sip", "abp_sender", "dtls_server"] {
        let result =
            derive(&[&corpus(&format!("register/{name}.xml"))], "mutants", &["--timeout", "600"]);
        assert_eq!(result["undecided"], 0, "{name}");
    }
}
