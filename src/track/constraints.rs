//! What is known of the hidden values.
//!
//! Bounds on one value, or on the difference of two, are kept in a zone, which decides them at
//! once. That covers nearly all that is said about time. The rest is kept as it came.

use distinguo_solvers::Number;

use super::linear::{Hidden, Linear};
use super::zone::{Bound, Zone};
use crate::model::Type;

/// How a value compares with 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Sign {
    Zero,
    NotZero,
    Negative,
    NotPositive,
}

impl Sign {
    pub fn holds(self, number: &Number) -> bool {
        match self {
            Self::Zero => number.is_zero(),
            Self::NotZero => !number.is_zero(),
            Self::Negative => number.is_negative(),
            Self::NotPositive => *number <= Number::ZERO,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Integer,
    /// An integer that stands for a string.
    Text,
    Real,
}

impl Kind {
    pub fn of(ty: &Type) -> Self {
        match ty {
            Type::Text => Self::Text,
            _ if ty.is_real() => Self::Real,
            _ => Self::Integer,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Constraints {
    pub kinds: Vec<Kind>,
    /// It never relates an integer to a real, so it has a solution in which the integers are whole.
    pub zone: Zone,
    pub rest: Vec<(Linear, Sign)>,
}

impl Default for Constraints {
    fn default() -> Self {
        Self { kinds: vec![Kind::Integer], zone: Zone::default(), rest: Vec::new() }
    }
}

impl Constraints {
    /// With one more value, which is the last.
    pub fn extended(&self, kind: Kind, low: Option<&Number>, high: Option<&Number>) -> Self {
        let bound = |number: Option<Number>| number.map_or(Bound::None, |it| Bound::At(it, true));
        let zone = self.zone.extended(&bound(high.cloned()), &bound(low.map(|low| -low)));
        Self { kinds: [&self.kinds[..], &[kind]].concat(), zone, rest: self.rest.clone() }
    }

    pub fn is_whole(&self, hidden: Hidden) -> bool {
        self.kinds[hidden] != Kind::Real
    }

    /// `a`, `b` and the factor, if the value is `factor * (a - b)` plus its constant.
    fn difference(&self, value: &Linear) -> Option<(Hidden, Hidden, Number)> {
        let (a, b, by) = match value.parts() {
            [(a, by)] => (*a, 0, by),
            [(a, by), (b, other)]
                if (by + other).is_zero() && self.is_whole(*a) == self.is_whole(*b) =>
            {
                (*a, *b, by)
            }
            _ => return None,
        };
        Some(if by.is_negative() { (b, a, -by) } else { (a, b, by.clone()) })
    }

    /// Bounds on the value and on its negation. They need not be the tightest.
    pub fn range(&self, value: &Linear) -> [Bound; 2] {
        let mut range = [value.constant.clone(), -&value.constant].map(|it| Bound::At(it, true));
        let mut add = |a, b, by: &Number| {
            range[0] = range[0].plus(&self.zone.bound(a, b).times(by));
            range[1] = range[1].plus(&self.zone.bound(b, a).times(by));
        };
        match self.difference(value) {
            Some((a, b, by)) => add(a, b, &by),
            None => value.parts().iter().for_each(|(hidden, by)| match by.is_negative() {
                true => add(0, *hidden, &-by),
                false => add(*hidden, 0, by),
            }),
        }
        range
    }

    /// The least and the greatest value that [`Self::range`] allows, whether included or not.
    pub fn ends(&self, value: &Linear) -> (Option<Number>, Option<Number>) {
        let [above, below] = self.range(value);
        (below.number().map(|it| -it), above.number().cloned())
    }

    /// Whether the value has the sign, if that is plain to see.
    pub fn settles(&self, value: &Linear, sign: Sign) -> Option<bool> {
        if let Some(number) = value.known() {
            return Some(sign.holds(number));
        }
        let [above, below] = self.range(value);
        let (yes, no) = match sign {
            Sign::Negative => (above < Bound::ZERO, below <= Bound::ZERO),
            Sign::NotPositive => (above <= Bound::ZERO, below < Bound::ZERO),
            Sign::NotZero => return self.settles(value, Sign::Zero).map(|is_zero| !is_zero),
            Sign::Zero => {
                let is_excluded = |(other, sign): &(Linear, Sign)| {
                    *sign == Sign::NotZero && (other == value || *other == -value)
                };
                let is_apart =
                    above < Bound::ZERO || below < Bound::ZERO || self.rest.iter().any(is_excluded);
                (above == Bound::ZERO && below == Bound::ZERO, is_apart)
            }
        };
        (yes != no).then_some(yes)
    }

    /// Adds that the value has the sign. After `false` there is no solution, and the constraints
    /// are of no further use. After `true` there is one, unless `rest` prevents it.
    pub fn add(&mut self, value: Linear, sign: Sign) -> bool {
        if let Some(settled) = self.settles(&value, sign) {
            return settled;
        }
        match (self.difference(&value), sign) {
            (Some(_), Sign::Zero) => {
                self.add(-&value, Sign::NotPositive) && self.add(value, Sign::NotPositive)
            }
            (Some(_), Sign::NotZero) if self.range(&value)[0] == Bound::ZERO => {
                self.add(value, Sign::Negative)
            }
            (Some(_), Sign::NotZero) if self.range(&value)[1] == Bound::ZERO => {
                self.add(-&value, Sign::Negative)
            }
            (Some((a, b, by)), Sign::Negative | Sign::NotPositive) => {
                let limit = (-&value.constant).checked_div(&by).unwrap_or_default();
                let bound = match (self.is_whole(a.max(b)), sign) {
                    (true, Sign::Negative) => Bound::At(&limit.ceil() - &Number::ONE, true),
                    (true, _) => Bound::At(limit.floor(), true),
                    (false, _) => Bound::At(limit, sign == Sign::NotPositive),
                };
                self.zone.tighten(a, b, &bound)
            }
            _ => {
                if !self.rest.iter().any(|known| known.0 == value && known.1 == sign) {
                    self.rest.push((value, sign));
                }
                true
            }
        }
    }

    /// Puts in the values that are fixed, which may move constraints into the zone.
    pub fn simplified(&self) -> Option<Self> {
        let is_fixed = |part: &(Hidden, Number)| self.zone.value(part.0).is_some();
        self.rest.iter().any(|it| it.0.parts().iter().any(is_fixed)).then_some(())?;
        let mut simpler =
            Self { kinds: self.kinds.clone(), zone: self.zone.clone(), rest: Vec::new() };
        for (mut value, sign) in self.rest.iter().cloned() {
            value
                .replace(|hidden| self.zone.value(hidden).map_or(Ok(hidden), |it| Err(it.clone())));
            simpler.add(value, sign);
        }
        Some(simpler.simplified().unwrap_or(simpler))
    }

    /// Only what bears on the values in `kept`, which begins with 0. Others that they still depend
    /// on are added to it. The constraints must have a solution.
    pub fn keeping(&self, kept: &mut Vec<Hidden>) -> Self {
        let mut rest = self.rest.clone();
        for gone in (1..self.kinds.len()).filter(|it| !kept.contains(it)) {
            if self.can_always_differ(gone, &rest) {
                rest.retain(|it| !it.0.mentions(gone));
            }
        }
        // A constraint matters if it is tied to a kept value, through others or through the zone.
        let is_tied = |kept: &[Hidden], hidden: Hidden| {
            kept.contains(&hidden) || !self.zone.is_independent(hidden)
        };
        let mut needed = Vec::new();
        while let Some(at) =
            rest.iter().position(|it| it.0.parts().iter().any(|part| is_tied(kept, part.0)))
        {
            for (hidden, _) in rest[at].0.parts() {
                kept.extend((!kept.contains(hidden)).then_some(*hidden));
            }
            needed.push(rest.remove(at));
        }
        for (value, _) in &mut needed {
            value
                .replace(|hidden| Ok(kept.iter().position(|it| *it == hidden).unwrap_or_default()));
        }
        Self {
            kinds: kept.iter().map(|it| self.kinds[*it]).collect(),
            zone: self.zone.keeping(kept),
            rest: needed,
        }
    }

    /// Whether the value only has to avoid some others, and has more room than those can take.
    fn can_always_differ(&self, hidden: Hidden, rest: &[(Linear, Sign)]) -> bool {
        let own = rest.iter().filter(|it| it.0.mentions(hidden));
        let room = || self.zone.bound(hidden, 0).plus(self.zone.bound(0, hidden));
        let taken = own.clone().count() as i64;
        taken > 0
            && own.clone().all(|it| it.1 == Sign::NotZero)
            && self.zone.is_independent(hidden)
            && room() >= Bound::At(taken.into(), true)
    }

    /// Constraints that allow exactly what either does, if there are such.
    pub fn union(&self, other: &Self) -> Option<Self> {
        (self.kinds == other.kinds && self.rest == other.rest).then_some(())?;
        let whole: Vec<Hidden> = (0..self.kinds.len()).filter(|it| self.is_whole(*it)).collect();
        let zone = if other.zone.includes(&self.zone) {
            other.zone.clone()
        } else {
            // Otherwise the hull might relate an integer to a real.
            (self.zone.keeping(&whole) == other.zone.keeping(&whole)).then_some(())?;
            self.zone.union(&other.zone)?
        };
        Some(Self { zone, ..self.clone() })
    }

    pub fn includes(&self, other: &Self) -> bool {
        self.kinds == other.kinds
            && self.rest.iter().all(|it| other.rest.contains(it))
            && self.zone.includes(&other.zone)
    }
}
