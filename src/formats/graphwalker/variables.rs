//! Types for JavaScript's variables, and terms as checked expressions.

use std::collections::BTreeSet;
use std::sync::Arc;

use distinguo_solvers::Number;
use rustc_hash::FxHashMap;

use super::Graph;
use super::script::{Assignment, Name, Term, TermKind};
use crate::error::Diagnostic;
use crate::ids::IdVec;
use crate::model::{BinaryOp, Enum, Expr, ExprKind, Type, VarId};
use crate::source::{Source, Span};

/// Each `%` doubles its operands.
const MOST_REMAINDERS_IN_A_TERM: usize = 8;

type Checked<T> = Result<T, Diagnostic>;

/// What a value may be. Each kind of number includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Integer,
    /// A binary fraction, which floating point holds exactly.
    Fraction,
    /// A number such as 0.1. Rounding keeps its order, but arithmetic on it would drift.
    Rounded,
    Bool,
    Text,
}

impl Kind {
    fn is_number(self) -> bool {
        self <= Self::Rounded
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Bool => "a Boolean",
            Self::Text => "a string",
            _ => "a number",
        }
    }

    fn of(number: &Number) -> Self {
        let denominator = number.denominator().to_i64();
        match denominator.filter(|denominator| denominator.count_ones() == 1) {
            Some(1) => Self::Integer,
            Some(_) => Self::Fraction,
            None => Self::Rounded,
        }
    }
}

/// The shortest decimal that rounds to the value, which keeps the order of different values.
fn exact(value: f64) -> Option<Number> {
    value.to_string().parse().ok()
}

pub(super) struct Variables<'g> {
    source: &'g Source,
    pub names: IdVec<VarId, (&'g Name, Span)>,
    ids: FxHashMap<&'g Name, VarId>,
    kinds: IdVec<VarId, Option<Kind>>,
    /// Every string of the scripts.
    texts: Arc<Enum>,
}

impl Graph {
    pub fn assignments(&self) -> impl Iterator<Item = &Assignment> {
        let edges = self.edges.iter().map(|edge| &edge.element);
        let elements = edges.chain(self.vertices.iter().map(|vertex| &vertex.element));
        self.actions.iter().chain(elements.flat_map(|element| &element.actions))
    }
}

impl<'g> Variables<'g> {
    pub fn infer(graph: &'g Graph, source: &'g Source) -> Checked<Self> {
        let (mut names, mut ids) = (IdVec::default(), FxHashMap::default());
        for Assignment { target, span, .. } in graph.assignments() {
            ids.entry(target).or_insert_with(|| names.push((target, *span)));
        }
        let guards = graph.edges.iter().filter_map(|edge| edge.guard.as_ref());
        let terms = graph.assignments().map(|assignment| &assignment.value).chain(guards);
        let (kinds, mut texts) = (names.iter().map(|_| None).collect(), BTreeSet::new());
        for term in terms {
            let (parts, mut remainders) = (term.parts(), 0);
            for part in parts {
                match &part.kind {
                    TermKind::Text(text) => drop(texts.insert(text.clone())),
                    TermKind::Binary(BinaryOp::Rem, ..) => remainders += 1,
                    TermKind::Variable(name) if !ids.contains_key(name) => {
                        return Err(undefined(source, name, part.span, &names));
                    }
                    _ => {}
                }
            }
            if remainders > MOST_REMAINDERS_IN_A_TERM {
                let message = format!("this uses `%` more than {MOST_REMAINDERS_IN_A_TERM} times");
                return Err(source.error(term.span, message));
            }
        }
        let texts = Arc::new(Enum { name: "String".into(), values: texts.into_iter().collect() });
        let mut variables = Self { source, names, ids, kinds, texts };
        variables.spread_kinds(graph);
        Ok(variables)
    }

    /// Widens each variable to what is assigned to it. Clashes show when terms are checked.
    fn spread_kinds(&mut self, graph: &'g Graph) {
        let mut readers: IdVec<VarId, Vec<&Assignment>> =
            self.names.iter().map(|_| vec![]).collect();
        for assignment in graph.assignments() {
            assignment.value.reads().for_each(|(name, _)| readers[self.id(name)].push(assignment));
        }
        let mut pending: std::collections::VecDeque<_> = graph.assignments().collect();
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
            TermKind::Bool(_) | TermKind::Not(_) => Kind::Bool,
            TermKind::Text(_) => Kind::Text,
            TermKind::Number(value) => Kind::of(&exact(*value)?),
            TermKind::Variable(name) => self.kinds[self.id(name)]?,
            TermKind::If(_, then, otherwise) => self.kind(then).max(self.kind(otherwise))?,
            TermKind::Binary(op, ..) if op.precedence() <= BinaryOp::Eq.precedence() => Kind::Bool,
            TermKind::Binary(op, left, right) => {
                let factor = match (op, &right.kind) {
                    (BinaryOp::Div, TermKind::Number(divisor)) => {
                        let inverse = exact(*divisor).and_then(|d| Number::ONE.checked_div(&d));
                        inverse.map_or(Kind::Rounded, |n| Kind::of(&n).max(Kind::Fraction))
                    }
                    (BinaryOp::Div, _) => Kind::Rounded,
                    _ => Kind::Integer,
                };
                let operands = [left, right].into_iter().filter_map(|operand| self.kind(operand));
                operands.filter(|kind| kind.is_number()).fold(factor, Kind::max)
            }
        })
    }

    fn settled(&self, term: &Term) -> Kind {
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
            Kind::Fraction | Kind::Rounded => Type::Real,
            Kind::Bool => Type::Bool,
            Kind::Text => Type::Enum(Arc::clone(&self.texts)),
        }
    }

    pub fn value(&self, assignment: &Assignment) -> Checked<Expr> {
        let kind = self.kinds[self.id(&assignment.target)];
        self.expect(&assignment.value, kind.unwrap_or(Kind::Integer))
    }

    pub fn condition(&self, term: &Term) -> Checked<Expr> {
        self.expect(term, Kind::Bool)
    }

    /// JavaScript's conversion of a value to a condition.
    pub fn truth(&self, term: &Term) -> Checked<Expr> {
        if !self.settled(term).is_number() {
            return self.condition(term);
        }
        Ok(Expr::binary(BinaryOp::Ne, self.check(term)?, Expr::number(Number::ZERO, term.span)))
    }

    fn expect(&self, term: &Term, wanted: Kind) -> Checked<Expr> {
        let (expr, found) = (self.check(term)?, self.settled(term).noun());
        if found == wanted.noun() {
            return Ok(expr);
        }
        Err(self.source.error(term.span, format!("expected {}, found {found}", wanted.noun())))
    }

    fn check(&self, term: &Term) -> Checked<Expr> {
        let kind = self.settled(term);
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
            TermKind::If(condition, then, otherwise) => ExprKind::If(
                self.truth(condition)?.into(),
                self.expect(then, kind)?.into(),
                self.expect(otherwise, kind)?.into(),
            ),
            TermKind::Binary(op, left, right) => self.binary(*op, left, right, term.span)?,
        };
        Ok(Expr::new(checked, self.type_of(kind), term.span))
    }

    fn binary(&self, op: BinaryOp, left: &Term, right: &Term, span: Span) -> Checked<ExprKind> {
        let wanted = match op {
            BinaryOp::Or | BinaryOp::And => Kind::Bool,
            BinaryOp::Eq | BinaryOp::Ne => self.settled(left),
            _ => Kind::Integer,
        };
        let widest = self.settled(left).max(self.settled(right));
        let (left, right) = (self.expect(left, wanted)?, self.expect(right, wanted)?);
        match (op, widest) {
            (BinaryOp::Rem, Kind::Integer) => {
                // JavaScript's remainder takes the sign of the dividend.
                let negated = |e: Expr| Expr::new(ExprKind::Neg(e.into()), Type::Int, span);
                let zero = Expr::number(Number::ZERO, span);
                let plain = Expr::binary(op, left.clone(), right.clone());
                let mirrored = negated(Expr::binary(op, negated(left.clone()), right));
                let negative = Expr::binary(BinaryOp::Lt, left, zero);
                Ok(ExprKind::If(negative.into(), mirrored.into(), plain.into()))
            }
            (BinaryOp::Rem, _) => Err(self.source.error(span, "`%` needs integers")),
            (_, Kind::Rounded) if !op.is_comparison() => Err(self
                .source
                .error(span, "this calculates with a number that floating point has rounded")
                .help("count in whole units, such as cents: in JavaScript 0.1 + 0.2 is not 0.3")),
            _ => Ok(ExprKind::Binary(op, left.into(), right.into())),
        }
    }
}

/// The error for a variable that can have no value where it is read.
pub(super) fn undefined(
    source: &Source,
    name: &Name,
    span: Span,
    known: &[(&Name, Span)],
) -> Diagnostic {
    let others = known.iter().map(|(other, _)| *other).filter(|other| *other != name);
    let help = match others.clone().any(|other| other.text == name.text) {
        true => "each model has its own variables, and a script with `global.` sees only globals",
        false => "give it a first value in the `actions` of its model",
    };
    let error = source.error(span, format!("the variable `{}` is not defined", name.text));
    if known.iter().any(|(other, _)| *other == name) {
        return error.help(format!("no walk from the start assigns it before it is read; {help}"));
    }
    let visible = others.filter(|other| other.model == name.model);
    error.help(help).suggest(&name.text, visible.map(|other| other.text.as_str()))
}
