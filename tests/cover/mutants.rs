//! Which mutants there are, and that the work which they share decides each as unfolding does.

use distinguo::{CoverSuite, Criterion, Engine, Fate};
use fastrand::Rng;

use crate::suite;

/// The fate of each mutant whose description has these words, with the description.
fn fates(suite: &CoverSuite, words: &str) -> Vec<String> {
    let goals = suite.goals().iter().filter(|goal| goal.description.contains(words));
    goals.map(|goal| format!("{:?} {}", goal.fate, goal.description)).collect()
}

#[test]
fn a_statement_is_added_where_its_arguments_are_there() {
    let text = "machine M { input put(value: 0..=3), peek(slow: bool, value: 0..=3), take
        output got(value: 0..=3)  var full: bool = false  var held: 0..=3 = 0
        initial state S {
            on put(v) if !full { held = v; full = true }
            on take if full { let last = held; emit got(last); full = false }
            on peek(_, _) { } } }";
    let expected = [
        "Covered S: put also updates `full` as on line 5",
        "Covered S: take also updates `full` as on line 4",
        "Covered S: peek also updates `held` as on line 4",
        "Covered S: peek also updates `full` as on line 4",
        "Covered S: peek also updates `full` as on line 5",
    ];
    assert_eq!(fates(&suite(text, Criterion::Mutants, |_| {}), "also"), expected);
}

#[test]
fn a_guard_is_dropped_whether_it_has_one_condition_or_more() {
    let text = "machine M { input arm, fire(hard: bool), test  output bang, click
        var armed: bool = false
        initial state S { on arm { armed = true }
            on fire(hard) if armed && hard { emit bang }
            on test if armed { emit click }
            otherwise { } } }";
    let suite = suite(text, Criterion::Mutants, |_| {});
    assert_eq!(fates(&suite, "its guard"), ["Covered S: fire does not test its guard"]);
    assert_eq!(fates(&suite, "test tests `armed` as always true").len(), 1);
}

#[test]
fn an_operation_on_a_list_is_lost_or_added_as_a_whole() {
    let text =
        "machine M { input put(value: 0..=1), spy(value: 0..=1), take  output got(value: 0..=1)
        var queue: list<0..=1, 2> = []
        initial state S {
            on put(v) if len(queue) < 2 { queue.push(v) }
            on spy(_) { }
            on take if len(queue) > 0 { emit got(queue[0]); queue.remove(0) } } }";
    let suite = suite(text, Criterion::Mutants, |_| {});
    let lost = ["put", "take"].map(|it| format!("Covered S: {it} does not update `queue`"));
    assert_eq!(fates(&suite, "does not update"), lost);
    let added = [4, 6].map(|line| format!("Covered S: spy also updates `queue` as on line {line}"));
    assert_eq!(fates(&suite, "spy also"), added);
    assert!(suite.goals().iter().all(|goal| goal.line >= 3), "a mutant of what nobody wrote");
}

/// Two slots, whose values are mostly read only while they are full.
fn random_machine(rng: &mut Rng) -> String {
    let mut text = "machine M { input a(k: 0..=1, v: 0..=2), b(k: 0..=1), c(k: 0..=1)
        output o(v: 0..=2)  var full: [bool; 2] = false  var held: [0..=2; 2] = 0  var n: 0..=2 = 0
        initial state S { otherwise { }"
        .to_owned();
    let extras = [
        "",
        "held[k] = 0",
        "held[k] = n",
        "n = (n + 1) % 3",
        "n = 0",
        "emit o(n)",
        "full[1 - k] = false",
    ];
    for (head, body) in [
        ("a(k, v) if !full[k]", "held[k] = v; full[k] = true"),
        ("b(k) if full[k]", "emit o(held[k]); full[k] = false"),
        ("c(k)", "if full[k] && n < 2 { emit o(held[k]) }"),
    ] {
        text += &format!("\non {head} {{ {body}\n{} }}", rng.choice(extras).unwrap());
    }
    text + " } }"
}

#[test]
fn shared_proofs_and_searches_agree_with_unfolding_each_mutant() {
    let mut equivalent = 0;
    for seed in 0..8 {
        let text = random_machine(&mut Rng::with_seed(seed));
        let [shared, unfolded] = [Engine::Auto, Engine::Explicit].map(|engine| {
            suite(&text, Criterion::Mutants, |options| options.search.engine = engine)
        });
        assert_eq!(fates(&shared, ""), fates(&unfolded, ""), "{text}");
        equivalent += shared.count(Fate::Infeasible);
    }
    assert!(equivalent > 20, "{equivalent}");
}
