//! Scripts as the variables and statements of a machine.

use rustc_hash::FxHashMap;

use super::term::{Action, Assignment, Term, TermKind};
use super::variables::Variables;
use crate::error::Parsed;
use crate::model::names::Namespace;
use crate::model::{
    BinaryOp, Expr, ExprKind, Field, Machine, Stmt, StmtKind, Type, VarId, Variable,
};
use crate::source::Span;

pub(crate) struct Translator<'g> {
    pub variables: Variables<'g>,
    names: Namespace,
    /// For each variable that may be read too early, the one that says whether it is assigned.
    flags: FxHashMap<VarId, VarId>,
}

impl<'g> Translator<'g> {
    /// Declares the variables, in a machine that has none yet.
    pub fn new(
        variables: Variables<'g>,
        maybe_unassigned: &[VarId],
        machine: &mut Machine,
    ) -> Self {
        machine.failed_assertion = "this reads a value that is not there, overfills a list, or computes a number that is not exact in JavaScript";
        let own = variables.names.entries().map(|(id, (name, _))| (id, name.text.clone()));
        let parts = variables
            .quotient_parts()
            .map(|(id, part)| (id, format!("{}_{part}", variables.names[id].0.text)));
        let all = Vec::from_iter(own.chain(parts));
        let mut translator =
            Self { variables, names: Namespace::default(), flags: FxHashMap::default() };
        for (id, name) in all {
            translator.declare(
                machine,
                &name,
                translator.variables.ty(id),
                translator.variables.names[id].1,
            );
        }
        for id in maybe_unassigned {
            let (name, span) = translator.variables.names[*id];
            let flag =
                translator.declare(machine, &format!("{}_is_defined", name.text), Type::Bool, span);
            translator.flags.insert(*id, flag);
        }
        translator
    }

    pub fn declare(&mut self, machine: &mut Machine, name: &str, ty: Type, span: Span) -> VarId {
        let initial = vec![Expr::new(ExprKind::Const(0.into()), ty.clone(), span)];
        machine.variables.push(Variable {
            field: Field::scalar(self.names.claim(name), ty),
            initial,
            span,
        })
    }

    pub fn statements(&self, actions: &[Action]) -> Parsed<Vec<Stmt>> {
        let mut statements = Vec::new();
        for action in actions {
            // Where exact arithmetic would part from JavaScript, the step is a fault. The check is
            // left out only where the bounds show that no walk of their length can fail it.
            if let Some(term) = action.term() {
                let span = action.as_assignment().map_or(term.span, |it| it.span);
                statements.extend(
                    self.is_defined(term)?.map(|holds| Stmt::new(StmtKind::Assert(holds), span)),
                );
            }
            match action {
                Action::Assign(own @ Assignment { target, span, .. }) => {
                    let flag = self
                        .flags
                        .get(&self.variables.id(target))
                        .map(|it| (*it, Expr::bool(true, *span)));
                    let stores = self.variables.stores(own)?.into_iter().chain(flag);
                    statements.extend(stores.map(|(to, value)| {
                        Stmt::new(StmtKind::Assign(to, Vec::new(), value), *span)
                    }));
                }
                Action::If(test, then, otherwise) => {
                    let kind = StmtKind::If(
                        self.variables.truth(test)?,
                        self.statements(then)?,
                        self.statements(otherwise)?,
                    );
                    statements.push(Stmt::new(kind, test.span));
                }
                Action::Given(statement) => statements.push(statement.clone()),
                Action::Push(_) | Action::Pop(..) | Action::Each(..) => {
                    unreachable!("scripts are simplified")
                }
            }
        }
        Ok(statements)
    }

    /// When every variable that the term evaluates has been assigned, and JavaScript computes every
    /// number in it exactly; `None` for always.
    pub fn is_defined(&self, term: &Term) -> Parsed<Option<Expr>> {
        let mut conditions = Vec::new();
        let mut operand = |operand: &Term, skipped_if: Option<(&Term, bool)>| -> Parsed<()> {
            let Some(mut defined) = self.is_defined(operand)? else { return Ok(()) };
            if let Some((test, outcome)) = skipped_if {
                let test = self.variables.truth(test)?;
                defined =
                    Expr::binary(BinaryOp::Or, if outcome { test } else { test.not() }, defined);
            }
            conditions.push(defined);
            Ok(())
        };
        match &term.kind {
            TermKind::Variable(name) => {
                let flag = self.flags.get(&self.variables.id(name));
                return Ok(flag.map(|flag| {
                    Expr::new(ExprKind::Var(*flag, Vec::new()), Type::Bool, term.span)
                }));
            }
            TermKind::Not(inner) => operand(inner, None)?,
            TermKind::Binary(op, left, right) => {
                let lazy = matches!(op, BinaryOp::And | BinaryOp::Or);
                operand(left, None)?;
                operand(right, lazy.then_some((left, *op == BinaryOp::Or)))?;
            }
            TermKind::If(condition, then, otherwise) => {
                operand(condition, None)?;
                operand(then, Some((condition, false)))?;
                operand(otherwise, Some((condition, true)))?;
            }
            TermKind::Floor(left, right) => {
                [left, right].into_iter().try_for_each(|it| operand(it, None))?
            }
            TermKind::Provided(condition, value) => {
                operand(condition, None)?;
                operand(value, Some((condition, false)))?;
                conditions.push(self.variables.truth(condition)?);
            }
            _ => {}
        }
        conditions.extend(self.variables.exactness(term)?);
        Ok(Expr::joined(BinaryOp::And, conditions))
    }
}
