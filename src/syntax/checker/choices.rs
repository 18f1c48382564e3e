//! Checking `choose`, `either` and `action`.

use super::operand::Operand;
use super::scope::{Checked, Checker, Reported};

use crate::ids::Id;
use crate::model::{
    BinaryOp, Choose, Expr, ExprKind, Field, LocalId, Signature, Stmt, StmtKind, Trigger, Type,
};
use crate::source::Span;
use crate::syntax::ast;
use crate::syntax::cursor::Name;

impl<'f> Checker<'f> {
    pub fn choose(
        &mut self,
        name: &'f Name,
        ty: &'f ast::Type,
        condition: Option<&'f ast::Expr>,
        span: Span,
    ) -> Checked<Vec<Stmt>> {
        let layout = self.layout(ty).and_then(|layout| match layout.open_length() {
            Some(_) => self.needs_size(name.span, "an array of any size cannot be chosen"),
            None => Ok(layout),
        });
        let Ok(layout) = layout else {
            self.bind(name, Err(Reported));
            return Err(Reported);
        };
        self.draft.uses_data |= layout.ty.depth() > 0;
        let first = LocalId::new(self.draft.locals.len());
        let columns = self.locals_for(&name.text, &layout.ty, name.span)?;
        let value = Operand::assembled(&layout.ty, columns.clone());
        self.bind(name, Ok(value.clone()));
        let mut tests = self.within_ranges(value, &layout, span)?;
        tests.push(self.well_formed(&columns, &layout, span)?);
        let is_value = self.joined(BinaryOp::And, tests)?;
        let written = condition.map(|it| self.typed(it, &Type::Bool)).transpose()?;
        Ok(vec![chosen(
            Field::columns(&name.text, &layout.ty),
            first,
            written.into_iter().fold(is_value, Expr::and),
            span,
        )])
    }

    pub fn either(&mut self, arms: &'f [Vec<ast::Stmt>], span: Span) -> Vec<Stmt> {
        self.draft.uses_data = true;
        let field = Field::scalar("either", Type::Range(1.into(), (arms.len() as i64).into()));
        let local = self.draft.locals.push(field.clone());
        let arm = Expr::new(ExprKind::Local(local), field.ty.clone(), Span::default());
        let mut statements =
            vec![chosen(vec![field], local, Expr::bool(true, Span::default()), span)];
        for (number, body) in (1..).zip(arms) {
            let kind =
                StmtKind::If(arm.is(BinaryOp::Eq, number), self.statements(body), Vec::new());
            statements.push(Stmt::new(kind, body.first().map_or(span, |first| first.span)));
        }
        statements
    }

    /// Makes the action's cells the first locals, and binds their names.
    pub fn action(&mut self, name: &Name, written: &'f [(Name, ast::Type)]) -> Checked<Trigger> {
        let mut fields = Vec::new();
        for (label, ty) in written {
            let ty = self.layout(ty).and_then(|layout| {
                let ranges = layout.ranges.iter().flatten().flatten();
                match layout
                    .lengths
                    .iter()
                    .flatten()
                    .chain(ranges)
                    .find(|it| it.as_const().is_none())
                {
                    Some(open) => self.needs_size(open.span, "this must be a constant"),
                    None => Ok(layout.ty),
                }
            });
            let value = ty.as_ref().map_err(|_| Reported).and_then(|ty| {
                Ok(Operand::assembled(ty, self.locals_for(&label.text, ty, label.span)?))
            });
            self.bind(label, value);
            fields.push(ty.map(|ty| Field::columns(&label.text, &ty)));
        }
        let fields = fields.into_iter().collect::<Checked<Vec<_>>>()?.concat();
        let signature = Signature { fields, ..Signature::plain(&name.text, name.span) };
        let actions = &mut self.draft.machine.actions;
        match actions.find(|other| other.name == name.text) {
            None => Ok(Trigger::Action(actions.push(signature))),
            Some(id) if actions[id].is_like(&signature) => Ok(Trigger::Action(id)),
            Some(id) => {
                let line = self.source.line(actions[id].span);
                self.fail(name.span, format!("on line {line} this action has other arguments"))
            }
        }
    }
}

fn chosen(fields: Vec<Field>, first: LocalId, condition: Expr, span: Span) -> Stmt {
    let plain = Signature::plain(fields[0].whole_name(), span);
    let value = Signature { fields, ..plain };
    Stmt::new(StmtKind::Choose(Box::new(Choose { value, first, condition })), span)
}
