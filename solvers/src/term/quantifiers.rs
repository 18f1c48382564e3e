//! Terms that bind an integer variable. Each binder has a variable of its own, which occurs nowhere
//! outside it, so no substitution can capture one.

use super::{Op, Sort, Substitution, Term};

impl Term {
    /// That the formula holds for all values of this variable.
    #[must_use]
    pub fn for_all(&self, formula: &Self) -> Self {
        match Self::variables([formula]).contains(&self) {
            true => Self::intern(Op::All, vec![self.clone(), formula.clone()], Sort::Bool),
            false => formula.clone(),
        }
    }

    /// The sum of `value` over this variable, from `low` up to `high`, which is left out.
    #[must_use]
    pub fn total(&self, low: &Self, high: &Self, value: &Self) -> Self {
        if value.as_number().is_some_and(|number| number.is_zero()) {
            return value.clone();
        }
        let args = [self, low, high, value].map(Self::clone);
        Self::intern(Op::Total, args.into(), value.sort())
    }

    pub(crate) fn is_binder(&self) -> bool {
        matches!(self.op(), Op::All | Op::Total)
    }

    /// What a binder says of one value of its variable. A sum's is 0 outside its range.
    pub(crate) fn instance(&self, value: &Self) -> Self {
        let (variable, body) = (&self.args()[0], &self.args()[self.args().len() - 1]);
        // An index can bring a copy of the binder into its own body, and that copy is closed.
        let copies = Self::subterms([body]).into_iter();
        let copies = copies.filter(|term| term.is_binder() && term.args()[0] == *variable);
        let pairs = copies.map(|copy| (copy.clone(), copy.clone()));
        let body =
            Substitution::from_iter(pairs.chain([(variable.clone(), value.clone())])).apply(body);
        match self.args() {
            [_, low, high, _] => low.le(value).and(&value.lt(high)).ite(&body, &Self::int(0)),
            _ => body,
        }
    }
}
