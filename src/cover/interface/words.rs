//! Choosing time words: typical ones, and those on and just past a boundary.

use distinguo_solvers::Number;

use crate::model::interface::{Axis, AxisRole, Class, Domain, End, Range, Signal};

/// One number for each axis of a signal. The last is the time of arrival.
pub(super) type Word = Vec<Number>;

pub(super) fn admits(class: &Class, word: &[Number]) -> bool {
    class.domains.iter().zip(word).all(|(domain, value)| domain.contains(value))
}

/// The signal with every time window narrowed by the tolerance at each end but 0.
pub(super) fn narrowed(mut signal: Signal, tolerance: &Number) -> Signal {
    let time = signal.axes.len() - 1;
    let moved = |end: &Option<End>, by: &Number| {
        let end = end.as_ref()?;
        let is_start = end.value.is_zero() && end.included && !by.is_negative();
        Some(if is_start { end.clone() } else { End::at(&end.value + by) })
    };
    let narrow = |range: &Range| Range {
        low: moved(&range.low, tolerance),
        high: moved(&range.high, &-tolerance),
    };
    for class in signal.classes.iter_mut().filter(|_| !tolerance.is_zero()) {
        class.domains[time] =
            signal.axes[time].domain(class.domains[time].ranges().iter().map(narrow));
    }
    signal
}

/// Picks values from the domains of one signal.
pub(super) struct Sampler<'s> {
    axes: &'s [Axis],
    /// By axis, how far a value is from an end that is left out.
    steps: Vec<Number>,
}

impl<'s> Sampler<'s> {
    pub fn new(signal: &'s Signal) -> Self {
        let step = |(position, axis): (usize, &Axis)| {
            let written = signal.step.clone().filter(|_| axis.role != AxisRole::Argument);
            let ranges = signal.classes.iter().flat_map(|class| class.domains[position].ranges());
            let ends = ranges.flat_map(|range| range.low.iter().chain(&range.high));
            let decimals = |end: &End| Some(end.value.decimal()?.split_once('.')?.1.len());
            let decimals = ends.filter_map(decimals).max().unwrap_or(0);
            written.unwrap_or_else(|| (0..=decimals).fold(Number::ONE, |step, _| part(&step, 10)))
        };
        Self { axes: &signal.axes, steps: signal.axes.iter().enumerate().map(step).collect() }
    }

    /// The members of a domain that lie at its written ends, or one step from an end left out.
    pub fn boundaries(&self, axis: usize, domain: &Domain) -> Vec<Number> {
        let extent = self.axes[axis].extent();
        let mut found = Vec::new();
        for range in domain.ranges() {
            let [low, high] = self.ends(axis, range);
            found.extend(low.filter(|_| range.low.is_some() && range.low != extent.low));
            found.extend(high.filter(|_| range.high.is_some()));
        }
        found.dedup();
        found
    }

    fn ends(&self, axis: usize, range: &Range) -> [Option<Number>; 2] {
        let (low, high) = (range.low.clone().or(self.axes[axis].extent().low), &range.high);
        let width = low.as_ref().zip(high.as_ref()).map(|(low, high)| &high.value - &low.value);
        let step = &self.steps[axis];
        let step =
            width.filter(|width| width <= step).map_or(step.clone(), |width| part(&width, 2));
        let member =
            |end: &End, by: &Number| if end.included { end.value.clone() } else { &end.value + by };
        [low.map(|end| member(&end, &step)), high.as_ref().map(|end| member(end, &-&step))]
    }

    /// A word of the class, at its earliest time and well inside its other domains. `None` if the
    /// tolerance has left the class empty.
    pub fn typical(&self, class: &Class) -> Option<Word> {
        let value = |(position, domain): (usize, &Domain)| {
            let (axis, range) = (&self.axes[position], domain.ranges().first()?);
            Some(match (self.ends(position, range), range.low.is_some()) {
                ([Some(low), _], _) if axis.role == AxisRole::Time => low,
                ([Some(low), Some(high)], true) => {
                    let middle = part(&(&low + &high), 2);
                    if axis.ty.is_real() { middle } else { middle.floor() }
                }
                ([Some(low), None], true) => low,
                ([_, Some(high)], _) => high,
                _ => i64::from(axis.role == AxisRole::Period).into(),
            })
        };
        class.domains.iter().enumerate().map(value).collect()
    }

    /// Changes those values of a word that lie outside the class.
    pub fn move_into(&self, class: &Class, word: &mut Word) {
        let typical = self.typical(class).into_iter().flatten();
        for ((value, typical), domain) in word.iter_mut().zip(typical).zip(&class.domains) {
            if !domain.contains(value) {
                *value = typical;
            }
        }
    }
}

fn part(number: &Number, parts: i64) -> Number {
    number.checked_div(&parts.into()).unwrap_or_default()
}
