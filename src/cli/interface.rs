//! `tests --cover interface`, and the input automata for `draw`.

use std::collections::BTreeMap;
use std::path::Path;

use distinguo_solvers::StopReason;
use serde_json::json;

use super::tests::Request;
use super::{Context, Exit, Outcome, cover};
use crate::cover::{CoverOptions, Fate};
use crate::error::{Error, Result, closest};
use crate::graph::Graph;
use crate::interface::{
    Deviation, InterfaceGoal, InterfaceGoalKind, InterfaceOptions, InterfaceSuite, Selection,
    interface_suite,
};
use crate::model::Model;
use crate::report::{Exhibit, Standing, Table, counted};
use crate::step::listed;

/// The page draws the input automata of at most this many signals.
const MOST_DRAWN: usize = 20;
const COLUMNS: [(Deviation, &str); 8] = [
    (Deviation::Normal, "normal"),
    (Deviation::TooSmall, "too small"),
    (Deviation::TooLarge, "too large"),
    (Deviation::TooEarly, "too early"),
    (Deviation::TooLate, "too late"),
    (Deviation::TooShort, "period short"),
    (Deviation::TooLong, "period long"),
    (Deviation::Other, "other"),
];
const FATES: [(Fate, &str); 4] = [
    (Fate::Covered, "covered"),
    (Fate::Undecided, "undecided"),
    (Fate::Skipped, "skipped"),
    (Fate::Infeasible, "infeasible"),
];

#[derive(clap::Args)]
#[group(id = "interfaces")]
#[command(next_help_heading = "Interface suites")]
pub(super) struct Args {
    /// How many abnormal inputs a test may have [default: 1]
    #[arg(long, value_name = "N", requires = "cover")]
    abnormal_inputs: Option<u16>,
    /// How the tests are chosen [default: optimal]
    #[arg(long, value_name = "HOW", requires = "cover")]
    selection: Option<Selection>,
}

impl Args {
    pub fn are_given(&self) -> bool {
        self.abnormal_inputs.is_some() || self.selection.is_some()
    }
}

/// The summary lists at most `most` goals of each fate but `covered`.
pub(super) fn derive(
    request: &Request,
    args: &Args,
    cover: CoverOptions,
    most: usize,
    context: &Context,
) -> Result<Outcome> {
    let defaults = InterfaceOptions::default();
    let options = InterfaceOptions {
        abnormal_inputs: args.abnormal_inputs.unwrap_or(defaults.abnormal_inputs),
        selection: args.selection.unwrap_or(defaults.selection),
        cover,
    };
    let suite = interface_suite(&request.model, &options)?;
    let undecided = suite.goals().iter().filter(|goal| goal.fate == Fate::Undecided).count();
    let mut outcome = summary(&suite, request, options.selection, undecided);
    for (fate, word) in &FATES[1..] {
        let goals = suite.goals().iter().filter(|goal| goal.fate == *fate);
        let places = goals.map(|goal| (&goal.file, goal.line, &goal.description));
        outcome.text += &cover::missed(word, places, most);
    }
    let save = |path: &Path| suite.save(path, request.header(suite.guarantee()));
    cover::conclude(&mut outcome, (undecided, suite.faults()), request, context, save);
    outcome.stopped = (undecided > 0).then_some(StopReason::Time);
    if context.report.is_some() {
        outcome.exhibits = exhibits(&suite, &request.model);
    }
    Ok(outcome)
}

fn summary(
    suite: &InterfaceSuite,
    request: &Request,
    selection: Selection,
    undecided: usize,
) -> Outcome {
    let is_class = |goal: &&InterfaceGoal| matches!(goal.kind, InterfaceGoalKind::Class { .. });
    let mut json = json!({
        "guarantee": suite.guarantee(),
        "cost": suite.cost(),
        "bound": suite.bound(),
        "optimal": suite.is_optimal(),
        "fewest_tests": suite.fewest_tests(),
        "classes": suite.goals().iter().filter(is_class).collect::<Vec<_>>(),
        "missed": suite.goals().iter().filter(|goal| goal.fate != Fate::Covered).collect::<Vec<_>>(),
    });
    suite.figures().into_iter().for_each(|(name, figure)| json[name] = figure);
    let mut text =
        format!("{}\n{}\n", signals(suite), cover::size(suite.tests(), request, &mut json));
    let cost = suite.cost();
    text += &match (selection, suite.is_optimal()) {
        (_, true) => {
            format!("cost {cost}, optimal: no selection of the candidate tests is cheaper\n")
        }
        (Selection::Optimal, _) => {
            format!("cost {cost}: no selection of the candidate tests is below {}\n", suite.bound())
        }
        _ => format!("cost {cost}\n"),
    };
    if suite.fewest_tests() > 1 {
        text +=
            &format!("no suite can do with fewer than {}\n", counted(suite.fewest_tests(), "test"));
    }
    let word = cover::headline(undecided, suite.faults());
    text.insert_str(0, &format!("{word}: {}\n\n", suite.guarantee()));
    Outcome::new(Exit::Success, text, json)
}

/// Signals against classes.
fn signals(suite: &InterfaceSuite) -> Table {
    let mut rows: Vec<(&str, BTreeMap<Deviation, Vec<Fate>>)> = Vec::new();
    for goal in suite.goals() {
        let InterfaceGoalKind::Class { signal, deviation, .. } = &goal.kind else { continue };
        let mut row = rows.pop_if(|row| row.0 == signal).unwrap_or((signal, BTreeMap::new()));
        row.1.entry(*deviation).or_default().push(goal.fate);
        rows.push(row);
    }
    let used = |column: &&(Deviation, &str)| rows.iter().any(|row| row.1.contains_key(&column.0));
    let columns: Vec<_> = COLUMNS.iter().filter(used).collect();
    let cell = |fates: &Vec<Fate>| {
        listed(FATES.iter().filter_map(|(fate, word)| {
            match fates.iter().filter(|own| *own == fate).count() {
                0 => None,
                _ if fates.len() == 1 => Some(word.to_string()),
                count => Some(format!("{count} {word}")),
            }
        }))
    };
    let mut table = Table::new(["signal"].into_iter().chain(columns.iter().map(|column| column.1)));
    for (signal, classes) in &rows {
        let cells = columns.iter().map(|column| classes.get(&column.0).map_or("-".into(), cell));
        table.row([signal.to_string()].into_iter().chain(cells));
    }
    table
}

fn exhibits(suite: &InterfaceSuite, model: &Model) -> Vec<Exhibit> {
    let standing = |goal: &InterfaceGoal| {
        let standing = match goal.fate {
            Fate::Covered => Standing::Covered,
            Fate::Infeasible => Standing::Infeasible,
            Fate::Skipped => Standing::Skipped,
            Fate::Undecided => Standing::Undecided,
        };
        Some((goal.transition?, standing))
    };
    let transitions = suite.goals().iter().filter_map(standing).collect();
    let mut exhibits = vec![
        Exhibit::Table { title: "Signals and their classes".into(), table: signals(suite) },
        Exhibit::Coverage { model: model.clone(), transitions },
    ];
    exhibits.extend(model.input_automata().into_iter().take(MOST_DRAWN).map(Exhibit::Graph));
    exhibits
}

/// The input automata of the inputs named, or of all.
pub(super) fn automata(model: &Model, wanted: &[String]) -> Result<Vec<Graph>> {
    let mut graphs = model.input_automata();
    let names = || graphs.iter().map(|graph| graph.title.as_str());
    if let Some(missing) = wanted.iter().find(|wanted| names().all(|name| name != *wanted)) {
        let hint = closest(missing, names()).map(|meant| format!("; did you mean `{meant}`?"));
        let hint = hint.unwrap_or_default();
        return Err(Error::Usage(format!("--inputs={missing}: there is no such input{hint}")));
    }
    graphs.retain(|graph| wanted.is_empty() || wanted.contains(&graph.title));
    Ok(graphs)
}
