//! `check` on networks, beside Spin on Promela that was written for it.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::measure::{self, Caps, Measurement, geometric_mean, measure, table};

/// Each family's name in `models/networks`, and its values of `N`.
const FAMILIES: [(&str, &[u32]); 7] = [
    ("philosophers", &[8, 9, 10]),
    ("commit", &[8, 9, 10]),
    ("ring", &[10, 20, 30]),
    ("window", &[3, 4, 5]),
    ("locks", &[8, 9, 10]),
    ("filter", &[4, 5, 6]),
    ("token", &[9, 10, 11]),
];
/// Below this, Spin's time is mostly that of clearing its table.
const SLOW: f64 = 0.5;
const FLAGS: [&str; 4] = ["-O2", "-w", "-DNOBOUNDCHECK", "-DVECTORSZ=4096"];

#[derive(clap::Args)]
pub struct Args {
    /// Only this family
    #[arg(long)]
    only: Option<String>,
    /// The seconds that one run may take
    #[arg(long, default_value_t = 60)]
    cap: u64,
}

/// One tool on one instance. Without a proof it has no time.
struct Attempt {
    seconds: Option<f64>,
    megabytes: f64,
    states: u64,
}

pub fn run(args: &Args) -> Result<()> {
    let caps = Caps { time: Duration::from_secs(args.cap), megabytes: 8_000 };
    let (mut rows, mut ratios, mut lost, mut larger) = (Vec::new(), Vec::new(), 0, 0);
    for (family, sizes) in
        FAMILIES.into_iter().filter(|it| args.only.as_ref().is_none_or(|only| only == it.0))
    {
        let stem = measure::root().join("benchmarks/models/networks").join(family);
        for size in sizes {
            let (own, peer) = (distinguo(&stem, *size, caps)?, spin(&stem, *size, caps)?);
            let [own_time, peer_time] =
                [&own, &peer].map(|it| it.seconds.unwrap_or(args.cap as f64));
            lost += usize::from(own.seconds.is_none() && peer.seconds.is_some());
            if peer_time > SLOW {
                ratios.push(peer_time / own_time);
                larger += usize::from(own.megabytes > peer.megabytes);
            }
            let cells = |it: &Attempt| {
                [
                    it.seconds.map_or("cap".into(), |it| format!("{it:.2}")),
                    format!("{:.0}", it.megabytes),
                    it.states.to_string(),
                ]
            };
            let ratio = format!("{:.1}×", peer_time / own_time);
            rows.push(
                [format!("{family} N={size}")]
                    .into_iter()
                    .chain(cells(&own))
                    .chain(cells(&peer))
                    .chain([ratio])
                    .collect::<Vec<_>>(),
            );
            eprintln!("{}", rows[rows.len() - 1].join("  "));
        }
    }
    let mean = geometric_mean(ratios.iter().copied());
    let goal = |words: &str, measured: String, is_met: bool| {
        vec![words.into(), measured, if is_met { "yes" } else { "**no**" }.into()]
    };
    let goals = [
        goal("Each instance that Spin solves is solved", format!("{lost} are not"), lost == 0),
        goal(
            "3 times as fast where Spin needs over 0.5 s",
            format!("{mean:.1}× in the geometric mean of {}", ratios.len()),
            mean >= 3.0,
        ),
        goal("No more memory on those", format!("more on {larger}"), larger == 0),
    ];
    println!("{}", table(&["Goal", "Measured", "Met"], &goals));
    println!(
        "{}",
        table(&["Instance", "Distinguo", "MB", "states", "Spin", "MB", "states", "Ratio"], &rows)
    );
    Ok(())
}

fn distinguo(stem: &Path, size: u32, caps: Caps) -> Result<Attempt> {
    let (model, setting) = (stem.with_extension("dgo").display().to_string(), format!("N={size}"));
    let timeout = caps.time.as_secs().to_string();
    let run = measure::distinguo(
        ["check", &model, "--set", &setting, "--no-warnings", "--timeout", &timeout],
        caps,
    )?;
    ensure!(
        !matches!(run.exit, Some(1 | 2)),
        "{model} with {setting}: {}{}",
        run.stdout,
        run.stderr
    );
    let states = run.json()["statistics"]["states"].as_u64().unwrap_or(0);
    Ok(Attempt {
        seconds: (run.exit == Some(0)).then_some(run.seconds),
        megabytes: run.megabytes,
        states,
    })
}

/// One search for assertions and deadlocks, and one under weak fairness if the model has a formula.
fn spin(stem: &Path, size: u32, caps: Caps) -> Result<Attempt> {
    let model = stem.with_extension("pml");
    let mut runs = vec![verify(&model, &[&format!("-DN={size}")], "-DSAFETY", &[], caps)?];
    if std::fs::read_to_string(&model)?.contains("\nltl ") {
        runs.push(verify(
            &model,
            &[&format!("-DN={size}"), "-DLTL"],
            "-DNFAIR=5",
            &["-a", "-f"],
            caps,
        )?);
    }
    let stored = |run: &Measurement| {
        run.stdout
            .lines()
            .find(|it| it.contains("states, stored"))?
            .split_whitespace()
            .next()?
            .parse::<f64>()
            .ok()
    };
    let is_whole = |run: &Measurement| {
        run.stdout.contains("errors: 0")
            && !run.stdout.contains("too small")
            && !run.stdout.contains("not completed")
    };
    Ok(Attempt {
        seconds: runs.iter().map(|run| is_whole(run).then_some(run.seconds)).sum(),
        megabytes: runs.iter().map(|run| run.megabytes).fold(0.0, f64::max),
        states: runs.iter().filter_map(stored).sum::<f64>() as u64,
    })
}

/// The verifier's stack is made deeper until it suffices, and only the last run counts.
fn verify(
    model: &Path,
    defines: &[&str],
    mode: &str,
    search: &[&str],
    caps: Caps,
) -> Result<Measurement> {
    let folder = tempfile::tempdir()?;
    let run = |program: &str, args: &[&str]| {
        measure(Command::new(program).current_dir(&folder).args(args), caps)
    };
    std::fs::copy(model, folder.path().join("model.pml"))?;
    for made in [
        run("spin", &[defines, &["-a", "model.pml"]].concat())?,
        run("gcc", &[&FLAGS[..], &[mode, "-o", "pan", "pan.c"]].concat())?,
    ] {
        ensure!(made.exit == Some(0), "{}: {}{}", model.display(), made.stdout, made.stderr);
    }
    let (pan, mut depth) = (folder.path().join("pan").display().to_string(), 100_000);
    loop {
        let found = run(&pan, &[search, &["-n", "-b", &format!("-m{depth}")]].concat())?;
        if !found.stdout.contains("depth limit reached") {
            ensure!(
                found.exit != Some(0) || found.stdout.contains("errors: 0"),
                "{}: {}",
                model.display(),
                found.stdout
            );
            return Ok(found);
        }
        depth *= 4;
    }
}
