//! Bounds on the differences of hidden values, as a closed matrix (Dill).

use std::cmp::Ordering;

use distinguo_solvers::Number;

use super::linear::Hidden;

/// An upper bound. Of two with one number, the strict one is the lesser.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Bound {
    /// The flag says whether the number itself is included.
    At(Number, bool),
    None,
}

impl Bound {
    pub const ZERO: Self = Self::At(Number::ZERO, true);

    pub fn plus(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::At(a, own), Self::At(b, others)) => Self::At(a + b, *own && *others),
            _ => Self::None,
        }
    }

    /// The factor must be above 0.
    pub fn times(&self, factor: &Number) -> Self {
        match self {
            Self::At(number, included) => Self::At(number * factor, *included),
            Self::None => Self::None,
        }
    }

    pub fn number(&self) -> Option<&Number> {
        if let Self::At(number, _) = self { Some(number) } else { None }
    }
}

/// Never empty. Every bound is as tight as the others make it, so leaving out a row and its column
/// forgets that value exactly.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Zone {
    size: usize,
    bounds: Vec<Bound>,
}

impl Default for Zone {
    fn default() -> Self {
        Self { size: 1, bounds: vec![Bound::ZERO] }
    }
}

impl Zone {
    /// The bound on `a - b`.
    pub fn bound(&self, a: Hidden, b: Hidden) -> &Bound {
        &self.bounds[a * self.size + b]
    }

    fn build(size: usize, bound: impl Fn(Hidden, Hidden) -> Bound) -> Self {
        Self { size, bounds: (0..size * size).map(|at| bound(at / size, at % size)).collect() }
    }

    /// With one more value, which has these bounds on itself and on its negation.
    pub fn extended(&self, above: &Bound, below: &Bound) -> Self {
        let new = self.size;
        Self::build(new + 1, |a, b| match (a == new, b == new) {
            (true, true) => Bound::ZERO,
            (true, false) => above.plus(self.bound(0, b)),
            (false, true) => self.bound(a, 0).plus(below),
            (false, false) => self.bound(a, b).clone(),
        })
    }

    /// Only these values, in this order.
    pub fn keeping(&self, kept: &[Hidden]) -> Self {
        Self::build(kept.len(), |a, b| self.bound(kept[a], kept[b]).clone())
    }

    /// Bounds `a - b`. If nothing would be left, it stays as it is and says `false`.
    pub fn tighten(&mut self, a: Hidden, b: Hidden, bound: &Bound) -> bool {
        if bound.plus(self.bound(b, a)) < Bound::ZERO {
            return false;
        }
        for from in 0..self.size {
            let through = self.bound(from, a).plus(bound);
            if through >= *self.bound(from, b) {
                continue;
            }
            for to in 0..self.size {
                let tighter = through.plus(self.bound(b, to));
                if tighter < *self.bound(from, to) {
                    self.bounds[from * self.size + to] = tighter;
                }
            }
        }
        true
    }

    pub fn value(&self, hidden: Hidden) -> Option<&Number> {
        let (above, below) = (self.bound(hidden, 0), self.bound(0, hidden));
        above.number().filter(|_| above.plus(below) == Bound::ZERO)
    }

    /// Whether only its own bounds limit the value.
    pub fn is_independent(&self, hidden: Hidden) -> bool {
        let is_loose = |a, b| *self.bound(a, b) == self.bound(a, 0).plus(self.bound(0, b));
        (1..self.size)
            .all(|other| other == hidden || is_loose(hidden, other) && is_loose(other, hidden))
    }

    pub fn includes(&self, other: &Self) -> bool {
        self.bounds.iter().zip(&other.bounds).all(|(own, others)| own >= others)
    }

    /// The union, if it is a zone: what the hull has beyond one of them must be within the other.
    pub fn union(&self, other: &Self) -> Option<Self> {
        let hull = Self::build(self.size, |a, b| self.bound(a, b).max(other.bound(a, b)).clone());
        let mut pairs = (0..self.size).flat_map(|a| (0..self.size).map(move |b| (a, b)));
        let is_covered = |(a, b)| match (self.bound(a, b).cmp(hull.bound(a, b)), self.bound(a, b)) {
            (Ordering::Less, Bound::At(number, included)) => {
                let mut beyond = hull.clone();
                !beyond.tighten(b, a, &Bound::At(-number, !included)) || other.includes(&beyond)
            }
            _ => true,
        };
        pairs.all(is_covered).then_some(hull)
    }
}
