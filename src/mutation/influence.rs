//! Variables that no output depends on, such as those kept only for an invariant.

use super::{Change, Kind, Mutant, Place};
use crate::ids::IdVec;
use crate::model::form::defined;
use crate::model::{Expr, ExprKind, Machine, Stmt, StmtKind, VarId};

impl Mutant {
    /// Whether it only changes a variable that nothing visible depends on. The machine must be
    /// [`super::as_implemented`], where no check reads a variable.
    pub fn is_inert(&self, machine: &Machine, influential: &IdVec<VarId, bool>) -> bool {
        if let Change::Add(statements) = &self.change {
            let is_unread =
                |it: &Stmt| plain_store(it, machine).is_some_and(|to| !influential[to.0]);
            return statements.iter().all(is_unread);
        }
        let (Kind::Update, Change::Drop(at) | Change::Expr(Place::Statement(at, _), ..)) =
            (self.kind, &self.change)
        else {
            return false;
        };
        let body = Stmt::flattened(&machine.transitions[self.transition].body.statements);
        matches!(body[*at].kind, StmtKind::Assign(variable, ..) if !influential[variable])
    }
}

/// An assignment whose value matters only through its variable, since it cannot be a fault: there
/// is no index and no partial operation, and the implemented model has no ranges.
fn plain_store<'s>(statement: &'s Stmt, machine: &Machine) -> Option<(VarId, &'s Expr)> {
    let StmtKind::Assign(variable, indices, value) = &statement.kind else { return None };
    (indices.is_empty() && defined(value, machine).is_none()).then_some((*variable, value))
}

/// Whether something visible may depend on each variable.
pub(crate) fn influential(machine: &Machine) -> IdVec<VarId, bool> {
    let guards: Vec<Expr> = machine.transitions.iter().map(|t| t.enabled()).collect();
    let deadlines = machine.states.iter().flat_map(|state| &state.deadline);
    let mut pending: Vec<&Expr> = guards.iter().chain(deadlines).collect();
    let mut stored: IdVec<VarId, Vec<&Expr>> = machine.variables.iter().map(|_| vec![]).collect();
    let bodies = machine.transitions.iter().map(|transition| &transition.body.statements);
    for statement in bodies.flat_map(|body| Stmt::flattened(body)) {
        // Everything else that a statement reads counts as visible.
        match plain_store(statement, machine) {
            Some((variable, value)) => stored[variable].push(value),
            None => pending.extend(statement.kind.exprs()),
        }
    }
    let mut influential: IdVec<VarId, bool> = machine.variables.iter().map(|_| false).collect();
    for variable in &machine.placement.watched {
        influential[*variable] = true;
        pending.append(&mut stored[*variable]);
    }
    while let Some(expr) = pending.pop() {
        pending.extend(expr.operands());
        if let ExprKind::Var(variable, _) = expr.kind {
            influential[variable] = true;
            pending.append(&mut stored[variable]);
        }
    }
    influential
}
