//! The rules of the language that a verdict depends on, one small model each.

use distinguo::Verdict::{Holds, Violated};
use distinguo::{Cause, Engine, FaultKind, Options, Verdict, WarningKind, check, conforms, equiv};

use crate::model;

fn options() -> Options {
    let mut options = Options::default();
    options.engine = Engine::Symbolic;
    options
}

/// `equiv A B`, `conforms A B` and `conforms B A`, for two machines given by their members.
fn compare(a: &str, b: &str) -> [Verdict; 3] {
    let text = format!("enum One {{ Red, Green }} machine A {{ {a} }} machine B {{ {b} }}");
    let (a, b) = (model(&text, "A"), model(&text, "B"));
    [equiv(&a, &b, &options()), conforms(&a, &b, &options()), conforms(&b, &a, &options())]
        .map(|answer| answer.unwrap().verdict)
}

fn fault(members: &str) -> Option<(FaultKind, usize)> {
    let answer = check(&model(&format!("machine M {{ {members} }}"), "M"), &options()).unwrap();
    assert_ne!(answer.verdict, Verdict::Unknown, "{members}");
    answer.counterexample.map(|found| match found.cause {
        Cause::Fault { kind, .. } if found.shortest => (kind, found.inputs()),
        _ => panic!("{found:?}"),
    })
}

#[test]
fn each_kind_of_fault_is_found_with_the_fewest_inputs() {
    let counter =
        "input up, go(n: int) output out(n: 0..=1) var c: int = 0 var cells: [int; 3] = 0 timer t";
    for (rest, expected) in [
        ("} invariant i: c < 2", (FaultKind::Invariant, 2)),
        ("} invariant i: c > 0", (FaultKind::Invariant, 0)),
        ("on go(n) { assert n != 77 || c == 0 } }", (FaultKind::Assertion, 2)),
        ("on go(_) { emit out(c) } }", (FaultKind::Range, 3)),
        ("on go(_) { cells[c] = 1 } }", (FaultKind::Index, 4)),
        ("on go(n) if n / (c - 1) > 0 { } }", (FaultKind::Division, 2)),
        ("on go(n) if n > 5 { } on go(n) if n < c + 5 { } }", (FaultKind::Overlap, 3)),
        ("on go(_) { start t = 2 - c } expiry t { } }", (FaultKind::Deadline, 3)),
    ] {
        assert_eq!(
            fault(&format!("{counter} initial state S {{ on up {{ c += 1 }} {rest}")),
            Some(expected),
            "{rest}"
        );
    }
}

#[test]
fn operators_evaluate_only_what_they_need_and_divide_as_euclid_does() {
    let body = "assert n == 0 || 6 / n <= 6  assert -7 % 3 == 2 && -7 / 3 == -3 && n % -4 >= 0
        assert (if n != 0 { n / n } else { 1 }) == 1  assert n / 2.0 * 2 == n";
    assert_eq!(
        fault(&format!("input go(n: -9..=9) initial state S {{ on go(n) {{ {body} }} }}")),
        None
    );
}

#[test]
fn unspecified_inputs_count_for_equivalence_and_only_one_way_for_conformance() {
    let total = "input a(n: int) output x initial state S { on a(_) { emit x } }";
    let partial = "input a(n: int) output x initial state S { on a(n) if n > 0 { emit x } }";
    let narrow = "input a(n: 0..=9) output x initial state S { otherwise { emit x } }";
    let wider = "input a(n: real), b output x initial state S { otherwise { emit x } }";
    assert_eq!(compare(partial, total), [Violated, Holds, Violated]);
    assert_eq!(compare(narrow, total), [Violated, Holds, Violated]);
    assert_eq!(compare(total, wider), [Violated, Holds, Violated]);
}

#[test]
fn outputs_compare_by_name_and_value_in_order() {
    let with = |outputs: &str, body: &str| {
        format!("input a(n: int) output {outputs} initial state S {{ on a(n) {{ {body} }} }}")
    };
    assert_eq!(
        compare(
            &with("x(n: int), y", "emit x(n) emit y"),
            &with("y, x(r: real)", "emit x(n * 1.0) emit y")
        )[0],
        Holds
    );
    assert_eq!(
        compare(&with("x, y", "emit x emit y"), &with("x, y", "emit y emit x"))[0],
        Violated
    );
    assert_eq!(
        compare(&with("x(n: int)", "emit x(1)"), &with("x(b: bool)", "emit x(true)"))[0],
        Violated
    );
    assert_eq!(
        compare(&with("x(n: int)", "emit x(0)"), &with("x(c: One)", "emit x(Red)"))[0],
        Violated
    );
    let holes = with("x, y", "if n > 0 { emit x } emit y if n <= 0 { emit y }");
    assert_eq!(
        compare(&holes, &with("x, y", "if n > 0 { emit x } else { emit y } emit y"))[0],
        Holds
    );
}

#[test]
fn enum_values_of_two_files_compare_by_name() {
    let machine = |values| {
        format!("enum C {{ {values} }} machine M {{ input a(c: C) output x(c: C)
        initial state S {{ on a(c) if c == Red {{ emit x(Green) }} on a(c) else {{ emit x(c) }} }} }}")
    };
    let verdict = |a, b| {
        equiv(&model(&machine(a), "M"), &model(&machine(b), "M"), &options()).unwrap().verdict
    };
    assert_eq!(verdict("Red, Green, Blue", "Blue, Green, Red"), Holds);
    assert_eq!(verdict("Red, Green", "Green, Blue, Red"), Violated);
}

#[test]
fn params_of_one_name_are_one_value() {
    let with = |clause: &str, value: &str| {
        format!(
            "param p: int where {clause} input a output x(n: int) initial state S {{ on a {{ emit x({value}) }} }}"
        )
    };
    assert_eq!(compare(&with("p == 3", "p"), &with("p >= 3 && p < 4", "3")), [Holds; 3]);
    assert_eq!(compare(&with("p >= 3", "p"), &with("p > 2", "3")), [Violated; 3]);
    assert_eq!(compare(&with("p == 3", "3"), &with("p <= 3", "p")), [Violated, Holds, Violated]);
}

#[test]
fn a_difference_between_grid_points_is_found() {
    let with = |end| {
        format!(
            "input a output x, y initial state S {{ on a at (1, {end}) {{ emit x }} on a else {{ emit y }} }}"
        )
    };
    assert_eq!(compare(&with("1.25"), &with("1.26"))[0], Violated);
}

#[test]
fn timers_fire_in_order_and_before_after() {
    let timers = "input go output x, y, z timer first, second initial state Idle { on go -> Wait { start second = 2 start first = 2 } }
        state Wait { expiry first { emit x } expiry second { emit y } after 2 -> Idle { emit z } }";
    let plain = "input go output x, y, z initial state Idle { on go -> Wait } state Wait { after 2 -> Idle { emit x emit y emit z } }";
    assert_eq!(compare(timers, plain)[0], Holds);
    let cancelled = timers.replace("{ emit x }", "{ emit x stop second }");
    assert_eq!(compare(&cancelled, &plain.replace("emit y", ""))[0], Holds);
}

#[test]
fn one_broken_invariant_does_not_hide_another() {
    let text = "machine M { input up var c: int = 0 initial state S { on up { c += 1 } }
        invariant early: c < 2  invariant late: c < 5  invariant never: c >= 0 }";
    let answer = check(&model(text, "M"), &options()).unwrap();
    assert_eq!(
        answer.properties.iter().map(|property| property.verdict).collect::<Vec<_>>(),
        [Violated, Violated, Holds]
    );
    assert_eq!(answer.counterexample.unwrap().inputs(), 2);
}

#[test]
fn warnings_come_with_an_example_or_a_proof() {
    let text = "machine M { input up, peek var c: int = 0 initial state S {
        on up { c += 2 }
        on peek if c < 0 { }
        on peek if 0 <= c && c < 4 { } } }";
    let answer = check(&model(text, "M"), &options()).unwrap();
    let warnings: Vec<_> =
        answer.warnings.iter().map(|w| (w.kind, w.line, w.example.len())).collect();
    assert_eq!(
        (answer.verdict, warnings),
        (Holds, vec![(WarningKind::Unspecified, 1, 3), (WarningKind::Dead, 3, 0)])
    );
}

#[test]
fn a_message_that_its_receiver_lacks_is_reported() {
    let text = "machine A { input go output m(n: int) initial state S { on go { emit m(5) } } }
        machine B { input m(n: 0..=3) initial state S { otherwise { } } } system Line = A -> B";
    let answer = check(&model(text, "Line"), &options()).unwrap();
    assert!(
        answer.warnings.iter().any(|warning| warning.message.contains("of B can get a message")),
        "{answer:?}"
    );
}

#[test]
fn rewrites_that_need_finer_invariants_are_proved() {
    let ring = "input put(d: int), get output got(d: int), no var cells: [int; 3] = 0 var head: 0..=2 = 0 var size: 0..=3 = 0
        initial state S { on put(d) if size < 3 { cells[(head + size) % 3] = d size += 1 }
        on get if size > 0 { emit got(cells[head]) head = (head + 1) % 3 size -= 1 } otherwise { emit no } }";
    let shifting = "input put(d: int), get output got(d: int), no var cells: [int; 3] = 0 var size: int = 0
        initial state S { on put(d) if size < 3 { cells[size] = d size += 1 }
        on get if size > 0 { emit got(cells[0]) for i in 0..2 { cells[i] = cells[i + 1] } size -= 1 } otherwise { emit no } }";
    assert_eq!(compare(ring, shifting)[0], Holds);
    let growing = "input tick output at(n: int) var n: int = 0 initial state S { on tick { n += 1 emit at(n % 1000) } }";
    let wrapping = "input tick output at(n: int) var n: int = 0 initial state S { on tick { n = if n == 999 { 0 } else { n + 1 } emit at(n) } }";
    assert_eq!(compare(growing, wrapping)[0], Holds);
    let average = |body| {
        format!("input put(x: 0..=99) output total(n: int) var a: [0..=99; 14] = 0 var at: 0..=13 = 0 var t: int = 0
        initial state S {{ on put(x) {{ t += x - a[at] a[at] = x at = (at + 1) % 14 emit total({body}) }} }}")
    };
    assert_eq!(compare(&average("t"), &average("sum i in 0..14 { a[i] }"))[0], Holds);
}

#[test]
fn a_fault_behind_many_right_inputs_in_a_row_is_found() {
    let text = "machine M { input key(k: int), other var c: int = 0 initial state S {
        on key(k) if k == 3 * c + 1 { c += 1 } otherwise { c = 0 } } invariant shut: c < 20000 }";
    assert_eq!(
        check(&model(text, "M"), &options()).unwrap().counterexample.unwrap().inputs(),
        20_000
    );
}

#[test]
fn the_loaded_z3_is_recent_enough() {
    let version: Vec<u32> = distinguo_solvers::z3_version()
        .split('.')
        .take(2)
        .map(|part| part.parse().unwrap())
        .collect();
    assert!(version >= vec![5, 3], "{version:?}");
}

#[test]
fn values_beyond_64_bits_are_not_left_out() {
    let (least, most) = (i128::from(i64::MIN), i128::from(i64::MAX));
    for (range, wrong) in [(most - 2..=most + 2, most + 1), (least - 2..=least + 2, least - 1)] {
        let (low, high) = range.into_inner();
        for members in [
            format!(
                "input put(x: {low}..={high}) initial state S {{ on put(x) {{ assert x - 1 != {wrong} - 1 }} }}"
            ),
            format!(
                "param x: {low}..={high} input go initial state S {{ on go {{ assert x % 5 != {wrong} % 5 }} }}"
            ),
        ] {
            let model = model(&format!("machine M {{ {members} }}"), "M");
            let mut options = Options::default();
            assert_eq!(check(&model, &options).unwrap().verdict, Violated, "{members}");
            options.engine = Engine::Explicit;
            assert_ne!(check(&model, &options).unwrap().verdict, Holds, "{members}");
        }
    }
}

#[test]
fn no_proof_rests_on_an_undecided_invariant() {
    let text = "machine M { input tick  var n: int = 0  initial state S { on tick { n += 1 } }
        invariant a: n < 1_000_000_000  invariant b: n < 1_000_000_005 }";
    let mut options = options();
    options.timeout = std::time::Duration::from_secs(1);
    let answer = check(&model(text, "M"), &options).unwrap();
    assert_eq!(Vec::from_iter(answer.properties.iter().map(|p| p.verdict)), [Verdict::Unknown; 2]);
}

#[test]
fn no_proof_rests_on_params_that_may_not_exist() {
    let machine = "param p: real where p * p == 2  input go  initial state S { on go { } }";
    let model = model(&format!("machine M {{ {machine} }}"), "M");
    assert_eq!(check(&model, &options()).unwrap().verdict, Verdict::Unknown);
    assert_eq!(equiv(&model, &model, &options()).unwrap().verdict, Verdict::Unknown);
}

#[test]
fn integers_widen_in_lists_and_around_inf() {
    assert_eq!(
        fault("const RATE = [1, 2.5] initial state S { } invariant i: RATE[0] / 2 == 0.5"),
        None
    );
    let deadline = "if true { if idle { inf } else { 3 } } else { 2.5 }";
    assert_eq!(
        fault(&format!("var idle: bool = true initial state S {{ after {deadline} {{ }} }}")),
        None
    );
}

#[test]
fn a_system_can_be_part_of_another() {
    let text = "system Nested = Front -> C  system Front = A -> B  system Flat = A -> B -> C
        machine A { input a output b initial state S { on a { emit b; emit b } } }
        machine B { input b output c initial state S { on b { emit c } } }
        machine C { input c output d initial state S { on c -> T } state T { on c -> S { emit d } } }";
    let same =
        |other| equiv(&model(text, "Nested"), &model(text, other), &options()).unwrap().verdict;
    assert_eq!([same("Flat"), same("Front")], [Holds, Violated]);
}

#[test]
fn a_timer_is_run_down_while_pings_are_answered() {
    let text = std::fs::read_to_string("examples/mqtt.dgo").unwrap();
    let text = text.replacen("expiry resend {", "expiry resend { assert keep_alive > 1;", 1);
    let settings = distinguo::Settings::new().set("keep_alive", 1).set("RESEND", 60);
    let client = distinguo::Model::parse(&text, Some("Client"), &settings).unwrap();
    assert_eq!(check(&client, &options()).unwrap().verdict, Violated);
}

#[test]
fn timers_that_restart_each_other_are_proved_to_stay_in_phase() {
    let members = "input go timer beat, end
        initial state Off { on go -> On { start beat = 1; start end = 200 } }
        state On { expiry beat { start beat = 1 }  expiry end -> Off { assert remaining(beat) == 1; stop beat } }";
    assert_eq!(fault(members), None);
}

#[test]
fn a_64_bit_counter_is_still_simulated() {
    let members = "input add var n: -9223372036854775808..=9223372036854775807 = 0
        initial state S { on add { n += 1; assert n < 5000 } }";
    let answer = check(&model(&format!("machine M {{ {members} }}"), "M"), &options()).unwrap();
    assert_eq!(answer.counterexample.map(|found| found.inputs()), Some(5000));
}
