//! Sets of values, times or periods: unions of intervals.

use distinguo_solvers::Number;

use crate::model::Type;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct End {
    pub value: Number,
    pub included: bool,
}

impl End {
    pub fn at(value: Number) -> Self {
        Self { value, included: true }
    }

    /// The end of what lies on the other side.
    fn flipped(&self) -> Self {
        Self { value: self.value.clone(), included: !self.included }
    }
}

/// An interval. A missing end is as far as the axis goes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Range {
    pub low: Option<End>,
    pub high: Option<End>,
}

impl Range {
    pub fn between(low: Number, high: Number) -> Self {
        Self { low: Some(End::at(low)), high: Some(End::at(high)) }
    }

    pub fn contains(&self, value: &Number) -> bool {
        let within = |end: &End, inside: bool| inside || end.included && end.value == *value;
        self.low.as_ref().is_none_or(|low| within(low, low.value < *value))
            && self.high.as_ref().is_none_or(|high| within(high, *value < high.value))
    }

    pub fn is_empty(&self) -> bool {
        self.low.as_ref().zip(self.high.as_ref()).is_some_and(|(low, high)| {
            low.value > high.value || low.value == high.value && !(low.included && high.included)
        })
    }

    /// Whether every member is below every member of the other.
    pub fn is_below(&self, other: &Self) -> bool {
        let common = Self { low: other.low.clone(), high: self.high.clone() };
        common.is_empty()
    }

    /// The same integers, with both ends included.
    fn whole(self) -> Self {
        let low = |end: End| match end.included {
            true => End::at(end.value.ceil()),
            false => End::at(&end.value.floor() + &Number::ONE),
        };
        let high = |end: End| match end.included {
            true => End::at(end.value.floor()),
            false => End::at(&end.value.ceil() - &Number::ONE),
        };
        Self { low: self.low.map(low), high: self.high.map(high) }
    }
}

/// One dimension of a time word: a cell of the input, its period or its time of arrival.
#[derive(Clone, Debug)]
pub(crate) struct Axis {
    pub name: String,
    pub ty: Type,
    pub role: AxisRole,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AxisRole {
    Argument,
    /// A cell of an array, which has no classes.
    Cell,
    Period,
    Time,
}

impl Axis {
    /// The values that can be sent at all. A number can be sent outside its declared range.
    pub fn extent(&self) -> Range {
        let from_zero =
            |included| Range { low: Some(End { value: Number::ZERO, included }), high: None };
        match (self.role, self.ty.bounds()) {
            (AxisRole::Time, _) => from_zero(true),
            (AxisRole::Period, _) => from_zero(false),
            (_, Some((low, high))) if !self.ty.is_numeric() => Range::between(low, high),
            _ => Range::default(),
        }
    }

    /// The values of the declared type.
    pub fn declared(&self) -> Domain {
        let range = self.ty.bounds().map(|(low, high)| Range::between(low, high));
        self.domain([range.unwrap_or_default()])
    }

    /// The union of the ranges, without those that hold nothing that can be sent.
    pub fn domain(&self, ranges: impl IntoIterator<Item = Range>) -> Domain {
        let extent = self.extent();
        let mut ranges: Vec<Range> = ranges
            .into_iter()
            .map(|range| if self.ty.is_real() { range } else { range.whole() })
            .filter(|r| !r.is_empty() && !r.is_below(&extent) && !extent.is_below(r))
            .collect();
        ranges
            .sort_by_key(|range| range.low.as_ref().map(|low| (low.value.clone(), !low.included)));
        let reach = |end: &Option<End>| {
            (end.is_none(), end.as_ref().map(|end| (end.value.clone(), end.included)))
        };
        ranges.dedup_by(|next, kept| {
            let touches = self.gap(kept, next).is_none();
            if touches && reach(&next.high) > reach(&kept.high) {
                kept.high = next.high.take();
            }
            touches
        });
        Domain(ranges)
    }

    /// What lies above the first range and below the second, if anything does.
    fn gap(&self, first: &Range, second: &Range) -> Option<Range> {
        let gap = Range {
            low: Some(first.high.as_ref()?.flipped()),
            high: Some(second.low.as_ref()?.flipped()),
        };
        Some(if self.ty.is_real() { gap } else { gap.whole() }).filter(|gap| !gap.is_empty())
    }

    /// What lies below a domain, between its ranges, and above it.
    pub fn outside(&self, domain: &Domain) -> [Domain; 3] {
        let Range { low, high } = domain.hull();
        [
            self.domain(low.map(|low| Range { low: None, high: Some(low.flipped()) })),
            self.domain(domain.0.windows(2).filter_map(|pair| self.gap(&pair[0], &pair[1]))),
            self.domain(high.map(|high| Range { low: Some(high.flipped()), high: None })),
        ]
    }

    /// A domain as it would be written, such as `0..=20000` or `(3, inf)`.
    pub fn describe(&self, domain: &Domain) -> String {
        let extent = self.extent();
        let name = |end: &End| self.ty.value(&end.value).to_string();
        let describe = |range: &Range| {
            let low = range.low.as_ref().or(extent.low.as_ref());
            match (low, range.high.as_ref().or(extent.high.as_ref())) {
                (Some(low), Some(high)) if low == high => name(low),
                (low, high) if !self.ty.is_real() => {
                    let high = high.map(|high| format!("={}", name(high))).unwrap_or_default();
                    format!("{}..{high}", low.map(name).unwrap_or_default())
                }
                (low, high) => format!(
                    "{}{}, {}{}",
                    if low.is_some_and(|low| low.included) { '[' } else { '(' },
                    low.map_or("-inf".into(), name),
                    high.map_or("inf".into(), name),
                    if high.is_some_and(|high| high.included) { ']' } else { ')' },
                ),
            }
        };
        let ranges = crate::step::listed(domain.0.iter().map(describe));
        match self.role {
            AxisRole::Time => format!("at {ranges}"),
            AxisRole::Period => format!("every {ranges}"),
            AxisRole::Argument | AxisRole::Cell => format!("{}: {ranges}", self.name),
        }
    }
}

/// Ranges in ascending order, with a gap between each two.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Domain(Vec<Range>);

impl Domain {
    pub fn ranges(&self) -> &[Range] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, value: &Number) -> bool {
        self.0.iter().any(|range| range.contains(value))
    }

    /// The smallest range around the domain.
    pub fn hull(&self) -> Range {
        Range {
            low: self.0.first().and_then(|range| range.low.clone()),
            high: self.0.last().and_then(|range| range.high.clone()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every half-integer near the ranges lies in exactly one of the domain and its three outsides.
    #[test]
    fn a_domain_and_its_outside_partition_the_axis() {
        let mut random = fastrand::Rng::with_seed(7);
        for round in 0..500 {
            let (ty, stride) = if round % 2 == 0 { (Type::Real, 1) } else { (Type::Int, 2) };
            let axis = Axis { name: "x".into(), ty, role: AxisRole::Argument };
            let mut end = || {
                let end = End { value: random.i64(0..9).into(), included: random.bool() };
                (random.u8(..8) > 0).then_some(end)
            };
            let ranges: Vec<Range> = (0..3).map(|_| Range { low: end(), high: end() }).collect();
            let domain = axis.domain(ranges.clone());
            for halves in (-4..24).step_by(stride).filter(|_| !domain.is_empty()) {
                let value = Number::from(halves).checked_div(&2.into()).unwrap();
                let inside = ranges.iter().any(|range| range.contains(&value));
                let outside = axis.outside(&domain).map(|part| usize::from(part.contains(&value)));
                assert_eq!(domain.contains(&value), inside, "{value} in {ranges:?}");
                assert_eq!(
                    outside.iter().sum::<usize>(),
                    usize::from(!inside),
                    "{value} {domain:?}"
                );
            }
        }
    }
}
