//! Reading the modelling language: errors, files as people save them, and garbage.

use distinguo::{Error, Model, Settings};

use crate::support::{Scratch, distinguo, root};

fn mistakes(text: &str) -> (Vec<usize>, String) {
    match Model::parse(text, None, &Settings::new()) {
        Err(Error::Invalid(found)) => {
            (found.iter().map(|one| one.line()).collect(), Error::Invalid(found).to_string())
        }
        other => panic!("{text}\n{:?}", other.map(|model| model.name().to_owned())),
    }
}

#[test]
fn several_mistakes_are_reported_at_once_with_suggestions() {
    let (lines, message) = mistakes(
        "machine M {
            input go
            var count: int = 0
            initial state Idle {
                on go -> Idel { cuont += 1 }
                on stop { count = true }
            }
        }",
    );
    assert!(lines.contains(&5) && lines.contains(&6), "{message}");
    assert!(
        message.contains("did you mean `Idle`") && message.contains("did you mean `count`"),
        "{message}"
    );
    assert!(message.contains("on go -> Idel"), "{message}");
}

#[test]
fn what_the_language_forbids_is_refused() {
    for members in [
        "initial state S { on go(n) if 0 < n < 5 { } }",
        "var n: int = 0 initial state S { on go(n) { } }",
        "param p: int var a: [int; p] = 0 initial state S { }",
        "var r: real = 0 initial state S { on go(n) { r = r % 2 } }",
        "var i: int = 0 initial state S { on go(n) { i = 1.5 } }",
        "initial state S { after 1 if true { } after 2 else { } }",
        "var x: int = 5 initial state S { after x / 2 if true { } after x / 2.0 else { } }",
        "def f(x: 0..=3) = x initial state S { }",
        "state S { }",
        "initial state S { } initial state T { }",
        "param p: int initial state S { on go(n) { p = n } }",
        "var a: [int; 100000000] = 0 initial state S { }",
    ] {
        assert!(!mistakes(&format!("machine M {{ input go(n: int) {members} }}")).0.is_empty());
    }
    mistakes("machine M { initial state S { } } system Twice = M -> M");
    mistakes(
        "machine M { initial state S { } } system Inner = M -> Outer system Outer = Inner -> M",
    );
    mistakes(&format!(
        "const DEEP = {}1{} machine M {{ initial state S {{ }} }}",
        "(".repeat(100_000),
        ")".repeat(100_000)
    ));
}

#[test]
fn keywords_serve_as_names_where_that_is_unambiguous() {
    let text = "machine M { input open, \"ACK+SYN(V,V,0)\" output state var wait: int = 0x30 var start: int = 1_000 var größe: real = 1.5
        initial state initial { on open { start += wait; emit state } on \"ACK+SYN(V,V,0)\" -> initial } }";
    assert_eq!(crate::model(text, "M").name(), "M");
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let (scratch, text) =
        (Scratch::new(), std::fs::read_to_string(root().join("examples/turnstile.dgo")).unwrap());
    let utf16: Vec<u8> =
        [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n").replace("    ", "\t"));
    for file in [scratch.file("mon modèle.DGO", windows), scratch.file("wide.dgo", utf16)] {
        assert_eq!(distinguo(["equiv", "examples/turnstile.dgo", &file]).exit, 0);
    }
    let ran = distinguo(["check", &scratch.file("cut.dgo", &text[..text.len() / 2])]);
    assert!(ran.exit == 2 && ran.stderr.contains("cut.dgo:"), "{ran:?}");
}

/// `DISTINGUO_SEEDS=N` tries N times as many.
#[test]
fn scrambled_models_never_panic() {
    let names = ["window", "wallet", "mqtt", "tftp", "turnstile", "timeouts"];
    let texts = names
        .map(|name| std::fs::read_to_string(root().join(format!("examples/{name}.dgo"))).unwrap());
    let words = texts
        .each_ref()
        .map(|text| text.split_inclusive(|c: char| !c.is_alphanumeric()).collect::<Vec<_>>());
    let (mut rng, mut accepted) = (fastrand::Rng::with_seed(1), 0);
    let mut options = distinguo::Options::default();
    options.timeout = std::time::Duration::ZERO;
    for _ in 0..1500 * std::env::var("DISTINGUO_SEEDS").map_or(1, |times| times.parse().unwrap()) {
        let mut own = words[rng.usize(..words.len())].clone();
        for _ in 0..rng.usize(1..4) {
            let (at, other) = (rng.usize(..own.len()), &words[rng.usize(..words.len())]);
            let odd =
                ["-", "0", "inf ", "[", "\"", "é", "99999999999999999999999", "1.5", "..=", "/ 0"];
            let word = if rng.bool() {
                other[rng.usize(..other.len())]
            } else {
                odd[rng.usize(..odd.len())]
            };
            own.splice(at..at + rng.usize(..2), rng.bool().then_some(word));
        }
        match Model::parse(&own.concat(), None, &Settings::new()) {
            Ok(model) if accepted < 100 || rng.u8(..10) == 0 => {
                accepted += 1;
                assert!(
                    !matches!(distinguo::check(&model, &options), Err(Error::Internal(_))),
                    "{}",
                    own.concat()
                );
            }
            Ok(_) => {}
            Err(error) => assert!(!error.to_string().is_empty()),
        }
    }
    assert!(accepted >= 100);
}

#[test]
fn implication_counts_local_variables_and_ranges_up_to_a_variable_mean_their_expansions() {
    let machine = |body: &str| {
        let text = format!(
            "machine M {{ input put(k: 0..=3, x: 0..=2)  output is(n: int, ok: bool)  var a: [0..=2; 3] = 0
               initial state S {{ on put(k, x) {{ {body} }} }} }}"
        );
        Model::parse(&text, None, &Settings::new()).unwrap()
    };
    let short = machine(
        "for i in 0..k { a[i] = x }
         var best: 0..=2 = 0
         for i in 0..3 { var seen = a[i] > a[best]  if seen { best = i } }
         emit is(10 * best + count i in 0..k { a[i] == 1 }, k < 3 => a[k] > 0 => x == 2)",
    );
    let long = machine(
        "if k > 0 { a[0] = x }  if k > 1 { a[1] = x }  if k > 2 { a[2] = x }
         let best = if a[2] > max(a[0], a[1]) { 2 } else if a[1] > a[0] { 1 } else { 0 }
         emit is(10 * best + if x == 1 { k } else { 0 }, k == 3 || a[k] == 0 || x == 2)",
    );
    let answer = distinguo::equiv(&short, &long, &Default::default()).unwrap();
    assert_eq!(answer.verdict, distinguo::Verdict::Holds, "{answer:?}");
}
