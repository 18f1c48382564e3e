//! Replacing subterms, with simplification on the way up.

use rustc_hash::FxHashMap;

use super::{Op, Term};
use crate::Number;

/// A simultaneous replacement of terms by terms. It remembers its results, so applying it to many
/// terms that share structure costs no more than applying it to one.
#[derive(Clone, Debug, Default)]
pub struct Substitution(FxHashMap<Term, Term>);

impl FromIterator<(Term, Term)> for Substitution {
    fn from_iter<I: IntoIterator<Item = (Term, Term)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(from, to)| (from.clone(), to.widen(from.sort()))).collect())
    }
}

impl Substitution {
    /// The term after the replacement. Branches that become dead are not visited.
    pub fn apply(&mut self, term: &Term) -> Term {
        if let Some(known) = self.0.get(term) {
            return known.clone();
        }
        if term.args().is_empty() {
            return term.clone();
        }
        let result = self.rebuild(term).widen(term.sort());
        self.0.insert(term.clone(), result.clone());
        result
    }

    fn rebuild(&mut self, term: &Term) -> Term {
        let old = term.args();
        let first = self.apply(&old[0]);
        match (term.op(), first.op()) {
            (Op::Ite, Op::Bool(taken)) => return self.apply(&old[if *taken { 1 } else { 2 }]),
            (Op::Case(_), Op::Number(key)) => {
                return self.apply(key.to_i64().map_or(&old[1], |key| term.arm(key)));
            }
            (Op::And, Op::Bool(false)) | (Op::Or, Op::Bool(true)) => return first,
            _ => {}
        }
        let args: Vec<Term> = old.iter().map(|arg| self.apply(arg)).collect();
        if args == old {
            return term.clone();
        }
        match term.op() {
            Op::Bool(_) | Op::Number(_) | Op::Var(_) => term.clone(),
            Op::Not => first.not(),
            Op::And => Term::all(args),
            Op::Or => Term::any(args),
            Op::Ite => first.ite(&args[1], &args[2]),
            Op::Case(keys) => first.case(keys.iter().copied().zip(args[2..].to_vec()), &args[1]),
            Op::Sum(constant, coefficients) => {
                let constant = (Number::ONE, Term::number(constant.clone(), term.sort()));
                Term::sum(coefficients.iter().cloned().zip(args).chain([constant]))
            }
            Op::Mul => &first * &args[1],
            Op::Div => first.div(&args[1]),
            Op::Mod => first.modulo(&args[1]),
            Op::Floor => first.floor(),
            op @ (Op::Eq | Op::Le | Op::Lt) => first.compare(op.clone(), &args[1]),
        }
    }
}
