//! Problems that were written for other purposes than this benchmark: textbook protocols beside
//! Spin and Spacer, and Horn clauses beside Spacer.
//!
//! The two peers use one core each, so they run side by side.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::Bench;
use super::families::{Instance, Verdict};
use super::peers::{Attempt, Tool, z3};
use crate::measure::{corpus, rows, table};

pub fn textbook(bench: &mut Bench) -> Result<String> {
    let (folder, caps) = (folder("../models/textbook")?, bench.caps_with(20.0));
    let mut results = Vec::new();
    for instance in bench.chosen(instances(&folder)?) {
        let ours = bench.attempt(Tool::Auto, &instance, caps)?;
        let [spin, spacer] = bench.attempt_both([Tool::Spin, Tool::Spacer], &instance, caps)?;
        results.push((instance, [ours, spin, spacer]));
    }
    let solved = |column: usize| results.iter().filter(|row| row.1[column].solved()).count();
    let (ours, all) = (solved(0), results.len());
    bench.goal(
        "At least 40 protocols are decided within 20 s",
        format!("{ours} of {all}"),
        ours >= 40,
    );

    let mut sizes = Vec::new();
    for instance in bench.chosen(instances(&folder.with_file_name("sizes"))?) {
        sizes.push(bench.attempt(Tool::Auto, &instance, caps)?);
    }
    let decided = sizes.iter().filter(|attempt| attempt.solved()).count();
    let slowest = sizes.iter().map(|attempt| attempt.cost(caps)).fold(0.0, f64::max);
    let measured = format!("{decided} of {}; the slowest takes {slowest:.1} s", sizes.len());
    bench.goal(
        "Each question about every size is decided within 20 s",
        measured,
        decided == sizes.len(),
    );

    let narrowed = results.iter().filter(|row| row.1[1].solved() && row.1[1].narrowed).count();
    let spin = format!("{}, of which {narrowed} †", solved(1));
    let summary =
        vec![vec![format!("decided, of {all}"), ours.to_string(), spin, solved(2).to_string()]];
    let line = |(instance, attempts): &(Instance, [Attempt; 3])| {
        let question = [instance.family.clone(), instance.verdict.to_string()];
        question.into_iter().chain(attempts.iter().map(Attempt::to_string)).collect()
    };
    let details: Vec<Vec<String>> = results.iter().map(line).collect();
    let summary = table(&["", "Distinguo", "Spin", "Spacer"], &summary);
    Ok(format!(
        "{summary}\n{}",
        table(&["Question", "Verdict", "Distinguo", "Spin", "Spacer"], &details)
    ))
}

pub fn horn(bench: &mut Bench) -> Result<String> {
    let (folder, caps) = (folder("horn")?, bench.caps_with(5.0));
    let mut tasks = Vec::new();
    for row in rows(&folder.join("expected.tsv"))? {
        let verdict = Verdict::named(&row[2]).context("a verdict is unknown")?;
        tasks.push(Instance::new(
            &row[1],
            &row[0],
            vec![folder.join(&row[0]).display().to_string()],
            verdict,
        ));
    }
    let mut results = Vec::new();
    for task in bench.chosen(tasks) {
        let spacer = |option: &str| {
            z3(Command::new("z3").args(["fp.engine=spacer", option, &task.models[0]]), caps)
        };
        let ours = bench.attempt(Tool::Auto, &task, caps)?;
        let [plain, global] = std::thread::scope(|scope| {
            ["fp.spacer.global=false", "fp.spacer.global=true"]
                .map(|it| scope.spawn(move || spacer(it)))
                .map(|it| it.join())
        })
        .map(|joined| joined.ok().context("a peer's thread failed")?);
        let [plain, global] =
            [plain?, global?].map(|attempt| bench.judged(Tool::Spacer, &task, attempt));
        results.push((task, [ours, plain, global]));
    }
    let solved = |track: &str, column: usize| {
        results
            .iter()
            .filter(|row| row.1[column].solved() && (track == "all" || row.0.family == track))
            .count()
    };
    let (ours, peer) = (solved("all", 0), solved("all", 1).max(solved("all", 2)));
    let goal = "At least 10 tasks more are solved than by Spacer in its better setting";
    bench.goal(goal, format!("{ours} against {peer}"), ours >= peer + 10);

    let tracks =
        std::collections::BTreeSet::from_iter(results.iter().map(|row| row.0.family.as_str()));
    let line = |track: &str| {
        let tasks = results.iter().filter(|row| track == "all" || row.0.family == track).count();
        let counts = [tasks].into_iter().chain((0..3).map(|column| solved(track, column)));
        [track.to_owned()].into_iter().chain(counts.map(|count| count.to_string())).collect()
    };
    let lines: Vec<Vec<String>> = tracks.into_iter().chain(["all"]).map(line).collect();
    let open = |is_lost: bool| {
        let open = results.iter().filter(|(_, [ours, peers @ ..])| {
            !ours.solved() && peers.iter().any(Attempt::solved) == is_lost
        });
        let names: Vec<String> =
            open.map(|row| format!("`{}`", row.0.size.trim_end_matches("_000.smt2"))).collect();
        if names.is_empty() { "none".into() } else { names.join(", ") }
    };
    let summary = table(&["Track", "Tasks", "Distinguo", "Spacer", "with global guidance"], &lines);
    Ok(format!(
        "{summary}\nSolved by Spacer alone: {}.\n\nSolved by neither: {}.",
        open(true),
        open(false)
    ))
}

fn folder(path: &str) -> Result<std::path::PathBuf> {
    let folder = corpus().context("DISTINGUO_CORPUS names no folder")?.join(path);
    folder.canonicalize().with_context(|| format!("{} is missing", folder.display()))
}

/// The rows of a folder's `expected.tsv`, each a command line with its verdict.
fn instances(folder: &Path) -> Result<Vec<Instance>> {
    let instance = |row: Vec<String>| {
        let words = || row[0].split(' ').skip(1);
        let models = words()
            .filter(|word| word.contains(".dgo"))
            .map(|it| folder.join(it).display().to_string());
        let name = words()
            .filter(|word| *word != "--set")
            .collect::<Vec<_>>()
            .join(" ")
            .replace(".dgo", "");
        let verdict = Verdict::named(&row[1]).context("a verdict is unknown")?;
        let mut instance = Instance::new(&name, "", models.collect(), verdict);
        instance.settings = words().filter(|word| word.contains('=')).map(String::from).collect();
        Ok(instance)
    };
    rows(&folder.join("expected.tsv"))?.into_iter().map(instance).collect()
}
