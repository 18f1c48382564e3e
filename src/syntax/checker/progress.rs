//! Checking `reachable` and `response`.

use super::scope::{Checked, Checker};
use crate::model::{BinaryOp, Demand, Expr, ExprKind, Invariant, Progress, Type};
use crate::syntax::ast;

impl<'f> Checker<'f> {
    pub fn progress(&mut self, written: &'f ast::Progress) -> Checked<()> {
        self.draft.uses_data = true;
        let condition = self.typed(&written.condition, &Type::Bool);
        let demand = match &written.response {
            None => Demand::Reachable(condition?),
            Some((goal, within)) => {
                let goal = self.typed(goal, &Type::Bool);
                let within = within.as_ref().map(|it| self.duration(it)).transpose()?;
                let (premise, goal) = (condition?, goal?);
                let parts = [&premise, &goal].into_iter().flat_map(Expr::subexpressions);
                if let Some(it) = { parts }.find(|it| matches!(it.kind, ExprKind::Remaining(_))) {
                    let error = self.source.error(it.span, "a `response` cannot read a timer");
                    return Err(self.report(error.help("`within` bounds the time that it takes")));
                }
                Demand::Response { premise, goal, within }
            }
        };
        let (name, span) = (written.name.text.clone(), written.span);
        // A fault in a condition is one of the model, so an invariant without a name evaluates it.
        for condition in Vec::from_iter(demand.exprs().into_iter().filter(|it| self.may_fault(it)))
        {
            let condition = Expr::binary(BinaryOp::Eq, condition.clone(), condition.clone());
            self.draft.machine.invariants.push(Invariant { name: String::new(), condition, span });
        }
        self.draft.machine.progress.push(Progress { name, demand, span });
        Ok(())
    }

    /// A length of time that depends on params alone.
    pub fn duration(&mut self, written: &'f ast::Expr) -> Checked<Expr> {
        let time = self.typed(written, &Type::Real)?;
        let changes = |it: &&Expr| {
            matches!(
                it.kind,
                ExprKind::Var(..)
                    | ExprKind::Peer(..)
                    | ExprKind::State(_)
                    | ExprKind::Remaining(_)
            )
        };
        if time.subexpressions().iter().any(changes) {
            return self.fail(written.span, "this may depend only on constants and params");
        } else if let Some(below) = time.as_const().filter(|it| it.is_negative()) {
            return self.fail(written.span, format!("this time is {below}, which is below 0"));
        }
        Ok(time)
    }

    /// Fairness speaks of each of an action's arguments.
    pub fn check_fairness(&mut self) {
        let all = &self.assembly.components;
        let mut demands = all.iter().flat_map(|it| &it.progress).map(|it| &it.demand);
        let is_needed = demands.any(|it| matches!(it, Demand::Response { within: None, .. }));
        let mut actions = all.iter().flat_map(|it| it.actions.iter()).filter(|_| is_needed);
        if let Some(action) = actions.find(|it| it.cells().any(|ty| ty.bounds().is_none())) {
            let message =
                "in a model with a `response`, the arguments of an action need finite types";
            self.report(self.source.error(action.span, message).help("`choose` picks any value"));
        }
    }
}
