//! From a failing test to a short one that fails at the same input.
//!
//! This is delta debugging (Zeller and Hildebrandt), with the model to give each candidate its
//! expected outputs and to propose shortcuts that no deletion would find.

use std::collections::BTreeSet;

use distinguo_solvers::{Budget, Number};
use rustc_hash::FxHashSet;

use super::attempt::{Judge, attempt};
use super::oracle::Oracle;
use super::{Answer, Failure, Implementation};
use crate::interpreter::Configuration;
use crate::step::{Step, Stimulus, Value};

/// Up to this length, every stretch and every pair of steps is tried for deletion.
const SHORT: usize = 32;

pub(super) struct Shrinker<'a, I> {
    implementation: &'a mut I,
    oracle: &'a Oracle<'a>,
    judge: &'a Judge<'a>,
    budget: Budget,
    best: Failure,
    tried: FxHashSet<Vec<Step>>,
}

impl<'a, I: Implementation> Shrinker<'a, I> {
    pub fn new(
        implementation: &'a mut I,
        oracle: &'a Oracle<'a>,
        judge: &'a Judge<'a>,
        budget: Budget,
        best: Failure,
    ) -> Self {
        Self { implementation, oracle, judge, budget, best, tried: FxHashSet::default() }
    }

    /// The smallest failure that was seen twice in a row before the budget ran out.
    pub fn shrink(mut self) -> Failure {
        let passes =
            [Self::take_shortcut, Self::delete_chunks, Self::delete_any, Self::simplify_values];
        while !self.budget.is_spent() && passes.iter().any(|pass| pass(&mut self)) {}
        self.best
    }

    fn stimuli(&self) -> Vec<Stimulus> {
        self.best.steps.iter().map(|step| step.stimulus.clone()).collect()
    }

    /// Keeps the test's end, and replaces the rest by a shortest way to where that end starts.
    fn take_shortcut(&mut self) -> bool {
        let (stimuli, before) = (self.stimuli(), self.oracle.replay(&self.best.steps));
        let alphabet = Vec::from_iter(BTreeSet::from_iter(&stimuli));
        let routes = self.oracle.routes(&alphabet, stimuli.len(), &self.budget);
        let kept = std::iter::successors(Some(1), |kept| Some(kept + 1 + kept / 4));
        let Some(before) = before else { return false };
        kept.map_while(|kept| stimuli.len().checked_sub(kept)).any(|at| {
            let same_states = |other: &Configuration| {
                other.iter().zip(before[at].iter()).all(|(a, b)| a.state == b.state)
            };
            let found = [
                routes.nodes().position(same_states),
                routes.nodes().position(|it| *it == before[at]),
            ];
            let route = |end| routes.path(end, &stimuli[at..]).into_iter().cloned().collect();
            found.into_iter().flatten().any(|end| self.adopts(route(end)))
        })
    }

    fn delete_chunks(&mut self) -> bool {
        let (mut size, mut progress) = (self.best.steps.len(), false);
        while size > 1 {
            size = size.div_ceil(2);
            let mut at = 0;
            while at + 1 < self.best.steps.len() && !self.budget.is_spent() {
                let mut stimuli = self.stimuli();
                stimuli.drain(at..(at + size).min(stimuli.len() - 1));
                match self.adopts(stimuli) {
                    true => progress = true,
                    false => at += size,
                }
            }
        }
        progress
    }

    /// Deletes what only goes together, such as a cycle, or an opening with its closing.
    fn delete_any(&mut self) -> bool {
        let stimuli = self.stimuli();
        let ends = if stimuli.len() <= SHORT { stimuli.len().saturating_sub(1) } else { 0 };
        let mut pairs =
            (0..ends).flat_map(|first| (first + 1..ends).map(move |last| (first, last)));
        pairs.any(|(first, last)| {
            let (head, tail) = (&stimuli[..first], &stimuli[last + 1..]);
            self.adopts([head, tail].concat())
                || self.adopts([head, &stimuli[first + 1..last], tail].concat())
        })
    }

    /// Joins waits, and moves each number towards 0 wherever it occurs.
    fn simplify_values(&mut self) -> bool {
        let stimuli = self.stimuli();
        let joined = (1..stimuli.len()).any(|at| match &stimuli[at - 1..=at] {
            [Stimulus::Wait(first), Stimulus::Wait(second)] => {
                let both = [Stimulus::Wait(first + second)];
                self.adopts([&stimuli[..at - 1], &both, &stimuli[at + 1..]].concat())
            }
            _ => false,
        });
        // The shortest wait that fails ends on the implementation's own deadline, which a real
        // clock would hit only now and then.
        let exact = self.judge.clock.unit.is_none();
        let is_free = |stimulus: &&mut Stimulus| exact || matches!(stimulus, Stimulus::Input(_));
        let mut copy = stimuli.clone();
        let all =
            BTreeSet::from_iter(copy.iter_mut().filter(is_free).flat_map(numbers).map(|n| &*n));
        let mut replacements =
            all.iter().rev().flat_map(|old| simpler(old).map(move |n| (*old, n)));
        joined
            || replacements.any(|(old, new)| {
                let mut stimuli = stimuli.clone();
                let places = stimuli.iter_mut().filter(is_free).flat_map(numbers);
                places.filter(|number| *number == old).for_each(|number| *number = new.clone());
                self.adopts(stimuli)
            })
    }

    /// Runs the candidate if it is smaller, and keeps it if it fails as the best does.
    fn adopts(&mut self, stimuli: Vec<Stimulus>) -> bool {
        if self.budget.is_spent() {
            return false;
        }
        let steps = self.oracle.test(stimuli);
        if steps.last().map(name) != self.best.steps.last().map(name)
            || size(&steps) >= size(&self.best.steps)
            || !self.tried.insert(steps.clone())
        {
            return false;
        }
        let Some(failure) = self.fails(&steps) else { return false };
        let confirmed =
            self.fails(&failure.steps).is_some_and(|again| again.steps == failure.steps);
        if confirmed {
            self.best = failure;
        }
        confirmed
    }

    /// Trouble with the adapter only rules the candidate out: the suite did not ask for it.
    fn fails(&mut self, steps: &[Step]) -> Option<Failure> {
        let kind = |failure: &Failure| {
            (failure.steps.last().map(name), matches!(failure.actual, Answer::Failed(_)))
        };
        let failure = attempt(self.implementation, steps, self.judge).ok()??;
        let in_time = failure.lag.is_none() || self.best.lag.is_some();
        (in_time && kind(&failure) == kind(&self.best)).then_some(failure)
    }
}

/// The name of the input; `None` for a wait.
pub(super) fn name(step: &Step) -> Option<String> {
    match &step.stimulus {
        Stimulus::Input(input) => Some(input.name.clone()),
        Stimulus::Wait(_) | Stimulus::Action(_) => None,
    }
}

/// What shrinking lessens: the steps, then the sum of all numbers.
fn size(steps: &[Step]) -> (usize, Number) {
    let mut stimuli: Vec<Stimulus> = steps.iter().map(|step| step.stimulus.clone()).collect();
    let all = stimuli.iter_mut().flat_map(numbers);
    (steps.len(), all.fold(Number::ZERO, |sum, number| &sum + &number.abs()))
}

fn numbers(stimulus: &mut Stimulus) -> Vec<&mut Number> {
    fn within(values: &mut [Value]) -> Vec<&mut Number> {
        let each = values.iter_mut().flat_map(|value| match value {
            Value::Number(number) => vec![number],
            Value::Array(cells) => within(cells),
            Value::Bool(_) | Value::Enum(_) => Vec::new(),
        });
        each.collect()
    }
    match stimulus {
        Stimulus::Input(input) | Stimulus::Action(input) => within(&mut input.args),
        Stimulus::Wait(time) => vec![time],
    }
}

/// Integers nearer to 0: first 0 and 1, then ever closer to the number itself.
fn simpler(number: &Number) -> impl Iterator<Item = Number> + use<> {
    let (whole, negative) = (number.abs().floor(), number.is_negative());
    let half = |gap: &Number| gap.div_euclid(&2.into()).filter(|_| !gap.is_zero());
    let nearer = std::iter::successors(half(&whole), half).map(move |gap| &whole - &gap);
    let sizes = [Number::ZERO, Number::ONE].into_iter().chain(nearer);
    sizes.map(move |size| if negative { -&size } else { size })
}
