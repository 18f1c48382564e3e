//! A run of a whole suite.

use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use distinguo_solvers::{Budget, Number, StopReason, with_deep_stack};
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::adapter::patience;
use super::attempt::{Judge, examine};
use super::journal::Journal;
use super::oracle::Oracle;
use super::selection::Selection;
use super::{Clock, Finding, Implementation, Record, Status, Suite, Trouble, findings};
use crate::error::{Error, Result};
use crate::formats;
use crate::model::{Model, Settings};
use crate::step::{Message, Params, Step};
use crate::suite::Test;
use crate::units::TimeUnit;
use crate::verify::Verdict;

const RETRIES: usize = 2;
const SHRINK_SECONDS: u64 = 30;
/// This many kinds of failure are shrunk and shown step by step.
const MOST_DETAILED: usize = 5;

#[derive(Clone, Debug, Default, clap::Args)]
pub(crate) struct RunOptions {
    /// Run this many adapters side by side; each is told its number in DISTINGUO_JOB [default: 1]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: Option<u16>,
    #[command(flatten)]
    selection: Selection,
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
}

impl RunOptions {
    /// A flag that was given, if any was.
    pub fn any_flag(&self) -> Option<&'static str> {
        let flags = [
            ("--jobs", self.jobs.is_some()),
            ("--only or --shard", self.selection.is_given()),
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

/// What became of each test of a suite. Its [`Display`](std::fmt::Display) is the command's text.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RunReport {
    pub(crate) model: String,
    pub(crate) params: Params,
    /// The suite's guarantee, if one implementation has passed all its tests.
    pub(crate) guarantee: Option<String>,
    /// In the order of the suite.
    pub(crate) records: Vec<Record>,
    /// The chosen tests that have no record.
    pub(crate) not_run: Vec<usize>,
    /// Failures, then flaky tests, then failures behind schedule; short ones first.
    pub(crate) findings: Vec<Finding>,
    pub(crate) notes: Vec<String>,
    pub(crate) allow_flaky: bool,
}

impl RunReport {
    /// `Holds` if every test passed, `Violated` if one failed in time or was flaky, else `Unknown`.
    pub fn verdict(&self) -> Verdict {
        // A wrong answer behind schedule may be the right one for the time at which it was given.
        let (late, in_time): (Vec<_>, Vec<_>) =
            self.findings.iter().partition(|finding| finding.failure.lag.is_some());
        if in_time.iter().any(|finding| !(finding.flaky && self.allow_flaky)) {
            Verdict::Violated
        } else if late.is_empty() && self.is_complete() {
            Verdict::Holds
        } else {
            Verdict::Unknown
        }
    }

    /// Each test in which the adapter gave no answer, with the reason.
    pub(crate) fn errors(&self) -> impl Iterator<Item = (usize, &str)> {
        self.records.iter().filter_map(|record| match &record.status {
            Status::Error(message) => Some((record.test, message.as_str())),
            _ => None,
        })
    }

    /// Whether every chosen test has a verdict.
    pub(crate) fn is_complete(&self) -> bool {
        self.not_run.is_empty() && self.errors().next().is_none()
    }

    /// The findings that are shown step by step.
    pub(crate) fn detailed(&self) -> &[Finding] {
        &self.findings[..self.findings.len().min(MOST_DETAILED)]
    }
}

pub(crate) struct Runner<'a> {
    pub suite: &'a Suite,
    pub options: &'a RunOptions,
    /// `None` for a virtual clock.
    pub time_unit: Option<TimeUnit>,
    /// The model to shrink with, in place of the one that the suite names.
    pub model: Option<Model>,
    /// Tells this implementation from others in a journal.
    pub identity: String,
    pub budget: Budget,
    /// Is told how many tests are done, and of how many.
    pub progress: &'a (dyn Fn(usize, usize) + Sync),
}

/// What the jobs share.
struct Desk<Tests> {
    pending: Tests,
    records: Vec<Record>,
    journal: Option<Journal>,
    stopped: bool,
}

impl Runner<'_> {
    /// `open` gives each job an implementation of its own.
    pub fn run<I: Implementation>(&self, open: impl Fn(usize) -> I + Sync) -> Result<RunReport> {
        let Self { suite, options, .. } = self;
        let chosen = options.selection.among(suite.count)?;
        let unit = self.time_unit.as_ref().map(TimeUnit::seconds);
        let run = (suite.fingerprint, &options.selection, &self.identity, unit);
        let resume = |path: &Path| Journal::open(path, FxBuildHasher.hash_one(run));
        let (journal, records) = options.resume.as_deref().map(resume).transpose()?.unzip();
        let mut records = records.unwrap_or_default();
        records.retain(|record| options.build.is_none() || record.build == options.build);
        let is_one_build = records.is_empty() || options.build.is_some();
        let mut notes = Vec::new();
        if !records.is_empty() {
            let doubt = ". It may have tested another build, so there is no guarantee; see --build";
            let doubt = if is_one_build { "" } else { doubt };
            notes.push(format!("the earlier run gave {} of these verdicts{doubt}", records.len()));
        }
        let (clock, named) = (Clock::of(&suite.header, self.time_unit.clone()), OnceLock::new());
        let model = || match &self.model {
            Some(given) => Ok(given),
            None => named.get_or_init(|| self.named_model()).as_ref(),
        };
        let explains = |steps: &[Step], actual: Option<&[Message]>, lags: &[Number]| {
            let oracle = |model| Oracle::new(model, &suite.header.params, &clock.tolerance).ok();
            match model().ok().and_then(oracle).filter(|oracle| oracle.replay(steps).is_some()) {
                Some(oracle) => oracle.explains(steps, actual, lags),
                None => suite.may_explain(actual),
            }
        };
        let start = suite.header.start_outputs();
        let judge = &Judge { start, clock: clock.clone(), explains: &explains };

        let left = without(&chosen, &records);
        let is_left = |(test, _): &(usize, _)| left.binary_search(test).is_ok();
        let pending = (1..).zip(suite.tests()?).filter(is_left).take(left.len());
        let desk = Mutex::new(Desk { pending, records, journal, stopped: false });
        let work = |job| self.work(&mut open(job), judge, &desk, chosen.len());
        std::thread::scope(|scope| {
            let jobs = 0..left.len().min(options.jobs.map_or(1, usize::from));
            let jobs: Vec<_> = jobs.map(|job| scope.spawn(move || work(job))).collect();
            let mut ends = jobs.into_iter().map(|job| job.join());
            ends.try_for_each(|end| end.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })?;
        let Desk { mut records, .. } = desk.into_inner().unwrap_or_else(PoisonError::into_inner);
        records.sort_by_key(|record| record.test);

        let passed = records.iter().filter(|it| matches!(it.status, Status::Passed)).count();
        let mut report = RunReport {
            model: suite.header.model.clone(),
            params: suite.header.params.clone(),
            guarantee: (passed == suite.count && is_one_build)
                .then(|| suite.header.guarantee.clone()),
            not_run: without(&chosen, &records),
            findings: findings::group(&records),
            records,
            notes,
            allow_flaky: options.allow_flaky,
        };
        self.shrink(&mut report, judge, model, || open(0));
        self.annotate(&mut report, &clock);
        Ok(report)
    }

    fn work(
        &self,
        implementation: &mut impl Implementation,
        judge: &Judge,
        desk: &Mutex<Desk<impl Iterator<Item = (usize, Result<Test>)>>>,
        total: usize,
    ) -> Result<()> {
        let lock = || desk.lock().unwrap_or_else(PoisonError::into_inner);
        let next = |mut desk: MutexGuard<Desk<_>>| {
            if desk.stopped { None } else { Iterator::next(&mut desk.pending) }
        };
        let (mut last, retries) = (None, self.options.retries.unwrap_or(RETRIES));
        while let Some((number, test)) = next(lock()) {
            let test: Result<Test> = test;
            let Some(record) = examine(implementation, number, &test?.steps, judge, retries) else {
                break;
            };
            let record = Record { build: self.options.build.clone(), ..record };
            last = Some(number);
            let mut desk = lock();
            desk.stopped |= match record.status {
                Status::Passed => false,
                Status::Flaky(_) => self.options.fail_fast && !self.options.allow_flaky,
                Status::Failed(_) => self.options.fail_fast,
                Status::Error(_) => !self.options.keep_going,
            };
            // After an interruption, a failure may not have had its retries.
            let settled = !matches!(record.status, Status::Error(_)) && !self.budget.is_spent();
            if let Some(journal) = desk.journal.as_mut().filter(|_| settled) {
                journal.add(&record)?;
            }
            desk.records.push(record);
            (self.progress)(desk.records.len(), total);
        }
        if let Err(Trouble::Adapter(message)) = implementation.finish() {
            let Desk { records, journal, .. } = &mut *lock();
            let record = records.iter_mut().rfind(|record| Some(record.test) == last);
            if let Some(record) = record.filter(|it| !matches!(it.status, Status::Failed(_))) {
                record.status = Status::Error(message);
                journal.iter_mut().try_for_each(|journal| journal.add(record))?;
            }
        }
        Ok(())
    }

    /// Shrinks the first findings, on an implementation that has run no test yet.
    fn shrink<'m, I: Implementation>(
        &self,
        report: &mut RunReport,
        judge: &Judge,
        model: impl Fn() -> Result<&'m Model, &'m Error>,
        open: impl FnOnce() -> I,
    ) {
        let first = report.findings.iter_mut().take(MOST_DETAILED);
        let mut pending: Vec<_> = first.filter(|f| !f.flaky && f.failure.steps.len() > 1).collect();
        if pending.is_empty() || self.options.no_shrink || self.budget.is_spent() {
            return;
        }
        let time = self.options.shrink_time.unwrap_or(Duration::from_secs(SHRINK_SECONDS));
        let (budget, clock) = (self.budget.within(time), &judge.clock);
        let shrink_with = |model: &Model| {
            let oracle = Oracle::new(model, &self.suite.header.params, &clock.tolerance);
            let oracle = oracle.map_err(|cause| cause.to_string())?;
            let (mut implementation, count) = (open(), pending.len());
            let shrink = |(done, finding): (usize, &mut &mut Finding)| {
                let share = budget.within(budget.remaining() / (count - done) as u32);
                finding.shrink(&mut implementation, &oracle, judge, share).err()
            };
            Ok(pending.iter_mut().enumerate().filter_map(shrink).collect())
        };
        let model = model().map_err(Error::to_string);
        let obstacles: Vec<String> = model.and_then(shrink_with).unwrap_or_else(|cause| {
            vec![format!("{}; --model names the model", cause.lines().next().unwrap_or_default())]
        });
        report.notes.extend(obstacles.into_iter().map(|why| format!("not shrunk: {why}")));
        findings::arrange(&mut report.findings);
    }

    /// The model in the suite's header, looked for from here and then from the suite's folder.
    fn named_model(&self) -> Result<Model> {
        let header = &self.suite.header;
        if header.sources.is_empty() {
            return Err(Error::Usage("the file does not say which model it comes from".into()));
        }
        let settings = header.settings_under(&Settings::new());
        let beside = |file: &String| self.suite.path.with_file_name("").join(file);
        let nearby: Vec<_> =
            header.sources.iter().map(|f| beside(f).display().to_string()).collect();
        let load = |files| with_deep_stack(|| formats::load_together(files, &settings));
        load(&header.sources).or_else(|cause| load(&nearby).map_err(|_| cause))
    }

    fn annotate(&self, report: &mut RunReport, clock: &Clock) {
        if report.records.is_empty() && self.budget.stop_reason() == Some(StopReason::Time) {
            let note = "--timeout ran out in the first test. Does the adapter flush each line?";
            report.notes.push(note.into());
        }
        let excused: usize = report.records.iter().map(|record| record.excused).sum();
        if excused > 0 {
            report.notes.push(format!(
                "attempts that failed behind schedule and were repeated: {excused}. \
                 A larger `tests --tolerance` avoids that"
            ));
        }
        let exact = self.suite.has_waits && clock.unit.is_some() && clock.tolerance.is_zero();
        if exact && !report.findings.is_empty() {
            let advice = "these steps may lie on a deadline, which a real clock cannot hit: \
                          derive the suite with `tests --tolerance`";
            report.notes.push(advice.into());
        }
        let open = report.errors().map(|(test, _)| test).chain(report.not_run.first().copied());
        let progressed = |next: &usize| report.records.iter().any(|record| record.test < *next);
        if let Some(next) = open.min().filter(progressed) {
            report.notes.push(match &self.options.resume {
                Some(_) => "the same command goes on from here".into(),
                None => format!(
                    "`--only {next}-` goes on from here, and `--resume FILE` keeps track for you"
                ),
            });
        }
    }
}

/// The tests that have no record.
fn without(tests: &[usize], records: &[Record]) -> Vec<usize> {
    let done: FxHashSet<usize> = records.iter().map(|record| record.test).collect();
    tests.iter().copied().filter(|test| !done.contains(test)).collect()
}
