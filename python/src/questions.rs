//! Putting a question to the library.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use distinguo::{
    AdapterOptions, AdaptiveOptions, Aim, Budget, CompleteOptions, Criterion, Engine, Error,
    InterfaceOptions, LocateOptions, Model, MonitorOptions, MutationKind, Number, OffModel,
    Options, Precision, Provenance, Report, Responder, Result, RunOptions, StateBound, SuiteFile,
    TimeUnit, in_model_units,
};
use pyo3::prelude::*;
use serde::Deserialize;

use crate::answer::Answer;
use crate::cli::memory::Memory;
use crate::errors::UsageError;
use crate::subject::Subject;
use crate::waiting::wait_for;

/// Code in this process cannot be given up, and may stand at a breakpoint.
const PATIENCE_WITH_OBJECTS: Duration = Duration::from_secs(1 << 30);

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Command {
    #[default]
    Check,
    Equiv,
    Conforms,
    Tests,
    Run,
    Monitor,
    Locate,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Goals {
    Interface,
    #[serde(untagged)]
    Other(Criterion),
}

/// The keyword arguments of all commands. Those that are left out have the command line's defaults.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Arguments {
    command: Command,
    timeout: Option<f64>,
    engine: Engine,
    seed: u64,
    certificate: bool,
    warnings: bool,
    lemmas: Vec<String>,
    time_unit: Option<String>,
    tolerance: Option<String>,
    cover: Option<Goals>,
    reach: Vec<String>,
    through: Vec<Vec<String>>,
    reset_cost: Option<u32>,
    extra_states: Option<u32>,
    max_states: Option<u32>,
    effort: Option<f64>,
    /// A suite or a log.
    file: Option<PathBuf>,
    by: Option<String>,
    only: Vec<usize>,
    steps: Option<NonZeroUsize>,
    retries: Option<usize>,
    shrink: bool,
    adapter: Vec<String>,
    connect: Option<String>,
    step_timeout: Option<f64>,
    faults: Option<Vec<MutationKind>>,
    max_faults: Option<NonZeroUsize>,
    suspects: Vec<String>,
    off_model: Option<OffModel>,
    stop_at: Option<Precision>,
}

impl Arguments {
    /// Each is tried alone first, so that a mistake has the name of its keyword.
    fn read(text: &str) -> Result<Self, String> {
        let all: serde_json::Map<_, _> =
            serde_json::from_str(text).map_err(|_| "a number must be finite")?;
        for (key, value) in &all {
            let alone = serde_json::json!({key: value});
            Self::deserialize(&alone).map_err(|cause| match cause.to_string() {
                cause if cause.starts_with("unknown variant") => format!("{key}: {cause}"),
                _ => format!("{key} cannot be {value}"),
            })?;
        }
        Self::deserialize(serde_json::Value::from(all)).map_err(|cause| cause.to_string())
    }
}

struct Question {
    args: Arguments,
    subjects: Vec<Subject>,
    options: Options,
    time_unit: Option<TimeUnit>,
}

#[pyfunction]
pub fn ask(
    py: Python,
    subjects: Vec<Subject>,
    arguments: &str,
    respond: Option<Bound<PyAny>>,
) -> PyResult<Answer> {
    let args = Arguments::read(arguments).map_err(UsageError::new_err)?;
    let question = Question::new(args, subjects).map_err(crate::errors::raised)?;
    let budget = question.options.interrupt.clone();
    let mut answer =
        wait_for(py, &budget, respond.as_ref(), move |responder| question.answer(responder))?;
    answer.stopped = budget.stop_reason().or(answer.stopped);
    Ok(answer)
}

fn seconds(count: Option<f64>) -> Result<Option<Duration>> {
    let length = count.map(Duration::try_from_secs_f64).transpose();
    length.map_err(|_| Error::Usage("a time-out is a number of seconds, such as 30 or 0.5".into()))
}

impl Question {
    fn new(args: Arguments, subjects: Vec<Subject>) -> Result<Self> {
        let (mut options, timeout) = (Options::default(), seconds(args.timeout)?);
        (options.engine, options.seed, options.lemmas) =
            (args.engine, args.seed, args.lemmas.clone());
        (options.certificate, options.warnings) = (args.certificate, args.warnings);
        options.timeout = timeout.unwrap_or(options.timeout);
        options.interrupt = timeout.map_or_else(Budget::unlimited, Budget::new);
        let time_unit = args.time_unit.as_deref().map(str::parse).transpose();
        let time_unit = time_unit.map_err(|cause| Error::Usage(format!("time_unit: {cause}")))?;
        Ok(Self { args, subjects, options, time_unit })
    }

    fn model(&self, at: usize) -> Result<Model> {
        self.subjects
            .get(at)
            .ok_or_else(|| Error::Usage("a model is missing".into()))?
            .model()
            .cloned()
    }

    fn tolerance(&self) -> Result<Option<Number>> {
        let given =
            self.args.tolerance.as_deref().map(|it| in_model_units(it, self.time_unit.as_ref()));
        given.transpose().map_err(|cause| Error::Usage(format!("tolerance: {cause}")))
    }

    /// On a real clock, steps keep some distance from timeouts by default.
    fn tolerance_of_runs(&self, model: &Model) -> Result<Number> {
        self.tolerance()?.map_or_else(
            || distinguo::default_tolerance(model, None, self.time_unit.as_ref(), &self.options),
            Ok,
        )
    }

    fn adapter(&self, responder: Option<Responder>) -> Result<AdapterOptions> {
        let mut adapter = AdapterOptions::default();
        let usual = if responder.is_some() { PATIENCE_WITH_OBJECTS } else { adapter.step_timeout };
        adapter.step_timeout = seconds(self.args.step_timeout)?.unwrap_or(usual);
        adapter.command = self.args.adapter.iter().map(Into::into).collect();
        (adapter.connect, adapter.responder, adapter.time_unit) =
            (self.args.connect.clone(), responder, self.time_unit.clone());
        Ok(adapter)
    }

    fn answer(&self, responder: Option<Responder>) -> Result<Answer> {
        match self.args.command {
            Command::Check => self.check(),
            Command::Equiv | Command::Conforms => self.compare(),
            Command::Tests => self.tests(),
            Command::Run => self.run(&self.adapter(responder)?),
            Command::Monitor => self.monitor(),
            Command::Locate => self.locate(&self.adapter(responder)?),
        }
    }

    fn check(&self) -> Result<Answer> {
        let options = &self.options;
        Ok(match self.subjects.first().map(|it| &*it.own) {
            Some(distinguo::Subject::Program(program)) => {
                let mut found = program.check(options)?;
                let certificate = found.certificate.take();
                Answer::new((program.clone(), found), |it| Report::Program(&it.0, &it.1))
                    .certified(certificate, None)
            }
            Some(distinguo::Subject::Net(net)) => {
                let mut found = net.check(options)?;
                let certificate = found.certificate.take();
                Answer::new((net.clone(), found), |it| Report::Net(&it.0, &it.1))
                    .certified(certificate, None)
            }
            Some(distinguo::Subject::Horn(clauses)) => {
                let mut found = clauses.check(options)?;
                let (certificate, stopped) =
                    (found.evidence.certificate.take(), found.evidence.stopped);
                Answer::new((clauses.clone(), found), |it| Report::Horn(&it.0, &it.1))
                    .certified(certificate, stopped)
            }
            _ => {
                let model = self.model(0)?;
                let mut found = distinguo::check(&model, options)?;
                let (certificate, stopped) =
                    (found.evidence.certificate.take(), found.evidence.stopped);
                Answer::new((model, found), |it| Report::Check(&it.0, &it.1))
                    .certified(certificate, stopped)
            }
        })
    }

    fn compare(&self) -> Result<Answer> {
        let (models, is_equiv) = (
            Model::pair([self.model(0)?, self.model(1)?])?,
            matches!(self.args.command, Command::Equiv),
        );
        let compare = if is_equiv { distinguo::equiv } else { distinguo::conforms };
        let mut found = compare(&models[0], &models[1], &self.options)?;
        let (certificate, stopped) = (found.evidence.certificate.take(), found.evidence.stopped);
        let answer = match is_equiv {
            true => Answer::new((models, found), |it| Report::Equiv(&it.0, &it.1)),
            false => Answer::new((models, found), |it| Report::Conforms(&it.0, &it.1)),
        };
        Ok(answer.certified(certificate, stopped))
    }

    fn tests(&self) -> Result<Answer> {
        let (args, model, mut options) = (&self.args, self.model(0)?, InterfaceOptions::default());
        let (mut provenance, unit) = (self.subjects[0].provenance.clone(), self.time_unit.clone());
        provenance.time_unit.clone_from(&unit);
        (options.cover.search, options.cover.tolerance) =
            (self.options.clone(), self.tolerance()?.unwrap_or_default());
        options.cover.reset_cost = args.reset_cost.unwrap_or(options.cover.reset_cost);
        let through = args.through.iter().cloned().map(Aim::Through);
        let aims = Vec::from_iter(args.reach.iter().cloned().map(Aim::Reach).chain(through));
        let bounds =
            [args.extra_states.map(StateBound::Extra), args.max_states.map(StateBound::Total)];
        if bounds.iter().flatten().count() + usize::from(args.cover.is_some()) + aims.len().min(1)
            > 1
        {
            return Err(Error::Usage(
                "give only one of `cover`, `extra_states`, `max_states`, and `reach` or `through`"
                    .into(),
            ));
        }
        let suite = Arc::new(match args.cover {
            Some(Goals::Other(criterion)) => {
                distinguo::cover_suite(&model, criterion, &options.cover)?
            }
            Some(Goals::Interface) => {
                let suite = Arc::new(distinguo::interface_suite(&model, &options)?);
                let answer = Answer::new((model, suite.clone(), unit), |it| {
                    Report::Interface(&it.0, &it.1, it.2.as_ref(), false)
                });
                return Ok(answer
                    .certified(None, suite.stopped())
                    .saved_by(move |path| suite.save(path, &provenance)));
            }
            None if aims.is_empty() => {
                return self.complete(model, bounds[0].or(bounds[1]), provenance);
            }
            None => distinguo::aimed_suite(&model, &aims, &options.cover)?,
        });
        let answer = Answer::new((model, suite.clone(), unit), |it| {
            Report::Cover(&it.0, &it.1, it.2.as_ref(), false)
        });
        Ok(answer
            .certified(None, suite.stopped())
            .saved_by(move |path| suite.save(path, &provenance)))
    }

    fn complete(
        &self,
        model: Model,
        bound: Option<StateBound>,
        provenance: Provenance,
    ) -> Result<Answer> {
        let mut options = CompleteOptions::default();
        (options.states, options.effort) =
            (bound.unwrap_or(options.states), self.args.effort.unwrap_or(options.effort));
        (options.seed, options.budget) = (self.options.seed, self.options.interrupt.clone());
        (options.tolerance, options.max_size) =
            (self.tolerance()?.unwrap_or_default(), Memory::new(None).most_steps());
        let stopped = || Error::Undecided("stopped before a suite was confirmed".into());
        let suite = Arc::new(distinguo::complete_suite(&model, &options)?.ok_or_else(stopped)?);
        let answer = Answer::new((model, suite.clone(), self.time_unit.clone()), |it| {
            Report::Complete(&it.0, &it.1, it.2.as_ref())
        });
        Ok(answer.saved_by(move |path| suite.save(path, &provenance, || true).map(drop)))
    }

    fn run(&self, adapter: &AdapterOptions) -> Result<Answer> {
        let (args, mut options) = (&self.args, RunOptions::default());
        (options.only, options.budget) =
            (args.only.iter().map(|it| *it..=*it).collect(), self.options.interrupt.clone());
        (options.retries, options.shrink_time) =
            (args.retries.unwrap_or(options.retries), options.shrink_time.filter(|_| args.shrink));
        let report = match (&args.file, args.cover) {
            (Some(file), None) if args.steps.is_none() && args.tolerance.is_none() => {
                let suite = SuiteFile::open(file)?;
                options.model = self
                    .subjects
                    .first()
                    .map(|it| Result::<_>::Ok(suite.fit(it.model()?)))
                    .transpose()?;
                distinguo::run(&suite, adapter, &options, &|_, _| {})?
            }
            (Some(_), _) => {
                return Err(Error::Usage(
                    "`cover`, `steps` and `tolerance` need a model; a suite has its own".into(),
                ));
            }
            (None, Some(Goals::Interface)) => {
                return Err(Error::Usage("`cover=\"interface\"` needs `tests`".into()));
            }
            (None, cover) => {
                let (model, mut adaptive) = (self.model(0)?, AdaptiveOptions::default());
                if let Some(Goals::Other(criterion)) = cover {
                    adaptive.cover = criterion;
                }
                (adaptive.seed, adaptive.steps) = (args.seed, args.steps.map(NonZeroUsize::get));
                adaptive.tolerance = self.tolerance_of_runs(&model)?;
                distinguo::run_model(&model, &adaptive, adapter, &options, &|_, _| {})?
            }
        };
        if let Some((test, why)) = report.errors().next() {
            return Err(Error::Adapter(format!("in test {test}, {why}")));
        }
        Ok(Answer::new(report, |it| Report::Run(it)))
    }

    fn monitor(&self) -> Result<Answer> {
        let (model, mut options, path) =
            (self.model(0)?, MonitorOptions::default(), self.args.file.clone().unwrap_or_default());
        (options.tolerance, options.time_unit) =
            (self.tolerance()?.unwrap_or_default(), self.time_unit.clone());
        (options.by, options.budget) = (self.args.by.clone(), self.options.interrupt.clone());
        let log =
            std::io::BufReader::new(std::fs::File::open(&path).map_err(Error::reading(&path))?);
        let found = distinguo::monitor(&model, log, &path.display().to_string(), &options)?;
        Ok(Answer::new((model, found), |it| Report::Monitor(&it.0, &it.1)))
    }

    fn locate(&self, adapter: &AdapterOptions) -> Result<Answer> {
        let (args, system, mut options) = (&self.args, self.model(0)?, LocateOptions::default());
        (options.search, options.tolerance) =
            (self.options.clone(), self.tolerance_of_runs(&system)?);
        (options.kinds, options.suspects) =
            (args.faults.clone().unwrap_or(options.kinds), args.suspects.clone());
        options.max_faults = args.max_faults.map_or(options.max_faults, NonZeroUsize::get);
        (options.off_model, options.precision) =
            (args.off_model.unwrap_or(options.off_model), args.stop_at.unwrap_or(Precision::Fault));
        let found = distinguo::locate_with_adapter(&system, None, adapter, &options)?;
        let stopped = found.stopped;
        Ok(Answer::new(found, |it| Report::Diagnosis(it)).certified(None, stopped))
    }
}
