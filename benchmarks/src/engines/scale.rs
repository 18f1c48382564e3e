//! The largest instances, each with a cap of its own.

use anyhow::Result;

use super::Bench;
use super::families::{Instance, glitch, streak, timeouts, window};
use super::peers::{Attempt, Tool};
use crate::measure::{Caps, table};

pub fn run(bench: &mut Bench) -> Result<String> {
    let mut rows = Vec::new();
    let mut attempt = |bench: &mut Bench, tool: Tool, instance: &Instance, caps: Caps| {
        let attempt = bench.attempt(tool, instance, caps)?;
        let (verdict, megabytes) =
            (instance.verdict.to_string(), format!("{:.0}", attempt.megabytes));
        let cap = caps.time.as_secs().to_string();
        rows.push(vec![
            instance.name(),
            verdict,
            tool.to_string(),
            cap,
            attempt.to_string(),
            megabytes,
        ]);
        anyhow::Ok(attempt)
    };
    let (short, minute) = (bench.caps_with(20.0), bench.caps_with(60.0));

    for instance in bench.chosen(vec![window(8)]) {
        let ours = attempt(bench, Tool::Auto, &instance, minute)?;
        let lead =
            attempt(bench, Tool::Spacer, &instance, minute)?.cost(minute) / ours.cost(minute);
        let goal = "The window of 8 is proved 20 times faster than by Spacer alone";
        bench.goal(goal, format!("{lead:.0}×"), lead >= 20.0);
    }
    for instance in bench.chosen(vec![timeouts(1_000_000_000)]) {
        let small = attempt(bench, Tool::Auto, &timeouts(1), short)?;
        let large = attempt(bench, Tool::Auto, &instance, short)?;
        let ratio = large.cost(short) / small.cost(short);
        let goal = "Timeouts a billion times longer cost at most twice as much";
        bench.goal(goal, format!("{ratio:.2}×"), large.solved() && ratio <= 2.0);
    }
    for instance in bench.chosen(vec![window(128), glitch(100_000), streak(20_000)]) {
        let ours = attempt(bench, Tool::Auto, &instance, short)?;
        let goal = format!("{}: within 20 s and {} MB", instance.name(), short.megabytes);
        bench.goal(&goal, spent(&ours), ours.solved());
    }
    for instance in bench.chosen(vec![bench.controller(5000, 100)?]) {
        let ours = attempt(bench, Tool::Auto, &instance, minute)?;
        bench.goal(&format!("{}: within 60 s", instance.name()), spent(&ours), ours.solved());
    }
    for instance in bench.chosen(vec![bench.controller(50_000, 1000)?]) {
        let ours = attempt(
            bench,
            Tool::Auto,
            &instance,
            Caps { megabytes: 4 * minute.megabytes, ..bench.caps_with(240.0) },
        )?;
        let met = ours.solved() && ours.seconds < 30.0 && ours.megabytes < 1536.0;
        bench.goal(&format!("{}: within 30 s and 1.5 GB", instance.name()), spent(&ours), met);
    }
    Ok(table(&["Instance", "Verdict", "Tool", "Cap (s)", "Seconds", "MB"], &rows))
}

fn spent(attempt: &Attempt) -> String {
    let spent = format!("{:.1} s, {:.0} MB", attempt.seconds, attempt.megabytes);
    if attempt.solved() { spent } else { format!("no verdict after {spent}") }
}
