//! What each criterion asks for.

use std::collections::BTreeMap;

use distinguo_solvers::Number;

use super::watch::{Mark, Watch};
use crate::error::{Error, Result};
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

pub(super) fn too_many(what: &str) -> Error {
    Error::Usage(format!(
        "the model has more than {MOST_GOALS} {what}; use `--cover transitions`, or a complete suite"
    ))
}

/// A transition in a few words, such as `Idle: put -> Waiting`.
pub(crate) fn name(model: &Model, component: ComponentId, id: TransitionId) -> String {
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
fn units(machine: &Machine, origin: Option<&Origin>) -> Vec<Vec<TransitionId>> {
    let Some(origin) = origin else {
        return machine.transitions.ids().map(|id| vec![id]).collect();
    };
    let mut edges = BTreeMap::<Span, Vec<TransitionId>>::new();
    for (id, transition) in machine.transitions.entries().filter(|(id, _)| origin.is_edge(*id)) {
        edges.entry(transition.span).or_default().push(id);
    }
    edges.into_values().collect()
}

pub(super) fn transitions(model: &Model, watch: &mut Watch) -> Vec<Label> {
    let (origin, mut labels) = (Origin::of(model), Vec::new());
    for (component, machine) in model.components.entries() {
        for transitions in units(machine, origin.as_ref()) {
            let goal = watch.goal();
            transitions.iter().for_each(|id| watch.transition(component, *id, Mark::Goal(goal)));
            let (span, description) =
                (machine.transitions[transitions[0]].span, name(model, component, transitions[0]));
            labels.push(Label { component, transitions, span, description });
        }
    }
    labels
}

/// Each transition, and each two that one machine may take in a row. A further variable holds the
/// transition that was taken last.
pub(super) fn pairs(model: &Model, watch: &mut Watch) -> Result<Vec<Label>> {
    let (origin, mut labels) = (Origin::of(model), transitions(model, watch));
    for (component, machine) in model.components.entries() {
        let (units, span) = (units(machine, origin.as_ref()), Span::default());
        let ty = Type::Range(Number::ZERO, (units.len() as i64).into());
        let code = |unit: usize| Expr::number((unit as i64 + 1).into(), span);
        let initial = vec![Expr::number(Number::ZERO, span)];
        let variable = Variable { field: Field::scalar("#last", ty.clone()), initial, span };
        let last = watch.model.components[component].variables.push(variable);
        let mut unit_of = vec![None; machine.transitions.len()];
        for (unit, id) in
            units.iter().enumerate().flat_map(|(unit, ids)| ids.iter().map(move |id| (unit, *id)))
        {
            unit_of[id.index()] = Some(unit);
            let body = &mut watch.model.components[component].transitions[id].body;
            body.statements.push(Stmt::new(StmtKind::Assign(last, Vec::new(), code(unit)), span));
        }
        for (unit, first) in units.iter().enumerate() {
            let was_last = Expr::new(ExprKind::Var(last, Vec::new()), ty.clone(), span);
            let was_last = Expr::binary(BinaryOp::Eq, was_last, code(unit));
            for next in successors(machine, machine.transitions[first[0]].destination(), &unit_of) {
                let (goal, second) = (Mark::Goal(watch.goal()), &units[next]);
                second
                    .iter()
                    .for_each(|id| watch.transition_if(component, *id, was_last.clone(), goal));
                let line = machine.source.line(machine.transitions[first[0]].span);
                let [before, after] = [first, second].map(|unit| name(model, component, unit[0]));
                let description = format!("{after}, right after line {line}, {before}");
                let span = machine.transitions[second[0]].span;
                labels.push(Label { component, transitions: second.clone(), span, description });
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
