//! Proofs for every size against the unfolding of small sizes, on random protocols.

use std::time::Duration;

use distinguo_solvers::{Budget, with_deep_stack};
use fastrand::Rng;

use super::seeds;
use crate::query::{Engine, Options, Question, Verdict};
use crate::verify::{check, sizes};
use crate::{Model, Settings};

fn protocol(rng: &mut Rng) -> String {
    let mut pick = |choices: &[&str]| {
        let choice = choices[rng.usize(..choices.len())];
        ["$A", "$B"]
            .iter()
            .fold(choice.to_owned(), |text, hole| text.replace(hole, &rng.u8(..3).to_string()))
    };
    let mut text = String::from(
        "machine M {
            param n: int where n >= 1
            input a(p: 0..=n - 1), b(p: 0..=n - 1), c(p: 0..=n - 1)
            var at: [0..=2; n] = 0
            var owner: 0..=n - 1 = 0
            initial state S {\n",
    );
    for (input, next) in [("a", 1), ("b", 2), ("c", 0)] {
        let guard = pick(&[
            "true",
            "owner == p",
            "at[owner] == $A",
            "all i in 0..n { i == p || at[i] != $A }",
            "any i in 0..n { i != p && at[i] == $A }",
            "all i in 0..p { at[i] == $A }",
            "(count i in 0..n { at[i] == $A }) < 2",
            "p + 1 < n && at[p + 1] == $A",
            "all i in 0..n { at[i] != 1 || any j in 0..n { j > i && at[j] == $A } }",
        ]);
        let effect = pick(&[
            "",
            "owner = p",
            "at[owner] = $A",
            "at = 0",
            "for i in 0..n { if at[i] == $A { at[i] = $B } }",
            "for i in 0..owner { at[i] = $A }",
            "if p >= 3 { at[p - 3] = $A }",
            "if p == 3 { owner = p + 1 }",
            "assert all i in 0..p { i < 2 || at[i + $A] >= 0 }",
        ]);
        let from = (next + 2) % 3;
        text += &format!(
            "on {input}(p) if at[p] == {from} && ({guard}) {{ {effect}; at[p] = {next} }}\n"
        );
    }
    let invariant = pick(&[
        "all i in 0..n { all j in 0..n { i == j || at[i] != 2 || at[j] != 2 } }",
        "all i in 0..n { at[i] == 2 => owner == i }",
        "(count i in 0..n { at[i] == 2 }) <= 1 + $A",
        "(sum i in 0..n { at[i] }) <= n + 2",
        "any i in 0..n { at[i] < 2 || i < 3 }",
    ]);
    format!("{text}}} invariant safe: {invariant} }}")
}

#[test]
fn no_proof_for_every_size_is_wrong_at_a_small_one() {
    let explicit = Options { engine: Engine::Explicit, warnings: false, ..Options::default() };
    let mut tried = 0;
    for seed in seeds(30) {
        let text = protocol(&mut Rng::with_seed(seed));
        let model = |settings| Model::parse(&text, None, &settings).unwrap();
        let verdict = |n| check(&model(Settings::new().set("n", n)), &explicit).unwrap().verdict;
        // A fault that needs more processes than a proof follows is the one that it could miss.
        if (1..=5).find(|n| verdict(*n) == Verdict::Violated).is_none_or(|n| n < 3) {
            continue;
        }
        let (general, budget) = (model(Settings::new()), Budget::new(Duration::from_millis(400)));
        let question = Question::about(general.in_general());
        let proof = with_deep_stack(|| sizes::prove(&question, &Options::default(), &budget));
        assert!(proof.is_none(), "seed {seed}\n{text}");
        tried += 1;
    }
    assert!(tried >= 3, "only {tried} protocols have such a fault");
}
