//! The `monitor` command.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::PathBuf;

use distinguo::{Error, MonitorOptions, Report, Result, TimeUnit};

use super::presenter::{Extras, Presenter};
use super::values::tolerance;

/// Check that a model allows a recorded behaviour
#[derive(clap::Args)]
#[command(after_help = r#"Each line of the log is a step of a suite, or an event:
  {"time": 12.5, "input": "publish", "args": ["a/b", 7]}
  {"time": 12.52, "output": "puback", "args": [7]}

Example:
  distinguo monitor broker.dgo server.jsonl --time-unit 1s --tolerance 50ms --by connection"#)]
pub struct Args {
    /// FILE or FILE:Name
    model: String,
    /// JSON Lines; `-` is standard input
    log: PathBuf,
    /// The real length of the model's time unit, such as 1s, for times in RFC 3339
    #[arg(long, value_name = "DURATION")]
    time_unit: Option<TimeUnit>,
    /// Let each event be off by this much: model units, or a duration like 20ms
    #[arg(long, value_name = "D", default_value = "0")]
    tolerance: String,
    /// Take each value of this field as a run of its own
    #[arg(long, value_name = "FIELD")]
    by: Option<String>,
}

pub fn run(args: &Args, presenter: &Presenter) -> Result<()> {
    let (context, mut options) = (&presenter.context, MonitorOptions::default());
    let model = context.model(std::slice::from_ref(&args.model))?;
    options.tolerance = tolerance(&args.tolerance, args.time_unit.as_ref())?;
    (options.time_unit, options.by) = (args.time_unit.clone(), args.by.clone());
    options.budget = context.budget().clone();
    let (log, name): (Box<dyn Read + Send>, _) = match args.log.display().to_string() {
        name if name == "-" => (Box::new(std::io::stdin()), "standard input".into()),
        name => (Box::new(File::open(&args.log).map_err(Error::reading(&args.log))?), name),
    };
    let answer = context.during("reading the log", || {
        distinguo::monitor(&model, BufReader::new(log), &name, &options)
    })?;
    presenter.finish(Report::Monitor(&model, &answer), Extras::default())
}
