//! What each criterion asks for.

use std::collections::BTreeMap;

use distinguo_solvers::Number;

use crate::error::{Error, Result};
use crate::explore::{GoalId, Mark};
use crate::formats::graphwalker::Origin;
use crate::ids::Id;
use crate::model::{
    BinaryOp, ComponentId, Expr, ExprKind, Field, Machine, Model, StateId, Stmt, StmtKind,
    TransitionId, Type, Variable,
};
use crate::source::Span;

pub(super) const MOST_GOALS: usize = 300_000;

/// Where a goal is, and what it is. A criterion lists them in the order of their ids.
pub(super) struct Label {
    pub component: ComponentId,
    /// The transitions that it is about.
    pub transitions: Vec<TransitionId>,
    pub span: Span,
    pub description: String,
}

/// Adds a goal, and gives the mark that reports it.
pub(super) fn add(labels: &mut Vec<Label>, label: Label) -> Mark {
    labels.push(label);
    Mark::Goal(GoalId::new(labels.len() - 1))
}

pub(super) fn too_many(what: &str) -> Error {
    Error::Usage(format!(
        "the model has more than {MOST_GOALS} {what}; use `--cover transitions`, or a complete suite"
    ))
}

/// A transition in a few words, such as `Idle: put -> Waiting`.
pub(super) fn name(model: &Model, component: ComponentId, id: TransitionId) -> String {
    let machine = &model.components[component];
    let transition = &machine.transitions[id];
    let mut name = format!(
        "{}: {}",
        state_name(model, component, transition.source),
        machine.trigger_name(transition.trigger)
    );
    if transition.fallback {
        name += " else";
    }
    transition
        .target
        .iter()
        .fold(name, |name, to| format!("{name} -> {}", machine.states[*to].name))
}

pub(super) fn state_name(model: &Model, component: ComponentId, state: StateId) -> String {
    let machine = &model.components[component];
    let name = &machine.states[state].name;
    if model.components.len() > 1 { format!("{}.{name}", machine.name) } else { name.clone() }
}

/// The transitions that count as one. An edge of a GraphWalker model may have several, and a jump
/// between shared states is none. In other models each transition stands alone.
fn units(model: &Model, machine: &Machine) -> Vec<Vec<TransitionId>> {
    let Some(origin) = Origin::of(model) else {
        return machine.transitions.ids().map(|id| vec![id]).collect();
    };
    let mut edges = BTreeMap::<Span, Vec<TransitionId>>::new();
    for (id, transition) in machine.transitions.entries().filter(|(id, _)| origin.is_edge(*id)) {
        edges.entry(transition.span).or_default().push(id);
    }
    edges.into_values().collect()
}

/// `marked` is a copy of the model, which gets a probe for each goal.
pub(super) fn transitions(model: &Model, marked: &mut Model) -> Vec<Label> {
    let mut labels = Vec::new();
    for (component, machine) in model.machines() {
        for unit in units(model, machine) {
            let (span, description) =
                (machine.transitions[unit[0]].span, name(model, component, unit[0]));
            let goal =
                add(&mut labels, Label { component, transitions: unit.clone(), span, description });
            for id in unit {
                goal.put_on(
                    &mut marked.components[component].transitions[id],
                    Expr::bool(true, span),
                );
            }
        }
    }
    labels
}

/// Each transition, and each two that one machine may take in a row. A further variable holds the
/// transition that was taken last.
pub(super) fn pairs(model: &Model, marked: &mut Model) -> Result<Vec<Label>> {
    let mut labels = transitions(model, marked);
    for (component, machine) in model.machines() {
        let (units, span) = (units(model, machine), Span::default());
        let ty = Type::Range(Number::ZERO, (units.len() as i64).into());
        let code = |unit: usize| Expr::number((unit as i64 + 1).into(), span);
        let initial = vec![Expr::number(Number::ZERO, span)];
        let variable = Variable { field: Field::scalar("#last", ty.clone()), initial, span };
        let marked = &mut marked.components[component];
        let last = marked.variables.push(variable);
        let mut unit_of = vec![None; machine.transitions.len()];
        for (unit, id) in
            units.iter().enumerate().flat_map(|(unit, ids)| ids.iter().map(move |id| (unit, *id)))
        {
            unit_of[id.index()] = Some(unit);
            let body = &mut marked.transitions[id].body;
            body.statements.push(Stmt::new(StmtKind::Assign(last, Vec::new(), code(unit)), span));
        }
        for (unit, first) in units.iter().enumerate() {
            let was_last = Expr::new(ExprKind::Var(last, Vec::new()), ty.clone(), span);
            let was_last = Expr::binary(BinaryOp::Eq, was_last, code(unit));
            for next in successors(machine, machine.transitions[first[0]].destination(), &unit_of) {
                let second = &units[next];
                let line = machine.source.line(machine.transitions[first[0]].span);
                let [before, after] = [first, second].map(|unit| name(model, component, unit[0]));
                let description = format!("{after}, right after line {line}, {before}");
                let span = machine.transitions[second[0]].span;
                let goal = add(
                    &mut labels,
                    Label { component, transitions: second.clone(), span, description },
                );
                second
                    .iter()
                    .for_each(|id| goal.put_on(&mut marked.transitions[*id], was_last.clone()));
            }
            if labels.len() > MOST_GOALS {
                return Err(too_many("pairs"));
            }
        }
    }
    Ok(labels)
}

/// The units that leave a state, at once or after transitions that belong to none.
fn successors(machine: &Machine, from: StateId, unit_of: &[Option<usize>]) -> Vec<usize> {
    let (mut states, mut units, mut next) = (vec![from], Vec::new(), 0);
    while let Some(state) = states.get(next).copied() {
        next += 1;
        for id in &machine.states[state].transitions {
            let to = machine.transitions[*id].destination();
            match unit_of[id.index()] {
                Some(unit) => units.push(unit),
                None => states.extend((!states.contains(&to)).then_some(to)),
            }
        }
    }
    units.sort_unstable();
    units.dedup();
    units
}
