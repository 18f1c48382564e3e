//! Interface suites, beside depth-first and greedy selection of the same goals.

use std::fmt::Write;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::measure::{Caps, distinguo, geometric_mean, root, table};

const CAPS: Caps = Caps { time: Duration::from_secs(120), megabytes: 4_000 };
/// Each interface must be done within this many seconds.
const TARGET: f64 = 60.0;

#[derive(clap::Args)]
pub struct Args {
    /// The signals of each generated interface
    #[arg(long, default_value_t = 200)]
    signals: usize,
    /// Keep the generated models in this folder
    #[arg(long, value_name = "FOLDER")]
    keep: Option<std::path::PathBuf>,
}

/// A controller whose signals are dealt out to phases. The last signal of a phase starts the next.
/// Ranges, windows and periods are random, and so is the reaction to an abnormal input.
fn generate(signals: usize, phases: usize) -> Result<String> {
    let mut random = fastrand::Rng::with_seed(phases as u64);
    let (mut machine, mut interface) = (String::new(), String::new());
    let mut states = vec![String::new(); phases + 1];
    for signal in 0..signals {
        let phase = signal * phases / signals;
        let low = random.i32(-100..100);
        let (middle, high) = (low + random.i32(1..500), low + random.i32(502..5_000));
        let (from, period) = (random.u8(1..5), random.bool().then(|| random.u8(2..9)));
        let at = format!("at [{from}, {}]", from + random.u8(1..10));
        let every =
            period.map(|period| format!("every [{period}, {}]", period + 2)).unwrap_or_default();
        let next = (signal + 1) * phases / signals;
        let periodic = if period.is_some() { "periodic" } else { "" };
        writeln!(machine, "    input s{signal}(x: int) {periodic}  output ok{signal}(high: bool)")?;
        writeln!(
            states[phase],
            "        on s{signal}(x) {at} {every} if {low} <= x && x <= {high} -> P{next} {{ emit ok{signal}(x > {middle}) }}"
        )?;
        match random.u8(..3) {
            0 => writeln!(states[phase], "        on s{signal}(_) else {{ emit alarm }}")?,
            1 => {
                writeln!(states[phase], "        on s{signal}(_) else -> Failed {{ emit alarm }}")?
            }
            _ => {}
        }
        let needs = (signal > 0 && random.u8(..3) == 0)
            .then(|| format!("needs ok{}", random.usize(..signal)));
        writeln!(
            interface,
            "    s{signal} {{ x: low {low}..={middle}, high {}..={high} {at} {every} {} }}",
            middle + 1,
            needs.unwrap_or_default()
        )?;
    }
    for (phase, transitions) in states.iter().enumerate() {
        let initial = if phase == 0 { "initial " } else { "" };
        writeln!(machine, "    {initial}state P{phase} {{\n{transitions}    }}")?;
    }
    Ok(format!(
        "machine Plant {{\n    output alarm\n{machine}    state Failed {{ }}\n}}\ninterface Plant {{\n{interface}}}\n"
    ))
}

pub fn run(args: &Args) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let folder = args.keep.as_deref().unwrap_or(scratch.path());
    let mut models = vec![("`brake.dgo`".to_owned(), root().join("examples/brake.dgo"))];
    for phases in [1, args.signals.div_ceil(10), args.signals] {
        let path = folder.join(format!("plant{phases}.dgo"));
        std::fs::write(&path, generate(args.signals, phases)?)?;
        models.push((
            format!("{} signals, {phases} phases", args.signals).replace(" 1 phases", " 1 phase"),
            path,
        ));
    }
    let (mut rows, mut ratios, mut missed) = (Vec::new(), [Vec::new(), Vec::new()], Vec::new());
    for (name, path) in models {
        let derive = |selection: &str| {
            let path = path.to_string_lossy();
            let run = distinguo(
                ["tests", &path, "--cover", "interface", "--selection", selection],
                CAPS,
            )?;
            ensure!(run.exit == Some(0), "{name}, {selection}: {}", run.stderr);
            Ok((run.json(), run.seconds))
        };
        let ((ours, seconds), depth_first, greedy) =
            (derive("optimal")?, derive("depth-first")?.0, derive("greedy")?.0);
        let size = |suite: &serde_json::Value| format!("{} / {}", suite["tests"], suite["steps"]);
        for (ratios, peer) in ratios.iter_mut().zip([&depth_first, &greedy]) {
            ensure!(
                peer["covered"] == ours["covered"],
                "{name}: the selections cover different goals"
            );
            ratios.extend(
                ours["cost"].as_f64().zip(peer["cost"].as_f64()).map(|(ours, peer)| ours / peer),
            );
        }
        if seconds > TARGET || ours["undecided"] != 0 {
            missed.push(name.clone());
        }
        let optimal = if ours["optimal"] == true {
            "yes".into()
        } else {
            format!("cost {} ≥ {}", ours["cost"], ours["bound"])
        };
        let (goals, fewest) = (ours["covered"].to_string(), ours["fewest_tests"].to_string());
        rows.push(vec![
            name,
            goals,
            size(&depth_first),
            size(&greedy),
            size(&ours),
            fewest,
            optimal,
            format!("{seconds:.1}"),
        ]);
    }
    let head = [
        "Interface",
        "Goals",
        "Depth-first",
        "Greedy",
        "Distinguo",
        "Lower bound on tests",
        "Optimal",
        "Seconds",
    ];
    let [depth_first, greedy] = ratios.map(geometric_mean);
    println!("{}", table(&head, &rows));
    println!(
        "Sizes are tests / steps. In the geometric mean, a suite costs {depth_first:.2} of the depth-first one and {greedy:.2} of the greedy one."
    );
    ensure!(missed.is_empty(), "not decided within {TARGET} s: {}", missed.join("; "));
    Ok(())
}
