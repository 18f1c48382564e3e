//! Proofs and counterexamples, beside Spin, Spacer, AALpy and explicit unfolding.

mod cactus;
mod data;
mod families;
mod finite;
mod generated;
mod mealy;
mod peers;
mod public;
mod scale;

use std::time::Duration;

use anyhow::{Result, ensure};

use crate::measure::{Caps, table};

#[derive(clap::Args)]
pub struct Args {
    part: Part,
    /// The time that each run gets
    #[arg(long, value_name = "SECONDS", default_value_t = 10)]
    cap: u64,
    /// The memory that each run gets
    #[arg(long, default_value_t = 2048)]
    megabytes: u64,
    /// Only the instances whose name contains this
    #[arg(long, value_name = "TEXT", default_value = "")]
    only: String,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Part {
    /// Well-known protocols and data structures, beside Spin and Spacer
    Textbook,
    /// Tasks of CHC-COMP, beside Spacer
    Horn,
    /// Families with data and time, beside Spin, Spacer and explicit unfolding
    Data,
    /// Finite models, beside Spin
    Finite,
    /// Mealy equivalence and complete suites, beside AALpy
    Mealy,
    /// The largest instances, each with a cap of its own
    Scale,
}

/// One run of a part.
struct Bench {
    caps: Caps,
    only: String,
    /// Holds generated models and the peers' files.
    folder: tempfile::TempDir,
    goals: Vec<Vec<String>>,
    /// Answers that contradict a known verdict.
    disagreements: Vec<String>,
}

impl Bench {
    /// Writes a file into the folder, and returns its path.
    fn file(&self, name: &str, contents: &str) -> Result<String> {
        let path = self.folder.path().join(name);
        std::fs::write(&path, contents)?;
        Ok(path.display().to_string())
    }

    fn caps_with(&self, seconds: f64) -> Caps {
        Caps { time: Duration::from_secs_f64(seconds), ..self.caps }
    }

    fn goal(&mut self, goal: &str, measured: String, met: bool) {
        self.goals.push(vec![goal.into(), measured, if met { "yes" } else { "**no**" }.into()]);
    }
}

pub fn run(args: &Args) -> Result<()> {
    let mut bench = Bench {
        caps: Caps { time: Duration::from_secs(args.cap), megabytes: args.megabytes },
        only: args.only.clone(),
        folder: tempfile::tempdir()?,
        goals: Vec::new(),
        disagreements: Vec::new(),
    };
    let figures = match args.part {
        Part::Textbook => public::textbook(&mut bench)?,
        Part::Horn => public::horn(&mut bench)?,
        Part::Data => data::run(&mut bench)?,
        Part::Finite => finite::run(&mut bench)?,
        Part::Mealy => mealy::run(&mut bench)?,
        Part::Scale => scale::run(&mut bench)?,
    };
    let wrong = std::mem::take(&mut bench.disagreements);
    let measured = if wrong.is_empty() { "none does".into() } else { wrong.join("; ") };
    bench.goal("No answer contradicts the known verdict", measured, wrong.is_empty());
    println!("{}\n{figures}", table(&["Goal", "Measured", "Met"], &bench.goals));
    ensure!(wrong.is_empty(), "verdicts disagree: {}", wrong.join("; "));
    Ok(())
}
