//! Confirming a deadlock, and saying what each machine waits for.

use distinguo_solvers::Budget;
use indexmap::IndexSet;

use crate::error::Result;
use crate::interpreter::{Configuration, Fault, FaultKind};
use crate::model::State;
use crate::model::wiring::Sink;
use crate::model::{ComponentId, InputId, Machine, Model, Transition, Trigger};
use crate::query::{Ending, Trace, Waiting};
use crate::step::listed;
use crate::track::Rules;

const MOST_NAMED: usize = 4;

/// Each machine that may not stop, with a written state that is to blame.
fn unfinished<'m>(
    model: &'m Model,
    now: &Configuration,
) -> Vec<(ComponentId, &'m Machine, &'m State)> {
    let one = |(of, machine): (ComponentId, &'m Machine)| {
        Some((
            of,
            machine,
            &machine.written().states[machine.unfinished(now[of].state, &now[of].cells)?],
        ))
    };
    model.machines().filter_map(one).collect()
}

/// The fault, if it is certain that the run ends in a deadlock.
pub(super) fn fault(model: &Model, trace: &Trace, budget: &Budget) -> Result<Option<Fault>> {
    let Ending::Open(ends) = &trace.ending else { return Ok(None) };
    // A witness is confirmed even if it came at the last moment.
    let budget = &Budget::new(budget.remaining().max(std::time::Duration::from_secs(1)));
    let is_stuck =
        Rules::new(model, &trace.run.params, 0, budget)?.is_stuck(&ends[0]).unwrap_or(false);
    let first = unfinished(model, &ends[0]).into_iter().next().filter(|_| is_stuck);
    Ok(first.map(|(component, _, state)| {
        let message = match model.components.len() {
            1 => format!("nothing more can happen in state {}, which is not final", state.name),
            _ => "nothing more can happen, though not every part is in a final state".into(),
        };
        Fault { component, kind: FaultKind::Deadlock, span: state.span, message }
    }))
}

pub(super) fn waiting(model: &Model, now: &Configuration) -> Vec<Waiting> {
    let one = |(of, whole, state): (ComponentId, &Machine, &State)| {
        let (machine, active) = (whole.written(), whole.active(now[of].state, &now[of].cells));
        let (mut awaits, mut defers) = (Vec::new(), Vec::new());
        let transitions = Vec::from_iter(
            active
                .iter()
                .flat_map(|it| &machine.states[*it].transitions)
                .map(|id| &machine.transitions[*id]),
        );
        for own in transitions.chunk_by(|a, b| a.trigger == b.trigger).filter(|_| !whole.is_diagram)
        {
            let (trigger, can_be) = (own[0].trigger, |it: &&&Transition| {
                it.guard.as_ref().is_none_or(|it| it.as_const().is_none_or(|it| !it.is_zero()))
            });
            let is_optional = |it: &&&Transition| it.may && matches!(trigger, Trigger::Action(_));
            let guards = own.iter().filter(can_be).filter(|it| !is_optional(it)).map(|it| {
                match (&it.guard, &it.at) {
                    (Some(guard), _) => Some(format!("if {}", machine.source.phrase(guard.span))),
                    (_, at) => at.as_ref().map(|_| "at another time".into()),
                }
            });
            let condition = match Vec::from_iter(guards) {
                guards if guards.is_empty() => continue,
                guards => guards
                    .into_iter()
                    .collect::<Option<Vec<_>>>()
                    .map(|all| format!(" {}", all.join(" or "))),
            };
            let from = if let Trigger::Input(input) = trigger {
                senders(model, of, input)
            } else {
                String::new()
            };
            awaits.push(format!(
                "{}{from}{}",
                machine.trigger_name(trigger),
                condition.unwrap_or_default()
            ));
        }
        for (channel, own, name) in model
            .components
            .entries()
            .filter_map(|(id, it)| Some((it.channel()?, &now[id], &it.name)))
        {
            let sinks = channel
                .contents(&own.cells)
                .into_iter()
                .map(|(kind, cells)| (channel.kinds[kind].sink, cells));
            let held = sinks.filter(|it| it.0.component() == of);
            defers.extend(held.map(|(sink, cells)| {
                format!("{} in {name}", sink.signature(&model.components).message(&cells))
            }));
        }
        Waiting {
            machine: machine.name.clone(),
            state: whole.place(now[of].state, &now[of].cells),
            line: machine.source.line(state.span),
            awaits,
            defers,
        }
    };
    unfinished(model, now).into_iter().map(one).collect()
}

/// ` from a or b`. Many copies of a part go by the name of their array.
fn senders(model: &Model, of: ComponentId, input: InputId) -> String {
    let to = |sink: Sink| {
        let all = model.components.entries();
        all.filter(move |it| it.1.wires().flat_map(|wire| &wire.ends).any(|end| end.sink == sink))
    };
    let mut senders = Vec::new();
    for (sender, machine) in to(Sink::Input(of, input)) {
        match machine
            .channel()
            .and_then(|it| it.kinds.find(|kind| kind.sink == Sink::Input(of, input)))
        {
            Some(kind) => senders.extend(to(Sink::Input(sender, kind)).map(|it| it.1)),
            None => senders.push(machine),
        }
    }
    let mut names = IndexSet::<String>::from_iter(senders.iter().map(|it| it.name.clone()));
    if names.len() > 2 {
        names = senders.iter().map(|it| it.family()).collect();
    }
    match names.len() {
        0 => String::new(),
        _ => format!(" from {}", listed(names.iter().take(MOST_NAMED)).replace(", ", " or ")),
    }
}
