//! Passing values from one type to another, by the rules of [`Type::value`] and [`Type::number`].

use distinguo_solvers::{Number, Sort, Term};

use crate::model::Type;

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
