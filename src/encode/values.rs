//! Passing values from one type to another, by the rules of [`Type::value`] and [`Type::number`].

use distinguo_solvers::{Number, Sort, Term};
use rustc_hash::FxHashMap;

use crate::model::{Field, Signature, Type};

pub(super) fn constant(value: &Number) -> Term {
    Term::number(value.clone(), Sort::Int)
}

/// A value of type `from` as one of type `to`, and the condition that it is one.
pub(super) fn convert(value: &Term, from: &Type, to: &Type) -> (Term, Term) {
    match (from, to) {
        _ if from == to => (value.clone(), Term::bool(true)),
        (Type::Enum(own), Type::Enum(other)) => {
            let position = |name| other.values.iter().position(|other| other == name);
            let shared = (0..)
                .zip(&own.values)
                .filter_map(|(key, name)| Some((key, position(name)? as i64)));
            let fits = value
                .case(shared.clone().map(|(key, _)| (key, Term::bool(true))), &Term::bool(false));
            (value.case(shared.map(|(key, at)| (key, Term::int(at))), &Term::int(0)), fits)
        }
        _ if !from.is_numeric() || !to.is_numeric() => (Term::int(0), Term::bool(false)),
        (_, Type::Real) => (value.clone(), Term::bool(true)),
        (_, Type::Period) => (value.clone(), value.gt(&Term::int(0))),
        _ => {
            let (whole, known) = (value.floor(), from.bounds());
            let mut fits = vec![whole.equals(value)];
            if let Some((low, high)) = to.bounds() {
                fits.extend(
                    known
                        .as_ref()
                        .is_none_or(|known| known.0 < low)
                        .then(|| whole.ge(&constant(&low))),
                );
                fits.extend(
                    known.is_none_or(|known| known.1 > high).then(|| whole.le(&constant(&high))),
                );
            }
            (whole, Term::all(fits))
        }
    }
}

/// The cells of a message as its receiver declares them, and the condition that they fit.
pub(super) fn accept(cells: &[Term], from: &Signature, to: &Signature) -> (Vec<Term>, Term) {
    if from.periodic != to.periodic || !shapes(from).eq(shapes(to)) {
        return (Vec::new(), Term::bool(false));
    }
    let typed = cells.iter().zip(from.cells().zip(to.cells()));
    let (cells, fits): (_, Vec<Term>) =
        typed.map(|(cell, (from, to))| convert(cell, from, to)).unzip();
    (cells, Term::all(fits))
}

pub(super) fn are_alike(a: &Signature, b: &Signature) -> bool {
    a.periodic == b.periodic && shapes(a).eq(shapes(b)) && a.cells().eq(b.cells())
}

fn shapes(signature: &Signature) -> impl Iterator<Item = &Vec<usize>> {
    signature.fields.iter().map(|field| &field.shape)
}

/// An argument's shape, whether it holds numbers, and whether it holds Booleans.
type Kind = (Vec<usize>, bool, bool);

/// Numbers for visible outputs, such that two messages are equal exactly if their numbers are.
#[derive(Default)]
pub(super) struct Vocabulary {
    /// By name, whether it is periodic, and each argument's kind.
    symbols: FxHashMap<(String, bool, Vec<Kind>), i64>,
    enum_values: FxHashMap<String, i64>,
    /// How many variables have been bound by quantifiers, sums and loops.
    pub binders: usize,
    /// How many variables stand for choices.
    pub choices: usize,
}

impl Vocabulary {
    /// The message's symbol, which is above 0, and its cells.
    pub fn spell(&mut self, signature: &Signature, cells: &[Term]) -> (i64, Vec<Term>) {
        let kind =
            |field: &Field| (field.shape.clone(), field.ty.is_numeric(), field.ty == Type::Bool);
        let key = (
            signature.name.clone(),
            signature.periodic,
            signature.fields.iter().map(kind).collect(),
        );
        let next = self.symbols.len() as i64 + 1;
        let symbol = *self.symbols.entry(key).or_insert(next);
        (
            symbol,
            cells
                .iter()
                .zip(signature.cells())
                .map(|(cell, ty)| self.spell_cell(cell, ty))
                .collect(),
        )
    }

    fn spell_cell(&mut self, cell: &Term, ty: &Type) -> Term {
        let Type::Enum(names) = ty else { return cell.clone() };
        let code = |name: &String| {
            let next = self.enum_values.len() as i64;
            *self.enum_values.entry(name.clone()).or_insert(next)
        };
        let moved = (0..).zip(names.values.iter().map(code)).filter(|(key, code)| key != code);
        cell.case(moved.map(|(key, code)| (key, Term::int(code))), cell)
    }
}
