//! Optimistic compatibility.

use std::collections::BTreeSet;

use distinguo::{Compatibility, Hazard, Options, Verdict, compatible};

use crate::model;

fn answer(text: &str) -> Compatibility {
    let answer = compatible(&model(text), &Options::default()).unwrap();
    assert_eq!(answer.undecided_rules, 0, "{text}");
    answer
}

fn rules(answer: &Compatibility) -> Vec<(String, Hazard, bool)> {
    let rule = |rule: &distinguo::Rule| {
        let states: Vec<&str> = rule.states.iter().map(|(_, state)| state.as_str()).collect();
        (format!("{} {}", states.join(" "), rule.input), rule.hazard, rule.always)
    };
    answer.rules.iter().map(rule).collect()
}

/// The watchdog's `bite` is refused, so the environment must kick for ever.
const WATCHDOG: &str = "
    machine Dog {
        input kick  output bite, alive(count: int)
        var kicks: int = 0
        initial state Awake { on kick -> Awake { kicks += 1; emit alive(kicks) }  after 5 { emit bite } }
    }
    machine Log { input alive(count: int)  initial state On { on alive(_) { } } }
    system S = Dog -> Log";

#[test]
fn the_gear_needs_three_inputs_withheld() {
    let answer = answer(include_str!("../../examples/gear.dgo"));
    assert_eq!(answer.verdict, Verdict::Holds);
    let rules = rules(&answer);
    let expected = [
        ("Idle Down down", Hazard::Refused, true),
        ("Idle Down trim", Hazard::Refused, false),
        ("Idle Down arm_test", Hazard::Doomed, true),
    ];
    assert_eq!(rules, expected.map(|(spot, hazard, always)| (spot.into(), hazard, always)));
}

#[test]
fn an_environment_may_have_to_act_for_ever() {
    let answer = answer(WATCHDOG);
    assert_eq!(answer.verdict, Verdict::Holds);
    assert!(answer.steps.iter().any(|step| step.is_input()));
    assert_eq!(rules(&answer), [("Awake On kick".into(), Hazard::Urgent, false)]);
}

#[test]
fn the_environment_cannot_stop_time() {
    // Kicks that do not restart the clock, and kicks that run out.
    for (right, wrong) in
        [("kick -> Awake", "kick"), ("kick -> Awake", "kick if kicks < 3 -> Awake")]
    {
        let answer = answer(&WATCHDOG.replace(right, wrong));
        assert_eq!(answer.verdict, Verdict::Violated, "{wrong}");
        assert_eq!(answer.steps.last().unwrap().outputs, None);
    }
}

#[test]
fn one_input_may_end_the_danger() {
    let text = WATCHDOG
        .replace("kick -> Awake", "kick -> Asleep")
        .replace("initial state Awake", "state Asleep { } initial state Awake");
    let answer = answer(&text);
    assert_eq!(answer.verdict, Verdict::Holds);
    assert_eq!(rules(&answer), [("Asleep kick".into(), Hazard::Refused, true)]);
}

/// Random pairs of machines, whose timeouts all take 1. The game is then played on pairs of states.
#[test]
fn verdicts_and_rules_agree_with_the_explicit_game() {
    const N: usize = 3;
    let mut verdicts = BTreeSet::new();
    for seed in 0..16 {
        let mut random = fastrand::Rng::with_seed(seed);
        // By state, for two inputs and the timeout: the target and the message.
        let front: Vec<[(usize, usize); 3]> =
            (0..N).map(|_| [(); 3].map(|()| (random.usize(..N), random.usize(..2)))).collect();
        let back: Vec<[Option<usize>; 2]> = (0..N)
            .map(|_| [(); 2].map(|()| (random.u8(..5) > 1).then(|| random.usize(..N))))
            .collect();
        let head = |state| format!("{}state S{state} {{", if state == 0 { "initial " } else { "" });
        let mut text = "machine A { input i0, i1 output m0, m1\n".to_owned();
        for (state, row) in front.iter().enumerate() {
            let triggers = ["on i0", "on i1", "after 1"].iter().zip(row);
            let edges =
                triggers.map(|(on, (to, sent))| format!(" {on} -> S{to} {{ emit m{sent} }}"));
            text += &format!("{}{} }}\n", head(state), edges.collect::<String>());
        }
        text += "} machine B { input m0, m1\n";
        for (state, row) in back.iter().enumerate() {
            let edges = (0..2).filter_map(|m| Some(format!(" on m{m} -> S{}", row[m]?)));
            text += &format!("{}{} }}\n", head(state), edges.collect::<String>());
        }
        let next =
            |(a, b): (usize, usize), on: usize| Some((front[a][on].0, back[b][front[a][on].1]?));
        // Time can pass between inputs, since each restarts the clock: any endless run will do.
        let mut viable: BTreeSet<_> = (0..N * N).map(|at| (at / N, at % N)).collect();
        let mut reached = BTreeSet::from([(0, 0)]);
        for _ in 0..N * N {
            let before = viable.clone();
            viable.retain(|pair| {
                (0..3).any(|on| next(*pair, on).is_some_and(|to| before.contains(&to)))
            });
            reached.extend(
                reached.clone().iter().flat_map(|pair| (0..3).filter_map(|on| next(*pair, on))),
            );
        }
        let answer = answer(&(text + "} system S = A -> B"));
        assert_eq!(answer.verdict == Verdict::Holds, viable.contains(&(0, 0)), "seed {seed}");
        verdicts.insert(answer.verdict);
        let is_viable =
            |spot: &str| viable.iter().any(|(a, b)| spot.starts_with(&format!("S{a} S{b}")));
        let withheld = rules(&answer)
            .into_iter()
            .filter(|rule| rule.1 != Hazard::Urgent && is_viable(&rule.0));
        let spots = reached.intersection(&viable).flat_map(|pair| [(*pair, 0), (*pair, 1)]);
        let expected = spots.filter(|_| viable.contains(&(0, 0))).filter_map(|((a, b), on)| {
            let hazard = match next((a, b), on) {
                None => Hazard::Refused,
                Some(to) if viable.contains(&to) => return None,
                Some(_) => Hazard::Doomed,
            };
            Some((format!("S{a} S{b} i{on}"), hazard, true))
        });
        assert_eq!(withheld.collect::<Vec<_>>(), expected.collect::<Vec<_>>(), "seed {seed}");
    }
    assert_eq!(verdicts, BTreeSet::from([Verdict::Holds, Verdict::Violated]));
}
