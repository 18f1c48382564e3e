//! The page of `--report`, as a browser shows it.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{BINARY, Scratch, distinguo};
use crate::{AWKWARD, read, succeed, tool};

const HELPERS: &str = "
const texts = (query) => [...document.querySelectorAll(query)].map((it) => it.textContent.trim());
const press = (move) => document.querySelector(`[data-move=${move}]`).click();";

fn page(args: &[&str]) -> String {
    let scratch = Scratch::new();
    let file = scratch.path("report.html");
    let ran = distinguo(["--report", &file].iter().chain(args));
    assert!(ran.exit <= 1, "{args:?}: {ran:#?}");
    read(&file)
}

/// Opens the page in Chromium, and returns the value of a JavaScript expression.
fn in_browser(page: &str, expression: &str) -> Value {
    let scratch = Scratch::new();
    let probe = format!(
        "<script>{HELPERS} document.body.dataset.result =
            [...new TextEncoder().encode(JSON.stringify({expression}))]</script></body>"
    );
    let file = scratch.file("page.html", page.replace("</body>", &probe));
    let dom = tool(
        Command::new("chromium")
            .args(["--headless", "--no-sandbox", "--disable-background-networking", "--dump-dom"])
            .args([
                format!("--user-data-dir={}", scratch.path("profile")),
                format!("file://{file}"),
            ]),
    );
    let (_, rest) = dom.split_once("data-result=\"").expect("the script failed");
    let bytes = rest.split('"').next().unwrap().split(',').map(|byte| byte.parse().unwrap());
    serde_json::from_slice(&bytes.collect::<Vec<u8>>()).unwrap()
}

#[test]
fn a_page_needs_no_other_file() {
    let page = page(&["check", "examples/wallet.dgo:ForgetfulWallet"]);
    assert!(page.contains("<svg") && page.contains("under_limit") && page.contains("data-trace"));
    assert!(!page.contains("src=") && !page.contains("href=") && !page.contains('\u{1b}'));
}

#[test]
fn a_transition_that_a_test_takes_is_covered_whatever_its_other_goals() {
    let scratch = Scratch::new();
    let text = "machine M { input put(x: int, y: int, z: int) output found, none initial state S {
        on put(x, y, z) { if x * x * x + y * y * y + z * z * z == 33 { emit found } else { emit none } } } }";
    let (model, file) = (scratch.file("m.dgo", text), scratch.path("report.html"));
    let ran =
        distinguo(["tests", &model, "--cover", "mutants", "--timeout", "3", "--report", &file]);
    assert!(ran.exit == 3 && read(&file).contains("covers 1 of 1 transition"), "{ran:#?}");
}

#[test]
fn a_picture_shows_the_output_at_the_start() {
    assert!(page(&["check", "tests/cases/moore_labels.dot"]).contains("init { emit "));
}

#[test]
fn a_long_trace_shows_its_end() {
    let scratch = Scratch::new();
    let model =
        "machine Counter { input up var n: 0..=1499 = 0 initial state On { on up { n += 1 } } }";
    let page = page(&["check", &scratch.file("counter.dgo", model)]);
    assert!(page.contains("Steps 501 to 1500 of 1,500 steps") && page.len() < 1_000_000);
}

#[test]
fn a_large_machine_shows_the_part_around_the_trace() {
    let scratch = Scratch::new();
    let chain = |last: &str| {
        let edges = (0..300).map(|at| format!("s{at} -> s{} [label=\"a/x\"]\n", at + 1));
        format!("digraph {{ {} s200 -> s0 [label=\"b/{last}\"] }}", edges.collect::<String>())
    };
    let page =
        page(&["equiv", &scratch.file("a.dot", chain("x")), &scratch.file("b.dot", chain("y"))]);
    assert!(page.contains(">s200</text>") && !page.contains(">s100</text>"));
}

#[test]
#[ignore = "needs Chromium"]
fn tool_chromium_steps_through_a_timed_counterexample() {
    let models = ["Client", "RestartingClient"].map(|it| format!("examples/retransmit.dgo:{it}"));
    let seen = in_browser(
        &page(&["equiv", &models[0], &models[1]]),
        "[texts('tr.current.wrong').length, texts('.timeline').length,
          (press('first'), texts('.current .name')),
          (press('next'), texts('.current .name')),
          texts('.side:first-child .changed dt').slice(0, 2),
          texts('.side:first-child .transition.fired title').map((it) => it.slice(0, 6))]",
    );
    let (idle, waiting) = (["Idle"; 2], ["Waiting"; 2]);
    assert_eq!(seen, json!([1, 1, idle, waiting, ["state", "block"], ["put(d)"]]));
}

#[test]
#[ignore = "needs Chromium"]
fn tool_chromium_shows_names_as_text() {
    let scratch = Scratch::new();
    let seen = in_browser(
        &page(&["check", &scratch.file("awkward.dgo", AWKWARD)]),
        "[document.title == 'run', texts('#markup'), texts('.trace .rows tr:nth-child(2) td')[2]]",
    );
    assert_eq!(seen, json!([false, [], "<i id=markup>"]));
}

#[test]
#[ignore = "needs Chromium"]
fn tool_chromium_shows_coverage_and_failed_tests() {
    let scratch = Scratch::new();
    let door = |reply: &str| {
        format!(
            "machine Door {{ input push output open, shut
             initial state Closed {{ on push -> Open {{ emit open }} }}
             state Open {{ on push -> Closed {{ emit {reply} }} }} }}"
        )
    };
    let (good, bad) =
        (scratch.file("good.dgo", door("shut")), scratch.file("bad.dgo", door("open")));
    let suite = scratch.path("suite.jsonl");
    let covered = in_browser(&page(&["tests", &good]), "texts('.diagram .covered title').sort()");
    assert_eq!(covered, json!(["push / open", "push / shut"]));
    succeed(["tests", &good, "-o", &suite]);
    let run = page(&["run", &suite, "--", BINARY, "simulate", &bad]);
    assert_eq!(
        in_browser(&run, "texts('tr.wrong td').slice(0, 4)"),
        json!(["2", "push", "shut", "open"])
    );
}
