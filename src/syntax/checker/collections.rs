//! Searching, ranging over and changing lists and maps.

use super::operand::Operand;
use super::parts::{count, later, truth};
use super::rounds::Each;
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
    /// `len`, `contains` or `index_of`.
    pub fn search(&mut self, name: &Name, args: &'f [ast::Expr], span: Span) -> Checked<Expr> {
        self.count_arguments(name, if name.text == "len" { 1 } else { 2 }, args.len(), span)?;
        let collection = self.operand(&args[0])?;
        let collection = self.unwrapped(collection, args[0].span)?;
        let Some(wanted) = args.get(1) else {
            let (length, rows) = self.members(collection, args[0].span)?;
            let ty = Type::Range(0.into(), (rows.len() as i64).into());
            return Ok(Expr { ty, ..self.expanded(length, span) });
        };
        let wanted = self.operand(wanted)?;
        if name.text == "contains" {
            let matches = self.matches(collection, &wanted, span)?;
            let found = self.any_match(matches, &wanted, span)?;
            return Ok(self.expanded(found, span));
        }
        if !matches!(self.opened(collection.clone(), span)?, Operand::List(..) | Operand::Array(_))
        {
            return self
                .fail(args[0].span, format!("expected a list, found {}", collection.describe()));
        }
        self.position(collection, &wanted, Hazard::Absent, span)
    }

    pub fn length_of(&mut self, list: Operand, span: Span) -> Checked<Expr> {
        match list {
            Operand::Stored(_, first, indices) => Ok(self.head(first, &indices, Span::default())),
            list => Ok(self.members(list, span)?.0),
        }
    }

    /// How many items or keys there are, and as many as there is room for.
    fn members(&mut self, collection: Operand, span: Span) -> Checked<(Expr, Vec<Operand>)> {
        let collection = self.opened(collection, span)?;
        match &collection {
            Operand::Array(rows) | Operand::Table(_, rows) => {
                // The length is known, but getting at the array may still be a fault.
                let sound = self.evaluated(&collection, span)?;
                let length = self.choice(sound, count(rows.len()), count(0), Span::default())?;
                Ok((length, rows.clone()))
            }
            Operand::List(length, rows) | Operand::Map(length, rows, _) => {
                Ok((length.clone(), rows.clone()))
            }
            _ => self
                .fail(span, format!("expected a list or a map, found {}", collection.describe())),
        }
    }

    /// For each position, that the item or the key there is the one wanted.
    fn matches(&mut self, collection: Operand, wanted: &Operand, span: Span) -> Checked<Vec<Expr>> {
        let (length, rows) = self.members(collection, span)?;
        let test = |(at, row)| {
            self.spend(wanted.size(), span)?;
            let (used, same) =
                (self.reaches(&length, at, span)?, self.equal(row, wanted.clone(), span)?);
            self.derived(BinaryOp::And, used, same)
        };
        rows.into_iter().enumerate().map(test).collect()
    }

    /// What is wanted is evaluated even if there is nothing to compare it with.
    fn any_match(&mut self, matches: Vec<Expr>, wanted: &Operand, span: Span) -> Checked<Expr> {
        let tests = vec![self.evaluated(wanted, span)?, self.joined(BinaryOp::Or, matches)?];
        self.joined(BinaryOp::And, tests)
    }

    fn first_match(&mut self, matches: Vec<Expr>, otherwise: Expr) -> Checked<Expr> {
        let mut matches = matches.into_iter().enumerate().rev();
        matches.try_fold(otherwise, |rest, (at, found)| {
            self.choice(found, count(at), rest, Span::default())
        })
    }

    /// Where an item or a key is first. It is a fault if it is not there.
    pub fn position(
        &mut self,
        collection: Operand,
        wanted: &Operand,
        hazard: Hazard,
        span: Span,
    ) -> Checked<Expr> {
        let mut matches = self.matches(collection, wanted, span)?;
        let condition = self.any_match(matches.clone(), wanted, span)?;
        matches.pop();
        let last = count(matches.len());
        let position = self.first_match(matches, last)?;
        let position = self.guarded(position, &Check { hazard, condition, span })?;
        self.limit_depth(&position, 0, span).map(|()| position)
    }

    /// Checks `body` for each value of a type, item of a list or key of a map. A `for` gives `held`,
    /// and reads the list before its first round. The result says whether it was a map.
    pub fn over_members<T>(
        &mut self,
        range: &'f ast::Range,
        held: Option<&mut Vec<Stmt>>,
        mut body: impl FnMut(&mut Self) -> Checked<T>,
    ) -> Checked<(Each<T>, bool)> {
        let span = range.low.span;
        let mut collection = match self.type_named_by(&range.low)? {
            Some(ty) => self.values_of(&ty, span)?,
            None => self.operand(&range.low)?,
        };
        collection = self.unwrapped(collection, span)?;
        collection = self.opened(collection, span)?;
        let is_map = matches!(collection, Operand::Map(..));
        if let Some(statements) = held {
            if is_map {
                return self.fail(span, "a map has no order, so `for` cannot range over it");
            }
            collection = self.hold_all(collection, span, statements)?;
        }
        self.draft.uses_data = true;
        let (length, rows) = self.members(collection, span)?;
        let used =
            length.as_const().and_then(|it| it.to_i64()).map_or(rows.len(), |it| it as usize);
        let round = |(at, row)| {
            let (used, row) =
                (self.reaches(&length, at, span)?, self.map_cells(row, span, &mut |_, it| Ok(it))?);
            self.scoped(|checker| {
                checker.bind(&range.name, Ok(row));
                Ok((used, body(checker)?))
            })
        };
        Ok((
            Each::Unrolled(
                rows.into_iter().take(used).enumerate().map(round).collect::<Checked<_>>()?,
            ),
            is_map,
        ))
    }

    fn values_of(&mut self, ty: &DataType, span: Span) -> Checked<Operand> {
        let ends =
            if let DataType::Scalar(ty) = ty { ty.bounds().map(|ends| (ty, ends)) } else { None };
        let Some((ty, (low, high))) = ends else {
            return self
                .fail(span, "expected an enum, a range with constant ends, a list or a map");
        };
        let ends = [low, &high + &1.into()].map(|end| Expr::number(end, span));
        let value =
            &mut |_: &mut Self, value| Ok(Operand::Scalar(Expr { ty: ty.clone(), ..value }));
        let Each::Unrolled(values) = self.each(ends, span, value)? else { return Err(Reported) };
        Ok(Operand::Array(values.into_iter().map(|it| it.1).collect()))
    }

    /// `all` or `any` over the keys of a map. If a key may be at fault, all are evaluated, since
    /// otherwise their order would decide whether that fault is met.
    pub fn fold_keys(&mut self, op: BinaryOp, values: Each<Expr>, span: Span) -> Checked<Expr> {
        match values {
            Each::Unrolled(values)
                if op != BinaryOp::Add && values.iter().any(|it| self.may_fault(&it.1)) =>
            {
                let (decisive, nowhere) = (usize::from(op == BinaryOp::Or), Span::default());
                let one = |(used, value)| {
                    let counts =
                        self.choice(value, count(decisive), count(1 - decisive), nowhere)?;
                    self.choice(used, counts, count(0), nowhere)
                };
                let counts = values.into_iter().map(one).collect::<Checked<_>>()?;
                let (total, test) =
                    (self.joined(BinaryOp::Add, counts)?, [BinaryOp::Eq, BinaryOp::Gt][decisive]);
                let result = self.derived(test, total, count(0))?;
                Ok(self.expanded(result, span))
            }
            values => self.fold(op, values, span),
        }
    }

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
