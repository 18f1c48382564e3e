//! The transitions that a user suspects.

use std::collections::BTreeSet;

use crate::error::{Error, Result, closest};
use crate::model::{ComponentId, Machine, Model, Transition, TransitionId};

/// The transitions that any of the patterns names, or all if there is no pattern.
pub(super) fn suspects(
    system: &Model,
    patterns: &[String],
) -> Result<BTreeSet<(ComponentId, TransitionId)>> {
    let named = system.components.entries().flat_map(|(component, machine)| {
        machine.transitions.entries().map(move |(id, own)| ((component, id), names(machine, own)))
    });
    let named: Vec<(_, [String; 4])> = named.collect();
    for pattern in patterns {
        if !named.iter().any(|(_, names)| names.contains(pattern)) {
            let known = named.iter().flat_map(|(_, names)| &names[..3]).map(String::as_str);
            let hint = match closest(pattern, known) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => "write Machine, Machine.State, Machine.State.input or a line".into(),
            };
            return Err(Error::Usage(format!("--suspect {pattern} names no transition; {hint}")));
        }
    }
    let wanted =
        |names: &[String]| patterns.is_empty() || names.iter().any(|n| patterns.contains(n));
    Ok(named.iter().filter(|(_, names)| wanted(names)).map(|(place, _)| *place).collect())
}

/// From the widest to the narrowest: the machine, the state, the trigger and the line.
pub(super) fn names(machine: &Machine, transition: &Transition) -> [String; 4] {
    let state = match machine.nested() {
        Some(_) => machine.name.clone(),
        None => format!("{}.{}", machine.name, machine.states[transition.source].name),
    };
    let trigger = format!("{state}.{}", machine.trigger_name(transition.trigger));
    [machine.name.clone(), state, trigger, machine.source.line(transition.span).to_string()]
}
