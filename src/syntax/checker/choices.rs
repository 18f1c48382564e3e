//! Checking `choose`, `either` and `action`.

use super::arrays::Shape;
use super::scope::{Checked, Checker, Reported};
use super::sizes::is_within;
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
        let shape = self.shape(name, ty).and_then(|shape| match shape.is_open() {
            true => self.needs_size(name.span, "an array of any size cannot be chosen"),
            false => Ok(shape),
        });
        let Ok(Shape { field, range, .. }) = shape else {
            self.bind(name, Err(Reported));
            return Err(Reported);
        };
        let first = LocalId::new(self.draft.locals.len());
        let value = self.locals_for(&field, name.span)?;
        let within = match range {
            Some(range) => self.all_cells_of(value.clone(), span, &range)?,
            None => Expr::bool(true, span),
        };
        self.bind(name, Ok(value));
        let written = condition.map(|it| self.typed(it, &Type::Bool)).transpose()?;
        Ok(vec![chosen(field, first, written.into_iter().fold(within, Expr::and), span)])
    }

    fn all_cells_of(
        &mut self,
        value: super::operand::Operand,
        span: Span,
        range: &[Expr; 2],
    ) -> Checked<Expr> {
        let cells = self.cells(value, span)?.1.into_iter().map(|cell| is_within(&cell, range));
        Expr::joined(BinaryOp::And, cells.collect()).ok_or(Reported)
    }

    pub fn either(&mut self, arms: &'f [Vec<ast::Stmt>], span: Span) -> Vec<Stmt> {
        let field = Field::scalar("either", Type::Range(1.into(), (arms.len() as i64).into()));
        let local = self.draft.locals.push(field.clone());
        let arm = Expr::new(ExprKind::Local(local), field.ty.clone(), Span::default());
        let mut statements = vec![chosen(field, local, Expr::bool(true, Span::default()), span)];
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
            let field = self.field(label, ty);
            let value =
                field.as_ref().map_err(|_| Reported).and_then(|it| self.locals_for(it, label.span));
            self.bind(label, value);
            fields.push(field);
        }
        let fields = fields.into_iter().collect::<Checked<_>>()?;
        let signature = Signature { fields, ..Signature::plain(&name.text, name.span) };
        let actions = &mut self.draft.machine.actions;
        match actions.find(|other| other.name == name.text) {
            None => Ok(Trigger::Action(actions.push(signature))),
            Some(id) if actions[id].cells().eq(signature.cells()) => Ok(Trigger::Action(id)),
            Some(id) => {
                let line = self.source.line(actions[id].span);
                self.fail(name.span, format!("on line {line} this action has other arguments"))
            }
        }
    }
}

fn chosen(field: Field, first: LocalId, condition: Expr, span: Span) -> Stmt {
    let value = Signature { fields: vec![field.clone()], ..Signature::plain(field.name, span) };
    Stmt::new(StmtKind::Choose(Box::new(Choose { value, first, condition })), span)
}
