//! The default fault domain holds the specification's own kind of machine.

use crate::support::{BINARY, Scratch, corpus, distinguo};

fn passes(suite: &str, model: &str) -> bool {
    let ran = distinguo([
        "run",
        suite,
        "--no-shrink",
        "--retries",
        "0",
        "--fail-fast",
        "--",
        BINARY,
        "simulate",
        model,
    ]);
    assert!(ran.exit <= 1, "{ran:#?}");
    ran.exit == 0
}

fn timer(poll: &str) -> String {
    format!(
        "machine M {{ input arm, poll output early, late timer t var left: real = 0
            initial state S {{ on arm {{ start t = 5 }} expiry t {{ }} {poll} }} }}"
    )
}

#[test]
fn what_a_timer_is_compared_with_is_on_the_grid() {
    let scratch = Scratch::new();
    let suite = scratch.path("suite.jsonl");
    let guard =
        |test: &str| format!("on poll if {test} {{ emit early }} on poll else {{ emit late }}");
    let body = |first: &str, test: &str| {
        format!("on poll {{ {first}; if {test} {{ emit early }} else {{ emit late }}; left = 0 }}")
    };
    for (specified, faulty) in [
        (guard("remaining(t) >= 3"), guard("remaining(t) > 2")),
        (guard("remaining(t) >= 3"), guard("remaining(t) > 3")),
        (guard("remaining(t) > 2.25"), guard("remaining(t) > 2")),
        (guard("4 * remaining(t) > 9"), guard("4 * remaining(t) >= 10")),
        (guard("min(remaining(t), 4) - 0.5 >= 2"), guard("remaining(t) > 2")),
        (body("let r = remaining(t)", "r >= 2.5"), guard("remaining(t) > 2")),
        (body("left = remaining(t) / 2", "left >= 1.25"), guard("remaining(t) > 2")),
    ] {
        let [specified, faulty] = [("spec.dgo", &specified), ("impl.dgo", &faulty)]
            .map(|it| scratch.file(it.0, timer(it.1)));
        assert_eq!(distinguo(["tests", &specified, "--effort", "0", "-o", &suite]).exit, 0);
        assert!(
            passes(&suite, &specified) && !passes(&suite, &faulty),
            "{:?}",
            std::fs::read_to_string(faulty)
        );
    }
    let squared = scratch.file("spec.dgo", timer(&guard("remaining(t) * remaining(t) > 2")));
    assert!(distinguo(["tests", &squared]).stderr.contains("no grid"));
}

/// All DFAs with three states and an accepting start run the suite of each of some of them.
#[test]
fn a_suite_for_a_moore_machine_fails_all_others_of_its_size() {
    use distinguo::{CompleteOptions, Model, Options, Settings, Stimulus, Verdict};
    let scratch = Scratch::new();
    let target = |code: usize, state: usize, input: usize| {
        code / 4 / 3usize.pow((2 * state + input) as u32) % 3
    };
    let accepts = |code: usize, state: usize| state == 0 || code >> (state - 1) & 1 == 1;
    let load = |code: usize| {
        let edges = (0..6).map(|at| {
            format!("{} -> {} [label={}] ", at / 2, target(code, at / 2, at % 2), at % 2)
        });
        let nodes = (0..3)
            .filter(|state| accepts(code, *state))
            .map(|it| format!("{it} [shape=doublecircle] "));
        let file = scratch
            .file("dfa.dot", format!("digraph {{ {} }}", nodes.chain(edges).collect::<String>()));
        Model::load(&file, &Settings::new()).unwrap()
    };
    let all: Vec<Model> = (0..4 * 729).map(load).collect();
    let mut sizes = Vec::new();
    for specified in all.iter().step_by(37) {
        let mut options = CompleteOptions::default();
        (options.effort, options.states) = (0.0, distinguo::StateBound::Total(3));
        let suite = distinguo::complete_suite(specified, &options).unwrap().unwrap();
        let tests: Vec<_> = suite.tests().collect();
        sizes.push(suite.states());
        for (code, other) in all.iter().enumerate() {
            let passes = tests.iter().all(|test| {
                let mut state = 0;
                test.iter().all(|step| {
                    let Stimulus::Input(input) = &step.stimulus else { unreachable!() };
                    state = target(code, state, input.name.parse().unwrap());
                    accepts(code, state) == (step.outputs.as_ref().unwrap()[0].name == "accept")
                })
            });
            assert!(
                !passes
                    || distinguo::equiv(specified, other, &Options::default()).unwrap().verdict
                        == Verdict::Holds
            );
        }
    }
    assert!(sizes.contains(&3));
    let ran = distinguo(["tests", "tests/cases/moore_labels.dot"]);
    assert!(ran.stdout.contains("Every Moore machine with at most 2 states"), "{ran:#?}");
}

#[test]
#[ignore = "reads the corpus"]
fn corpus_a_suite_of_tens_of_millions_of_steps_is_not_refused() {
    let ran = distinguo([
        "tests",
        &corpus("mealy/esm-0.dot"),
        "--extra-states",
        "1",
        "--method",
        "hsi",
        "--timeout",
        "8",
        "--json",
    ]);
    assert!(ran.exit == 0 || ran.json()["stopped"] == "time", "{ran:#?}");
}

#[test]
#[ignore = "reads the corpus"]
fn corpus_moore_machines_and_dfas_pass_their_own_suites() {
    let (scratch, files) = (Scratch::new(), std::fs::read_dir(corpus("charts/dot")).unwrap());
    let suite = scratch.path("suite.jsonl");
    for file in files.map(|entry| entry.unwrap().path().display().to_string()) {
        let ran = distinguo(["tests", &file, "-o", &suite]);
        assert!(ran.stdout.contains("Moore machine") && passes(&suite, &file), "{ran:#?}");
    }
}
