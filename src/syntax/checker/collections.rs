//! Searching lists and maps, and ranging over them.

use super::operand::Operand;
use super::parts::count;
use super::rounds::Each;
use super::scope::{Checked, Checker, Reported};
use crate::model::{BinaryOp, Check, DataType, Expr, Hazard, Stmt, Type};
use crate::source::Span;
use crate::syntax::ast;
use crate::syntax::cursor::Name;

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
    pub fn matches(
        &mut self,
        collection: Operand,
        wanted: &Operand,
        span: Span,
    ) -> Checked<Vec<Expr>> {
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

    pub fn first_match(&mut self, matches: Vec<Expr>, otherwise: Expr) -> Checked<Expr> {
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
}
