//! The encoder and the engines against the interpreter, on random machines.
//!
//! `DISTINGUO_SEEDS=N` runs N times as many.

mod generator;
mod networks;
mod obstacles;
mod sizes;

use std::collections::{BTreeSet, VecDeque};

use distinguo_solvers::reach::{Action, System, TargetId};
use distinguo_solvers::{Number, Sort, Substitution, Term, with_deep_stack};
use generator::{Features, Generator};
use rustc_hash::FxHashSet;

use super::{WarningKind, check, conforms, equiv};
use crate::interpreter::Interpreter;
use crate::query::{
    Cause, Counterexample, Ending, Engine, Event, Options, Question, Relation, Run, Trace, Verdict,
};
use crate::step::{Message, Params, Stimulus, Value};
use crate::{Model, Settings};

fn seeds(count: u64) -> std::ops::Range<u64> {
    0..count * std::env::var("DISTINGUO_SEEDS").map_or(1, |times| times.parse().unwrap())
}

/// A machine or a system, a near copy of it, and the text of both.
fn pair(seed: u64, timed: bool) -> (Model, Model, String) {
    let features = Features { timed, risky: seed.is_multiple_of(3) };
    let text = |twist| {
        let mut generator = Generator::new(seed, features, twist);
        let first = generator.machine("M");
        if seed % 4 == 1 {
            format!("{first}{}system S = M -> N\n", generator.machine("N"))
        } else {
            first
        }
    };
    let texts = [text(None), text(Some(fastrand::Rng::with_seed(seed).usize(..150)))];
    let [a, b] = texts.each_ref().map(|text| {
        Model::parse(text, None, &Settings::new()).unwrap_or_else(|error| panic!("{error}"))
    });
    (a, b, format!("seed {seed}\n{}", texts.join("\n")))
}

fn inputs() -> Vec<Stimulus> {
    let b = |value: i64| Message::new("b", vec![Value::Number(value.into())]);
    [Message::new("a", vec![]), b(0), b(1), b(2)].map(Stimulus::Input).into()
}

fn half() -> Number {
    "0.5".parse().unwrap()
}

fn take(
    question: &Question,
    from: &[crate::interpreter::Configuration],
    stimuli: &[Stimulus],
) -> Ending {
    let run = Run {
        scripts: Vec::new(),
        cycle: None,
        params: Params::new(),
        stimuli: stimuli.to_vec(),
        shortest: false,
    };
    Trace::new(&Question { from, ..*question }, run).unwrap().ending
}

/// The fewest inputs before a violation, by interpreting everything on a grid of half units.
/// The search ends early in a large space, and then says so.
fn brute_force(question: &Question) -> (Option<usize>, bool) {
    let Ending::Open(start) = take(question, &[], &[]) else { return (Some(0), true) };
    let waits = question.first.is_timed().then(|| Stimulus::Wait(half()));
    let (mut queue, mut seen, mut best) =
        (VecDeque::from([(start, 0)]), FxHashSet::default(), None);
    while let Some((now, length)) = queue.pop_front() {
        if best.is_some_and(|best| best <= length) || !seen.insert(now.clone()) {
            continue;
        }
        if seen.len() > 3_000 {
            return (best, false);
        }
        for stimulus in waits.iter().cloned().chain(inputs()) {
            let longer = length + usize::from(matches!(stimulus, Stimulus::Input(_)));
            match take(question, &now, &[stimulus]) {
                Ending::Open(next) if longer == length => queue.push_front((next, length)),
                Ending::Open(next) => queue.push_back((next, longer)),
                Ending::Violation(..) => best = Some(longer.min(best.unwrap_or(longer))),
                Ending::Unspecified(_) => {}
            }
        }
    }
    (best, true)
}

/// Evaluates an action, and returns whether it is allowed and proceeds, and the targets it hits.
fn evaluate(
    system: &System,
    action: &Action,
    state: &mut [Term],
    inputs: &[Number],
) -> (bool, bool, Vec<TargetId>) {
    let inputs = inputs.iter().map(|value| Term::number(value.clone(), Sort::Int));
    let variables =
        system.variables.iter().chain(&action.inputs).map(|variable| variable.term.clone());
    let mut values: Substitution = variables.zip(state.iter().cloned().chain(inputs)).collect();
    action.updates.iter().for_each(|(at, value)| state[*at] = values.apply(value));
    let hits =
        action.hits.iter().filter(|hit| values.apply(&hit.1).is_true()).map(|hit| hit.0).collect();
    (values.apply(&action.enabled()).is_true(), values.apply(&action.proceeds).is_true(), hits)
}

#[test]
fn the_encoding_takes_each_step_as_the_interpreter_does() {
    let mut endings = BTreeSet::new();
    for seed in seeds(150) {
        let (a, b, text) = pair(seed, seed % 5 < 3);
        let relation = if seed % 2 == 0 { Relation::Equivalent } else { Relation::Conforms };
        let (question, mut events) = (Question::comparing(&a, &b, relation), Vec::new());
        let mut watch = |event| {
            events.push(event);
            Some(TargetId(events.len() - 1))
        };
        let system = with_deep_stack(|| {
            question.encode(&crate::Budget::unlimited(), &mut watch).unwrap().system
        });
        let interpreters = [&a, &b].map(|model| Interpreter::new(model, &Params::new()).unwrap());
        let mut rng = fastrand::Rng::with_seed(seed);
        for _ in 0..6 {
            let mut state = vec![Term::int(0); system.variables.len()];
            let (mut outcome, mut ending) =
                (evaluate(&system, &system.start, &mut state, &[]), take(&question, &[], &[]));
            for _ in 0..25 {
                let happened: Vec<Event> =
                    outcome.2.iter().map(|target| events[target.0]).collect();
                assert_eq!(
                    (outcome.0, outcome.1),
                    (true, matches!(ending, Ending::Open(_))),
                    "{ending:?} {text}"
                );
                let is_fault = |event: &Event| matches!(event, Event::Fault { .. });
                let now = match ending {
                    Ending::Open(now) => now,
                    Ending::Unspecified(_) => {
                        assert!(
                            !happened.iter().any(|e| is_fault(e) || *e == Event::Difference),
                            "{text}"
                        );
                        endings.insert("unspecified".into());
                        break;
                    }
                    Ending::Violation(_, None) => {
                        assert!(
                            happened.contains(&Event::Difference) && !happened.iter().any(is_fault),
                            "{text}"
                        );
                        endings.insert("difference".into());
                        break;
                    }
                    Ending::Violation(_, Some(fault)) => {
                        let same = |e: &Event| matches!(e, Event::Fault { kind, span, .. } if (*kind, *span) == (fault.kind, fault.span));
                        assert!(happened.iter().any(same), "{fault:?} {happened:?} {text}");
                        endings.insert(format!("{:?}", fault.kind));
                        break;
                    }
                };
                assert!(
                    happened.iter().all(|event| matches!(event, Event::Fired { .. })),
                    "{text}"
                );
                let which = rng.usize(..system.actions.len());
                let next =
                    interpreters.iter().zip(&now).filter_map(|(i, now)| i.next_timeout(now)).min();
                let (stimulus, values) = match (which, rng.usize(..3)) {
                    (0, _) => (inputs().remove(0), vec![]),
                    (1, value) => (inputs().remove(1 + value), vec![(value as i64).into()]),
                    (_, halves) => {
                        let delay = next
                            .into_iter()
                            .chain([&half() * &(1 + halves as i64 * 2).into()])
                            .min()
                            .unwrap();
                        (Stimulus::Wait(delay.clone()), vec![delay])
                    }
                };
                outcome = evaluate(&system, &system.actions[which], &mut state, &values);
                ending = take(&question, &now, &[stimulus]);
            }
        }
    }
    assert!(endings.len() == 9, "only {endings:?} were met");
}

fn assert_agreement(
    (question, (fewest, complete)): &(Question, (Option<usize>, bool)),
    verdict: Verdict,
    found: Option<&Counterexample>,
    engine: Engine,
    text: &str,
) {
    let exact = *complete && !question.first.is_timed();
    match (verdict, found) {
        (Verdict::Holds, _) => assert_eq!(*fewest, None, "{engine:?} {text}"),
        (Verdict::Violated, Some(found)) => {
            assert!(!exact || fewest.is_some() && found.shortest, "{engine:?} {text}");
            assert!(
                !found.shortest || fewest.is_none_or(|fewest| found.inputs() <= fewest),
                "{engine:?} {text}"
            );
        }
        _ => assert!(!exact && fewest.is_none(), "{engine:?} is undecided on {text}"),
    }
}

fn compare_engines(timed: bool, count: u64) {
    let mut verdicts = BTreeSet::new();
    for seed in seeds(count) {
        let (a, b, text) = pair(seed, timed);
        let relation = if seed % 2 == 0 { Relation::Equivalent } else { Relation::Conforms };
        let questions = [Question::about(&a), Question::comparing(&a, &b, relation)];
        let [alone, both] = questions.map(|question| (question, brute_force(&question)));
        for engine in [Engine::Symbolic, Engine::Explicit] {
            // Where an answer is required, the machine's speed must not decide the test.
            let options = |(_, (fewest, _)): &(Question, (Option<usize>, bool))| {
                let seconds = match engine {
                    Engine::Explicit if timed => 0.2,
                    _ if timed && fewest.is_none() => 1.0,
                    _ => 120.0,
                };
                let timeout = std::time::Duration::from_secs_f64(seconds);
                Options { engine, warnings: false, timeout, ..Options::default() }
            };
            let checked = check(&a, &options(&alone)).unwrap();
            let compare = if seed % 2 == 0 { equiv } else { conforms };
            let compared = compare(&a, &b, &options(&both)).unwrap();
            for (known, verdict, found) in [
                (&alone, checked.verdict, &checked.counterexample),
                (&both, compared.verdict, &compared.counterexample),
            ] {
                if !timed || engine == Engine::Symbolic || verdict != Verdict::Unknown {
                    assert_agreement(known, verdict, found.as_ref(), engine, &text);
                }
            }
            let difference = compared
                .counterexample
                .map(|found| matches!(found.cause, Cause::Difference { .. }));
            verdicts.extend([(checked.verdict, None), (compared.verdict, difference)]);
        }
    }
    assert!(
        verdicts.contains(&(Verdict::Holds, None))
            && verdicts.contains(&(Verdict::Violated, Some(true)))
    );
}

#[test]
fn both_engines_agree_with_brute_force_on_data() {
    compare_engines(false, 14);
}

#[test]
fn both_engines_agree_with_brute_force_on_time() {
    compare_engines(true, 8);
}

#[test]
fn both_engines_give_the_same_warnings() {
    let mut dead = 0;
    for seed in seeds(6).map(|seed| 12 * seed + 2) {
        let (model, _, text) = pair(seed, false);
        let [symbolic, explicit] = [Engine::Symbolic, Engine::Explicit].map(|engine| {
            let answer = check(&model, &Options { engine, ..Options::default() }).unwrap();
            let warnings = answer
                .warnings
                .into_iter()
                .map(|warning| (warning.kind, warning.line, warning.message));
            (warnings.collect::<BTreeSet<_>>(), answer.undecided_warnings)
        });
        assert!(explicit.1 == 0 && symbolic.0.is_subset(&explicit.0), "{text}");
        assert!(symbolic.0.len() + symbolic.1 >= explicit.0.len(), "{text}");
        dead += symbolic.0.iter().filter(|warning| warning.0 == WarningKind::Dead).count();
    }
    assert!(dead > 0);
}

/// Unfolding takes the values of a wide input in batches, which narrow ones never reach.
#[test]
fn both_engines_agree_on_wide_inputs() {
    let mut verdicts = std::collections::BTreeSet::new();
    for seed in seeds(30) {
        let model = |twist| {
            let text =
                Generator::new(seed, Features { timed: false, risky: false }, twist).machine("M");
            let text = text.replace("input a, b(v: 0..=2)", "input a, b(v: -150..=150)");
            Model::parse(&text, None, &Settings::new()).unwrap()
        };
        let (a, b) = (model(None), model(Some(fastrand::Rng::with_seed(seed).usize(..150))));
        let [explicit, symbolic] = [Engine::Explicit, Engine::Symbolic].map(|engine| {
            let answer = equiv(&a, &b, &Options { engine, ..Options::default() }).unwrap();
            (answer.verdict, answer.counterexample.map(|found| found.inputs()))
        });
        assert_eq!(explicit, symbolic, "seed {seed}");
        verdicts.insert(explicit.0);
    }
    assert_eq!(verdicts, [Verdict::Holds, Verdict::Violated].into());
}
