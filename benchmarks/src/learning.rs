//! Complete suites as AALpy's equivalence oracle, beside its own Wp oracle.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::measure::{self, corpus, geometric_mean, root, table};

/// Larger machines have Wp suites of too many symbols for Python to send.
const MOST_STATES: usize = 100;

pub fn run() -> Result<()> {
    let corpus = corpus().context("this needs the corpus")?;
    let mut python = Command::new(std::env::var("PYTHON").unwrap_or("python3".into()));
    let mut models = Vec::new();
    for row in measure::rows(&corpus.join("mealy-sizes.tsv"))? {
        if row[1].parse::<usize>()? <= MOST_STATES {
            models.push(corpus.join(&row[0]));
        }
    }
    models.sort();
    python.arg(root().join("benchmarks/learning.py")).args(models);
    // The Wp oracle takes its tests in the order of a set.
    let output = python.env("PYTHONHASHSEED", "0").output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let (mut rows, mut ratios) = (Vec::new(), Vec::new());
    for row in serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>() {
        let row = row?;
        let [wp, own] = [&row["wp"], &row["own"]];
        let ratio = |key: &str| {
            own[key].as_f64().zip(wp[key].as_f64()).map_or(f64::NAN, |(own, wp)| own / wp)
        };
        let sent = |side: &Value| {
            format!(
                "{}{}",
                side["symbols"],
                if side["learned"] == true { "" } else { ", not learned" }
            )
        };
        ratios.extend((wp["learned"] == true && own["learned"] == true).then(|| ratio("symbols")));
        let name = row["name"].as_str().unwrap_or_default().to_owned();
        rows.push(vec![
            name,
            row["states"].to_string(),
            sent(wp),
            sent(own),
            format!("{:.2}", ratio("symbols")),
            format!("{:.2}", ratio("resets")),
        ]);
    }
    println!(
        "{}",
        table(
            &["Machine", "States", "Wp oracle", "`CompleteOracle`", "Ratio", "Ratio of resets"],
            &rows
        )
    );
    println!(
        "Where both learn the machine, the geometric mean of the ratios is {:.2}.",
        geometric_mean(ratios)
    );
    Ok(())
}
