//! Mealy equivalence and complete suites, beside AALpy.

use anyhow::Result;

use super::families::{Instance, Verdict};
use super::peers::{Tool, aalpy, fastest};
use super::{Bench, generated};
use crate::measure::{corpus, distinguo, geometric_mean, rows, table};

const INPUTS: usize = 20;

pub fn run(bench: &mut Bench) -> Result<String> {
    let (mut large, mut small) = (Vec::new(), Vec::new());
    for states in [30, 60, 200, 2000, 10_000] {
        let file = |numbering| {
            let text = generated::mealy(states, INPUTS, numbering);
            bench.file(&format!("random-{states}-{numbering}.dot"), &text)
        };
        let size = format!("{states} states");
        let instance = Instance::new("random", size, vec![file(1)?, file(2)?], Verdict::Holds);
        if states > 100 { &mut large } else { &mut small }.push(instance);
    }
    if let Some(corpus) = corpus() {
        for row in rows(&corpus.join("mealy-sizes.tsv"))? {
            let [file, states, _, complete] = row.as_slice() else { continue };
            let models = vec![corpus.join(file).display().to_string(); 2];
            let name = file.trim_start_matches("mealy/").trim_end_matches(".dot");
            let instance = Instance::new(name, format!("{states} states"), models, Verdict::Holds);
            match states.parse()? {
                101.. => large.push(instance),
                30..60 if complete == "yes" => small.push(instance),
                _ => {}
            }
        }
    }
    Ok(format!("{}\n{}", equivalence(bench, large)?, suites(bench, small)?))
}

fn equivalence(bench: &mut Bench, instances: Vec<Instance>) -> Result<String> {
    let (caps, mut rows, mut whole, mut inner) = (bench.caps, Vec::new(), Vec::new(), Vec::new());
    for instance in bench.chosen(instances) {
        let ours = bench.attempt(Tool::Auto, &instance, caps)?;
        let theirs = bench.attempt(Tool::Aalpy, &instance, caps)?;
        let mut row = vec![instance.name(), ours.to_string(), theirs.to_string()];
        if theirs.answer != Err("refused") {
            let start = theirs.startup.unwrap_or(0.0);
            whole.push((start + theirs.cost(caps)) / ours.cost(caps));
            inner.push(theirs.cost(caps) / ours.cost(caps));
            row.push(format!("{start:.3}"));
        }
        row.resize(4, String::new());
        rows.push(row);
    }
    for (goal, leads) in [
        ("Each equivalence above 100 states is 15 times faster than AALpy's whole process", whole),
        ("The same, with AALpy's start left out and Distinguo's left in", inner),
    ] {
        if let Some(worst) = leads.iter().copied().reduce(f64::min) {
            let measured =
                format!("{worst:.1}× at worst; geometric mean {:.1}×", geometric_mean(leads));
            bench.goal(goal, measured, worst >= 15.0);
        }
    }
    Ok(table(&["Equivalence", "Distinguo", "AALpy", "start"], &rows))
}

fn suites(bench: &Bench, instances: Vec<Instance>) -> Result<String> {
    let size = |result: &serde_json::Value| {
        let size = result["tests"].as_u64().zip(result["steps"].as_u64());
        size.map_or(String::new(), |(tests, steps)| (tests + steps).to_string())
    };
    let mut rows = Vec::new();
    for instance in bench.chosen(instances) {
        let model = &instance.models[..1];
        let ours = fastest(|| distinguo(["tests", &model[0], "--extra-states=0"], bench.caps))?;
        let seconds =
            if ours.exit == Some(0) { format!("{:.3}", ours.seconds) } else { "none".into() };
        let (theirs, result) = aalpy("wp", model, bench.caps)?;
        rows.push(vec![
            instance.name(),
            seconds,
            size(&ours.json()),
            theirs.to_string(),
            size(&result),
        ]);
    }
    Ok(table(&["Complete suite", "Distinguo", "size", "AALpy's Wp", "size"], &rows))
}
