//! Adding entries to lists and maps, and removing them.

use super::operand::Operand;
use super::parts::{count, later, truth};
use super::scope::{Checked, Checker, Reported};
use crate::model::{
    BinaryOp, Check, DataType, Expr, ExprKind, Hazard, Stmt, StmtKind, Type, VarId,
};
use crate::source::Span;
use crate::syntax::ast;
use crate::syntax::cursor::Name;

/// A list or a map in a variable, with indices that no statement can change.
struct Collection {
    ty: DataType,
    first: VarId,
    indices: Vec<Expr>,
    length: Expr,
}

impl Collection {
    fn value(&self) -> Operand {
        Operand::Stored(self.ty.clone(), self.first, self.indices.clone())
    }

    fn resize(&self, length: Expr, span: Span) -> Stmt {
        Stmt::new(StmtKind::Assign(self.first, self.indices.clone(), length), span)
    }
}

impl<'f> Checker<'f> {
    /// `place.push(x)` or `place.remove(x)`.
    pub fn method(
        &mut self,
        place: &'f ast::Expr,
        name: &Name,
        args: &'f [ast::Expr],
        span: Span,
    ) -> Checked<Vec<Stmt>> {
        if !matches!(&*name.text, "push" | "remove") {
            return self.unknown("method", name, ["push", "remove"]);
        }
        self.count_arguments(name, 1, args.len(), span)?;
        let mut statements = Vec::new();
        let target = self.present_target(place, &mut statements)?;
        let collection = self.collection(target, place.span, &mut statements)?;
        match (&*name.text, &collection.ty) {
            ("push", DataType::List(..)) => {
                let item = self.operand(&args[0])?;
                self.put(
                    &collection,
                    collection.length.clone(),
                    vec![item],
                    span,
                    &mut statements,
                )?;
                let longer = self.derived(BinaryOp::Add, collection.length.clone(), count(1))?;
                statements.push(collection.resize(longer, span));
            }
            ("push", _) => return self.fail(name.span, "a map gets a key by `m[key] = value`"),
            (_, DataType::List(..)) => {
                let index = self.typed(&args[0], &Type::Int)?;
                let position = self.list_index(index, collection.length.clone(), span)?;
                self.take_out(&collection, position, span, &mut statements)?;
            }
            _ => {
                let key = self.operand(&args[0])?;
                let key = self.hold_all(key, span, &mut statements)?;
                let position = self.position(collection.value(), &key, Hazard::Key, span)?;
                self.take_out(&collection, position, span, &mut statements)?;
            }
        }
        Ok(vec![Stmt::group(statements, span)])
    }

    /// `map[key] = value`.
    pub fn insert(
        &mut self,
        map: Operand,
        [key, value]: [&'f ast::Expr; 2],
        span: Span,
        statements: &mut Vec<Stmt>,
    ) -> Checked<()> {
        let map = self.collection(map, span, statements)?;
        let (key, value) = (self.operand(key), self.operand(value));
        let key = self.hold_all(key?, span, statements)?;
        let matches = self.matches(map.value(), &key, span)?;
        let position = self.first_match(matches, map.length.clone())?;
        let position = self.hold(position, span, statements);
        let value = self.hold_all(value?, span, statements)?;
        self.put(&map, position.clone(), vec![key, value], span, statements)?;
        let is_new = self.derived(BinaryOp::Eq, position, map.length.clone())?;
        let longer = self.derived(BinaryOp::Add, map.length.clone(), count(1))?;
        let length = self.choice(is_new, longer, map.length.clone(), Span::default())?;
        statements.push(map.resize(length, span));
        Ok(())
    }

    fn collection(
        &mut self,
        target: Operand,
        span: Span,
        statements: &mut Vec<Stmt>,
    ) -> Checked<Collection> {
        let Operand::Stored(ty @ (DataType::List(..) | DataType::Map(..)), first, indices) = target
        else {
            return self
                .fail(span, format!("expected a list or a map, found {}", target.describe()));
        };
        let indices: Vec<Expr> =
            indices.into_iter().map(|it| self.hold(it, span, statements)).collect();
        Ok(Collection { length: self.head(first, &indices, Span::default()), ty, first, indices })
    }

    /// The item, or the key and the value, at a position.
    fn entry(&self, of: &Collection, position: &Expr, span: Span) -> Vec<Operand> {
        let (indices, mut column) = ([&of.indices[..], std::slice::from_ref(position)].concat(), 1);
        let part = |ty: &DataType| {
            column += ty.width();
            self.stored(ty, later(of.first, column - ty.width()), indices.clone(), span)
        };
        of.ty.parts().into_iter().map(part).collect()
    }

    /// Stores an entry, if there is room for it. The length stays as it is.
    fn put(
        &mut self,
        into: &Collection,
        position: Expr,
        entry: Vec<Operand>,
        span: Span,
        statements: &mut Vec<Stmt>,
    ) -> Checked<()> {
        let condition = self.derived(BinaryOp::Lt, position.clone(), count(into.ty.room()))?;
        let position =
            self.guarded(position, &Check { hazard: Hazard::Capacity, condition, span })?;
        let position = self.hold(position, span, statements);
        for (place, value) in self.entry(into, &position, span).into_iter().zip(entry) {
            statements.extend(self.store(place, value, span)?);
        }
        Ok(())
    }

    /// Moves each later entry forward by one, and leaves the last place blank.
    fn take_out(
        &mut self,
        from: &Collection,
        position: Expr,
        span: Span,
        statements: &mut Vec<Stmt>,
    ) -> Checked<()> {
        let known = match &position.kind {
            ExprKind::Expanded(index, _) if index.as_const().is_some() => Some((**index).clone()),
            _ => None,
        };
        let position = self.hold(position, span, statements);
        let (position, room) = (known.unwrap_or(position), from.ty.room());
        for at in 0..room {
            let mut moves = Vec::new();
            for column in (1..from.ty.width()).map(|it| later(from.first, it)) {
                let place = |checker: &Self, at| {
                    checker.place(column, [&from.indices[..], &[count(at)]].concat(), span)
                };
                let cells = self.cells(place(self, at), span)?.1;
                let values = match at + 1 < room {
                    true => self.cells(place(self, at + 1), span)?.1,
                    false => vec![self.blank_in(column); cells.len()],
                };
                for (cell, value) in cells.into_iter().zip(values) {
                    let ExprKind::Var(_, indices) = cell.kind else { return Err(Reported) };
                    moves.push(Stmt::new(StmtKind::Assign(column, indices, value), span));
                }
            }
            self.spend(moves.len(), span)?;
            let is_later = if at + 1 < room {
                self.derived(BinaryOp::Le, position.clone(), count(at))?
            } else {
                truth(true)
            };
            match is_later.as_const() {
                Some(holds) => statements.extend(moves.into_iter().filter(|_| !holds.is_zero())),
                None => statements.push(Stmt::new(StmtKind::If(is_later, moves, Vec::new()), span)),
            }
        }
        let shorter = self.derived(BinaryOp::Sub, from.length.clone(), count(1))?;
        statements.push(from.resize(shorter, span));
        Ok(())
    }
}
