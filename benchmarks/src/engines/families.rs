//! Questions with known verdicts, in families that grow along one dimension.

use std::fmt;

use anyhow::{Context, Result};

use super::{Bench, generated};
use crate::measure::{corpus, rows};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Holds,
    Violated,
}

impl Verdict {
    pub fn named(word: &str) -> Option<Self> {
        [Self::Holds, Self::Violated].into_iter().find(|verdict| verdict.to_string() == word)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["holds", "violated"][*self as usize])
    }
}

#[derive(Clone)]
pub struct Instance {
    pub family: String,
    pub size: String,
    /// One model to check, or two to compare.
    pub models: Vec<String>,
    pub verdict: Verdict,
    pub settings: Vec<String>,
    /// Spin tries unbounded arguments from 0 to this, in place of the default of `convert`.
    pub range: Option<u64>,
}

impl Instance {
    pub fn new(family: &str, size: impl ToString, models: Vec<String>, verdict: Verdict) -> Self {
        let (family, size) = (family.into(), size.to_string());
        Self { family, size, models, verdict, settings: Vec::new(), range: None }
    }

    /// Machines of one file, with a constant set.
    fn scaled(
        family: &str,
        (file, names): Machines,
        constant: &str,
        value: u64,
        verdict: Verdict,
    ) -> Self {
        let models = names.iter().map(|name| format!("{file}:{name}")).collect();
        let setting = format!("{constant}={value}");
        Self { settings: vec![setting.clone()], ..Self::new(family, setting, models, verdict) }
    }

    pub fn name(&self) -> String {
        format!("{}, {}", self.family, self.size)
    }

    pub fn setting_flags(&self) -> impl Iterator<Item = String> {
        self.settings.iter().map(|setting| format!("--set={setting}"))
    }
}

/// A file, and machines in it.
type Machines = (&'static str, &'static [&'static str]);

const WINDOW: &str = "examples/window.dgo";
const COUNTERS: &str = "benchmarks/models/counters.dgo";

pub fn window(size: u64) -> Instance {
    let machines: Machines = (WINDOW, &["Sender", "CountingSender"]);
    let instance = Instance::scaled("window", machines, "SIZE", size, Verdict::Holds);
    Instance { range: Some(2 * size), ..instance }
}

fn overrun(size: u64) -> Instance {
    let machines: Machines = (WINDOW, &["Sender", "GreedySender"]);
    let instance = Instance::scaled("window overrun", machines, "SIZE", size, Verdict::Violated);
    Instance { range: Some(2 * size), ..instance }
}

pub fn glitch(frame: u64) -> Instance {
    let machines: Machines = (WINDOW, &["Sender", "GlitchingSender"]);
    let instance = Instance::scaled("window glitch", machines, "GLITCH", frame, Verdict::Violated);
    Instance { range: Some(frame), ..instance }
}

pub fn queue(values: u64) -> Instance {
    let machines: Machines = ("benchmarks/models/queue.dgo", &["Ring", "Shift"]);
    Instance::scaled("queue", machines, "VALUES", values, Verdict::Holds)
}

pub fn quota(depth: u64) -> Instance {
    Instance::scaled("quota", (COUNTERS, &["Used", "Left"]), "DEPTH", depth, Verdict::Holds)
}

pub fn streak(depth: u64) -> Instance {
    Instance::scaled("streak", (COUNTERS, &["Streak"]), "DEPTH", depth, Verdict::Violated)
}

pub fn timeouts(unit: u64) -> Instance {
    let machines: Machines = ("examples/timeouts.dgo", &["OneTimeout", "ThreeTimeouts"]);
    Instance::scaled("timeouts", machines, "UNIT", unit, Verdict::Holds)
}

fn retransmit(wait: u64) -> Instance {
    let machines: Machines = ("examples/retransmit.dgo", &["Client", "RestartingClient"]);
    Instance::scaled("retransmit", machines, "FIRST_WAIT", wait, Verdict::Violated)
}

pub fn lift(floors: u64) -> Instance {
    let machines: Machines = ("benchmarks/models/lift.dgo", &["Lift"]);
    Instance::scaled("lift", machines, "FLOORS", floors, Verdict::Holds)
}

impl Bench {
    pub fn pipeline(&self, stages: usize) -> Result<Instance> {
        let file = self.file(&format!("pipeline-{stages}.dgo"), &generated::pipeline(stages))?;
        Ok(Instance::new("pipeline", format!("{stages} machines"), vec![file], Verdict::Holds))
    }

    pub fn controller(&self, transitions: usize, variables: usize) -> Result<Instance> {
        let text = generated::controller(transitions, variables);
        let file = self.file(&format!("controller-{transitions}.dgo"), &text)?;
        let size = format!("{transitions} transitions, {variables} variables");
        Ok(Instance::new("controller", size, vec![file], Verdict::Holds))
    }

    /// Within a family, the sizes ascend.
    pub fn with_data(&self) -> Result<Vec<Instance>> {
        let mut all = Vec::new();
        all.extend([2, 8, 32].map(window));
        all.extend([2, 8, 32].map(overrun));
        all.extend([10, 100, 1000].map(glitch));
        all.extend([4, 256, 65_536].map(queue));
        all.extend([100, 100_000, 100_000_000].map(quota));
        all.extend([20, 2000, 20_000].map(streak));
        all.extend([1, 10_000, 100_000_000].map(timeouts));
        all.extend([5, 500, 50_000].map(retransmit));
        for stages in [2, 4, 16] {
            all.push(self.pipeline(stages)?);
        }
        for (transitions, variables) in [(50, 2), (500, 10), (2000, 40)] {
            all.push(self.controller(transitions, variables)?);
        }
        all.extend(corpus_pairs("register")?);
        Ok(self.chosen(all))
    }

    pub fn chosen(&self, mut instances: Vec<Instance>) -> Vec<Instance> {
        instances.retain(|instance| instance.name().contains(&self.only));
        instances
    }
}

/// The corpus's pairs from one folder. Those with the same verdict and the same first word in
/// their names are a family.
pub fn corpus_pairs(folder: &str) -> Result<Vec<Instance>> {
    let Some(corpus) = corpus() else { return Ok(Vec::new()) };
    let instance = |row: &Vec<String>| {
        let names = [&row[0], &row[1]].map(|file| file.split(['/', '.']).nth(1).unwrap_or(file));
        let word: String = names[0].chars().take_while(char::is_ascii_alphabetic).collect();
        let models = row[..2].iter().map(|file| corpus.join(file).display().to_string()).collect();
        let verdict = Verdict::named(&row[2]).context("pairs.tsv has an unknown verdict")?;
        Ok(Instance::new(&format!("corpus {word}"), names.join(" and "), models, verdict))
    };
    let pairs = rows(&corpus.join("pairs.tsv"))?;
    pairs.iter().filter(|row| row.len() > 2 && row[0].starts_with(folder)).map(instance).collect()
}
