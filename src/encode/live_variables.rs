//! Which variables may still be read before they are written again.
//!
//! The encoder sets the others to a fixed value. Configurations that differ only in stale values
//! then become one, which leaves fewer to unfold and less for an invariant to say.

use bitvec::bitvec;
use bitvec::vec::BitVec;

use crate::ids::{Id, IdVec};
use crate::model::{Expr, ExprKind, Machine, Probe, StateId, Stmt, StmtKind, Transition};

/// A set of variables, by index.
pub(super) type Variables = BitVec;

/// The live variables of each state. Arrays are always live, and so is what a property or the
/// system reads.
pub(super) fn live_variables<'p>(
    machine: &Machine,
    probes: impl Iterator<Item = &'p Probe>,
) -> IdVec<StateId, Variables> {
    let mut always: Variables =
        machine.variables.iter().map(|variable| !variable.field.shape.is_empty()).collect();
    machine.invariants.iter().for_each(|invariant| add_reads(&invariant.condition, &mut always));
    machine
        .progress
        .iter()
        .flat_map(|it| it.demand.exprs())
        .for_each(|it| add_reads(it, &mut always));
    machine.placement.watched.iter().for_each(|variable| always.set(variable.index(), true));
    let mut live: IdVec<StateId, Variables> =
        machine.states.iter().map(|_| always.clone()).collect();
    for (id, state) in machine.states.entries() {
        state
            .invariants
            .iter()
            .for_each(|invariant| add_reads(&invariant.condition, &mut live[id]));
        state.probes.values().for_each(|probes| step_back(probes, &mut live[id]));
    }
    probes.for_each(|probe| add_reads(&probe.condition, &mut live[probe.state]));

    let mut entering: IdVec<StateId, Vec<&Transition>> =
        machine.states.iter().map(|_| Vec::new()).collect();
    machine
        .transitions
        .iter()
        .for_each(|transition| entering[transition.destination()].push(transition));
    // In sweeps, so that each visit passes on many variables at once.
    let (mut pending, mut state) = (bitvec![1; machine.states.len()], 0);
    while let Some(next) = pending[..state].last_one().or_else(|| pending.last_one()) {
        state = next;
        pending.set(state, false);
        for transition in &entering[StateId::new(state)] {
            let mut needed = live[transition.destination()].clone();
            let deadline = machine.states[transition.destination()].deadline.iter();
            deadline
                .filter(|_| transition.restarts_clock())
                .for_each(|deadline| add_reads(deadline, &mut needed));
            step_back(&transition.body.statements, &mut needed);
            let bounds = transition.at.iter().flat_map(|at| [&at.low].into_iter().chain(&at.high));
            bounds
                .map(|bound| &bound.value)
                .chain(transition.guard.as_deref())
                .for_each(|expr| add_reads(expr, &mut needed));
            needed |= &live[transition.source];
            if needed != live[transition.source] {
                live[transition.source] = needed;
                pending.set(transition.source.index(), true);
            }
        }
    }
    live
}

/// From what is needed after the statements to what is needed before them.
fn step_back(statements: &[Stmt], needed: &mut Variables) {
    for statement in statements.iter().rev() {
        match &statement.kind {
            StmtKind::Assign(variable, indices, value) => {
                if indices.is_empty() {
                    needed.set(variable.index(), false);
                }
                indices.iter().chain([value]).for_each(|expr| add_reads(expr, needed));
            }
            StmtKind::If(condition, then, otherwise) => {
                let mut other = needed.clone();
                step_back(then, needed);
                step_back(otherwise, &mut other);
                *needed |= other;
                add_reads(condition, needed);
            }
            StmtKind::Emit(_, args) => args.iter().for_each(|arg| add_reads(arg, needed)),
            StmtKind::Let(_, expr)
            | StmtKind::Assert(expr)
            | StmtKind::Start(_, expr)
            | StmtKind::Probe(_, expr) => add_reads(expr, needed),
            // Its rounds write only arrays, which are always live.
            StmtKind::For(rounds, _, body) => {
                step_back(body, needed);
                [&rounds.low, &rounds.high].into_iter().for_each(|end| add_reads(end, needed));
            }
            StmtKind::Choose(choose) => add_reads(&choose.condition, needed),
            StmtKind::Unordered(body) => step_back(body, needed),
            StmtKind::Stop(_) | StmtKind::Note(_) => {}
        }
    }
}

fn add_reads(expr: &Expr, read: &mut Variables) {
    if let ExprKind::Var(variable, _) = &expr.kind {
        read.set(variable.index(), true);
    }
    expr.operands().into_iter().for_each(|operand| add_reads(operand, read));
}

pub(super) fn add_writes(statements: &[Stmt], written: &mut Variables) {
    for statement in Stmt::flattened(statements) {
        if let StmtKind::Assign(variable, ..) = &statement.kind {
            written.set(variable.index(), true);
        }
    }
}
