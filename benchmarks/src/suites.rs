//! The sizes of complete suites, beside the smallest that other tools made for the same machines.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use crate::measure::{self, Caps};

/// The goals: for the geometric mean of the ratios to the best peer, and for each one.
const MEAN_GOAL: f64 = 0.95;
const WORST_GOAL: f64 = 1.10;

#[derive(clap::Args)]
pub struct Args {
    /// Only the models whose names contain this
    #[arg(long, default_value = "")]
    only: String,
    /// The method of `distinguo tests`
    #[arg(long, default_value = "convergent")]
    method: String,
    /// The time for each suite, in seconds
    #[arg(long, default_value_t = 60)]
    cap: u64,
}

pub fn run(args: &Args) -> Result<()> {
    let corpus = measure::corpus().context("DISTINGUO_CORPUS must name the public models")?;
    let caps = Caps { time: Duration::from_secs(args.cap), megabytes: 4096 };
    let scratch = tempfile::tempdir()?;
    let output = scratch.path().join("suite.jsonl").display().to_string();
    let (mut table, mut ratios, mut unfinished) = (Vec::new(), Vec::new(), 0);
    let (mut slowest, mut largest) = (0.0_f64, 0.0_f64);
    for row in measure::rows(&corpus.join("suite-best.tsv"))? {
        let [file, extra, peer, method, _, best] = &row[..] else { bail!("a short row: {row:?}") };
        if !file.contains(&args.only) {
            continue;
        }
        let path = corpus.join(file);
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        eprintln!("{name} with {extra} extra");
        let model = path.display().to_string();
        let words =
            ["tests", &model, "--extra-states", extra, "--method", &args.method, "-o", &output];
        let ran = measure::distinguo(words, caps)?;
        let json = ran.json();
        let (size, ratio) = match json["tests"].as_u64().zip(json["steps"].as_u64()) {
            Some((tests, steps)) => {
                let ratio = (tests + steps) as f64 / best.parse::<f64>()?;
                ratios.push(ratio);
                ((tests + steps).to_string(), format!("{ratio:.2}"))
            }
            None => {
                unfinished += 1;
                (if ran.exit.is_some() { "refused" } else { "cap" }.into(), String::new())
            }
        };
        (slowest, largest) = (slowest.max(ran.seconds), largest.max(ran.megabytes));
        let (peer, seconds) = (format!("{peer} {method}"), format!("{:.1}", ran.seconds));
        table.push(vec![name, extra.clone(), size, best.clone(), peer, ratio, seconds]);
    }
    ensure!(!ratios.is_empty(), "no suite was derived");
    let worst = ratios.iter().copied().fold(0.0, f64::max);
    let mean = measure::geometric_mean(ratios);
    let met = mean <= MEAN_GOAL && worst <= WORST_GOAL && unfinished == 0;
    println!(
        "Over {} rows the ratio has a geometric mean of {mean:.3} and is at most {worst:.3}. The \
         slowest row takes {slowest:.0} s and the largest {largest:.0} MB; {unfinished} did not \
         finish. The goal (a mean of {MEAN_GOAL}, no row above {WORST_GOAL:.2}, each within {} s \
         and 4 GB) is {}.\n",
        table.len(),
        args.cap,
        if met { "met" } else { "**missed**" },
    );
    let head = ["Model", "K", "Distinguo", "Best peer", "Its method", "Ratio", "Seconds"];
    print!("{}", measure::table(&head, &table));
    Ok(())
}
