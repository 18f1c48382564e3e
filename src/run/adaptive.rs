//! Testing straight from a model, with no suite in between.

use std::sync::atomic::Ordering;
use std::sync::{Mutex, PoisonError};

use distinguo_solvers::{Number, with_deep_stack};

use super::runner::{in_parallel, shrink_findings};
use super::shrink::Referee;
use super::tester::{Errand, Tester};
use super::{
    Adapter, AdapterOptions, Clock, Implementation, Record, RunOptions, RunReport, Status, Trouble,
    findings,
};
use crate::cover::{Criterion, Goals};
use crate::error::{Error, Result};
use crate::model::Model;
use crate::query::{Options, pick_params};
use crate::suite::Header;
use crate::units::TimeUnit;

/// The run ends once this many tests have failed.
const MOST_FAILURES: usize = 10;
/// It also ends after this many tests in a row that found nothing to send.
const MOST_EMPTY: usize = 20;

/// What [`run_model`] heads for. Start from the default and set the fields that differ.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct AdaptiveOptions {
    /// The goals; transitions by default. Mutants need a suite.
    pub cover: Criterion,
    /// The inputs and waits to send in all. By default the run ends with its goals.
    pub steps: Option<usize>,
    /// How far each event may be from when the model has it, in the model's unit; 0 by default.
    pub tolerance: Number,
    /// Seeds the choice of inputs.
    pub seed: u64,
}

impl Default for AdaptiveOptions {
    fn default() -> Self {
        Self { cover: Criterion::Transitions, steps: None, tolerance: Number::ZERO, seed: 0 }
    }
}

/// Tests an implementation against a model, which may have choices. Each input is picked after the
/// last answer. `progress` is told how many steps were sent, and of how many if that is known.
///
/// The options that select and resume tests apply to suites alone.
pub fn run_model(
    model: &Model,
    adaptive: &AdaptiveOptions,
    adapter: &AdapterOptions,
    options: &RunOptions,
    progress: &(dyn Fn(usize, Option<usize>) + Sync),
) -> Result<RunReport> {
    if options.shard.is_some() || !options.only.is_empty() || options.resume.is_some() {
        return Err(Error::Usage(
            "--only, --shard and --resume need a suite, which `tests -o` writes".into(),
        ));
    }
    let adapter = &adapter.under(None)?;
    let search =
        Options { seed: adaptive.seed, interrupt: options.budget.clone(), ..Options::default() };
    let params = pick_params(model, &search)?;
    let goals = with_deep_stack(|| {
        Goals::new(&model.with_params(&params), adaptive.cover, &adaptive.tolerance)
    })?;
    let clock = Clock { unit: adapter.time_unit.clone(), tolerance: adaptive.tolerance.clone() };
    let tester = Tester::new(&goals, &params, clock, &search, adaptive.steps, false);
    let open = |job| Adapter::new(adapter, &params, &options.budget).for_job(job);

    let tests = Mutex::new(Tests::default());
    in_parallel(options.jobs.max(1), |job| {
        let (mut implementation, mut last) = (open(job), None);
        let lock = || tests.lock().unwrap_or_else(PoisonError::into_inner);
        let next = || lock().next(&tester);
        while let Some(test) = next() {
            let record = tester.test(&mut implementation, test, Errand::Any, options.retries);
            let Some(record) = record.inspect_err(|_| lock().is_over = true)? else { break };
            last = lock().add(record, options).or(last);
            progress(tester.sent.load(Ordering::Relaxed), adaptive.steps);
        }
        if let (Err(Trouble::Adapter(message)), Some(last)) = (implementation.finish(), last) {
            let record = &mut lock().records[last];
            if !matches!(record.status, Status::Failed(_)) {
                record.status = Status::Error(message);
            }
        }
        Ok(())
    })?;

    let Tests { mut records, is_over, .. } =
        tests.into_inner().unwrap_or_else(PoisonError::into_inner);
    records.sort_by_key(|record| record.test);
    (1..).zip(&mut records).for_each(|(number, record)| record.test = number);
    let mut header = Header::new(model.name(), "", params.clone())
        .with_tolerance(&adaptive.tolerance)
        .carrying(model.carried());
    header.time_unit = adapter.time_unit.as_ref().map(TimeUnit::to_string);
    let is_cut_short =
        options.budget.is_spent() && tester.has_work() && !is_over || records.is_empty();
    let mut report = RunReport {
        header,
        guarantee: None,
        not_run: Vec::from_iter(is_cut_short.then_some(records.len() + 1)),
        findings: findings::group(&records),
        records,
        notes: Vec::new(),
        allow_flaky: options.allow_flaky,
        coverage: None,
        is_judged: true,
    };
    if report.steps() == 0
        && report.findings.is_empty()
        && report.errors().next().is_none()
        && !options.budget.is_spent()
    {
        let cause = tester
            .avoided
            .get()
            .cloned()
            .unwrap_or(format!("{} specifies no step at its start", model.name()));
        return Err(Error::Usage(format!("{cause}, so a run would test nothing")));
    }
    with_deep_stack(|| {
        shrink_findings(&mut report, options, || Ok(Referee::Model(&tester)), || open(0))
    });
    report.conclude(&tester);
    Ok(report)
}

#[derive(Default)]
struct Tests {
    started: usize,
    records: Vec<Record>,
    failures: usize,
    empty: usize,
    is_over: bool,
}

impl Tests {
    fn next(&mut self, tester: &Tester) -> Option<usize> {
        self.started += 1;
        (!self.is_over && !tester.options.interrupt.is_spent() && tester.has_work())
            .then_some(self.started)
    }

    /// Gives the record's position, unless the test sent nothing and passed.
    fn add(&mut self, record: Record, options: &RunOptions) -> Option<usize> {
        let is_empty = record.steps == 0 && matches!(record.status, Status::Passed);
        self.empty = if is_empty { self.empty + 1 } else { 0 };
        self.failures += usize::from(!matches!(record.status, Status::Passed));
        let fails_at_start = record.steps == 0 && !is_empty;
        self.is_over |= options.ends_after(&record.status)
            || fails_at_start
            || self.failures >= MOST_FAILURES
            || self.empty >= MOST_EMPTY;
        (!is_empty).then(|| {
            self.records.push(record);
            self.records.len() - 1
        })
    }
}
