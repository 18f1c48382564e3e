//! Putting one question to each tool.

use std::fmt;
use std::process::Command;

use anyhow::{Context, Result};

use super::Bench;
use super::families::{Instance, Verdict};
use crate::measure::{Caps, Measurement, binary, measure, root};

/// A run is repeated until its runs have taken this many seconds, and the fastest counts.
const ENOUGH: f64 = 1.0;
const MOST_RUNS: usize = 10;
/// Spin clears its whole stack before it starts, so it gets a deep one only if it needs that.
const SPIN_DEPTHS: [&str; 2] = ["-m100000", "-m10000000"];
const SPIN_COMPILE_SECONDS: f64 = 30.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Auto,
    Explicit,
    Spin,
    Spacer,
    Aalpy,
}

impl fmt::Display for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["Distinguo", "Explicit", "Spin", "Spacer", "AALpy"][*self as usize])
    }
}

#[derive(Clone)]
pub struct Attempt {
    /// The verdict, or why there is none.
    pub answer: Result<Verdict, &'static str>,
    pub seconds: f64,
    pub megabytes: f64,
    pub states: Option<u64>,
    /// Time that `seconds` leaves out: compiling Spin's verifier, or starting Python.
    pub startup: Option<f64>,
    /// The search was exhaustive only for some values, or on a grid of time.
    pub narrowed: bool,
}

impl Attempt {
    pub fn failed(why: &'static str) -> Self {
        let (states, startup) = (None, None);
        Self { answer: Err(why), seconds: 0.0, megabytes: 0.0, states, startup, narrowed: false }
    }

    fn of(run: &Measurement, verdict: Option<Verdict>, caps: Caps) -> Self {
        let answer = match verdict {
            _ if run.seconds >= caps.time.as_secs_f64() => Err("time"),
            _ if run.megabytes >= caps.megabytes as f64 => Err("memory"),
            _ => verdict.ok_or("unknown"),
        };
        Self { answer, seconds: run.seconds, megabytes: run.megabytes, ..Self::failed("") }
    }

    pub fn solved(&self) -> bool {
        self.answer.is_ok()
    }

    /// The time taken, or the cap if there is no verdict.
    pub fn cost(&self, caps: Caps) -> f64 {
        if self.solved() { self.seconds } else { caps.time.as_secs_f64() }
    }
}

impl fmt::Display for Attempt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.answer {
            Ok(_) => write!(f, "{:.3}{}", self.seconds, if self.narrowed { " †" } else { "" }),
            Err(why) => f.write_str(why),
        }
    }
}

impl Bench {
    /// Lets a tool try an instance, and records an answer that is wrong.
    pub fn attempt(&mut self, tool: Tool, instance: &Instance, caps: Caps) -> Result<Attempt> {
        let attempt = self.run(tool, instance, caps)?;
        Ok(self.judged(tool, instance, attempt))
    }

    /// The same for two tools at once.
    pub fn attempt_both(
        &mut self,
        tools: [Tool; 2],
        instance: &Instance,
        caps: Caps,
    ) -> Result<[Attempt; 2]> {
        let (first, second) = std::thread::scope(|scope| {
            let second = scope.spawn(|| self.run(tools[1], instance, caps));
            (
                self.run(tools[0], instance, caps),
                second.join().ok().context("a peer's thread failed"),
            )
        });
        Ok([self.judged(tools[0], instance, first?), self.judged(tools[1], instance, second??)])
    }

    fn run(&self, tool: Tool, instance: &Instance, caps: Caps) -> Result<Attempt> {
        Ok(match tool {
            Tool::Auto => ours("auto", instance, caps)?,
            Tool::Explicit => ours("explicit", instance, caps)?,
            Tool::Spin => self.spin(instance, caps)?,
            Tool::Spacer => self.spacer(instance, caps)?,
            Tool::Aalpy => aalpy("equiv", &instance.models, caps)?.0,
        })
    }

    /// The attempt, without its answer if that is wrong.
    pub fn judged(&mut self, tool: Tool, instance: &Instance, mut attempt: Attempt) -> Attempt {
        if let Some(verdict) = attempt.answer.ok().filter(|it| *it != instance.verdict) {
            attempt.answer = Err(if attempt.narrowed { "missed" } else { "**wrong**" });
            if !attempt.narrowed {
                self.disagreements.push(format!("{tool} says {verdict} of {}", instance.name()));
            }
        }
        eprintln!("{}, {tool}: {attempt}", instance.name());
        attempt
    }

    /// Converts the instance to a file in the folder. `None` if the format cannot express it, and
    /// otherwise whether the file is narrower than the model.
    fn convert(&self, instance: &Instance, name: &str) -> Result<Option<bool>> {
        let mut command = Command::new(binary()?);
        command.current_dir(root()).args(["--json", "convert", &instance.models[0], "-o"]);
        command.arg(self.folder.path().join(name)).args(instance.setting_flags());
        command.args(instance.models.get(1).map(|other| format!("--against={other}")));
        command.args(instance.range.map(|high| format!("--range=0..={high}")));
        let run = measure(&mut command, self.caps_with(60.0))?;
        eprint!("{}", run.stderr);
        Ok(run.json()["notes"].as_array().map(|notes| !notes.is_empty()))
    }

    fn in_folder(&self, program: &str, args: &[&str], caps: Caps) -> Result<Measurement> {
        measure(Command::new(program).args(args).current_dir(self.folder.path()), caps)
    }

    fn spacer(&self, instance: &Instance, caps: Caps) -> Result<Attempt> {
        if self.convert(instance, "model.smt2")?.is_none() {
            return Ok(Attempt::failed("refused"));
        }
        z3(
            Command::new("z3")
                .args(["fp.engine=spacer", "model.smt2"])
                .current_dir(self.folder.path()),
            caps,
        )
    }

    /// Where there is a fault to find, Spin gets the better of its two search orders.
    fn spin(&self, instance: &Instance, caps: Caps) -> Result<Attempt> {
        let Some(narrowed) = self.convert(instance, "model.pml")? else {
            return Ok(Attempt::failed("refused"));
        };
        let mut best = self.spin_search("-DDFS", caps)?;
        let found = |attempt: &Attempt| attempt.answer == Ok(Verdict::Violated);
        if instance.verdict == Verdict::Violated && !(found(&best) && best.seconds < 0.02) {
            let other = self.spin_search("-DBFS", self.caps_with(best.cost(caps)))?;
            if found(&other) {
                best = other;
            }
        }
        Ok(Attempt { narrowed: narrowed && best.answer == Ok(Verdict::Holds), ..best })
    }

    fn spin_search(&self, order: &str, caps: Caps) -> Result<Attempt> {
        // One process has nothing to reduce, and without the reduction Spin is faster.
        let flags = ["-O2", "-w", "-DSAFETY", "-DNOREDUCE", "-DNOBOUNDCHECK", "-DVECTORSZ=4096"];
        let compiler = [&flags[..], &[order, "-o", "pan", "pan.c"]].concat();
        let mut compile = 0.0;
        for (program, args) in [("spin", vec![order, "-a", "model.pml"]), ("cc", compiler)] {
            let run = self.in_folder(program, &args, self.caps_with(SPIN_COMPILE_SECONDS))?;
            compile += run.seconds;
            if run.exit != Some(0) {
                eprint!("{}{}", run.stdout, run.stderr);
                return Ok(Attempt { startup: Some(compile), ..Attempt::failed("compiler") });
            }
        }
        let pan = self.folder.path().join("pan").display().to_string();
        let mut attempt = Attempt::failed("depth");
        for depth in SPIN_DEPTHS {
            // With `-b`, the search ends as soon as it runs out of depth.
            let run = fastest(|| self.in_folder(&pan, &[depth, "-b", "-n", "-w20"], caps))?;
            if !run.stdout.contains("depth limit reached") {
                let states = run.stdout.lines().find_map(|line| {
                    line.split_once("states, stored")?.0.trim().parse::<f64>().ok()
                });
                let states = states.map(|states| states as u64);
                attempt = Attempt { states, ..Attempt::of(&run, spin_verdict(&run.stdout), caps) };
                break;
            }
        }
        Ok(Attempt { startup: Some(compile), ..attempt })
    }
}

pub fn z3(command: &mut Command, caps: Caps) -> Result<Attempt> {
    let run = fastest(|| measure(command, caps))?;
    let verdict = match run.stdout.lines().next() {
        Some("sat") => Some(Verdict::Holds),
        Some("unsat") => Some(Verdict::Violated),
        _ => None,
    };
    Ok(Attempt::of(&run, verdict, caps))
}

fn spin_verdict(output: &str) -> Option<Verdict> {
    let incomplete = ["Search not completed", "max search depth too small"];
    match output.lines().find(|line| line.contains("assertion violated")) {
        Some(line) => (!line.contains("within_32_bits")).then_some(Verdict::Violated),
        None if incomplete.iter().any(|sign| output.contains(sign)) => None,
        None => output.contains("errors: 0").then_some(Verdict::Holds),
    }
}

fn ours(engine: &str, instance: &Instance, caps: Caps) -> Result<Attempt> {
    let question = if instance.models.len() == 1 { "check" } else { "equiv" };
    let timeout = format!("--timeout={}", caps.time.as_secs_f64());
    let run = fastest(|| {
        let mut command = Command::new(binary()?);
        command.current_dir(root()).args([question, "--json", "--engine", engine, &timeout]);
        command.args((question == "check").then_some("--no-warnings"));
        measure(command.args(&instance.models).args(instance.setting_flags()), caps)
    })?;
    eprint!("{}", run.stderr);
    let result = run.json();
    let verdict = result["verdict"].as_str().and_then(Verdict::named);
    Ok(Attempt {
        states: result["statistics"]["states"].as_u64(),
        ..Attempt::of(&run, verdict, caps)
    })
}

/// Runs a task of `peer_aalpy.py`, and returns its result too.
pub fn aalpy(task: &str, files: &[String], caps: Caps) -> Result<(Attempt, serde_json::Value)> {
    let script = root().join("benchmarks/peer_aalpy.py");
    let run =
        fastest(|| measure(Command::new("python3").arg(&script).arg(task).args(files), caps))?;
    let result: serde_json::Value =
        serde_json::from_str(run.stdout.lines().last().unwrap_or("")).unwrap_or_default();
    let Some(seconds) = result["seconds"].as_f64() else {
        eprintln!("{}", run.stderr.lines().last().unwrap_or(""));
        let attempt =
            run.exit.map_or(Attempt::of(&run, None, caps), |_| Attempt::failed("refused"));
        return Ok((attempt, result));
    };
    let verdict = Verdict::named(result["verdict"].as_str().unwrap_or("holds"));
    Ok((
        Attempt {
            seconds,
            startup: Some(run.seconds - seconds),
            ..Attempt::of(&run, verdict, caps)
        },
        result,
    ))
}

pub fn fastest(mut run: impl FnMut() -> Result<Measurement>) -> Result<Measurement> {
    let mut best = run()?;
    let (mut runs, mut spent) = (1, best.seconds);
    while runs < MOST_RUNS && spent < ENOUGH {
        let next = run()?;
        (runs, spent) = (runs + 1, spent + next.seconds);
        if next.seconds < best.seconds {
            best = next;
        }
    }
    Ok(best)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_that_spin_cut_short_has_no_verdict() {
        assert_eq!(spin_verdict("depth reached 9, errors: 0"), Some(Verdict::Holds));
        assert_eq!(spin_verdict("pan:1: assertion violated (a==b)"), Some(Verdict::Violated));
        assert_eq!(spin_verdict("pan:1: assertion violated within_32_bits"), None);
        assert_eq!(spin_verdict("Warning: Search not completed\nerrors: 0"), None);
        assert_eq!(spin_verdict("error: max search depth too small\nerrors: 0"), None);
        assert_eq!(spin_verdict(""), None);
    }
}
