//! The model as the judge of tests that are not in the suite.

use distinguo_solvers::{Budget, Number};

use crate::error::Result;
use crate::explore::{Replay, Tree, tolerance};
use crate::interpreter::{Configuration, Interpreter, Reaction};
use crate::model::Model;
use crate::step::{Params, Step, Stimulus, admits};

/// The search for shortcuts stores no more values than this.
const MOST_CELLS: usize = 1 << 18;

pub(super) struct Oracle<'m> {
    pub interpreter: Interpreter<'m>,
    pub start: Configuration,
    tolerance: Number,
}

impl<'m> Oracle<'m> {
    /// The model must be [`tolerance::marked`].
    pub fn new(model: &'m Model, params: &Params, tolerance: &Number) -> Result<Self> {
        let interpreter = Interpreter::new(model, params)?;
        Ok(Self { start: interpreter.start()?, interpreter, tolerance: tolerance.clone() })
    }

    /// The configuration before each step; `None` unless the model gives the steps' outputs.
    pub fn replay(&self, steps: &[Step]) -> Option<Vec<Configuration>> {
        let mut replay = Replay::at(&self.interpreter, self.start.clone());
        let before = |step: &Step| {
            let before = replay.now.clone();
            let outputs = self.interpreter.outputs(&replay.take(&step.stimulus));
            admits(outputs.as_deref(), step.outputs.as_deref()).then_some(before)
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

    /// The configurations that the stimuli reach within `depth` steps, nearest first.
    pub fn routes<'s>(
        &self,
        stimuli: &[&'s Stimulus],
        depth: usize,
        budget: &Budget,
    ) -> Tree<Configuration, &'s Stimulus> {
        let size: usize = self.start.iter().map(|machine| machine.cells.len() + 8).sum();
        let (mut tree, mut done) = (Tree::new([self.start.clone()]), 0);
        for _ in 0..depth {
            for at in std::mem::replace(&mut done, tree.len())..tree.len() {
                if tree.len() * size > MOST_CELLS || budget.is_spent() {
                    return tree;
                }
                for stimulus in stimuli {
                    if let Some((next, _)) = tree.get(at).and_then(|now| self.take(now, stimulus)) {
                        tree.add(next, Some((at, *stimulus)));
                    }
                }
            }
        }
        tree
    }

    /// `None` if the step is unspecified, faulty, or too near a bound for a real clock.
    fn take(&self, now: &Configuration, stimulus: &Stimulus) -> Option<(Configuration, Reaction)> {
        let mut next = now.clone();
        let reaction = self.interpreter.step(&mut next, stimulus);
        let is_kept = || {
            tolerance::is_kept(
                &self.interpreter,
                (now, stimulus),
                (&reaction, &next),
                &self.tolerance,
            )
        };
        (reaction.halt.is_none() && is_kept()).then_some((next, reaction))
    }
}
