//! `tests --cover`.

use std::collections::BTreeMap;

use clap::builder::PossibleValue;
use serde_json::json;

use super::tests::Request;
use super::{Context, Exit, Outcome, interface};
use crate::cover::{CoverOptions, CoverSuite, Criterion, Fate, Goal, cover_suite};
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
    if context.options.interrupt.is_cancelled() {
        return Ok(Outcome::interrupted());
    }
    let mut outcome = summary(&suite, request);
    for (word, goals) in by_fate(&suite, criterion) {
        let places = goals.iter().map(|goal| (&goal.file, goal.line, &goal.description));
        outcome.text += &missed(word, places, most);
    }
    if let Some(path) = &request.output {
        suite.save(path, request.header(suite.guarantee()))?;
        outcome.text += &format!("wrote {}\n", path.display());
    }
    if context.report.is_some() {
        outcome.exhibits = exhibits(&suite, criterion, request);
    }
    Ok(outcome)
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
        "notes": Vec::from_iter(suite.warning()),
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
    let word = match suite.count(Fate::Undecided) {
        0 => painted("covered", Verdict::Holds),
        _ => painted("partly covered", Verdict::Unknown),
    };
    text.insert_str(0, &format!("{word}: {}\n", suite.guarantee()));
    for warning in suite.warning().iter() {
        text += &format!("{}: {warning}\n", painted("warning", Verdict::Unknown));
    }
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

fn exhibits(suite: &CoverSuite, criterion: Criterion, request: &Request) -> Vec<Exhibit> {
    // A transition is in doubt if any of its goals is, and infeasible only if all of them are.
    let mut fates = BTreeMap::<_, Vec<Fate>>::new();
    for goal in suite.goals() {
        goal.transitions
            .iter()
            .for_each(|id| fates.entry((goal.component, *id)).or_default().push(goal.fate));
    }
    let standing = |fates: &[Fate]| match fates {
        _ if fates.contains(&Fate::Undecided) => Standing::Undecided,
        _ if fates.contains(&Fate::Covered) => Standing::Covered,
        _ if fates.contains(&Fate::Skipped) => Standing::Skipped,
        _ => Standing::Infeasible,
    };
    let transitions = fates.iter().map(|(id, fates)| (*id, standing(fates))).collect();
    let mut exhibits = vec![Exhibit::Coverage { model: request.model.clone(), transitions }];
    let mut table = Table::new(["fate", "place", "goal"]);
    for (word, goals) in by_fate(suite, criterion) {
        for Goal { file, line, description, .. } in goals {
            table.row([word, &format!("{file}:{line}"), description]);
        }
    }
    if criterion != Criterion::Transitions && suite.count(Fate::Covered) < suite.goals().len() {
        exhibits.push(Exhibit::Table { title: "Goals that are not covered".into(), table });
    }
    exhibits
}
