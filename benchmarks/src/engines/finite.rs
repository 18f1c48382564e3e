//! Finite models, where explicit search is at its best.

use anyhow::Result;

use super::Bench;
use super::families::{Verdict, corpus_pairs, lift, queue, quota};
use super::peers::{Attempt, Tool};
use crate::measure::table;

/// With fewer states, a rate would measure the start of the process.
const STATES_FOR_A_RATE: u64 = 50_000;

pub fn run(bench: &mut Bench) -> Result<String> {
    let mut instances = vec![queue(4), queue(48), quota(100), quota(500_000)];
    instances.extend([6, 10, 14].map(lift));
    instances.push(bench.pipeline(3)?);
    instances.extend(corpus_pairs("mealy")?.into_iter().filter(|it| it.verdict == Verdict::Holds));

    let (mut rows, mut overheads, mut leads) = (Vec::new(), Vec::new(), Vec::new());
    let caps = bench.caps;
    for instance in bench.chosen(instances) {
        let auto = bench.attempt(Tool::Auto, &instance, caps)?;
        let explicit = bench.attempt(Tool::Explicit, &instance, caps)?;
        let spin = bench.attempt(Tool::Spin, &instance, caps)?;
        overheads.push(auto.answer.map_or(f64::INFINITY, |_| auto.seconds / explicit.cost(caps)));
        // A search that symmetry cut to a few states has no rate to compare.
        let ours = if explicit.solved() { rate(&explicit) } else { Some(0.0) };
        leads.extend(ours.zip(rate(&spin)).map(|(ours, theirs)| ours / theirs));
        let mut row = vec![instance.name(), auto.to_string()];
        for attempt in [&explicit, &spin] {
            row.push(attempt.to_string());
            row.push(attempt.states.map_or(String::new(), |states| states.to_string()));
            row.push(rate(attempt).map_or(String::new(), |rate| format!("{rate:.0}")));
        }
        rows.push(row);
    }
    if let Some(worst) = overheads.into_iter().reduce(f64::max) {
        let goal = "`auto` takes at most 1.5 times as long as `explicit`";
        bench.goal(goal, format!("{worst:.2}× at worst"), worst <= 1.5);
    }
    if let Some(worst) = leads.into_iter().reduce(f64::min) {
        let goal = "`explicit` explores at least as many states per second as Spin";
        bench.goal(goal, format!("{worst:.2}× at worst"), worst >= 1.0);
    }
    let head = [
        "Instance",
        "Distinguo",
        "Explicit",
        "states",
        "per second",
        "Spin",
        "states",
        "per second",
    ];
    Ok(table(&head, &rows))
}

fn rate(attempt: &Attempt) -> Option<f64> {
    let states =
        attempt.states.filter(|states| attempt.solved() && *states >= STATES_FOR_A_RATE)?;
    Some(states as f64 / attempt.seconds)
}
