//! `tests --cover`.

use std::collections::BTreeMap;
use std::path::Path;

use clap::builder::PossibleValue;
use distinguo_solvers::StopReason;
use serde_json::json;

use super::tests::Request;
use super::{Context, Exit, Outcome, interface};
use crate::cover::{CoverOptions, CoverSuite, Criterion, Fate, Faults, Goal, cover_suite};
use crate::error::{Error, Result};
use crate::report::{Exhibit, Standing, Table, painted};
use crate::step::{Step, Stimulus};
use crate::verify::Verdict;

/// The summary lists this many goals of each fate.
const MOST_LISTED: usize = 10;

#[derive(clap::Args)]
#[group(id = "coverage")]
#[command(next_help_heading = "Coverage suites")]
pub(super) struct Args {
    /// Derive a suite for these goals instead of a complete one; data and time may be unbounded
    #[arg(long, value_name = "GOALS", conflicts_with = "complete")]
    pub cover: Option<Goals>,
    /// What a reset costs, counted in steps
    #[arg(long, value_name = "STEPS", requires = "cover", default_value_t = CoverOptions::default().reset_cost)]
    reset_cost: u32,
    /// List every goal that is not covered, instead of the first few
    #[arg(long, requires = "cover")]
    list: bool,
    #[command(flatten)]
    interface: interface::Args,
}

/// The values of `--cover`.
#[derive(Clone, Copy)]
pub(super) enum Goals {
    Of(Criterion),
    Interface,
}

impl clap::ValueEnum for Goals {
    fn value_variants<'a>() -> &'a [Self] {
        use Criterion::{Boundaries, Mutants, Pairs, Transitions};
        &[
            Self::Of(Transitions),
            Self::Of(Boundaries),
            Self::Of(Pairs),
            Self::Of(Mutants),
            Self::Interface,
        ]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        let help = "Transitions, and every normal and abnormal class of each signal";
        match self {
            Self::Of(criterion) => criterion.to_possible_value(),
            Self::Interface => Some(PossibleValue::new("interface").help(help)),
        }
    }
}

pub(super) fn derive(request: &Request, args: &Args, context: &Context) -> Result<Outcome> {
    let options = CoverOptions {
        reset_cost: args.reset_cost,
        tolerance: request.tolerance.clone(),
        search: context.options.clone(),
    };
    let _progress = context.progress("deriving the suite");
    let most = if args.list { usize::MAX } else { MOST_LISTED };
    let Some(Goals::Of(criterion)) = args.cover else {
        return interface::derive(request, &args.interface, options, most, context);
    };
    if args.interface.are_given() {
        return Err(Error::Usage(
            "--abnormal-inputs and --selection need `--cover interface`".into(),
        ));
    }
    let suite = cover_suite(&request.model, criterion, &options)?;
    let mut outcome = summary(&suite, request);
    for (word, goals) in by_fate(&suite, criterion) {
        let places = goals.iter().map(|goal| (&goal.file, goal.line, &goal.description));
        outcome.text += &missed(word, places, most);
    }
    let save = |path: &Path| suite.save(path, request.header(suite.guarantee()));
    conclude(&mut outcome, (suite.count(Fate::Undecided), suite.faults()), request, context, save);
    outcome.stopped = suite.stopped();
    if context.report.is_some() {
        outcome.exhibits = exhibits(&suite, criterion, request)?;
    }
    Ok(outcome)
}

/// The first word of a suite's summary.
pub(super) fn headline(undecided: usize, faults: &Faults) -> String {
    match (undecided, faults.verdict) {
        (_, Verdict::Violated) => painted("faulty model", Verdict::Unknown),
        (0, _) => painted("covered", Verdict::Holds),
        _ => painted("partly covered", Verdict::Unknown),
    }
}

/// Writes the suite. It is no success if goals are open, or if a fault of the model may hide some.
pub(super) fn conclude(
    outcome: &mut Outcome,
    (undecided, faults): (usize, &Faults),
    request: &Request,
    context: &Context,
    save: impl Fn(&Path) -> Result<()>,
) {
    if undecided > 0 || faults.verdict == Verdict::Violated {
        outcome.exit = Exit::Unknown;
        outcome.set("verdict", json!(Verdict::Unknown));
    }
    outcome.set("free_of_faults", json!(faults.verdict));
    outcome.set("notes", faults.found.iter().cloned().collect());
    outcome.text += &match &faults.found {
        Some(fault) => format!("{fault}\n  `distinguo check` shows the inputs that lead there\n"),
        None if faults.verdict == Verdict::Unknown => {
            "note: no fault of the model was found, nor was it proved free of them; see `check`\n"
                .into()
        }
        None => String::new(),
    };
    let Some(path) = &request.output else { return };
    // Whoever presses Ctrl-C does not mean to trade a finished suite for the start of one.
    if context.budget().stop_reason() == Some(StopReason::Interrupt)
        && undecided > 0
        && path.exists()
    {
        outcome.text += &format!("kept the earlier {}\n", path.display());
    } else {
        outcome.wrote(path, save(path));
    }
}

/// A suite's size in words. Its figures go into `json`.
pub(super) fn size(tests: &[Vec<Step>], request: &Request, json: &mut serde_json::Value) -> String {
    let steps = || tests.iter().flatten();
    let waits = steps().filter_map(|step| match &step.stimulus {
        Stimulus::Wait(time) => Some(time.clone()),
        Stimulus::Input(_) => None,
    });
    let inputs = steps().filter(|step| step.is_input()).count();
    let waiting = waits.reduce(|sum, time| &sum + &time);
    request.size(tests.len(), (steps().count(), inputs), waiting, json)
}

fn summary(suite: &CoverSuite, request: &Request) -> Outcome {
    let mut json = json!({
        "guarantee": suite.guarantee(),
        "cost": suite.cost(),
        "bound": suite.bound(),
        "optimal": suite.is_optimal(),
        "missed": suite.goals().iter().filter(|goal| goal.fate != Fate::Covered).collect::<Vec<_>>(),
    });
    suite.figures().into_iter().for_each(|(name, figure)| json[name] = figure);
    let mut text = size(suite.tests(), request, &mut json);
    text += &match suite.is_optimal() {
        true => {
            format!("\ncost {}: no selection of the candidate tests is cheaper\n", suite.cost())
        }
        false => format!(
            "\ncost {}: no selection of the candidate tests is below {}\n",
            suite.cost(),
            suite.bound()
        ),
    };
    let word = headline(suite.count(Fate::Undecided), suite.faults());
    text.insert_str(0, &format!("{word}: {}\n", suite.guarantee()));
    Outcome::new(Exit::Success, text, json)
}

/// The goals that are not covered, under the word for each fate, those in doubt first.
fn by_fate(suite: &CoverSuite, criterion: Criterion) -> [(&'static str, Vec<&Goal>); 3] {
    let impossible = if criterion == Criterion::Mutants { "equivalent" } else { "infeasible" };
    [("undecided", Fate::Undecided), ("skipped", Fate::Skipped), (impossible, Fate::Infeasible)]
        .map(|(word, fate)| (word, suite.goals().iter().filter(|goal| goal.fate == fate).collect()))
}

/// A line for each of the first goals of one fate, which are given by file, line and description.
pub(super) fn missed<'g>(
    word: &str,
    goals: impl Iterator<Item = (&'g String, usize, &'g String)>,
    most: usize,
) -> String {
    let mut lines = goals.map(|(file, line, what)| format!("  {word}: {file}:{line}: {what}\n"));
    let listed: String = lines.by_ref().take(most).collect();
    match lines.count() {
        0 => listed,
        rest => format!("{listed}  {word}: {rest} more; --list shows all\n"),
    }
}

fn exhibits(suite: &CoverSuite, criterion: Criterion, request: &Request) -> Result<Vec<Exhibit>> {
    let mut fates = BTreeMap::<_, Vec<Fate>>::new();
    for goal in suite.goals() {
        goal.transitions
            .iter()
            .for_each(|id| fates.entry((goal.component, *id)).or_default().push(goal.fate));
    }
    // An equivalent mutant does not say that its transition is infeasible.
    let standing = |fates: &[Fate]| match fates {
        _ if fates.contains(&Fate::Undecided) => Standing::Undecided,
        _ if fates.iter().any(|fate| *fate != Fate::Infeasible) => Standing::Skipped,
        _ if criterion == Criterion::Mutants => Standing::Skipped,
        _ => Standing::Infeasible,
    };
    let untaken = fates.iter().map(|(id, fates)| (*id, standing(fates)));
    let mut exhibits = vec![Exhibit::coverage(&request.model, suite.tests().iter(), untaken)?];
    let mut table = Table::new(["fate", "place", "goal"]);
    for (word, goals) in by_fate(suite, criterion) {
        for Goal { file, line, description, .. } in goals {
            table.row([word, &format!("{file}:{line}"), description]);
        }
    }
    if criterion != Criterion::Transitions && suite.count(Fate::Covered) < suite.goals().len() {
        exhibits.push(Exhibit::Table { title: "Goals that are not covered".into(), table });
    }
    Ok(exhibits)
}
