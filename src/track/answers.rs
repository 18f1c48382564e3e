//! Judging a step with its whole answer, and saying what was allowed in its place.

use std::collections::BTreeSet;

use distinguo_solvers::Number;

use super::constraints::{Constraints, Sign};
use super::linear::Linear;
use super::possibility::{Owed, Possibility};
use super::rules::Window;
use super::stop::Stop;
use super::tracker::Tracker;
use crate::model::{Signature, Tree, Type};
use crate::step::{Message, Stimulus, listed};

const MOST_LISTED: usize = 12;

/// A step, or the start, as it was seen.
pub(crate) struct Exchange<'e> {
    pub stimulus: Option<&'e Stimulus>,
    /// When an input arrived.
    pub sent: Window,
    pub outputs: Vec<(&'e Message, Window)>,
    /// When the answer was complete.
    pub answered: Window,
    /// The instant that times in the answer are counted from.
    pub origin: Number,
}

/// Why the tracking ends.
pub(crate) enum Rejection {
    /// What the model allows in place of the observation.
    NotAllowed(Vec<String>),
    Stopped(Stop),
}

impl From<Stop> for Rejection {
    fn from(stop: Stop) -> Self {
        Self::Stopped(stop)
    }
}

impl<'e> Exchange<'e> {
    /// A step on an exact clock that begins at `now`. An output of a wait may have its time.
    pub fn exact(
        stimulus: Option<&'e Stimulus>,
        outputs: &'e [Message],
        times: &[Option<Number>],
        now: &Number,
    ) -> Self {
        let end = stimulus.and_then(Stimulus::time).map_or(now.clone(), |time| now + time);
        let window = |at: usize| match times.get(at).filter(|_| end > *now) {
            Some(Some(time)) => Window::at((now + time).min(end.clone())),
            _ => Window { earliest: now.clone(), latest: end.clone() },
        };
        let outputs = outputs.iter().enumerate().map(|(at, output)| (output, window(at))).collect();
        Self {
            stimulus,
            sent: Window::at(now.clone()),
            outputs,
            answered: Window::at(end),
            origin: now.clone(),
        }
    }

    /// An output that no model has, which stands for an answer that did not come.
    pub fn no_answer() -> Message {
        Message { period: Some(Number::ZERO), ..Message::new("", Vec::new()) }
    }

    /// Why the times of a wait's outputs cannot be right, if it was over after `length`.
    pub fn refuse_times(times: &[Option<Number>], length: &Number) -> Result<(), String> {
        // That much may come from adding up floats.
        match times
            .iter()
            .flatten()
            .find(|time| &(*time - length) * &1_000_000.into() > Number::ONE)
        {
            Some(time) => Err(format!(
                "`at` is {time}, after the end of its wait; it counts from the wait's start, in the model's unit"
            )),
            None => Ok(()),
        }
    }

    pub fn widened(self, by: &Number) -> Self {
        let outputs =
            self.outputs.into_iter().map(|(output, window)| (output, window.widened(by))).collect();
        Self { sent: self.sent.widened(by), outputs, answered: self.answered.widened(by), ..self }
    }
}

impl Tracker<'_> {
    /// What the model emitted of its own accord before an input is part of that input's answer, so
    /// the input may have come after any number of the outputs.
    pub fn exchange(&self, exchange: &Exchange) -> Result<Self, Rejection> {
        let Exchange { stimulus, sent, outputs, answered, .. } = exchange;
        let input = if let Some(Stimulus::Input(input)) = stimulus { Some(input) } else { None };
        let mut before = input.map(|_| self.clone());
        let mut after = input.map_or_else(|| Ok(self.clone()), |input| self.input(input, sent))?;
        for (at, (output, window)) in outputs.iter().enumerate() {
            let mut next = after.output(output, window)?;
            before =
                before.map(|it| it.output(output, window)).transpose()?.filter(|it| !it.is_empty());
            if let Some((before, input)) = before.as_ref().zip(input) {
                next.join(before.input(input, sent)?)?;
            }
            if next.is_empty() && before.is_none() {
                return Err(after.rejection(exchange, at));
            }
            after = next;
        }
        let is_inexact_wait =
            stimulus.is_some_and(|it| it.time().is_some()) && answered.earliest < answered.latest;
        let next = after.silence(answered, is_inexact_wait)?;
        if next.is_empty() { Err(after.rejection(exchange, outputs.len())) } else { Ok(next) }
    }

    /// The answers that begin with so many of the outputs that came.
    fn rejection(
        &self,
        Exchange { stimulus, outputs, answered, origin, .. }: &Exchange,
        right: usize,
    ) -> Rejection {
        let origin = stimulus.and_then(Stimulus::time).map(|_| origin);
        let mut answers = self.next_outputs(answered, origin);
        let may_end = self.silence(answered, false).is_ok_and(|it| !it.is_empty());
        answers.extend(may_end.then(String::new));
        let whole = |rest: String| {
            let seen = outputs[..right].iter().map(|it| self.rules.describe(it.0));
            Some(listed(seen.chain((!rest.is_empty()).then_some(rest)))).filter(|it| !it.is_empty())
        };
        Rejection::NotAllowed(
            answers.into_iter().map(|it| whole(it).unwrap_or("(nothing)".into())).collect(),
        )
    }

    /// What the model may emit next, by the end of the window. With an origin, it says when.
    pub fn next_outputs(&self, window: &Window, origin: Option<&Number>) -> Vec<String> {
        let mut all = BTreeSet::new();
        // What was found before a stop is still allowed.
        let _ = self.unseen(window, |from| {
            all.extend((!from.owed.is_empty()).then(|| self.describe(from, origin)));
            Ok(())
        });
        let more = (all.len() > MOST_LISTED).then(|| "...".to_owned());
        all.into_iter().take(MOST_LISTED).chain(more).collect()
    }

    fn describe(&self, from: &Possibility, origin: Option<&Number>) -> String {
        let one = |it: &Owed| {
            message(&self.rules.model().last().outputs[it.output], &it.cells, &from.constraints)
        };
        let groups = from.owed.chunk_by(|_, next| next.may_overtake).map(|group| match group {
            [only] => one(only),
            _ => format!("{{{}}} in any order", listed(group.iter().map(one))),
        });
        let when = origin
            .filter(|_| self.rules.is_timed)
            .map(|origin| values(&from.now.plus(&-origin), &Type::Real, &from.constraints));
        listed(groups) + &when.map(|when| format!(" at {when}")).unwrap_or_default()
    }
}

fn message(signature: &Signature, cells: &[Linear], constraints: &Constraints) -> String {
    let known =
        |cells: &[Linear]| cells.iter().map(|it| it.known().cloned()).collect::<Option<Vec<_>>>();
    if let Some(known) = known(cells) {
        return signature.describe(&signature.message(&known));
    }
    let (mut rest, is_named) = (cells, signature.arguments().count() > 1);
    let args = signature.arguments().map(|argument| {
        let own = rest.split_off(..argument.cells()).unwrap_or_default();
        let value = known(own).map_or_else(
            || part(&argument.tree(), own, constraints),
            |known| argument.value(&mut &known[..]).to_string(),
        );
        if is_named { format!("{}: {value}", argument.name) } else { value }
    });
    format!("{}({})", signature.name, listed(args))
}

fn part(tree: &Tree<(usize, &Type)>, cells: &[Linear], constraints: &Constraints) -> String {
    let inner = |tree| part(tree, cells, constraints);
    let length = |at: usize| cells[at].known().and_then(Number::to_i64).map(|it| it as usize);
    match tree {
        Tree::Scalar((at, ty)) => values(&cells[*at], ty, constraints),
        Tree::Array(items, _) => format!("[{}]", listed(items.iter().map(inner))),
        Tree::Struct(ty, fields) => format!(
            "{{{}}}",
            listed(
                ty.fields
                    .iter()
                    .zip(fields)
                    .map(|((name, _), it)| format!("{name}: {}", inner(it)))
            )
        ),
        Tree::Optional((at, _), item) if let Some(count) = length(*at) => {
            if count == 0 {
                "none".into()
            } else {
                inner(item)
            }
        }
        Tree::List((at, _), items) if let Some(count) = length(*at) => {
            format!("[{}]", listed(items.iter().take(count).map(inner)))
        }
        Tree::Map((at, _), entries) if let Some(count) = length(*at) => format!(
            "[{}]",
            listed(entries.iter().take(count).map(|(key, value)| format!(
                "{}: {}",
                inner(key),
                inner(value)
            )))
        ),
        _ => "_".into(),
    }
}

/// Such as `1..=9 except 7`. The constraints may rule out more than this says.
fn values(value: &Linear, ty: &Type, constraints: &Constraints) -> String {
    let (low, high) = constraints.ends(value);
    let range = match (low, high) {
        (Some(low), Some(high)) if low == high => return ty.value(&low).to_string(),
        (None, None) => "_".into(),
        _ if !ty.is_numeric() => "_".into(),
        (low, high) => {
            let end = |end: Option<Number>, before: &str| {
                end.map(|it| format!("{before}{}", thousandths(&it))).unwrap_or_default()
            };
            format!("{}..{}", end(low, ""), end(high, "="))
        }
    };
    let excluded = constraints.rest.iter().filter(|it| it.1 == Sign::NotZero);
    let excluded = excluded
        .filter_map(|(other, _)| (value - other).known().or((value + other).known()).cloned());
    let excluded =
        Vec::from_iter(excluded.collect::<BTreeSet<_>>().iter().map(|it| ty.value(it).to_string()));
    if excluded.is_empty() { range } else { format!("{range} except {}", excluded.join(" and ")) }
}

/// Rounds down to three decimals.
pub(crate) fn thousandths(number: &Number) -> Number {
    (number * &1000.into()).floor().checked_div(&1000.into()).unwrap_or_default()
}
