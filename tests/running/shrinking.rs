//! Long failures become short ones that still tell the model from the implementation.

use serde_json::{Value, json};

use crate::support::{Scratch, distinguo};
use crate::{assert_has, recorded, run_against, suite};

/// The result of one long test of `spec` against `implementation`.
fn shrunk(mut header: Value, spec: &str, implementation: &str, stimuli: &[Value]) -> Value {
    let scratch = Scratch::new();
    header["sources"] = json!([spec]);
    let suite = suite(&scratch, header, &[recorded(spec, stimuli)]);
    let ran = run_against(&suite, &["--json"], implementation);
    if ran.exit == 1 {
        let saved = scratch.file("result.json", &ran.stdout);
        assert_eq!(
            [spec, implementation].map(|model| run_against(&saved, &[], model).exit),
            [0, 1]
        );
    }
    ran.json()
}

fn random_mealy(random: &mut fastrand::Rng) -> [String; 2] {
    let mut table: Vec<_> = (0..36).map(|_| (random.usize(..12), random.usize(..2))).collect();
    let dot = |table: &[(usize, usize)]| {
        let edge = |(at, (to, output)): (usize, &(usize, usize))| {
            format!("s{} -> s{to} [label=\"i{}/o{output}\"]\n", at / 3, at % 3)
        };
        let edges: String = table.iter().enumerate().map(edge).collect();
        format!("digraph {{\n__start0 -> s0\n{edges}}}")
    };
    let spec = dot(&table);
    table[random.usize(..36)].0 = random.usize(..12);
    [spec, dot(&table)]
}

#[test]
fn random_failures_shrink_to_about_the_shortest_counterexample() {
    let (mut ours, mut shortest) = (0, 0);
    for seed in 0..15 {
        let (scratch, mut random) = (Scratch::new(), fastrand::Rng::with_seed(seed));
        let [spec, mutant] = random_mealy(&mut random);
        let [spec, mutant] = [scratch.file("a.dot", spec), scratch.file("b.dot", mutant)];
        let walk: Vec<_> =
            (0..500).map(|_| json!({"input": format!("i{}", random.usize(..3))})).collect();
        if let Some(trace) = shrunk(json!({}), &spec, &mutant, &walk)["trace"].as_array() {
            ours += trace.len();
            let proof = distinguo(["equiv", &spec, &mutant, "--json"]).json();
            shortest += proof["trace"].as_array().unwrap().len();
        }
    }
    assert!(shortest > 25 && ours <= shortest + shortest / 4, "{ours} steps against {shortest}");
}

const LEASE: &str = "
machine Lease {
    input take(key: int), renew(key: int), ask
    output held, free
    var owner: int = 0
    initial state Free { on take(k) -> Held { owner = k }  on renew(_)  on ask { emit free } }
    state Held {
        on renew(k) if k == owner -> Held
        on renew(_) else  on take(_)  on ask { emit held }
        after 100 -> Free
    }
}";

/// A long test that fails because `renew` does not restart the clock, and the two models.
fn lease(scratch: &Scratch) -> (String, String, Vec<Value>) {
    let faulty = LEASE.replace("k == owner -> Held", "k == owner");
    let (ask, wait) = (json!({"input": "ask"}), |time| json!({"wait": time}));
    let keyed = |input, key| json!({"input": input, "args": [key]});
    let noise = [ask.clone(), keyed("take", 5), wait(30), keyed("renew", 6), wait(200)];
    let core = [keyed("take", 977), wait(35), wait(35), keyed("renew", 977), wait(70), ask];
    let stimuli = [&noise[..], &noise, &noise, &core].concat();
    (scratch.file("spec.dgo", LEASE), scratch.file("faulty.dgo", faulty), stimuli)
}

fn waits(result: &Value) -> Vec<f64> {
    result["trace"].as_array().unwrap().iter().filter_map(|step| step["wait"].as_f64()).collect()
}

#[test]
fn arguments_that_must_agree_and_waits_get_smaller() {
    let scratch = Scratch::new();
    let (spec, faulty, stimuli) = lease(&scratch);
    let result = shrunk(json!({}), &spec, &faulty, &stimuli);
    assert_eq!(result["trace"].as_array().unwrap().len(), 5, "{result}");
    assert_eq!(result["trace"][0]["args"], json!([0]));
    assert_eq!(waits(&result).iter().sum::<f64>(), 100.0);
}

#[test]
fn shrunk_steps_keep_the_tolerance() {
    let scratch = Scratch::new();
    let spec = scratch.file("spec.dgo", LEASE);
    let late = scratch.file("late.dgo", LEASE.replace("after 100", "after 1000"));
    let [take, ask] = [json!({"input": "take", "args": [1]}), json!({"input": "ask"})];
    let stimuli = [take, json!({"wait": 50}), json!({"wait": 30}), json!({"wait": 50}), ask];
    assert_eq!(waits(&shrunk(json!({}), &spec, &late, &stimuli)), [100.0]);
    let real = json!({"time_unit": "1s", "tolerance": 10});
    assert!(matches!(waits(&shrunk(real, &spec, &late, &stimuli))[..], [110.0..=130.0]));
}

#[test]
fn a_missing_or_changed_model_leaves_the_failure_as_it_is() {
    let scratch = Scratch::new();
    let (spec, faulty, stimuli) = lease(&scratch);
    let test = [recorded(&spec, &stimuli)];
    for (source, note) in [("gone.dgo", "cannot read gone.dgo"), (&faulty, "the model disagrees")] {
        let suite = suite(&scratch, json!({"sources": [source]}), &test);
        let result = run_against(&suite, &["--json"], &faulty).json();
        assert_eq!(result["trace"], json!(test[0]));
        assert_has(result["notes"][0].as_str().unwrap(), note);
        assert_has(&run_against(&suite, &["--model", &spec], &faulty).stdout, "shrunk to 5 steps");
    }
    let beside = suite(&scratch, json!({"sources": ["spec.dgo"]}), &test);
    assert_has(&run_against(&beside, &[], &faulty).stdout, "shrunk to 5 steps");
    assert!(!run_against(&beside, &["--no-shrink"], &faulty).stdout.contains("shrunk"));
}
