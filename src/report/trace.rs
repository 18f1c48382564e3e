//! A trace as a table: each model's state, outputs, changed variables and source lines.

use distinguo_solvers::Number;

use super::folding::{Line, fold};
use super::table::ROWS_AT_EACH_END;
use super::{Table, counted};
use crate::error::Result;
use crate::explore::Replay;
use crate::interpreter::MachineState;
use crate::interpreter::{Configuration, Interpreter, Reaction, repeating};
use crate::model::{DataType, Machine, Model};
use crate::step::{Params, Step, Value, listed};

const MOST_ITEMS_IN_A_CELL: usize = 6;

/// `picks` are the choices at the start, and `cycle` is the position of the first step that repeats.
pub(crate) fn trace_table(
    models: &[&Model],
    params: &Params,
    picks: &[Number],
    steps: &[Step],
    cycle: Option<usize>,
) -> Result<Table> {
    let interpreters = models.iter().map(|model| Interpreter::new(model, params));
    let interpreters: Vec<Interpreter> = interpreters.collect::<Result<_>>()?;
    let (start, reactions): (Vec<_>, Vec<_>) =
        interpreters.iter().map(|it| Replay::choosing(it, repeating(picks))).unzip();
    let take = |sides: &mut [Replay], step: &Step| {
        Vec::from_iter(sides.iter_mut().map(|it| it.repeat(step)))
    };
    let (mut now, first) = (start.clone(), cycle.unwrap_or(steps.len()));
    let shape = |step| {
        Vec::from_iter(
            take(&mut now, step).into_iter().map(|reaction| (reaction.fired, reaction.noted)),
        )
    };
    let mut lines: Vec<Option<Line>> = fold(steps[..first].iter().map(shape))
        .into_iter()
        .chain((first..steps.len()).map(Line::Step))
        .map(Some)
        .collect();
    if lines.len() > 2 * ROWS_AT_EACH_END + 1 {
        lines.splice(ROWS_AT_EACH_END..lines.len() - ROWS_AT_EACH_END, [None]);
    }

    let mut table = Table::new(["step", "input"]);
    models.iter().for_each(|model| {
        table.head.extend([model.name(), "choices", "outputs", "changes", "line"].map(String::from))
    });
    let mut now = start;
    if reactions
        .iter()
        .any(|reaction| !reaction.outputs.is_empty() || !reaction.choices.made.is_empty())
    {
        let cells = now
            .iter()
            .zip(&reactions)
            .flat_map(|(side, reaction)| cells(&side.now, side, reaction));
        table.rows.push(["0".into(), "(start)".into()].into_iter().chain(cells).collect());
    }
    let mut taken = 0;
    for line in lines {
        match line {
            None => table.row(["... more steps, which --json lists"]),
            Some(Line::Repeat { first, length, times }) => {
                let body = if length == 1 {
                    format!("step {}", first + 1)
                } else {
                    format!("steps {}-{}", first + 1, first + length)
                };
                table.row([format!(
                    "... repeat {body} {} in all, with new values",
                    counted(times, "time")
                )]);
            }
            Some(Line::Step(index)) => {
                table.rows.extend((cycle == Some(index)).then(|| vec![ending(false)]));
                steps[taken..index].iter().for_each(|step| drop(take(&mut now, step)));
                let before = now.clone();
                let mut row = vec![
                    (index + 1).to_string(),
                    models[0].describe_stimulus(&steps[index].stimulus),
                ];
                for (side, reaction) in take(&mut now, &steps[index]).iter().enumerate() {
                    row.extend(cells(&before[side].now, &now[side], reaction));
                }
                table.rows.push(row);
                taken = index + 1;
            }
        }
    }
    table.rows.extend((cycle == Some(steps.len())).then(|| vec![ending(true)]));
    Ok(table.without_empty_columns())
}

fn cells(
    before: &Configuration,
    Replay { interpreter, now, .. }: &Replay,
    reaction: &Reaction,
) -> [String; 5] {
    let components = &interpreter.model.components;
    let machines = || interpreter.model.machines();
    let states = machines().map(|(of, machine)| machine.place(now[of].state, &now[of].cells));
    let changes = machines().flat_map(|(of, machine)| changes(machine, [&before[of], &now[of]]));
    let line = |machine: &Machine, id| machine.source.line(machine.written().transitions[id].span);
    let mut lines = Vec::new();
    for line in reaction
        .taken(interpreter.model)
        .iter()
        .map(|(component, id)| line(&components[*component], *id))
    {
        if lines.len() <= MOST_ITEMS_IN_A_CELL && !lines.contains(&line) {
            lines.push(line);
        }
    }
    [
        listed(states),
        first_few(
            reaction
                .choices
                .made
                .iter()
                .filter(|it| it.name != "may")
                .map(|it| format!("{} = {}", it.name, it.value)),
        ),
        interpreter.model.describe_outputs(interpreter.outputs(reaction).as_deref()),
        first_few(changes),
        first_few(lines),
    ]
}

/// The variables that changed, with their new values.
pub(super) fn changes(machine: &Machine, [before, after]: [&MachineState; 2]) -> Vec<String> {
    let (mut old, mut new, mut changes) = (&before.cells[..], &after.cells[..], Vec::new());
    for variable in machine.written().wholes() {
        let values = [&mut old, &mut new].map(|cells| variable.value(cells));
        add_changes(variable.name, &variable.ty, values.each_ref(), &mut changes);
    }
    changes
}

/// The line that stands before the steps of a loop.
pub(super) fn ending(is_empty: bool) -> String {
    format!(
        "... and then {}",
        if is_empty { "nothing more happens" } else { "these steps repeat for ever:" }
    )
}

/// What changed in a value, cell by cell and field by field. A list or a map is shown whole.
fn add_changes(name: &str, ty: &DataType, [old, new]: [&Value; 2], changes: &mut Vec<String>) {
    match (ty, old, new) {
        _ if old == new || changes.len() > MOST_ITEMS_IN_A_CELL => {}
        (DataType::Array(item, _, names), Value::Array(old), Value::Array(new)) => {
            for (at, (old, new)) in old.iter().zip(new).enumerate().filter(|(_, it)| it.0 != it.1) {
                let index = names.as_ref().map_or(at.to_string(), |names| names.values[at].clone());
                add_changes(&format!("{name}[{index}]"), item, [old, new], changes);
            }
        }
        (DataType::Struct(ty), Value::Struct(old), Value::Struct(new)) => {
            for ((field, ty), (old, new)) in ty.fields.iter().zip(old.iter().zip(new)) {
                add_changes(&format!("{name}.{field}"), ty, [&old.1, &new.1], changes);
            }
        }
        _ => changes.push(format!("{name} = {new}")),
    }
}

/// The items with commas between them, and `...` for any beyond the first few.
pub(crate) fn first_few<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    let shown = items.into_iter().take(MOST_ITEMS_IN_A_CELL + 1).enumerate();
    listed(
        shown.map(
            |(at, item)| if at < MOST_ITEMS_IN_A_CELL { item.to_string() } else { "...".into() },
        ),
    )
}
