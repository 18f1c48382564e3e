//! The `tests` and `confirm` commands.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValue, TypedValueParser};
use distinguo::{
    CompleteOptions, CoverOptions, CoverSuite, Criterion, Error, Fate, InterfaceOptions, Method,
    Model, Number, Provenance, Report, Result, STANDARD_OUTPUT, Selection, StateBound, StopReason,
    TimeUnit, Timing, WalkFormat, write_atomically,
};

use super::presenter::{Extras, Presenter};
use super::values::{choice, choice_or, factor, time, tolerance};
use distinguo::{Aim, Script};

/// Derive a test suite with a stated guarantee
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  distinguo tests server.dot --extra-states 1 -o suite.jsonl
  distinguo tests examples/tftp.dgo:Sender --cover mutants -o suite.jsonl
  distinguo tests examples/charts/order.mmd --reach 'is Refunded'")]
pub struct Args {
    /// FILE or FILE:Name; several GraphWalker files are loaded together
    #[arg(required = true)]
    model: Vec<String>,
    /// Write the suite, as Gherkin if the name ends in .feature; without it, only its size and guarantee are printed
    #[arg(short, long, value_name = "SUITE")]
    pub output: Option<PathBuf>,
    /// Print the tests as numbered steps
    #[arg(long)]
    steps: bool,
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
    #[arg(long, value_name = "FORMAT", value_parser = choice::<WalkFormat>(), default_value = "graphwalker", requires = "walk")]
    walk_format: WalkFormat,
    #[command(flatten)]
    complete: Complete,
    #[command(flatten)]
    pub coverage: Coverage,
}

#[derive(clap::Args)]
#[group(id = "complete", multiple = true)]
#[group(args = ["extra_states", "max_states", "method", "time_step", "max_bound", "max_size", "effort"])]
#[command(next_help_heading = "Complete suites")]
struct Complete {
    #[command(flatten)]
    states: States,
    /// How to derive the suite
    #[arg(long, ignore_case = true, default_value = "convergent", value_name = "NAME")]
    #[arg(value_parser = choice_or(["default", "best"].map(|it| PossibleValue::new(it).hide(true))).map(Option::<Method>::unwrap_or_default))]
    method: Method,
    #[command(flatten)]
    grid: Grid,
    /// Refuse a suite that is estimated at more inputs, ticks and resets than this [default: what the memory may hold]
    #[arg(long, value_name = "N")]
    max_size: Option<u64>,
    /// Search this many times as long for a smaller suite; 0 takes the first one
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0, value_parser = factor)]
    effort: f64,
}

#[derive(clap::Args)]
#[group(multiple = false)]
struct States {
    /// The implementation has at most K more states than the minimal specification [default: 0]
    #[arg(long, value_name = "K")]
    extra_states: Option<u32>,
    /// It has at most M states in all; if it is timed, its minimal abstraction has
    #[arg(long, value_name = "M")]
    max_states: Option<u32>,
}

impl States {
    fn bound(&self) -> Option<StateBound> {
        self.extra_states.map(StateBound::Extra).or(self.max_states.map(StateBound::Total))
    }
}

/// The grid of a timed machine's abstraction.
#[derive(clap::Args)]
#[group(id = "grid")]
pub struct Grid {
    /// Take every time constant of the implementation to be a multiple of D [default: 1]
    #[arg(long, value_name = "D", value_parser = time)]
    time_step: Option<Number>,
    /// Admit timed guards with constants up to B, which halves the tick: the fault domain FD_m(B)
    #[arg(long, value_name = "B", value_parser = time)]
    max_bound: Option<Number>,
}

impl Grid {
    pub fn timing(&self) -> Timing {
        let mut timing = Timing::default();
        (timing.time_step, timing.max_bound) = (self.time_step.clone(), self.max_bound.clone());
        timing
    }
}

#[derive(clap::Args)]
#[group(id = "coverage", multiple = true, args = ["cover", "reach", "through"])]
#[command(next_help_heading = "Coverage suites")]
pub struct Coverage {
    /// Derive a suite for these goals instead of a complete one; data and time may be unbounded
    #[arg(long, value_name = "GOALS", conflicts_with = "complete")]
    #[arg(value_parser = choice_or([PossibleValue::new("interface").help(INTERFACE)]).map(Goals))]
    cover: Option<Goals>,
    /// Derive the shortest test that ends where a condition holds, such as 'is Locked && tries == 3'; may be repeated
    #[arg(long, value_name = "CONDITION", conflicts_with_all = ["complete", "cover"])]
    reach: Vec<String>,
    /// Derive the shortest test that sends these inputs in this order, with any others between; may be repeated
    #[arg(long, value_name = "A,B,C", conflicts_with_all = ["complete", "cover"])]
    through: Vec<String>,
    /// What a reset costs, counted in steps
    #[arg(long, value_name = "STEPS", requires = "cover", default_value_t = CoverOptions::default().reset_cost)]
    reset_cost: u32,
    /// List every goal that is not covered, instead of the first few
    #[arg(long, requires = "cover")]
    list: bool,
    #[command(flatten)]
    interface: Interface,
}

impl Coverage {
    /// Whether it asks for anything but a complete suite.
    pub fn is_wanted(&self) -> bool {
        self.cover.is_some() || !self.reach.is_empty() || !self.through.is_empty()
    }

    /// A comma within brackets belongs to the name of an input.
    fn aims(&self) -> Vec<Aim> {
        let through = self.through.iter().map(|list| {
            let mut depth = 0;
            let divides = move |it| {
                depth += i32::from(it == '(') - i32::from(it == ')');
                it == ',' && depth == 0
            };
            Aim::Through(list.split(divides).map(|it| it.trim().into()).collect())
        });
        self.reach.iter().cloned().map(Aim::Reach).chain(through).collect()
    }
}

/// `None` stands for `interface`.
#[derive(Clone, Copy)]
struct Goals(Option<Criterion>);

const INTERFACE: &str = "Transitions, and every normal and abnormal class of each signal";

#[derive(clap::Args)]
#[group(id = "interfaces")]
#[command(next_help_heading = "Interface suites")]
struct Interface {
    /// How many abnormal inputs a test may have [default: 1]
    #[arg(long, value_name = "N", requires = "cover")]
    abnormal_inputs: Option<u16>,
    /// How the tests are chosen [default: optimal]
    #[arg(long, value_name = "HOW", value_parser = choice::<Selection>(), requires = "cover")]
    selection: Option<Selection>,
}

/// Check that a saved suite is complete for a model
#[derive(clap::Args)]
#[command(after_help = "\
The fault domain is the one in the suite's header, unless flags give another.

Example:
  distinguo confirm server.dot suite.jsonl --extra-states 1")]
pub struct ConfirmArgs {
    /// FILE or FILE:Name
    model: String,
    /// The suite, which any tool may have written
    suite: PathBuf,
    #[command(flatten)]
    states: States,
    #[command(flatten)]
    grid: Grid,
}

impl Args {
    pub fn is_gherkin(&self) -> bool {
        self.output.as_deref().and_then(Script::of) == Some(Script::Gherkin)
    }
}

/// What to derive a suite for.
struct Request<'r> {
    args: &'r Args,
    model: Model,
    provenance: Provenance,
    /// In the model's time unit; 0 for a virtual clock.
    tolerance: Number,
    presenter: &'r Presenter,
}

pub fn derive(args: &Args, presenter: &Presenter) -> Result<()> {
    let (context, mut provenance) = (&presenter.context, Provenance::default());
    (provenance.sources, provenance.settings) = (args.model.clone(), context.settings.clone());
    provenance.time_unit.clone_from(&args.time_unit);
    let model = context.model(&args.model)?;
    let tolerance = tolerance(args.tolerance.as_deref().unwrap_or("0"), args.time_unit.as_ref())?;
    if args.walk.is_some() {
        if args.output.as_deref() == Some(Path::new(STANDARD_OUTPUT)) || args.is_gherkin() {
            return Err(Error::Usage("--walk needs a file for the suite after -o".into()));
        }
        distinguo::walk(&model, None, args.walk_format)?;
    }
    let request = Request { args, model, provenance, tolerance, presenter };
    if args.coverage.is_wanted() { request.cover() } else { request.complete() }
}

impl Request<'_> {
    fn complete(&self) -> Result<()> {
        let (args, context, mut options) =
            (&self.args.complete, &self.presenter.context, CompleteOptions::default());
        options.states = args.states.bound().unwrap_or(options.states);
        (options.method, options.effort, options.seed) =
            (args.method, args.effort, context.options.seed);
        (options.time_step, options.max_bound) =
            (args.grid.time_step.clone(), args.grid.max_bound.clone());
        options.max_size = args.max_size.unwrap_or_else(|| context.memory.most_steps());
        (options.tolerance, options.budget) = (self.tolerance.clone(), context.budget().clone());
        let stopped = || {
            Error::Undecided("stopped before a suite was confirmed, so nothing is written".into())
        };
        let (progress, mut extras) = (context.progress("deriving the suite"), Extras::default());
        let suite = distinguo::complete_suite(&self.model, &options)?.ok_or_else(stopped)?;
        self.script(&|path| suite.save(path, &self.provenance, || true).map(drop), &mut extras)?;
        if let Some(path) = self.args.output.as_ref().filter(|_| !self.args.is_gherkin()) {
            progress.set_message("writing the suite");
            progress.set_length(suite.tests().len() as u64);
            let go_on = || {
                progress.inc(1);
                !options.budget.is_spent()
            };
            suite.save(path, &self.provenance, go_on)?.then_some(()).ok_or_else(stopped)?;
            self.wrote(path, Ok(()), &mut extras);
        }
        drop(progress);
        self.presenter
            .finish(Report::Complete(&self.model, &suite, self.args.time_unit.as_ref()), extras)
    }

    fn cover(&self) -> Result<()> {
        let (Coverage { reset_cost, list, interface, .. }, context) =
            (&self.args.coverage, &self.presenter.context);
        let (model, unit, mut options) =
            (&self.model, self.args.time_unit.as_ref(), InterfaceOptions::default());
        (options.cover.reset_cost, options.cover.search) = (*reset_cost, context.options.clone());
        options.cover.tolerance = self.tolerance.clone();
        options.abnormal_inputs = interface.abnormal_inputs.unwrap_or(options.abnormal_inputs);
        options.selection = interface.selection.unwrap_or_default();
        let Some(Goals(criterion)) = self.args.coverage.cover else {
            let suite = context.during("deriving the suite", || {
                distinguo::aimed_suite(model, &self.args.coverage.aims(), &options.cover)
            })?;
            self.presenter.finish(Report::Cover(model, &suite, unit, true), self.save(&suite)?)
        };
        let Some(criterion) = criterion else {
            let suite = context
                .during("deriving the suite", || distinguo::interface_suite(model, &options))?;
            self.presenter.finish(Report::Interface(model, &suite, unit, *list), self.save(&suite)?)
        };
        if interface.abnormal_inputs.is_some() || interface.selection.is_some() {
            return Err(Error::Usage(
                "--abnormal-inputs and --selection need `--cover interface`".into(),
            ));
        }
        let suite = context.during("deriving the suite", || {
            distinguo::cover_suite(model, criterion, &options.cover)
        })?;
        self.presenter.finish(Report::Cover(model, &suite, unit, *list), self.save(&suite)?)
    }

    /// Writes the suite for people, where that is asked for. Aimed tests are always shown.
    fn script(&self, save: &dyn Fn(&Path) -> Result<()>, extras: &mut Extras) -> Result<()> {
        let is_shown = self.args.steps || !self.args.coverage.aims().is_empty();
        if is_shown || self.args.is_gherkin() {
            let folder = tempfile::tempdir().map_err(|cause| {
                Error::Usage(format!("no temporary folder can be made: {cause}"))
            })?;
            let saved = folder.path().join("suite.jsonl");
            save(&saved)?;
            if is_shown {
                extras.files += &Script::Steps.write(&saved, Some(&self.model))?.text;
            }
            if let Some(path) = self.args.output.as_ref().filter(|_| self.args.is_gherkin()) {
                extras.wrote(
                    path,
                    Script::Gherkin
                        .write(&saved, Some(&self.model))
                        .and_then(|it| write_atomically(path, &it.text)),
                );
            }
        }
        Ok(())
    }

    fn save<G>(&self, suite: &CoverSuite<G>) -> Result<Extras> {
        let mut extras = Extras { stopped: suite.stopped(), ..Extras::default() };
        self.script(&|path| suite.save(path, &self.provenance), &mut extras)?;
        let Some(path) = self.args.output.as_ref().filter(|_| !self.args.is_gherkin()) else {
            return Ok(extras);
        };
        // Whoever presses Ctrl-C does not mean to trade a finished suite for the start of one.
        let is_interrupted =
            self.presenter.context.budget().stop_reason() == Some(StopReason::Interrupt);
        if is_interrupted && suite.count(Fate::Undecided) > 0 && path.exists() {
            extras.files += &format!("kept the earlier {}\n", path.display());
        } else {
            self.wrote(path, suite.save(path, &self.provenance), &mut extras);
        }
        Ok(extras)
    }

    /// A suite that is written gets its walk.
    fn wrote(&self, suite: &Path, written: Result<()>, extras: &mut Extras) {
        let walk = self.args.walk.as_ref().filter(|_| written.is_ok());
        extras.wrote(suite, written);
        if let Some(path) = walk {
            let text = distinguo::walk(&self.model, Some(suite), self.args.walk_format);
            extras.wrote(path, text.and_then(|text| write_atomically(path, &text)));
        }
    }
}

pub fn confirm(args: &ConfirmArgs, presenter: &Presenter) -> Result<()> {
    let (context, bound) = (&presenter.context, args.states.bound());
    let model = Model::load_beside(&args.model, &context.settings, &args.suite)?;
    let confirm =
        || distinguo::confirm(&model, &args.suite, bound, args.grid.timing(), context.budget());
    presenter
        .finish(Report::Confirm(&context.during("checking the suite", confirm)?), Extras::default())
}
