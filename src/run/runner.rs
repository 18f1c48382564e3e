//! A run of a whole suite.

use std::hash::BuildHasher;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use distinguo_solvers::{Number, StopReason, with_deep_stack};
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::attempt::{Judge, examine};
use super::journal::Journal;
use super::oracle::Oracle;
use super::results::MOST_DETAILED;
use super::shrink::Referee;
use super::tester::{Errand, Tester};

use super::{
    Adapter, AdapterOptions, Clock, Finding, Implementation, Record, RunOptions, RunReport, Status,
    SuiteFile, Trouble, findings,
};
use crate::error::{Error, Result};
use crate::explore::tolerance;
use crate::formats;
use crate::model::{Model, Settings};
use crate::query::Options;
use crate::step::{Message, Step};
use crate::suite::{Header, Test};
use crate::units::TimeUnit;

/// Runs a suite against an implementation behind an adapter. `progress` is told how many tests are
/// done, and of how many.
pub fn run(
    suite: &SuiteFile,
    adapter: &AdapterOptions,
    options: &RunOptions,
    progress: &(dyn Fn(usize, usize) + Sync),
) -> Result<RunReport> {
    let (adapter, params) = (&adapter.under(Some(&suite.header))?, &suite.header.params);
    let runner = Runner {
        suite,
        options,
        time_unit: adapter.time_unit.clone(),
        identity: adapter.describe(),
        progress,
    };
    with_deep_stack(|| {
        runner.run(|job| Adapter::new(adapter, params, &options.budget).for_job(job))
    })
}

pub(super) struct Runner<'a> {
    pub suite: &'a SuiteFile,
    pub options: &'a RunOptions,
    /// `None` for a virtual clock.
    pub time_unit: Option<TimeUnit>,

    /// Tells this implementation from others in a journal.
    pub identity: String,

    pub progress: &'a (dyn Fn(usize, usize) + Sync),
}

/// What the jobs share.
struct Shared<Tests> {
    pending: Tests,
    records: Vec<Record>,
    journal: Option<Journal>,
    stopped: bool,
}

impl Runner<'_> {
    /// `open` gives each job an implementation of its own.
    pub fn run<I: Implementation>(&self, open: impl Fn(usize) -> I + Sync) -> Result<RunReport> {
        let Self { suite, options, .. } = self;
        let chosen = options.chosen(suite.count)?;
        let unit = self.time_unit.as_ref().map(TimeUnit::seconds);
        let run = (suite.fingerprint, (options.shard, &options.only), &self.identity, unit);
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
        let marked = |model: Model| tolerance::marked(&model, &clock.tolerance).into_owned();
        let load = || options.model.clone().map_or_else(|| self.named_model(), Ok).map(marked);
        let model = || named.get_or_init(load).as_ref();
        let explains = |steps: &[Step], actual: Option<&[Message]>, lags: &[Number]| {
            let oracle = |model| Oracle::new(model, &suite.header.params, &clock.tolerance).ok();
            match model().ok().and_then(oracle).filter(|oracle| oracle.replay(steps).is_some()) {
                Some(oracle) => oracle.explains(steps, actual, lags),
                None => suite.may_explain(actual),
            }
        };
        let start = suite.header.start_outputs.clone();
        let judge = &Judge { start, clock: clock.clone(), explains: &explains };

        let left = without(&chosen, &records);
        let is_left = |(test, _): &(usize, _)| left.binary_search(test).is_ok();
        let pending = (1..).zip(suite.tests()?).filter(is_left).take(left.len());
        let shared = Mutex::new(Shared { pending, records, journal, stopped: false });
        let search = Options { interrupt: options.budget.clone(), ..Options::default() };
        let goals = suite.goals(options.model.as_ref())?;
        let tester = goals.as_ref().map(|goals| {
            Tester::new(goals, &suite.header.params, clock.clone(), &search, None, true)
        });
        let examine = |implementation: &mut I, test, steps: &[Step]| match &tester {
            Some(tester) => {
                tester.test(implementation, test, Errand::Script(steps), options.retries)
            }
            None => Ok(examine(implementation, test, steps, judge, options.retries)),
        };
        in_parallel(left.len().min(options.jobs.max(1)), |job| {
            self.work(&mut open(job), examine, &shared, chosen.len())
        })?;
        let Shared { mut records, .. } =
            shared.into_inner().unwrap_or_else(PoisonError::into_inner);
        records.sort_by_key(|record| record.test);

        let passed = records.iter().filter(|it| matches!(it.status, Status::Passed)).count();
        let mut report = RunReport {
            header: Header {
                time_unit: self.time_unit.as_ref().map(TimeUnit::to_string),
                ..suite.header.clone()
            },
            guarantee: (passed == suite.count && is_one_build)
                .then(|| suite.header.guarantee.clone()),
            not_run: without(&chosen, &records),
            findings: findings::group(&records),
            records,
            notes,
            allow_flaky: options.allow_flaky,
            coverage: None,
            is_judged: true,
        };
        let referee = || match &tester {
            Some(tester) => Ok(Referee::Model(tester)),
            None => {
                let oracle = Oracle::new(
                    model().map_err(Error::to_string)?,
                    &suite.header.params,
                    &clock.tolerance,
                );
                Ok(Referee::Suite(oracle.map_err(|cause| cause.to_string())?, judge))
            }
        };
        shrink_findings(&mut report, options, referee, || open(0));
        tester.iter().for_each(|tester| report.conclude(tester));
        self.annotate(&mut report, &clock);
        Ok(report)
    }

    fn work<I: Implementation>(
        &self,
        implementation: &mut I,
        examine: impl Fn(&mut I, usize, &[Step]) -> Result<Option<Record>>,
        shared: &Mutex<Shared<impl Iterator<Item = (usize, Result<Test>)>>>,
        total: usize,
    ) -> Result<()> {
        let lock = || shared.lock().unwrap_or_else(PoisonError::into_inner);
        let next = |mut shared: MutexGuard<Shared<_>>| {
            if shared.stopped { None } else { Iterator::next(&mut shared.pending) }
        };
        let mut last = None;
        while let Some((number, test)) = next(lock()) {
            let test: Result<Test> = test;
            let Some(record) = examine(implementation, number, &test?.steps)? else {
                break;
            };
            let record = Record { build: self.options.build.clone(), ..record };
            last = Some(number);
            let mut shared = lock();
            shared.stopped |= self.options.ends_after(&record.status);
            // After an interruption, a failure may not have had its retries.
            let settled =
                !matches!(record.status, Status::Error(_)) && !self.options.budget.is_spent();
            if let Some(journal) = shared.journal.as_mut().filter(|_| settled) {
                journal.add(&record)?;
            }
            shared.records.push(record);
            (self.progress)(shared.records.len(), total);
        }
        if let Err(Trouble::Adapter(message)) = implementation.finish() {
            let Shared { records, journal, .. } = &mut *lock();
            let record = records.iter_mut().rfind(|record| Some(record.test) == last);
            if let Some(record) = record.filter(|it| !matches!(it.status, Status::Failed(_))) {
                record.status = Status::Error(message);
                journal.iter_mut().try_for_each(|journal| journal.add(record))?;
            }
        }
        Ok(())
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
        let load = |files| {
            with_deep_stack(|| formats::load_together(files, &settings)?.sized(&header.params))
        };
        load(&header.sources).or_else(|cause| load(&nearby).map_err(|_| cause))
    }

    fn annotate(&self, report: &mut RunReport, clock: &Clock) {
        if report.records.is_empty() && self.options.budget.stop_reason() == Some(StopReason::Time)
        {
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
        let exact = self.suite.has_waits
            && self.suite.header.carried.is_none()
            && clock.unit.is_some()
            && clock.tolerance.is_zero();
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

/// Does the work once for each job, each on a thread of its own.
pub(super) fn in_parallel(jobs: usize, work: impl Fn(usize) -> Result<()> + Sync) -> Result<()> {
    std::thread::scope(|scope| {
        let work = &work;
        let jobs: Vec<_> =
            (0..jobs).map(|job| scope.spawn(move || with_deep_stack(|| work(job)))).collect();
        let mut ends = jobs.into_iter().map(|job| job.join());
        ends.try_for_each(|end| end.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// Shrinks the first findings, on an implementation that has run no test yet.
pub(super) fn shrink_findings<'r, I: Implementation>(
    report: &mut RunReport,
    options: &RunOptions,
    referee: impl FnOnce() -> Result<Referee<'r>, String>,
    open: impl FnOnce() -> I,
) {
    let first = report.findings.iter_mut().take(MOST_DETAILED);
    let mut pending: Vec<_> = first
        .filter(|f| (!f.flaky || f.failure.allowed.is_some()) && f.failure.steps.len() > 1)
        .collect();
    let is_due = !pending.is_empty() && !options.budget.is_spent();
    let Some(time) = options.shrink_time.filter(|_| is_due) else { return };
    let budget = options.budget.within(time);
    let shrink_with = |referee: Referee| {
        let (mut implementation, count) = (open(), pending.len());
        let shrink = |(done, finding): (usize, &mut &mut Finding)| {
            let share = budget.within(budget.remaining() / (count - done) as u32);
            finding.shrink(&mut implementation, &referee, share).err()
        };
        pending.iter_mut().enumerate().filter_map(shrink).collect()
    };
    let obstacles: Vec<String> = referee().map(shrink_with).unwrap_or_else(|cause| {
        vec![format!("{}; --model names the model", cause.lines().next().unwrap_or_default())]
    });
    report.notes.extend(obstacles.into_iter().map(|why| format!("not shrunk: {why}")));
    findings::arrange(&mut report.findings);
}

/// The tests that have no record.
fn without(tests: &[usize], records: &[Record]) -> Vec<usize> {
    let done: FxHashSet<usize> = records.iter().map(|record| record.test).collect();
    tests.iter().copied().filter(|test| !done.contains(test)).collect()
}
