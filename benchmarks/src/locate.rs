//! Fault location: what l-equivalents detect, what a diagnosis costs, and a fault behind a counter.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::measure::{Caps, Measurement, binary, distinguo, root, table};

const EXAMPLES: [&str; 6] = [
    "turnstile.dgo:Turnstile",
    "uplink.dgo:Uplink",
    "rekey.dgo:Tunnel",
    "retransmit.dgo:Client",
    "timeouts.dgo:OneTimeout",
    "wallet.dgo:Wallet",
];

#[derive(Clone, Copy, clap::ValueEnum)]
enum Part {
    /// The share of output and transfer faults that l-equivalents detect
    Depth,
    /// The inputs spent on a diagnosis
    Inputs,
    /// Both methods on a fault behind a counter
    Counter,
}

#[derive(clap::Args)]
pub struct Args {
    /// The tables to print [default: all]
    parts: Vec<Part>,
    /// The seconds that each search gets
    #[arg(long, default_value_t = 120)]
    timeout: u64,
}

pub fn run(args: &Args) -> Result<()> {
    let all = [Part::Depth, Part::Inputs, Part::Counter];
    let folder = tempfile::tempdir()?;
    let bench = Bench { seconds: args.timeout, plan: &folder.path().join("plan.jsonl") };
    for part in if args.parts.is_empty() { &all[..] } else { &args.parts } {
        let figure = match part {
            Part::Depth => bench.depth(),
            Part::Inputs => bench.inputs(),
            Part::Counter => bench.counter(),
        };
        println!("{}", figure?);
    }
    Ok(())
}

struct Bench<'a> {
    seconds: u64,
    plan: &'a Path,
}

impl Bench<'_> {
    fn locate(&self, example: &str, args: &[&str]) -> Result<Measurement> {
        let caps = Caps { time: Duration::from_secs(4 * self.seconds), megabytes: 4000 };
        let command = ["locate", &path(example), "--timeout", &self.seconds.to_string()];
        let ran = distinguo(command.iter().chain(args), caps)?;
        ensure!(ran.json().is_object(), "no result for {example} {args:?}: {}", ran.stderr);
        Ok(ran)
    }

    fn plan(&self, example: &str, args: &[&str]) -> Result<Value> {
        let plan = self.plan.display().to_string();
        let ran = self.locate(example, &[&["-o", &plan], args].concat())?;
        ensure!(ran.seconds < self.seconds as f64, "--timeout cut short {example} {args:?}");
        Ok(ran.json())
    }

    fn depth(&self) -> Result<String> {
        let (mut rows, mut totals) = (Vec::new(), [0; 10]);
        let row = |name: &str, counts: [usize; 10]| {
            let shares = counts[2..]
                .iter()
                .map(|count| format!("{:.0}%", 100.0 * *count as f64 / counts[1] as f64));
            [name.to_owned(), counts[0].to_string(), counts[1].to_string()]
                .into_iter()
                .chain(shares)
                .collect()
        };
        for example in EXAMPLES {
            let symbolic = self.plan(example, &[])?;
            ensure!(symbolic["verdict"] == "holds", "the faults of {example} are not all decided");
            let mut counts = [0; 10];
            (counts[0], counts[1]) = (count(&symbolic["hypotheses"]), detected(&symbolic));
            for depth in 1..=8 {
                let args = ["--engine", "explicit", "--depth", &depth.to_string()];
                counts[depth + 1] = detected(&self.plan(example, &args)?);
            }
            totals.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
            rows.push(row(name(example), counts));
        }
        rows.push(row("All", totals));
        rows.push(
            ["The paper", "", "", "", "", "", "", "over 80%", "", "", ""].map(String::from).into(),
        );
        Ok(table(
            &["System", "Faults", "Detectable", "l = 1", "2", "3", "4", "5", "6", "7", "8"],
            &rows,
        ))
    }

    fn inputs(&self) -> Result<String> {
        let mut rows = Vec::new();
        for example in EXAMPLES {
            for method in ["auto", "explicit"] {
                let depth: &[&str] = if method == "auto" { &[] } else { &["--depth", "8"] };
                let plan = |precision| {
                    self.plan(
                        example,
                        &[&["--engine", method, "--stop-at", precision], depth].concat(),
                    )
                };
                let (component, fault) = (plan("component")?, plan("fault")?);
                let mean = |plan: &Value| {
                    format!("{:.1}", plan["mean_inputs"].as_f64().unwrap_or(f64::NAN))
                };
                rows.push(vec![
                    name(example).into(),
                    if method == "auto" { "symbolic" } else { "explicit, l = 8" }.into(),
                    detected(&component).to_string(),
                    component["attributed"].to_string(),
                    mean(&component),
                    mean(&fault),
                    fault["most_inputs"].to_string(),
                ]);
            }
        }
        let head = [
            "System",
            "Method",
            "Detected",
            "Attributed",
            "Inputs to the component",
            "to the fault",
            "at most",
        ];
        Ok(table(&head, &rows))
    }

    fn counter(&self) -> Result<String> {
        let (binary, faulty) = (binary()?.display().to_string(), path("rekey.dgo:StaleTunnel"));
        let mut rows = Vec::new();
        for (bits, lifetime) in [(3, 2), (8, 200), (32, 200)] {
            let (top, counter) =
                (format!("TOP={}", (1u64 << bits) - 1), format!("LIFETIME={lifetime}"));
            let settings = ["--set", &top, "--set", &counter];
            for (method, args) in [
                ("symbolic", &[][..]),
                ("explicit, l = 8", &["--engine", "explicit", "--depth", "8"]),
                ("explicit, no bound", &["--engine", "explicit"]),
            ] {
                let adapter = ["--no-confirm", "--", &binary, "simulate", &faulty];
                let ran =
                    self.locate("rekey.dgo", &[args, &settings, &adapter, &settings].concat())?;
                let result = ran.json();
                let located = result["components"] == serde_json::json!(["Cipher"]);
                ensure!(located || method != "symbolic", "the symbolic method missed the fault");
                ensure!(located || result["verdict"] == "unknown", "a wrong result: {result}");
                rows.push(vec![
                    bits.to_string(),
                    lifetime.to_string(),
                    method.into(),
                    if located { "Cipher" } else { "unknown: no failure seen" }.into(),
                    result["cost"]["inputs"].to_string(),
                    format!("{:.2}", ran.seconds),
                ]);
            }
        }
        Ok(table(&["Bits", "Counter", "Method", "Result", "Inputs", "Seconds"], &rows))
    }
}

fn path(example: &str) -> String {
    root().join("examples").join(example).display().to_string()
}

fn name(example: &str) -> &str {
    example.rsplit(':').next().unwrap_or(example)
}

fn count(number: &Value) -> usize {
    number.as_u64().unwrap_or(0) as usize
}

/// How many faults a plan is sure to detect.
fn detected(plan: &Value) -> usize {
    count(&plan["hypotheses"]) - plan["undetected"]["explanations"].as_array().map_or(0, Vec::len)
}
