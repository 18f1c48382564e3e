//! Neither side of a comparison may narrow the question by its params.

use distinguo::{Cause, Options, Verdict, conforms, equiv};

use crate::model;
use crate::support::{Scratch, distinguo};

fn with(params: &str) -> distinguo::Model {
    model(
        &format!(
            "enum E {{ X, Y }} machine M {{ {params} input a initial state S {{ on a {{ }} }} }}"
        ),
        "M",
    )
}

#[test]
fn params_that_only_the_specification_allows_are_a_violation() {
    use Verdict::{Holds, Violated};
    // The two sides, then whether each conforms to the other.
    for (first, second, forth, back) in [
        ("param n: int where n >= 1", "param n: int where n > 0", Holds, Holds),
        ("param n: int where n >= 1", "param n: int where n >= 2", Violated, Holds),
        ("param n: int where n > 0", "param n: int where n < 0", Violated, Violated),
        ("param n: int", "param n: 0..=9", Violated, Holds),
        ("param n: real", "param n: int", Violated, Holds),
        ("param n: bool", "param n: E", Violated, Violated),
        ("param n: int", "param n: int param own: int where own > n", Holds, Holds),
        ("param n: int", "param n: int param own: 0..=5 where own > n", Violated, Holds),
        ("param n: int", "param n: int param half: int where 2 * half == n", Violated, Holds),
        ("param n: int where n > 3", "param other: int where other < 0", Holds, Holds),
    ] {
        let (a, b, options) = (with(first), with(second), Options::default());
        let answers = [
            conforms(&a, &b, &options),
            conforms(&b, &a, &options),
            equiv(&a, &b, &options),
            equiv(&b, &a, &options),
        ];
        let answers = answers.map(Result::unwrap);
        let both = forth.max(back);
        assert_eq!(
            answers.each_ref().map(|it| it.verdict),
            [forth, back, both, both],
            "{first} | {second}"
        );
        let mut causes = answers.iter().flat_map(|it| &it.counterexample);
        assert!(
            causes
                .all(|it| matches!(it.cause, Cause::Params { .. }) && it.params.contains_key("n"))
        );
    }
}

#[test]
fn a_setting_or_an_export_does_not_hide_it() {
    let [spec, narrow] = ["Spec", "Impl"].map(|name| format!("tests/cases/narrowed.dgo:{name}"));
    let ask = |limit| distinguo(["conforms", &spec, &narrow, "--set", limit, "--json"]);
    assert_eq!(["limit=3", "limit=4", "limit=0"].map(|limit| ask(limit).exit), [0, 1, 2]);
    assert_eq!(ask("limit=4").json()["disallowed"]["model"], "Impl");
    let scratch = Scratch::new();
    for file in ["pair.smt2", "pair.pml"] {
        let ran = distinguo(["convert", &spec, "--against", &narrow, "-o", &scratch.path(file)]);
        assert!(ran.exit == 2 && ran.stderr.contains("limit = 4"), "{ran:#?}");
    }
}
