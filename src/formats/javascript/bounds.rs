//! How large and how fine the numbers of the scripts can get, which says where floats are exact.

use std::collections::BTreeSet;

use super::numbers::Bounds;
use super::term::{Assignment, Term, TermKind};
use super::variables::Variables;
use crate::ids::IdVec;
use crate::model::{BinaryOp, VarId};

/// The bounds hold for walks of this many steps, which is more than any witness has.
const LONGEST_WALK: f64 = (1 << 21) as f64;
/// After this many changes, whatever still grows is taken to have no bound.
const MOST_CHANGES: usize = 30;

impl Variables<'_> {
    pub fn bounds(&self, term: &Term) -> Bounds {
        match &term.kind {
            TermKind::Number(value) => Bounds::of(*value),
            TermKind::Variable(name) => self.bounds[self.id(name)],
            TermKind::If(_, then, otherwise) => self.bounds(then).or(self.bounds(otherwise)),
            TermKind::Binary(op, left, right) => {
                let (left, right) = (self.bounds(left), self.bounds(right));
                let both = left.or(right);
                let (size, minus_zero) = (left.size + right.size, left.minus_zero);
                match op {
                    BinaryOp::Add => {
                        Bounds { size, minus_zero: minus_zero & right.minus_zero, ..both }
                    }
                    BinaryOp::Sub => Bounds { size, minus_zero, negative: true, ..both },
                    BinaryOp::Mul => left.times(right),
                    BinaryOp::Div => both,
                    BinaryOp::Rem => {
                        let size = left.size.min(right.size);
                        Bounds { size, minus_zero: minus_zero | left.negative, ..left }
                    }
                    _ => Bounds::default(),
                }
            }
            TermKind::Provided(_, value) => self.bounds(value),
            TermKind::Floor(dividend, divisor) => {
                let (own, by) = (self.bounds(dividend), self.bounds(divisor));
                Bounds {
                    negative: own.negative | by.negative,
                    minus_zero: own.minus_zero | by.negative,
                    ..own
                }
            }
            _ => Bounds::default(),
        }
    }

    /// Widens the bounds of each variable until they hold for all that is assigned to it.
    pub fn infer_bounds(&mut self, readers: &IdVec<VarId, Vec<&Assignment>>, all: &[&Assignment]) {
        let mut values: IdVec<VarId, Vec<&Term>> = self.names.iter().map(|_| vec![]).collect();
        all.iter().for_each(|action| values[self.id(&action.target)].push(&action.value));
        let mut changes: IdVec<VarId, usize> = self.names.iter().map(|_| 0).collect();
        let mut pending: BTreeSet<VarId> = self.names.ids().collect();
        while let Some(id) = pending.pop_first() {
            let (old, mut base, mut step) = (self.bounds[id], 0.0_f64, 0.0);
            let mut new = old;
            for value in &values[id] {
                let (own, added) = self.growth(value, id);
                (base, step) = (base.max(own), step + added.unwrap_or(0.0));
                new = new.or(self.bounds(value));
            }
            // Each assignment runs at most once in a step.
            new.size = old.size.max(base + step * LONGEST_WALK);
            if new != old {
                changes[id] += 1;
                // Sizes and digits only grow, so going to infinity is safe and ends the loop. It
                // costs only checks at run time, or a refusal.
                let widened = |new: f64, old| if new > old { f64::INFINITY } else { new };
                if changes[id] > MOST_CHANGES {
                    (new.size, new.digits) =
                        (widened(new.size, old.size), widened(new.digits, old.digits));
                }
                self.bounds[id] = new;
                pending.extend(readers[id].iter().map(|reader| self.id(&reader.target)));
            }
        }
    }

    /// The term is no larger than the first number or the variable, plus the second. That is `None`
    /// if the term does not build on the variable.
    fn growth(&self, term: &Term, variable: VarId) -> (f64, Option<f64>) {
        let whole = || (self.bounds(term).size, None);
        match &term.kind {
            TermKind::Variable(name) if self.id(name) == variable => (0.0, Some(0.0)),
            TermKind::Provided(_, value) => self.growth(value, variable),
            TermKind::If(_, then, otherwise) => {
                let [(a, x), (b, y)] = [then, otherwise].map(|arm| self.growth(arm, variable));
                (a.max(b), x.into_iter().chain(y).reduce(f64::max))
            }
            TermKind::Binary(BinaryOp::Add | BinaryOp::Sub, left, right) => {
                match [left, right].map(|side| self.growth(side, variable)) {
                    [(base, Some(step)), (more, None)] | [(more, None), (base, Some(step))] => {
                        (base, Some(step + more))
                    }
                    _ => whole(),
                }
            }
            _ => whole(),
        }
    }
}
