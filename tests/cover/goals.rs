//! What counts as a goal and as a test, one small model each.

use distinguo::{CoverSuite, Criterion, Fate, Stimulus};

use crate::suite;

fn lines(suite: &CoverSuite, fate: Fate) -> Vec<usize> {
    suite.goals().iter().filter(|goal| goal.fate == fate).map(|goal| goal.line).collect()
}

#[test]
fn guards_are_solved_or_refuted_over_unbounded_data() {
    let text = "machine M { input pair(a: int, b: int), up  output yes  var n: int = 0
        initial state S {
            on pair(a, b) if 3 * a + 5 * b == 1000003 && a - b == 1 { emit yes }
            on up if n == 1400 { emit yes }
            on up if n % 2 == 1 { emit yes }
            on up else { n += 2 } } }";
    let suite = suite(text, Criterion::Transitions, |_| {});
    assert_eq!(lines(&suite, Fate::Infeasible), [5]);
    assert_eq!((suite.tests().len(), suite.steps()), (1, 702));
}

#[test]
fn the_cost_of_a_reset_decides_between_a_new_test_and_the_way_back() {
    let text = "machine M { input left, middle, right, back  var n: int = 0
        initial state Fork { on left -> Far  on middle -> Far  on right -> Far }
        state Far { on back if n == 7 -> Fork { n = 0 }  on back else { n += 1 } } }";
    let [cheap, dear] =
        [1, 100].map(|cost| suite(text, Criterion::Transitions, |o| o.reset_cost = cost));
    assert_eq!((cheap.tests().len(), cheap.steps()), (2, 11));
    assert_eq!((dear.tests().len(), dear.steps(), dear.cost()), (1, 19, 119));
}

#[test]
fn steps_keep_the_tolerance_and_lost_goals_are_skipped() {
    let text = "machine M { input poll  output early, brief, late, over
        initial state S {
            on poll at [0, 20) { emit early }
            on poll at [20, 24) { emit brief }
            on poll at [24, 50) { emit late }
            on poll at [60, 70) { emit late }
            after 50 { emit over } } }";
    for criterion in [Criterion::Transitions, Criterion::Boundaries, Criterion::Mutants] {
        let suite = suite(text, criterion, |options| options.tolerance = 3.into());
        for test in suite.tests() {
            let mut time = 0.0;
            for step in test {
                let bounds: &[f64] = match &step.stimulus {
                    Stimulus::Wait(delay) => {
                        time += delay.to_f64();
                        &[50.0]
                    }
                    _ => &[20.0, 24.0, 50.0],
                };
                assert!(bounds.iter().all(|bound| (time % 50.0 - bound).abs() >= 3.0), "{test:?}");
                assert!(time < 50.0 || time % 50.0 >= 3.0, "{test:?}");
            }
        }
        if criterion == Criterion::Transitions {
            assert_eq!(
                (lines(&suite, Fate::Skipped), lines(&suite, Fate::Infeasible)),
                (vec![4], vec![6])
            );
        }
        assert!(suite.guarantee().contains("skipped for the tolerance"));
    }
}

#[test]
fn comparisons_in_bodies_and_inner_components_have_boundaries() {
    let text = "machine A { input put(n: int)  output pass(n: int)
            initial state S { on put(n) { emit pass(3 * n + 1) } } }
        machine B { input pass(n: int)  output big  var sum: int = 0
            initial state S { on pass(n) { sum = n + 2
                if sum > 300 { emit big } } } }
        system M = A -> B";
    let suite = suite(text, Criterion::Boundaries, |_| {});
    assert_eq!(
        (lines(&suite, Fate::Covered), lines(&suite, Fate::Infeasible)),
        (vec![2, 4, 5, 5, 5], vec![5])
    );
    assert!(suite.tests().iter().flatten().any(|step| step.stimulus.to_string() == "put(99)"));
}

#[test]
fn a_check_of_the_model_does_not_kill_a_mutant() {
    let text = "machine M { input go  output done  var ghost: 0..=1 = 0
        initial state S { on go -> T { ghost = 1; emit done } }
        state T { invariant set: ghost == 1  on go { assert ghost == 1 } } }";
    let suite = suite(text, Criterion::Mutants, |_| {});
    for goal in suite.goals() {
        assert_eq!(goal.fate == Fate::Infeasible, goal.description.contains("ghost"), "{goal:?}");
    }
}

#[test]
fn tests_avoid_the_faults_of_a_model_and_say_so() {
    let text = "machine M { input fine, broken
        initial state S { on fine
            on broken { assert false } } }";
    let suite = suite(text, Criterion::Transitions, |_| {});
    assert_eq!((suite.steps(), lines(&suite, Fate::Infeasible)), (1, vec![3]));
    assert!(suite.warning().unwrap().contains(":3: the model is faulty"));
}

/// The first arguments that a suite sends.
fn arguments(suite: &distinguo::CoverSuite) -> Vec<String> {
    let argument = |step: &distinguo::Step| match &step.stimulus {
        Stimulus::Input(input) => input.args.first().map(ToString::to_string),
        _ => None,
    };
    suite.tests().iter().flatten().filter_map(argument).collect()
}

#[test]
fn boundaries_are_met_before_a_guarded_operand_in_strides_and_in_deadlines() {
    for (members, wanted) in [
        ("on put(n) { if n > 0 && 100 / n > 3 { emit o } } }", ["0", "1"]),
        ("on put(n) { if n < 3 && cells[n] == 0 { emit o } } }", ["2", "3"]),
        ("on put(n) { if 8 * n <= 1500 { emit o } } }", ["187", "188"]),
        (
            "on put(n) -> T { x = n } } state T { after if x < 40 { 5 } else { 9 } -> S { emit o } }",
            ["39", "40"],
        ),
    ] {
        let text = format!(
            "machine M {{ input put(n: 0..=999) output o var x: int = 0 var cells: [int; 3] = 0
            initial state S {{ {members} }}"
        );
        for criterion in [Criterion::Boundaries, Criterion::Mutants] {
            let sent = arguments(&suite(&text, criterion, |_| {}));
            assert!(
                wanted.iter().all(|value| sent.iter().any(|it| it == value)),
                "{members}: {sent:?}"
            );
        }
    }
}

#[test]
fn a_comparison_whose_boundary_is_skipped_still_goes_both_ways() {
    let text = "machine M { input add output full var n: int = 0
        initial state S { on add { n += 8; if n > 20 { emit full } } } }";
    assert_eq!(suite(text, Criterion::Boundaries, |_| {}).steps(), 3);
}

#[test]
fn time_conditions_with_one_bound_do_not_excuse_each_other() {
    let text = "machine M { input go, poll output fresh, stale timer t
        initial state S { on go -> W { start t = 10 } }
        state W { on poll at [0, 5) if remaining(t) > 5 -> S { emit fresh }
            on poll else -> S { emit stale }  expiry t -> S } }";
    let suite = suite(text, Criterion::Transitions, |options| options.tolerance = 1.into());
    for step in suite.tests().iter().flatten() {
        assert!(
            !matches!(&step.stimulus, Stimulus::Wait(time) if (time.to_f64() - 5.0).abs() < 1.0)
        );
    }
}

#[test]
fn a_check_of_an_inner_message_does_not_kill_a_mutant() {
    let text = "machine A { input add, flush output batch(n: 0..=2), log var n: 0..=2 = 0
            initial state S { on add { n = 2 } on flush { emit batch(n); n = 0 } } }
        machine B { input batch(n: 0..=2) output sent
            initial state T { on batch(k) if k > 0 { emit sent } otherwise { } } }
        system Line = A -> B";
    let suite = suite(text, Criterion::Mutants, |_| {});
    for fault in ["add stores 1 more in `n`", "add emits `log`"] {
        let goal = suite.goals().iter().find(|goal| goal.description.ends_with(fault)).unwrap();
        assert_eq!(goal.fate, Fate::Infeasible, "{fault}");
    }
}
