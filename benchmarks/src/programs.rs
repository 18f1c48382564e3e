//! Programs of growing size, and public Petri nets.

use std::fmt::Write;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;

use crate::measure::{self, Caps, Measurement, table};

const CAPS: Caps = Caps { time: Duration::from_secs(300), megabytes: 4_000 };
const NET_CAPS: Caps = Caps { time: Duration::from_secs(10), ..CAPS };

const PROTOCOLS: &str = "
protocol File {
    initial final state Closed { open -> Opened }
    state Opened { read -> Opened; close -> Closed }
}
protocol Lock {
    initial final state Free { acquire -> Held }
    state Held { release -> Free }
}
";

#[derive(clap::Args)]
pub struct Args {
    /// Only this part
    part: Option<Part>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    /// Sequential programs of up to 100,000 procedures
    Scale,
    /// The public coverability problems, beside the recorded results of mist and ICover
    Nets,
}

pub fn run(args: &Args) -> Result<()> {
    if args.part != Some(Part::Nets) {
        scale()?;
    }
    if args.part != Some(Part::Scale) {
        nets()?;
    }
    Ok(())
}

/// Even procedures are called with the file closed and odd ones with it open, and each leaves it
/// so however it ends. All are reachable, and the random calls make them mutually recursive. In a
/// faulty program, the last one skips a `close` when its callee throws.
fn program(procedures: usize, faulty: bool) -> Result<String> {
    let mut rng = Rng::with_seed(1);
    let mut text =
        format!("{PROTOCOLS}program Large {{\nproc main {{ try {{ call p0 }} catch {{ }} }}\n");
    for index in 0..procedures {
        let call = |callee: usize| match (index % 2, callee % 2) {
            (0, 1) => format!("File.open; try {{ call p{callee} }} finally {{ File.close }}"),
            (1, 0) => format!("File.close; try {{ call p{callee} }} finally {{ File.open }}"),
            _ => format!("call p{callee}"),
        };
        let [left, right] = [1, 2].map(|child| call((2 * index + child) % procedures));
        let (other, thrown, caught) = (call(rng.usize(..procedures)), rng.u8(..3), rng.u8(..3));
        let own = match index % 2 {
            0 if faulty && index + 2 >= procedures => "File.open; call p1; File.close",
            0 => "Lock.acquire; Lock.release",
            _ => "loop { File.read }",
        };
        writeln!(
            text,
            "proc p{index} {{ either {{ {own} }} or {{ throw E{thrown} }} or {{ {left}; {right} }} \
             or {{ try {{ {other} }} catch E{caught} {{ }} }} }}"
        )?;
    }
    Ok(text + "}\n")
}

fn scale() -> Result<()> {
    let (folder, mut rows, mut met) = (tempfile::tempdir()?, Vec::new(), true);
    let file = folder.path().join("large.dgo");
    for verdict in ["holds", "violated"] {
        let mut before: Option<Measurement> = None;
        for procedures in [1_000, 10_000, 100_000] {
            std::fs::write(&file, program(procedures, verdict == "violated")?)?;
            let once = |_| {
                measure::distinguo(
                    ["check".as_ref(), file.as_os_str(), "--timeout=300".as_ref()],
                    CAPS,
                )
            };
            let runs: Vec<Measurement> = (0..3).map(once).collect::<Result<_>>()?;
            let fastest = runs.into_iter().min_by(|a, b| a.cpu_seconds.total_cmp(&b.cpu_seconds));
            let run = fastest.context("no run was made")?;
            ensure!(
                run.json()["verdict"] == verdict,
                "{procedures} procedures: {}{}",
                run.stdout,
                run.stderr
            );
            let growth = before.map(|before| run.cpu_seconds / before.cpu_seconds);
            met &= procedures <= 10_000 || growth.is_some_and(|growth| growth <= 15.0);
            met &= procedures != 10_000 || (run.cpu_seconds <= 10.0 && run.megabytes <= 1_000.0);
            rows.push(vec![
                procedures.to_string(),
                verdict.into(),
                format!("{:.2}", run.cpu_seconds),
                format!("{:.0}", run.megabytes),
                growth.map(|growth| format!("{growth:.1}×")).unwrap_or_default(),
            ]);
            before = Some(run);
        }
    }
    println!("{}", table(&["Procedures", "Verdict", "CPU s", "MB", "Growth in time"], &rows));
    let goal =
        "10,000 procedures within 10 s and 1 GB, and ten times that size at most 15 times the time";
    println!("Goal: {goal}. It is {}.\n", if met { "met" } else { "**missed**" });
    Ok(())
}

fn nets() -> Result<()> {
    let Some(corpus) = measure::corpus() else {
        eprintln!("no nets: DISTINGUO_CORPUS does not name the folder of public models");
        return Ok(());
    };
    let listed = measure::rows(&corpus.join("nets.tsv"))?;
    // For each tool, whether it decided each net that it ran, and in how many CPU seconds.
    let mut results: [Vec<(bool, f64)>; 3] = Default::default();
    for row in &listed {
        let run =
            measure::distinguo(["check".as_ref(), corpus.join(&row[0]).as_os_str()], NET_CAPS)?;
        let decided = matches!(run.exit, Some(0 | 1));
        ensure!(
            !decided || run.exit == Some(i32::from(row[1] == "unsafe")),
            "{} is {}",
            row[0],
            row[1]
        );
        results[0].push((decided, run.cpu_seconds));
        for (peer, columns) in results[1..].iter_mut().zip(row[4..].chunks_exact(2)) {
            peer.extend(columns[1].parse().ok().map(|seconds| (columns[0] == row[1], seconds)));
        }
    }
    let summary = |(tool, results): (&str, &Vec<(bool, f64)>)| {
        let times: Vec<f64> = results.iter().filter(|run| run.0).map(|run| run.1).collect();
        let slowest = times.iter().copied().fold(0.0, f64::max);
        vec![tool.into(), format!("{} of {}", times.len(), results.len()), format!("{slowest:.2}")]
    };
    let tools = ["Distinguo", "mist (recorded)", "ICover (recorded)"];
    let rows: Vec<_> = tools.into_iter().zip(&results).map(summary).collect();
    println!("{}", table(&["Tool", "Decided within 10 s", "Slowest of those, CPU s"], &rows));
    Ok(())
}
