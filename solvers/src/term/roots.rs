//! Values of a variable at which the comparisons in a formula turn.
//!
//! A formula that is linear in the variable has a solution only if one of them is a solution. For
//! any other formula they are guesses, so callers may rely on them only to show that one exists.

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::{Op, Sort, Term};
use crate::Number;

/// How many linear forms are kept for one term with branches.
const MOST_FORMS: usize = 64;
/// How far from each root the values are tried, to meet every remainder.
const LONGEST_PERIOD: i64 = 16;

/// What a term may be equal to: a coefficient of the variable, and the rest.
type Forms = Vec<(Number, Term)>;

impl Term {
    /// The values of the variable that make the sides of some comparison equal, rounded down for an
    /// integer. Those of equalities come first.
    pub fn roots(&self, variable: &Term) -> Vec<Term> {
        let mut forms: FxHashMap<&Term, Forms> = FxHashMap::default();
        let (mut roots, mut bounds) = (IndexSet::new(), Vec::new());
        for term in Self::subterms([self]) {
            if term != variable && !term.args().iter().any(|arg| forms.contains_key(arg)) {
                continue;
            }
            let of = |arg: &Term| {
                forms.get(arg).cloned().unwrap_or_else(|| vec![(Number::ZERO, arg.clone())])
            };
            let mut own: Forms = match term.op() {
                Op::Var(_) => vec![(Number::ONE, Self::int(0))],
                Op::Ite | Op::Case(_) if term.sort() != Sort::Bool => {
                    term.args()[1..].iter().flat_map(of).collect()
                }
                Op::Floor => of(&term.args()[0]),
                Op::Div if let Some(by) = term.args()[1].as_number() => {
                    let by = Number::ONE.checked_div(by).unwrap_or_default();
                    of(&term.args()[0]).iter().map(|form| scaled(form, &by)).collect()
                }
                Op::Sum(constant, coefficients) => {
                    let add = |sums: Forms, (by, arg): (&Number, &Term)| {
                        let parts: Forms = of(arg).iter().map(|form| scaled(form, by)).collect();
                        let pairs = sums
                            .iter()
                            .flat_map(|(a, x)| parts.iter().map(move |(b, y)| (a + b, x + y)));
                        pairs.take(MOST_FORMS).collect()
                    };
                    coefficients
                        .iter()
                        .zip(term.args())
                        .fold(vec![(Number::ZERO, Self::constant(constant))], add)
                }
                op @ (Op::Eq | Op::Le | Op::Lt) => {
                    let root = |(slope, rest): (Number, Term)| {
                        let root = Self::sum([(
                            Number::ONE.checked_div(&slope)?,
                            &term.args()[1] - &rest,
                        )]);
                        Some(if variable.sort() == Sort::Int { root.floor() } else { root })
                    };
                    let found = of(&term.args()[0]).into_iter().filter_map(root);
                    if *op == Op::Eq {
                        roots.extend(found)
                    } else {
                        bounds.extend(found)
                    }
                    Vec::new()
                }
                _ => Vec::new(),
            };
            own = own.into_iter().collect::<IndexSet<_>>().into_iter().take(MOST_FORMS).collect();
            forms.insert(term, own);
        }
        roots.extend(bounds);
        roots.into_iter().collect()
    }

    /// Whether the variable is in a product or a quotient, so that its test points may all miss.
    pub fn is_curved_in(&self, variable: &Term) -> bool {
        let is_curve = |term: &&Term| matches!(term.op(), Op::Mul | Op::Div | Op::Mod);
        Self::variables(Self::subterms([self]).into_iter().filter(is_curve)).contains(&variable)
    }

    /// The roots, and values beside and between them.
    pub fn test_points(&self, variable: &Term) -> Vec<Term> {
        let mut roots = self.roots(variable);
        roots.extend(roots.is_empty().then(|| Self::int(0)));
        let modulus = |term: &Term| match (term.op(), term.args()) {
            (Op::Mod, [of, by]) if Self::variables([of]).contains(&variable) => {
                by.as_number()?.abs().to_i64()
            }
            _ => None,
        };
        let period = Self::subterms([self]).into_iter().filter_map(modulus).max().unwrap_or(1);
        let mut points: IndexSet<Term> = roots.iter().cloned().collect();
        for offset in (1..=period.min(LONGEST_PERIOD)).flat_map(|offset| [offset, -offset]) {
            points.extend(roots.iter().map(|root| root + &Self::int(offset)));
        }
        for (at, root) in roots.iter().enumerate().filter(|_| variable.sort() == Sort::Real) {
            points.extend(
                roots[..at].iter().map(|other| (root + other).widen(Sort::Real).div(&Self::int(2))),
            );
        }
        points.into_iter().collect()
    }
}

fn scaled((slope, rest): &(Number, Term), by: &Number) -> (Number, Term) {
    (slope * by, Term::sum([(by.clone(), rest.clone())]))
}
