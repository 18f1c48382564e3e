//! The `run` and `simulate` commands.

use std::ffi::OsString;
use std::io::{self, BufReader, ErrorKind};
use std::net::{TcpListener, TcpStream};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use distinguo::{
    AdapterOptions, AdaptiveOptions, Criterion, Diagnosis, Error, Plan, Report, Result, RunOptions,
    RunReport, Simulator, Subject, SuiteFile, TimeUnit, write_atomically,
};
use distinguo_solvers::with_deep_stack;

use super::context::Context;
use super::presenter::{Extras, Presenter, remark};
use super::values::{choice, patience, shard, tests, tolerance};

/// Run a suite against an implementation, or test one straight from a model
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  distinguo run suite.jsonl -- python3 adapter.py
  distinguo run model.dgo --cover boundaries --steps 1000 -- python3 adapter.py
  distinguo run suite.jsonl --jobs 4 --junit results.xml --connect 127.0.0.1:7000
  distinguo run suite.jsonl -- distinguo simulate examples/turnstile.dgo")]
pub struct Args {
    /// A model, a suite, a plan of `locate`, or the --json result of check, equiv, conforms or run that holds a trace
    #[arg(value_name = "SUITE|MODEL")]
    suite: PathBuf,
    /// Run this many adapters side by side; each is told its number in DISTINGUO_JOB [default: 1]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: Option<u16>,
    /// Run every N-th test, starting with test I; I is from 1 to N
    #[arg(long, value_name = "I/N", value_parser = shard)]
    shard: Option<(usize, usize)>,
    /// Run only these tests, counted from 1, such as 3,7-9,40-
    #[arg(long, value_name = "TESTS", value_delimiter = ',', value_parser = tests)]
    only: Vec<RangeInclusive<usize>>,
    /// Repeat a failed test this often; one that then passes is flaky [default: 2]
    #[arg(long, value_name = "N")]
    retries: Option<usize>,
    /// Count flaky tests as passed in the exit code
    #[arg(long)]
    allow_flaky: bool,
    /// Start no more tests after one has failed
    #[arg(long)]
    fail_fast: bool,
    /// Go on with the next test after an adapter error
    #[arg(long)]
    keep_going: bool,
    /// Keep the verdicts in this file until the run is complete, and skip the tests that it holds
    #[arg(long, value_name = "FILE")]
    pub resume: Option<PathBuf>,
    /// Name the implementation's build, such as by its commit: --resume then keeps that build's verdicts only, and the guarantee
    #[arg(long, value_name = "ID", requires = "resume", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    build: Option<String>,
    /// The time for shrinking failures [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = patience)]
    shrink_time: Option<Duration>,
    /// Report failures as they stand in the suite
    #[arg(long, conflicts_with = "shrink_time")]
    no_shrink: bool,
    /// The model that shrinks failures and judges late ones [default: the one in the suite's header]
    #[arg(long, value_name = "MODEL")]
    model: Vec<String>,
    /// Write the verdicts as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Write one short test for each kind of failure, as a suite
    #[arg(long, value_name = "SUITE")]
    pub save: Option<PathBuf>,
    #[command(flatten)]
    adapter: AdapterArgs,
    #[command(flatten)]
    adaptive: Adaptive,
}

#[derive(clap::Args)]
#[command(next_help_heading = "With a model")]
struct Adaptive {
    /// The goals to head for [default: transitions]
    #[arg(long, value_name = "GOALS", value_parser = choice::<Criterion>())]
    cover: Option<Criterion>,
    /// Send this many inputs and waits in all, and walk on at random after the goals
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    steps: Option<u32>,
    /// Let each event be off by this much: model units, or a duration like 20ms [default: 0, or as for locate on a real clock]
    #[arg(long, value_name = "D")]
    tolerance: Option<String>,
}

/// How to reach the implementation.
#[derive(Clone, Debug, clap::Args)]
pub struct AdapterArgs {
    /// Talk to an adapter that listens at this address, instead of starting one
    #[arg(long, value_name = "HOST:PORT", conflicts_with = "command")]
    connect: Option<String>,
    /// How long the adapter may take to answer, beyond the length of a wait
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = patience)]
    step_timeout: Duration,
    /// The real length of the model's time unit, such as 10ms [default: the suite's]
    #[arg(long, value_name = "DURATION")]
    pub time_unit: Option<TimeUnit>,
    /// The adapter to start, with its arguments
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

/// Act as an implementation: answer the adapter protocol on standard input and output
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  distinguo run suite.jsonl -- distinguo simulate examples/turnstile.dgo
  echo '{"input": "coin", "args": [100]}' | distinguo simulate examples/turnstile.dgo"#)]
pub struct SimulateArgs {
    /// FILE or FILE:Name; several GraphWalker files are loaded together
    #[arg(required = true)]
    model: Vec<String>,
    /// Serve each connection to this address instead; port 0 picks a free one
    #[arg(long, value_name = "HOST:PORT")]
    listen: Option<String>,
}

impl AdapterArgs {
    pub fn is_given(&self) -> bool {
        self.connect.is_some() || !self.command.is_empty()
    }

    pub fn options(&self) -> AdapterOptions {
        let mut options = AdapterOptions::default();
        (options.command, options.connect) = (self.command.clone(), self.connect.clone());
        (options.step_timeout, options.time_unit) = (self.step_timeout, self.time_unit.clone());
        #[cfg(target_os = "linux")]
        (options.spawner = super::orphans::SPAWNER);
        options
    }
}

impl Args {
    fn options(&self, context: &Context) -> RunOptions {
        let mut options = RunOptions::default();
        (options.jobs, options.retries) =
            (self.jobs.map_or(1, usize::from), self.retries.unwrap_or(options.retries));
        (options.shard, options.only) = (self.shard, self.only.clone());
        (options.allow_flaky, options.fail_fast, options.keep_going) =
            (self.allow_flaky, self.fail_fast, self.keep_going);
        (options.resume, options.build) = (self.resume.clone(), self.build.clone());
        options.shrink_time = self.shrink_time.or(options.shrink_time).filter(|_| !self.no_shrink);
        options.budget = context.budget().clone();
        options
    }

    fn run_model(&self, reference: &str, context: &Context) -> Result<RunReport> {
        if !self.model.is_empty() {
            return Err(Error::Usage(
                "--model applies to a suite, and this is a model already".into(),
            ));
        }
        let (model, mut adaptive) =
            (context.model(&[reference.into()])?, AdaptiveOptions::default());
        let (Adaptive { cover, steps, tolerance: given }, unit) =
            (&self.adaptive, self.adapter.time_unit.as_ref());
        (adaptive.cover, adaptive.seed) = (cover.unwrap_or(adaptive.cover), context.options.seed);
        adaptive.steps = steps.map(|steps| steps as usize);
        adaptive.tolerance = match given {
            Some(text) => tolerance(text, unit)?,
            None => distinguo::default_tolerance(&model, None, unit, &context.options)?,
        };
        let bar = context.progress("testing");
        distinguo::run_model(
            &model,
            &adaptive,
            &self.adapter.options(),
            &self.options(context),
            &|sent, total| {
                total.into_iter().for_each(|total| bar.set_length(total as u64));
                bar.set_position(sent as u64);
            },
        )
    }

    fn run_suite(&self, context: &Context) -> Result<RunReport> {
        let (suite, mut options) = (SuiteFile::open(&self.suite)?, self.options(context));
        if !self.model.is_empty() {
            options.model = Some(suite.load_model(&self.model, &context.settings)?);
        } else if let Some((name, _)) = context.common.set.first() {
            return Err(Error::Usage(format!(
                "--set {name}: a suite keeps the values that `tests` was given"
            )));
        }
        let bar = context.progress("running");
        distinguo::run(&suite, &self.adapter.options(), &options, &|done, total| {
            bar.set_length(total as u64);
            bar.set_position(done as u64);
        })
    }

    /// A flag that was given and that only suites have, if any was.
    fn flag_of_suites(&self) -> Option<&'static str> {
        let flags = [
            ("--junit", self.junit.is_some()),
            ("--save", self.save.is_some()),
            ("--model", !self.model.is_empty()),
            ("--jobs", self.jobs.is_some()),
            ("--only or --shard", self.shard.is_some() || !self.only.is_empty()),
            ("--retries", self.retries.is_some()),
            ("--allow-flaky", self.allow_flaky),
            ("--fail-fast", self.fail_fast),
            ("--keep-going", self.keep_going),
            ("--resume", self.resume.is_some()),
            ("--shrink-time", self.shrink_time.is_some()),
        ];
        flags.into_iter().find(|flag| flag.1).map(|flag| flag.0)
    }
}

pub fn run(args: &Args, presenter: &Presenter) -> Result<()> {
    let (context, adapter) = (&presenter.context, args.adapter.options());
    let model = args.suite.to_str().filter(|reference| Subject::is_named_by(reference));
    let Adaptive { cover, steps, tolerance } = &args.adaptive;
    if model.is_none() && (cover.is_some() || steps.is_some() || tolerance.is_some()) {
        return Err(Error::Usage(
            "--cover, --steps and --tolerance need a model; a suite has its own".into(),
        ));
    }
    if model.is_none()
        && let Some(plan) = Plan::open(&args.suite)?
    {
        if let Some(flag) = args.flag_of_suites() {
            return Err(Error::Usage(format!(
                "{flag} does not apply to a plan, which is one experiment"
            )));
        }
        conclude(&context.during("running", || plan.run(&adapter, context.budget()))?, presenter);
    }
    let report =
        model.map_or_else(|| args.run_suite(context), |model| args.run_model(model, context))?;
    let mut extras = Extras {
        journal: args.resume.clone().filter(|_| report.is_complete()),
        ..Extras::default()
    };
    extras.errors.extend(
        report.errors().map(|(test, why)| Error::Adapter(format!("in test {test}, {why}"))),
    );
    if let Some(path) = &args.junit {
        extras.errors.extend(report.junit().and_then(|xml| write_atomically(path, &xml)).err());
    }
    match args.save.as_ref().map(|path| (path, report.save_failures(path))) {
        None | Some((_, Ok(false))) => {}
        Some((path, written)) => extras.wrote(path, written.map(drop)),
    }
    presenter.finish(Report::Run(&report), extras)
}

pub fn conclude(diagnosis: &Diagnosis, presenter: &Presenter) -> ! {
    let (stopped, certificate) = (diagnosis.stopped, diagnosis.certificate.clone());
    presenter
        .finish(Report::Diagnosis(diagnosis), Extras { stopped, certificate, ..Extras::default() })
}

pub fn simulate(args: &SimulateArgs, context: &Context) -> Result<()> {
    let model = context.model(&args.model)?;
    let simulator = Simulator::new(&model, &context.options)?;
    if let Some(params) = simulator.picked() {
        remark(&format!("using {params}, unless a reset gives other values"));
    }
    if let Some(address) = &args.listen {
        return listen(address, &simulator)
            .map_err(|cause| Error::Usage(format!("cannot listen at {address}: {cause}")));
    }
    match simulator.serve(io::stdin().lock(), io::stdout().lock()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(Error::Usage(format!("standard input or output failed: {cause}")))
        }
        _ => Ok(()),
    }
}

fn listen(address: &str, simulator: &Simulator) -> io::Result<()> {
    let listener = TcpListener::bind(address)?;
    remark(&format!("listening at {}", listener.local_addr()?));
    let serve = |socket: TcpStream| {
        let served = with_deep_stack(|| simulator.clone().serve(BufReader::new(&socket), &socket));
        served.unwrap_or_else(|cause| tracing::info!("a connection ended: {cause}"));
    };
    std::thread::scope(|scope| {
        for socket in listener.incoming() {
            let socket = socket?;
            scope.spawn(move || serve(socket));
        }
        Ok(())
    })
}
