//! The manual's transcripts and links.

use std::path::Path;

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
