//! The `engines` command: one question, put to each engine in turn.

use std::io::{BufReader, Seek};
use std::process::Command;
use std::time::{Duration, Instant};

use clap::ValueEnum;
use distinguo_solvers::{Budget, Statistics};
use serde_json::{Value, json};

use super::{Context, Outcome};
use crate::error::{Error, Result};
use crate::formats;
use crate::report::{Table, painted};
use crate::verify::{Engine, Verdict};

/// The engines share the time equally.
pub(super) const COUNT: u32 = 3;

/// Compare the engines on a model: time, memory, states and queries
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  distinguo engines examples/window.dgo:Sender examples/window.dgo:CountingSender --timeout 5"
)]
pub(super) struct Args {
    /// The machine to check, as FILE or FILE:Name
    model: String,
    /// Compare the two for equivalence instead
    other: Option<String>,
}

/// What the command has used so far.
pub(super) fn statistics(budget: &Budget) -> Value {
    let Statistics { queries, states, .. } = budget.statistics();
    json!({ "queries": queries, "states": states, "megabytes": peak_bytes().map(|bytes| bytes >> 20) })
}

#[cfg(unix)]
fn peak_bytes() -> Option<u64> {
    // SAFETY: `rusage` is plain data, which the call fills in.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (libc::getrusage(libc::RUSAGE_SELF, &mut usage) == 0).then_some(usage)?
    };
    Some(u64::try_from(usage.ru_maxrss).ok()? << if cfg!(target_os = "macos") { 0 } else { 10 })
}

#[cfg(not(unix))]
fn peak_bytes() -> Option<u64> {
    None
}

pub(super) fn run(args: &Args, context: &Context) -> Result<Outcome> {
    match &args.other {
        None => drop(context.model(&args.model)?),
        Some(other) => {
            let subjects = formats::load_all([&args.model, other], &context.settings)?;
            subjects.into_iter().try_for_each(|subject| subject.into_model().map(drop))?;
        }
    }
    let mut table = Table::new(["engine", "verdict", "seconds", "MB", "states", "queries"]);
    let (mut results, mut verdicts) = (Vec::new(), Vec::new());
    let share = context.budget().remaining() / COUNT;
    for engine in Engine::value_variants().iter().filter_map(Engine::to_possible_value) {
        let _progress = context.progress(format!("running --engine {}", engine.get_name()));
        let began = Instant::now();
        let (verdict, mut result) = ask(args, (engine.get_name(), share), context)?;
        let seconds = (began.elapsed().as_secs_f64() * 1000.0).round() / 1000.0;
        let used = ["megabytes", "states", "queries"]
            .map(|field| result[field].as_u64().map_or("-".into(), |n| n.to_string()));
        table.row(
            [engine.get_name().into(), painted(verdict, verdict), format!("{seconds:.3}")]
                .into_iter()
                .chain(used),
        );
        (result["engine"], result["verdict"], result["seconds"]) =
            (engine.get_name().into(), json!(verdict), seconds.into());
        results.push(result);
        verdicts.extend((verdict != Verdict::Unknown).then_some(verdict));
    }
    verdicts.dedup();
    let verdict = match verdicts.as_slice() {
        [] => Verdict::Unknown,
        [agreed] => *agreed,
        _ => return Err(Error::Internal("the engines disagree".into())),
    };
    let text = format!("{}\n\n{table}", painted(verdict, verdict));
    Ok(Outcome::new(verdict, text, json!({ "verdict": verdict, "engines": results })))
}

/// A process of its own keeps each engine's memory apart. Returns the verdict and the statistics.
fn ask(
    args: &Args,
    (engine, share): (&str, Duration),
    context: &Context,
) -> Result<(Verdict, Value)> {
    #[derive(serde::Deserialize)]
    struct Answer {
        #[serde(default)]
        statistics: Value,
    }
    let failed =
        |cause: std::io::Error| Error::Internal(format!("distinguo did not start: {cause}"));
    let mut command = Command::new(std::env::current_exe().map_err(failed)?);
    command.args(if args.other.is_some() { &["equiv"][..] } else { &["check", "--no-warnings"] });
    let (memory, seed) = (context.memory.limit() >> 20, context.options.seed);
    command.args(["--json", "--engine", engine]).args([
        format!("--timeout={}", share.as_secs_f64()),
        format!("--memory={}", memory.max(1)),
        format!("--seed={seed}"),
    ]);
    let settings = &context.settings;
    command.args(
        settings.names().filter_map(|name| Some(format!("--set={name}={}", settings.get(name)?))),
    );
    command.args(settings.starts().iter().map(|name| format!("--start={name}")));
    let mut answer = tempfile::tempfile().map_err(failed)?;
    command
        .arg("--")
        .arg(&args.model)
        .args(&args.other)
        .stdout(answer.try_clone().map_err(failed)?);
    let mut child = command.spawn().map_err(failed)?;
    let (mut status, began) = (None, Instant::now());
    while status.is_none() {
        if context.budget().is_spent() {
            child.kill().and_then(|()| child.wait()).map_err(failed)?;
            return Ok((Verdict::Unknown, json!({})));
        }
        std::thread::sleep(
            (began.elapsed() / 50).clamp(Duration::from_micros(200), Duration::from_millis(20)),
        );
        status = child.try_wait().map_err(failed)?;
    }
    answer.rewind().map_err(failed)?;
    match (
        status.and_then(|it| it.code()),
        serde_json::from_reader::<_, Answer>(BufReader::new(answer)),
    ) {
        (Some(0), Ok(answer)) => Ok((Verdict::Holds, answer.statistics)),
        (Some(1), Ok(answer)) => Ok((Verdict::Violated, answer.statistics)),
        (Some(3), Ok(answer)) => Ok((Verdict::Unknown, answer.statistics)),
        _ => Err(Error::Usage(format!("--engine {engine} gave no verdict"))),
    }
}
