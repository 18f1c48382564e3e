//! The language server with a real client, and the grammar.

#[path = "../support/mod.rs"]
mod support;

use std::process::{Command, Stdio};

use serde_json::{Value, json};
use support::{BINARY, Scratch, root};

const MODEL: &str = "machine Counter {
    input add(n: 1..=2)
    output \"😀\", done
    // All that was added.
    var count: int = 0
    initial state Open {
        on add(n) -> Shut { emit \"😀\"; count += n; assert cuont > 0 }
    }
    invariant small: count < 3
}
machine Other { var count: int = 0  initial state S { } }
";

fn all(items: &Value, field: &str) -> Value {
    items.as_array().unwrap().iter().map(|it| it[field].clone()).collect()
}

#[test]
#[ignore = "needs Neovim"]
fn tool_neovim_edits_a_model() {
    let scratch = Scratch::new();
    let mut neovim = Command::new("nvim");
    neovim.args([
        "--headless",
        "--clean",
        "-n",
        &scratch.file("counter.dgo", MODEL),
        "-c",
        "luafile tests/editor/session.lua",
    ]);
    neovim.envs(["XDG_CACHE_HOME", "XDG_STATE_HOME"].map(|it| (it, scratch.path("home"))));
    let output =
        neovim.env("DISTINGUO", BINARY).current_dir(root()).stdin(Stdio::null()).output().unwrap();
    let seen: Value =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    assert!(seen["error"].is_null(), "{seen:#}");
    let has = |text: &Value, part: &str| assert!(text.as_str().unwrap().contains(part), "{text}");

    assert_eq!(all(&seen["mistakes"], "word"), json!(["Shut", "cuont"]));
    has(&seen["mistakes"][1]["message"], "did you mean `count`?");
    assert_eq!(seen["definition"][0]["range"]["start"], json!({"line": 5, "character": 18}));
    has(&seen["hover"]["contents"]["value"], "// All that was added.\nvar count: int = 0");
    assert_eq!(all(&seen["outputs"], "label"), json!(["\"😀\"", "done"]));
    let values = all(&seen["values"], "label");
    assert!(
        ["n", "count", "if"].iter().all(|it| values.as_array().unwrap().contains(&json!(it))),
        "{values}"
    );
    assert_eq!(
        all(&seen["outline"][0]["children"], "name"),
        json!(["add", "😀", "done", "count", "Open", "small"])
    );
    has(&seen["clash"], "`n` is declared on line 5 already");
    let renamed =
        MODEL.replace("Shut", "Open").replace("cuont", "count").replacen("count", "total", 4);
    assert_eq!(seen["text"], renamed.trim_end());
    assert_eq!(
        (&seen["verdicts"][0]["line"], &seen["verdicts"][0]["severity"]),
        (&json!(9), &json!(1))
    );
    has(&seen["verdicts"][0]["message"], "at fault after 2 inputs");
    has(&seen["proof"][0]["message"], "holds: Counter");
}

#[test]
fn the_grammar_has_the_keywords_of_the_parser() {
    let read = |path| std::fs::read_to_string(root().join(path)).unwrap();
    let (grammar, keywords) =
        (read("editors/vscode/dgo.tmLanguage.json"), read("src/syntax/parser/keywords.rs"));
    let known = Vec::from_iter(grammar.split(['|', ':', '(', ')']));
    let missing =
        Vec::from_iter(keywords.split('"').skip(1).step_by(2).filter(|it| !known.contains(it)));
    assert_eq!(missing, [""; 0]);
}
