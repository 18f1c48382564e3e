//! Named statements, which are expanded where they are called.

use super::layout::Layout;
use super::operand::Operand;
use super::scope::{Checked, Checker};
use crate::model::{Expr, ExprKind, Field, LocalId, Stmt};
use crate::source::Span;
use crate::syntax::ast;
use crate::syntax::cursor::Name;

impl<'f> Checker<'f> {
    pub fn call_proc(
        &mut self,
        name: &Name,
        args: &'f [ast::Expr],
        span: Span,
    ) -> Checked<Vec<Stmt>> {
        let proc = self.find("proc", name, |checker| &checker.draft.procs)?;
        self.count_arguments(name, proc.params.len(), args.len(), span)?;
        let (mut statements, mut values) = (Vec::new(), Vec::new());
        for ((_, ty), arg) in proc.params.iter().zip(args) {
            let layout = self.expand_in(&proc.name, true, |checker| checker.layout(ty))?;
            let value = self.value_of(arg, &layout)?;
            values.push(self.hold_all(value, span, &mut statements)?);
        }
        statements.extend(self.proc_body(proc, values)?);
        Ok(statements)
    }

    /// Checks a `proc` where it is declared, so that an unused one is checked too.
    pub fn check_proc(&mut self, proc: &'f ast::Proc) -> Checked<()> {
        let unknown = |(name, ty): &'f (Name, ast::Type)| {
            let layout = self.layout(ty)?;
            self.any_value(&layout, name.span)
        };
        let values = proc.params.iter().map(unknown).collect::<Checked<_>>()?;
        let checked = self.trial(|checker| checker.proc_body(proc, values));
        self.take_locals();
        checked.map(drop)
    }

    fn proc_body(&mut self, proc: &'f ast::Proc, values: Vec<Operand>) -> Checked<Vec<Stmt>> {
        self.draft.uses_data = true;
        self.expand_in(&proc.name, true, |checker| {
            for ((name, _), value) in proc.params.iter().zip(values) {
                checker.bind(name, Ok(value));
            }
            Ok(checker.statements(&proc.body))
        })
    }

    /// A value of which nothing is known but its type, for code that is checked and never run.
    pub fn any_value(&mut self, layout: &Layout, span: Span) -> Checked<Operand> {
        if let Some(open) = layout.open_length() {
            return self.needs_size(open.span, "this must be a constant");
        }
        let cell = |it: &Field| Expr::new(ExprKind::Local(LocalId::default()), it.ty.clone(), span);
        let columns =
            Field::columns("", &layout.ty).iter().map(|it| vec![cell(it); it.cells()]).collect();
        Ok(Operand::assembled(&layout.ty, columns))
    }

    pub fn trial<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.is_trial, true);
        let checked = check(self);
        self.is_trial = outer;
        checked
    }
}
