//! Models with data, through the other commands.

use distinguo::{Model, Options, Settings, Simulator};

use crate::support::{BINARY, Ran, Scratch, distinguo};

const TOPICS: &str = "examples/data/topics.dgo";
const STACK: &str = "examples/data/stack.dgo";

fn run(suite: &str, model: &[&str]) -> Ran {
    distinguo([&["run", suite, "--", BINARY, "simulate"], model].concat())
}

#[test]
fn a_trace_shows_whole_values_and_named_arguments() {
    let text = distinguo(["check", "examples/data/leases.dgo", "--set", "BUG=1"]).stdout;
    assert!(
        text.contains(r#"slot_of = ["s"#) && text.contains("`slot_of.remove(names[i])`"),
        "{text}"
    );
    let pair = ["examples/data/header.dgo:Divided", "examples/data/header.dgo:Masked"];
    let text = distinguo(["equiv", pair[0], pair[1], "--set", "BUG=1"]).stdout;
    assert!(text.contains("fields(kind: "), "{text}");
}

#[test]
fn suites_pass_the_model_and_fail_its_bug() {
    let scratch = Scratch::new();
    let suite = scratch.path("suite.jsonl");
    let text = std::fs::read_to_string(TOPICS).unwrap();
    let forgetful = scratch.file("forgetful.dgo", text.replace("kept.remove(t)", ""));
    for (model, options, faulty) in [
        (STACK, &[][..], &[STACK, "--set", "BUG=1"][..]),
        (TOPICS, &["--cover", "mutants"], &[&forgetful]),
    ] {
        let made = distinguo([&["tests", model, "-o", &suite], options].concat());
        assert_eq!(made.exit, 0, "{made:#?}");
        assert_eq!([run(&suite, &[model]).exit, run(&suite, faulty).exit], [0, 1]);
    }
}

#[test]
fn a_suite_takes_the_pairs_of_a_map_in_any_order() {
    let scratch = Scratch::new();
    let sending = |name: &str, ty: &str, body: &str| {
        let text = format!(
            "machine M {{ input a output b(x: [{ty}; 1]) initial state S {{ on a {{ {body} }} }} }}"
        );
        scratch.file(name, text)
    };
    let map = sending(
        "map.dgo",
        "map<int, int, 2>",
        "var m: map<int, int, 2> = []; m[1] = 5; m[2] = 6; emit b([m])",
    );
    let [sorted, reversed, wrong] =
        ["[1, 5], [2, 6]", "[2, 6], [1, 5]", "[2, 5], [1, 6]"].map(|pairs| {
            sending(
                &format!("{}.dgo", pairs.replace([' ', ',', '[', ']'], "")),
                "list<[int; 2], 2>",
                &format!("emit b([[{pairs}]])"),
            )
        });
    let suite = scratch.path("suite.jsonl");
    assert_eq!(distinguo(["tests", &map, "-o", &suite]).exit, 0);
    assert_eq!([&map, &sorted, &reversed, &wrong].map(|it| run(&suite, &[it]).exit), [0, 0, 0, 1]);
    let located = distinguo(["locate", &map, "--", BINARY, "simulate", &reversed]);
    assert_eq!(located.exit, 0, "{located:#?}");

    assert_eq!(distinguo(["tests", &sorted, "-o", &suite]).exit, 0);
    assert_eq!(run(&suite, &[&reversed]).exit, 1, "a list has an order");
}

#[test]
fn strings_and_fractions_are_told_apart_by_their_types() {
    let text = "machine M { input a(s: string, r: real) output b(s: string, r: real)
        initial state S { on a(s, r) { emit b(s, r + 1) } } }";
    let model = Model::parse(text, None, &Settings::new()).unwrap();
    for (args, answer) in [
        (r#"["2/4","2/4"]"#, r#"["2/4",1.5]"#),
        (r#"["1/3","1/3"]"#, r#"["1/3","4/3"]"#),
        (r#"["true",0]"#, r#"["true",1]"#),
    ] {
        let (request, mut answers) = (format!(r#"{{"input":"a","args":{args}}}"#), Vec::new());
        Simulator::new(&model, &Options::default())
            .unwrap()
            .serve(request.as_bytes(), &mut answers)
            .unwrap();
        assert_eq!(
            String::from_utf8(answers).unwrap().trim(),
            format!(r#"{{"outputs":[{{"output":"b","args":{answer}}}]}}"#)
        );
    }
}

#[test]
fn a_picture_shows_the_code_as_it_was_written() {
    let scratch = Scratch::new();
    let model = scratch.file(
        "m.dgo",
        std::fs::read_to_string(TOPICS).unwrap().replace("!= SYSTEM", r#"!= "<b>""#),
    );
    assert_eq!(distinguo(["draw", &model, "-o", &scratch.path("m.svg")]).exit, 0);
    let picture = std::fs::read_to_string(scratch.path("m.svg")).unwrap();
    assert!(picture.contains("kept.remove(t);") && picture.contains("&#60;b"), "{picture}");
    assert!(
        !picture.contains("keys(") && !picture.contains("clears") && !picture.contains("<b>"),
        "{picture}"
    );
}

#[test]
fn a_converted_model_keeps_its_settings_or_is_refused() {
    let scratch = Scratch::new();
    let copy = scratch.path("copy.dgo");
    let setting = r#"SYSTEM=0 "7""#;
    assert_eq!(distinguo(["convert", TOPICS, "--set", setting, "-o", &copy]).exit, 0);
    assert!(std::fs::read_to_string(&copy).unwrap().contains(r#"const SYSTEM = "0 \"7\"""#));
    assert_eq!(distinguo(["equiv", TOPICS, &copy]).exit, 1);

    let plain = "examples/data/queues.dgo:Plain";
    assert_eq!(distinguo(["convert", plain, "-o", &copy]).exit, 0);
    assert!(
        distinguo(["equiv", plain, &copy])
            .stdout
            .starts_with("holds: Plain (first) and Plain (second)")
    );
    assert_eq!(
        distinguo(["convert", "examples/data/leases.dgo", "--set", "term=3", "-o", &copy]).exit,
        0
    );
    assert!(std::fs::read_to_string(&copy).unwrap().contains("const term = 3\n"));

    for (file, exit) in [("s.smt2", 0), ("s.pml", 0), ("s.dot", 2)] {
        assert_eq!(distinguo(["convert", STACK, "-o", &scratch.path(file)]).exit, exit, "{file}");
    }
}

#[test]
fn choices_are_converted_with_their_meaning() {
    let scratch = Scratch::new();
    let text = "enum Side { Left, Right } machine M { input a output b(n: int), c  timer t
        initial final state S {
            may on a { choose n: 1..=9 where n != 4; choose side: Side; unordered { emit b(n); emit c } }
            may on a { start t = 2..=3 }
            expiry t { emit c }
            may action drop(n: 0..=1) -> T { emit b(n) } }
        final state T { on a { } expiry t { } } }";
    let (model, copy) = (scratch.file("m.dgo", text), scratch.path("copy.dgo"));
    assert_eq!(distinguo(["convert", &model, "-o", &copy]).exit, 0);
    let copied = std::fs::read_to_string(&copy).unwrap();
    for words in [
        "may on a",
        "choose n: 1..=9 where n != 4",
        "choose side: Side",
        "unordered { emit b(n); emit c }",
        "start t = 2..=3",
        "may action drop(n: 0..=1) -> T",
        "initial final state S",
    ] {
        assert!(copied.contains(words), "{words}: {copied}");
    }
}

#[test]
fn a_lemma_may_speak_of_data() {
    let pair = ["examples/data/queues.dgo:Plain", "examples/data/queues.dgo:Ring"];
    let lemma = "len(jobs) == Ring.size && (size == 0 || Plain.jobs[0].owner == cells[head].owner)";
    let ran = distinguo(["equiv", pair[0], pair[1], "--lemma", lemma, "--set", "N=2"]);
    assert_eq!(ran.exit, 0, "{ran:#?}");
}
