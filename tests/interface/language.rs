//! What each part of an `interface` item means, and the mistakes that are refused.

use distinguo::{Fate, InterfaceSuite, Model, Settings, Stimulus};

use crate::{classes, suite};

/// Each test on a line, without its outputs.
fn lines(suite: &InterfaceSuite) -> Vec<String> {
    let line = |test: &Vec<distinguo::Step>| {
        test.iter().map(|step| step.stimulus.to_string()).collect::<Vec<_>>().join("; ")
    };
    suite.tests().iter().map(line).collect()
}

fn sends(suite: &InterfaceSuite, steps: &str) -> bool {
    lines(suite).iter().any(|line| line.contains(steps))
}

#[test]
fn classes_come_from_ranges_gaps_and_types() {
    let suite = suite(
        "const MAX = 9  enum Gear { Low, High, Reverse }
        machine M {
            input a(x: int, t: real), b(gear: Gear), c(n: 1..=3, on: bool), d(cells: [0..=1; 2])
            output ok
            initial state S { otherwise { emit ok } }
        }
        interface M {
            a { x: cold -5..=-1, MAX - 1..=MAX  t: warm (0, 1.5] }
            b { gear: Low, High }
        }",
    );
    let expected = "a x.cold, a x.valid, a t.warm, a x.too_small, a x.between, a x.too_large, \
        a t.too_small, a t.too_large, b gear.Low, b gear.High, b gear.other, c n.valid, c on.false, \
        c on.true, c n.too_small, c n.too_large, d normal";
    assert_eq!(classes(&suite, Fate::Covered).join(", "), expected);
    for sent in ["a(-6,", "a(0,", "a(7,", "a(10,", ", 0)", ", 0.01)", ", 1.51)", "b(Reverse)"] {
        assert!(sends(&suite, sent), "{sent} in {:#?}", lines(&suite));
    }
    let last = suite.tests().iter().filter_map(|test| test.last());
    assert_eq!(
        last.filter(|step| step.outputs.is_none()).count(),
        2,
        "c(0) and c(4) are out of type"
    );
}

#[test]
fn the_solver_finds_a_way_that_the_fields_do_not_give() {
    let suite = suite(
        "machine Safe {
            input dial(code: 0..=9999), open(force: 1..=5)
            output click(right: bool), opened
            initial state Shut {
                on dial(c) if 3 * c == 3702 -> Free { emit click(true) }
                on dial(_) else { emit click(false) }
            }
            state Free { on open(_) at [7, 8] { emit opened }  on dial(c) if c > 9999 -> Shut }
        }
        interface Safe { open { needs click(true) } }",
    );
    assert!(sends(&suite, "dial(1234)") && sends(&suite, "open(6)"), "{:#?}", lines(&suite));
    let missed: Vec<_> = suite.goals().iter().filter(|goal| goal.fate != Fate::Covered).collect();
    assert!(
        matches!(missed[..], [only] if only.fate == Fate::Infeasible && only.line == 8),
        "{missed:?}"
    );
}

#[test]
fn a_late_signal_is_timed_from_its_cue_across_a_timeout() {
    let text = "
        machine M {
            input ask, reply  output sent, done, gave_up
            initial state Idle { on ask -> Waiting { emit sent } }
            state Waiting { on reply -> Idle { emit done }  after 3 -> Lost { emit gave_up } }
            state Lost { otherwise { } }
        }
        interface M { reply { at [1, 3) since sent  step 0.25  needs sent } }";
    let timed = suite(text);
    assert_eq!(classes(&timed, Fate::Covered).len(), 4);
    for steps in ["ask; wait 0.75; reply", "wait 2.75; reply", "ask; wait 3; reply"] {
        assert!(sends(&timed, steps), "{steps} in {:#?}", lines(&timed));
    }
    let by_state = suite(&text.replace("since sent", ""));
    assert_eq!(classes(&by_state, Fate::Infeasible), ["reply time.too_late"]);
}

#[test]
fn a_silent_refusal_is_followed_up_to_an_output() {
    let suite = suite(
        "machine M {
            input set(x: int)  output ok
            initial state A { on set(x) if 0 <= x && x <= 9 -> B { emit ok }  otherwise { } }
            state B { }
        }
        interface M { set { x: 0..=9 } }",
    );
    assert!(
        suite.tests().iter().all(|test| test.last().unwrap().outputs.as_ref().unwrap().len() == 1)
    );
}

#[test]
fn a_written_automaton_gives_one_class_for_each_covering_chain() {
    let suite = suite(
        "machine M { input go, s(x: int) periodic  output up  initial state A { otherwise { emit up } } }
        interface M {
            s {
                every [4, 6]
                initial state Entry { on go -> Value }
                state Value { normal low -> Period { x: 1 }  normal high -> Period { x: 2 } }
                state Period { abnormal slow { every 8 }  normal steady }
            }
        }",
    );
    let expected = ["go normal", "s low.steady", "s low.slow", "s high.steady"];
    assert_eq!(classes(&suite, Fate::Covered), expected);
    for test in suite.tests() {
        assert!(matches!(&test[0].stimulus, Stimulus::Input(first) if first.name == "go"));
    }
    assert!(sends(&suite, "s(1) every 8"));
}

#[test]
fn a_system_waits_for_the_outputs_of_its_last_machine() {
    let suite = suite(include_str!("../../examples/gear.dgo"));
    assert!(classes(&suite, Fate::Covered).contains(&"trim turned.left".into()));
    assert!(suite.goals().iter().all(|goal| goal.fate == Fate::Covered));
    for test in suite.tests() {
        let locked =
            |step: &distinguo::Step| step.outputs.iter().flatten().any(|out| out.name == "locked");
        let mut before = test.iter().take_while(|step| !locked(step));
        assert!(before.all(|step| !step.stimulus.to_string().starts_with("trim")));
    }
}

#[test]
fn many_constraint_inputs_are_gathered_without_detours() {
    let (mut machine, mut interface) = (String::new(), String::new());
    for phase in 0..12 {
        let (initial, next) = (if phase == 0 { "initial" } else { "" }, (phase + 1) % 12);
        machine += &format!(
            "input a{phase}, b{phase}, c{phase}, go{phase}  output x{phase}, y{phase}, z{phase}
            {initial} state P{phase} {{ on a{phase} {{ emit x{phase} }}  on b{phase} {{ emit y{phase} }}
                on c{phase} {{ emit z{phase} }}  on go{phase} -> P{next} }}\n"
        );
        interface += &format!("go{phase} {{ needs x{phase}, y{phase} }}\n");
    }
    let mut options = distinguo::InterfaceOptions::default();
    options.selection = distinguo::Selection::Greedy;
    let model = crate::model(&format!("machine M {{ {machine} }} interface M {{ {interface} }}"));
    let suite = distinguo::interface_suite(&model, &options).unwrap();
    assert!(suite.goals().iter().all(|goal| goal.fate == Fate::Covered));
    assert_eq!(suite.tests().iter().map(Vec::len).max(), Some(36));
}

#[test]
fn mistakes_are_named() {
    let machine = "machine M { input a(x: 0..=9, cells: [bool; 2]), p periodic  output o(n: int)
        initial state S { } }";
    for (interface, message) in [
        ("N { }", "there is no machine or system `N`"),
        ("M { } interface M { }", "declared on line"),
        ("M { b { } }", "there is no input `b`"),
        ("M { a { } a { } }", "declared on line"),
        ("M { a { y: 1 } }", "there is no argument `y`"),
        ("M { a { cells: true } }", "an array has no classes"),
        ("M { a { x: 5..=1 } }", "holds nothing"),
        ("M { a { x: 1.5 } }", "expected"),
        ("M { a { x: 1 x: 2 } }", "given already"),
        ("M { a { x: big 1, big 2 } }", "two classes are called `x.big`"),
        ("M { a { every [1, 2] } }", "declared `periodic`"),
        ("M { p { every 0 } }", "holds nothing"),
        ("M { p { at [-2, -1] } }", "holds nothing"),
        ("M { p { step 0 } }", "above 0"),
        ("M { p { needs q } }", "there is no output or input `q`"),
        ("M { p { needs o(1, 2) } }", "argument"),
        ("M { p { needs a.x.huge } }", "has no class `x.huge`"),
        ("M { p { needs a(1) } }", "narrowed by its class"),
        ("M { p { evry [1, 2] } }", "`every`"),
        ("M { p { abnormal odd -> S } }", "only a segment inside"),
        ("M { p { state A { normal n } } }", "no `initial state`"),
        ("M { p { initial state A { } } }", "no segment"),
        ("M { p { initial state A { normal n -> B } } }", "there is no state `B`"),
        ("M { p { initial state A { normal n -> A } } }", "closes a cycle"),
        ("M { p { initial state A { normal n } state B { normal m } } }", "no chain"),
        ("M { p { at (", "expected"),
    ] {
        let text = format!("{machine} interface {interface}");
        let error = Model::parse(&text, None, &Settings::new()).expect_err(interface).to_string();
        assert!(error.contains(message), "{interface}: {error}");
    }
}

#[test]
fn values_count_where_they_are_read_and_not_where_all_are_refused() {
    let suite = suite(
        "machine V { input start, speed(v: int) output ready, ok, bad
            initial state Off { on start -> On { emit ready } on speed(_) { emit bad } }
            state On { on speed(v) if v >= 0 && v <= 9 { emit ok } on speed(_) else { emit bad } } }
        interface V { speed { v: 0..=9 } }",
    );
    for word in ["speed(-1)", "speed(0)", "speed(9)", "speed(10)"] {
        let after_start =
            |line: &String| line.split_once("start").is_some_and(|it| it.1.contains(word));
        assert!(lines(&suite).iter().any(after_start), "{word}: {:?}", lines(&suite));
    }
}

#[test]
fn the_tests_of_a_faulty_model_avoid_its_fault() {
    let suite = suite(
        "machine Tank {
            input fill(litres: 1..=3)  output level(litres: int)
            var held: 0..=4 = 0
            initial state Open { on fill(l) { held += l; emit level(held) } }
        }",
    );
    assert!(suite.warning().is_some_and(|note| note.contains("the model is faulty")));
    assert_eq!(classes(&suite, Fate::Covered).len(), 3);
    let levels = suite.tests().iter().flatten().flat_map(|step| step.outputs.iter().flatten());
    assert!(levels.map(ToString::to_string).all(|level| level.as_str() <= "level(4)"));
}

#[test]
fn what_happens_at_the_start_counts_for_every_test() {
    let suite = suite(
        "machine Boot { input go  output ready, went  init { emit ready }  initial state S { on go { emit went } } }
        machine Lamp {
            input ready, went  output lit, done
            initial state Off { on ready -> On { emit lit } }
            state On { on went { emit done } }
        }
        system Panel = Boot -> Lamp
        interface Panel { go { needs lit } }",
    );
    assert!(suite.goals().iter().all(|goal| goal.fate == Fate::Covered));
    assert_eq!(lines(&suite), ["go"]);
}
