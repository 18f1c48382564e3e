//! The `draw` and `convert` commands.

use std::path::{Path, PathBuf};

use distinguo::{
    ConvertOptions, Document, DrawOptions, Format, Model, Report, Result, STANDARD_OUTPUT, Subject,
    write_atomically,
};

use super::presenter::{Extras, Presenter};
use super::suites::Grid;
use super::values::range;
use distinguo::{Error, Script};

/// Draw a machine, a system, a program's protocols or a plan
#[derive(clap::Args)]
#[command(after_help = "Example:\n  distinguo draw examples/retransmit.dgo:Client -o client.svg")]
pub struct DrawArgs {
    /// FILE or FILE:Name, or several GraphWalker files
    #[arg(required = true)]
    model: Vec<String>,
    /// The file to write: .svg, or .dot for Graphviz. `-` prints SVG
    #[arg(short, long, value_name = "FILE")]
    pub output: PathBuf,
    /// Where only a part is drawn, draw the one that starts at this state
    #[arg(long, value_name = "STATE")]
    from: Option<String>,
    /// Draw at most this many states of each machine
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=300))]
    states: Option<u16>,
    /// Draw the input automata of the model's interface: all, or those of the inputs named
    #[arg(long, value_name = "INPUT,...", num_args = 0..=1, require_equals = true, value_delimiter = ',')]
    inputs: Option<Vec<String>>,
}

const FORMATS: &str = "\
Formats:
  .dgo   the modelling language, from any machine; rewrite rules, from a program
  .dot   a Mealy or Moore machine for AALpy or LearnLib, from a finite machine
  .mmd   a state diagram for Mermaid; .puml, for PlantUML
  .scxml SCXML, from a machine without arguments or choices
  .pml   Promela for Spin
  .smt2  Horn clauses for Z3's Spacer
  .feature  Gherkin, from a suite (.jsonl); .txt or `-`, its numbered steps

Examples:
  distinguo convert learned.dot -o learned.dgo
  distinguo convert examples/window.dgo:Sender --against examples/window.dgo:GreedySender -o w.pml";

/// Write a model in another format
#[derive(clap::Args)]
#[command(after_help = FORMATS)]
pub struct ConvertArgs {
    /// FILE or FILE:Name, or several GraphWalker files
    #[arg(required = true)]
    model: Vec<String>,
    /// The file to write; its extension picks the format. `-` prints the modelling language
    #[arg(short, long, value_name = "FILE")]
    pub output: PathBuf,
    /// For .pml and .smt2: ask whether the two are equivalent, instead of whether one has faults
    #[arg(long, value_name = "MODEL")]
    against: Option<String>,
    /// For .pml: the values tried for arguments and params whose type has no bounds
    #[arg(long, value_name = "LOW..=HIGH", value_parser = range, allow_hyphen_values = true)]
    #[arg(default_value = "-1..=16")]
    range: (i16, i16),
    /// For .pml: the number of ticks in a unit of time
    #[arg(long, value_name = "N", default_value_t = 2)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=10_000))]
    ticks: u16,
    /// Write the minimal abstraction of a timed machine, or the Combined Abstraction of a program
    #[arg(long)]
    abstraction: bool,
    #[command(flatten)]
    grid: Grid,
}

pub fn draw(args: &DrawArgs, presenter: &Presenter) -> Result<()> {
    let (context, mut options) = (&presenter.context, DrawOptions::default());
    (options.settings, options.from) = (context.settings.clone(), args.from.clone());
    (options.states, options.inputs) = (args.states, args.inputs.clone());
    let picture =
        context.during("drawing", || distinguo::draw(&args.model, &args.output, &options))?;
    write(&picture, &args.output, presenter)
}

pub fn convert(args: &ConvertArgs, presenter: &Presenter) -> Result<()> {
    if let [suite] = &args.model[..]
        && suite.ends_with(".jsonl")
    {
        let usage =
            || Error::Usage("for a suite, the name after -o must end in .feature or .txt".into());
        let (script, suite) = (Script::of(&args.output).ok_or_else(usage)?, Path::new(suite));
        return write(
            &script.write(suite, Model::of_suite(suite).as_ref())?,
            &args.output,
            presenter,
        );
    }
    let (context, format, mut options) =
        (&presenter.context, Format::of(&args.output)?, ConvertOptions::default());
    (options.range, options.ticks, options.abstraction) =
        (args.range, args.ticks, args.abstraction);
    (options.timing, options.budget) = (args.grid.timing(), context.budget().clone());
    let subject = match (args.model.as_slice(), &args.against) {
        ([only], Some(other)) => {
            let [first, second] = Model::load_pair([only, other], &context.settings)?;
            options.against = Some(second);
            Subject::Machine(first)
        }
        (references, other) => {
            options.against = other.clone().map(|other| context.model(&[other])).transpose()?;
            Subject::load(references, &context.settings)?
        }
    };
    write(&distinguo::convert(subject, format, options)?, &args.output, presenter)
}

fn write(document: &Document, path: &Path, presenter: &Presenter) -> Result<()> {
    write_atomically(path, &document.text)?;
    let files =
        if path == STANDARD_OUTPUT { String::new() } else { format!("wrote {}\n", path.display()) };
    presenter.finish(
        Report::Document(document),
        Extras { files, file: Some(path.display().to_string()), ..Extras::default() },
    )
}
