//! The things that `check` gives a verdict on.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use crate::interpreter::{Fault, FaultKind};
use crate::model::{ComponentId, Demand, Invariant, Model, Progress};
use crate::query::Verdict;
use crate::source::Span;
use crate::step::Step;

/// One thing that must not go wrong, or must happen.
///
/// A run goes on past a broken invariant, so invariants do not hide each other. It ends with any
/// other fault.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Property {
    /// The kind of fault that would break it.
    pub kind: FaultKind,
    /// Such as `invariant never_overdrawn`, or `values stay in range`.
    pub name: String,
    /// The line of a property that is written down. For other kinds, that of a fault that was found.
    pub line: Option<usize>,
    /// Whether it holds.
    pub verdict: Verdict,
    /// For a `reachable` that holds, steps that get there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub example: Option<Vec<Step>>,
    /// For `unknown`, a cause that more time would not remove.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// What is written down is told apart by its place. Other faults go by their kind.
pub(super) type Claim = (FaultKind, Option<(ComponentId, Span)>);

pub(super) type Properties = BTreeMap<Claim, Property>;

pub(super) const DEADLOCK: Claim = (FaultKind::Deadlock, None);

/// The copies of a machine share their invariants and assertions.
pub(super) fn claim(model: &Model, kind: FaultKind, component: ComponentId, span: Span) -> Claim {
    match kind {
        FaultKind::Invariant | FaultKind::Assertion => {
            (kind, Some((model.original(component), span)))
        }
        FaultKind::Reachable | FaultKind::Response => (kind, Some((component, span))),
        _ => (kind, None),
    }
}

pub(super) fn claim_of(of: ComponentId, progress: &Progress) -> Claim {
    let is_reachable = matches!(progress.demand, Demand::Reachable(_));
    (
        if is_reachable { FaultKind::Reachable } else { FaultKind::Response },
        Some((of, progress.span)),
    )
}

pub(super) fn invariants(model: &Model) -> impl Iterator<Item = (Claim, &Invariant)> {
    model.components.entries().flat_map(move |(id, machine)| {
        let all =
            machine.states.iter().flat_map(|state| &state.invariants).chain(&machine.invariants);
        let named = all.filter(|it| !it.name.is_empty() || machine.progress.is_empty());
        named.map(move |invariant| {
            (claim(model, FaultKind::Invariant, id, invariant.span), invariant)
        })
    })
}

/// A property that holds unless a search says otherwise: the encoder reports no fault that is
/// plainly impossible.
pub(super) fn property(model: &Model, claim @ (kind, place): Claim) -> Property {
    let name = match kind {
        FaultKind::Invariant => {
            let name = invariants(model)
                .find(|other| other.0 == claim)
                .map_or("", |(_, invariant)| &invariant.name);
            &format!("invariant {name}")
        }
        FaultKind::Reachable | FaultKind::Response => {
            let own = model.progress().find(|it| claim_of(it.0, it.1) == claim);
            let owner = own.map(|it| &model.components[it.0]).filter(|it| it.name != model.name);
            let owner = owner.map(|machine| format!("{}.", machine.name)).unwrap_or_default();
            let word = if kind == FaultKind::Reachable { "reachable" } else { "response" };
            &format!("{word} {owner}{}", own.map_or("", |it| &it.1.name))
        }
        FaultKind::Assertion => "assertion",
        FaultKind::Range => "values stay in range",
        FaultKind::Index => "indices stay in bounds",
        FaultKind::Division => "no division by zero",
        FaultKind::Overlap => "no guards overlap",
        FaultKind::Deadline => "no deadline is below 1",
        FaultKind::Choice => "each `choose` has a value",
        FaultKind::Missing => "nothing that is missing is used",
        FaultKind::Capacity => "lists and maps have room",
        FaultKind::Overflow => "channels have room",
        FaultKind::Reception => "each message is expected",
        FaultKind::Cascade => "each step comes to an end",
        FaultKind::Deadlock => "no deadlock",
    };
    let line = place.map(|(component, span)| model.components[component].source.line(span));
    Property { kind, name: name.into(), line, verdict: Verdict::Holds, example: None, reason: None }
}

pub(super) fn described(Property { name, line, .. }: &Property) -> String {
    line.map_or_else(|| format!("\"{name}\""), |line| format!("the {name} on line {line}"))
}

/// Marks the fault's property as violated, and says whether it is an invariant.
pub(super) fn blame(model: &Model, fault: &Fault, properties: &mut Properties) -> bool {
    let claim = claim(model, fault.kind, fault.component, fault.span);
    let line = Some(model.components[fault.component].source.line(fault.span));
    properties
        .insert(claim, Property { line, verdict: Verdict::Violated, ..property(model, claim) });
    fault.kind == FaultKind::Invariant
}

pub(super) fn without(model: &Model, invariants: &BTreeSet<Claim>) -> Model {
    let mut lenient = model.clone();
    for id in model.components.ids().filter(|_| !invariants.is_empty()) {
        let machine = &mut lenient.components[id];
        let stands =
            |it: &Invariant| !invariants.contains(&claim(model, FaultKind::Invariant, id, it.span));
        machine.invariants.retain(stands);
        machine.states.iter_mut().for_each(|state| state.invariants.retain(stands));
    }
    lenient
}
