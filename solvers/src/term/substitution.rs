//! Replacing subterms, with simplification on the way up.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Op, Term};
use crate::Number;

/// A simultaneous replacement of terms by terms. It remembers its results, so applying it to many
/// terms that share structure costs no more than applying it to one.
#[derive(Clone, Debug, Default)]
pub struct Substitution {
    known: FxHashMap<Term, Term>,
    /// Replacements that clones share.
    shared: Option<Arc<FxHashMap<Term, Term>>>,
}

impl FromIterator<(Term, Term)> for Substitution {
    fn from_iter<I: IntoIterator<Item = (Term, Term)>>(pairs: I) -> Self {
        let pairs = pairs.into_iter().map(|(from, to)| (from.clone(), to.widen(from.sort())));
        Self { known: pairs.collect(), shared: None }
    }
}

impl Substitution {
    /// One that is cheap to clone, however many pairs it has.
    pub(crate) fn shared(pairs: Vec<(Term, Term)>) -> Self {
        Self { known: FxHashMap::default(), shared: Some(Self::from_iter(pairs).known.into()) }
    }

    /// Adds a pair, before any term has been replaced.
    pub(crate) fn insert(&mut self, from: &Term, to: &Term) {
        self.known.insert(from.clone(), to.widen(from.sort()));
    }

    /// The term after the replacement. Branches that become dead are not visited.
    pub fn apply(&mut self, term: &Term) -> Term {
        if let Some(known) = self.known.get(term).or_else(|| self.shared.as_ref()?.get(term)) {
            return known.clone();
        }
        if term.args().is_empty() {
            return term.clone();
        }
        let result = self.rebuild(term).widen(term.sort());
        self.known.insert(term.clone(), result.clone());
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
        term.map_args(|arg| self.apply(arg))
    }
}

impl Term {
    /// The same operation on other arguments, simplified.
    pub(crate) fn map_args(&self, map: impl FnMut(&Self) -> Self) -> Self {
        let args: Vec<Self> = self.args().iter().map(map).collect();
        if args == self.args() {
            return self.clone();
        }
        let first = args[0].clone();
        let result = match self.op() {
            Op::Bool(_) | Op::Number(_) | Op::Var(_) => self.clone(),
            Op::Not => first.not(),
            Op::And => Self::all(args),
            Op::Or => Self::any(args),
            Op::Ite => first.ite(&args[1], &args[2]),
            Op::Case(keys) => first.case(keys.iter().copied().zip(args[2..].to_vec()), &args[1]),
            Op::Sum(constant, coefficients) => {
                let constant = (Number::ONE, Self::number(constant.clone(), self.sort()));
                Self::sum(coefficients.iter().cloned().zip(args).chain([constant]))
            }
            Op::Mul => &first * &args[1],
            Op::Div => first.div(&args[1]),
            Op::Mod => first.modulo(&args[1]),
            Op::Floor => first.floor(),
            op @ (Op::Eq | Op::Le | Op::Lt) => first.compare(op.clone(), &args[1]),
            Op::Select => first.select(&args[1]),
            Op::Store => first.store(&args[1], &args[2]),
            Op::Fill => first.fill(),
            Op::Same => first.equals(&args[1]),
            Op::All => first.for_all(&args[1]),
            Op::Total => first.total(&args[1], &args[2], &args[3]),
        };
        result.widen(self.sort())
    }

    /// This term with one subterm replaced.
    #[must_use]
    pub fn with(&self, old: &Self, new: &Self) -> Self {
        Substitution::from_iter([(old.clone(), new.clone())]).apply(self)
    }
}
