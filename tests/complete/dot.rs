//! Reading and writing DOT.

use std::fs::read_to_string;

use distinguo::{Error, Model, Settings};

use crate::support::{Scratch, corpus, distinguo};

/// The minimal machine of a file, which is the same text for equivalent machines.
fn canonical(contents: impl AsRef<[u8]>, flags: &[&str]) -> String {
    let scratch = Scratch::new();
    let (file, out) = (scratch.file("in.dot", contents), scratch.path("out.dot"));
    let ran = distinguo([&["convert", &file, "--abstraction", "-o", &out], flags].concat());
    assert_eq!(ran.exit, 0, "{ran:#?}");
    read_to_string(out).unwrap()
}

#[test]
fn every_dialect_reads_alike() {
    let plain = "digraph g {\n__start0 -> p;\np -> q [label=\"a/x\"];\np -> q [label=\"é/x\"];\nq -> p [label=\"a/y / z\"];\n}\n";
    let expected = canonical(plain, &[]);
    assert!(expected.contains("s1 -> s0 [label=\"a/y / z\"]"), "{expected}");
    for dialect in [
        &format!("\u{feff}{}", plain.replace('\n', "\r\n\t")),
        r#"digraph { 0 -> 00 [label=" a / x "] 0 -> 00 [label="é/" + "x"] 00 -> 0 [label="a/y / z"] }"#,
        "digraph\u{a0}{ 0\u{a0}-> µà [label=\"a/x\\né/x\"] µà\u{a0}-> 0 [label=\"a/y / z\"] }",
        r#"digraph { q1 -> q [label="a / x\l&eacute; / x\l"] q -> q1 [label="a / y / z"] q -> q [style=invis] }"#,
        r#"digraph { in [shape=none, label=""] in -> p
           {p} -> q [label=<a/x<BR/><b>&#233;</b>/x>] q -> p [label="a/y / z"] }"#,
        r#"strict DiGraph "g" { rankdir=LR; node [shape=circle] // a comment
           q -> "p" [color=red, label=<a<br />y / z>]; /* another */ __start0 -> p [label="stray"]
           subgraph inner { p:n -> q [label=<a | é<br/>x>] } }"#,
        r#"digraph { __start -> p edge [label="a/x"] p -> q; p -> q [label=<é/x>]
           q -> p [label=<<table><tr><td>a</td><td>/</td><td>y / z</td></tr></table>>] }"#,
    ] {
        assert_eq!(canonical(dialect, &[]), expected, "{dialect}");
    }
}

#[test]
fn awkward_names_survive_a_round_trip() {
    let written = canonical(
        r#"digraph { __start -> p p -> q [label="say \"hi\" \\/{x}; <y>"]  q -> q [label="quiet/"]
           q -> p [label=<<table><tr><td>GET /&lt;a&amp;b&gt;</td><td>/</td><td>"ok"</td></tr></table>>] }"#,
        &[],
    );
    assert!(
        written.contains(r#""say \"hi\" \\/{x}; <y>""#) && written.contains("GET /&lt;a&amp;b&gt;"),
        "{written}"
    );
    assert_eq!(canonical(&written, &[]), written);
}

#[test]
fn mistakes_name_their_line_and_cause() {
    let scratch = Scratch::new();
    for (statement, cause) in [
        ("p -> q", "no label"),
        ("p -> q [label=\"a\"] q -> p [label=\"b/x\"]", "no `/`"),
        ("p -> q [label=\"/x\"]", "empty input"),
        ("p -> q [label=\"a/x\\nb\"]", "`b` has no `/`"),
        ("p [shape=record label=\"p|1\"] p -> q [label=a]", "no output"),
        ("q [shape=doublecircle] p -> q [label=\"a / x\"]", "some are accepting"),
        ("q [shape=doublecircle] p -> q [label=\"a/x\"]", "some are accepting"),
        ("p [label=\"TCP/IP\"] p -> p [label=\"a/x\"]", "so have the states"),
        ("p [label=\"p\\n200\"] p -> q [label=\"GET /a\"]", "it is unclear"),
        ("p [xlabel=200] p -> q [label=\"GET /a\"]", "it is unclear"),
        ("__start -> p [label=\"/hello\"]", "has an output"),
        ("p -> q [label=\"a/x\" dir=back]", "another way"),
        ("p -> q [label=\"a/x, b/y\"] q -> q [label=\"b/y\"]", "several with commas"),
        ("p -> q [label=\"a,b/x\"] q -> q [label=\"a/y\\nb/y\"]", "several with commas"),
        ("p -- q", "direction"),
        ("p -> q [label=\"a/x]", "never closed"),
        ("p -> q [label=<a<b>/x>]", "HTML label is broken"),
        ("__start0 -> p; __start1 -> q", "second initial state"),
        ("p [timers=\"t=0\"]", "above 0"),
        ("p [timers=\"t=1,t=2\"]", "twice"),
        ("p [timers=\"t=1\"]", "no edge is labelled `to[t]`"),
        ("p [timers=\"t=1\"] p -> p [label=\"to[u]/x\"]", "no timer `u`"),
        ("p [timers=\"t=1\"] p -> p [label=\"to[t]/void\"]", "never silent"),
        ("p [timers=\"t=1,u=2\"] p -> p [label=\"a/x\" resets=t]", "resets all timers"),
        (
            "p [timers=\"t=1,u=2\"] p -> p [label=\"to[t]/x\"] p -> q [label=\"to[u]/y\"]",
            "together",
        ),
    ] {
        let file = scratch.file("bad.dot", format!("digraph {{ __start -> p\n{statement}\n}}"));
        let Err(Error::Invalid(found)) = Model::load(&file, &Settings::new()) else {
            panic!("{statement}")
        };
        assert!(found[0].line() == 2 && found[0].message().contains(cause), "{}", found[0]);
    }
}

#[test]
fn states_have_their_outputs_in_every_dialect() {
    let moore = |nodes: &str| {
        canonical(format!("digraph {{ {nodes} s0 -> s1 -> s0 [label=\"GET /a\"] }}"), &[])
    };
    let expected =
        moore("node [shape=record] s0 [label=\"s0|accept\"] s1 [label=\"{s1 | reject}\"]");
    assert!(expected.contains("s1|reject") && expected.contains("\"GET /a\""), "{expected}");
    for nodes in [
        "s0 [label=\"0 / accept\"] s1 [label=\"q1/reject\"]",
        "s0 [shape=doublecircle]",
        "s0 [peripheries=2]",
    ] {
        assert_eq!(moore(nodes), expected, "{nodes}");
    }
}

#[test]
fn an_edge_without_outputs_may_list_its_inputs() {
    let read = |nodes: &str, label: &str| {
        canonical(format!("digraph {{ {nodes} s0 -> s1 [label=\"{label}\"] }}"), &[])
    };
    let expected = read("s0 [label=\"0/s0\"] s1 [label=\"1/s1\"]", "a\\nb(1, 2)");
    assert_eq!(read("node [label=\"\\N / \\N\"]", "a, b(1, 2)"), expected);
    assert_eq!(expected.matches("s0 -> s1").count(), 2, "{expected}");
}

#[test]
fn a_start_is_never_guessed_from_the_order() {
    let scratch = Scratch::new();
    let file = |name: &str, more: &str| {
        scratch.file(
            name,
            format!("digraph {{ {more} a -> b [label=\"i/x\"] b -> a [label=\"i/y\"] }}"),
        )
    };
    let (bare, marked) = (file("bare.dot", ""), file("marked.dot", "__start -> b"));
    assert!(distinguo(["check", &bare]).stderr.contains("--start"));
    assert_eq!(distinguo(["check", &file("both.dot", "s0; q0")]).exit, 2);
    // Of two files, the one that marks its start keeps it.
    let equiv = |start| distinguo(["equiv", &bare, &marked, "--start", start]).exit;
    assert_eq!(["a", "b", "c"].map(equiv), [1, 0, 2]);
    let copy = scratch.path("from_a.dgo");
    assert_eq!(distinguo(["convert", &marked, "--start", "a", "-o", &copy]).exit, 0);
    assert_eq!(distinguo(["equiv", &marked, &copy, "--start", "a"]).exit, 0);
    // A suite remembers its start.
    let suite = scratch.path("suite.jsonl");
    assert_eq!(distinguo(["tests", &marked, "--start", "a", "-o", &suite]).exit, 0);
    assert_eq!([&marked, &copy].map(|model| distinguo(["confirm", model, &suite]).exit), [0, 0]);
}

#[test]
fn local_timers_mean_what_they_mean_in_learnlib() {
    let scratch = Scratch::new();
    let mmlt = r#"digraph { __start0 -> on
        on [timers="slow=4,fast=2,end=5"]
        on -> on [label="to[slow] / z|b"]  on -> on [label="to[fast] / m"]
        on -> off [label="to[end] / done,bye"]
        on -> on [label="peek / ok"]  on -> on [label="kick / void" resets="slow,fast,end"]
        off -> on [label="start / void"] }"#;
    let by_hand = r#"machine M {
        input peek, kick, start  output z, b, m, ok, "done,bye"
        initial state First { on peek { emit ok } on kick -> First otherwise { } after 2 -> Second { emit m } }
        state Second { on peek { emit ok } on kick -> First otherwise { } after 2 -> Last { emit b emit m emit z } }
        state Last { on peek { emit ok } on kick -> First otherwise { } after 1 -> Off { emit "done,bye" } }
        state Off { on start -> First otherwise { } }
    }"#;
    let out = scratch.path("out.dot");
    assert_eq!(
        distinguo(["convert", &scratch.file("m.dgo", by_hand), "--abstraction", "-o", &out]).exit,
        0
    );
    assert_eq!(canonical(mmlt, &[]), read_to_string(out).unwrap());
}

#[test]
#[ignore]
fn corpus_mmlts_equal_themselves_and_differ_once_a_timer_changes() {
    let scratch = Scratch::new();
    let files: Vec<_> = std::fs::read_dir(corpus("timed")).unwrap().collect();
    assert!(files.len() >= 5);
    for path in files.into_iter().map(|entry| entry.unwrap().path().display().to_string()) {
        let ran = distinguo(["equiv", &path, &path]);
        assert_eq!(ran.exit, 0, "{ran:#?}");
        // The first timer that the file declares runs a little longer.
        let text = read_to_string(&path).unwrap();
        let start = text.find("timers=\"a=").unwrap() + "timers=\"a=".len();
        let end = start + text[start..].find(['"', ',']).unwrap();
        let longer = text[start..end].parse::<u64>().unwrap() + 4;
        let copy = scratch.file("copy.dot", format!("{}{longer}{}", &text[..start], &text[end..]));
        let ran = distinguo(["equiv", &path, &copy]);
        assert_eq!(ran.exit, 1, "{ran:#?}");
    }
}
