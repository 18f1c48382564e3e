//! Models whose params give sizes.

use distinguo::{Model, Options, Settings, Value, Verdict, check, conforms, equiv};

use crate::model;
use crate::support::{BINARY, Scratch, distinguo};

fn size(params: &distinguo::Params) -> Value {
    params["n"].clone()
}

#[test]
fn a_fault_is_shown_at_the_smallest_size_that_has_it() {
    let text = "machine M {
        param n: int where n >= 2
        input set(i: 0..=n - 1)
        var bit: [bool; n] = false
        initial state S { on set(i) { bit[i] = true } }
        invariant few: (count i in 0..n { bit[i] }) < 5
    }";
    let found = check(&model(text, "M"), &Options::default()).unwrap().counterexample.unwrap();
    assert_eq!((size(&found.params), found.inputs()), (Value::Number(5.into()), 5));
}

#[test]
fn counts_and_sums_are_proved_for_every_size() {
    let text = "machine Lock {
        param n: int where n >= 1
        input take(p: 0..=n - 1), drop(p: 0..=n - 1)
        var holds: [bool; n] = false
        var free: bool = true
        initial state S {
            on take(p) if free { free = false; holds[p] = true }
            on drop(p) if holds[p] { free = true; holds[p] = false }
        }
        invariant one: (count i in 0..n { holds[i] }) <= 1
    }
    machine Bank {
        param n: int where n >= 1
        input move(from: 0..=n - 1, to: 0..=n - 1, amount: 1..=9)
        var balance: [int; n] = 0
        initial state S { on move(a, b, x) { balance[a] -= x; balance[b] += x } }
        invariant level: (sum i in 0..n { balance[i] }) == 0
    }";
    for name in ["Lock", "Bank"] {
        assert_eq!(
            check(&model(text, name), &Options::default()).unwrap().verdict,
            Verdict::Holds,
            "{name}"
        );
    }
}

#[test]
fn two_models_share_their_size() {
    let memory = |name: &str, least: u8, clear: &str| {
        let text = format!(
            "machine {name} {{
                param n: int where n >= {least}
                input set(i: 0..=n - 1), get(i: 0..=n - 1), clear  output is(bit: bool)
                var bit: [bool; n] = false
                initial state S {{ on set(i) {{ bit[i] = true }}  on get(i) {{ emit is(bit[i]) }}  on clear {{ {clear} }} }}
            }}"
        );
        model(&text, name)
    };
    let (whole, options) = (memory("Whole", 1, "bit = false"), &Options::default());
    let each = memory("Each", 1, "for i in 0..n { bit[i] = false }");
    assert_eq!(equiv(&whole, &each, options).unwrap().verdict, Verdict::Holds);
    let some = memory("Some", 1, "for i in 0..min(n, 3) { bit[i] = false }");
    let found = equiv(&whole, &some, options).unwrap().counterexample.unwrap();
    assert_eq!(size(&found.params), Value::Number(4.into()));
    let found = conforms(&whole, &memory("Large", 2, "bit = false"), options)
        .unwrap()
        .counterexample
        .unwrap();
    assert_eq!((size(&found.params), found.inputs()), (Value::Number(1.into()), 0));
}

#[test]
fn what_needs_a_fixed_size_is_refused_without_one() {
    for (statement, message) in [
        ("for i in 0..n { total += a[i] }", "can write only its own cells"),
        ("for i in 1..n { a[i] = a[i - 1] }", "can use only its own cells"),
        ("for i in 0..n { emit tick }", "cannot emit"),
        ("let copy = a", "can only be indexed, assigned and compared"),
    ] {
        let text = format!(
            "machine M {{ param n: int where n >= 1  input go  output tick  var a: [int; n] = 0  var total: int = 0
                         initial state S {{ on go {{ {statement} }} }} }}"
        );
        let error = Model::parse(&text, None, &Settings::new()).unwrap_err().to_string();
        assert!(error.contains(message) && error.contains("--set n=3"), "{error}");
        Model::parse(&text, None, &Settings::new().set("n", 3)).unwrap();
    }
    let empty = "machine M { param n: int  var a: [int; n] = 0  initial state S { } }";
    assert!(
        Model::parse(empty, None, &Settings::new()).unwrap_err().to_string().contains("with n = 0")
    );
}

#[test]
fn suites_and_counterexamples_carry_their_size_to_the_simulator() {
    let (scratch, server) = (Scratch::new(), "examples/leases.dgo:Server");
    let suite = scratch.path("suite.jsonl");
    for settings in [&[][..], &["--set", "clients=3"]] {
        assert_eq!(
            distinguo(
                [&["tests", server, "--cover", "transitions", "-o", &suite], settings].concat()
            )
            .exit,
            0
        );
        let ran = distinguo(["run", &suite, "--", BINARY, "simulate", server]);
        assert_eq!(ran.exit, 0, "{ran:#?}");
    }
    let ran = distinguo(["convert", server, "-o", &scratch.path("one.smt2")]);
    assert!(ran.exit == 2 && ran.stderr.contains("--set clients=VALUE"), "{ran:#?}");
    let ran = distinguo([
        "check",
        "examples/leases.dgo:HastyServer",
        "--report",
        &scratch.path("page.html"),
    ]);
    assert!(
        ran.exit == 1 && ran.stdout.contains("with clients = 3") && ran.stdout.contains("lease[2]"),
        "{ran:#?}"
    );
}
