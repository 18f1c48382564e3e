//! Mermaid, PlantUML and tables, read and written.

use crate::support::{Scratch, distinguo};
use crate::{assert_refused, walk, warnings};

fn mermaid(lines: &str) -> String {
    format!("stateDiagram-v2\n{}\n", lines.replace(';', "\n"))
}

#[test]
fn a_guard_is_an_argument_and_a_bare_arrow_an_input() {
    let text = mermaid(
        "[*] --> A; A --> B : go [is ready]; A --> A : go; B --> C; state which <<choice>>;
         C --> which : pick; which --> A : [!more]; which --> B : [more]",
    );
    let steps = ["go:false", "go:true", "to C", "pick:true", "go:true"];
    assert_eq!(walk("m.mmd", &text, &steps), ["A", "A", "B", "C", "B", "unspecified"]);
}

#[test]
fn regions_complete_together() {
    let text = mermaid(
        "[*] --> Both; state Both {; [*] --> A; A --> [*] : a; --; [*] --> B; B --> [*] : b; }; Both --> Done",
    );
    assert_eq!(walk("m.mmd", &text, &["a", "b"]), ["A B", "B", "Done"]);
}

#[test]
fn a_join_waits_for_each_branch_of_its_fork() {
    let text = mermaid(
        "state f <<fork>>; state j <<join>>; [*] --> S; S --> f : go; f --> A; f --> B;
         A --> j : a; B --> j : b; j --> Done",
    );
    assert_eq!(walk("m.mmd", &text, &["go", "b", "a"]), ["S", "A B", "A", "Done"]);
}

#[test]
fn plantuml_has_history_and_arrows_in_all_directions() {
    let text = "@startuml\n[*] -> On\nstate On {\n[*] --> A\nA -left-> B : next\n}\n' a comment\n\
                Off <-[#red]- On : off\nOff --> On[H] : on\nnote left of Off\n  A --> Off\nend note\n@enduml";
    assert_eq!(walk("m.puml", text, &["next", "off", "on"]), ["A", "B", "Off", "B"]);
}

#[test]
fn a_table_may_have_a_title_guards_and_outputs() {
    let text = "\u{feff}Door;;;;\r\nCurrent state;Event;Guard;Next state;Output\r\nShut;push;unlocked;Open;\"creak; loud\"\r\n;;;;\r\nOpen;pull;;Shut;\r\n";
    assert_eq!(
        walk("m.csv", text, &["push:true", "pull", "push:false"]),
        ["", "creak; loud", "", "unspecified"]
    );
}

#[test]
fn check_names_the_flaws_of_a_diagram() {
    let text =
        mermaid("[*] --> A;A --> B : go [x];A --> C : go [y];Lost --> A : back;A --> A : stay");
    let found = warnings("m.mmd", &text);
    for flaw in ["4 overlap", "5 unreachable", "3 dead_end", "4 dead_end"] {
        assert!(found.iter().any(|it| it == flaw), "{flaw}: {found:?}");
    }
    let ticket = std::fs::read_to_string("examples/charts/ticket.puml").unwrap();
    assert!(warnings("m.puml", &ticket).contains(&"10 trap".into()));
}

#[test]
fn what_cannot_be_read_is_refused() {
    assert_refused("m.mmd", &mermaid("[*] --> A;A -> -> B"), 3, "no statement");
    assert_refused("m.mmd", &mermaid("state A {;[*] --> B"), 2, "never closed");
    assert_refused("m.mmd", "graph TD\nA --> B", 1, "stateDiagram");
    assert_refused("m.csv", "From,Event,To\nA,go,\n", 2, "names no state");
    assert_refused(
        "m.mmd",
        &mermaid(
            &String::from_iter((0..102).map(|it| format!("state S{it} {{;")))
                .replace("101 {", &format!("101 {{{}", ";}".repeat(102))),
        ),
        101,
        "limit",
    );
}

#[test]
fn what_is_written_reads_back_alike() {
    let scratch = Scratch::new();
    let odd = scratch
        .file("odd.csv", "From,Event,To\nfirst,a: <b>; #1,last\nlast,\"\"\"go\"\" [x]\",é2\n");
    for (model, formats, question) in [
        ("examples/charts/order.mmd", &["mmd", "puml"][..], "equiv"),
        ("examples/charts/ticket.puml", &["mmd", "puml", "dgo"], "equiv"),
        ("examples/charts/ticket.puml", &["scxml"], "conforms"),
        ("examples/charts/lock.scxml", &["scxml", "dgo"], "equiv"),
        ("examples/charts/upload.json", &["dgo"], "equiv"),
        ("examples/charts/oven.dgo", &["dgo"], "equiv"),
        (&odd, &["mmd", "puml"], "equiv"),
    ] {
        for format in formats {
            let copy = scratch.path(&format!("copy.{format}"));
            let written = distinguo(["convert", model, "-o", &copy]);
            let compared = distinguo([question, model, &copy]);
            assert_eq!(compared.exit, 0, "{model} as {format}: {written:#?} {compared:#?}");
        }
    }
}

#[test]
fn an_arrow_back_to_before_a_fork_leaves_all_branches() {
    let text = mermaid(
        "state f <<fork>>; state j <<join>>; [*] --> New; New --> f : go; f --> Lint; f --> Test;
         Test --> Failed : fail; Failed --> New : retry; Test --> Tested : pass; Lint --> j; Tested --> j; j --> Done",
    );
    let answers = ["New", "Lint Test", "Lint Failed", "New", "Lint Test", "Lint Tested", "Done"];
    assert_eq!(walk("m.mmd", &text, &["go", "fail", "retry", "go", "pass", "to j"]), answers);
}

#[test]
fn paths_and_indices_belong_to_the_event() {
    let text = mermaid(
        "[*] --> A; A --> B : POST /api/a / log; A --> C : POST /api/b; B --> A : items[0] removed; C --> A : back[ok]/x",
    );
    let steps = ["POST /api/a", "items[0] removed", "POST /api/b", "back:true"];
    assert_eq!(walk("m.mmd", &text, &steps), ["A", "B", "A", "C", "A"]);
    assert_refused("m.mmd", &mermaid("[*] --> A;A : go / defer"), 3, "defer");
}
