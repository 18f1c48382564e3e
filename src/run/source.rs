//! What can be run: a suite, or the counterexample in a saved result.

use std::collections::BTreeMap;
use std::fs::File;
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};

use distinguo_solvers::with_deep_stack;
use rustc_hash::{FxHashSet, FxHasher};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use tempfile::NamedTempFile;

use crate::cover::{Criterion, Goals};
use crate::error::{Error, Result};
use crate::formats;
use crate::model::{Model, Settings};
use crate::source::Source;
use crate::step::{Message, Params, Step, counted};
use crate::suite::{Header, SuiteReader, Test, mark_maps};
use crate::units::TimeUnit;

/// A suite, or the trace in a saved result, whose every line has been checked. Its tests stay on disk.
pub struct SuiteFile {
    pub(crate) path: PathBuf,
    pub(crate) header: Header,
    pub(super) count: usize,
    /// Differs between suites that would run differently.
    pub(super) fingerprint: u64,
    pub(super) has_waits: bool,
    /// The names of the outputs that it expects anywhere.
    outputs: FxHashSet<String>,
    /// The one test of a saved result.
    trace: Option<Test>,
    /// A copy of a pipe, which could be read only once.
    copy: Option<NamedTempFile>,
}

impl SuiteFile {
    /// It is an error if the file is cut off, or holds no step.
    pub fn open(path: &Path) -> Result<Self> {
        let is_file = path.metadata().map_err(Error::reading(path))?.is_file();
        let copy = (!is_file).then(|| copy_of(path)).transpose().map_err(Error::reading(path))?;
        let file = copy.as_ref().map_or(path, NamedTempFile::path);
        let (header, trace, is_about_start) = match SuiteReader::open_as(file, path) {
            Ok((header, _)) => (header, None, false),
            Err(no_suite) => {
                let (header, trace, differs) = saved_result(file, path).ok_or(no_suite)??;
                (header, Some(trace), differs)
            }
        };
        let path = path.to_owned();
        let (fingerprint, has_waits, outputs) = Default::default();
        let suite = Self { path, header, count: 0, fingerprint, has_waits, outputs, trace, copy };
        let (mut hasher, mut count, mut has_waits) = (FxHasher::default(), 0, false);
        let (mut outputs, start) = (FxHashSet::default(), suite.header.start_outputs.clone());
        let mut tests_something = is_about_start;
        (&suite.header.params, &start, &suite.header.carried).hash(&mut hasher);
        for test in suite.tests()? {
            let steps = test?.steps;
            steps.hash(&mut hasher);
            has_waits |= !steps.iter().all(Step::is_input);
            tests_something |= !steps.is_empty() || !start.is_empty();
            let expected = steps.into_iter().filter_map(|step| step.outputs).flatten();
            outputs.extend(expected.map(|output| output.name));
            count += 1;
        }
        let refuse = |why: &str| Err(Error::Usage(format!("{} {why}", suite.path.display())));
        match suite.header.promised_tests() {
            Some(promised) if promised > count as u64 => refuse(&format!(
                "is cut off: it has {count} of its {}; --only runs a part of a whole suite",
                counted(promised, "test")
            )),
            _ if !tests_something => refuse("holds no step, so a run would test nothing"),
            _ => Ok(Self { count, fingerprint: hasher.finish(), has_waits, outputs, ..suite }),
        }
    }

    /// Loads a model with the settings and params that the file records, where none are given.
    pub fn load_model(&self, references: &[String], given: &Settings) -> Result<Model> {
        let settings = self.header.settings_under(given);
        let mut recorded = self.header.params.clone();
        recorded.retain(|name, _| settings.get(name).is_none());
        with_deep_stack(|| {
            Ok(formats::load_together(references, &settings)?
                .sized(&recorded)?
                .with_params(&recorded))
        })
    }

    /// The model with the params that the file records.
    pub fn fit(&self, model: &Model) -> Model {
        model.with_params(&self.header.params)
    }

    /// For a suite that its model judges: the goals in that model, or in one that is given for it.
    pub(super) fn goals(&self, given: Option<&Model>) -> Result<Option<Goals>> {
        let header = &self.header;
        if header.carried.is_none() && !given.is_some_and(Model::has_choices) {
            return Ok(None);
        }
        let load = |carried| formats::load_carried(carried)?.sized(&header.params);
        let model =
            given.cloned().map(Ok).or_else(|| header.carried.as_ref().map(load)).transpose()?;
        let cover = header.details.get("cover").and_then(|it| Criterion::deserialize(it).ok());
        let tolerance = header.tolerance.clone().map(|time| time.0).unwrap_or_default();
        let goals = |model: Model| {
            Goals::new(
                &model.with_params(&header.params),
                cover.unwrap_or(Criterion::Transitions),
                &tolerance,
            )
        };
        model.map(goals).transpose()
    }

    /// The real length of the model's time unit, if the file records one.
    pub fn time_unit(&self) -> Option<TimeUnit> {
        self.header.time_unit.as_ref()?.parse().ok()
    }

    /// All that the suite alone can say about a late answer. It is no matter of time if the suite
    /// never waits, or if an output is one that it never expects.
    pub(super) fn may_explain(&self, actual: Option<&[Message]>) -> bool {
        let mut sent = actual.into_iter().flatten();
        self.has_waits && sent.all(|output| self.outputs.contains(&output.name))
    }

    pub(crate) fn tests(&self) -> Result<Box<dyn Iterator<Item = Result<Test>> + Send>> {
        let file = self.copy.as_ref().map_or(&*self.path, NamedTempFile::path);
        Ok(match &self.trace {
            Some(test) => Box::new(std::iter::once(Ok(test.clone()))),
            None => Box::new(SuiteReader::open_as(file, &self.path)?.1),
        })
    }
}

fn copy_of(pipe: &Path) -> std::io::Result<NamedTempFile> {
    let mut copy = NamedTempFile::new()?;
    std::io::copy(&mut File::open(pipe)?, &mut copy)?;
    Ok(copy)
}

/// `None` unless the file holds what a command printed under `--json`.
/// Also says whether it is about two answers that differ, which may be those to a reset.
fn saved_result(file: &Path, name: &Path) -> Option<Result<(Header, Test, bool)>> {
    #[derive(Deserialize)]
    struct Saved<'a> {
        verdict: String,
        #[serde(borrow)]
        trace: Option<&'a RawValue>,
        params: Option<Params>,
        start_outputs: Option<Vec<Message>>,
        #[serde(default)]
        maps: BTreeMap<String, Vec<String>>,
        #[serde(alias = "actual")]
        other_outputs: Option<IgnoredAny>,
        #[serde(alias = "has_choices")]
        allowed: Option<IgnoredAny>,
    }
    let source = Source::read(file).ok()?;
    let Saved { verdict, trace, params, start_outputs, maps, other_outputs, allowed } =
        serde_json::from_str(source.text()).ok()?;
    let steps: Result<Vec<Step>, String> = match trace {
        Some(trace) => serde_json::from_str(trace.get()).map_err(|e| format!("in its trace: {e}")),
        None => Err(format!("this result is `{verdict}` and has no `trace` to run")),
    };
    let steps = steps.and_then(|steps| match allowed.is_some() {
    true => Err("this trace is one of several that its model allows, so it is no test; `run MODEL --save SUITE` keeps failures as tests".into()),
    false => Ok(steps),
});
    let model = name.file_stem().unwrap_or_default().to_string_lossy();
    let guarantee = "the implementation answers this one trace as its first model does";
    let (mut start, mut steps) = (start_outputs.unwrap_or_default(), steps);
    let expected = steps.iter_mut().flatten().flat_map(|step| step.outputs.iter_mut().flatten());
    mark_maps(&maps, expected.chain(&mut start));
    let header =
        Header::new(model, guarantee, params.unwrap_or_default()).with_start_outputs(&start);
    let steps = steps.map_err(|cause| Error::Usage(format!("{}: {cause}", name.display())));
    Some(steps.map(|steps| (Header { maps, ..header }, Test { steps }, other_outputs.is_some())))
}
