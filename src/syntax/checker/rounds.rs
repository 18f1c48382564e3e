//! Ranges of an index. They are unrolled, unless they run up to a size that is open.

use distinguo_solvers::Number;

use super::operand::Operand;
use super::scope::{Checked, Checker};
use crate::model::{BinaryOp, Expr, ExprKind, Rounds, Stmt, StmtKind, Type, VarId};
use crate::source::Span;
use crate::syntax::ast;

const MOST_ITERATIONS: i64 = 65_536;

/// What was checked for the values of an index.
pub(super) enum Each<T> {
    /// Once for each value that it may have, with the condition that it does.
    Unrolled(Vec<(Expr, T)>),
    Open(Box<Rounds>, T),
}

impl<'f> Checker<'f> {
    /// The first value of a range, and the one after its last.
    pub fn ends(&mut self, range: &'f ast::Range, high: &'f ast::Expr) -> Checked<[Expr; 2]> {
        let (low, high) = (self.typed(&range.low, &Type::Int), self.typed(high, &Type::Int));
        let (low, high) = (low?, high?);
        let high = if range.high_included { high.plus(&Number::ONE) } else { high };
        Ok([self.settled(low)?, self.settled(high)?])
    }

    /// Checks `body` with the range's name bound to the index.
    pub fn over<T>(
        &mut self,
        range: &'f ast::Range,
        ends: [Expr; 2],
        mut body: impl FnMut(&mut Self) -> Checked<T>,
    ) -> Checked<Each<T>> {
        let span = range.low.span.to(range.high.as_ref().unwrap_or(&range.low).span);
        self.each(ends, span, &mut |checker, index| {
            checker.scoped(|checker| {
                checker.bind(
                    &range.name,
                    Ok(Operand::Scalar(Expr { span: range.name.span, ..index })),
                );
                body(checker)
            })
        })
    }

    pub fn each<T>(
        &mut self,
        [low, high]: [Expr; 2],
        span: Span,
        body: &mut dyn FnMut(&mut Self, Expr) -> Checked<T>,
    ) -> Checked<Each<T>> {
        let (Some((first, _)), Some((_, end))) = (self.extent(&low), self.extent(&high)) else {
            [&low, &high].into_iter().for_each(|end| self.note_sizes(end));
            if self.draft.machine.sizes.params.is_empty() {
                let error =
                    self.source.error(span, "this range has no end that is known in advance");
                return Err(self.report(
                    error.help("its ends may be constants, params, or variables with a range"),
                ));
            }
            self.draft.indices += 1;
            let index = self.draft.indices;
            let checked = body(self, Expr::new(ExprKind::Index(index), Type::Int, span))?;
            return Ok(Each::Open(Box::new(Rounds { index, low, high }), checked));
        };
        let count = (&end - &first).max(Number::ZERO);
        let Some(count) = count.to_i64().filter(|count| *count <= MOST_ITERATIONS) else {
            return self
                .fail(span, format!("this range is past the limit of {MOST_ITERATIONS} values"));
        };
        self.spend(count as usize, span)?;
        let round = |offset: i64| {
            let index = Expr::number(&first + &offset.into(), span);
            let from = self.binary(BinaryOp::Le, low.clone(), index.clone())?;
            let within = from.and(self.binary(BinaryOp::Lt, index.clone(), high.clone())?);
            Ok((within, body(self, index)?))
        };
        (0..count).map(round).collect::<Checked<_>>().map(Each::Unrolled)
    }

    /// The least and the greatest value that an integer's types allow.
    pub fn extent(&self, expr: &Expr) -> Option<(Number, Number)> {
        match &expr.kind {
            ExprKind::Const(value) => Some((value.clone(), value.clone())),
            ExprKind::Var(..) | ExprKind::Param(_) | ExprKind::Local(_) => expr.ty.bounds(),
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul), left, right) => {
                let (left, right) = (self.extent(left)?, self.extent(right)?);
                let corners = [left.0, left.1]
                    .map(|a| [&right.0, &right.1].map(|b| op.apply(&a, b, &Type::Int)));
                let corners = corners.into_iter().flatten().flatten();
                corners.clone().min().zip(corners.max())
            }
            ExprKind::Expanded(value, _) => expr.ty.bounds().or_else(|| self.extent(value)),
            ExprKind::If(_, then, otherwise) => {
                let (a, b) = (self.extent(then)?, self.extent(otherwise)?);
                Some((a.0.min(b.0), a.1.max(b.1)))
            }
            _ => None,
        }
    }

    /// `all`, `any` or `sum`.
    pub fn fold(&mut self, op: BinaryOp, values: Each<Expr>, span: Span) -> Checked<Expr> {
        let empty = match op {
            BinaryOp::Add => Expr::number(0.into(), span),
            _ => Expr::bool(op == BinaryOp::And, span),
        };
        match values {
            Each::Open(rounds, body) => {
                let ty = self.joint_type([&body, &empty])?;
                Ok(Expr::new(ExprKind::Fold(op, rounds, Box::new(body)), ty, span))
            }
            Each::Unrolled(values) => {
                let guarded = |(within, value): (Expr, Expr)| match within.as_const() {
                    Some(_) => Ok(value),
                    None => self.choice(within, value, empty.clone(), span),
                };
                let values = values.into_iter().map(guarded).collect::<Checked<_>>()?;
                Ok(self.balanced(op, values)?.unwrap_or(empty))
            }
        }
    }

    /// `for`.
    pub fn repeat(&mut self, bodies: Each<Vec<Stmt>>, span: Span) -> Checked<Vec<Stmt>> {
        match bodies {
            Each::Open(rounds, body) => {
                let written = self.independent(rounds.index, &body)?;
                Ok(vec![Stmt::new(StmtKind::For(rounds, written, body), span)])
            }
            Each::Unrolled(bodies) => {
                let guarded = |(within, body): (Expr, Vec<Stmt>)| match within.as_const() {
                    Some(_) => body,
                    None => vec![Stmt::new(StmtKind::If(within, body, Vec::new()), span)],
                };
                Ok(bodies.into_iter().flat_map(guarded).collect())
            }
        }
    }

    /// Each array that the rounds write, and a dimension in which they use it only at their own index.
    fn independent(&mut self, index: usize, body: &[Stmt]) -> Checked<Vec<(VarId, usize)>> {
        let is_own = |used: &Expr| matches!(used.kind, ExprKind::Index(own) if own == index);
        let (statements, mut written) = (Stmt::flattened(body), Vec::new());
        let mut uses: Vec<(VarId, &[Expr], Span)> = Vec::new();
        for Stmt { kind, span } in &statements {
            match kind {
                StmtKind::Assign(variable, indices, _) => {
                    let is_open = self.draft.machine.sizes.lengths.contains_key(variable);
                    let Some(dimension) = indices.iter().position(is_own).filter(|_| is_open)
                    else {
                        return self.needs_size(*span, "a loop up to a size can write only its own cells of arrays of any size");
                    };
                    written.push((*variable, dimension));
                    uses.push((*variable, indices, *span));
                }
                StmtKind::Choose(_) => {
                    return self.needs_size(*span, "a loop up to a size cannot choose");
                }
                StmtKind::Emit(..) | StmtKind::Start(..) | StmtKind::Stop(_) => {
                    return self
                        .needs_size(*span, "a loop up to a size cannot emit, or use a timer");
                }
                _ => {}
            }
            uses.extend(kind.exprs().into_iter().flat_map(Expr::subexpressions).filter_map(|it| {
                match &it.kind {
                    ExprKind::Var(variable, indices) => Some((*variable, &indices[..], it.span)),
                    _ => None,
                }
            }));
        }
        written.sort_unstable();
        written.dedup();
        for (variable, indices, span) in uses {
            if written
                .iter()
                .any(|(array, dimension)| *array == variable && !is_own(&indices[*dimension]))
            {
                return self.needs_size(
                    span,
                    "a loop up to a size can use only its own cells of an array that it writes",
                );
            }
        }
        Ok(written)
    }
}
