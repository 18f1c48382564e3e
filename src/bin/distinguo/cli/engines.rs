//! The `engines` command. A process of its own keeps each engine's memory apart.

use std::io::{BufReader, Seek};
use std::process::Command;
use std::time::{Duration, Instant};

use distinguo::{
    Engine, Error, Model, Report, Result, StopReason, Usage, Verdict, compare_engines,
};

use super::context::Context;
use super::presenter::{Extras, Presenter};

/// Compare the engines on a model: time, memory, states and queries
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  distinguo engines examples/window.dgo:Sender examples/window.dgo:CountingSender --timeout 5"
)]
pub struct Args {
    /// The machine to check, as FILE or FILE:Name
    model: String,
    /// Compare the two for equivalence instead
    other: Option<String>,
}

pub fn run(args: &Args, presenter: &Presenter) -> Result<()> {
    let context = &presenter.context;
    match &args.other {
        None => drop(context.model(std::slice::from_ref(&args.model))?),
        Some(other) => drop(Model::load_pair([&args.model, other], &context.settings)?),
    }
    let mut timed_out = false;
    let answer = compare_engines(context.budget(), |engine, share| {
        let ask = || ask(args, engine, share, context, &mut timed_out);
        context.during(&format!("running --engine {engine}"), ask)
    })?;
    let stopped = (timed_out && answer.verdict == Verdict::Unknown).then_some(StopReason::Time);
    presenter.finish(Report::Engines(&answer), Extras { stopped, ..Extras::default() })
}

fn ask(
    args: &Args,
    engine: Engine,
    share: Duration,
    context: &Context,
    timed_out: &mut bool,
) -> Result<(Verdict, Option<Usage>)> {
    #[derive(serde::Deserialize)]
    struct Answer {
        statistics: Option<Usage>,
        stopped: Option<String>,
    }
    let failed =
        |cause: std::io::Error| Error::Internal(format!("distinguo did not start: {cause}"));
    let mut command = Command::new(&context.program[0]);
    command.args(&context.program[1..]);
    command.args(if args.other.is_some() { &["equiv"][..] } else { &["check", "--no-warnings"] });
    let (memory, seed) = (context.memory.limit() >> 20, context.options.seed);
    command.args(["--json", "--engine", &engine.to_string()]).args([
        format!("--timeout={}", share.as_secs_f64()),
        format!("--memory={}", memory.max(1)),
        format!("--seed={seed}"),
    ]);
    command.args(context.common.set.iter().map(|(name, value)| format!("--set={name}={value}")));
    command.args(context.common.start.iter().map(|name| format!("--start={name}")));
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
            return Ok((Verdict::Unknown, None));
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
        (Some(3), Ok(answer)) => {
            *timed_out |= answer.stopped.is_some_and(|reason| reason == "time");
            Ok((Verdict::Unknown, answer.statistics))
        }
        _ => Err(Error::Usage(format!("--engine {engine} gave no verdict"))),
    }
}
