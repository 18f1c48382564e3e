//! Models as text in other formats.

pub(crate) mod charts;
pub(crate) mod language;
pub(crate) mod promela;

use std::sync::Arc;

use crate::ids::Id;
use crate::model::{Enum, Expr, ExprKind, Machine, Model, StmtKind, Transition, Type};

/// Every enum that the models mention, each once.
fn enums<'m>(models: impl IntoIterator<Item = &'m Model>) -> Vec<Arc<Enum>> {
    let mut found = Vec::new();
    let mut note = |ty: &Type| match ty {
        Type::Enum(names) if !found.contains(names) => found.push(names.clone()),
        _ => {}
    };
    for machine in models.into_iter().flat_map(|model| model.components.iter()) {
        let messages =
            machine.inputs.iter().chain(machine.outputs.iter()).chain(machine.actions.iter());
        let chosen = machine.statements().filter_map(|it| {
            if let StmtKind::Choose(it) = &it.kind { Some(&it.value) } else { None }
        });
        let messages = messages.chain(chosen);
        let fields = messages.flat_map(|message| &message.fields);
        fields.chain(machine.variables.iter().map(|var| &var.field)).for_each(|f| note(&f.ty));
        machine.params.iter().for_each(|param| note(&param.ty));
        exprs(machine).for_each(|expr| visit(expr, &mut |part| note(&part.ty)));
    }
    found
}

fn exprs(machine: &Machine) -> impl Iterator<Item = &Expr> {
    let invariants = machine.states.iter().flat_map(|state| &state.invariants);
    let conditions = invariants.chain(&machine.invariants).map(|invariant| &invariant.condition);
    conditions
        .chain(machine.states.iter().flat_map(|state| &state.deadline))
        .chain(machine.params.iter().flat_map(|param| &param.condition))
        .chain(machine.variables.iter().flat_map(|variable| &variable.initial))
        .chain(machine.init.exprs())
        .chain(machine.transitions.iter().flat_map(Transition::exprs))
}

/// The positions of the locals that a transition reads.
fn locals_read(transition: &Transition) -> impl Iterator<Item = usize> {
    let parts = transition.exprs().flat_map(Expr::subexpressions);
    parts.filter_map(|it| if let ExprKind::Local(id) = it.kind { Some(id.index()) } else { None })
}

fn visit(expr: &Expr, seen: &mut impl FnMut(&Expr)) {
    seen(expr);
    expr.operands().into_iter().for_each(|operand| visit(operand, seen));
}
