//! Each rule for wires, channels, deadlocks and fairness, on a model that turns on it.

use distinguo::{Cause, Engine, FaultKind, Model, Options, Settings, Verdict};

#[track_caller]
fn assert_fault(text: &str, expected: Option<FaultKind>) {
    let model = Model::parse(text, None, &Settings::new()).unwrap();
    for engine in [Engine::Auto, Engine::Symbolic] {
        let mut options = Options::default();
        (options.engine, options.warnings) = (engine, false);
        let found = distinguo::check(&model, &options).unwrap();
        let kind = found.counterexample.and_then(|it| match it.cause {
            Cause::Fault { kind, .. } => Some(kind),
            _ => None,
        });
        let verdict = if expected.is_some() { Verdict::Violated } else { Verdict::Holds };
        assert_eq!((found.verdict, kind), (verdict, expected), "{engine:?}: {text}");
    }
}

#[test]
fn a_channel_does_what_its_options_say() {
    let network = |options: &str, receiver: &str| {
        format!(
            "machine Two {{ output a, b  initial state S {{ action send -> T {{ emit a; emit b }} }}  final state T {{ }} }}
             machine Sink {{ input a, b  {receiver} }}
             system N {{ part s: Two  part r: Sink  channel c: {options}
                         wire s.a -> r.a via c  wire s.b -> r.b via c }}"
        )
    };
    let in_order = "initial state S { on a -> T }  state T { on b -> U }  final state U { }";
    let reversed =
        "initial state S { defer a  on b -> T }  state T { on a -> U }  final state U { }";
    let lenient = "initial state S { on a  on b -> U }  final state U { on a  on b }";
    for (options, receiver, fault) in [
        ("capacity 2", in_order, None),
        ("capacity 1", in_order, Some(FaultKind::Overflow)),
        ("capacity 2, reordering", in_order, Some(FaultKind::Reception)),
        ("capacity 2, duplicating", in_order, Some(FaultKind::Reception)),
        ("capacity 2, duplicating, reordering", lenient, None),
        ("capacity 2, lossy", lenient, Some(FaultKind::Deadlock)),
        ("capacity 2", reversed, None),
        ("capacity 2, delay 1..=3", in_order, None),
    ] {
        assert_fault(&network(options, receiver), fault);
    }
}

#[test]
fn wires_deliver_within_the_step() {
    let network = |rounds: u32| {
        format!(
            "machine Echo {{ input hit(n: 0..=2000)  output back(n: 0..=2000)  var busy: bool = false
               initial state S {{ on hit(n) {{ busy = n > 0; if busy {{ emit back(n - 1) }} }} }} }}
             system N {{ input go  part e: Echo  wire go -> e.hit({rounds})  wire e.back -> e.hit
                         invariant settled: !e.busy }}"
        )
    };
    assert_fault(&network(3), None);
    assert_fault(&network(1500), Some(FaultKind::Cascade));
}

#[test]
fn timeouts_of_different_parts_race() {
    let network = |late: u32| {
        format!(
            "machine Alarm {{ const AT = 1  output ring  initial state S {{ after AT -> T {{ emit ring }} }}  final state T {{ }} }}
             machine Judge {{ input first, second  initial state S {{ on first -> T }}  final state T {{ on second }} }}
             system N {{ part a: Alarm(AT = 2)  part b: Alarm(AT = {late})  part j: Judge
                         wire a.ring -> j.first  wire b.ring -> j.second }}"
        )
    };
    assert_fault(&network(3), None);
    assert_fault(&network(2), Some(FaultKind::Reception));
}

#[test]
fn only_actions_and_time_are_fair_in_a_machine() {
    let response = Some(FaultKind::Response);
    for (members, limit, fault) in [
        ("action a -> T", "", None),
        ("may action a -> T", "", response),
        ("on go -> T", "", response),
        ("action a -> T  on go { }", "", None),
        ("action a if !x -> T  on go { x = !x }", "", response),
        ("after 3 -> T  on go { }", "", None),
        ("after 3 -> T  on go -> S", "", response),
        ("after 3 -> T", "within 3", None),
        ("after 3 -> T", "within 2.5", response),
    ] {
        let text = format!(
            "machine M {{ input go  var x: bool = false  initial final state S {{ {members} }}  final state T {{ }}
                          response r: is S ~> is T {limit} }}"
        );
        assert_fault(&text, fault);
    }
}

#[test]
fn a_deadlock_is_a_fault_only_where_the_model_speaks_of_ends() {
    let machine = |mark: &str| {
        format!("machine M {{ input go  initial {mark} state S {{ on go -> T }}  state T {{ }} }}")
    };
    assert_fault(&machine("final"), Some(FaultKind::Deadlock));
    assert_fault(&machine(""), None);
}

#[test]
fn fairness_that_no_run_can_have_proves_nothing() {
    let text = "const ROOM = 2
        machine Sender { input done  output frame(n: 0..=2)
            initial state Sending { action resend { for n in 0..3 { emit frame(n) } }  on done -> Done }
            final state Done { on done } }
        machine Receiver { input frame(n: 0..=2)  output done  var next: 0..=3 = 0
            initial final state R { on frame(n) { if n == next { next += 1 }; if next == 3 { emit done } } } }
        system Burst { part s: Sender  part r: Receiver
            channel down: capacity ROOM, lossy  channel up: capacity 1, lossy
            wire s.frame -> r.frame via down  wire r.done -> s.done via up
            response finishes: s is Sending ~> s is Done }";
    let check = |text: &str| {
        distinguo::check(&Model::parse(text, None, &Settings::new()).unwrap(), &Options::default())
            .unwrap()
    };
    let found = check(text);
    assert_eq!(found.verdict, Verdict::Unknown);
    assert!(found.properties.iter().flat_map(|it| &it.reason).any(|it| it.contains("`down`")));
    assert_eq!(check(&text.replace("ROOM = 2", "ROOM = 3")).verdict, Verdict::Holds);
}

#[test]
fn a_simulation_delivers_what_is_due() {
    let text = "machine A { input go  output m  initial final state I { on go { emit m } } }
        machine B { input m  output got  initial final state I { on m { emit got } } }
        system S { input go  output got  part a: A  part b: B  channel c: capacity 1, delay 1..=3
            wire go -> a.go  wire a.m -> b.m via c  wire b.got -> got }";
    let scratch = crate::support::Scratch::new();
    let file = scratch.file("pipe.dgo", text);
    for seed in 0..20 {
        let steps = [serde_json::json!({"input": "go"}), serde_json::json!({"wait": 5})];
        let answers = crate::support::converse(&[&file, "--seed", &seed.to_string()], &steps);
        assert_eq!(answers[1]["outputs"][0]["output"], "got", "{answers:?}");
    }
}
