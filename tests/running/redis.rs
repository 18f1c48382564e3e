//! The Redis example, against a server that its adapter starts.

use crate::support::{Scratch, distinguo};

const MODEL: &str = "examples/redis/key.dgo";

#[test]
#[ignore]
fn tool_redis_passes_and_a_planted_fault_fails_in_a_few_steps() {
    let scratch = Scratch::new();
    let suite = scratch.path("suite.jsonl");
    let clock = ["--time-unit", "10ms", "--tolerance", "50ms"];
    let derived =
        distinguo([&["tests", MODEL, "--cover", "mutants", "-o", &suite][..], &clock].concat());
    assert_eq!(derived.exit, 0, "{derived:?}");
    let run =
        |adapter| distinguo(["run", &suite, "--json", "--jobs", "2", "--", "python3", adapter]);

    for _ in 0..20 {
        let sound = run("examples/redis/adapter.py");
        assert_eq!(sound.exit, 0, "{}{}", sound.stdout, sound.stderr);
    }
    let faulty = run("examples/redis/faulty_adapter.py");
    assert_eq!(faulty.exit, 1, "{faulty:?}");
    assert!(faulty.json()["trace"].as_array().unwrap().len() <= 6, "{faulty:?}");
}
