//! Families with data and time, beside Spin, Spacer and explicit unfolding.

use anyhow::Result;

use super::families::Instance;
use super::peers::{Attempt, Tool};
use super::{Bench, cactus};
use crate::measure::{geometric_mean, root, table};

const TOOLS: [Tool; 4] = [Tool::Auto, Tool::Explicit, Tool::Spin, Tool::Spacer];
const PLOT: &str = "cactus.svg";

/// An instance with the attempt of each of [`TOOLS`].
type Row = (Instance, [Attempt; 4]);

pub fn run(bench: &mut Bench) -> Result<String> {
    let mut rows: Vec<Row> = Vec::new();
    for instance in bench.with_data()? {
        let kin = |row: &&Row| row.0.family == instance.family && row.0.verdict == instance.verdict;
        let mut attempts = TOOLS.map(|_| Attempt::failed("skipped"));
        for (column, tool) in TOOLS.into_iter().enumerate() {
            let capped =
                |row: &Row| matches!(row.1[column].answer, Err("time" | "memory" | "compiler"));
            if tool == Tool::Auto || !rows.iter().filter(kin).any(capped) {
                attempts[column] = bench.attempt(tool, &instance, bench.caps)?;
            }
        }
        rows.push((instance, attempts));
    }
    judge(bench, &rows);
    let mut figures = summary(bench, &rows);
    if bench.only.is_empty() {
        let curve = |(column, tool): (usize, &Tool)| {
            let solved = rows.iter().map(|row| &row.1[column]).filter(|attempt| attempt.solved());
            (tool.to_string(), solved.map(|attempt| attempt.seconds).collect())
        };
        let curves: Vec<_> = TOOLS.iter().enumerate().map(curve).collect();
        cactus::draw(&root().join("docs").join(PLOT), &curves, rows.len(), bench.caps.time)?;
        figures += &format!("\n![Instances solved within each time]({PLOT})\n");
    }
    Ok(format!("{figures}\n{}", details(&rows)))
}

fn judge(bench: &mut Bench, rows: &[Row]) {
    let lost = rows.iter().filter(|(_, all)| !all[0].solved() && all.iter().any(Attempt::solved));
    let lost: Vec<String> = lost.map(|(instance, _)| instance.name()).collect();
    let measured = if lost.is_empty() { "all".into() } else { format!("not {}", lost.join("; ")) };
    bench.goal("Distinguo solves every instance that a peer solves", measured, lost.is_empty());

    let caps = bench.caps;
    let lead = |with_compile: bool| {
        geometric_mean(rows.iter().map(|(_, [ours, _, spin, spacer])| {
            let compile = spin.startup.filter(|_| with_compile).unwrap_or(0.0);
            (spin.cost(caps) + compile).min(spacer.cost(caps)) / ours.cost(caps)
        }))
    };
    let measured = format!("{:.1}×; {:.1}× with Spin's compile time", lead(false), lead(true));
    let goal = "It is 10 times faster than the better of Spin and Spacer (geometric mean)";
    bench.goal(goal, measured, lead(false) >= 10.0);
}

fn summary(bench: &Bench, rows: &[Row]) -> String {
    let line = |(column, tool): (usize, &Tool)| {
        let solved = rows.iter().filter(|row| row.1[column].solved()).count();
        let costs = rows.iter().map(|row| row.1[column].cost(bench.caps));
        let mean = format!("{:.3}", geometric_mean(costs));
        vec![tool.to_string(), format!("{solved} of {}", rows.len()), mean]
    };
    let (cap, megabytes) = (bench.caps.time.as_secs(), bench.caps.megabytes);
    let head = ["Tool", &format!("Solved within {cap} s and {megabytes} MB"), "Geometric mean (s)"];
    table(&head, &TOOLS.iter().enumerate().map(line).collect::<Vec<_>>())
}

fn details(rows: &[Row]) -> String {
    let line = |(instance, [ours, explicit, spin, spacer]): &Row| {
        let compile = spin.startup.map_or(String::new(), |seconds| format!("{seconds:.1}"));
        let megabytes = format!("{:.0}", ours.megabytes);
        let cells: [&dyn ToString; 8] = [
            &instance.name(),
            &instance.verdict,
            ours,
            &megabytes,
            explicit,
            spin,
            &compile,
            spacer,
        ];
        cells.iter().map(|cell| cell.to_string()).collect()
    };
    let head = ["Instance", "Verdict", "Distinguo", "MB", "Explicit", "Spin", "compile", "Spacer"];
    table(&head, &rows.iter().map(line).collect::<Vec<_>>())
}
