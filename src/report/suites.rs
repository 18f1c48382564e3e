//! Suites, for people.

use std::collections::BTreeMap;

use super::style::for_params;
use super::{Exhibit, Standing, Table, counted, painted};
use crate::complete::{CompleteSuite, Confirmation};
use crate::cover::{
    CoverSuite, Deviation, Fate, Goal, InterfaceGoal, InterfaceGoalKind, InterfaceSuite,
};
use crate::error::Result;
use crate::model::Model;
use crate::query::Verdict;
use crate::step::{Size, WireTime, listed};
use crate::units::TimeUnit;

/// The summary lists this many goals of each fate, unless it is asked for all.
const MOST_LISTED: usize = 10;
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

/// The real length of the time unit, and whether to list every goal that is missed.
type Style<'s> = (Option<&'s TimeUnit>, bool);

pub(super) fn complete(suite: &CompleteSuite, unit: Option<&TimeUnit>, files: &str) -> String {
    let subject = if suite.size.waiting_time.is_some() { "abstraction" } else { "specification" };
    let (word, states) = (painted("confirmed", Verdict::Holds), counted(suite.states(), "state"));
    let method = format!("method: {}, on a minimal {subject} with {states}", suite.method);
    let (size, params) = (size(&suite.size, unit), for_params("for", suite.params()));
    format!("{word}: {}\n{size}\n{method}\n{files}{params}", suite.guarantee())
}

pub(super) fn confirmation(answer: &Confirmation) -> (Verdict, String) {
    let (verdict, word, rest) = match answer {
        Confirmation::Confirmed { guarantee, .. } => (Verdict::Holds, "confirmed", guarantee),
        Confirmation::Wrong { reason } => (Verdict::Violated, "wrong", reason),
        Confirmation::Unconfirmed { reason } => (Verdict::Unknown, "unconfirmed", reason),
    };
    (verdict, format!("{}: {rest}\n", painted(word, verdict)))
}

pub(super) fn cover(suite: &CoverSuite, style: Style, files: &str) -> String {
    let cost = match suite.is_optimal() {
        true if suite.figures.cover == "aims" => {
            ": no test for the same aim has fewer inputs\n".into()
        }
        false if suite.figures.cover == "aims" => "; fewer inputs may do\n".into(),
        true => ": no selection of the candidate tests is cheaper\n".into(),
        false if suite.bound() == 0 => {
            "; `run` plans again where the implementation chooses otherwise\n".into()
        }
        false => format!(": no selection of the candidate tests is below {}\n", suite.bound()),
    };
    let describe = |it: &Goal| (it.fate, format!("{}:{}: {}", it.file, it.line, it.description));
    summary(suite, ["", &cost, files], style, describe)
}

pub(super) fn interface(suite: &InterfaceSuite, style: Style, files: &str) -> String {
    let mut cost = match suite.bound() {
        _ if suite.is_optimal() => {
            ", optimal: no selection of the candidate tests is cheaper\n".into()
        }
        0 => "\n".into(),
        bound => format!(": no selection of the candidate tests is below {bound}\n"),
    };
    if suite.fewest_tests() > 1 {
        cost +=
            &format!("no suite can do with fewer than {}\n", counted(suite.fewest_tests(), "test"));
    }
    let describe =
        |it: &InterfaceGoal| (it.fate, format!("{}:{}: {}", it.file, it.line, it.description));
    summary(suite, [&format!("\n{}\n", signals(suite)), &cost, files], style, describe)
}

fn summary<G>(
    suite: &CoverSuite<G>,
    [table, cost, files]: [&str; 3],
    (unit, all): Style,
    describe: fn(&G) -> (Fate, String),
) -> String {
    let word = match (suite.warning(), suite.verdict) {
        (Some(_), _) => painted("faulty model", Verdict::Unknown),
        (_, None) => painted("covered", Verdict::Holds),
        _ => painted("partly covered", Verdict::Unknown),
    };
    let size = size(&suite.size, unit);
    let mut text =
        format!("{word}: {}\n{table}{size}\ncost {}{cost}", suite.guarantee, suite.cost());
    for (fate, word) in missed(suite) {
        let goals = suite.missed.iter().map(describe).filter(|it| it.0 == fate);
        let mut lines = goals.map(|(_, goal)| format!("  {word}: {goal}\n"));
        text.extend(lines.by_ref().take(if all { usize::MAX } else { MOST_LISTED }));
        if let rest @ 1.. = lines.count() {
            text += &format!("  {word}: {rest} more; --list shows all\n");
        }
    }
    if let Some(fault) = suite.warning() {
        text += &format!("{fault}\n  `distinguo check` shows the inputs that lead there\n");
    } else if suite.free_of_faults == Verdict::Unknown {
        text +=
            "note: no fault of the model was found, nor was it proved free of them; see `check`\n";
    }
    text + files + &for_params("for", suite.params())
}

/// Each fate of a goal that is not covered with its word, those in doubt first.
fn missed<G>(suite: &CoverSuite<G>) -> [(Fate, &'static str); 3] {
    let impossible =
        if suite.figures.cover == "mutants" { (Fate::Infeasible, "equivalent") } else { FATES[3] };
    [FATES[1], FATES[2], impossible]
}

fn size(Size { tests, steps, inputs, waiting_time }: &Size, unit: Option<&TimeUnit>) -> String {
    let text = format!("{}, {}", counted(*tests, "test"), counted(*inputs, "input"));
    let Some(WireTime(waiting)) = waiting_time else { return text };
    let real = unit.map(|unit| match unit.duration(waiting) {
        short if short.as_secs() == 0 => format!(" ({} ms)", short.as_millis()),
        long => format!(" ({})", indicatif::HumanDuration(long)),
    });
    format!(
        "{text}, {} totalling {waiting}{}",
        counted(steps - inputs, "wait"),
        real.unwrap_or_default()
    )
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

pub(super) fn cover_exhibits(model: &Model, suite: &CoverSuite) -> Result<Vec<Exhibit>> {
    let (mut fates, kind) = (BTreeMap::<_, Vec<Fate>>::new(), suite.figures.cover.as_str());
    for goal in suite.goals() {
        goal.transitions
            .iter()
            .for_each(|id| fates.entry((goal.component, *id)).or_default().push(goal.fate));
    }
    // An equivalent mutant does not say that its transition is infeasible.
    let standing = |fates: &[Fate]| match fates {
        _ if fates.contains(&Fate::Undecided) => Standing::Undecided,
        _ if kind == "mutants" || fates.iter().any(|fate| *fate != Fate::Infeasible) => {
            Standing::Skipped
        }
        _ => Standing::Infeasible,
    };
    // Goals of other kinds say nothing about the transitions that they pass.
    if !matches!(kind, "transitions" | "boundaries" | "pairs")
        && (kind != "mutants" || model.machines().any(|it| it.1.nested().is_some()))
    {
        let all = model.machines().flat_map(|(of, it)| {
            it.written().transitions.ids().map(move |id| ((of, id), vec![Fate::Skipped]))
        });
        fates = all.collect();
    }
    let untaken = fates.iter().map(|(id, fates)| (*id, standing(fates)));
    let coverage = if model.has_choices() {
        let taken = |(id, standing)| {
            (id, if fates[&id][0] == Fate::Covered { Standing::Covered } else { standing })
        };
        Exhibit::Coverage {
            model: model.with_params(suite.params()),
            transitions: untaken.map(taken).collect(),
        }
    } else {
        Exhibit::coverage(model, suite.params(), suite.tests().iter(), untaken)?
    };
    let mut table = Table::new(["fate", "place", "goal"]);
    for (fate, word) in missed(suite) {
        for Goal { file, line, description, .. } in suite.missed.iter().filter(|it| it.fate == fate)
        {
            table.row([word, &format!("{file}:{line}"), description]);
        }
    }
    let table = (kind != "transitions" && !table.rows.is_empty())
        .then(|| table.titled("Goals that are not covered"));
    Ok([coverage].into_iter().chain(table).collect())
}

pub(super) fn interface_exhibits(model: &Model, suite: &InterfaceSuite) -> Vec<Exhibit> {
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
        signals(suite).titled("Signals and their classes"),
        Exhibit::Coverage { model: model.with_params(suite.params()), transitions },
    ];
    exhibits.extend(model.input_automata().into_iter().take(MOST_DRAWN).map(Exhibit::Graph));
    exhibits
}
