//! The `tests` command: what complete suites and coverage suites have in common.

use std::path::{Path, PathBuf};

use distinguo_solvers::Number;

use super::{Context, Outcome, complete, cover};
use crate::error::{Error, Result};
use crate::files::STANDARD_OUTPUT;
use crate::formats;
use crate::formats::graphwalker::{Origin, WalkFormat};
use crate::model::{Model, Settings};
use crate::step::{Params, Value, counted};
use crate::suite::{Header, SuiteReader};
use crate::units::{self, TimeUnit};

/// Derive a test suite with a stated guarantee
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  distinguo tests server.dot --extra-states 1 -o suite.jsonl
  distinguo tests examples/tftp.dgo:Sender --cover mutants -o suite.jsonl")]
pub(super) struct Args {
    /// FILE or FILE:Name; several GraphWalker files are loaded together
    #[arg(required = true)]
    model: Vec<String>,
    /// Write the suite; without it, only its size and guarantee are printed
    #[arg(short, long, value_name = "SUITE")]
    pub output: Option<PathBuf>,
    /// The real length of the model's time unit, such as 10ms
    #[arg(long, value_name = "DURATION")]
    time_unit: Option<TimeUnit>,
    /// Keep every step this far from each bound and deadline: model units, or a duration like 20ms
    #[arg(long, value_name = "D")]
    tolerance: Option<String>,
    /// Also write the suite of a GraphWalker model as the edges and vertices that it visits
    #[arg(long, value_name = "FILE", requires = "output")]
    pub walk: Option<PathBuf>,
    /// The format of --walk
    #[arg(long, value_name = "FORMAT", default_value = "graphwalker", requires = "walk")]
    walk_format: WalkFormat,
    #[command(flatten)]
    complete: complete::Args,
    #[command(flatten)]
    pub cover: cover::Args,
}

/// What to derive a suite for.
pub(super) struct Request {
    /// The `MODEL` arguments as given.
    pub references: Vec<String>,
    /// Every param is fixed.
    pub model: Model,
    pub params: Params,
    pub output: Option<PathBuf>,
    pub time_unit: Option<TimeUnit>,
    /// In the model's time unit; 0 for a virtual clock.
    pub tolerance: Number,
    settings: Settings,
}

impl Request {
    /// A header that records what the suite is derived from, and for which clock.
    pub fn header(&self, guarantee: String) -> Header {
        let mut header = Header::new(self.model.name(), guarantee, self.params.clone());
        header.time_unit = self.time_unit.as_ref().map(TimeUnit::to_string);
        header.derived_from(&self.references, &self.settings);
        header.with_tolerance(&self.tolerance)
    }

    /// A suite's size in words. Its figures go into `json`.
    pub fn size(
        &self,
        tests: usize,
        (steps, inputs): (usize, usize),
        waiting: Option<Number>,
        json: &mut serde_json::Value,
    ) -> String {
        (json["steps"], json["inputs"]) = (steps.into(), inputs.into());
        let mut text = format!("{}, {}", counted(tests, "test"), counted(inputs, "input"));
        if let Some(waiting) = waiting {
            text += &format!(", {} totalling {waiting}", counted(steps - inputs, "wait"));
            if let Some(unit) = &self.time_unit {
                text += &match unit.duration(&waiting) {
                    short if short.as_secs() == 0 => format!(" ({} ms)", short.as_millis()),
                    long => format!(" ({})", indicatif::HumanDuration(long)),
                };
            }
            json["waiting_time"] = Value::Number(waiting).into();
        }
        text
    }
}

pub(super) fn run(args: &Args, context: &Context) -> Result<Outcome> {
    let model = formats::load_together(&args.model, &context.settings)?;
    let params = crate::verify::pick_params(&model, &context.options)?;
    let tolerance = args.tolerance.as_deref().unwrap_or("0");
    let request = Request {
        settings: context.settings.clone(),
        references: args.model.clone(),
        model: model.with_params(&params),
        params,
        output: args.output.clone(),
        time_unit: args.time_unit.clone(),
        tolerance: units::in_model_units(tolerance, args.time_unit.as_ref())
            .map_err(|cause| Error::Usage(format!("--tolerance {tolerance}: {cause}")))?,
    };
    if args.walk.is_some() && args.output.as_deref() == Some(Path::new(STANDARD_OUTPUT)) {
        return Err(Error::Usage("--walk needs a file after -o".into()));
    }
    let no_graph = || Error::Usage("--walk needs a GraphWalker model".into());
    let origin = args.walk.as_ref().map(|_| Origin::of(&model).ok_or_else(no_graph)).transpose()?;
    let before = args.output.as_deref().and_then(modified);
    let mut outcome = match args.cover.cover {
        Some(_) => cover::derive(&request, &args.cover, context)?,
        None => complete::derive(&request, &args.complete, context)?,
    };
    if let (Some(origin), Some(walk), Some(suite)) = (origin, &args.walk, &args.output)
        && modified(suite) != before
    {
        let tests: Vec<_> = SuiteReader::open(suite)?.1.collect::<Result<_>>()?;
        outcome.write(walk, origin.walk(&request.model, &tests, args.walk_format));
    }
    if !request.params.is_empty() {
        outcome.text += &format!("for {}\n", crate::step::describe_params(&request.params));
    }
    if let Some(serde_json::Value::Object(fields)) = &mut outcome.json {
        fields.insert("params".into(), serde_json::json!(request.params));
    }
    Ok(outcome)
}

/// Tells a new suite from an old one, since a derivation that gives up may write none.
fn modified(path: &Path) -> Option<std::time::SystemTime> {
    path.metadata().and_then(|file| file.modified()).ok()
}
