//! Register automata in XML.

use distinguo::{Model, Settings};
use serde_json::{Value, json};

use crate::support::{self, Scratch, distinguo};
use crate::{assert_has, converse, refusal};

/// Operands by position: three registers, two constants, and the input's parameter.
const NAMES: [&str; 6] = ["r0", "r1", "r2", "zero", "two", "p"];
const OPERATORS: [&str; 6] = ["==", "!=", "&lt;", "&lt;=", "&gt;", "&gt;="];

/// An input or an output transition, as the format's own simulator sees it.
struct Half {
    symbol: usize,
    guard: Vec<Vec<[usize; 3]>>,
    assignments: Vec<(usize, usize)>,
    /// The register that an output sends.
    sent: Option<usize>,
    target: usize,
}

impl Half {
    fn random(random: &mut fastrand::Rng, symbol: usize, is_input: bool, target: usize) -> Self {
        let (operands, sent) = if is_input { (6, None) } else { (5, Some(random.usize(..3))) };
        let mut guard = vec![vec![[0; 3]; random.usize(1..3)]; random.usize(..3)];
        guard
            .iter_mut()
            .flatten()
            .for_each(|c| *c = [operands, 6, operands].map(|n| random.usize(..n)));
        let assignments = (0..3).map(|to| (to, random.usize(..2 * operands)));
        let assignments = assignments.filter(|(_, from)| *from < operands && Some(*from) != sent);
        Self { symbol, guard, assignments: assignments.collect(), sent, target }
    }

    fn xml(&self, from: usize) -> String {
        let comparison = |[a, op, b]: &[usize; 3]| [NAMES[*a], OPERATORS[*op], NAMES[*b]].join(" ");
        let all =
            |all: &Vec<_>| all.iter().map(comparison).collect::<Vec<_>>().join(" &amp;&amp; ");
        let guard = self.guard.iter().map(all).collect::<Vec<_>>().join("\n|| ");
        let assign =
            |&(to, from): &(usize, usize)| format!("<assign to='r{to}'>{}</assign>", NAMES[from]);
        let assignments: String = self.assignments.iter().map(assign).collect();
        let (Self { symbol, target, .. }, params) = (self, NAMES[self.sent.unwrap_or(5)]);
        format!(
            "<transition from='l{from}' to='l{target}' symbol='m{symbol}' params='{params}'>\
             <guard>{guard}</guard><assignments>{assignments}</assignments></transition>\n"
        )
    }

    /// Takes the transition if it is enabled.
    fn fire(&self, values: &mut [i64; 6]) -> bool {
        let old = *values;
        let holds = |&[a, op, b]: &[usize; 3]| {
            let (a, b) = (old[a], old[b]);
            [a == b, a != b, a < b, a <= b, a > b, a >= b][op]
        };
        let enabled = self.guard.is_empty() || self.guard.iter().any(|all| all.iter().all(holds));
        self.assignments.iter().filter(|_| enabled).for_each(|&(to, from)| values[to] = old[from]);
        enabled
    }
}

/// A file with the symbols `m0` and `m1`, each an input and an output, and locations from `l0` on.
fn document(locations: usize, transitions: &str) -> String {
    let symbol = |n| format!("<symbol name='m{n}'><param type='int' name='p'/></symbol>");
    let symbols = symbol(0) + &symbol(1);
    let others: String = (1..locations).map(|n| format!("<location name='l{n}'/>")).collect();
    let registers: String =
        (0..3).map(|n| format!("<variable type='int' name='r{n}'>{n}</variable>")).collect();
    format!(
        "<register-automaton><alphabet><inputs>{symbols}</inputs><outputs>{symbols}</outputs></alphabet>\
         <constants><constant type='int' name='zero'>0</constant><constant type='int' name='two'>2</constant></constants>\
         <globals>{registers}</globals><locations><location name='l0' initial='true'/>{others}</locations>\n\
         <transitions>{transitions}</transitions></register-automaton>"
    )
}

/// Locations 0 to 2 take inputs, and 3 to 5 give outputs. First transitions connect them all.
fn random_automaton(random: &mut fastrand::Rng) -> Vec<Vec<Half>> {
    let mut location = |from: usize| {
        let half = |rank: usize| {
            let (is_input, onward) = (from < 3, if rank == 0 { 0 } else { random.usize(..3) });
            let target = if is_input { 3 + (from + onward) % 3 } else { (from + 1 + onward) % 3 };
            let symbol = random.usize(..2);
            Half::random(random, symbol, is_input, target)
        };
        (0..if from < 3 { 6 } else { 3 }).map(half).collect()
    };
    (0..6).map(&mut location).collect()
}

fn step(
    automaton: &[Vec<Half>],
    at: &mut usize,
    symbol: usize,
    values: &mut [i64; 6],
) -> Option<Value> {
    let input = automaton[*at].iter().find(|half| half.symbol == symbol && half.fire(values))?;
    let outputs = &automaton[input.target];
    let (early, late): (Vec<_>, Vec<_>) =
        outputs.iter().partition(|o| o.symbol == outputs[0].symbol);
    let output = early.into_iter().chain(late).find(|half| half.fire(values))?;
    *at = output.target;
    Some(json!([{"output": format!("m{}", output.symbol), "args": [values[output.sent?]]}]))
}

#[test]
fn random_automata_behave_as_their_half_steps_do() {
    for seed in 0..60 {
        let (scratch, mut random) = (Scratch::new(), fastrand::Rng::with_seed(seed));
        let automaton = random_automaton(&mut random);
        let halves =
            automaton.iter().enumerate().flat_map(|(at, all)| all.iter().map(move |h| h.xml(at)));
        let file = scratch.file("random.xml", document(6, &halves.collect::<String>()));
        let (mut requests, mut expected) = (Vec::new(), Vec::new());
        for _ in 0..20 {
            let (mut at, mut values) = (0, [0, 1, 2, 0, 2, 0]);
            requests.push(json!({"reset": true}));
            expected.push(json!({"outputs": []}));
            for _ in 0..12 {
                let symbol = random.usize(..2);
                values[5] = random.i64(-1..4);
                requests.push(json!({"input": format!("m{symbol}"), "args": [values[5]]}));
                expected.push(json!({"outputs": step(&automaton, &mut at, symbol, &mut values)}));
                if expected.last().unwrap()["outputs"].is_null() {
                    break;
                }
            }
        }
        assert_eq!(converse(&[&file], &requests), expected, "seed {seed}");
    }
}

/// One step, whose input transition has this content.
fn one_step(content: &str) -> String {
    let input = format!("<transition from='l0' to='l1' symbol='m0'>{content}</transition>");
    document(2, &format!("{input}<transition from='l1' to='l0' symbol='m1' params='r0'/>"))
}

#[test]
fn the_type_says_whether_a_value_may_be_a_fraction() {
    let scratch = Scratch::new();
    for (label, guard, specified) in [
        ("type='int'", "p &gt; 0", false),
        ("type='double'", "p != 0", true),
        ("type='id'", "p != 0", false),
        ("type='id'", "p &gt; 0", true),
    ] {
        let text = one_step(&format!("<guard>{guard}</guard>")).replace("type='int'", label);
        let answers =
            converse(&[&scratch.file("a.xml", text)], &[json!({"input": "m0", "args": [0.5]})]);
        assert_eq!(answers[0]["outputs"].is_array(), specified, "{label} {guard}");
    }
}

#[test]
fn mistakes_are_named_with_their_line() {
    let sound = one_step("");
    for (text, complaint) in [
        (one_step("<guard>p == r9</guard>"), "`r9` is no parameter, register or constant"),
        (one_step("<guard>p == 7</guard>"), "declare a `<constant>`"),
        (one_step("<guard>(p == r0)</guard>"), "expected a comparison"),
        (one_step("<assignments><assign to='r0'>__fresh__</assign></assignments>"), "`__fresh__`"),
        (sound.replace("to='l0'", "to='l1'"), "both take inputs and give outputs"),
        (sound.replace("to='l0'", "to='l7'"), "`l7` is no location"),
        (sound.replace("params='r0'", "params='r0,r1'"), "`params` lists 2"),
        (sound.replace("</transitions>", ""), "XML"),
    ] {
        let error = refusal("bad.xml", &text);
        assert_has(&error, complaint);
        assert_has(&error, "bad.xml:2:");
    }
    assert_has(&refusal("bad.xml", &sound.replace("initial='true'", "")), "no location has");
}

#[test]
fn the_example_is_equivalent_to_its_rewriting() {
    let ran = distinguo(["equiv", "examples/formats/lock.xml", "examples/formats/lock.dgo"]);
    assert_eq!(ran.exit, 0, "{ran:?}");
}

#[test]
#[ignore]
fn corpus_register_automata_load_with_fresh_values_as_choices() {
    let files: Vec<_> = std::fs::read_dir(support::corpus("register")).unwrap().collect();
    assert!(files.len() > 20);
    for path in files.into_iter().map(|entry| entry.unwrap().path()) {
        let fresh = std::fs::read_to_string(&path).unwrap().contains("__fresh__");
        let model = Model::load(path.to_str().unwrap(), &Settings::new()).unwrap();
        assert_eq!(model.has_choices(), fresh, "{path:?}");
    }
}
