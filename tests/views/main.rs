//! Pictures, reports, conversions and schemas.

mod budgets;
mod careless;
mod convert;
mod draw;
mod peers;
mod report;
mod round_trips;
mod schemas;
#[path = "../support/mod.rs"]
mod support;

use support::{Ran, distinguo};

const FEATURES: &str = "tests/views/features.dgo";

/// Names that would be markup, script or a comment's end if they were not escaped.
const AWKWARD: &str = r#"
machine "<b>&amp;" {
    input "</script><script>document.title='run'</script>", "a\\\"b */ ]]>"
    output "<i id=markup>", "日本語 {{ x }}"
    initial state "'\"><svg onload=x>" {
        on "</script><script>document.title='run'</script>" -> "\\N" { emit "<i id=markup>" }
    }
    state "\\N" { on "a\\\"b */ ]]>" { emit "日本語 {{ x }}"; assert false } }
}"#;

fn succeed<const N: usize>(args: [&str; N]) -> Ran {
    let ran = distinguo(args);
    assert_eq!(ran.exit, 0, "{args:?}: {ran:#?}");
    ran
}

fn read(path: &str) -> String {
    std::fs::read_to_string(support::root().join(path)).unwrap()
}

/// Each machine and system of the examples, and of the file that uses every construct.
fn models() -> Vec<String> {
    let mut models = Vec::new();
    for file in files("examples").iter().map(String::as_str).chain([FEATURES]) {
        for line in if file.ends_with(".dgo") { read(file) } else { String::new() }.lines() {
            if let ["machine" | "system", name, ..] = line.split(' ').collect::<Vec<_>>()[..] {
                models.push(format!("{file}:{name}"));
            }
        }
    }
    // These have no one size to be written at.
    models.retain(|model| !model.contains("leases.dgo"));
    models
}

/// The machines of the corpus that can be read.
fn corpus_models() -> Vec<String> {
    let folders = ["mealy", "timed", "register", "graphwalker"];
    let all = folders.into_iter().flat_map(|folder| files(&support::corpus(folder)));
    all.filter(|file| distinguo::Model::load(file, &distinguo::Settings::new()).is_ok()).collect()
}

fn files(folder: &str) -> Vec<String> {
    let entries = std::fs::read_dir(support::root().join(folder)).unwrap();
    let mut files: Vec<_> = entries.map(|it| it.unwrap().path().display().to_string()).collect();
    files.sort();
    files
}

/// Runs another program, which must succeed, and returns its output.
fn tool(command: &mut std::process::Command) -> String {
    let output = command.output().unwrap_or_else(|cause| panic!("{command:?}: {cause}"));
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(output.status.success(), "{command:?}:\n{stdout}\n{stderr}");
    stdout.into_owned()
}

fn python() -> std::process::Command {
    std::process::Command::new(std::env::var_os("PYTHON").unwrap_or("python3".into()))
}
