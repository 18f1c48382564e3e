//! Types for JavaScript's variables, and terms as checked expressions.

use std::collections::BTreeSet;
use std::sync::Arc;

use distinguo_solvers::Number;
use rustc_hash::FxHashMap;

use super::numbers::floor;
use super::numbers::{Bounds, Ratio, exact, remainder};
use super::term::Action;
use super::term::{Assignment, Name, Term, TermKind};
use crate::error::{Diagnostic, Parsed};
use crate::ids::{Id, IdVec};
use crate::model::{BinaryOp, Enum, Expr, ExprKind, Type, VarId};
use crate::source::{Source, Span};

/// Each `%` and each comparison of a quotient repeats its operands.
const LARGEST_EXPRESSION: usize = 20_000;

/// What a value may be. Each kind of number includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Integer,
    /// Any finite float, with its exact value.
    Fraction,
    /// The result of a division, which is kept as a [`Ratio`].
    Quotient,
    Bool,
    Text,
}

impl Kind {
    fn is_number(self) -> bool {
        self <= Self::Quotient
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Bool => "a Boolean",
            Self::Text => "a string",
            _ => "a number",
        }
    }
}

pub(crate) struct Variables<'g> {
    source: &'g Source,
    pub names: IdVec<VarId, (&'g Name, Span)>,
    ids: FxHashMap<&'g Name, VarId>,
    kinds: IdVec<VarId, Option<Kind>>,
    pub bounds: IdVec<VarId, Bounds>,
    /// The variables that hold quotients, in order.
    quotients: Vec<VarId>,
    /// Every string of the scripts.
    texts: Arc<Enum>,
}

impl<'g> Variables<'g> {
    /// The scripts must be [simplified](super::simplify).
    pub fn infer(
        source: &'g Source,
        scripts: &[&'g [Action]],
        guards: &[&'g Term],
    ) -> Parsed<Self> {
        let actions = Vec::from_iter(scripts.iter().flat_map(|it| Action::flattened(it)));
        let all = Vec::from_iter(actions.iter().filter_map(|it| it.as_assignment()));
        let (mut names, mut ids) = (IdVec::default(), FxHashMap::default());
        for Assignment { target, span, .. } in all.iter().copied() {
            ids.entry(target).or_insert_with(|| names.push((target, *span)));
        }
        let terms = actions.iter().filter_map(|it| it.term()).chain(guards.iter().copied());
        let (kinds, mut texts) = (names.iter().map(|_| None).collect(), BTreeSet::new());
        for part in terms.flat_map(Term::parts) {
            match &part.kind {
                TermKind::Text(text) => drop(texts.insert(text.clone())),
                TermKind::Null | TermKind::Blank => drop(texts.insert(String::new())),
                TermKind::Variable(name) if !ids.contains_key(name) => {
                    return Err(undefined(source, name, part.span, &names));
                }
                _ => {}
            }
        }
        let texts = Arc::new(Enum { name: "String".into(), values: texts.into_iter().collect() });
        let bounds = names.iter().map(|_| Bounds::default()).collect();
        let mut variables =
            Self { source, names, ids, kinds, bounds, quotients: Vec::new(), texts };
        let mut readers: IdVec<VarId, Vec<&Assignment>> =
            variables.names.iter().map(|_| vec![]).collect();

        for assignment in &all {
            let read = assignment.value.reads().map(|(name, _)| variables.id(name));
            read.for_each(|id| readers[id].push(assignment));
        }
        variables.infer_kinds(&readers, &all);
        variables.infer_bounds(&readers, &all);
        let is_quotient = |id: &VarId| variables.kinds[*id] == Some(Kind::Quotient);
        variables.quotients = variables.names.ids().filter(is_quotient).collect();
        Ok(variables)
    }

    /// Widens each variable to what is assigned to it. Clashes show when terms are checked.
    fn infer_kinds(&mut self, readers: &IdVec<VarId, Vec<&Assignment>>, all: &[&Assignment]) {
        let mut pending: std::collections::VecDeque<_> = all.iter().collect();
        while let Some(Assignment { target, value, .. }) = pending.pop_front() {
            let (id, found) = (self.id(target), self.kind(value));
            let widens = |new: Kind| self.kinds[id].is_none_or(|old| old < new && new.is_number());
            if found.is_some_and(widens) {
                self.kinds[id] = found;
                pending.extend(&readers[id]);
            }
        }
    }

    /// `None` for a variable that has no kind yet.
    fn kind(&self, term: &Term) -> Option<Kind> {
        Some(match &term.kind {
            TermKind::Bool(_) | TermKind::Not(_) | TermKind::Given(_) => Kind::Bool,
            TermKind::Null | TermKind::Blank | TermKind::List(_) | TermKind::Item(..) => {
                return None;
            }
            TermKind::Floor(..) => Kind::Integer,
            TermKind::Provided(_, value) => self.kind(value)?,
            TermKind::Text(_) => Kind::Text,
            TermKind::Number(value) if value.fract() == 0.0 => Kind::Integer,
            TermKind::Number(_) => Kind::Fraction,
            TermKind::Variable(name) => self.kinds[self.id(name)]?,
            TermKind::If(_, then, otherwise) => self.kind(then).max(self.kind(otherwise))?,
            TermKind::Binary(op, ..) if op.precedence() <= BinaryOp::Eq.precedence() => Kind::Bool,
            TermKind::Binary(op, left, right) => {
                let least = if *op == BinaryOp::Div { Kind::Quotient } else { Kind::Integer };
                let operands = [left, right].into_iter().filter_map(|operand| self.kind(operand));
                operands.filter(|kind| kind.is_number()).fold(least, Kind::max)
            }
        })
    }

    pub fn final_kind(&self, term: &Term) -> Kind {
        self.kind(term).unwrap_or(Kind::Integer)
    }

    pub fn id(&self, name: &Name) -> VarId {
        self.ids[name]
    }

    pub fn ty(&self, id: VarId) -> Type {
        self.type_of(self.kinds[id].unwrap_or(Kind::Integer))
    }

    fn type_of(&self, kind: Kind) -> Type {
        match kind {
            Kind::Integer => Type::Int,
            Kind::Fraction | Kind::Quotient => Type::Real,
            Kind::Bool => Type::Bool,
            Kind::Text => Type::Enum(Arc::clone(&self.texts)),
        }
    }

    /// The further variables that each quotient needs, in the order of their ids: its divisor, and
    /// a place for its next dividend while the old one may still be read.
    pub fn quotient_parts(&self) -> impl Iterator<Item = (VarId, &'static str)> {
        self.quotients.iter().flat_map(|id| [(*id, "divisor"), (*id, "next")])
    }

    fn parts_of(&self, id: VarId) -> Option<[VarId; 2]> {
        let first = self.names.len() + 2 * self.quotients.binary_search(&id).ok()?;
        Some([first, first + 1].map(VarId::new))
    }

    fn read(id: VarId, span: Span) -> Expr {
        Expr::new(ExprKind::Var(id, Vec::new()), Type::Real, span)
    }

    /// `None` unless the variable holds quotients.
    pub fn stored_ratio(&self, name: &Name, span: Span) -> Option<Ratio> {
        let [divisor, _] = self.parts_of(self.id(name))?;
        Some(Ratio(Self::read(self.id(name), span), Self::read(divisor, span)))
    }

    /// The variables that an assignment writes, in order, with their values.
    pub fn stores(&self, assignment: &Assignment) -> Parsed<Vec<(VarId, Expr)>> {
        let Assignment { target, value, span } = assignment;
        let id = self.id(target);
        let Some([divisor, next]) = self.parts_of(id) else {
            return Ok(vec![(id, self.expect(value, self.kinds[id].unwrap_or(Kind::Integer))?)]);
        };
        let Ratio(top, bottom) = self.ratio(value)?;
        Ok(vec![(next, top), (divisor, bottom), (id, Self::read(next, *span))])
    }

    pub fn condition(&self, term: &Term) -> Parsed<Expr> {
        self.expect(term, Kind::Bool)
    }

    /// JavaScript's conversion of a value to a condition.
    pub fn truth(&self, term: &Term) -> Parsed<Expr> {
        match (&term.kind, self.kind(term)) {
            (TermKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right), _) => {
                return Ok(Expr {
                    span: term.span,
                    ..Expr::binary(*op, self.truth(left)?, self.truth(right)?)
                });
            }
            (_, Some(Kind::Text)) => {
                let empty = self.texts.values.iter().position(String::is_empty);
                let value = self.check(term)?;
                let is_other = |at| {
                    Expr::binary(
                        BinaryOp::Ne,
                        value.clone(),
                        Expr {
                            ty: value.ty.clone(),
                            ..Expr::number((at as i64).into(), term.span)
                        },
                    )
                };
                return Ok(empty.map_or(Expr::bool(true, term.span), is_other));
            }
            (_, None | Some(Kind::Bool)) => return self.condition(term),
            _ => {}
        }
        let Ratio(top, _) = self.ratio(term)?;
        Ok(Expr::binary(BinaryOp::Ne, top, Expr::number(Number::ZERO, term.span)))
    }

    /// A number that is no quotient.
    pub fn number(&self, term: &Term) -> Parsed<Expr> {
        self.expect(term, Kind::Integer)
    }

    pub fn rounded(&self, span: Span) -> Diagnostic {
        let error = self
            .source
            .error(span, "this calculates with a number that floating point has rounded");
        error.help("count in whole units, such as cents: in JavaScript 0.1 + 0.2 is not 0.3")
    }

    fn expect(&self, term: &Term, wanted: Kind) -> Parsed<Expr> {
        // It is never anything but `null`.
        let Some(kind) = self.kind(term) else {
            let ty = if wanted.is_number() { Type::Int } else { self.type_of(wanted) };
            return Ok(Expr::new(ExprKind::Const(Number::ZERO), ty, term.span));
        };
        match kind {
            found if found.noun() != wanted.noun() => {
                let message = format!("expected {}, found {}", wanted.noun(), found.noun());
                Err(self.source.error(term.span, message))
            }
            Kind::Quotient => Err(self.rounded(term.span)),
            _ => self.check(term),
        }
    }

    fn check(&self, term: &Term) -> Parsed<Expr> {
        let kind = self.final_kind(term);
        let checked = match &term.kind {
            TermKind::Bool(value) => return Ok(Expr::bool(*value, term.span)),
            TermKind::Number(value) => {
                let infinite = || self.source.error(term.span, "this is not a finite number");
                ExprKind::Const(exact(*value).ok_or_else(infinite)?)
            }
            TermKind::Text(text) => {
                ExprKind::Const((self.texts.values.partition_point(|t| t < text) as i64).into())
            }
            TermKind::Variable(name) => ExprKind::Var(self.id(name), Vec::new()),
            TermKind::Not(operand) => ExprKind::Not(self.truth(operand)?.into()),
            TermKind::Given(condition) => return Ok((**condition).clone()),
            TermKind::Provided(_, value) => return self.expect(value, kind),
            TermKind::Null | TermKind::Blank | TermKind::List(_) | TermKind::Item(..) => {
                ExprKind::Const(Number::ZERO)
            }
            TermKind::Floor(dividend, divisor) => {
                if [dividend, divisor].iter().any(|it| self.final_kind(it) == Kind::Fraction) {
                    return Err(self
                        .source
                        .error(term.span, "`Math.floor` needs a quotient of whole numbers"));
                }
                floor(self.number(dividend)?, self.number(divisor)?).kind
            }
            TermKind::If(condition, then, otherwise) => ExprKind::If(
                self.truth(condition)?.into(),
                self.expect(then, kind)?.into(),
                self.expect(otherwise, kind)?.into(),
            ),
            TermKind::Binary(op, left, right) => self.binary(*op, left, right, term.span)?,
        };
        Ok(Expr::new(checked, self.type_of(kind), term.span))
    }

    fn binary(&self, op: BinaryOp, left: &Term, right: &Term, span: Span) -> Parsed<ExprKind> {
        let wanted = match op {
            BinaryOp::Or | BinaryOp::And => Kind::Bool,
            BinaryOp::Eq | BinaryOp::Ne => self.kind(left).unwrap_or(self.final_kind(right)),
            _ => Kind::Integer,
        };
        let repeating = match op {
            _ if op.is_comparison() && (self.is_ratio(left) || self.is_ratio(right)) => {
                self.compare(op, left, right, span)?
            }
            BinaryOp::Rem
                if self.final_kind(left).max(self.final_kind(right)) == Kind::Fraction =>
            {
                return Err(self.source.error(span, "`%` needs integers"));
            }
            BinaryOp::Rem => remainder(self.number(left)?, self.number(right)?),
            _ => {
                let (left, right) = (self.expect(left, wanted)?, self.expect(right, wanted)?);
                return Ok(ExprKind::Binary(op, left.into(), right.into()));
            }
        };
        if repeating.subexpressions().len() > LARGEST_EXPRESSION {
            return Err(self.source.error(span, "this nests `%` and `/` too deeply"));
        }
        Ok(repeating.kind)
    }
}

/// The error for a variable that can have no value where it is read.
pub(crate) fn undefined(
    source: &Source,
    name: &Name,
    span: Span,
    known: &[(&Name, Span)],
) -> Diagnostic {
    let others = known.iter().map(|(other, _)| *other).filter(|other| *other != name);
    let help = match others.clone().any(|other| other.text == name.text) {
        true => "each model has its own variables, and a script with `global.` sees only globals",
        false if name.model.is_none() => "give it a first value",
        false => "give it a first value in the `actions` of its model",
    };
    let error = source.error(span, format!("the variable `{}` is not defined", name.text));
    if known.iter().any(|(other, _)| *other == name) {
        return error.help(format!("no walk from the start assigns it before it is read; {help}"));
    }
    let visible = others.filter(|other| other.model == name.model);
    error.help(help).suggest(&name.text, visible.map(|other| other.text.as_str()))
}
