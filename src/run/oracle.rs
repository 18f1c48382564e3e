//! The model as the judge of tests that are not in the suite.

use distinguo_solvers::{Budget, Number};
use rustc_hash::FxHashSet;

use crate::error::Result;
use crate::interpreter::{Configuration, Interpreter, Reaction};
use crate::model::Model;
use crate::step::{Params, Step, Stimulus};

/// The search for shortcuts stores no more values than this.
const MOST_CELLS: usize = 1 << 18;

pub(super) struct Oracle<'m> {
    pub interpreter: Interpreter<'m>,
    pub start: Configuration,
    tolerance: Number,
}

/// The configurations that a set of stimuli reach, nearest first.
pub(super) struct Routes(Vec<Reached>);

struct Reached {
    configuration: Configuration,
    /// The earlier entry that it was reached from, and how.
    from: Option<(usize, Stimulus)>,
}

impl Routes {
    /// The fewest stimuli that lead to a configuration of the wanted kind.
    pub fn to(&self, wanted: impl Fn(&Configuration) -> bool) -> Option<Vec<Stimulus>> {
        let last = self.0.iter().find(|reached| wanted(&reached.configuration))?;
        let back = std::iter::successors(last.from.as_ref(), |(at, _)| self.0[*at].from.as_ref());
        let mut route: Vec<Stimulus> = back.map(|(_, stimulus)| stimulus.clone()).collect();
        route.reverse();
        Some(route)
    }
}

impl<'m> Oracle<'m> {
    pub fn new(model: &'m Model, params: &Params, tolerance: &Number) -> Result<Self> {
        let interpreter = Interpreter::new(model, params)?;
        Ok(Self { start: interpreter.start()?, interpreter, tolerance: tolerance.clone() })
    }

    /// The configuration before each step; `None` unless the model gives the steps' outputs.
    pub fn replay(&self, steps: &[Step]) -> Option<Vec<Configuration>> {
        let mut now = self.start.clone();
        let before = |step: &Step| {
            let before = now.clone();
            let reaction = self.interpreter.step(&mut now, &step.stimulus);
            (self.interpreter.outputs(&reaction) == step.outputs).then_some(before)
        };
        steps.iter().map(before).collect()
    }

    /// The stimuli as a test, without those that have no certain answer where they stand.
    pub fn test(&self, stimuli: impl IntoIterator<Item = Stimulus>) -> Vec<Step> {
        let mut now = self.start.clone();
        let step = |stimulus| {
            let (next, reaction) = self.take(&now, &stimulus)?;
            now = next;
            Some(Step::new(stimulus, self.interpreter.outputs(&reaction)))
        };
        stimuli.into_iter().filter_map(step).collect()
    }

    /// Breadth-first search, no deeper than `depth`.
    pub fn routes(&self, stimuli: &[&Stimulus], depth: usize, budget: &Budget) -> Routes {
        let size: usize = self.start.iter().map(|machine| machine.cells.len() + 8).sum();
        let mut reached = vec![Reached { configuration: self.start.clone(), from: None }];
        let (mut seen, mut done) = (FxHashSet::from_iter([self.start.clone()]), 0);
        for _ in 0..depth {
            for at in std::mem::replace(&mut done, reached.len())..reached.len() {
                if reached.len() * size > MOST_CELLS || budget.is_spent() {
                    return Routes(reached);
                }
                for stimulus in stimuli {
                    if let Some((next, _)) = self.take(&reached[at].configuration, stimulus)
                        && seen.insert(next.clone())
                    {
                        let from = Some((at, (*stimulus).clone()));
                        reached.push(Reached { configuration: next, from });
                    }
                }
            }
        }
        Routes(reached)
    }

    /// `None` if the step is unspecified, faulty, or too near a bound for a real clock.
    fn take(&self, now: &Configuration, stimulus: &Stimulus) -> Option<(Configuration, Reaction)> {
        let mut next = now.clone();
        let reaction = self.interpreter.step(&mut next, stimulus);
        let certain = reaction.halt.is_none()
            && self.interpreter.keeps_tolerance(
                (now, stimulus),
                (&reaction, &next),
                &self.tolerance,
            );
        certain.then_some((next, reaction))
    }
}
