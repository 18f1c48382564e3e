//! A model as code would have it.

use crate::ids::Id;
use crate::model::wiring::Onward;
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
        machine.progress.clear();
        machine.wires_mut().for_each(|wire| wire.exprs_mut().for_each(widen_wire));
        if machine.is_written() {
            ignore_the_rest(machine);
        }
    }
    model
}

/// Lets each component send any integer to the next one, and that declare all that may come.
fn open_channels(model: &mut Model) {
    let open = |signature: &mut Signature| {
        signature.fields.iter_mut().for_each(|field| widen(&mut field.ty))
    };
    for id in model.components.ids() {
        let machine = &mut model.components[id];
        let is_last = machine.is_last();
        machine.inputs.iter_mut().filter(|_| id.index() > 0).for_each(open);
        machine.outputs.iter_mut().filter(|_| !is_last).for_each(open);
        if let Onward::Next { to, .. } = machine.placement.onward {
            let (sent, next) = (machine.outputs.to_vec(), &mut model.components[to]);
            for output in sent {
                if next.is_written() && next.inputs.iter().all(|input| input.name != output.name) {
                    next.inputs.push(output);
                }
            }
        }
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

fn widen_wire(expr: &mut Expr) {
    widen_locals(expr, 0);
    expr.rewrite(&mut |it| {
        if let ExprKind::Peer(..) = it.kind {
            widen(&mut it.ty);
        }
    });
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
