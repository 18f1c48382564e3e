//! A model as code would have it.

use crate::ids::Id;
use crate::model::{
    Expr, ExprKind, Hazard, Machine, Model, Signature, Stmt, StmtKind, Transition, Trigger, Type,
};

/// The model without invariants, assertions and ranges of variables and inner messages, ignoring
/// what it leaves unspecified. A mutant of this does not give itself away by a check that only the
/// model makes: it has to emit something wrong, or to crash. The model's ids stay as they are.
pub(crate) fn as_implemented(model: &Model) -> Model {
    let mut model = model.clone();
    open_channels(&mut model);
    for (id, machine) in model.components.iter_mut().enumerate() {
        machine.invariants.clear();
        machine.states.iter_mut().for_each(|state| state.invariants.clear());
        machine.variables.iter_mut().for_each(|variable| widen(&mut variable.field.ty));
        uncheck(&mut machine.init.statements, 0);
        for transition in machine.transitions.iter_mut() {
            let given = match transition.trigger {
                Trigger::Input(input) if id == 0 => machine.inputs[input].cells().count(),
                _ => 0,
            };
            uncheck(&mut transition.body.statements, given);
            transition.guard.iter_mut().for_each(|guard| widen_locals(guard, given));
        }
        ignore_the_rest(machine);
    }
    model
}

/// Lets each component send any integer to the next one, and that declare all that may come.
fn open_channels(model: &mut Model) {
    let mut sent: Option<Vec<Signature>> = None;
    let last = model.components.len() - 1;
    let open = |signature: &mut Signature| {
        signature.fields.iter_mut().for_each(|field| widen(&mut field.ty))
    };
    for (id, machine) in model.components.iter_mut().enumerate() {
        for output in sent.iter().flatten() {
            if machine.inputs.iter().all(|input| input.name != output.name) {
                machine.inputs.push(output.clone());
            }
        }
        machine.inputs.iter_mut().filter(|_| id > 0).for_each(open);
        machine.outputs.iter_mut().filter(|_| id < last).for_each(open);
        sent = Some(machine.outputs.to_vec());
    }
}

fn widen(ty: &mut Type) {
    if ty.is_integer() {
        *ty = Type::Int;
    }
}

/// The first `given` locals are arguments from outside, and keep their types.
fn widen_locals(expr: &mut Expr, given: usize) {
    if matches!(expr.kind, ExprKind::Local(local) if local.index() >= given) {
        widen(&mut expr.ty);
    }
    if let ExprKind::Expanded(_, check) = &mut expr.kind {
        check.take_if(|it| it.hazard == Hazard::Range);
    }
    expr.operands_mut().into_iter().for_each(|operand| widen_locals(operand, given));
}

fn uncheck(body: &mut Vec<Stmt>, given: usize) {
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
