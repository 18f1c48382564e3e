//! Complete suites as AALpy's equivalence oracle, beside its own Wp oracle.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::measure::{corpus, geometric_mean, root, table};

/// Those of the public machines whose Wp suite Python can send within a minute or so.
const MODELS: [&str; 10] = [
    "QUICprotocolwith0RTT",
    "TCP_Linux_Client",
    "bank_4_learnresult_PIN_fix",
    "ble_CC2650",
    "ble_CYW43455",
    "ble_nRF52832",
    "mqtt_ActiveMQ__two_client_will_retain",
    "mqtt_mosquitto__two_client_will_retain",
    "tls_JSSE_1.8.0_25_server_regular",
    "tls_NSS_3.17.4_server_regular",
];

pub fn run() -> Result<()> {
    let folder = corpus().context("this needs the corpus")?.join("mealy");
    let mut python = Command::new(std::env::var("PYTHON").unwrap_or("python3".into()));
    python
        .arg(root().join("benchmarks/learning.py"))
        .args(MODELS.map(|it| folder.join(format!("{it}.dot"))));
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
