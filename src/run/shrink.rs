//! From a failing test to a short one that fails at the same input.
//!
//! This is delta debugging (Zeller and Hildebrandt), with the model to give each candidate its
//! expected outputs and to propose shortcuts that no deletion would find.

use std::collections::BTreeSet;

use distinguo_solvers::{Budget, Number};
use rustc_hash::FxHashSet;

use super::attempt::{Judge, attempt};
use super::oracle::Oracle;
use super::tester::Tester;
use super::{Answer, Clock, Failure, Implementation, Trouble};
use crate::interpreter::Configuration;
use crate::step::{Step, Stimulus, Value};

/// Up to this length, every stretch and every pair of steps is tried for deletion.
const SHORT: usize = 32;
const LUCKY_ATTEMPTS: usize = 6;

/// What judges the candidates.
pub(super) enum Referee<'a> {
    /// A model without choices gives each candidate its expected outputs.
    Suite(Oracle<'a>, &'a Judge<'a>),
    /// The model judges each answer as it comes.
    Model(&'a Tester<'a>),
    /// The model judges the answers of this failure again, and must allow the same in place of the
    /// last one. Nothing is sent, so what fails here is only a guess.
    Rehearsal(&'a Tester<'a>, &'a Failure),
}

impl Referee<'_> {
    pub fn attempt(
        &self,
        implementation: &mut impl Implementation,
        steps: &[Step],
    ) -> Result<Option<Failure>, Trouble> {
        match self {
            Self::Suite(_, judge) => attempt(implementation, steps, judge),
            Self::Model(tester) => tester.attempt(implementation, steps),
            Self::Rehearsal(tester, failure) => {
                Ok(tester.rehearse(failure, steps).filter(|it| it.allowed == failure.allowed))
            }
        }
    }

    fn clock(&self) -> &Clock {
        match self {
            Self::Suite(_, judge) => &judge.clock,
            Self::Model(tester) | Self::Rehearsal(tester, _) => &tester.clock,
        }
    }
}

pub(super) struct Shrinker<'a, I> {
    implementation: &'a mut I,
    referee: &'a Referee<'a>,
    budget: Budget,
    best: Failure,
    tried: FxHashSet<Vec<Step>>,
    /// How often a candidate is run before it counts as passed.
    attempts: usize,
}

impl<'a, I: Implementation> Shrinker<'a, I> {
    pub fn new(
        implementation: &'a mut I,
        referee: &'a Referee<'a>,
        budget: Budget,
        best: Failure,
    ) -> Self {
        Self { implementation, referee, budget, best, tried: FxHashSet::default(), attempts: 1 }
    }

    /// The smallest failure that was seen before the budget ran out.
    pub fn shrink(mut self) -> Failure {
        let passes = [
            Self::take_shortcut,
            Self::delete_waits,
            Self::delete_by_rehearsal,
            Self::delete_chunks,
            Self::delete_any,
            Self::simplify_parts,
            Self::simplify_values,
        ];
        while !self.budget.is_spent() && passes.iter().any(|pass| pass(&mut self)) {}
        // An implementation that chooses at random may need luck to fail again.
        if matches!(self.referee, Referee::Model(tester) if tester.clock.unit.is_none()) {
            (self.attempts, self.tried) = (LUCKY_ATTEMPTS, FxHashSet::default());
            while !self.budget.is_spent() && passes.iter().any(|pass| pass(&mut self)) {}
        }
        self.best
    }

    /// Keeps the test's end, and replaces the rest by a shortest way to where that end starts.
    fn take_shortcut(&mut self) -> bool {
        let Referee::Suite(oracle, _) = self.referee else { return false };
        let stimuli: Vec<Stimulus> =
            self.best.steps.iter().map(|step| step.stimulus.clone()).collect();
        let before = oracle.replay(&self.best.steps);
        let alphabet = Vec::from_iter(BTreeSet::from_iter(&stimuli));
        let routes = oracle.routes(&alphabet, stimuli.len(), &self.budget);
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
            let route = |end| {
                routes
                    .path(end, &stimuli[at..])
                    .into_iter()
                    .map(|it| Step::new(it.clone(), None))
                    .collect()
            };
            found.into_iter().flatten().any(|end| self.adopts(route(end)))
        })
    }

    /// On a real clock they make every other attempt slow.
    fn delete_waits(&mut self) -> bool {
        let inputs = self.best.steps.iter().filter(|step| step.is_input()).cloned().collect();
        let end =
            self.best.steps.rsplit(|step| !step.is_input()).next().unwrap_or_default().to_vec();
        self.referee.clock().unit.is_some() && (self.adopts(end) || self.adopts(inputs))
    }

    /// Where the failure needs a wait on a real clock, there is time for only a few attempts. So
    /// this tries at once what is left when all is deleted that the model's answer does not rest on.
    fn delete_by_rehearsal(&mut self) -> bool {
        let Referee::Model(tester) = self.referee else { return false };
        let is_slow = tester.clock.unit.is_some() && !self.best.steps.iter().all(Step::is_input);
        let whole = is_slow.then(|| tester.rehearse(&self.best, &self.best.steps)).flatten();
        let Some(whole) = whole.filter(|it| it.steps.len() == self.best.steps.len()) else {
            return false;
        };
        let referee = Referee::Rehearsal(tester, &whole);
        let budget = self.budget.within(self.budget.remaining() / 4);
        let mut rehearsal = Shrinker::new(self.implementation, &referee, budget, whole.clone());
        while rehearsal.delete_chunks() || rehearsal.delete_any() {}
        let guess = rehearsal.best.steps;
        self.adopts(guess)
    }

    /// Leaves out an optional value or the last item of a list, where the input's types allow that.
    fn simplify_parts(&mut self) -> bool {
        let steps = self.best.steps.clone();
        steps.iter().enumerate().any(|(at, step)| {
            let Stimulus::Input(input) = &step.stimulus else { return false };
            let mut versions = input
                .args
                .iter()
                .enumerate()
                .flat_map(|(place, arg)| smaller(arg).into_iter().map(move |it| (place, it)));
            versions.any(|(place, value)| {
                let (mut steps, mut input) = (steps.clone(), input.clone());
                input.args[place] = value;
                steps[at].stimulus = Stimulus::Input(input);
                self.adopts(steps)
            })
        })
    }

    fn delete_chunks(&mut self) -> bool {
        let (mut size, mut progress) = (self.best.steps.len(), false);
        while size > 1 {
            size = size.div_ceil(2);
            let mut at = 0;
            while at + 1 < self.best.steps.len() && !self.budget.is_spent() {
                let mut steps = self.best.steps.clone();
                steps.drain(at..(at + size).min(steps.len() - 1));
                match self.adopts(steps) {
                    true => progress = true,
                    false => at += size,
                }
            }
        }
        progress
    }

    /// Deletes what only goes together, such as a cycle, or an opening with its closing.
    fn delete_any(&mut self) -> bool {
        let steps = self.best.steps.clone();
        let ends = if steps.len() <= SHORT { steps.len().saturating_sub(1) } else { 0 };
        let mut pairs =
            (0..ends).flat_map(|first| (first + 1..ends).map(move |last| (first, last)));
        pairs.any(|(first, last)| {
            let (head, tail) = (&steps[..first], &steps[last + 1..]);
            self.adopts([head, tail].concat())
                || self.adopts([head, &steps[first + 1..last], tail].concat())
        })
    }

    /// Joins waits, and moves each number towards 0 wherever it occurs.
    fn simplify_values(&mut self) -> bool {
        let steps = self.best.steps.clone();
        let joined = (1..steps.len()).any(|at| {
            match steps[at - 1].stimulus.time().zip(steps[at].stimulus.time()) {
                Some((first, second)) => {
                    let both = [Step::new(Stimulus::Wait(first + second), None)];
                    self.adopts([&steps[..at - 1], &both, &steps[at + 1..]].concat())
                }
                None => false,
            }
        });
        // The shortest wait that fails ends on the implementation's own deadline, which a real
        // clock would hit only now and then.
        let exact = self.referee.clock().unit.is_none();
        let is_free = |step: &&mut Step| exact || step.is_input();
        let mut copy = steps.clone();
        let all =
            BTreeSet::from_iter(copy.iter_mut().filter(is_free).flat_map(numbers).map(|n| &*n));
        let mut replacements =
            all.iter().rev().flat_map(|old| simpler(old).map(move |n| (*old, n)));
        joined
            || replacements.any(|(old, new)| {
                let mut steps = steps.clone();
                let places = steps.iter_mut().filter(is_free).flat_map(numbers);
                places.filter(|number| *number == old).for_each(|number| *number = new.clone());
                self.adopts(steps)
            })
    }

    /// Runs the candidate if it is smaller, and keeps it if it fails as the best does.
    fn adopts(&mut self, mut steps: Vec<Step>) -> bool {
        if self.budget.is_spent() {
            return false;
        }
        if let Referee::Suite(oracle, _) = self.referee {
            steps = oracle.test(steps.into_iter().map(|step| step.stimulus));
        }
        if steps.last().map(name) != self.best.steps.last().map(name)
            || size(&steps) >= size(&self.best.steps)
            || !self.tried.insert(steps.clone())
        {
            return false;
        }
        let Some(failure) = (0..self.attempts).find_map(|_| self.fails(&steps)) else {
            return false;
        };
        // An answer that the model rules out on an exact clock is a failure even if it is rare.
        let is_certain = failure.allowed.is_some() && self.referee.clock().unit.is_none();
        let is_repeated = |again: Failure| again.steps == failure.steps || again.allowed.is_some();
        let confirmed = size(&failure.steps) < size(&self.best.steps)
            && (is_certain || self.fails(&failure.steps).is_some_and(is_repeated));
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
        let failure = self.referee.attempt(self.implementation, steps).ok()??;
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

fn smaller(value: &Value) -> Vec<Value> {
    match value {
        Value::Struct(_) | Value::Text(_) => vec![Value::None],
        Value::Array(items) if !items.is_empty() => {
            vec![Value::Array(items[..items.len() - 1].to_vec())]
        }
        Value::Map(entries) if !entries.is_empty() => vec![Value::Map(entries[1..].to_vec())],
        _ => Vec::new(),
    }
}

/// What shrinking lessens: the steps, then the parts of their arguments, then the sum of all numbers.
fn size(steps: &[Step]) -> (usize, usize, Number) {
    fn parts(value: &Value) -> usize {
        match value {
            Value::None => 0,
            Value::Array(items) => 1 + items.iter().map(parts).sum::<usize>(),
            Value::Map(entries) => 1 + entries.len(),
            _ => 1,
        }
    }
    let args = steps.iter().flat_map(|step| {
        if let Stimulus::Input(input) = &step.stimulus { &input.args[..] } else { &[] }
    });
    let mut copy = steps.to_vec();
    let all = copy.iter_mut().flat_map(numbers);
    (steps.len(), args.map(parts).sum(), all.fold(Number::ZERO, |sum, number| &sum + &number.abs()))
}

fn numbers(step: &mut Step) -> Vec<&mut Number> {
    fn within(values: &mut [Value]) -> Vec<&mut Number> {
        let each = values.iter_mut().flat_map(|value| match value {
            Value::Number(number) => vec![number],
            Value::Array(cells) => within(cells),
            Value::Struct(fields) => {
                fields.iter_mut().flat_map(|it| within(std::slice::from_mut(&mut it.1))).collect()
            }
            Value::Map(entries) => {
                entries.iter_mut().flat_map(|it| within(std::slice::from_mut(&mut it.1))).collect()
            }
            Value::Bool(_) | Value::Enum(_) | Value::Text(_) | Value::None => Vec::new(),
        });
        each.collect()
    }
    match &mut step.stimulus {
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
