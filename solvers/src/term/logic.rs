//! Connectives and choices.

use rustc_hash::FxHashSet;

use super::{Op, Sort, Term};

/// Longer conjunctions stay nested, or a chain of path conditions would grow quadratically.
const LONGEST_FLATTENED: usize = 8;
/// A test on a choice among at most this many numbers becomes a choice among its results.
pub(super) const MOST_LIFTED_LEAVES: u32 = 32;

impl Term {
    /// Negation.
    #[must_use]
    pub fn not(&self) -> Self {
        match self.op() {
            Op::Bool(value) => Self::bool(!value),
            Op::Not => self.args()[0].clone(),
            _ => Self::intern(Op::Not, vec![self.clone()], Sort::Bool),
        }
    }

    /// Conjunction of any number of formulas.
    pub fn all(terms: impl IntoIterator<Item = Term>) -> Self {
        Self::junction(true, &mut terms.into_iter())
    }

    /// Disjunction of any number of formulas.
    pub fn any(terms: impl IntoIterator<Item = Term>) -> Self {
        Self::junction(false, &mut terms.into_iter())
    }

    /// Conjunction.
    #[must_use]
    pub fn and(&self, other: &Self) -> Self {
        Self::all([self.clone(), other.clone()])
    }

    /// Disjunction.
    #[must_use]
    pub fn or(&self, other: &Self) -> Self {
        Self::any([self.clone(), other.clone()])
    }

    /// Implication.
    #[must_use]
    pub fn implies(&self, other: &Self) -> Self {
        self.not().or(other)
    }

    fn junction(neutral: bool, terms: &mut dyn Iterator<Item = Term>) -> Self {
        let op = if neutral { Op::And } else { Op::Or };
        let (mut args, mut seen) = (Vec::new(), FxHashSet::default());
        for term in terms {
            let nested = *term.op() == op && term.args().len() <= LONGEST_FLATTENED;
            for part in if nested { term.args() } else { std::slice::from_ref(&term) } {
                let (atom, positive) = match part.op() {
                    Op::Bool(value) if *value == neutral => continue,
                    Op::Bool(_) => return part.clone(),
                    _ => part.signed(),
                };
                if seen.contains(&(atom.clone(), !positive)) {
                    return Self::bool(!neutral);
                }
                if seen.insert((atom.clone(), positive)) {
                    args.push(part.clone());
                }
            }
        }
        match args.len() {
            0 => Self::bool(neutral),
            1 => args.remove(0),
            _ => Self::intern(op, args, Sort::Bool),
        }
    }

    /// `then` where this formula holds, and `otherwise` elsewhere.
    #[must_use]
    pub fn ite(&self, then: &Self, otherwise: &Self) -> Self {
        let sort = then.sort().max(otherwise.sort());
        let decided = |arm: &Self, side: usize| match arm.op() {
            Op::Ite if arm.args()[0] == *self => arm.args()[side].widen(sort),
            _ => arm.widen(sort),
        };
        let (then, otherwise) = (decided(then, 1), decided(otherwise, 2));
        match (self.op(), then.op(), otherwise.op()) {
            (Op::Bool(true), ..) => then,
            (Op::Bool(false), ..) => otherwise,
            _ if then == otherwise => then,
            (_, Op::Bool(true), _) => self.or(&otherwise),
            (_, Op::Bool(false), _) => self.not().and(&otherwise),
            (_, _, Op::Bool(true)) => self.implies(&then),
            (_, _, Op::Bool(false)) => self.and(&then),
            (Op::Not, ..) => self.args()[0].ite(&otherwise, &then),
            _ => Self::intern(Op::Ite, vec![self.clone(), then, otherwise], sort),
        }
    }

    /// The arm whose key equals this integer, or `default`. Keys must be distinct.
    ///
    /// Unlike a chain of `ite`, it is evaluated and specialised without a look at the other arms.
    #[must_use]
    pub fn case(&self, arms: impl IntoIterator<Item = (i64, Term)>, default: &Self) -> Self {
        self.case_of(arms.into_iter().collect(), default)
    }

    fn case_of(&self, mut arms: Vec<(i64, Term)>, default: &Self) -> Self {
        let sort = arms.iter().map(|arm| arm.1.sort()).fold(default.sort(), Sort::max);
        if let Some(value) = self.as_number() {
            let chosen = arms.iter().find(|arm| Some(arm.0) == value.to_i64());
            return chosen.map_or(default, |arm| &arm.1).widen(sort);
        }
        let default = default.widen(sort);
        for (key, arm) in &mut arms {
            // Within an arm the selector equals the key, which decides a `case` on the same one.
            *arm = if arm.selector() == Some(self) { arm.arm(*key) } else { &*arm }.widen(sort);
        }
        arms.retain(|arm| arm.1 != default);
        if arms.is_empty() {
            return default;
        }
        arms.sort_by_key(|arm| arm.0);
        let (keys, arms): (Vec<i64>, Vec<Term>) = arms.into_iter().unzip();
        let args = [self.clone(), default].into_iter().chain(arms).collect();
        Self::intern(Op::Case(keys.into()), args, sort)
    }

    /// What a `case` branches on.
    pub(crate) fn selector(&self) -> Option<&Self> {
        matches!(self.op(), Op::Case(_)).then(|| &self.args()[0])
    }

    /// What a `case` gives for `key`. Any other term gives itself.
    pub(crate) fn arm(&self, key: i64) -> &Self {
        match self.op() {
            Op::Case(keys) => &self.args()[keys.binary_search(&key).map_or(1, |index| index + 2)],
            _ => self,
        }
    }

    /// Whether this is a tree of choices among at most this many numbers.
    pub(crate) fn is_choice(&self, most: u32) -> bool {
        self.0.leaves <= most
    }

    /// Applies `test` to each number of a tree of choices among numbers.
    pub(crate) fn lift(&self, test: &mut dyn FnMut(&Self) -> Self) -> Self {
        let args = self.args();
        match self.op() {
            Op::Ite => args[0].ite(&args[1].lift(test), &args[2].lift(test)),
            Op::Case(keys) => {
                let arms = keys.iter().zip(&args[2..]).map(|(key, arm)| (*key, arm.lift(test)));
                args[0].case_of(arms.collect(), &args[1].lift(test))
            }
            _ => test(self),
        }
    }
}
