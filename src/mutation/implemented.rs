//! A model as code would have it.

use crate::ids::Id;
use crate::model::{Expr, ExprKind, Machine, Model, Stmt, StmtKind, Transition, Trigger, Type};

/// The model without invariants, assertions and ranges of variables, ignoring what it leaves
/// unspecified. A mutant of this does not give itself away by a check that only the model makes:
/// it has to emit something wrong, or to crash. The model's ids stay as they are.
pub(crate) fn as_implemented(model: &Model) -> Model {
    let mut model = model.clone();
    for machine in model.components.iter_mut() {
        machine.invariants.clear();
        machine.states.iter_mut().for_each(|state| state.invariants.clear());
        machine.variables.iter_mut().for_each(|variable| widen(&mut variable.field.ty));
        uncheck(&mut machine.init.statements, 0);
        for transition in machine.transitions.iter_mut() {
            let given = match transition.trigger {
                Trigger::Input(input) => machine.inputs[input].cells().count(),
                _ => 0,
            };
            uncheck(&mut transition.body.statements, given);
        }
        ignore_the_rest(machine);
    }
    model
}

fn widen(ty: &mut Type) {
    if ty.is_integer() {
        *ty = Type::Int;
    }
}

/// The first `given` locals are arguments, and keep their types.
fn uncheck(body: &mut Vec<Stmt>, given: usize) {
    fn widen_locals(expr: &mut Expr, given: usize) {
        if matches!(expr.kind, ExprKind::Local(local) if local.index() >= given) {
            widen(&mut expr.ty);
        }
        expr.operands_mut().into_iter().for_each(|operand| widen_locals(operand, given));
    }
    body.retain(|statement| !matches!(statement.kind, StmtKind::Assert(_)));
    for statement in body {
        statement.kind.exprs_mut().into_iter().for_each(|expr| widen_locals(expr, given));
        if let StmtKind::If(_, then, otherwise) = &mut statement.kind {
            uncheck(then, given);
            uncheck(otherwise, given);
        }
    }
}

fn ignore_the_rest(machine: &mut Machine) {
    for state in machine.states.ids() {
        let after = machine.states[state].deadline.as_ref().map(|_| Trigger::After);
        let expiries = machine.timers.ids().map(Trigger::Expiry);
        for trigger in expiries.chain(after).chain([Trigger::Otherwise]) {
            let fallback = trigger != Trigger::Otherwise;
            let listed = machine.transitions_on(state, trigger);
            if listed.iter().all(|id| machine.transitions[*id].fallback != fallback) {
                let ignoring = Transition::new(state, trigger, machine.states[state].span);
                machine.add_transition(Transition { fallback, ..ignoring });
            }
        }
    }
}
