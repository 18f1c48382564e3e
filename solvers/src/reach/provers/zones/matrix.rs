//! Difference bound matrices (Dill, 1989).

/// Twice a number, plus 1 if the bound includes it.
pub(super) type Bound = i64;

pub(super) const UNBOUNDED: Bound = i64::MAX;
const ZERO: Bound = 1;

pub(super) fn bound(value: i64, included: bool) -> Bound {
    2 * value + i64::from(included)
}

/// The bound on `y - x` that holds where this one on `x - y` does not.
pub(super) fn negated(bound: Bound) -> Bound {
    1 - bound
}

pub(super) fn sum(a: Bound, b: Bound) -> Bound {
    if a == UNBOUNDED || b == UNBOUNDED { UNBOUNDED } else { a.saturating_add(b) - ((a | b) & 1) }
}

/// The tightest bound on each difference of some numbers, of which the first is 0.
#[derive(Clone)]
pub(super) struct Zone {
    size: usize,
    bounds: Vec<Bound>,
}

impl Zone {
    pub fn new(size: usize, of: impl Fn(usize, usize) -> Bound) -> Self {
        let entry =
            |at: usize| if at / size == at % size { ZERO } else { of(at / size, at % size) };
        Self { size, bounds: (0..size * size).map(entry).collect() }
    }

    pub fn get(&self, x: usize, y: usize) -> Bound {
        self.bounds[x * self.size + y]
    }

    /// The value of a number, if it has only one.
    pub fn fixed(&self, x: usize) -> Option<i64> {
        (sum(self.get(x, 0), self.get(0, x)) == ZERO).then(|| self.get(x, 0) >> 1)
    }

    pub fn allows(&self, x: usize, y: usize, bound: Bound) -> bool {
        sum(self.get(y, x), bound) >= ZERO
    }

    /// The part in which `x - y` is within the bound, if there is one.
    pub fn and(&self, x: usize, y: usize, bound: Bound) -> Option<Self> {
        let through = |a, b| sum(sum(self.get(a, x), bound), self.get(y, b));
        self.allows(x, y, bound)
            .then(|| Self::new(self.size, |a, b| self.get(a, b).min(through(a, b))))
    }

    pub fn contains(&self, other: &Self) -> bool {
        self.bounds.iter().zip(&other.bounds).all(|(own, other)| own >= other)
    }

    /// Forgets how far each number is above its ceiling.
    pub fn extrapolated(&self, ceilings: &[Option<i64>]) -> Self {
        let mut zone = Self::new(self.size, |x, y| match self.get(x, y) {
            own if ceilings[x].is_some_and(|ceiling| own > bound(ceiling, true)) => UNBOUNDED,
            own => ceilings[y].map_or(own, |ceiling| own.max(bound(-ceiling, false))),
        });
        for via in 0..self.size {
            zone = Self::new(self.size, |x, y| {
                zone.get(x, y).min(sum(zone.get(x, via), zone.get(via, y)))
            });
        }
        zone
    }
}
