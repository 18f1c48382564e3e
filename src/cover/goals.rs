//! What each criterion asks for.

use std::collections::BTreeMap;

use distinguo_solvers::Number;

use crate::error::{Error, Result};
use crate::explore::{GoalId, Mark};
use crate::formats::graphwalker::Origin;
use crate::ids::Id;
use crate::model::hierarchy::{Caption, Kind};
use crate::model::{
    BinaryOp, ComponentId, Expr, ExprKind, Field, Machine, Model, StateId, Stmt, StmtKind,
    TransitionId, Type, Variable,
};
use crate::model::{Milestone, Transition};
use crate::source::Span;
use rustc_hash::FxHashMap;

pub(super) const MOST_GOALS: usize = 300_000;

/// Where a goal is, and what it is. A criterion lists them in the order of their ids.
pub(super) struct Label {
    pub component: ComponentId,
    /// The written transitions that it is about.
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
    match machine.nested() {
        Some(_) => machine.trigger_name(machine.transitions[id].trigger),
        None => written_name(model, component, id),
    }
}

/// The written transitions that one of the code stands for.
pub(super) fn written(
    model: &Model,
    component: ComponentId,
    id: TransitionId,
) -> Vec<TransitionId> {
    Vec::from_iter(model.components[component].nested().is_none().then_some(id))
}

fn written_name(model: &Model, component: ComponentId, id: TransitionId) -> String {
    let (caption, machine) =
        (model.components[component].caption(id), model.components[component].written());
    let transition = &machine.transitions[id];
    let trigger = caption.map_or_else(
        || machine.trigger_name(transition.trigger),
        |it| Caption { action: String::new(), ..it.clone() }.text(),
    );
    let mut name = format!("{}: {trigger}", state_name(model, component, transition.source))
        .trim_end()
        .to_owned();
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
    let name = &machine.written().states[state].name;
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
        let mut marks = Marking::default();
        for unit in units(model, machine.written()) {
            let (span, description) = (
                machine.written().transitions[unit[0]].span,
                written_name(model, component, unit[0]),
            );
            let goal =
                add(&mut labels, Label { component, transitions: unit.clone(), span, description });
            unit.iter().for_each(|id| {
                marks.add(Milestone::Takes(*id), goal.statement(Expr::bool(true, span)))
            });
        }
        marks.put_on(&mut marked.components[component]);
    }
    labels
}

/// Statements that run when a machine takes a written transition, or enters a written state.
#[derive(Default)]
pub(super) struct Marking(FxHashMap<Milestone, Vec<Stmt>>);

impl Marking {
    pub fn add(&mut self, at: Milestone, statement: Stmt) {
        self.0.entry(at).or_default().push(statement);
    }

    pub fn put_on(&self, machine: &mut Machine) {
        let at = |milestone| self.0.get(&milestone).into_iter().flatten().cloned();
        if machine.nested().is_none() {
            machine.init.statements.splice(..0, at(Milestone::Enters(machine.initial)));
            for id in machine.transitions.ids() {
                let Transition { target, body, .. } = &mut machine.transitions[id];
                body.statements.splice(
                    ..0,
                    at(Milestone::Takes(id))
                        .chain(target.iter().flat_map(|it| at(Milestone::Enters(*it)))),
                );
            }
            return;
        }
        for body in machine.transitions.iter_mut().map(|it| &mut it.body).chain([&mut machine.init])
        {
            Stmt::rewrite(&mut body.statements, &mut |list| {
                for statement in std::mem::take(list) {
                    if let StmtKind::Note(milestone) = statement.kind {
                        list.extend(at(milestone));
                    }
                    list.push(statement);
                }
            });
        }
    }
}

/// Each transition, and each two that one machine, or one region of it, may take in a row. A further
/// variable holds the transition that was taken last there.
pub(super) fn pairs(model: &Model, marked: &mut Model) -> Result<Vec<Label>> {
    let mut labels = transitions(model, marked);
    for (component, whole) in model.machines() {
        let (machine, hierarchy) = (whole.written(), whole.nested().map(|it| &it.hierarchy));
        let (units, span) = (units(model, machine), Span::default());
        let ty = Type::Range(Number::ZERO, (units.len() as i64).into());
        let code = |unit: usize| Expr::number((unit as i64 + 1).into(), span);
        let region = |id: TransitionId| {
            let is_region = |it: &StateId| {
                hierarchy.is_some_and(|all| {
                    all.nodes[*it].parent.is_some_and(|it| all.nodes[it].kind == Kind::Parallel)
                })
            };
            hierarchy.and_then(|it| it.lineage(machine.transitions[id].source).find(is_region))
        };
        let (marked, mut marks, mut variables) =
            (&mut marked.components[component], Marking::default(), BTreeMap::new());
        let mut last = |id: TransitionId| {
            let (field, initial) = (
                Field::scalar(format!("#last{}", variables.len()), ty.clone()),
                vec![Expr::number(Number::ZERO, span)],
            );
            *variables
                .entry(region(id))
                .or_insert_with(|| marked.variables.push(Variable { field, initial, span }))
        };
        let mut unit_of = vec![None; machine.transitions.len()];
        units
            .iter()
            .enumerate()
            .for_each(|(unit, ids)| ids.iter().for_each(|id| unit_of[id.index()] = Some(unit)));
        for (unit, first) in units.iter().enumerate() {
            let was_last = Expr::binary(
                BinaryOp::Eq,
                Expr::new(ExprKind::Var(last(first[0]), Vec::new()), ty.clone(), span),
                code(unit),
            );
            let to = machine.transitions[first[0]].destination();
            let following = match hierarchy {
                None => successors(machine, to, &unit_of),
                Some(all) => {
                    // A history may lead to any state beside it.
                    let to = all.nodes[to]
                        .parent
                        .filter(|_| matches!(all.nodes[to].kind, Kind::History { .. }))
                        .unwrap_or(to);
                    let is_there =
                        |from: StateId| from == to || all.holds(from, to) || all.holds(to, from);
                    let there = machine
                        .transitions
                        .entries()
                        .filter(|it| is_there(it.1.source) && region(it.0) == region(first[0]));
                    there.map(|it| it.0.index()).collect()
                }
            };
            for second in following.into_iter().map(|it| &units[it]) {
                let line = machine.source.line(machine.transitions[first[0]].span);
                let [before, after] =
                    [first, second].map(|unit| written_name(model, component, unit[0]));
                let (description, span) = (
                    format!("{after}, right after line {line}, {before}"),
                    machine.transitions[second[0]].span,
                );
                let goal = add(
                    &mut labels,
                    Label { component, transitions: second.clone(), span, description },
                );
                second.iter().for_each(|id| {
                    marks.add(Milestone::Takes(*id), goal.statement(was_last.clone()))
                });
            }
            if labels.len() > MOST_GOALS {
                return Err(too_many("pairs"));
            }
        }
        for (unit, id) in
            units.iter().enumerate().flat_map(|(unit, ids)| ids.iter().map(move |id| (unit, *id)))
        {
            marks.add(
                Milestone::Takes(id),
                Stmt::new(StmtKind::Assign(last(id), Vec::new(), code(unit)), span),
            );
        }
        marks.put_on(marked);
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
