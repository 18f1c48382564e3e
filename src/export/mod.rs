//! Models as text in other formats.

pub(crate) mod language;
pub(crate) mod promela;

use std::sync::Arc;

use crate::model::{Enum, Expr, Machine, Model, Stmt, StmtKind, Transition, Type};

/// Every enum that the models mention, each once.
fn enums<'m>(models: impl IntoIterator<Item = &'m Model>) -> Vec<Arc<Enum>> {
    let mut found = Vec::new();
    let mut note = |ty: &Type| match ty {
        Type::Enum(names) if !found.contains(names) => found.push(names.clone()),
        _ => {}
    };
    for machine in models.into_iter().flat_map(|model| model.components.iter()) {
        let messages = machine.inputs.iter().chain(machine.outputs.iter());
        let fields = messages.flat_map(|message| &message.fields);
        fields.chain(machine.variables.iter().map(|var| &var.field)).for_each(|f| note(&f.ty));
        machine.params.iter().for_each(|param| note(&param.ty));
        visit_machine(machine, &mut |expr| note(&expr.ty));
    }
    found
}

fn visit_machine(machine: &Machine, seen: &mut impl FnMut(&Expr)) {
    let invariants = machine.states.iter().flat_map(|state| &state.invariants);
    let conditions = invariants.chain(&machine.invariants).map(|invariant| &invariant.condition);
    conditions
        .chain(machine.states.iter().flat_map(|state| &state.deadline))
        .chain(machine.params.iter().flat_map(|param| &param.condition))
        .chain(machine.variables.iter().flat_map(|variable| &variable.initial))
        .for_each(|expr| visit(expr, seen));

    visit_statements(&machine.init.statements, seen);
    machine.transitions.iter().for_each(|transition| visit_transition(transition, seen));
}

/// Shows `seen` every expression and subexpression of a transition.
fn visit_transition(transition: &Transition, seen: &mut impl FnMut(&Expr)) {
    let bounds = transition.at.iter().flat_map(|at| [&at.low].into_iter().chain(&at.high));
    let conditions = bounds.map(|bound| &bound.value).chain(transition.guard.as_deref());
    conditions.for_each(|expr| visit(expr, seen));
    visit_statements(&transition.body.statements, seen);
}

fn visit_statements(statements: &[Stmt], seen: &mut impl FnMut(&Expr)) {
    for statement in statements {
        match &statement.kind {
            StmtKind::Assign(_, indices, value) => {
                indices.iter().chain([value]).for_each(|expr| visit(expr, seen));
            }
            StmtKind::Emit(_, args) => args.iter().for_each(|arg| visit(arg, seen)),
            StmtKind::If(condition, then, otherwise) => {
                visit(condition, seen);
                visit_statements(then, seen);
                visit_statements(otherwise, seen);
            }
            StmtKind::Let(_, value) | StmtKind::Assert(value) | StmtKind::Start(_, value) => {
                visit(value, seen);
            }
            StmtKind::Stop(_) | StmtKind::Probe(..) => {}
        }
    }
}

fn visit(expr: &Expr, seen: &mut impl FnMut(&Expr)) {
    seen(expr);
    expr.operands().into_iter().for_each(|operand| visit(operand, seen));
}
