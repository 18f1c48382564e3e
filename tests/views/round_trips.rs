//! What `convert` writes reads back as an equivalent model, or is refused.

use distinguo::{Model, Options, Program, Settings, Verdict, equiv};
use fastrand::Rng;

use crate::support::{Scratch, distinguo};

/// Names that a careless writer would run together, or a careless reader take apart.
const NAMES: [&str; 25] = [
    "a",
    "b",
    "a, b",
    "a/b",
    "x, a/b",
    "GET /a",
    "\\\\N",
    "x / y",
    "x /",
    "/",
    " a",
    "a|b",
    "a\\\\nb",
    "say \\\"hi\\\"",
    "&amp;",
    "<b>",
    "{}",
    "n(1)",
    "void",
    "to[t]",
    "wait 1",
    "é",
    "\\\\",
    "a\u{a0}",
    "accept",
];
/// A type, and two of its values.
type Argument = (&'static str, &'static [&'static str]);
const ARGUMENTS: [Argument; 6] = [
    ("0..=1", &["0", "1"]),
    ("bool", &["true", "false"]),
    ("Colour", &["Red", "Blue"]),
    ("[bool; 2]", &["[true, false]", "[false, false]"]),
    ("-1..=1", &["-1", "1"]),
    ("real", &["0.5", "1.0 / 3"]),
];

fn machine(random: &mut Rng) -> String {
    let mut messages = |kinds: usize| {
        let names = random
            .choose_multiple(NAMES, 3)
            .into_iter()
            .take(random.usize(1..=3))
            .collect::<Vec<_>>();
        let typed =
            names.into_iter().map(|name| (name, ARGUMENTS[..kinds].get(random.usize(..3 * kinds))));
        typed.collect::<Vec<_>>()
    };
    let (inputs, outputs) = (messages(5), messages(6));
    let declared = |messages: &[(&str, Option<&Argument>)]| {
        let one = |(name, ty): &(&str, Option<&(&str, _)>)| {
            format!("\"{name}\"{}", ty.map_or(String::new(), |ty| format!("(x: {})", ty.0)))
        };
        messages.iter().map(one).collect::<Vec<_>>().join(", ")
    };
    let emits = |random: &mut Rng| {
        let count = [0, 1, 1, 1, 2][random.usize(..5)];
        let emit = |_| {
            let (name, ty) = outputs[random.usize(..outputs.len())];
            format!(
                "emit \"{name}\"{}; ",
                ty.map_or(String::new(), |ty| format!("({})", ty.1[random.usize(..2)]))
            )
        };
        (0..count).map(emit).collect::<String>()
    };
    let mut text = format!(
        "enum Colour {{ Red, Blue }} machine M {{ input {} output {}\n",
        declared(&inputs),
        declared(&outputs)
    );
    text += &match random.usize(..12) {
        0..4 => format!("init {{ {} }}\n", emits(random)),
        4 => "param p: 0..=1\n".into(),
        _ => String::new(),
    };
    let states = random.usize(1..=3);
    for state in 0..states {
        text += &format!("{} state S{state} {{\n", if state == 0 { "initial" } else { "" });
        for (name, ty) in &inputs {
            let guard =
                ty.map_or(String::new(), |ty| format!("(v) if v == {}", ty.1[random.usize(..2)]));
            let rest = ty.map(|_| "(_) else".into());
            for trigger in [guard].into_iter().chain(rest) {
                if random.usize(..5) > 0 {
                    text += &format!(
                        "on \"{name}\"{trigger} -> S{} {{ {} }}\n",
                        random.usize(..states),
                        emits(random)
                    );
                }
            }
        }
        if random.usize(..20) == 0 {
            text += "after 2 -> S0 { }\n";
        }
        text += "}\n";
    }
    text + "}"
}

#[test]
fn machines_read_back_as_equivalent_or_are_refused() {
    let (scratch, mut written) = (Scratch::new(), 0);
    let load =
        |file: &str| Model::load(file, &Settings::new()).unwrap_or_else(|error| panic!("{error}"));
    for seed in 0..200 {
        let text = machine(&mut Rng::with_seed(seed));
        let original = scratch.file("original.dgo", &text);
        // The second conversion starts from the first one's file.
        let mut from = original.clone();
        for copy in ["copy.dot", "again.dgo"].map(|name| scratch.path(name)) {
            let ran = distinguo(["convert", &from, "-o", &copy]);
            if ran.exit != 0 {
                let reasons =
                    ["two symbols would both read", "cannot hold the time", "for one value of"];
                assert!(
                    reasons.iter().any(|reason| ran.stderr.contains(reason)),
                    "{text}\n{ran:#?}"
                );
                continue;
            }
            let answer = equiv(&load(&original), &load(&copy), &Options::default()).unwrap();
            assert_eq!(
                answer.verdict,
                Verdict::Holds,
                "{text}\n{}\n{answer:?}",
                crate::read(&copy)
            );
            (from, written) = (copy, written + 1);
        }
    }
    assert!(written > 340, "only {written} files were written");
}

#[test]
fn different_machines_stay_different() {
    let scratch = Scratch::new();
    let [pair, joined] = ["Pair", "Joined"].map(|name| {
        let copy = scratch.path(&format!("{name}.dot"));
        crate::succeed(["convert", &format!("tests/cases/two_outputs.dgo:{name}"), "-o", &copy]);
        copy
    });
    assert_eq!(distinguo(["equiv", &pair, &joined]).exit, 1);
    let edited = scratch.file("edited.dot", crate::read(&pair).replace("ask/a, b", "ask/a"));
    assert!(distinguo(["check", &edited]).stderr.contains("disagree"));
    crate::succeed(["draw", &pair, "-o", &scratch.path("picture.dot")]);
    assert!(distinguo(["check", &scratch.path("picture.dot")]).stderr.contains("picture"));
}

#[test]
fn programs_read_back_with_their_verdicts() {
    let scratch = Scratch::new();
    let programs =
        crate::files("examples/programs").into_iter().filter(|file| file.ends_with(".dgo"));
    for file in programs {
        let copy = scratch.path("copy.prs");
        crate::succeed(["convert", &file, "-o", &copy]);
        let [original, copied] =
            [&file, &copy].map(|it| Program::load(it).unwrap().check(&Options::default()).unwrap());
        assert_eq!(original.verdict, copied.verdict, "{file}");
    }
}

#[test]
fn an_argument_is_never_renamed() {
    let scratch = Scratch::new();
    let model = |name| serde_json::json!({"name": name, "startElementId": "v", "vertices": [{"id": "v", "name": name}]});
    let file =
        &scratch.file("two.json", format!(r#"{{"models": [{}, {}]}}"#, model("A"), model("B")));
    let copy = scratch.path("copy.dgo");
    assert!(distinguo(["convert", file, "-o", &copy]).stderr.contains("cannot name"));
    crate::succeed(["convert", file, "-o", &scratch.path("copy.dot")]);
    crate::succeed(["equiv", file, &scratch.path("copy.dot")]);
}
