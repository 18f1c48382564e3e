//! The self-contained HTML page of `--report`.

mod frames;
mod section;
mod trace;

use std::collections::BTreeMap;

use askama::Template;
use section::{MOST_ROWS, Row, Section, clipped, label, picture, steps_shown};

use super::{Exhibit, Standing, Table, counted};
use crate::draw::{self, Diagram, Figure, Focus};
use crate::error::{Error, Result};
use crate::ids::Id;
use crate::model::{ComponentId, Model, TransitionId};
use crate::run::Answer;
use crate::step::{Step, describe_outputs};

const MOST_EXHIBITS: usize = 50;
const LONGEST_OUTPUT: usize = 200_000;

#[derive(Template)]
#[template(path = "page.html", whitespace = "minimize")]
struct Page<'a> {
    command_line: &'a str,
    headline: &'a str,
    output: String,
    /// Whether the sections say what the output does, which then starts folded.
    repeats_output: bool,
    sections: Vec<Section>,
    omitted: usize,
}

/// `text` is the command's output without colour.
pub(crate) fn render(command_line: &str, text: &str, exhibits: &[Exhibit]) -> Result<String> {
    let (headline, rest) = text.split_once('\n').unwrap_or((text, ""));
    let page = Page {
        command_line,
        headline: if headline.is_empty() { "Distinguo" } else { headline },
        output: clipped(rest.trim_matches('\n').into(), LONGEST_OUTPUT),
        repeats_output: exhibits.iter().any(|exhibit| matches!(exhibit, Exhibit::Trace { .. })),
        sections: exhibits.iter().take(MOST_EXHIBITS).map(section).collect::<Result<_>>()?,
        omitted: exhibits.len().saturating_sub(MOST_EXHIBITS),
    };
    page.render().map_err(|cause| Error::Internal(cause.to_string()))
}

fn section(exhibit: &Exhibit) -> Result<Section> {
    let pictured = |title: &str, picture| Section {
        title: title.into(),
        pictures: vec![picture],
        ..Section::default()
    };
    Ok(match exhibit {
        Exhibit::Model(model) => pictured(
            &model.name,
            picture(model, &Diagram::of_model(model, |of| model.original(of) == of), |_| {
                Focus::default()
            })?,
        ),
        Exhibit::Graph(graph) => {
            let figure = Figure::new(&graph.clone().into(), &Focus::default())?;
            pictured(&graph.title, draw::svg(None, &[figure])?)
        }
        Exhibit::Trace { title, models, params, picks, steps, cycle } => {
            trace::section(title, models, params, picks, steps, *cycle)?
        }
        Exhibit::Coverage { model, transitions } => coverage(model, transitions)?,
        Exhibit::Comparison { title, expected, actual } => comparison(title, expected, actual),
        Exhibit::Table { title, table } => tabled(title, table),
    })
}

fn tabled(title: &str, table: &Table) -> Section {
    let plain = |cell: &String| anstream::adapter::strip_str(cell).to_string();
    let rows = table.rows.iter().take(MOST_ROWS).map(|row| Row::new(row.iter().map(plain), false));
    let note = format!("The first {MOST_ROWS} of {} are shown.", counted(table.rows.len(), "row"));
    Section {
        title: title.into(),
        notes: (table.rows.len() > MOST_ROWS).then_some(note).into_iter().collect(),
        head: table.head.iter().map(plain).collect(),
        rows: rows.collect(),
        ..Section::default()
    }
}

fn coverage(
    model: &Model,
    standings: &BTreeMap<(ComponentId, TransitionId), Standing>,
) -> Result<Section> {
    let word = |standing: Standing| match standing {
        Standing::Covered => "covered",
        Standing::Infeasible => "infeasible",
        Standing::Undecided => "undecided",
        Standing::Skipped => "skipped",
    };
    let diagrams = Diagram::of_model(model, |_| true);
    // By machine, the first letter of each transition's standing.
    let mut initials: Vec<Vec<&str>> = model
        .components
        .iter()
        .map(|machine| vec!["-"; machine.written().transitions.len()])
        .collect();
    let mut missed = vec![Focus::default(); model.components.len()];
    let mut table = Table::new(["standing", "machine", "state", "line", "transition"]);
    for (&(component, id), &standing) in standings {
        initials[component.index()][id.index()] = &word(standing)[..1];
        if standing != Standing::Covered {
            let machine = model.components[component].written();
            let transition = &machine.transitions[id];
            let state = &machine.states[transition.source].name;
            let line = machine.source.line(transition.span).to_string();
            let label = label(&diagrams, component, id);
            table.row([word(standing), &machine.name, state, &line, label]);
            missed[component.index()].edges.push(id.index());
        }
    }
    let mut section = tabled(&format!("Coverage of {}", model.name), &table);
    let covered = standings.len() - table.rows.len();
    let all = counted(standings.len(), "transition");
    section.notes.insert(0, format!("The suite covers {covered} of {all}."));
    section.pictures.push(picture(model, &diagrams, |id| missed[id.index()].clone())?);
    let initials: Vec<String> = initials.iter().map(|own| own.concat()).collect();
    Ok(Section { coverage: Some(serde_json::json!(initials).to_string()), ..section })
}

fn comparison(title: &str, expected: &[Step], actual: &[Answer]) -> Section {
    let skipped = actual.len().saturating_sub(MOST_ROWS / 2);
    let row = |(index, step): (usize, &Step)| {
        let answer = actual.get(index);
        let wrong = answer.is_some_and(|it| !it.satisfies(step.outputs.as_deref()));
        let answer = answer.map_or("(not sent)".into(), Answer::to_string);
        let wanted = describe_outputs(step.outputs.as_deref());
        Row::new([(index + 1).to_string(), step.stimulus.to_string(), wanted, answer], wrong)
    };
    let rows: Vec<Row> =
        expected.iter().enumerate().skip(skipped).take(MOST_ROWS).map(row).collect();
    Section {
        title: title.into(),
        notes: steps_shown(skipped, rows.len(), expected.len()).into_iter().collect(),
        head: ["step", "input", "expected", "actual"].map(String::from).into(),
        rows,
        ..Section::default()
    }
}
