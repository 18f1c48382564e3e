//! A chart without nesting, whose states and transitions become the machine's.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::code::{among, conditions_in, number, placed, rewrite_exprs};
use crate::ids::{Id, IdVec};
use crate::model::hierarchy::{Cue, Hierarchy, Kind, Pattern};
use crate::model::{
    Block, Chart, Expr, ExprKind, Field, InputId, Machine, OutputId, Signature, StateId, Stmt,
    StmtKind, Transition, Trigger, Type,
};

pub(super) fn is_flat(Chart { hierarchy, .. }: &Chart) -> bool {
    let root = &hierarchy.nodes[Hierarchy::root()];
    !hierarchy.dialect.is_executable()
        && root.kind == Kind::State
        && root.children.len() + 1 == hierarchy.nodes.len()
        && hierarchy.arrows.iter().all(|it| it.cue != Cue::Always)
}

/// Without the root, each state comes one place earlier.
fn shifted(state: StateId) -> StateId {
    StateId::new(state.index() - 1)
}

fn shift(expr: &mut Expr) {
    if let Some(state) = expr.as_state_test() {
        *expr = Expr::is_in(shifted(state));
    }
}

/// The leaves as outputs, if the chart answers with them.
pub(super) fn answers(chart: &Chart, machine: &mut Machine) -> IdVec<StateId, Option<OutputId>> {
    let output = |(id, state): (StateId, &crate::model::State)| {
        let is_named = chart.hierarchy.answers && chart.hierarchy.is_leaf(id);
        is_named.then(|| machine.outputs.push(Signature::plain(&*state.name, state.span)))
    };
    chart.written.states.entries().map(output).collect()
}

/// The arguments for these conditions.
pub(super) fn arguments(hierarchy: &Hierarchy, conditions: &[usize]) -> Vec<Field> {
    conditions.iter().map(|it| Field::scalar(&*hierarchy.conditions[*it], Type::Bool)).collect()
}

pub(super) fn lower(chart @ Chart { written, hierarchy, .. }: &Chart) -> Machine {
    let mut machine =
        Machine { states: IdVec::default(), transitions: IdVec::default(), ..written.clone() };
    for state in written.states.iter().skip(1) {
        let id = machine.states.push(state.clone());
        machine.states[id].transitions.clear();
    }
    let answers = answers(chart, &mut machine);
    let inputs = FxHashMap::from_iter(written.inputs.entries().map(|(id, it)| (&*it.name, id)));
    let input = |cue: &Cue| match cue {
        Cue::Events(patterns) if let [Pattern::Exact(name)] = &patterns[..] => {
            Some(inputs[&**name])
        }
        _ => None,
    };
    let mut read: IdVec<InputId, BTreeSet<usize>> =
        written.inputs.iter().map(|_| BTreeSet::new()).collect();
    for (transition, arrow) in written.transitions.iter().zip(hierarchy.arrows.iter()) {
        if let Some((input, guard)) = input(&arrow.cue).zip(transition.guard.as_ref()) {
            read[input].extend(conditions_in(guard));
        }
    }
    let read: IdVec<InputId, Vec<usize>> =
        read.iter().map(|it| it.iter().copied().collect()).collect();
    for (signature, conditions) in machine.inputs.iter_mut().zip(read.iter()) {
        signature.fields.extend(arguments(hierarchy, conditions));
    }
    let enter = |state: StateId, body: &mut Block| {
        let mut entry = placed(&hierarchy.nodes[state].entry, 0, body);
        // The machine changes its state only after the whole block.
        rewrite_exprs(&mut entry, &mut |it| {
            if matches!(it.kind, ExprKind::State(None)) {
                *it = number(state.index() as i64);
            }
        });
        body.statements.extend(entry);
    };
    let answer = |state: StateId, body: &mut Block| {
        let span = written.states[state].span;
        body.statements
            .extend(answers[state].map(|it| Stmt::new(StmtKind::Emit(it, Vec::new()), span)));
    };
    for (own, arrow) in written.transitions.iter().zip(hierarchy.arrows.iter()) {
        let target = arrow.targets.first().copied();
        let mut transition =
            Transition { source: shifted(own.source), target: target.map(shifted), ..own.clone() };
        if let Some(input) = input(&arrow.cue) {
            transition.trigger = Trigger::Input(input);
            transition.guard = transition.guard.map(|it| among(&read[input], *it).into());
            transition.body.locals = machine.inputs[input].fields.iter().cloned().collect();
        }
        if let Some(target) = target {
            let exit = placed(&hierarchy.nodes[own.source].exit, 0, &mut transition.body);
            transition.body.statements.splice(..0, exit);
            enter(target, &mut transition.body);
        }
        answer(target.unwrap_or(own.source), &mut transition.body);

        machine.add_transition(transition);
    }
    let initial = hierarchy.nodes[Hierarchy::root()].initial[0];
    machine.initial = shifted(initial);
    enter(initial, &mut machine.init);
    answer(initial, &mut machine.init);
    rewrite_machine(&mut machine, &mut shift);
    machine
}

/// Shows `change` every expression of the machine that may test a state, innermost first.
pub(super) fn rewrite_machine(machine: &mut Machine, change: &mut dyn FnMut(&mut Expr)) {
    rewrite_exprs(&mut machine.init.statements, change);
    let mut outermost = Vec::new();
    for Transition { at, guard, body, .. } in machine.transitions.iter_mut() {
        rewrite_exprs(&mut body.statements, change);
        let bounds = at.iter_mut().flat_map(|at| [&mut at.low].into_iter().chain(&mut at.high));
        outermost.extend(bounds.map(|it| &mut it.value).chain(guard.as_deref_mut()));
    }
    for state in machine.states.iter_mut() {
        outermost.extend(
            state.invariants.iter_mut().map(|it| &mut it.condition).chain(&mut state.deadline),
        );
    }
    outermost.extend(machine.invariants.iter_mut().map(|it| &mut it.condition));
    outermost.extend(machine.progress.iter_mut().flat_map(|it| it.demand.exprs_mut()));
    outermost.extend(machine.variables.iter_mut().flat_map(|it| &mut it.initial));
    outermost.into_iter().for_each(|it| it.rewrite(change));
}
