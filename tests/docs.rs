//! The manual's transcripts and links.

mod support;

use std::path::Path;

use support::{Scratch, distinguo};

#[test]
fn transcripts_show_what_the_commands_print() {
    trycmd::TestCases::new()
        .case("README.md")
        .case("docs/*.md")
        .register_bin("distinguo", Path::new(env!("CARGO_BIN_EXE_distinguo")));
}

#[test]
fn links_lead_to_files() {
    let pages = std::fs::read_dir("docs").unwrap().map(|entry| entry.unwrap().path());
    for page in pages
        .chain(["README.md".into()])
        .filter(|path| path.extension().is_some_and(|end| end == "md"))
    {
        let text = std::fs::read_to_string(&page).unwrap();
        let targets = text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.contains("://") && !target.contains(' ')) {
            assert!(page.parent().unwrap().join(target).exists(), "{}: {target}", page.display());
        }
    }
}

#[test]
fn the_tutorial_finds_the_planted_bug_and_passes_once_it_is_mended() {
    let scratch = Scratch::new();
    let suite = scratch.path("login.jsonl");
    assert_eq!(
        distinguo(["tests", "examples/login/login.dgo:Login", "--cover", "mutants", "-o", &suite])
            .exit,
        0
    );
    let ran = distinguo(["run", &suite, "--", "python3", "-B", "examples/login/adapter.py"]);
    assert!(ran.exit == 1 && ran.stdout.contains("wrong(2)   locked"), "{ran:?}");

    let read = |name| std::fs::read_to_string(format!("examples/login/{name}")).unwrap();
    let server = read("server.py");
    scratch.file(
        "server.py",
        server.split_inclusive('\n').filter(|line| !line.contains("The bug")).collect::<String>(),
    );
    let adapter = scratch.file("adapter.py", read("adapter.py"));
    assert_eq!(distinguo(["run", &suite, "--", "python3", &adapter]).exit, 0);
}
