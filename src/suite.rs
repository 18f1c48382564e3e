//! Suite files: JSON Lines with a header, then one test on each line.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use distinguo_solvers::Number;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::files::AtomicFile;
use crate::model::{Model, Settings};
use crate::step::{Message, Params, Step, WireTime};
use crate::units::TimeUnit;

/// The format version that this release writes, and the newest that it reads.
const VERSION: u32 = 1;
/// What a header may list under `requires`.
const KNOWN_FEATURES: [&str; 7] =
    ["wait", "period", "unspecified", "plan", START_OUTPUTS, "maps", CHOICES];
const CHOICES: &str = "choices";
const START_OUTPUTS: &str = "start_outputs";
const LONGEST_LINE: u64 = 1 << 30;

/// Where a suite or a plan comes from. Its header records this, so that `run` finds the model again.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Provenance {
    /// The model, as `FILE` or `FILE:Name`, or several GraphWalker files.
    pub sources: Vec<String>,
    /// What the model was loaded with.
    pub settings: Settings,
    /// The real length of its time unit; `None` for a virtual clock.
    pub time_unit: Option<TimeUnit>,
}

/// The first line of a suite or a plan. Its generator adds the guarantee in numbers, such as the
/// count of `tests` that follow: a file with fewer is cut off.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Header {
    /// The version of the format.
    pub version: u32,
    /// The model's name.
    pub model: String,
    /// The guarantee in words.
    pub guarantee: String,
    /// The features that a runner must know.
    #[serde(default)]
    pub requires: Vec<String>,
    #[serde(default)]
    pub params: Params,
    /// The right answer to a reset.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub start_outputs: Vec<Message>,
    /// For each output that carries maps, whose pairs may come in any order, where they are, the inner
    /// ones first. `1/peers/*` is each item of the field `peers` of the second argument.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub maps: BTreeMap<String, Vec<String>>,
    /// The real length of the model's time unit, such as `10ms`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time_unit: Option<String>,
    /// How far each step keeps from every bound and deadline, in the model's time unit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tolerance: Option<WireTime>,
    /// The `MODEL` arguments that the suite was derived from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<String>,
    /// The `--set` values that it was derived with.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub settings: BTreeMap<String, String>,
    /// The `--start` values that it was derived with.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub starts: Vec<String>,
    /// The model that judges each answer, if `requires` has `choices`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub carried: Option<Carried>,
    #[serde(flatten)]
    pub details: serde_json::Map<String, serde_json::Value>,
}

/// A model as its text.
#[derive(Clone, Debug, Hash, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Carried {
    /// The name of its file, whose extension tells the format.
    pub file: String,
    pub text: String,
    /// Its name in the file, if that may hold several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The settings that it is read with.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub settings: BTreeMap<String, String>,
    /// The initial state of a diagram.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start: Option<String>,
}

impl Model {
    /// `None` for a model that several files make up.
    pub(crate) fn carried(&self) -> Option<Carried> {
        let (machine, (name, settings)) = (self.first(), self.reading.clone().unzip());
        let settings = settings.unwrap_or_default();
        let setting = |name: &str| Some((name.to_owned(), settings.text(name)?.to_owned()));
        let start = match machine.nested() {
            Some(chart) => chart.hierarchy.nodes[Default::default()]
                .initial
                .first()
                .map(|it| &chart.written.states[*it]),
            None => Some(&machine.states[machine.initial]),
        };
        machine.origin.is_none().then(|| Carried {
            file: machine.source.name().into(),
            text: machine.source.text().into(),
            start: start.filter(|_| name.is_none()).map(|it| it.name.clone()),
            name: name.or_else(|| Some(machine.chart.as_ref()?.hierarchy.part?.to_string())),
            settings: settings.names().filter_map(setting).collect(),
        })
    }
}

impl Header {
    pub fn new(model: impl Into<String>, guarantee: impl Into<String>, params: Params) -> Self {
        Self {
            version: VERSION,
            model: model.into(),
            guarantee: guarantee.into(),
            params,
            ..Self::default()
        }
    }

    pub fn with_tolerance(self, tolerance: &Number) -> Self {
        Self { tolerance: (!tolerance.is_zero()).then(|| WireTime(tolerance.clone())), ..self }
    }

    pub fn with_start_outputs(mut self, outputs: &[Message]) -> Self {
        self.start_outputs = outputs.into();
        self.requires.retain(|feature| feature != START_OUTPUTS);
        self.requires.extend((!outputs.is_empty()).then(|| START_OUTPUTS.into()));
        self
    }

    pub fn carrying(mut self, carried: Option<Carried>) -> Self {
        self.requires.retain(|feature| feature != CHOICES);
        self.requires.extend(carried.as_ref().map(|_| CHOICES.into()));
        Self { carried, ..self }
    }

    pub fn with_maps_of(mut self, model: &Model) -> Self {
        self.maps = model.maps();
        self.requires.extend((!self.maps.is_empty()).then(|| "maps".into()));
        self
    }

    /// Adds the fields of a struct.
    pub fn with_details(mut self, details: &impl Serialize) -> Self {
        if let Ok(serde_json::Value::Object(fields)) = serde_json::to_value(details) {
            self.details.extend(fields);
        }
        self
    }

    /// The given settings, and those that the suite was derived with where none is given.
    pub fn settings_under(&self, given: &Settings) -> Settings {
        let recorded = self.settings.iter().filter(|(name, _)| given.get(name).is_none());
        let settings = recorded.fold(given.clone(), |all, (name, to)| all.set(name, to));
        let starts = self.starts.iter().filter(|_| given.starts().is_empty());
        starts.fold(settings, Settings::start)
    }

    pub fn with_provenance(self, Provenance { sources, settings, time_unit }: &Provenance) -> Self {
        let setting = |name: &str| Some((name.to_owned(), settings.text(name)?.to_owned()));
        Self {
            sources: sources.clone(),
            settings: settings.names().filter_map(setting).collect(),
            starts: settings.starts().to_vec(),
            time_unit: time_unit.as_ref().map(TimeUnit::to_string),
            ..self
        }
    }

    /// How many tests the generator wrote, if it said so.
    pub fn promised_tests(&self) -> Option<u64> {
        self.details.get("tests")?.as_u64()
    }

    /// Lists the features that these steps use under `requires`.
    pub fn require_for<'a>(&mut self, steps: impl IntoIterator<Item = &'a Step>) {
        use crate::step::Stimulus::{Input, Wait};
        for step in steps {
            let periodic = matches!(&step.stimulus, Input(input) if input.period.is_some())
                || step.outputs.iter().flatten().any(|output| output.period.is_some());
            let used = [matches!(step.stimulus, Wait(_)), periodic, step.outputs.is_none()];
            for (feature, used) in KNOWN_FEATURES.into_iter().zip(used) {
                if used && !self.requires.iter().any(|listed| listed == feature) {
                    self.requires.push(feature.into());
                }
            }
        }
    }
}

/// Turns the lists of pairs that [`Header::maps`] names into maps.
pub(crate) fn mark_maps<'m>(
    maps: &BTreeMap<String, Vec<String>>,
    outputs: impl IntoIterator<Item = &'m mut Message>,
) {
    for output in outputs {
        for path in maps.get(&output.name).into_iter().flatten() {
            let path: Vec<&str> = path.split('/').collect();
            if let Some(arg) = path[0].parse().ok().and_then(|at: usize| output.args.get_mut(at)) {
                arg.mark_maps(&path[1..]);
            }
        }
    }
}

/// Steps that run from the initial state.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Test {
    pub steps: Vec<Step>,
}

/// Writes tests that are in memory, and lists the features that they use in the header.
pub(crate) fn write(path: &Path, mut header: Header, tests: &[Vec<Step>]) -> Result<()> {
    header.require_for(tests.iter().flatten());
    header.details.insert("tests".into(), tests.len().into());
    let mut writer = SuiteWriter::create(path, &header)?;
    tests.iter().try_for_each(|steps| writer.write(&serde_json::json!({ "steps": steps })))?;
    writer.finish()
}

/// Streams a suite to disk. The file appears only at [`SuiteWriter::finish`].
pub(crate) struct SuiteWriter(AtomicFile);

impl SuiteWriter {
    pub fn create(path: &Path, header: &Header) -> Result<Self> {
        let mut writer = Self(AtomicFile::create(path)?);
        writer.write(header)?;
        Ok(writer)
    }

    /// Adds a line: a [`Test`], or anything that serialises like one.
    pub fn write(&mut self, line: &impl Serialize) -> Result<()> {
        let mut bytes = serde_json::to_vec(line).map_err(|e| Error::Internal(e.to_string()))?;
        bytes.push(b'\n');
        self.0.write(&bytes)
    }

    pub fn finish(self) -> Result<()> {
        self.0.commit()
    }
}

/// Streams the tests of a suite from disk.
pub(crate) struct SuiteReader {
    path: PathBuf,
    lines: BufReader<File>,
    maps: BTreeMap<String, Vec<String>>,
    /// The number of the line read last.
    pub line: usize,
}

impl SuiteReader {
    pub fn open(path: &Path) -> Result<(Header, Self)> {
        Self::open_as(path, path)
    }

    /// Reads a copy of the file that errors name.
    pub fn open_as(copy: &Path, path: &Path) -> Result<(Header, Self)> {
        let file = File::open(copy).map_err(Error::reading(path))?;
        let mut reader = Self {
            path: path.to_owned(),
            lines: BufReader::new(file),
            line: 0,
            maps: BTreeMap::new(),
        };
        let mut header: Header = reader
            .read("the header of a suite, as `tests -o` writes it")?
            .ok_or_else(|| reader.error("the file is empty"))?;
        mark_maps(&header.maps, &mut header.start_outputs);
        reader.maps = header.maps.clone();
        if header.version > VERSION {
            let version = header.version;
            return Err(reader.error(&format!("format version {version} needs a newer Distinguo")));
        }
        if header.carried.is_none() && header.requires.iter().any(|needed| needed == CHOICES) {
            return Err(reader.error("the header requires `choices`, but carries no model"));
        }
        match header.requires.iter().find(|needed| !KNOWN_FEATURES.contains(&needed.as_str())) {
            Some(feature) => Err(reader.error(&format!("the feature `{feature}` is unknown"))),
            None => Ok((header, reader)),
        }
    }

    /// The next line that is not blank. `what` completes "this is not ...".
    pub fn read<T: DeserializeOwned>(&mut self, what: &str) -> Result<Option<T>> {
        loop {
            let mut line = String::new();
            self.line += 1;
            let read = self.lines.by_ref().take(LONGEST_LINE).read_line(&mut line);
            if read.map_err(|cause| self.error(&cause.to_string()))? == 0 {
                return Ok(None);
            }
            let text = line.trim_start_matches('\u{feff}').trim();
            if !text.is_empty() {
                let parsed = serde_json::from_str(text).map(Some);
                return parsed.map_err(|cause| {
                    let cause = cause.to_string().replace(" at line 1 column", " at column");
                    self.error(&format!("this is not {what}: {cause}"))
                });
            }
        }
    }

    /// An error at the line read last.
    pub fn error(&self, message: &str) -> Error {
        Error::Usage(format!("{}:{}: {message}", self.path.display(), self.line))
    }
}

impl Iterator for SuiteReader {
    type Item = Result<Test>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut test = self.read::<Test>("a test").transpose()?;
        let steps = test.iter_mut().flat_map(|test| &mut test.steps);
        mark_maps(&self.maps, steps.flat_map(|step| step.outputs.iter_mut().flatten()));
        Some(test)
    }
}
