//! `monitor` and adaptive runs, on a model with hidden ids, outputs in any order and a range of
//! deadlines.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use fastrand::Rng;
use serde_json::json;

use crate::measure::{self, Caps, Measurement, table};

const CAPS: Caps = Caps { time: Duration::from_secs(300), megabytes: 2_000 };
const MODEL: &str = "examples/choices/broker.dgo:Allowed";
const STEPS: usize = 100_000;
const DECODER: &str = "import json, sys\nfor line in open(sys.argv[1]): json.loads(line)";

pub fn run() -> Result<()> {
    let (folder, mut rows, mut met) = (tempfile::tempdir()?, Vec::new(), true);
    let (model, log) =
        (measure::root().join(MODEL).display().to_string(), folder.path().join("log.jsonl"));
    let mut row =
        |work: String, count: usize, own: &Measurement, baseline: &Measurement, goal: f64| {
            let rate = count as f64 / own.seconds;
            met &= rate >= goal;
            let ratio = own.seconds / baseline.seconds;
            rows.push(vec![
                work,
                format!("{rate:.0}"),
                format!("{:.0}", own.megabytes),
                format!("{ratio:.1}×"),
            ]);
        };
    for (events, tolerance) in [(200_000, "0"), (2_000_000, "0"), (2_000_000, "0.05")] {
        write_log(&log, events)?;
        let own = measure::distinguo(
            ["monitor", &model, &log.display().to_string(), "--tolerance", tolerance],
            CAPS,
        )?;
        ensure!(own.exit == Some(0), "{}{}", own.stdout, own.stderr);
        let baseline =
            measure::measure(Command::new("python3").args(["-c", DECODER]).arg(&log), CAPS)?;
        row(
            format!("`monitor`, {events} events, tolerance {tolerance}"),
            events,
            &own,
            &baseline,
            200_000.0,
        );
    }

    let (binary, suite) =
        (measure::binary()?.display().to_string(), folder.path().join("suite.jsonl"));
    let pings = vec![r#"{"input": "ping", "outputs": [{"output": "pong"}]}"#; STEPS].join(",");
    let header = json!({ "version": 1, "model": "", "guarantee": "" });
    std::fs::write(&suite, format!("{header}\n{{\"steps\": [{pings}]}}\n"))?;
    let run = |args: &[&str]| {
        measure::distinguo([&["run"], args, &["--", &binary, "simulate", &model]].concat(), CAPS)
    };
    let own = run(&[&model, "--cover", "boundaries", "--steps", &STEPS.to_string()])?;
    let baseline = run(&[&suite.display().to_string()])?;
    ensure!(own.exit == Some(0) && baseline.exit == Some(0), "{}{}", own.stdout, baseline.stdout);
    row(format!("`run`, {STEPS} steps against `simulate`"), STEPS, &own, &baseline, 1_000.0);

    println!("{}", table(&["Work", "Per second", "MB", "Time against the baseline"], &rows));
    let goal = "200,000 events a second, and 1,000 steps a second";
    println!("Goal: {goal}. It is {}.\n", if met { "met" } else { "**missed**" });
    Ok(())
}

/// A broker that picks its ids and the order of its answers at random. Times are in thousandths.
fn write_log(path: &Path, events: usize) -> Result<()> {
    let (mut log, mut random) = (BufWriter::new(File::create(path)?), Rng::with_seed(1));
    let (mut written, mut time, mut flying) = (0, 0u64, Vec::new());
    while written < events {
        time += random.u64(1..29_000);
        let (payload, id) = (random.u32(..), random.u16(1..));
        let mut step = match random.u8(0..3) {
            0 if !flying.is_empty() => {
                vec![("input", "ack", json!([flying.remove(random.usize(..flying.len()))]))]
            }
            1 if flying.len() == 2 => {
                vec![("input", "publish", json!([payload])), ("output", "refused", json!([]))]
            }
            1 if !flying.contains(&id) => {
                flying.push(id);
                vec![
                    ("input", "publish", json!([payload])),
                    ("output", "accepted", json!([])),
                    ("output", "message", json!([id, payload])),
                ]
            }
            _ => vec![("input", "ping", json!([])), ("output", "pong", json!([]))],
        };
        random.shuffle(&mut step[1..]);
        written += step.len();
        for (kind, name, args) in step {
            writeln!(
                log,
                r#"{{"time": {}.{:03}, "{kind}": "{name}", "args": {args}}}"#,
                time / 1000,
                time % 1000
            )?;
        }
    }
    Ok(log.flush()?)
}
