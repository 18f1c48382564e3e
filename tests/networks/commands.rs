//! The commands on networks.

use std::process::Command;

use crate::ALTERNATING_BIT;
use crate::support::{BINARY, Scratch, distinguo};

const RELAY: &str = "
const STEP = 1
machine Client {
    input go(x: 0..=2), ack(x: 0..=2)
    output req(x: 0..=2), done(x: 0..=2)
    initial final state Idle { on go(x) -> Waiting { emit req(x) } }
    state Waiting { on ack(x) -> Idle { emit done(x) } }
}
machine Server {
    input req(x: 0..=2)
    output ack(x: 0..=2)
    initial final state S { on req(x) { emit ack((x + STEP) % 3) } }
}
machine Flat { input go(x: 0..=2)  output done(x: 0..=2)  initial state S { on go(x) { emit done((x + 1) % 3) } } }
system Direct {
    input go(x: 0..=2)  output done(x: 0..=2)
    part c: Client  part s: Server
    wire go -> c.go  wire c.req -> s.req  wire s.ack -> c.ack  wire c.done -> done
}
system Queued {
    input go(x: 0..=2)  output done(x: 0..=2)
    part c: Client  part s: Server  channel up: capacity 1
    wire go -> c.go  wire c.req -> s.req via up  wire s.ack -> c.ack  wire c.done -> done
}
";

#[test]
fn a_network_works_where_a_machine_does() {
    let scratch = Scratch::new();
    let file = scratch.file("relay.dgo", RELAY);
    let [flat, direct, queued] = ["Flat", "Direct", "Queued"].map(|name| format!("{file}:{name}"));
    let (suite, copy) = (scratch.path("suite.jsonl"), scratch.path("copy.dgo"));
    let log = |value: u8| {
        let text = format!(
            "{{\"input\":\"go\",\"args\":[1]}}\n{{\"output\":\"done\",\"args\":[{value}]}}\n"
        );
        scratch.file(&format!("{value}.jsonl"), text)
    };
    for (exit, args) in [
        (0, &["equiv", &direct, &flat][..]),
        (1, &["equiv", &queued, &flat]),
        (0, &["conforms", &queued, &flat]),
        (0, &["tests", &direct, "-o", &suite]),
        (0, &["run", &suite, "--", BINARY, "simulate", &direct]),
        (1, &["run", &suite, "--", BINARY, "simulate", &direct, "--set", "STEP=2"]),
        (0, &["run", &queued, "--", BINARY, "simulate", &queued]),
        (1, &["run", &queued, "--", BINARY, "simulate", &direct, "--set", "STEP=2"]),
        (0, &["monitor", &queued, &log(2)]),
        (1, &["monitor", &queued, &log(0)]),
        (0, &["locate", &direct, "--", BINARY, "simulate", &direct]),
        (0, &["convert", &queued, "-o", &copy]),
        (0, &["equiv", &queued, &copy]),
    ] {
        let ran = distinguo(args);
        assert_eq!(ran.exit, exit, "{args:?}: {ran:#?}");
    }
}

#[test]
fn json_has_the_loop_and_what_each_part_waits_for() {
    let lasso = distinguo(["check", ALTERNATING_BIT, "--set", "REPEAT=0", "--json"]).json();
    let start = lasso["loop"].as_u64().unwrap() as usize;
    assert_eq!(lasso["trace"][start - 1]["action"], "up.lose");
    assert_eq!(lasso["trace"][start]["action"], "s.retry");
    let stuck = distinguo(["check", ALTERNATING_BIT, "--set", "RETRY=0", "--json"]).json();
    assert_eq!(stuck["waiting"][0]["state"], "Waiting");
}

#[test]
fn pictures_show_wiring_losses_and_the_loop() {
    let scratch = Scratch::new();
    let (picture, page) = (scratch.path("wiring.svg"), scratch.path("why.html"));
    distinguo(["draw", ALTERNATING_BIT, "-o", &picture]);
    distinguo(["check", ALTERNATING_BIT, "--set", "REPEAT=0", "--report", &page]);
    let [picture, page] = [picture, page].map(|it| std::fs::read_to_string(it).unwrap());
    assert!(picture.contains("capacity 2, lossy, duplicating") && picture.contains("r: Receiver"));
    assert!(page.contains("this repeats for ever") && page.contains("up.lose"));
}

#[test]
#[ignore = "needs Spin"]
fn tool_spin_finds_the_same_faults_in_the_promela_of_a_network() {
    for (model, setting, errors) in [
        ("commit", "BUG=0", 0),
        ("commit", "BUG=1", 1),
        ("philosophers", "ORDERED=0", 1),
        ("heartbeat", "SLACK=4", 1),
    ] {
        let scratch = Scratch::new();
        let model = format!("examples/networks/{model}.dgo");
        distinguo(["convert", &model, "--set", setting, "-o", &scratch.path("m.pml")]);
        let script = "spin -a m.pml && cc -w -DSAFETY -o pan pan.c && ./pan -w18 -m100000";
        let output = Command::new("sh").args(["-c", script]).current_dir(scratch.path("")).output();
        let found = String::from_utf8(output.unwrap().stdout).unwrap();
        assert!(found.contains(&format!("errors: {errors}")), "{model}: {found}");
    }
}
