//! The part of JavaScript that guards and actions may use. Scripts are parsed, never run.

use crate::ids::ids;
use crate::model::{BinaryOp, Expr, Stmt};
use crate::source::Span;

ids! { ModelId }

/// A variable of one model, or of the global scope.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Name {
    pub model: Option<ModelId>,
    pub text: String,
}

#[derive(Clone, Debug)]
pub(crate) struct Term {
    pub kind: TermKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) enum TermKind {
    Bool(bool),
    Number(f64),
    Text(String),
    Variable(Name),
    Not(Box<Term>),
    Binary(BinaryOp, Box<Term>, Box<Term>),
    If(Box<Term>, Box<Term>, Box<Term>),
    Null,
    /// 0, `false` or the empty string, whichever is wanted. In simplified scripts `Null` is the same.
    Blank,
    /// The quotient of two integers, rounded down.
    Floor(Box<Term>, Box<Term>),
    /// The second, which is a fault to evaluate unless the first holds.
    Provided(Box<Term>, Box<Term>),
    /// A condition that the format supplies.
    Given(Box<Expr>),
    /// A list, and the item of a list. Simplified scripts have neither.
    List(Vec<Term>),
    Item(Name, Box<Term>),
}

impl Name {
    /// A variable that holds a part of this one. No script can name it.
    pub fn part(&self, part: impl std::fmt::Display) -> Self {
        Self { model: self.model, text: format!("{}.{part}", self.text) }
    }
}

impl Term {
    pub fn new(kind: TermKind, span: Span) -> Self {
        Self { kind, span }
    }

    pub fn number(value: f64, span: Span) -> Self {
        Self::new(TermKind::Number(value), span)
    }

    pub fn variable(name: &Name, span: Span) -> Self {
        Self::new(TermKind::Variable(name.clone()), span)
    }

    pub fn not(self) -> Self {
        let span = self.span;
        Self::new(TermKind::Not(self.into()), span)
    }

    pub fn choice(self, then: Term, otherwise: Term) -> Self {
        let span = self.span;
        match self.kind {
            TermKind::Bool(holds) => {
                if holds {
                    then
                } else {
                    otherwise
                }
            }
            _ => Self::new(TermKind::If(self.into(), then.into(), otherwise.into()), span),
        }
    }

    pub fn provided(self, condition: Term) -> Self {
        let span = self.span;
        Self::new(TermKind::Provided(condition.into(), self.into()), span)
    }

    /// The comparison with a number, or the sum.
    pub fn with(&self, op: BinaryOp, number: f64) -> Self {
        Self::binary(op, self.clone(), Self::number(number, self.span))
    }

    /// Arithmetic on literals is done here, in floating point as JavaScript does it.
    pub fn binary(op: BinaryOp, left: Term, right: Term) -> Self {
        let span = left.span.to(right.span);
        let kind = match (op, &left.kind, &right.kind) {
            (BinaryOp::Add, TermKind::Number(a), TermKind::Number(b)) => TermKind::Number(a + b),
            (BinaryOp::Sub, TermKind::Number(a), TermKind::Number(b)) => TermKind::Number(a - b),
            (BinaryOp::Mul, TermKind::Number(a), TermKind::Number(b)) => TermKind::Number(a * b),
            (BinaryOp::Div, TermKind::Number(a), TermKind::Number(b)) => TermKind::Number(a / b),
            (BinaryOp::Rem, TermKind::Number(a), TermKind::Number(b)) => TermKind::Number(a % b),
            (BinaryOp::Div, _, &TermKind::Number(b))
                if is_power_of_two(b) && (1.0 / b).is_normal() =>
            {
                let inverse = Term { kind: TermKind::Number(1.0 / b), span: right.span };
                TermKind::Binary(BinaryOp::Mul, left.into(), inverse.into())
            }
            _ => TermKind::Binary(op, left.into(), right.into()),
        };
        Self { kind, span }
    }

    pub fn literal(&self) -> Option<f64> {
        if let TermKind::Number(value) = self.kind { Some(value) } else { None }
    }

    /// This term and all that are inside it.
    pub fn parts(&self) -> Vec<&Term> {
        let (mut parts, mut next) = (vec![self], 0);
        while let Some(part) = parts.get(next) {
            match &part.kind {
                TermKind::Not(operand) | TermKind::Item(_, operand) => parts.push(operand),
                TermKind::List(items) => parts.extend(items),
                TermKind::Binary(_, left, right)
                | TermKind::Floor(left, right)
                | TermKind::Provided(left, right) => parts.extend([&**left, right]),
                TermKind::If(condition, then, otherwise) => {
                    parts.extend([&**condition, then, otherwise]);
                }
                _ => {}
            }
            next += 1;
        }
        parts
    }

    /// The variables that the term mentions.
    pub fn reads(&self) -> impl Iterator<Item = (&Name, Span)> {
        self.parts().into_iter().filter_map(|part| match &part.kind {
            TermKind::Variable(name) => Some((name, part.span)),
            _ => None,
        })
    }
}

/// Whether to multiply by this changes only the sign and the exponent of a float.
pub(crate) fn is_power_of_two(value: f64) -> bool {
    value.is_normal() && value.to_bits().trailing_zeros() >= f64::MANTISSA_DIGITS - 1
}

#[derive(Clone, Debug)]
pub(crate) struct Assignment {
    pub target: Name,
    pub value: Term,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) enum Action {
    Assign(Assignment),
    If(Term, Vec<Action>, Vec<Action>),
    /// A statement that the format supplies.
    Given(Stmt),
    /// The assignment's target is a list. Simplified scripts have none of these three.
    Push(Assignment),
    Pop(Name, Span),
    /// The list, the names of an item and of its index, and what is done for each.
    Each(Name, Span, [Option<Name>; 2], Vec<Action>),
}

impl Action {
    pub fn assign(target: Name, value: Term) -> Self {
        Self::Assign(Assignment { target, span: value.span, value })
    }

    /// The actions and those within them, in the order of the text.
    pub fn flattened<'a>(actions: &'a [Action]) -> Vec<&'a Action> {
        let inner = |action: &'a Action| match action {
            Self::If(_, then, otherwise) => {
                [Self::flattened(then), Self::flattened(otherwise)].concat()
            }
            Self::Each(.., body) => Self::flattened(body),
            _ => Vec::new(),
        };
        actions.iter().flat_map(|it| [it].into_iter().chain(inner(it))).collect()
    }

    pub fn as_assignment(&self) -> Option<&Assignment> {
        if let Self::Assign(assignment) = self { Some(assignment) } else { None }
    }

    pub fn term(&self) -> Option<&Term> {
        match self {
            Self::Assign(Assignment { value, .. })
            | Self::Push(Assignment { value, .. })
            | Self::If(value, ..) => Some(value),
            _ => None,
        }
    }
}
